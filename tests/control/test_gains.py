"""The margins of the sampled loop, against its simulation."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import eigh

import sysid
from sysid.control.gains import loop_gains, mass_matrices, pd_inertias
from sysid.control.loop import Loop
from sysid.robot.inertial import MASSLESS


def diverges(loop, gain=1.0, delay=1):
    """A unit mass, integrated exactly under a held force that comes `delay` ticks late."""
    x, v, before, queue, h = 1.0, 0.0, 1.0, [0.0] * delay, 1 / loop.rate
    for _ in range(20_000):
        queue.append(-gain * (loop.stiffness * x + loop.damping * (x - before) / h))
        force, before = queue.pop(0), x
        x, v = x + h * v + h * h / 2 * force, v + h * force
    return not abs(x) < 1


@pytest.mark.parametrize(("rate", "bandwidth"), [(1000, 5), (1000, 35), (100, 2), (250, 8)])
def test_the_gain_margin_is_where_the_loop_starts_to_diverge(rate, bandwidth):
    loop = Loop.checked(rate, bandwidth)
    assert not diverges(loop, 0.98 * loop.gain_margin) and diverges(loop, 1.02 * loop.gain_margin)


def test_so_is_the_delay_margin():
    loop = Loop.checked(1000, 5)
    ticks = 1 + int(loop.delay_margin * loop.rate)
    assert not diverges(loop, delay=ticks) and diverges(loop, delay=ticks + 1)


@pytest.mark.parametrize("rate", [10, 125, 1000, 20_000])
def test_what_cannot_be_held_is_refused_with_advice_that_works(rate):
    assert Loop.checked(rate).gain_margin > 2.9
    for share in np.geomspace(0.04, 30, 25):
        with pytest.raises(sysid.SysidError, match="cannot hold") as refusal:
            Loop.checked(rate, share * rate)
        bandwidth, faster = map(float, re.findall(r"--\w+ to ([\d.]*\d)", str(refusal.value)))
        assert Loop.checked(rate, bandwidth) and Loop(faster, share * rate).gain_margin >= 1.5


def test_a_very_low_bandwidth_is_held():
    assert Loop.checked(1e6, 1e-3).gain_margin > 1e6


@pytest.mark.parametrize("bad", [0, -5, np.nan, np.inf])
def test_nonsense_is_refused(bad):
    for arguments in ((bad, 1), (1000, bad)):
        with pytest.raises(sysid.SysidError, match="must be between"):
            Loop.checked(*arguments)


def test_loop_gains_are_generalised_eigenvalues():
    true, assumed = (root @ root.T for root in np.random.default_rng(0).normal(size=(2, 4, 4)))
    np.testing.assert_allclose(loop_gains(true, assumed), eigh(assumed, true, eigvals_only=True))
    assert loop_gains(np.diag([1.0, -1.0]), np.eye(2))[0] < 0


@pytest.mark.parametrize("bandwidth", [5, 35])
def test_pd_gains_hold_the_lightest_mode(bandwidth):
    arm, loop = sysid.load_robot("six-joint"), Loop.checked(1000, bandwidth)
    gains = np.diag(pd_inertias(arm, loop))
    assert not diverges(loop, 1.4 * max(eigh(gains, mass, eigvals_only=True)[-1] for mass in mass_matrices(arm)))


def test_a_joint_without_inertia_is_refused():
    robot = sysid.load_robot("three-joint")
    hollow = replace(robot, bodies=(*robot.bodies[:2], replace(robot.bodies[2], inertial=MASSLESS)))
    with pytest.raises(sysid.SysidError, match="'joint3' has no positive inertia"):
        pd_inertias(hollow, Loop.checked())
