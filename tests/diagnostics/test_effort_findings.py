"""Efforts that are not the measured torque: in another unit, wrongly decoded, or a model's output."""

import numpy as np
import pytest
import spoilt_logs

import sysid

ROBOT = sysid.load_robot("two-link")
RUN = spoilt_logs.run(12.0, 100.0)
STATES = spoilt_logs.states(RUN.t)


def findings(tau, robot=ROBOT, q=RUN.q, **options):
    try:
        return sysid.identify(robot, sysid.Log(RUN.t, q, tau), **options).findings
    except sysid.SysidError as error:
        return error.findings


def kinds(tau, **options):
    return [finding.kind for finding in findings(tau, **options)]


def planar(tmp_path, links, plane="vertical"):
    rods = ", ".join(f"{{ mass = {mass}, length = {length} }}" for mass, length in links)
    (tmp_path / "arm.toml").write_text(f'plane = "{plane}"\nlink = [{rods}]\n[drives]\nviscous = 0.002')
    return sysid.load_robot(tmp_path / "arm.toml")


def noisy(tau):
    return tau + np.random.default_rng(0).normal(0, 0.01 * tau.std(axis=0), tau.shape)


@pytest.mark.parametrize(("factor", "expected"), [(1 / 9, ["current"]), (0.5, []), (2, []), (90, ["current"])])
def test_a_scale_far_from_the_description_is_named(factor, expected):
    assert kinds(factor * RUN.tau) == expected


def test_inertia_alone_shows_the_scale(tmp_path):
    level = planar(tmp_path, [(1.5, 0.4), (1.0, 0.3)], "horizontal")
    tau = noisy(sysid.inverse_dynamics(level, *STATES))
    assert (kinds(tau, robot=level), kinds(tau / 10, robot=level)) == ([], ["current"])


@pytest.mark.parametrize("links", [[(0.2, 0.15), (0.1, 0.12)], [(12, 0.9), (8, 0.7)]])
def test_a_placeholder_for_an_arm_of_another_size_is_no_current(tmp_path, links):
    assert kinds(noisy(sysid.inverse_dynamics(planar(tmp_path, links), *STATES))) == []


def test_a_wrist_against_its_friction_is_no_current():
    robot, states = sysid.load_robot("six-joint"), np.zeros((3, len(RUN.t), 6))
    states[:, :, 5] = STATES[:, :, 0]
    tau = sysid.inverse_dynamics(robot, *states) + 5 * np.sign(states[1])
    tau += np.random.default_rng(0).normal(0, 0.01, tau.shape)
    assert "current" not in kinds(tau, robot=robot, q=states[0])


def test_a_models_output_is_told_from_a_clean_measurement():
    rigid = sysid.inverse_dynamics(ROBOT, *STATES)
    assert kinds(rigid) == ["model-output"]
    assert kinds(noisy(rigid)) == kinds(rigid + 0.2 * STATES[1]) == []


@pytest.mark.parametrize(
    ("count", "encode", "words"),
    [
        (0.11, lambda n: n % 2**8, "int8"),
        (0.02, lambda n: n % 2**16, "int16"),
        (0.02, lambda n: n % 2**32, "int32"),
        (0.02, lambda n: np.abs(n) + 2**10 * (n < 0), "bit 10"),
        (0.02, lambda n: np.abs(n) + 2**15 * (n < 0), "bit 15"),
    ],
)
def test_a_wrapped_sign_is_named(count, encode, words):
    found = findings(count * encode(np.round((RUN.tau - RUN.tau.mean(axis=0)) / count)))
    assert [(finding.kind, finding.joints) for finding in found] == [("encoding", (j,)) for j in ROBOT.joint_names]
    assert all(words in finding.message and "unsigned" in finding.message for finding in found)


def test_counts_that_are_positive_by_an_offset_are_not_wrapped():
    counts = np.round(255 * (RUN.tau - RUN.tau.min(axis=0)) / np.ptp(RUN.tau, axis=0))
    assert "encoding" not in kinds(counts)


@pytest.mark.parametrize("factors", [np.nan, [1, np.nan], 1e-309, [1, 1e-309]])
def test_efforts_that_are_no_readings_are_named(factors):
    (finding,) = findings(RUN.tau * factors)
    assert finding.kind == "dead" and ("NaN" if np.isnan(factors).any() else "denormal") in finding.message


@pytest.mark.parametrize(
    "log",
    [
        sysid.Log(RUN.t, np.degrees(RUN.q), RUN.tau),
        sysid.Log(1000 * RUN.t, RUN.q, RUN.tau),
        sysid.Log(RUN.t, RUN.q, np.round(RUN.tau / 0.02) % 2**16),
        sysid.Log(RUN.t, RUN.q, RUN.tau * (np.sin(9 * RUN.t) < 0.6)[:, None] + 30),
    ],
    ids=["degrees", "milliseconds", "encoding", "dead"],
)
def test_ignoring_each_refusal_in_turn_ends_in_a_fit_that_keeps_the_finding(log):
    ignore = []
    for _ in range(4):
        try:
            fit = sysid.identify(ROBOT, log, ignore=ignore)
            break
        except sysid.SysidError as error:
            ignore += str(error).rpartition("--ignore ")[2].rstrip(".").split(",")
    assert ignore and ignore[0] in {finding.kind for finding in fit.findings}
