"""What shows only when all the logs are taken together."""

from collections.abc import Sequence

import numpy as np

from sysid.dynamics.model import NO_HISTORY
from sysid.dynamics.states import typical_states
from sysid.errors import Finding, Message
from sysid.estimation.posterior import MOSTLY_PRIOR, Posterior
from sysid.tables import figure, percent

_MOTION = ("still", "one-way")  # another log can make up for these
# Excitation is weak if other motions' torque is this many times as uncertain as the logs' own was off, and is
# uncertain by this share at some joint. Real logs that were made for identification reach 2.4 times, and real slow or
# single-frequency ones have 3.5 and more.
_WEAK = ((3.0, 0.02), (10.0, 0.005))
_STATES = 64  # that stand for the workspace
_LARGEST_SHARE = 10  # of its torque, by which a joint that bears nothing is said to be uncertain


def merged(per_log: Sequence[Sequence[Finding]]) -> tuple[Finding, ...]:
    """The findings of several logs, each said once, less those that another log makes up for."""
    alike: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for findings in per_log:
        for finding in findings:
            alike.setdefault((finding.kind, finding.joints), []).append(finding)
    found = []
    for (kind, joints), (first, *others) in alike.items():
        still, one_way = (len(alike.get((own, joints), ())) for own in _MOTION)
        moved_both_ways = still + one_way < len(per_log)
        if (kind in _MOTION and moved_both_ways) or (kind == "still" and one_way):
            continue
        more = f"The same holds for {len(others)} more of the {len(per_log)} logs."
        found.append(first.followed_by(more) if others else first)
    return tuple(found)


def review(posterior: Posterior, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings of the fit as a whole, beyond `findings`. None is given that would only echo one of those."""
    if posterior.motion or any(finding.kind in (*_MOTION, "known", "poor-fit", "zero") for finding in findings):
        return ()
    dead = {joint for finding in findings if finding.kind == "dead" for joint in finding.joints}
    errors = np.array(posterior.scores.training[:-1]) * posterior.activity.torque
    joints = [j for j, name in enumerate(posterior.robot.joint_names) if name not in dead and errors[j] > 0]
    if not joints:
        return ()
    q, qd, qdd = typical_states(posterior.robot, _STATES)
    phi = posterior.model.regressor(q, qd, qdd, posterior.mean)
    variances = np.sum((phi @ posterior.covariance) * phi, axis=2)
    if local := posterior.local_discrepancy:
        variances += local.doubt_variance(posterior.model, posterior.mean, np.array([q, qd, qdd]), phi, NO_HISTORY)
    phi, variances = phi[:, joints], variances[:, joints]
    stds = np.sqrt(np.mean(variances, axis=0).clip(1e-300))
    torques = np.sqrt(np.mean((phi @ posterior.mean) ** 2, axis=0))
    shares = stds / np.hypot(torques, stds / _LARGEST_SHARE)
    growth = float(np.exp(np.mean(np.log(stds / errors[joints]))))
    if not any(growth > times and shares.max() > share for times, share in _WEAK):
        return ()

    names = [posterior.robot.joint_names[j] for j in joints]
    unseen = int(np.sum(posterior.prior_share[: posterior.model.rigid] > MOSTLY_PRIOR))
    from_prior = f", and {unseen} of the {posterior.model.rigid} base parameters are from the prior" if unseen else ""
    where = posterior.logs[0].name if len(posterior.logs) == 1 else f"The {len(posterior.logs)} logs"
    message = Message(
        where,
        f"the motion excites the arm weakly. Over the whole workspace, the torque is uncertain by {figure(growth)} "
        f"times the error on this motion (by {percent(shares.max())} at {names[shares.argmax()]}){from_prior}. "
        "For other motions than this, add a log of the one that `sysid excite` designs.",
    )
    weak = (stds > _WEAK[0][0] * errors[joints]) | (shares == shares.max())
    return (Finding("excitation", tuple(name for name, own in zip(names, weak, strict=True) if own), message),)
