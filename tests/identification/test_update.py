"""Several logs together, and an earlier fit updated without its logs."""

import re
from dataclasses import replace

import numpy as np
import planted_logs as planted
import pytest
from planted_logs import ROBOT

import sysid
from sysid import SysidError


def worn(q, qd, qdd):
    return [0, 0.2] * np.sign(qd)


def tool(q, qd, qdd):
    """A point mass of 0.1 kg, 0.3 m along the second link: Jᵀ·m·(a − g)."""
    angle, speed, acceleration = (np.cumsum(x, axis=1)[:, :, None] for x in (q, qd, qdd))
    links = np.array([[0.45], [0.3]]) * np.dstack([np.cos(angle), np.sin(angle)])
    across = links[:, :, ::-1] * [-1, 1]
    force = 0.1 * (np.sum(acceleration * across - speed**2 * links, axis=1) + np.array([0, 9.81]))
    return np.einsum("sjx,sx->sj", np.cumsum(across[:, ::-1], axis=1)[:, ::-1], force)


@pytest.mark.parametrize("method", ["bayes", "ridge", "ls"])
def test_an_update_agrees_with_a_joint_fit(method):
    logs = planted.log(0), planted.log(1, seconds=12, lag=0.004, torque_noise=(0.12, 0.03))
    joint = sysid.identify(ROBOT, logs, method=method)
    updated = sysid.identify(ROBOT, logs[1], method=method, prior=planted.fit(0))
    assert updated.posterior.model.names == joint.posterior.model.names and updated.logs == joint.logs
    assert (
        np.abs(planted.errors(updated, dict(zip(joint.posterior.model.names, joint.posterior.mean, strict=True)))).max()
        < 0.5
    )
    assert planted.spreads(updated) == pytest.approx(planted.spreads(joint), rel=0.05)
    assert not updated.findings and not joint.findings


def test_updates_through_files_add_up(tmp_path):
    fit = planted.fit(0)
    for seed in (1, 2, 3):
        fit.save(tmp_path / "fit.json")
        fit = sysid.identify(ROBOT, planted.log(seed), prior=sysid.load_fit(tmp_path / "fit.json"))
    precision = sum(np.linalg.inv(planted.fit(seed).posterior.covariance) for seed in range(4))
    mean = np.linalg.solve(
        precision, sum(np.linalg.solve(f.posterior.covariance, f.posterior.mean) for f in map(planted.fit, range(4)))
    )
    independent = np.sqrt(np.diag(np.linalg.inv(precision)))
    # Together, the logs also rule out terms and misalignments that each of them leaves in doubt.
    assert (0.5 * independent < planted.spreads(fit)).all() and (planted.spreads(fit) < 1.15 * independent).all()
    assert np.abs((fit.posterior.mean - mean) / independent).max() < 1.2
    assert [log.name for log in fit.logs] == ["run0", "run1", "run2", "run3"] and not fit.findings


def test_a_chain_of_updates_ends_close_to_the_joint_fit():
    fit, logs = planted.fit(0), [planted.log(seed) for seed in range(4)]
    for log in logs[1:]:
        fit = sysid.identify(ROBOT, log, prior=fit)
    assert np.abs(planted.errors(fit) - planted.errors(sysid.identify(ROBOT, logs))).max() < 0.3


def test_an_update_can_take_up_a_term_that_the_earlier_fit_left_out():
    def offset(q, qd, qdd):
        return np.array([0.3, 0])

    earlier = sysid.identify(ROBOT, planted.log(0, offset), terms={"offset": False})
    updated = sysid.identify(ROBOT, planted.log(1, offset), prior=earlier, terms={})
    assert np.abs(planted.errors(updated, planted.TRUTH | {"offset1": 0.3})).max() < 4


def test_changed_friction_is_named():
    (finding,) = sysid.identify(ROBOT, planted.log(1, worn), prior=planted.fit(0)).findings
    assert (finding.kind, finding.joints) == ("changed", ("joint2",))
    values = re.search(r"coulomb2 went from (\S+) to (\S+)", finding.message).groups()
    assert list(map(float, values)) == pytest.approx([0.1, 0.3], abs=0.005)


def test_friction_that_follows_warmth_is_a_spread_and_no_contradiction():
    def at(warmth):
        return lambda q, qd, qdd: (warmth - 1) * ([0.2, 0.08] * qd + [0.3, 0.1] * np.sign(qd))

    fit = sysid.identify(ROBOT, [planted.log(seed, at(warmth)) for seed, warmth in enumerate([1.15, 1.0, 0.9])])
    assert not fit.findings and 0.07 < fit.posterior.friction_spread < 0.18
    assert planted.held(fit, planted.BASE).sum() >= 4
    assert fit.parameters["a4"].std < 2 * planted.fit(0).parameters["a4"].std
    for warmth in (0.9, 1.15):
        assert planted.held(fit, {name: warmth * value for name, value in planted.FRICTION.items()}).all()


def test_a_changed_tool_is_named():
    findings = sysid.identify(ROBOT, planted.log(1, tool), prior=planted.fit(0)).findings
    (finding,) = (finding for finding in findings if finding.kind == "changed")
    assert "a5 went from" in finding.message and "tool" in finding.message and not finding.joints


def test_two_differing_logs_disagree_and_widen_the_intervals():
    fit = sysid.identify(ROBOT, [planted.log(0), planted.log(1, worn)])
    (finding,) = fit.findings
    assert (finding.kind, finding.joints) == ("disagree", ("joint2",))
    assert all(word in finding.message for word in ("run0", "run1", "coulomb2"))
    assert fit.parameters["coulomb2"].std > 3 * planted.fit(0).parameters["coulomb2"].std


def test_the_odd_log_out_is_named():
    fit = sysid.identify(ROBOT, [planted.log(0), planted.log(1, worn), planted.log(2), planted.log(3)])
    assert [finding.message.split(":")[0] for finding in fit.findings] == ["run1 disagrees with the other logs"]


def test_a_repeated_log_is_refused_under_any_name():
    again = replace(planted.log(0), name="copy")
    with pytest.raises(SysidError, match="copy: it holds the same samples as run0"):
        sysid.identify(ROBOT, [planted.log(0), again])
    with pytest.raises(SysidError, match="run0, which the earlier fit has used"):
        sysid.identify(ROBOT, again, prior=planted.fit(0))


@pytest.mark.parametrize(
    "change",
    [
        {"coupling": np.array([[1.0, 0.0], [1.0, 1.0]])},
        {"gravity": np.array([0, 0, -3.7])},
        {"joints": (replace(ROBOT.joints[0], name="shoulder"), ROBOT.joints[1])},
    ],
    ids=["coupling", "gravity", "names"],
)
def test_another_robots_fit_is_refused(change):
    with pytest.raises(SysidError, match="earlier fit is of two-link"):
        sysid.identify(replace(ROBOT, **change), planted.log(1), prior=planted.fit(0))
