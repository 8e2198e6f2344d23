import sys

import h5py
import numpy as np
import pytest
from log_samples import WRITERS, hdf5, rows, structure, xlsx

import sysid
from sysid import SysidError


@pytest.mark.parametrize(("suffix", "write"), [(suffix, write) for suffix in WRITERS for write in WRITERS[suffix]])
def test_each_format_whole_and_cut_short(suffix, write, tmp_path, robot, run):
    path = tmp_path / f"run.{suffix}"
    write(path, run)
    run.check(sysid.read_log(path, robot))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SysidError, match=f"run.{suffix}: cannot read it as"):
        sysid.read_log(path, robot)


def test_arrays_are_chosen_by_name_and_a_bare_matrix_by_number(tmp_path, robot, run):
    np.savez(tmp_path / "run.npz", a=run.t, b=run.q, c=run.tau)
    run.check(sysid.read_log(tmp_path / "run.npz", robot, columns={"time": "a", "position": "b", "effort": "c"}))
    np.save(tmp_path / "run.npy", rows(run.t, run.q, run.tau))
    run.check(sysid.read_log(tmp_path / "run.npy", robot, columns={"time": 1, "position": "2-4", "effort": "5-7"}))


def test_arrays_of_different_lengths(tmp_path, robot, run):
    np.savez(tmp_path / "run.npz", t=run.t, q=run.q, tau=run.tau[1:])
    with pytest.raises(SysidError, match="q has 60, tau has 59"):
        sysid.read_log(tmp_path / "run.npz", robot)


def test_nothing_is_unpickled(tmp_path, robot, run):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "marker"), "w")

    np.savez(tmp_path / "run.npz", t=run.t, q=run.q, tau=run.tau, settings=np.array([Marker()]))
    run.check(sysid.read_log(tmp_path / "run.npz", robot))
    np.save(tmp_path / "run.npy", np.array([Marker()]))
    with pytest.raises(SysidError):
        sysid.read_log(tmp_path / "run.npy", robot)
    assert not (tmp_path / "marker").exists()


def test_a_size_past_the_limit_is_refused_unread(tmp_path, robot):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        for name, width in (("t", 1), ("q", 3), ("tau", 3)):
            file.create_dataset(name, (10**10, width), "f8", chunks=True)
    with pytest.raises(SysidError, match="at most"):
        sysid.read_log(tmp_path / "run.h5", robot)


def test_a_matlab_structure_of_an_absurd_size(tmp_path, robot, run):
    structure(tmp_path / "run.mat", run)
    data = bytearray((tmp_path / "run.mat").read_bytes())
    data[160:164] = (2**30).to_bytes(4, "little")  # the first variable's rows
    (tmp_path / "run.mat").write_bytes(data)
    with pytest.raises(SysidError, match="cannot read it as a MATLAB file"):
        sysid.read_log(tmp_path / "run.mat", robot)


def test_the_choice_of_sheet(tmp_path, robot, run):
    xlsx(tmp_path / "run.xlsx", run, sheets=["Slow", "Fast"])
    with pytest.raises(SysidError, match=r"Slow, Fast.*--sheet"):
        sysid.read_log(tmp_path / "run.xlsx", robot)
    run.check(sysid.read_log(tmp_path / "run.xlsx", robot, columns={"sheet": "Fast"}))


def test_a_missing_extra_is_named(tmp_path, robot, run, monkeypatch):
    hdf5(tmp_path / "run.h5", run)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(SysidError, match=r"pip install .*hdf5"):
        sysid.read_log(tmp_path / "run.h5", robot)
