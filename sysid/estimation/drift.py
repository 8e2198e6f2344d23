"""Friction that differs from one log to the next, as it does with warmth.

In each log, every friction coefficient is the arm's usual one times 1 + spread·u, with u ~ N(0, 1) drawn anew: a random
effect. The evidence sets the spread, and each log's u is integrated out.
"""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns
from sysid.drives.term import MotorState
from sysid.dynamics.model import Model
from sysid.estimation.conflicts import Conflict
from sysid.estimation.records import Activity
from sysid.regression.evidence import posterior_median
from sysid.regression.factors import integrated_out, r_factor

# A cold harmonic drive has up to half as much friction again as a warm one. More than that is wear or a fault.
_COLD_OVER_WARM = 1.5
_SPREADS = np.geomspace(0.01, 0.25, 10)
_MOST_LOGS = 16  # that stand for all


def friction_spread(logs: Sequence[Array], friction: Array, root: Array) -> float:
    """From each log's table [Φ, y − Φ·prior mean], with unit noise.

    `friction`, (columns, any), is a square root of the drift's covariance at a spread of 1. `root` is the prior's.
    """
    if len(logs) < 2 or not friction.size:
        return 0.0
    some = logs[:: -(-len(logs) // _MOST_LOGS)]
    tables = [r_factor(np.column_stack([log[:, :-1] @ friction, log[:, :-1] @ root, log[:, -1]])) for log in some]
    effects = friction.shape[1]

    def log_evidence(spread: float) -> float:
        volume, parts = 0.0, []
        for table in tables:
            own, rest = integrated_out(spread * table[:, :effects], table[:, effects:])
            volume += np.log(np.abs(np.diag(own))).sum()
            parts.append(rest)
        stacked = np.vstack(parts)
        shared, left = integrated_out(stacked[:, :-1], stacked[:, -1:])
        return float(-volume - np.log(np.abs(np.diag(shared))).sum() - np.sum(left**2) / 2)

    return posterior_median(_SPREADS, np.array([log_evidence(spread) for spread in _SPREADS]) - log_evidence(0.0), 0.0)


def with_drift(table: Array, friction: Array) -> Array:
    """One log's table, with a drift of its own integrated out. `friction` is a square root of its covariance."""
    return integrated_out(table[:, :-1] @ friction, table)[1]


def is_beyond_warmth(conflict: Conflict, model: Model, activity: Activity) -> bool:
    """Whether some motor's friction, at the logs' RMS speed, differs by more than warmth explains."""
    speed = np.linalg.norm(model.robot.coupling * activity.speed, axis=1)[None]
    zero = np.zeros(speed.shape)
    sliding = MotorState(position=zero, speed=speed, acceleration=zero, load=activity.torque[None], direction=zero + 1)
    places = [k for k, parameter in enumerate(model.drives) if parameter.term.friction]
    friction = [model.drives[k] for k in places]
    owners = np.eye(model.robot.size)[[parameter.motor for parameter in friction]]
    by_motor = drive_columns(friction, sliding).T * owners
    own, others, std = (x[model.rigid :][places] for x in (conflict.own, conflict.others, conflict.std))
    lower, higher = np.sort([own @ by_motor, others @ by_motor], axis=0)
    return bool(np.any(higher - _COLD_OVER_WARM * lower > np.sqrt(std**2 @ by_motor**2)))
