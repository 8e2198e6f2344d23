"""A fit's parameters: their values, their errors, their correlations, and which of them were chosen."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, SymLogNorm
from matplotlib.figure import Figure

from sysid.consistency.link_values import physical_values
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.posterior import identifiable_sums
from sysid.identification.fit import Fit, nominal_values
from sysid.report.canvas import ALARM, DATA, DESCRIPTION, FIT, SMALL, TRUTH, WIDTH, grid, label, legend, short, tidy
from sysid.report.fit_sheets import choice_text, compared_laws
from sysid.validation.recovery import Recovery

_ABREAST = 48  # parameters in a row of panels
_COLOURS = (FIT, "#2a9d6f", "#8e5bb5")
_SIGNED = LinearSegmentedColormap.from_list("signed", [DESCRIPTION, "white", FIT])


def plot_parameters(fit: Fit) -> Figure:
    """Estimates with their 95% intervals beside the nominal values, in a panel for each unit."""
    before, panels = nominal_values(fit), _by_unit(fit)
    rows = _packed(panels, _ABREAST if len(fit.posterior.estimates) > 24 else 24)
    figure, cells = grid("Identified and nominal parameters", len(rows), 1, 1.5, below=0.85)
    for cell, row in zip(cells[:, 0], rows, strict=True):
        box, slots = cell.get_position(), [len(names) + 1 for names in row]
        cell.remove()
        left, pitch = box.x0, min((box.width - 0.07 * (len(row) - 1)) / sum(slots), 0.06)
        for names, count in zip(row, slots, strict=True):
            axes = figure.add_axes((left, box.y0, pitch * count, box.height))
            left += pitch * count + 0.07
            tidy(axes)
            for x, name in enumerate(names):
                _interval(axes, x, fit.parameters[name], FIT, "identified")
            axes.plot([before[name] for name in names], "x", color=DESCRIPTION, markersize=5, label="nominal")
            _name_ticks(axes, names)
            _compress(axes, [max(abs(before[name]), abs(fit.parameters[name].value)) for name in names])
            label(axes, y=fit.parameters[names[0]].unit.replace("1", "share of the load"))
    legend(figure, figure.axes)
    return figure


def _compress(axes: Axes, sizes: Sequence[float]) -> None:
    """Where a few large values would flatten the rest, the scale is logarithmic away from zero."""
    if max(sizes) > 15 * np.median(sizes) > 0:
        axes.set_yscale("symlog", linthresh=10 ** np.round(np.log10(max(np.median(sizes), 1e-3 * max(sizes)))))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.autoscale(axis="y")


def _shown(fit: Fit) -> list[str]:
    """A spatial arm's link values are left to the tables: they are many, and most are from the prior."""
    return [*(physical_values(fit.robot) if fit.robot.lengths else ()), *fit.posterior.estimates]


def _by_unit(fit: Fit) -> list[list[str]]:
    groups: dict[tuple[int, str], list[str]] = {}
    for name in _shown(fit):
        kind = (
            0
            if name not in fit.posterior.estimates
            else 1 + (fit.posterior.model.names.index(name) >= fit.posterior.model.rigid)
        )
        groups.setdefault((kind, fit.parameters[name].unit), []).append(name)
    return [part for names in groups.values() for part in _split(names)]


def _split(names: Sequence[str]) -> list[list[str]]:
    return [part.tolist() for part in np.array_split(np.array(names), -(-len(names) // _ABREAST))]


def _packed(panels: Sequence[list[str]], room: int) -> list[list[list[str]]]:
    """Rows of panels, in their order. A panel's axis takes the room of a few parameters."""
    rows: list[list[list[str]]] = [[]]
    for panel in panels:
        if rows[-1] and sum(len(names) + room // 10 for names in rows[-1]) + len(panel) > room:
            rows.append([])
        rows[-1].append(panel)
    return rows


def _interval(
    axes: Axes, x: float, estimate: ParameterEstimate, colour: str, name: str, zero: float = 0, scale: float = 1
) -> None:
    """Hollow if it is from the prior."""
    if estimate.source != "undetermined":
        value, low, high = (np.array([estimate.value, *estimate.interval()]) - zero) / scale
        axes.plot([x, x], [low, high], color=colour, linewidth=1.3)
        from_prior = estimate.source == "prior"
        text = "from the prior" if from_prior else name
        axes.plot(
            x, value, "o", color=colour, markerfacecolor="white" if from_prior else colour, markersize=4, label=text
        )


def _name_ticks(axes: Axes, names: Sequence[str]) -> None:
    axes.axhline(0, color=DATA, linewidth=0.6, zorder=0)
    axes.set_xticks(
        range(len(names)),
        names,
        rotation=90 if len(names) > 24 else 45,
        ha="right",
        va="center",
        rotation_mode="anchor",
    )
    axes.set_xlim(-0.8, len(names) - 0.2)


def plot_truth(recoveries: Mapping[Fit, Recovery]) -> Figure:
    """Each estimate's error and 95% interval as a share of the truth, for one fit or for up to three methods."""
    estimated = (name for fit in recoveries for name in _shown(fit) if fit.parameters[name].source != "given")
    rows = _split(list(dict.fromkeys(estimated)))
    figure, panels = grid("Estimates against the truth", len(rows), 1, 3.0 if len(rows) == 1 else 2.0, below=0.85)
    for axes, names in zip(panels[:, 0], rows, strict=True):
        for k, (fit, recovery) in enumerate(recoveries.items()):
            for x, name in enumerate(names):
                if found := recovery.parameters.get(name):
                    place = x + 0.22 * (k - (len(recoveries) - 1) / 2)
                    scale = (abs(found.truth) or abs(found.estimate.value) or 1.0) / 100
                    _interval(axes, place, found.estimate, _COLOURS[k % 3], fit.settings.method, found.truth, scale)
                    if found.held is False:
                        axes.plot(place, 0, "x", color=ALARM, markersize=5, label="misses the truth")
        _name_ticks(axes, names)
        axes.axhline(0, color=TRUTH, linewidth=0.8, zorder=1, label="truth")
        axes.set_yscale("symlog", linthresh=1)
        axes.set_yticks([-100, -10, -1, 0, 1, 10, 100], ["−100%", "−10%", "−1%", "0", "+1%", "+10%", "+100%"])
        axes.set_ylim(-600, 600)
        axes.set_axisbelow(True)
        axes.grid(axis="y", color="#e6e8eb", linewidth=0.6)
        axes.axhspan(-1, 1, color="#f1f2f4", zorder=0, label="linear scale within ±1%, logarithmic beyond")
        label(axes, y="error, with its 95% interval")
    legend(figure, figure.axes)
    return figure


def plot_correlations(fit: Fit) -> Figure:
    """Of the base parameters and drive terms. The logs tell a strongly correlated pair only together."""
    free = [k for k, e in enumerate(fit.posterior.estimates.values()) if 0 < e.std < np.inf] or list(
        range(len(fit.posterior.mean))
    )
    reported = identifiable_sums(fit.posterior.model, fit.posterior.hidden_rotors)[free]
    covariance, names = reported @ fit.posterior.covariance @ reported.T, [fit.posterior.model.names[k] for k in free]
    spread, side = np.sqrt(np.diag(covariance)) + 1e-300, float(np.clip(0.3 * len(free), 2.5, 8.0))
    figure, ((axes,),) = grid("Posterior correlations", 1, 1, side, below=0.85)
    figure.subplots_adjust(left=0.1, right=0.1 + side / WIDTH, top=1 - 0.55 / figure.get_figheight())
    image = axes.imshow(covariance / spread / spread[:, None], cmap=_SIGNED, vmin=-1, vmax=1, interpolation="nearest")
    ticks = range(0, len(names), 1 + len(names) // 90)
    size = min(SMALL, 0.9 * 72 * side / len(ticks))
    axes.set_xticks(ticks, [names[k] for k in ticks], rotation=90, fontsize=size)
    axes.set_yticks(ticks, [names[k] for k in ticks], fontsize=size)
    bar = figure.colorbar(image, cax=axes.inset_axes((1 + 0.15 / side, 0, 0.15 / side, 1)), ticks=[-1, -0.5, 0, 0.5, 1])
    bar.ax.tick_params(labelsize=SMALL)
    return figure


def plot_comparison(fit: Fit) -> Figure:
    """The evidence for each drive term at each joint, as the log of its Bayes factor."""
    robot, laws = fit.robot, compared_laws(fit)
    figure, ((axes,),) = grid("Evidence for each drive term (+ was kept)", 1, 1, 0.32 * robot.size)
    evidence = np.full((robot.size, len(laws)), np.nan)
    for choice in (choice for choice in fit.posterior.comparison if choice.law in laws):
        row, column = choice.motor, laws.index(choice.law)
        evidence[row, column] = choice.evidence if choice.reason == "evidence" else np.nan
        colour = "white" if evidence[row, column] > 30 else TRUTH if choice.reason == "evidence" else "#5c626b"
        style = {"color": colour, "fontsize": SMALL, "weight": "bold" if choice.kept else "normal"}
        axes.text(column, row, choice_text(choice), ha="center", va="center", **style)
    shading = {"cmap": _SIGNED.with_extremes(bad="#f1f2f4"), "norm": SymLogNorm(3, vmin=-100, vmax=100)}
    axes.pcolormesh(range(len(laws)), range(robot.size), evidence, edgecolors="white", shading="nearest", **shading)
    names = [law.replace("_", "\n") for law in laws] if fit.posterior.motion else laws
    axes.set_xticks(range(len(laws)), names, fontsize=SMALL + 0.5)
    axes.set_yticks(range(robot.size), [short(name, 22) for name in robot.joint_names], parse_math=False)
    axes.set(ylim=(robot.size - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    figure.subplots_adjust(left=0.16)
    return figure
