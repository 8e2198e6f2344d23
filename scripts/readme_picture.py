"""Draw docs/demo.png, the README's picture, from a run of the demo."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from sysid.dynamics.torque import inverse_dynamics
from sysid.report.canvas import DATA, DESCRIPTION, FIT, grid, heading, label, legend, png
from sysid.validation.demo import demonstrate


def draw_torque(axes, checked):
    """The first joint, on the log that was not fitted."""
    span = slice(0, int(8 * checked.score.signals.rate))
    t, states = checked.score.t[span], checked.states(span)
    axes.plot(t, checked.score.signals.joined("raw")[span, 0], ".", color="#4a4f57", markersize=3, label="measured")
    axes.plot(t, inverse_dynamics(checked.fit.robot, *states)[:, 0], color=DESCRIPTION, lw=1, label="description")
    axes.plot(t, checked.fit.predict(*states).mean[:, 0], color=FIT, lw=1, label="identified")
    heading(axes, "Torque on a new motion")
    label(axes, "time, s", "N·m")


def draw_links(axes, fit, recovery):
    """Each link value that the data determine, with its 95% interval."""
    found = {
        n: f for n, f in recovery.parameters.items() if n not in fit.posterior.estimates and f.estimate.source == "data"
    }
    for x, (estimate, truth) in enumerate(found.values()):
        value, low, high = 100 * (np.array([estimate.value, *estimate.interval()]) / truth - 1)
        axes.errorbar(x, value, [[value - low], [high - value]], fmt="o", color=FIT, markersize=4)
    axes.axhline(0, color=DATA, lw=0.8, zorder=0)
    axes.set_xticks(range(len(found)), list(found))
    axes.margins(x=0.12)
    heading(axes, "Errors and 95% intervals, masses known", 50)
    label(axes, "", "% of the truth")


def draw_tracking(axes, tracking):
    for name, colour in (("PD", DATA), ("description", DESCRIPTION), ("identified", FIT)):
        text = "PD alone" if name == "PD" else name
        axes.plot(tracking.time, 1e3 * tracking.trials[name].error[:, 0], color=colour, lw=1.2, label=text)
    heading(axes, "Tracking error in closed loop", 50)
    label(axes, "time, s", "mrad")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path(__file__).parents[1] / "docs" / "demo.png")
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as folder:
        demo = demonstrate(Path(folder))
    figure, (panels,) = grid("A simulated two-link arm, identified from 20 s of noisy log", 1, 3, 2.0)
    draw_torque(panels[0], demo.validation.worst)
    draw_links(panels[1], *next(iter(demo.weighed.items())))
    draw_tracking(panels[2], demo.validation.tracking)
    legend(figure, panels)
    output.write_bytes(png(figure))
    print(f"Wrote {output}, {output.stat().st_size // 1000} kB.")


if __name__ == "__main__":
    main()
