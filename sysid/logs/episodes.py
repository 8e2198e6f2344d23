"""From what the user names to single logs: a data set stands for its episodes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sysid.files import PathLike, with_name
from sysid.logs import lerobot


def log_names(paths: Iterable[PathLike], *, columns: Mapping[str, Any] | None = None) -> list[str]:
    """Each can be given to `read_log`. One of a data set's Parquet files is a plain table if its columns are chosen."""
    names: list[PathLike] = []
    for path in map(with_name, paths):
        if lerobot.is_data_set(Path(path)):
            names += lerobot.episodes(Path(path))
        elif "position" not in (columns or {}) and (folder := lerobot.data_set_of(Path(path))):
            names += lerobot.episodes(folder, [Path(path)])
        else:
            names.append(path)
    return [str(name) for name in names]
