import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
import yaml
from exact_fits import changed
from excitation_arms import joint, link, write
from PIL import Image

import sysid
from sysid.cli.main import main
from sysid.excitation.design import design_motion
from sysid.excitation.ros import trajectory_lines
from sysid.logs.motion import Motion, read_motion
from sysid.report.motion_plots import plot_motion
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario

QUICK = ["--duration", "4", "--rate", "50", "--iterations", "10"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def excite(*words):
    try:
        return main(["excite", *map(str, words), *QUICK])
    except SystemExit as stop:
        return stop.code


def test_csv_yaml_and_json_tell_of_the_same_motion(capsys):
    limits = ["--lower", "-1", "-2", "--max-speed", "joint1=1", "--max-speed", "joint2=2"]
    assert excite("two-link", "-o", "a.csv", "--json", *limits) == 0
    said = json.loads(capsys.readouterr().out)
    assert excite("two-link", "-o", "a.yaml", *limits) == 0
    motion = read_motion("a.csv", sysid.load_robot("two-link"))
    with open("a.yaml") as file:
        message = yaml.safe_load(file)
    assert message["joint_names"] == said["joints"] == ["joint1", "joint2"]
    for key, values in (("positions", motion.q), ("velocities", motion.qd), ("accelerations", motion.qdd)):
        np.testing.assert_allclose([point[key] for point in message["points"]], values, atol=1e-9)
    assert message["points"][101]["time_from_start"] == {"sec": 2, "nanosec": 20_000_000}
    assert said["limits"]["position"]["lower"] == pytest.approx([-1, -2])
    assert said["limits"]["speed"]["upper"] == [1, 2]
    assert said["limits"]["speed"]["most"] == motion.qd.max(axis=0).tolist()


def test_the_next_command_rehearses_it(capsys):
    assert excite("three-joint", "-o", "my motion.csv", "--joints", "joint2", "joint3") == 0
    out, err = capsys.readouterr()
    assert "Capsules" in out and "95% intervals" in out and "gentle default" in err
    assert main(shlex.split(out.splitlines()[-1])[1:]) == 0


def test_the_next_step_is_the_same_motion_slower(tmp_path, capsys):
    assert excite("two-link", "-o", tmp_path / "m.csv") == 0
    advice, trial = capsys.readouterr().out.split("Next: ")[1].splitlines()[:2]
    assert "slowly first" in advice and main(shlex.split(trial)[1:]) == 0
    assert "intervals" not in capsys.readouterr().out
    fast, slow = (np.loadtxt(tmp_path / name, delimiter=",", skiprows=1) for name in ("m.csv", "m-slow.csv"))
    assert slow[::4] * [1 / 4, 1, 1, 4, 4, 16, 16] == pytest.approx(fast, abs=1e-9)
    for factor in (0.5, "nan", 1e9):
        assert excite("two-link", "-o", tmp_path / "m.csv", "--slow", factor) == 2
        assert "--slow is how many times" in capsys.readouterr().err


def test_names_stay_text_in_yaml():
    names = ['a: "b"', "yes", "x\\y\n", "größe 🦾", "1e3"]
    motion = Motion(np.zeros(1), *np.full((3, 1, 5), 1e-7))
    message = yaml.safe_load("".join(trajectory_lines(motion, names)))
    assert message["joint_names"] == names and message["points"][0]["positions"] == [1e-7] * 5


def test_the_plot_shows_each_quantity_with_its_limits():
    arm = replace(sysid.load_robot("two-link"), name=r"$\unknown$")
    result = design_motion(arm, duration=2, rate=50, iterations=0, max_speed=[1, 2])
    figure = plot_motion(result)
    figure.draw_without_rendering()
    curve, *limits = figure.axes[6].lines
    np.testing.assert_array_equal(curve.get_ydata(), result.motion.qd[:, 1])
    assert [line.get_ydata()[0] for line in limits] == [-2, 2]


def test_pictures_are_written_and_the_arm_moves():
    room = ["--floor", "-1", "--box", "1", "-1", "0", "2", "1", "1"]
    assert excite("pendulum", "-o", "a.csv", "--plot", "a.png", "--animation", "a.gif", *room) == 0
    with Image.open("a.png") as plot, Image.open("a.gif") as film:
        assert plot.format == "PNG" and film.n_frames > 40
        first = np.array(film.convert("L"))[40:]  # below the clock
        film.seek(20)
        assert (np.array(film.convert("L"))[40:] != first).mean() > 0.01


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--max-torque", "1", "--start", "0"], "torque of joint1"),
        (["--max-speed", "1,5"], "cannot read '1,5'"),
        (["--max-speed", "1", "--max-speed", "2"], "sets a joint twice"),
        (["--max-speed", "joint1=1", "joint1=2"], "sets a joint twice"),
        (["--max-speed", "1", "joint2=2"], "mixes numbers"),
        (["--plot", "a.txt"], "ends in .png"),
        (["--prior", "absent.json"], "absent.json"),
    ],
)
def test_a_refusal_leaves_an_old_motion_alone(tmp_path, capsys, words, message):
    (tmp_path / "a.csv").write_text("old")
    assert excite("two-link", "-o", "a.csv", *words) == 2
    assert message in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_an_input_is_never_overwritten(tmp_path, capsys):
    path = write(tmp_path, link("base"), link("rod"), joint("j", "revolute", "base", "rod", "0 0 0", "0 1 0"))
    assert excite(path, "-o", path) == 2
    assert "is an input" in capsys.readouterr().err and path.read_text().startswith("<robot")


@pytest.fixture(scope="module")
def fit():
    scenario = replace(load_scenario("two-link"), rate=250, duration=12)
    return sysid.identify(scenario.description, simulate(scenario).log)


def test_an_earlier_fit_gives_its_noise_and_turns_the_motion_to_what_is_unknown(fit):
    factor = 100 * fit.posterior.likelihood.factor
    factor[:, fit.posterior.model.names.index("a3")] = 0  # it knows everything but this
    earlier = changed(fit, likelihood=replace(fit.posterior.likelihood, factor=factor))
    options = {"duration": 6, "rate": 250, "iterations": 60}
    informed = design_motion(fit.robot, prior=earlier, **options)
    blind = design_motion(fit.robot, noise=informed.noise, **options)
    assert informed.noise == pytest.approx(fit.posterior.noise_density * 250**0.5)

    def information(motion):
        return np.sum(
            (fit.posterior.model.dynamics.regressor(motion.q, motion.qd, motion.qdd)[:, :, 2] / informed.noise) ** 2
        )

    assert information(informed.motion) > 1.3 * information(blind.motion)
    a3 = next(f for f in informed.forecasts if f.name == "a3")
    assert a3.after == pytest.approx(1.96 / information(informed.motion) ** 0.5, rel=0.02) and a3.before > 1


def test_a_saved_fit_serves_a_payload_but_not_another_arm(fit, capsys):
    fit.save("fit.json")
    assert excite("two-link", "-o", "a.csv", "--prior", "fit.json", "--payload", "0.5") == 0
    assert "payload mass" in capsys.readouterr().out
    assert excite("two-link", "-o", "a.csv", "--prior", "fit.json", "--parameters", "m2") == 0
    assert "Torque alone cannot determine" in capsys.readouterr().out
    for other, words in (("pendulum", "same joints"), ("double-pendulum", "another shape")):
        assert excite(other, "-o", "b.csv", "--prior", "fit.json") == 2
        assert words in capsys.readouterr().err


def test_a_swing_that_the_motor_cannot_follow_slowly_is_refused(tmp_path, capsys):
    options = ["--max-torque", "1.5", "--slow", "4", "--rate", "50", "--iterations", "60"]
    assert main(["excite", "pendulum", "-o", str(tmp_path / "m.csv"), *options]) == 2
    assert "4 times slower" in capsys.readouterr().err and not (tmp_path / "m.csv").exists()
