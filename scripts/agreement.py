"""Whether fits on different logs of one real rig agree within their intervals, beside the textbook method.

python scripts/agreement.py DATA [RIG ...]

DATA is as for rigs.py. Each log, or part of a log, is fitted alone, and every pair of fits is compared: in the torque
at states that the logs visit, and in the base parameters that both take from the data. z is a difference over its
stated standard deviation. True intervals give 95% with z under 1.96 and a median of 0.67; vague ones give less.

The tuned textbook passes regressor and torque through one filter, and has rotor inertia and offsets. Its cutoff is
the one that does best on the held-out logs themselves, which favours it. The plain one filters at twice the band.
"""

import argparse
import tempfile
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import textbook
from rigs import RIGS, Bench
from scipy.signal import butter, sosfiltfilt

import sysid
from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.dynamics.model import Model
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.robot import Robot
from sysid.validation.score import TorqueModel, pooled_errors, score

Z = 1.96
CUTOFFS = (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0, 4.0)  # times the band in which a rig is scored
States = tuple[Array, Array, Array]
Claims = tuple[Array, Array]  # values and the half-widths of their 95% intervals, which are NaN where there is none


def model_with(robot: Robot, *laws: str) -> Model:
    return Model(sysid.derive(robot), tuple(DriveParameter(law, motor) for law in laws for motor in range(robot.size)))


def regressor(model: Model, *states: Array) -> Array:
    return np.ascontiguousarray(model.regressor(*states, np.zeros(len(model.names))))


def rate_of(t: Array) -> float:
    return (len(t) - 1) / (t[-1] - t[0])


def smoothed(log: sysid.Log, cutoff: float) -> list[Array]:
    whole = np.isfinite(np.column_stack([log.t, log.q, log.torque])).all(axis=1)
    return textbook.smoothed(log.t[whole], log.q[whole], log.torque[whole], min(cutoff, 0.4 * rate_of(log.t[whole])))


def tuned(robot: Robot, logs: list[sysid.Log], cutoff: float) -> TorqueModel:
    """Positions are filtered at three times the cutoff, only so that they can be differentiated."""
    model, parts = model_with(robot, "viscous", "coulomb", "rotor", "offset"), []
    for log in logs:
        t, *signals = smoothed(log, 3 * cutoff)
        every = max(1, int(rate_of(t) / (30 * cutoff)))
        *states, tau = (x[::every] for x in signals)
        low_pass = butter(4, cutoff, fs=rate_of(t) / every, output="sos")
        edge = round(rate_of(t) / every / cutoff)
        parts.append([sosfiltfilt(low_pass, x, axis=0)[edge:-edge] for x in (regressor(model, *states), tau)])
    weights, _ = textbook.solve(*map(np.concatenate, zip(*parts, strict=True)))
    return partial(model.torque, values=weights)


def held_out(bench: Bench) -> tuple[float, float, float]:
    """Our error, the tuned textbook's, and its cutoff. Each model is scored at the lag that suits it."""
    rig, robot = bench.rig, bench.robot
    train, test, fit = bench.read(rig.train), bench.read(rig.test), bench.identify(rig.train)

    def error(model: TorqueModel) -> float:
        return float(pooled_errors(score(robot, log, model, cutoff=rig.band).squares for log in test)[-1])

    best = min((error(tuned(robot, train, share * rig.band)), share * rig.band) for share in CUTOFFS)
    return error(partial(fit.posterior.model.torque, values=fit.posterior.mean)), *best


def visited(bench: Bench, logs: list[sysid.Log]) -> tuple[States, Array]:
    """About 200 states from each log, and which joints are moving and measured there, (states, joints)."""
    parts = []
    for log in logs:
        found = score(bench.robot, log, partial(inverse_dynamics, bench.robot), cutoff=bench.rig.band, lag=0.0)
        moving = np.flatnonzero(found.usable.any(axis=1))
        series = found.signals.joined("q"), found.speed, found.signals.joined("qdd"), found.usable
        parts.append([x[moving[:: max(1, len(moving) // 200)]] for x in series])
    q, qd, qdd, usable = map(np.concatenate, zip(*parts, strict=True))
    return (q, qd, qdd), usable


def our_claims(fit: sysid.Fit, states: States, usable: Array) -> tuple[Claims, Claims]:
    """Of the torque and of the base parameters. One that leans on the description would agree for nothing."""
    torque, base = fit.predict(*states), list(fit.posterior.estimates.values())[: fit.posterior.model.rigid]
    reach = [x.interval()[1] - x.value if x.source == "data" else np.nan for x in base]
    predictions = torque.mean[usable], (torque.interval()[1] - torque.mean)[usable]
    return predictions, (np.array([x.value for x in base]), np.array(reach))


def textbook_claims(
    model: Model, log: sysid.Log, cutoff: float, states: States, usable: Array
) -> tuple[Claims, Claims]:
    _, *logged, tau = smoothed(log, cutoff)
    weights, covariance = textbook.solve(regressor(model, *logged), tau)
    phi, base = regressor(model, *states)[usable], slice(model.rigid)
    predictions = phi @ weights, Z * np.sqrt(np.sum(phi @ covariance * phi, axis=1))
    return predictions, (weights[base], Z * np.sqrt(covariance.diagonal()[base]))


def agreement(claims: tuple[Claims, ...]) -> str:
    """The share that agree, and the median z."""
    pairs = combinations(claims, 2)
    z = np.concatenate([Z * np.abs(a - b) / np.maximum(np.hypot(da, db), 1e-300) for (a, da), (b, db) in pairs])
    z = z[~np.isnan(z)]
    return f"{np.mean(z < Z):.0%} ({np.median(z):.2f})" if len(z) else "none"


def row(bench: Bench) -> list[str]:
    names = (*bench.rig.train, *bench.rig.test)
    logs, (error, rival, cutoff) = bench.read(names), held_out(bench)
    where, plain = visited(bench, logs), model_with(bench.robot, "viscous", "coulomb")
    ours = zip(*(our_claims(bench.identify([name]), *where) for name in names), strict=True)
    theirs = zip(*(textbook_claims(plain, log, 2 * bench.rig.band, *where) for log in logs), strict=True)
    shares = [agreement(claims) for both in zip(ours, theirs, strict=True) for claims in both]
    return [bench.rig.title, str(len(logs)), *shares, f"{error:.2%}", f"{rival:.2%} at {cutoff:.2g} Hz"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("rigs", nargs="*", metavar="RIG", help=f"some of {', '.join(RIGS)} (default: all)")
    arguments = parser.parse_args()
    if strangers := set(arguments.rigs) - set(RIGS):
        parser.error(f"unknown rig {min(strangers)!r}; choose from {', '.join(RIGS)}")
    print("The share that agree, with the median z in brackets, then the error on held-out logs.\n")
    print("| rig | fits | predictions | textbook | base parameters | textbook | error | tuned textbook |")
    print("| --- |" + " ---: |" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for name in arguments.rigs or RIGS:
                print(f"| {' | '.join(row(Bench(name, arguments.data, Path(scratch))))} |", flush=True)
        except sysid.SysidError as error:
            parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
