"""Derive the regressor with SymPy, and keep one column for each base parameter."""

import numpy as np
import sympy

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.base import BaseParameter, Derivation, Share
from sysid.dynamics.geometry import Geometry
from sysid.dynamics.kernel import compile_kernel, evaluate
from sysid.dynamics.newton_euler import DERIVING, standard_regressor
from sysid.dynamics.program import Program
from sysid.dynamics.recorder import Recorder
from sysid.regression.factors import independent_columns
from sysid.robot.inertial import PARAMETERS

# Within a body, the earlier parameter is kept. This order gives Gautier and Khalil's grouping.
_SPATIAL = [PARAMETERS.index(name) for name in ("ZZ", "XX", "XY", "XZ", "YZ", "MX", "MY", "M", "YY", "MZ")]
_PLANAR = [PARAMETERS.index(name) for name in ("ZZ", "MX", "M")]

# A column is kept if this much of it is new, in units that make a typical column 1. The clearly new ones go
# first, so that no coefficient is huge. What is below the last level is a near-duplicate.
_NOVELTY = (5e-2, 1e-3)
_SHORTEST = 2e-3  # m: an arm with no longer link is a gimbal whose axes miss a little, and not a tiny arm
_MINOR = 4e-3  # in the same units, a share that is kept but not printed


def derive_afresh(geometry: Geometry) -> Derivation:
    program, shares = _candidates(geometry)
    columns, scales = _sampled(geometry, program, shares)
    kept = independent_columns(columns, _NOVELTY)
    if geometry.planar:  # inertias, then couplings, then first moments
        kept.sort(key=lambda k: (-shares[k].metres, sum(shares[k].powers), k))
    grouping = np.linalg.lstsq(columns[:, kept], columns, rcond=None)[0]
    grouping[np.abs(grouping) < 1e-10] = 0
    parameters = []
    for number, (own, row) in enumerate(zip(kept, grouping, strict=True), 1):
        others = sorted((k for k in np.flatnonzero(row) if k not in kept), key=lambda k: abs(row[k]) < _MINOR)
        minor = sum(bool(abs(row[k]) < _MINOR) for k in others)
        grouped = [shares[k]._replace(coefficient=float(f"{row[k] * scales[own] / scales[k]:.12g}")) for k in others]
        name = f"a{number}" if geometry.planar else shares[own].symbol + "R" * (len(grouped) > minor)
        parameters.append(BaseParameter(name, (shares[own], *grouped), minor))
    outputs = (joint * len(shares) + k for joint in range(geometry.joints) for k in kept)
    progress.report(DERIVING, 1)
    return Derivation(program.keeping(outputs), tuple(parameters))


def _candidates(geometry: Geometry) -> tuple[Program, list[Share]]:
    """A column for each standard parameter and each product of unknown lengths that it comes with."""
    state = [sympy.symbols(f"{name}:{geometry.joints}") for name in ("q", "qd", "qdd")]
    lengths = sympy.symbols(f"l1:{len(geometry.frames)}") if geometry.planar else ()
    recorder = Recorder([symbol for part in state for symbol in part], lengths)
    order = _PLANAR if geometry.planar else _SPATIAL
    entries = {
        (joint, Share(1.0, standard, powers)): coefficient
        for (joint, standard), entry in standard_regressor(recorder, geometry, state, order).items()
        for powers, coefficient in recorder.by_powers(entry).items()
    }
    shares = sorted(
        {share for _, share in entries}, key=lambda s: (s.standard // 10, order.index(s.standard % 10), s.powers)
    )
    outputs = (entries.get((joint, share), sympy.S.Zero) for joint in range(geometry.joints) for share in shares)
    return recorder.program(outputs), shares


def _sampled(geometry: Geometry, program: Program, shares: list[Share]) -> tuple[Array, Array]:
    """The columns at random states, without units, and the size of each parameter that makes them so."""
    reaches = [np.linalg.norm(frame.translation) for frame in geometry.frames if frame.parent >= 0]
    length, g = float(max((reach for reach in reaches if reach > _SHORTEST), default=0.3)), 9.81
    travel = np.ones(geometry.joints)
    for frame in geometry.frames:
        if frame.slides and frame.multiplier == 1:
            travel[frame.coordinate] = length
    count = 200 + 4 * len(shares) // geometry.joints
    spread = np.outer([np.pi, 2 * np.sqrt(g / length), 2 * g / length], travel).reshape(-1, 1)
    states = spread * np.random.default_rng(0).uniform(-1, 1, (3 * geometry.joints, count))
    phi = evaluate(compile_kernel(program), len(program.outputs), states).reshape(geometry.joints, len(shares), count)
    scales = length ** np.array([share.metres for share in shares], float)
    phi *= (travel[:, None] * scales)[:, :, None] / (g * length * np.sqrt(count))
    return phi.transpose(0, 2, 1).reshape(-1, len(shares)), scales
