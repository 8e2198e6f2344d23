"""Reading within a size limit, and writing so that nothing is ever lost or left half-written."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sysid.errors import SysidError

PathLike = str | os.PathLike[str]

_OPENING = 2**16  # bytes, in which each of our files says what it is


def shipped(folder: str) -> Path:
    """The `models` or `sim` folder: inside the package in a wheel, beside it in a clone."""
    package = Path(__file__).parent
    inside = package / "shipped" / folder
    return inside if inside.is_dir() else package.parent / folder


def with_name(path: PathLike) -> str:
    """The same place, by a path that ends in its name: "." in the folder `run3` is "../run3"."""
    if Path(path).name not in ("", "..") or not os.path.isdir(path):
        return os.fspath(path)
    place = Path(path).resolve()
    return os.path.join(os.path.relpath(place.parent), place.name) if place.name else os.fspath(path)


def read_bytes(path: PathLike, *, limit: int, what: str) -> bytes:
    """A whole file of at most `limit` bytes. `what` names it in errors, as in "fit"."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise SysidError(f"{path}: cannot read the {what}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise SysidError(f"{path}: a {what} may be at most {limit / 2**20:g} MB. Check that this is the right file.")
    return data


def read_text(path: PathLike, *, limit: int, what: str) -> str:
    text = decode(read_bytes(path, limit=limit, what=what)).text
    return re.sub(r"\r(?!\n)", "\n", text.lstrip("\ufeff"))


class Decoded(NamedTuple):
    text: str
    encoding: str


def decode(data: bytes) -> Decoded:
    """Text as editors save it: in the encoding of its byte order mark, or else UTF-8, or else Windows-1252.

    The library tries these in order. Statistical detectors take a short UTF-8 label such as θ1 for Windows-1252.
    """
    from bs4.dammit import UnicodeDammit

    found = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"])
    return Decoded(str(found.unicode_markup), str(found.original_encoding))


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse an output that is a folder or one of the inputs. Call it before long work, to fail early."""
    if os.path.isdir(path):
        raise SysidError(f"{path}: this is a folder. Name a file to write.")
    for source in inputs:
        if os.path.exists(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise SysidError(f"{path}: this file is an input, and would be lost. Choose another name for the output.")


def opening(path: PathLike) -> bytes:
    """The first bytes of a file that may be written over. Empty if there is none."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(_OPENING)
    except OSError as error:
        raise SysidError(f"{path}: cannot tell what would be lost: {error.strerror}. Choose another name.") from error


def check_ours(path: PathLike, mark: str, what: str) -> None:
    """Refuse to write over a file that lacks the `mark` that every `what` of ours bears near its start."""
    if (found := opening(path)) and mark.encode() not in found:
        raise would_be_lost(path, f"is not {what} that sysid wrote")


def would_be_lost(path: PathLike, reason: str) -> SysidError:
    return SysidError(f"{path}: this file {reason}, and would be lost. Choose another name for the output, or move it.")


@contextmanager
def replacing(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block ends well."""
    check_output(path, inputs)
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise SysidError(f"{path}: this is not a regular file. Name a file to write.")
    scratch = target.with_name(f".{os.urandom(6).hex()}{target.suffix[:16]}")
    try:
        with undone_on_failure(scratch, *target.parents):
            target.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            os.replace(scratch, target)
    except OSError as error:
        raise SysidError(f"{path}: cannot write: {error.strerror or error}. Choose another place.") from error


@contextmanager
def undone_on_failure(*paths: Path) -> Iterator[None]:
    """If the block fails or is stopped, remove in turn those of these files and empty folders that it made."""
    new = [path for path in paths if not os.path.lexists(path)]
    try:
        yield
    except BaseException:
        for path in new:
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        raise


def write_texts(texts: Mapping[Path, str], *, inputs: Iterable[PathLike] = ()) -> None:
    """Files that belong together: none takes its place until all have been written."""
    inputs = tuple(inputs)
    with ExitStack() as together:
        for path, text in texts.items():
            scratch = together.enter_context(replacing(path, inputs=inputs))
            scratch.write_text(text, encoding="utf-8", newline="\n")


def write_text(path: PathLike, text: str, *, inputs: Iterable[PathLike] = ()) -> None:
    with replacing(path, inputs=inputs) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
