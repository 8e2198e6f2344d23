"""LeRobot data sets, versions 2 and 3: `meta/info.json`, and Parquet files under `data/`. An episode is a log.

An episode has no file of its own in version 3, so it is named as if it had: `my_data_set/episode_7`.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import MAX_COLUMNS, Block, ColumnTable, Scale, parsing
from sysid.logs.labels import Vocabulary
from sysid.logs.lerobot_units import LeRobotUnits
from sysid.robot.robot import Joint

INFO = Path("meta", "info.json")
_INFO_LIMIT = 16 * 2**20  # bytes
_EPISODE = re.compile(r"episode_([0-9]{1,9})")
_INDEX, _TIME = "episode_index", "timestamp"
_STATE, _ACTION = "observation.state", "action"
_KIND = "a Parquet file"


def is_data_set(folder: Path) -> bool:
    return os.path.isfile(folder / INFO)


def is_episode(path: Path) -> bool:
    return bool(_EPISODE.fullmatch(path.name)) and is_data_set(path.parent)


def data_set_of(file: Path) -> Path | None:
    """The data set of which this is one of the Parquet files."""
    above = file.parents if len(file.parents) > 2 else file.absolute().parents
    inside = file.suffix == ".parquet" and len(above) > 2 and above[1].name == "data"
    return above[2] if inside and is_data_set(above[2]) else None


def data_files(folder: Path) -> list[Path]:
    files = sorted(folder.glob("data/*/*.parquet"))
    if not files:
        raise SysidError(
            f"{folder}: this LeRobot data set has no Parquet files under data/. Copy or download them too."
        )
    return files


def episodes(folder: Path, files: Sequence[Path] = ()) -> list[Path]:
    """The names of all its episodes, or of those in `files`."""
    numbers = {number for file in files or data_files(folder) for number in _numbers(file)}
    if not numbers:
        raise SysidError(f"{folder}: there are no samples in it. Check that the recording was saved.")
    return [folder / f"episode_{number}" for number in sorted(numbers)]


def files_of(episode: Path) -> list[Path]:
    """The Parquet files that hold its samples. Version 2 names them after it."""
    number = _number(episode)
    named = list(episode.parent.glob(f"data/*/episode_{number:06}.parquet"))
    files = [file for file in named or data_files(episode.parent) if number in _numbers(file)]
    if not files:
        first, *others = episodes(episode.parent)
        span = f"{first.name} to {others[-1].name}" if others else first.name
        raise SysidError(f"{episode}: there is no such episode. The data set has {span}.")
    return files


def open_episode(path: Path, options: ColumnMap) -> ColumnTable:
    """From an episode's name, or the folder of a data set that has only one."""
    if is_data_set(path):
        found = episodes(path)
        if len(found) > 1:
            raise SysidError(
                f"{path}: this data set has {len(found)} episodes, and one log is wanted here. Name one, as in "
                f"{found[0]}. In Python, read_logs gives them all."
            )
        path = found[0]
    return EpisodeTable(path, options)


class EpisodeTable(ColumnTable):
    """A column for each value of each feature that is a list of numbers, as in `action/elbow_flex.pos`."""

    def __init__(self, path: Path, options: ColumnMap) -> None:
        info = _info(path.parent)
        self._files, self._number = files_of(path), _number(path)
        self._units = LeRobotUnits(path.parent, str(info.get("robot_type")), options)
        self._columns: list[tuple[str, int, str]] = [(_TIME, 0, "")]  # the feature, the place in it, and its name
        self._widths = {_TIME: 1}
        labels = [_TIME]
        for feature, described in info["features"].items():
            if feature.startswith(("observation", _ACTION)) and (names := _names(described)):
                self._widths[feature] = len(names)
                self._columns += [(feature, place, name) for place, name in enumerate(names)]
                labels += [_label(feature, name) for name in names]
        super().__init__(str(path), labels)

    def blocks(self, columns: Sequence[int], clocks: int) -> Iterator[Block]:
        import pyarrow.parquet

        wanted = [self._columns[column] for column in columns]
        features = list(dict.fromkeys(feature for feature, _, _ in wanted))
        for file in self._files:
            with parsing(str(file), _KIND):
                table = pyarrow.parquet.read_table(file, columns=features, filters=[(_INDEX, "==", self._number)])
                values = {feature: self._matrix(file, feature, table[feature].combine_chunks()) for feature in features}
            yield [values[feature][:, place] for feature, place, _ in wanted]
        self.notices = self._units.notices(name for _, _, name in wanted)

    def position_scale(self, column: int, joint: Joint) -> Scale | None:
        return self._units.scale(self._columns[column][2], joint)

    def _matrix(self, file: Path, feature: str, cells: Any) -> np.ndarray:
        """(samples, values)."""
        width, is_list = self._widths[feature], hasattr(cells, "value_lengths")
        lengths = cells.value_lengths().to_numpy(zero_copy_only=False) if is_list else 1
        if np.any(lengths != width):
            raise SysidError(f"{file}: {feature} does not always have the {width} values that {INFO} lists. Mend that.")
        flat = cells.flatten() if is_list else cells
        return flat.to_numpy(zero_copy_only=False).astype(float).reshape(-1, width)


def _number(episode: Path) -> int:
    return int(episode.name.rpartition("_")[2])


def _numbers(file: Path) -> frozenset[int]:
    with parsing(str(file), _KIND):
        state = file.stat()
        return _read_numbers(os.path.realpath(file), state.st_size, state.st_mtime_ns)


@lru_cache(maxsize=4096)
def _read_numbers(file: str, size: int, changed: int) -> frozenset[int]:
    """The episodes in a file. Its size and time of change keep the cache true."""
    import pyarrow.parquet

    from sysid.logs.parquet import check_unpacked_size

    with pyarrow.parquet.ParquetFile(file) as opened:
        check_unpacked_size(Path(file), opened.metadata)
        if _INDEX not in opened.schema_arrow.names:
            raise SysidError(f"{file}: it has no column {_INDEX}, as a LeRobot data set's files do. Move it elsewhere.")
        return frozenset(map(int, opened.read([_INDEX])[_INDEX].unique().to_pylist()))


def _info(folder: Path) -> dict[str, Any]:
    path = folder / INFO
    with parsing(str(path), "JSON"):
        info = json.loads(read_text(path, limit=_INFO_LIMIT, what="data set's description"))
    if not isinstance(info, dict) or not isinstance(info.get("features"), dict):
        raise SysidError(f"{path}: it lists no features. Convert the data set to LeRobot's version 2 or 3.")
    return info


def _names(feature: Any) -> list[str]:
    """Of the values of a feature that is a list of numbers. Where it does not name each, they are numbered."""
    if not isinstance(feature, dict) or not str(feature.get("dtype")).startswith(("float", "int")):
        return []
    shape, names = feature.get("shape"), feature.get("names")
    if not (isinstance(shape, list) and len(shape) == 1 and type(shape[0]) is int and 0 < shape[0] <= MAX_COLUMNS):
        return []
    if isinstance(names, dict):  # as in {"motors": [...]}
        names = [name for group in names.values() if isinstance(group, list) for name in group]
    if isinstance(names, list) and len(names) == 1 and isinstance(names[0], list):
        names = names[0]
    if isinstance(names, list) and len(names) == shape[0]:
        return list(map(str, names))
    return list(map(str, range(shape[0])))


def _label(feature: str, name: str) -> str:
    """The state and the action are positions, unless their names say otherwise."""
    label = f"{feature}/{name}"
    unsaid = feature in (_STATE, _ACTION) and not Vocabulary().read(name).quantity
    return f"{label}.pos" if unsaid else label
