"""Named arrays, as NumPy, MATLAB and HDF5 files hold them, seen as one table."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs import simulink
from sysid.logs.column_table import Block, ColumnTable, check_size, parsing
from sysid.logs.common_stamps import interpolated
from sysid.logs.name_lists import JOINT_NAMES, NameList, Naming, name_columns, split_name, split_names
from sysid.logs.packed import Allowance
from sysid.logs.stored import OPAQUE, Stored
from sysid.notices import Notice

_WIDEST = 500  # a wider array is an image or a scan, not a signal for each joint


class ArrayTable(ColumnTable):
    """A vector is one column. A matrix is `name[0]`, `name[1]`, ..., with the samples along its longer side.

    If the file also lists its joints' or columns' names, those take the place of the numbers.
    """

    def __init__(self, path: Path, kind: str, arrays: Iterable[Stored]) -> None:
        self._path, self._kind = path, kind
        arrays = list(arrays)
        lists = [names for array in arrays if (names := _name_list(array))]
        self._columns: list[tuple[Stored, int]] = []
        self._namings: dict[str, Naming] = {}
        labels = []
        for array in simulink.as_plain_arrays(arrays, lists):
            sides = _sides(array)
            if array.kind not in "fiuMm" or len(sides) not in (1, 2) or not sides[0]:
                continue
            if len(sides) == 2 and sides[0] > _WIDEST:
                continue
            naming = name_columns(array.name, sides[0], lists) if len(sides) == 2 else _vector(array.name, lists)
            unit = "ns" if array.kind in "Mm" else array.unit
            labels += [f"{title} [{unit}]" if unit else title for title in naming.titles]
            self._columns += [(array, index) for index in range(len(naming.titles))]
            self._namings[array.name] = naming
        if not labels:
            raise SysidError(f"{path}: it holds no plain arrays of numbers. Save time, position and effort as such.")
        super().__init__(str(path), labels)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        wanted = [self._columns[column] for column in columns]
        arrays = {array.name: array for array, _ in wanted}
        self._check(list(arrays.values()))
        with parsing(self.name, self._kind):
            loaded = {name: _by_samples(array.load()) for name, array in arrays.items()}
            if clocks and wanted[0][0].name == simulink.TIME:
                loaded |= self._on_one_clock([array for array in arrays.values() if array.clock], loaded)
        if len(set(map(len, loaded.values()))) > 1:
            sizes = ", ".join(f"{name} has {len(values)}" for name, values in loaded.items())
            raise SysidError(f"{self.name}: the arrays differ in samples: {sizes}. Cut them to the same samples.")
        yield [loaded[array.name][:, index] for array, index in wanted]

    def _check(self, arrays: Sequence[Stored]) -> None:
        values = sum(math.prod(array.shape) for array in arrays)
        check_size(self.name, values)
        Allowance(self._path).spend(8 * values)
        namings = [self._namings[array.name] for array in arrays]
        for naming in namings:
            if naming.fault:
                raise SysidError(
                    f"{self.name}: {naming.fault}, so it is not certain which joint is which. Save one name a column "
                    "as joint_names: plain strings in NumPy, or cellstr(names) in MATLAB."
                )
        self.notices += dict.fromkeys(naming.doubt for naming in namings if naming.doubt)

    def _on_one_clock(self, signals: Sequence[Stored], loaded: dict[str, Array]) -> dict[str, Array]:
        """The first signal's times, and the signals that have other times, interpolated at those."""
        changed: dict[str, Array] = {}
        for signal in signals:
            assert signal.clock
            Allowance(self._path).spend(8 * math.prod(signal.clock.shape))
            own = _by_samples(signal.clock.load())
            common = changed.setdefault(simulink.TIME, own)
            if not np.array_equal(own, common) and len(own) == len(loaded[signal.name]):
                changed[signal.name] = interpolated(common[:, 0], own[:, 0], loaded[signal.name])
                self.notices.append(
                    Notice(
                        "own-clock", f"{signal.name} has times of its own, and was interpolated at those of the others."
                    )
                )
        return changed


def _sides(array: Stored) -> list[int]:
    return sorted(side for side in array.shape if side != 1)


def _vector(name: str, lists: Sequence[NameList]) -> Naming:
    """Numbered vectors such as q1 and q2 go by their numbers, which a list of names may contradict."""
    listed = [names for names in lists if JOINT_NAMES.fullmatch(split_name(names.name)[1]) and len(names.texts) > 1]
    if listed and re.search(r"\d$", name) and not any(text in name for text in listed[0].texts):
        shown = ", ".join(listed[0].texts)[:100]
        return Naming(
            [name],
            doubt=Notice("joint-names", f"Took the arrays by their numbers, and not in the order {shown}. Check that."),
        )
    return Naming([name])


def _name_list(array: Stored) -> NameList | None:
    """The array's texts, if it is text, or is called as a list of joints is."""
    says_joints = bool(JOINT_NAMES.fullmatch(split_name(array.name)[1]))
    sides, count = _sides(array), math.prod(array.shape)
    unreadable = NameList(array.name, (), array.owner)
    if array.kind == OPAQUE:
        return unreadable
    if array.kind in "iuf" and says_joints and len(sides) == 1 and 0 < count <= _WIDEST:
        numbers = array.load().ravel()  # may say where each column goes, or where it comes from
        return None if np.all(numbers[1:] > numbers[:-1]) else unreadable
    if array.kind not in "SUO" or not count or (count > _WIDEST and not says_joints):
        return None
    if len(sides) == 2 and says_joints:  # the names again with every sample
        rows = _by_samples(array.load())
        return NameList(array.name, _texts(rows[0]), array.owner) if np.all(rows == rows[0]) else unreadable
    texts = _texts(array.load())
    if says_joints and len(texts) == 1:
        texts = tuple(split_names(texts[0]))
    return NameList(array.name, texts, array.owner)


def _texts(array: Array) -> tuple[str, ...]:
    texts = (item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in array.flat)
    return tuple(text.strip(" \t\r\n\0") for text in texts)


def _by_samples(array: Array) -> Array:
    """(samples, columns), with dates and durations in nanoseconds."""
    array = np.squeeze(array)
    if array.dtype.kind in "Mm":
        array = array.astype(f"{array.dtype.kind}8[ns]").view(np.int64)
    return array[:, None] if array.ndim == 1 else array if array.shape[0] >= array.shape[1] else array.T
