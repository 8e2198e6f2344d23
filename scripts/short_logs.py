"""The lessons of regression on the two-link arm: what each method makes of ever shorter logs.

python scripts/short_logs.py -o short_logs.png
"""

import argparse
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import sysid
from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.simulation.reference import RAMP, random_motion
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario
from sysid.simulation.sensors import Sensors
from sysid.tables import table

METHODS = {"ls": "least squares", "ridge": "ridge", "bayes": "Bayes"}
LENGTHS = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0, 15.0)  # s
SHOWN = (2.0, 8.0)
SENSORS = Sensors(torque_noise=(1.0, 0.4))  # noisy enough for the methods to differ
SCENARIO = replace(load_scenario("two-link"), duration=LENGTHS[-1] + 2 * RAMP, sensors=SENSORS)
NEW = random_motion(SCENARIO.description, 12.0, 25.0, seed=10_000)
STATES = NEW.q, NEW.qd, NEW.qdd
TRUE = inverse_dynamics(SCENARIO.truth, *STATES)


def fit_part(log: sysid.Log, seconds: float, method: str) -> sysid.Fit | None:
    """From the end of the log's fade-in. None if that part is refused."""
    part = (log.t >= RAMP) & (log.t <= RAMP + seconds)
    try:
        return sysid.identify(
            SCENARIO.description, sysid.Log(log.t[part], log.q[part], log.torque[part]), method=method
        )
    except sysid.SysidError:
        return None


def error(torque: Array) -> float:
    """On a motion that no fit has seen, in per cent."""
    return float(100 * np.linalg.norm(torque - TRUE) / np.linalg.norm(TRUE))


def score(fit: sysid.Fit | None) -> tuple[float, float]:
    """The error, and the percentage of the true torque that the 95% band holds."""
    if fit is None:
        return np.nan, np.nan
    prediction = fit.predict(*STATES)
    low, high = prediction.interval(0.95)
    return error(prediction.mean), 100 * np.mean((low <= TRUE) & (high >= TRUE))


def plot_scores(top: Axes, bottom: Axes, errors: Array, held: Array) -> None:
    top.loglog(LENGTHS, errors, "o-", label=list(METHODS.values()))
    top.axhline(error(inverse_dynamics(SCENARIO.description, *STATES)), color="k", linestyle=":", label="description")
    top.set(title="Error on a new motion", ylabel="mean error, %")
    bottom.semilogx(LENGTHS, held, "o-", label=list(METHODS.values()))
    bottom.axhline(95, color="k", linestyle=":")
    bottom.set(title="How much of the truth the 95% band holds", ylabel="%", ylim=(0, 102))
    for axes in (top, bottom):
        axes.minorticks_off()
        axes.set_xticks(LENGTHS, [f"{length:g}" for length in LENGTHS])
        axes.set_xlabel("length of the log, s")


def plot_posterior(top: Axes, bottom: Axes, log: sysid.Log, seconds: float) -> None:
    fits = {method: fit for method in ("ls", "bayes") if (fit := fit_part(log, seconds, method))}
    for number, arm in enumerate(fits["bayes"].sample(20) if "bayes" in fits else []):
        torque = inverse_dynamics(arm, *STATES)[:, 0]
        top.plot(NEW.t, torque, color="C2", alpha=0.3, linewidth=1, label=None if number else "arms from the posterior")
    top.plot(NEW.t, TRUE[:, 0], "k--", linewidth=1, label="truth")
    top.set(title=f"Joint 1 on a new motion, after {seconds:g} s of log", xlabel="time, s", ylabel="torque, N·m")
    for method, fit in fits.items():
        prediction, style = fit.predict(*STATES), {"color": f"C{list(METHODS).index(method)}"}
        low, high = ((bound - TRUE)[:, 0] for bound in prediction.interval(0.95))
        bottom.fill_between(NEW.t, low, high, alpha=0.2, linewidth=0, **style)
        bottom.plot(NEW.t, (prediction.mean - TRUE)[:, 0], label=METHODS[method], **style)
    bottom.axhline(0, color="k", linestyle="--", linewidth=1, label="truth")
    bottom.set(title="The prediction's error, with its 95% band", xlabel="time, s", ylabel="N·m")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", default="short_logs.png")
    parser.add_argument("--runs", type=int, default=10, help="how many logs to average over")
    arguments = parser.parse_args()
    logs = [simulate(SCENARIO, seed=seed).log for seed in range(arguments.runs)]
    scores = np.ma.masked_invalid([[[score(fit_part(log, s, m)) for m in METHODS] for s in LENGTHS] for log in logs])
    errors, held = np.moveaxis(scores.mean(axis=0).filled(np.nan), -1, 0)
    fitted = scores[..., 0].count(axis=0).min(axis=1)
    rows = [
        [f"{length:g} s", f"{fitted[k]}", *(f"{e:.2f}% ({h:.0f}%)" for e, h in zip(errors[k], held[k], strict=True))]
        for k, length in enumerate(LENGTHS)
    ]
    print("Mean error on a new motion (and how much of the truth the 95% band holds)")
    print(table(["log", "runs fitted", *METHODS.values()], rows, ">>>>>"))
    figure = Figure(figsize=(15, 8), layout="constrained")
    columns = figure.subplots(2, 3).T
    plot_scores(*columns[0], errors, held)
    for column, seconds in zip(columns[1:], SHOWN, strict=True):
        plot_posterior(*column, logs[0], seconds)
    for axes in columns.ravel():
        axes.legend(fontsize="small")
    figure.savefig(arguments.output, dpi=100)
    print(f"Wrote {arguments.output}")


if __name__ == "__main__":
    main()
