"""Whatever in a file names or orders the joints is used, or else spoken of. Every file has them in reverse."""

import h5py
import numpy as np
import pyarrow.parquet
import pytest
import scipy.io
from log_samples import NAMES, plain

import sysid
from sysid import SysidError

REVERSED = NAMES[::-1]


def reversed_arrays(run):
    return {"t": run.t, "q": run.q[:, ::-1], "tau": run.tau[:, ::-1]}


def save_73(path, variables):
    """As MATLAB does: transposed, text as 16-bit codes, and cells and arrays of structures as references."""

    def put(group, name, value):
        if isinstance(value, dict):
            inner = group.create_group(name)
            for field, item in value.items():
                put(inner, field, item)
            return inner
        if isinstance(value, list) and isinstance(value[0], dict):
            inner = group.create_group(name)
            for field in value[0]:
                inner[field] = references([item[field] for item in value])
            return inner
        if isinstance(value, list):
            group[name], kind = references(value), "cell"
        elif np.asarray(value).dtype.kind == "U":
            texts = np.atleast_1d(value)
            codes = [[ord(c) for c in text.ljust(max(map(len, texts)))] for text in texts]
            group[name], kind = np.array(codes, "u2").T, "char"
        else:
            group[name], kind = np.atleast_2d(np.transpose(value)), "double"
        group[name].attrs["MATLAB_class"] = np.bytes_(kind)
        return group[name]

    def references(items):
        pool = file.require_group("#refs#")
        return np.array([[put(pool, str(len(pool)), item).ref] for item in items], h5py.ref_dtype)

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file")


def save_5(path, variables):
    def converted(value):
        if isinstance(value, dict):
            return {name: converted(item) for name, item in value.items()}
        if isinstance(value, list) and isinstance(value[0], dict):
            return np.array([tuple(item.values()) for item in value], [(name, object) for name in value[0]])
        return np.array(value, object) if isinstance(value, list) else value

    scipy.io.savemat(path, converted(variables), do_compression=True)


@pytest.mark.parametrize("save", [save_5, save_73])
@pytest.mark.parametrize("names", [np.array(REVERSED), REVERSED], ids=["char matrix", "cell array"])
def test_matlab_names(save, names, tmp_path, robot, run):
    save(tmp_path / "run.mat", reversed_arrays(run) | {"info": {"jointNames": names, "name": "run 3"}})
    run.check(sysid.read_log(tmp_path / "run.mat", robot))


@pytest.mark.parametrize("save", [save_5, save_73])
def test_a_simulink_scope(save, tmp_path, robot, run):
    signals = [
        {"values": values, "dimensions": 3.0, "label": label}
        for label, values in (("torque", run.tau), ("speed", run.qd), ("<position>", run.q))
    ]
    save(tmp_path / "run.mat", {"ScopeData": {"time": run.t, "signals": signals, "blockName": "arm/Scope"}})
    run.check(sysid.read_log(tmp_path / "run.mat", robot))


def test_simulink_structures_with_times_of_their_own_or_none(tmp_path, robot, run):
    def structure(time, values):
        return {"time": time, "signals": {"values": values.T[:, None], "dimensions": [3.0, 1.0], "label": ""}}

    fine = np.arange(2 * len(run.t) - 1) * 0.001
    tau = np.column_stack([np.interp(fine, run.t, column) for column in run.tau.T])
    scipy.io.savemat(tmp_path / "a.mat", {"tau": structure(fine, tau), "q": structure(run.t, run.q), "tout": fine})
    run.check(log := sysid.read_log(tmp_path / "a.mat", robot))
    assert "tau has times of its own" in log.notices[1]
    scipy.io.savemat(tmp_path / "b.mat", {"q": structure([], run.q), "tau": structure([], run.tau), "tout": run.t})
    run.check(sysid.read_log(tmp_path / "b.mat", robot))


@pytest.mark.parametrize(
    "lists",
    [
        {"joint_order": REVERSED},
        {"joints": ", ".join(REVERSED)},
        {"dof_names": np.array(REVERSED, "S")},
        {"joint_names": [REVERSED] * 60},
        {"q_names": REVERSED, "tau_names": REVERSED},
    ],
    ids=lambda lists: next(iter(lists)),
)
def test_numpy_names(lists, tmp_path, robot, run):
    np.savez(tmp_path / "run.npz", **reversed_arrays(run), **lists)
    run.check(sysid.read_log(tmp_path / "run.npz", robot))


@pytest.mark.parametrize(
    "lists",
    [
        {"joint_names": [*REVERSED, "finger"]},
        {"joint_ids": [3, 2, 1]},
        {"joint_names": [REVERSED] * 59 + [NAMES]},
        {"joint_names": REVERSED, "joint_order": NAMES},
        {"joints": np.array(REVERSED, object)},
    ],
    ids=["too many", "numbers", "changing", "two lists", "pickled"],
)
def test_names_that_cannot_be_used_are_refused(lists, tmp_path, robot, run):
    np.savez(tmp_path / "run.npz", **reversed_arrays(run), **lists)
    with pytest.raises(SysidError, match="not certain which joint is which"):
        sysid.read_log(tmp_path / "run.npz", robot)


def test_a_matlab_string_array_is_refused(tmp_path, robot, run):
    save_73(tmp_path / "run.mat", reversed_arrays(run) | {"joint_names": np.arange(6)})
    with h5py.File(tmp_path / "run.mat", "r+") as file:
        file["joint_names"].attrs["MATLAB_class"] = np.bytes_("string")
    with pytest.raises(SysidError, match="cellstr"):
        sysid.read_log(tmp_path / "run.mat", robot)


def test_lists_that_may_be_names_get_a_notice(tmp_path, robot, run, read):
    np.savez(tmp_path / "run.npz", **reversed_arrays(run), channels=REVERSED)
    assert "Did not take 'channels'" in sysid.read_log(tmp_path / "run.npz", robot).notices[1]
    assert "lists its joints as wrist_joint" in read(f"# joint order: {', '.join(REVERSED)}\n{plain(run)}").notices[1]


def test_each_hdf5_dataset_has_its_own_order(tmp_path, robot, run):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.update(t=run.t, q=run.q[:, ::-1], tau=run.tau)
        file["q"].attrs["joint_names"], file["tau"].attrs["joint_names"] = REVERSED, NAMES
    run.check(sysid.read_log(tmp_path / "run.h5", robot))


def test_names_in_parquets_metadata(tmp_path, robot, run):
    columns = {name: values.tolist() for name, values in reversed_arrays(run).items()}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata={"joint_names": str(REVERSED)}), tmp_path / "a.parquet")
    run.check(sysid.read_log(tmp_path / "a.parquet", robot))
