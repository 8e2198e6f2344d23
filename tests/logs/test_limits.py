"""Files past a limit are refused with that cause, before they cost time or memory."""

import gzip
import zipfile

import h5py
import numpy as np
import pyarrow.parquet
import pytest
import scipy.io
from log_samples import plain, write_bag, xlsx

import sysid
from sysid import SysidError
from sysid.logs.packed import MB

ZEROS = np.zeros((2**20, 3))  # 24 MB


@pytest.fixture
def low_floor(monkeypatch):
    """So that megabytes stand for gigabytes."""
    monkeypatch.setattr("sysid.logs.packed.FLOOR", MB)
    monkeypatch.setattr("sysid.logs.bags.scan._FLOOR", MB)


def hdf5_chunk(path, run):
    with h5py.File(path, "w") as file:
        file.update(t=run.t, tau=run.tau)
        file.create_dataset("q", data=run.q, maxshape=(None, 3), chunks=ZEROS.shape, compression="gzip")


def hdf5_unwritten(path, run):
    with h5py.File(path, "w") as file:
        for name, width in (("t", 1), ("q", 3), ("tau", 3)):
            file.create_dataset(name, (len(ZEROS), width), "f8", chunks=True)


def mcap_zstd(path, run):
    start = next(write_bag(path.with_name("bag"), run, storage="MCAP").glob("*.mcap")).read_bytes()
    path.write_bytes(pyarrow.compress(start + ZEROS.tobytes(), "zstd", asbytes=True))


SWELLING = {
    "run.npz": lambda path, run: np.savez_compressed(path, t=ZEROS[:, 0], q=ZEROS),
    "run.mat": lambda path, run: scipy.io.savemat(path, {"q": ZEROS}, do_compression=True),
    "run.parquet": lambda path, run: pyarrow.parquet.write_table(pyarrow.table({"t": ZEROS.ravel()}), path),
    "run.csv.gz": lambda path, run: path.write_bytes(gzip.compress(plain(run).encode() + b"\n" * ZEROS.nbytes)),
    "chunk.h5": hdf5_chunk,
    "unwritten.h5": hdf5_unwritten,
    "run.mcap.zstd": mcap_zstd,
}


@pytest.mark.parametrize("name", SWELLING)
def test_a_small_file_that_unpacks_to_far_more(name, tmp_path, robot, run, low_floor):
    SWELLING[name](tmp_path / name, run)
    with pytest.raises(SysidError, match="may unpack to at most"):
        sysid.read_log(tmp_path / name, robot)


@pytest.mark.parametrize(
    ("part", "megabytes"),
    [("xl/styles.xml", 30), ("xl/styles.xml", 2), ("xl/sharedStrings.xml", 30), ("xl/worksheets/sheet2.xml", 30)],
)
def test_a_workbook_with_a_swollen_part(part, megabytes, tmp_path, robot, run):
    xlsx(tmp_path / "plain.xlsx", run)
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as old, zipfile.ZipFile(tmp_path / "run.xlsx", "w", 8) as new:
        for name in {*old.namelist(), part}:
            new.writestr(name, b"<xf/>" * (megabytes * MB // 5) if name == part else old.read(name))
    with pytest.raises(SysidError, match="at most"):
        sysid.read_log(tmp_path / "run.xlsx", robot)


@pytest.mark.parametrize("place", [0, 30, 61])
def test_a_line_past_the_limit(place, read, run):
    lines = plain(run).splitlines(keepends=True)
    lines.insert(place, "1," * (MB + 100) + "\n")
    with pytest.raises(SysidError, match="a line may be at most 2 MB"):
        read("".join(lines))
