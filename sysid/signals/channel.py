"""A log's position or torque with its repairs, which are kept as short lists so that the log is never copied."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.logs.stamps import usual_step
from sysid.signals import glitches
from sysid.signals.glitches import MARGIN, Texture
from sysid.signals.timeline import Timeline

CHUNK = 2**14  # raw samples at a time


class Events(NamedTuple):
    """Things that happen at single samples. All are (events,)."""

    at: Array  # the sample, in rising order
    joint: Array
    value: Array


@dataclass(frozen=True, eq=False)
class Channel:
    timeline: Timeline
    values: Array  # the log's own, (rows, joints)
    wraps: Events  # with what to add from there on, over and above the earlier ones
    spikes: Events  # with what to put in their place
    jumps: Events  # with their sizes

    @cached_property
    def step(self) -> float:
        return usual_step(self.timeline.t)

    def take(self, where: slice) -> Array:
        """Unwrapped and without spikes, (joints, samples)."""
        return self.repaired(self.timeline.take(self.values, where), where)

    def repaired(self, x: Array, where: slice) -> Array:
        """The same, in place, for what the timeline took."""
        for joint, (at, turns) in self._turns.items():
            x[joint] += turns[np.searchsorted(at, np.arange(where.start, where.stop, where.step), side="right")]
        inside = slice(*np.searchsorted(self.spikes.at, [where.start, where.stop]))
        place, skipped = np.divmod(self.spikes.at[inside] - where.start, where.step or 1)
        x[self.spikes.joint[inside][skipped == 0], place[skipped == 0]] = self.spikes.value[inside][skipped == 0]
        return x

    def pieces(self, gap: float) -> Array:
        """(pieces, 2): the first sample and the end of each run between cuts, jumps and steps longer than `gap`.

        A run next to a jump is left out if the joint that jumps is constant in it: that is a logger's placeholder.
        """
        line = self.timeline
        edges = np.unique(np.concatenate([[0, len(line.t)], line.after_cuts, line.gaps(gap), self.jumps.at]))
        pieces, sound = np.column_stack([edges[:-1], edges[1:]]), np.diff(edges) > MARGIN // 2
        for after, joint in zip(np.searchsorted(edges, self.jumps.at), self.jumps.joint, strict=True):
            for k in (after - 1, after):
                if sound[k]:
                    start, stop = pieces[k]
                    glance = self.timeline.take(self.values, slice(start + 4, stop - 4, 1 + (stop - start) // 100))
                    sound[k] = np.ptp(glance[joint]) > 0
        return pieces[sound]

    @cached_property
    def _turns(self) -> dict[int, tuple[Array, Array]]:
        own = {joint: self.wraps.joint == joint for joint in np.unique(self.wraps.joint).tolist()}
        return {j: (self.wraps.at[its], np.append(0, np.cumsum(self.wraps.value[its]))) for j, its in own.items()}


def torque_channel(timeline: Timeline, tau: Array, texture: Texture) -> Channel:
    spikes = []
    for where, own in _chunks(len(timeline.t)):
        x = timeline.take(tau, where)
        spikes.append(_placed(_spikes(timeline.t[where], x, glitches.sharp(x, texture.bend), texture), where, own))
    return Channel(timeline, tau, _joined([]), _joined(spikes), _joined([]))


def position_channel(timeline: Timeline, q: Array, texture: Texture, revolute: Array) -> Channel:
    wraps, spikes, jumps = list[Events](), list[Events](), list[Events]()
    turned = np.zeros(len(revolute))  # at the start of the chunk
    for where, own in _chunks(len(timeline.t)):
        t, x = timeline.t[where], timeline.take(q, where)
        joints, at = glitches.sharp(x, texture.bend)
        if not len(at):
            continue
        if len((found := _unwrap(x, np.flatnonzero(revolute))).at):
            joints, at = glitches.sharp(x, texture.bend)
        before = found.at + where.start < own.start
        offset = turned - np.bincount(found.joint[before], found.value[before], len(x))
        wraps.append(_placed(found, where, own))
        turned += np.bincount(wraps[-1].joint, wraps[-1].value, len(x))
        found = _spikes(t, x, (joints, at), texture)
        glitches.refill(t, x, found.joint, found.at)
        spikes.append(_placed(found._replace(value=x[found.joint, found.at] + offset[found.joint]), where, own))
        leap = glitches.jumps(t, x, joints, at, texture)
        joints, at = joints[leap], at[leap]
        uncut = ~np.isin(at + where.start, timeline.after_cuts)
        joints, at = joints[uncut], at[uncut]
        jumps.append(_placed(Events(at, joints, x[joints, at] - x[joints, at - 1]), where, own))
    return Channel(timeline, q, _joined(wraps), _joined(spikes), _joined(jumps))


def _chunks(count: int) -> list[tuple[slice, slice]]:
    """Each with a margin, and without."""
    starts = range(0, count, CHUNK)
    return [(slice(max(0, s - MARGIN), min(count, s + CHUNK + MARGIN)), slice(s, s + CHUNK)) for s in starts]


def _unwrap(x: Array, joints: Array) -> Events:
    found = []
    for joint in joints:
        at, turns = glitches.wraps(x[joint])
        if len(at):
            x[joint] += np.cumsum(np.bincount(at, turns, x.shape[1]))
            found.append(Events(at, np.full(len(at), joint), turns))
    return _joined(found)


def _spikes(t: Array, x: Array, suspects: tuple[Array, Array], texture: Texture) -> Events:
    joints, at = suspects
    wild = glitches.remove_spikes(t, x, joints, at, texture.bend) if len(at) else at
    return Events(at[wild], joints[wild], x[joints[wild], at[wild]])


def _placed(events: Events, where: slice, own: slice) -> Events:
    """From a chunk's count of samples to the log's, less those in the margins."""
    at = events.at + where.start
    inside = (at >= own.start) & (at < own.stop)
    return Events(at[inside], events.joint[inside], events.value[inside])


def _joined(parts: list[Events]) -> Events:
    empty = Events(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    at, joint, value = (np.concatenate(field) for field in zip(empty, *parts, strict=True))
    order = np.argsort(at, kind="stable")
    return Events(at[order], joint[order], value[order])
