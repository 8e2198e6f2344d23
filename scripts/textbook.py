"""The plain method that we compare with: low-pass, differentiate, weighted least squares, and σ²(ΦᵀΦ)⁻¹.

python scripts/textbook.py ARM.urdf LOG.csv [N]

It fits every Nth sample. The log has a header, then the time, every position and every torque.
"""

import sys

import numpy as np
import pinocchio
from scipy.linalg import qr
from scipy.signal import butter, sosfiltfilt


def smoothed(t, q, tau, cutoff=10.0):
    """The times, then q, q̇, q̈ and τ, each (samples, joints): evenly spaced, low-passed, and without their ends."""
    even, step = np.linspace(t[0], t[-1], len(t), retstep=True)
    low_pass, inner = butter(4, cutoff, fs=1 / step, output="sos"), slice(edge := round(2 / cutoff / step), -edge)
    q, tau = (sosfiltfilt(low_pass, [np.interp(even, t, column) for column in x.T]).T for x in (q, tau))
    qd = np.gradient(q, step, axis=0)
    return [np.ascontiguousarray(x[inner]) for x in (even, q, qd, np.gradient(qd, step, axis=0), tau)]


def regressor(model, q, qd, qdd):
    """(samples, joints, weights): independent inertial parameters, then viscous and Coulomb friction."""
    data, size, rigid = model.createData(), model.nv, pinocchio.computeJointTorqueRegressor
    probes = np.random.default_rng(0).uniform(-2, 2, (100, 3, size))
    r, order = qr(np.vstack([rigid(model, data, *state).copy() for state in probes]), mode="r", pivoting=True)
    base = np.sort(order[np.abs(np.diag(r)) > 1e-8 * abs(r[0, 0])])
    phi, joints = np.zeros((len(q), size, len(base) + 2 * size)), np.arange(size)
    for row, *state in zip(phi[:, :, : len(base)], q, qd, qdd, strict=True):
        row[:] = rigid(model, data, *state).take(base, axis=1)
    phi[:, joints, len(base) + joints], phi[:, joints, len(base) + size + joints] = qd, np.sign(qd)
    return phi


def solve(phi, tau):
    """The weights and their covariance, with each joint weighted by its residual in an unweighted fit."""
    joints = phi.transpose(1, 0, 2)
    grams, moments = np.array([x.T @ x for x in joints]), np.array([y @ x for x, y in zip(joints, tau.T, strict=True)])
    variance = np.ones(len(joints))
    for _ in range(2):
        gram = np.tensordot(1 / variance, grams, 1)
        scale = np.sqrt(np.outer(gram.diagonal(), gram.diagonal())) + 1e-300
        covariance = np.linalg.pinv(gram / scale, 1e-12, hermitian=True) / scale
        weights = covariance @ (1 / variance @ moments)
        variance = np.mean((tau - (phi.reshape(tau.size, -1) @ weights).reshape(tau.shape)) ** 2, axis=0)
    return weights, covariance


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    model, every = pinocchio.buildModelFromUrdf(sys.argv[1]), int(sys.argv[3]) if sys.argv[3:] else 1
    log = np.loadtxt(sys.argv[2], delimiter=",", skiprows=1)
    _, *states, tau = (x[::every] for x in smoothed(log[:, 0], *np.hsplit(log[:, 1:], 2)))
    weights, covariance = solve(regressor(model, *states), tau)
    for weight, std in zip(weights, np.sqrt(covariance.diagonal()), strict=True):
        print(f"{weight:12.5g} ± {1.96 * std:.2g}")
