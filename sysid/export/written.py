"""What the writer of a format gives."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple


class Written(NamedTuple):
    text: str
    notices: Sequence[str] = ()
    companions: Mapping[Path, str] = MappingProxyType({})  # the other files to write, which the text includes
