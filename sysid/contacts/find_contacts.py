"""Find the contacts in a log, from a fit of the untouched arm."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.contacts.external_torque import WINDOWS, ExternalTorque, external_torque
from sysid.contacts.grouping import Episode, episodes_of
from sysid.contacts.thresholds import thresholds_of
from sysid.contacts.tool_force import Tool, force_at, tool_of
from sysid.diagnostics.raw import screen_raw
from sysid.diagnostics.stopping import checked_kinds
from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.identification.currents import require_torque
from sysid.identification.fit import Fit, as_fit, is_of_current
from sysid.logs.log import Log
from sysid.logs.read import as_log
from sysid.notices import Notice, kind_of
from sysid.robot.robot import Robot
from sysid.signals.condition import condition_of
from sysid.signals.excursions import FAR
from sysid.signals.filters import STENCIL
from sysid.signals.prepare import Signals, prepare
from sysid.signals.timeline import timeline_of
from sysid.wording import counted, listed

_BAND = 10.0  # Hz: the signals are then sampled at 120 Hz or more, which suits the shortest window
_SHORTEST = 1.5  # s of a log, with which it has a background for a contact to stand out from
_EDGE = 0.15  # s: up to this much at the ends of an unbroken stretch goes into the filters
_NOTABLE_DRIFT = 0.2  # of friction
_MOSTLY = 0.5  # of a log
_FEWEST_SLIDING = 10  # samples, that give a joint's sensitivity in motion


class ContactEvent(NamedTuple):
    """One stretch of time in which something touched the arm."""

    start: float  # s, on the log's clock
    end: float
    joints: tuple[str, ...]  # that felt it
    torque: Array  # (joints,), N·m or N: the external torque at its peak
    force: Array | None  # (3,), N, in the base frame: the force at the tool that gives that, if it can be told
    force_std: Array | None
    elapsed: tuple[float, float]  # the start and the end in s from the log's first stamp, as `Log.without` takes them


class Sensitivity(NamedTuple):
    """The smallest lasting push that each joint feels in the usual states of a log, each (joints,), in N·m or N."""

    moving: Array
    at_rest: Array  # with friction at its most unhelpful


@dataclass(frozen=True, eq=False, repr=False)
class Contacts:
    """What touched the arm in one log. Series are NaN where they cannot be told: in a gap, or for a dead sensor."""

    fit: Fit
    name: str  # of the log
    t: Array  # (samples,): the log's own stamps
    torque: Array  # (samples, joints), N·m or N: what the outside world puts on each joint
    events: tuple[ContactEvent, ...]
    sensitivity: Sensitivity
    tool: str | None  # where a force is taken to act
    share: float  # of the time, that is in contact
    notices: tuple[str, ...]
    signals: Signals
    external: ExternalTorque  # at the samples of `signals`, with its bands

    def __repr__(self) -> str:
        return f"Contacts({self.name!r}, {counted(len(self.events), 'event')})"


def find_contacts(
    fit: Fit | PathLike,
    log: Log | PathLike,
    *,
    link: str | None = None,
    ignore: Iterable[str] | None = None,
    columns: Mapping[str, Any] | None = None,
) -> Contacts:
    """The external torque along `log`, and the events in which it is more than the fit's uncertainty allows.

    The arm may move or stand still. A force is taken to act at the origin of `link`, by default at the arm's end.
    `ignore` is as for `identify`, and adds to the fit's own. A log that is given by its path is read with `columns`.
    """
    fit = as_fit(fit, "find_contacts")
    robot, ignore = fit.robot, (*fit.settings.ignore, *checked_kinds(ignore))
    _check_scale(fit)
    log = as_log(log, robot, columns, "find_contacts")
    in_amperes = is_of_current(fit)
    warnings = require_torque(fit, (*ignore, "current") if in_amperes else ignore, [log])[:1]
    tool = tool_of(robot, link)
    if in_amperes:
        tool = None
    signals = _signals(robot, log, ignore)
    live = _live_joints(robot, log, signals)

    external, t = external_torque(fit.posterior, signals), signals.joined("t")
    episodes = episodes_of(external, t, signals.rate, live)
    share = sum(episode.samples.stop - episode.samples.start for episode in episodes) / len(t)
    line = timeline_of(log, robot.joint_names)
    rows = slice(None) if line.rows is None else line.rows
    torque = np.full(log.q.shape, np.nan)
    torque[rows] = _resampled(signals, np.where(live, external.averages[0].torque, np.nan), line.t)
    clock, q = (line.t, log.t[rows]), signals.joined("q")
    return Contacts(
        fit=fit,
        name=log.name,
        t=log.t,
        torque=torque,
        events=tuple(_event(robot, episode, tool, t, q, live, clock) for episode in episodes),
        sensitivity=_sensitivity(fit, external, live),
        tool=tool.name if tool else None,
        share=share,
        notices=(*log.notices, *signals.notices, *warnings, *_notices(robot, external, live, share)),
        signals=signals,
        external=external,
    )


def _check_scale(fit: Fit) -> None:
    if fit.posterior.motion and not fit.posterior.motion.saw_torque:
        raise SysidError(
            "This fit is of positions and commands alone, so it cannot tell what torque the arm needs. To find "
            "contacts, identify from a log that has the torque too, and record that with the contacts as well."
        )


def _signals(robot: Robot, log: Log, ignore: tuple[str, ...]) -> Signals:
    """As `identify` prepares them, but that an arm need not move, and in a band that does not depend on the motion."""
    if log.torque.shape[1] == robot.size:
        log = replace(log, tau=np.where([joint.passive for joint in robot.joints], 0.0, log.torque))
        try:
            screen_raw(robot, log, ignore)
        except SysidError as error:
            if {finding.kind for finding in error.findings} != {"still"}:
                raise
        t = timeline_of(log, robot.joint_names).t
        seconds = len(t) * float(np.median(np.diff(t)))
        if seconds < _SHORTEST:
            raise SysidError(f"{log.name}: it has only {seconds:.2g} s. To find contacts, give {_SHORTEST} s or more.")
    signals = prepare(robot, log, cutoff=_BAND)
    return replace(signals, notices=tuple(own for own in signals.notices if kind_of(own) != "cutoff-lowered"))


def _live_joints(robot: Robot, log: Log, signals: Signals) -> Array:
    """(joints,) of bool: those whose torque sensor is not dead."""
    dead = condition_of(robot, signals).dead
    live = np.array([joint.passive or k not in dead for k, joint in enumerate(robot.joints)])
    is_driven = not all(joint.passive for joint in robot.joints)
    if not live.any() or (is_driven and not signals.joined("raw").any()):
        raise SysidError(f"{log.name}: the torque of every joint is dead. Choose other columns with --effort.")
    return live


def _resampled(signals: Signals, series: Array, times: Array) -> Array:
    """At these times, which rise. The ends of each segment are held, and the gaps between them are NaN."""
    found, start = np.full((len(times), series.shape[1]), np.nan), 0
    edge = max(_EDGE, 2 * STENCIL / signals.rate)
    for segment in signals.segments:
        own = slice(*np.searchsorted(times, [segment.t[0] - edge, segment.t[-1] + edge]))
        for joint, column in enumerate(series[start : start + len(segment.t)].T):
            found[own, joint] = np.interp(times[own], segment.t, column)
        start += len(segment.t)
    return found


def _event(
    robot: Robot, episode: Episode, tool: Tool | None, t: Array, q: Array, live: Array, clock: tuple[Array, Array]
) -> ContactEvent:
    """`clock` has the log's samples' times from its first stamp, and their stamps."""
    torque, low, high, std = (series[episode.peak] for series in episode.average)
    torque = np.where(live, torque - (low + high) / 2, np.nan)
    spread = np.hypot(std, (high - low) / np.sqrt(12))  # friction at rest is taken as uniform over its range
    force = force_at(robot, tool, q[episode.peak], torque, spread) if tool else None
    elapsed = float(t[episode.samples.start]), float(t[episode.samples.stop - 1])
    start, end = np.interp(elapsed, *clock).tolist()
    joints = tuple(name for name, felt in zip(robot.joint_names, episode.felt, strict=True) if felt)
    return ContactEvent(
        start, end, joints, torque, force.value if force else None, force.std if force else None, elapsed
    )


def _sensitivity(fit: Fit, external: ExternalTorque, live: Array) -> Sensitivity:
    """A joint that does not move in this log gets its figure for motion from the fit alone."""
    threshold = FAR * external.averages[-1].std
    of_the_fit = thresholds_of(fit.posterior, bandwidth=1 / (2 * WINDOWS[-1]))
    dry_friction = of_the_fit.at_rest / (1 + of_the_fit.friction_share)
    moving = of_the_fit.moving + (of_the_fit.friction_share * dry_friction) @ np.abs(fit.robot.coupling)
    for joint in np.flatnonzero(external.sliding.sum(axis=0) >= _FEWEST_SLIDING):
        moving[joint] = np.median(threshold[external.sliding[:, joint], joint])
    at_rest = np.median(threshold + 2 * external.holding, axis=0)
    return Sensitivity(np.where(live, moving, np.nan), np.where(live, at_rest, np.nan))


def _notices(robot: Robot, external: ExternalTorque, live: Array, share: float) -> Iterator[str]:
    names = np.array(robot.joint_names)
    if not live.all():
        yield Notice("dead", f"Left out {listed(names[~live])}, whose torque is dead.")
    drifted = live & (np.abs(external.drift) > _NOTABLE_DRIFT)
    if drifted.any():
        changes = (
            f"{name} by {drift:+.0%}" for name, drift in zip(names[drifted], external.drift[drifted], strict=True)
        )
        yield Notice(
            "friction-drift",
            f"Friction differs from the fit's, at {listed(changes)}. That was put down to the gears' warmth, and not "
            "to a contact, but a drag that always opposes the motion would look the same.",
        )
    if share > _MOSTLY:
        yield Notice(
            "lasting-contact",
            f"The external torque is there for {share:.0%} of the log. If nothing touched the arm for so long, it "
            "carries another load, or the fit does not suit this log.",
        )
