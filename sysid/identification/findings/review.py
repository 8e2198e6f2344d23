"""What shows only when all the logs are taken together."""

from collections.abc import Sequence

import numpy as np

from sysid.dynamics.states import typical_states
from sysid.errors import Finding
from sysid.identification.fit import Fit

_MOTION = ("still", "one-way")  # another log can make up for these


def merged(per_log: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """The findings of several logs, each said once, less those that another log makes up for."""
    alike: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for finding in (finding for findings in per_log for finding in findings):
        alike.setdefault((finding.kind, finding.joints), []).append(finding)
    found = []
    for (kind, joints), (first, *others) in alike.items():
        lacking = sum(len(alike.get((own, joints), ())) for own in _MOTION)
        if kind in _MOTION and lacking < len(per_log):
            continue
        more = f" The same holds for {len(others)} more of the {len(per_log)} logs." if others else ""
        found.append(first._replace(message=first.message + more))
    return tuple(found)


def review(fit: Fit) -> tuple[Finding, ...]:
    """The findings of the fit as a whole."""
    phi = fit.model.regressor(*typical_states(fit.robot, 100), fit.mean)
    doubt = np.sqrt(np.mean(np.sum((phi @ fit.covariance) * phi, axis=2), axis=0))
    share = doubt / np.sqrt(np.mean((phi @ fit.mean) ** 2, axis=0))
    if fit.findings or np.median(share) < 0.3:
        return ()
    message = f"The motion excites the arm weakly: other motions' torque is uncertain by {np.median(share):.0%}."
    return (Finding("excitation", (), f"{message} Record the motion that `sysid excite` designs."),)
