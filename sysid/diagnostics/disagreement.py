"""Put into words that logs, or logs and an earlier fit, cannot be of one and the same arm."""

from collections.abc import Iterator, Sequence

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.errors import Finding
from sysid.estimation.posterior import Posterior
from sysid.tables import rounded
from sysid.wording import counted

_NAMED = 4  # parameters, and logs, in a message
_CLEAR = 4  # standard deviations, by which a parameter must move to be named
_NOTABLE = 0.25  # and this share of the largest move


def disagreements(posterior: Posterior, names: Sequence[str]) -> Iterator[Finding]:
    """`names` are the new logs'."""
    model, found = posterior.model, posterior.conflicts
    for old in (conflict for conflict in found if conflict.part == len(names)):
        joints, moved = _moved(model, old.own, old.others, old.std)
        yield Finding(
            "changed",
            joints,
            f"The new logs contradict the earlier fit: {moved}. {_cause(joints)} This fit is a compromise. "
            "If the arm has changed, identify it again without --prior.",
        )
    logs = [conflict for conflict in found if conflict.part < len(names)]
    if logs and len(names) > 1 and not any(conflict.part == len(names) for conflict in found):
        joints, moved = _moved(model, logs[0].others, logs[0].own, logs[0].std)
        other = names[1 - logs[0].part] if len(names) == 2 else "the other logs"
        more = f" The same holds for {counted(len(logs) - 1, 'other log')}." if len(logs) > 1 and len(names) > 2 else ""
        yield Finding(
            "disagree",
            joints,
            f"{names[logs[0].part]} disagrees with {other}: {moved}.{more} {_cause(joints)} The intervals were "
            "widened. Compare the logs with --each, and fit together only those of one arm in one state.",
        )


def _moved(model: Model, before: Array, after: Array, std: Array) -> tuple[tuple[str, ...], str]:
    """The joints to blame, if only drives moved, and the parameters that moved most, in words."""
    z = np.abs(after - before) / np.where(std > 0, std, np.inf)
    order = np.argsort(-z)
    clear = order[: max(1, int(np.sum(z > max(_CLEAR, _NOTABLE * z.max()))))]
    words = [
        f"{model.names[k]} went from {rounded(before[k], std[k])} to {rounded(after[k], std[k])} {model.units[k]}"
        for k in clear[:_NAMED]
    ]
    rest = f", and {len(clear) - _NAMED} more moved" if len(clear) > _NAMED else ""
    motors = sorted({model.drives[k - model.rigid].motor for k in clear}) if clear.min() >= model.rigid else []
    return tuple(model.robot.joint_names[motor] for motor in motors), ", ".join(words) + rest


def _cause(joints: tuple[str, ...]) -> str:
    if joints:
        return f"Wear, warmth or a sensor's drift at {', '.join(joints)} would do that."
    return "Another tool or load would do that; `sysid payload` weighs it."
