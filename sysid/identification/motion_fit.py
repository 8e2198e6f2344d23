"""One Posterior from the torques and the motions of some logs."""

from collections.abc import Sequence
from dataclasses import replace

from sysid.diagnostics.motion_review import follows_poorly, review_motion
from sysid.errors import Finding, Message, SysidError
from sysid.estimation.motion.recording import Recording
from sysid.estimation.posterior import Posterior, has_servos
from sysid.estimation.records import Settings
from sysid.estimation.torque.estimator import estimate
from sysid.estimation.torque.reduction import ReducedLog
from sysid.robot.robot import Robot


def posterior_of(
    robot: Robot,
    torques: Sequence[ReducedLog],
    recordings: Sequence[Recording],
    settings: Settings,
    earlier: Posterior | None,
) -> tuple[Posterior, tuple[Finding, ...]]:
    """With the findings of a fit to motion.

    The torques are fitted first. They set the scale and tell the friction, and the motion then adds the servos.
    """
    commanded = [recording for recording in recordings if any(recording.inputs.held)]
    if commanded and len(commanded) < len(recordings):
        other = next(recording for recording in recordings if not any(recording.inputs.held))
        raise SysidError(
            f"{other.record.name}: it has no commands, and {commanded[0].record.name} has. Their motions cannot be "
            "fitted in one go. Fit this one first, and give that fit to the other with --prior."
        )
    if earlier and earlier.motion and (torques or (has_servos(earlier) and not commanded)):
        raise SysidError(
            "The earlier fit is to motion, and neither torques nor another kind of motion can update it. "
            "Fit all the logs together instead."
        )
    if any(recording.load for recording in recordings):
        if torques or earlier:
            raise SysidError(
                "A weighed load sets the scale of logs without torque, and of no earlier fit. Give the bare and the "
                "loaded logs with the same signals, and without --prior."
            )
        from sysid.identification.motion_load import posterior_with_load

        return posterior_with_load(robot, recordings, settings)
    of_torque = estimate(robot, torques, settings, earlier) if torques else None
    if of_torque and not recordings:
        return of_torque, ()
    from sysid.estimation.motion.estimator import estimate_from_motion

    posterior = estimate_from_motion(robot, recordings, settings, of_torque or earlier)
    assert posterior.motion
    if of_torque and settings.objective is None and follows_poorly(posterior, posterior.motion):
        message = Message(
            commanded[0].record.name,
            "the arm does not follow its commands as a position servo does, so only the "
            "torque was fitted. To fit a servo all the same, pass --objective motion.",
        )
        return of_torque, (Finding("command", (), message),)
    findings = review_motion(posterior, posterior.motion, settings.ignore)
    return replace(posterior, conflicts=of_torque.conflicts if of_torque else ()), findings
