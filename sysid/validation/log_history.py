"""What a model's drive terms remember along a log."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import History, Model
from sysid.signals.prepare import Signals

# Of a sample's step. A memory can turn within one step, so it is followed at seven instants around each sample.
_INSTANTS = np.arange(-3, 4) / 7


def log_history(model: Model, signals: Signals, q: Array, qd: Array, qdd: Array, *, averaged: bool) -> History:
    """At these states of the log's samples. If `averaged`, a memory is its mean over the step, as a filter sees it."""
    if not any(parameter.term.has_memory for parameter in model.drives):
        return History(None, signals.channels)
    seconds = np.tile(_INSTANTS / signals.rate, len(q))[:, None]

    def held(series: Array) -> Array:
        return np.repeat(series, len(_INSTANTS), axis=0)

    t = held(signals.joined("t")) + seconds[:, 0]
    channels = {name: held(signal) for name, signal in signals.channels.items()}
    fine = model.history(held(q) + seconds * held(qd), held(qd) + seconds * held(qdd), held(qdd), t, channels)
    memories = {}
    for term, memory in (fine.memories or {}).items():
        around = memory.reshape(len(q), len(_INSTANTS))
        memories[term] = around.mean(axis=1) if averaged else around[:, len(_INSTANTS) // 2]
    return History(memories, signals.channels)
