"""A fit's torque over time."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.report.canvas import (
    ALARM,
    DATA,
    DESCRIPTION,
    FIT,
    LEFT_OUT,
    grid,
    heading,
    label,
    legend,
    shade,
    short,
    stretch_words,
)
from sysid.report.sheet import figure as figure_text
from sysid.report.sheet import percent
from sysid.signals.excursions import runs
from sysid.validation.checked import Checked
from sysid.validation.score import Score

_CYCLES = 40  # of the band's top frequency, in the stretch that is shown
_MOST_POINTS = 3000
_EDGE = 3  # samples at each end of a stretch, which are never scored and not worth a mark
_UNUSED = "#cdbf8f"  # a grey would pass for the band


def plot_torque(checked: Checked) -> Figure:
    """Measured and predicted torque over the liveliest stretch, and their difference inside its 95% bands.

    The samples are as they were logged, with their lag, since those are what the band for a sample is for.
    """
    score, robot, span = checked.score, checked.fit.robot, _liveliest(checked.score)
    title = (
        f"Measured and predicted torque: {short(Path(checked.name).name, 40)}, {stretch_words(score.t[span], score.t)}"
    )
    figure, panels = grid(title, robot.size, 2, _height(robot.size), below=0.42, sharex=True)
    t, raw, prediction = _broken(score.t[span], score), score.signals.joined("raw")[span], checked.predict(span)
    nominal = inverse_dynamics(robot, *checked.states(span))
    bands = {"95% for a sample": prediction.interval(noise=True)[1], "95% for the model": prediction.interval()[1]}
    for k, (left, right) in enumerate(panels):
        mean, usable = prediction.mean[:, k], score.usable[span, k]
        left.plot(t, raw[:, k], ".", color="#4a4f57", markersize=2, label="measured", zorder=3)
        left.plot(t, nominal[:, k], color=DESCRIPTION, linewidth=0.7, label="nominal")
        left.plot(t, mean, color=FIT, linewidth=1, label="fit")
        for (name, high), alpha in zip(bands.items(), (0.16, 0.35), strict=True):
            for axes, middle in ((left, mean), (right, 0)):
                reach = high[:, k] - mean
                axes.fill_between(t, middle - reach, middle + reach, color=FIT, alpha=alpha, linewidth=0, label=name)
        left.set_ylim(*_usual_range(raw[:, k], mean, nominal[:, k]))
        difference = raw[:, k] - mean
        right.plot(t[usable], difference[usable], ".", color="#4a4f57", markersize=2)
        right.plot(t[~usable], difference[~usable], ".", color=DATA, markersize=2)
        usual_band = np.quantile(bands["95% for a sample"][:, k] - mean, 0.95)  # it has spikes at reversals
        reach = max(np.quantile(np.abs(difference), 0.995), usual_band)
        right.set_ylim(-1.3 * reach - 1e-12, 1.3 * reach + 1e-12)
        for axes in (left, right):
            _mark_left_out(axes, checked, k, span)
        heading(left, robot.joint_names[k], 50)
        heading(right, "measured − fit")
        label(left, y=robot.joints[k].torque_unit)
    for axes in panels[-1]:
        label(axes, "time, s", axes.get_ylabel())
        axes.set_xlim(np.nanmin(t), np.nanmax(t))
    legend(figure, panels.ravel())
    return figure


def plot_residuals(checked: Checked) -> Figure:
    """What the fit leaves in its band over the whole log, and the spectrum of all that it leaves."""
    score, robot = checked.score, checked.fit.robot
    title = f"Residuals and their spectrum: {short(Path(checked.name).name, 40)}, {stretch_words(score.t, score.t)}"
    live = np.flatnonzero(score.usable.any(axis=0)).tolist()
    figure, panels = grid(title, len(live), 2, _height(len(live)), below=0.42, sharex="col", width_ratios=[3, 2])
    figure.subplots_adjust(wspace=0.22)
    for k, (left, right) in zip(live, panels, strict=True):
        left.axhline(0, color=DATA, linewidth=0.6)
        _trace(left, _broken(score.t, score), score.residual[:, k])
        _spectra(right, score, k)
        _mark_left_out(left, checked, k, slice(None))
        size = f"{figure_text(float(np.sqrt(np.nanmean(score.residual[:, k] ** 2))))} {robot.joints[k].torque_unit} RMS"
        heading(left, f"{short(robot.joint_names[k])}: {size}, {percent(score.errors[k])} of its torque", 80)
        label(left, y=robot.joints[k].torque_unit)
        label(right, y=f"{robot.joints[k].torque_unit}/√Hz")
    for axes, text in zip(panels[-1], ("time, s", "frequency, Hz"), strict=True):
        label(axes, text, axes.get_ylabel())
    panels[0, 0].set_xlim(score.t[0], score.t[-1])
    legend(figure, panels.ravel())
    return figure


def _usual_range(measured: Array, *predicted: Array) -> tuple[float, float]:
    """Without the spikes that a rough position gives a prediction, which would flatten all else."""
    ends = [np.quantile(measured, [0.002, 0.998]), *(np.quantile(torque, [0.1, 0.9]) for torque in predicted)]
    low, high = np.min(ends), np.max(ends)
    margin = 0.25 * (high - low) + 1e-12
    return low - margin, high + margin


def _mark_left_out(axes: Axes, checked: Checked, joint: int, span: slice) -> None:
    """Shade what the score leaves out of this part of the log, and what the fit did."""
    t, step = checked.score.t, 1 / checked.score.signals.rate
    long_runs = (run for run in runs(~checked.score.usable[:, joint]) if run.stop - run.start > _EDGE)
    unusable = [(t[run.start], t[run.stop - 1]) for run in long_runs]
    gaps = [(t[last], t[last + 1]) for last in np.flatnonzero(np.diff(t) > 2 * step)]
    outliers = [(own.start, own.end) for own in checked.outliers if own.joint == joint]
    for spans, colour, name in (
        (unusable + gaps, _UNUSED, "left out: rest, clipping or no data"),
        (outliers, LEFT_OUT, "left out: outlier"),
    ):
        shade(axes, [(start, end) for start, end in spans if end > t[span][0] and start < t[span][-1]], colour, name)


def _height(joints: int) -> float:
    return 1.9 if joints <= 2 else 1.25 if joints <= 4 else 0.85


def _liveliest(score: Score) -> slice:
    count = min(len(score.t), round(_CYCLES * score.signals.rate / score.signals.cutoff))
    speeds = np.abs(score.speed) * score.usable
    motion = np.cumsum(np.append(0, np.sqrt(speeds / (speeds.max(axis=0) + 1e-12)).sum(axis=1)))
    pauses = (score.t[count - 1 :] - score.t[: len(score.t) - count + 1]) * score.signals.rate / count
    start = int(np.argmax((motion[count:] - motion[:-count]) / pauses))
    return slice(start, start + count, 1 + count // _MOST_POINTS)


def _broken(t: Array, score: Score) -> Array:
    """With NaN where a stretch begins, so that no line crosses a gap."""
    return np.where(np.isin(t, [segment.t[0] for segment in score.signals.segments[1:]]), np.nan, t)


def _trace(axes: Axes, t: Array, series: Array) -> None:
    """A line, or its envelope where it has more points than the panel has pixels."""
    size = len(t) // 600
    if len(t) <= _MOST_POINTS:
        axes.plot(t, series, color=FIT, linewidth=0.8, label="residual")
        return
    starts = np.arange(0, len(t), size)
    low, high = np.fmin.reduceat(series, starts), np.fmax.reduceat(series, starts)
    axes.fill_between(np.minimum.reduceat(t, starts), low, high, color=FIT, linewidth=0.3, label="residual")


def _spectra(axes: Axes, score: Score, joint: int) -> None:
    from scipy.signal import welch

    usable, measured, signals = score.usable[:, joint], score.measured[:, joint], score.signals
    size = int(np.clip(len(usable) // 4, 16, 1024))
    series = {"torque": measured - measured[usable].mean(), "residual": measured - score.predicted[:, joint]}
    for (name, values), colour in zip(series.items(), (DATA, FIT), strict=True):
        frequency, power = welch(values * usable, signals.rate, nperseg=size)
        shown = (frequency > 0) & (frequency < 0.35 * signals.rate)  # above that, the resampling filter cuts in
        density = np.sqrt(power[shown] / usable.mean() + 1e-24)
        axes.loglog(frequency[shown], density, color=colour, linewidth=0.9, label=name)
    axes.axvline(signals.cutoff, color=ALARM, linewidth=0.8, linestyle="--", label="low-pass cutoff")
    axes.minorticks_off()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
