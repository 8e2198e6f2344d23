import json
import shutil

import numpy as np
import pytest
from descriptions import pinocchio_torque, random_states, random_urdf
from exact_fits import as_built, with_drives

from sysid import Log, identify, load_robot
from sysid.cli.main import main
from sysid.dynamics.torque import inverse_dynamics


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A fit's file, and the true arm."""
    folder = tmp_path_factory.mktemp("fit")
    robot = load_robot(random_urdf(folder / "arm.urdf", 5, ["revolute", "revolute", "fixed"]))
    truth, t = with_drives(as_built(robot), viscous=0.3, coulomb=0.2), np.arange(0, 20, 0.005)
    speeds = np.array([[0.7, 1.1], [2.3, 3.1], [4.3, 5.3]])
    waves = np.exp(1j * t[:, None, None] * speeds) / speeds
    q, qd, qdd = ((waves * (1j * speeds) ** order).imag.sum(axis=1) for order in range(3))
    tau = inverse_dynamics(truth, q, qd, qdd) + np.random.default_rng(0).normal(0, 0.02, q.shape)
    identify(robot, Log(t=t, q=q, tau=tau)).save(folder / "fit.json")
    return folder / "fit.json", truth


def error(path, truth):
    states = random_states(2, 50)
    true = inverse_dynamics(truth, *states)
    return np.linalg.norm(pinocchio_torque(path, truth.joint_names, states, friction=True) - true) / np.linalg.norm(
        true
    )


def test_the_export_has_the_true_torque(fitted, tmp_path, capsys):
    assert main(["export", str(fitted[0]), "-o", str(tmp_path / "out.urdf"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["files"], result["format"]) == ([str(tmp_path / "out.urdf")], "URDF")
    assert result["total"]["error"] < 0.005
    assert error(tmp_path / "out.urdf", fitted[1]) < 0.005 < error(fitted[0].with_name("arm.urdf"), fitted[1])


def test_samples_differ_follow_the_seed_and_stay_near_the_truth(fitted, tmp_path, capsys):
    def texts(folder, seed):
        output = tmp_path / folder / "arm.urdf"
        assert main(["export", str(fitted[0]), "-o", str(output), "--samples", "3", "--seed", str(seed)]) == 0
        return {path.name: path.read_text() for path in output.parent.iterdir()}

    first = texts("a", 1)
    assert sorted(first) == ["arm_1.urdf", "arm_2.urdf", "arm_3.urdf"]
    assert len(set(first.values())) == 3
    assert texts("b", 1) == first != texts("c", 2)
    assert max(error(path, fitted[1]) for path in (tmp_path / "a").iterdir()) < 0.01
    assert "Next: sysid" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "arm.sdf"], ".urdf"),
        (["-o", "arm.urdf", "--samples", "0"], "from 1 to 1000"),
        (["-o", "arm.urdf", "--samples", "2", "--seed", "-1"], "seed"),
        (["-o", "arm.urdf", "--seed", "1"], "--samples"),
    ],
)
def test_bad_options_write_nothing(fitted, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert main(["export", str(fitted[0]), *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_neither_the_description_nor_the_fit_is_overwritten(fitted, tmp_path, capsys):
    description, fit = fitted[0].with_name("arm.urdf"), shutil.copy(fitted[0], tmp_path / "fit.xml")
    for output in (description, fit):
        before = output.read_bytes()
        assert main(["export", str(fit), "-o", str(output)]) == 2
        assert "is an input" in capsys.readouterr().err
        assert output.read_bytes() == before
