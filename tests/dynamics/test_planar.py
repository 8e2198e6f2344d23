"""Planar arms, against the textbook's closed form and a Lagrangian that shares nothing with the recursion."""

from dataclasses import replace

import numpy as np
import pytest
import sympy
from reference_arms import planar_arm, random_states

import sysid
from sysid.dynamics.formulas import equations_of
from sysid.report.derivation_text import derivation_data
from sysid.robot.planar import with_planar_values

G = 9.81


def test_two_links_give_the_textbook_regressor():
    m1, l1, lg1, j1, m2, lg2, j2 = 1.7, 0.42, 0.19, 0.031, 0.9, 0.16, 0.012
    values = {"m1": m1, "l1": l1, "lg1": lg1, "J1": j1, "m2": m2, "lg2": lg2, "J2": j2}
    dynamics = sysid.derive(with_planar_values(sysid.load_robot("two-link"), values))
    psi = [j1 + m1 * lg1**2 + m2 * l1**2, j2 + m2 * lg2**2, m2 * l1 * lg2, m1 * lg1 + m2 * l1, m2 * lg2]
    np.testing.assert_allclose(dynamics.nominal, psi, rtol=1e-12)

    states = random_states(2)
    (q1, q2), (v1, v2), (a1, a2) = states.transpose(0, 2, 1)
    cos, sin, tip = np.cos(q2), np.sin(q2), G * np.cos(q1 + q2)
    phi = [
        [a1, a1 + a2, (2 * a1 + a2) * cos - (2 * v1 * v2 + v2**2) * sin, G * np.cos(q1), tip],
        [0 * a1, a1 + a2, a1 * cos + v1**2 * sin, 0 * a1, tip],
    ]
    np.testing.assert_allclose(dynamics.regressor(*states), np.transpose(phi, (2, 0, 1)), atol=1e-12)


def lagrangian(links, zeros, g):
    """The symbols q and q̇, then M, the Christoffel C and the gravity torque."""
    size = len(links)
    q, qd = (sympy.Matrix(sympy.symbols(f"{name}1:{size + 1}")) for name in ("q", "qd"))
    angle, joint, mass, potential = 0, sympy.zeros(2, 1), sympy.zeros(size), 0
    for k, (m, length, centre, inertia) in enumerate(links):
        angle += q[k] + zeros[k]
        along = sympy.Matrix([sympy.cos(angle), sympy.sin(angle)])
        place, joint = joint + centre * along, joint + length * along
        linear, angular = place.jacobian(q), sympy.Matrix([angle]).jacobian(q)
        mass += m * linear.T * linear + inertia * angular.T * angular
        potential += m * g * place[1]
    slope = [mass.diff(x) for x in q]
    coriolis = sympy.Matrix(
        size,
        size,
        lambda i, j: sum((slope[k][i, j] + slope[j][i, k] - slope[i][j, k]) * qd[k] for k in range(size)) / 2,
    )
    return [*q, *qd], (mass, coriolis, sympy.Matrix([potential]).jacobian(q).T)


@pytest.mark.parametrize(
    ("size", "plane", "zero", "zeros"),
    [
        *((size, plane, None, None) for size in (1, 2, 3, 4) for plane in ("vertical", "horizontal")),
        (1, "vertical", "down", None),
        (2, "vertical", "down", None),
        (2, "vertical", "up", [0, np.pi / 2]),
        (2, "horizontal", None, [0.4, -2.0]),
        (3, "vertical", "down", [0.3, -1.1, np.pi]),
    ],
)
def test_the_kernel_and_the_printed_equations_match_a_lagrangian(size, plane, zero, zeros, tmp_path):
    links = np.random.default_rng(size).uniform([0.5, 0.2, 0.05, 0.005], [3, 0.6, 0.2, 0.05], (size, 4)).tolist()
    dynamics = sysid.derive(planar_arm(tmp_path, links, plane=plane, zero=zero, zeros=zeros))
    assert len(dynamics.parameters) == size * (size + 1) // 2 + size * (plane == "vertical")
    angles = np.array(zeros or [0.0] * size) + np.eye(size)[0] * {None: 0, "down": -np.pi / 2, "up": np.pi / 2}[zero]
    symbols, matrices = lagrangian(links, angles, G * (plane == "vertical"))
    reference = sympy.lambdify(symbols, matrices, cse=True)

    data = derivation_data(dynamics, equations_of(dynamics))
    names = {"cos": np.cos, "sin": np.sin, "g": data["g"]}
    for k, link in enumerate(links, 1):
        names |= {f"{stem}{k}": value for stem, value in zip(("m", "l", "lg", "J"), link, strict=True)}
    names |= {name: eval(entry["definition"], names) for name, entry in data["parameters"].items()}
    for q, qd, qdd in random_states(size, 5).transpose(1, 0, 2):
        mass, coriolis, gravity = reference(*q, *qd)
        torque = mass @ qdd + coriolis @ qd + gravity[:, 0]
        np.testing.assert_allclose(dynamics.regressor(q, qd, qdd)[0] @ dynamics.nominal, torque, atol=1e-10)
        names |= dict(zip(map(str, symbols), (*q, *qd), strict=True))
        for key, expected in (("mass", mass), ("coriolis", coriolis), ("gravity", gravity[:, 0])):
            printed = np.vectorize(eval, otypes=[float], excluded=[1])(data[key], names)
            np.testing.assert_allclose(printed, expected, atol=1e-9)


def test_eight_links_agree_with_the_same_arm_of_known_lengths(tmp_path):
    robot = planar_arm(tmp_path, [(1 + k / 10, 0.4 - k / 50, 0.1, 0.01) for k in range(8)])
    planar, spatial, states = sysid.derive(robot), sysid.derive(replace(robot, lengths=None)), random_states(8)
    assert (len(planar.parameters), len(spatial.parameters)) == (44, 24)
    expected = spatial.regressor(*states) @ spatial.nominal
    np.testing.assert_allclose(planar.regressor(*states) @ planar.nominal, expected, atol=1e-10)


def test_the_regressor_does_not_know_the_lengths():
    robot = sysid.load_robot("two-link")
    longer = with_planar_values(robot, {"l1": 0.9})
    dynamics, other, states = sysid.derive(robot), sysid.derive(longer), random_states(2)
    np.testing.assert_array_equal(dynamics.regressor(*states), other.regressor(*states))
    psi = dynamics.values(longer)
    assert psi[2] / psi[4] == pytest.approx(0.9)


def test_too_many_links_are_refused(tmp_path):
    with pytest.raises(sysid.SysidError, match="DH table or a URDF"):
        sysid.derive(planar_arm(tmp_path, [(1, 0.3, 0.1, 0.01)] * 17))
