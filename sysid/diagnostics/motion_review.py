"""What shows in a fit to motion: a simulation that does not follow the logs, contacts, and an unknown scale."""

from collections.abc import Collection, Iterator

import numpy as np

from sysid.diagnostics.stopping import stop_at
from sysid.errors import Finding, Message
from sysid.estimation.motion_record import MotionRecord
from sysid.estimation.posterior import Posterior
from sysid.wording import counted, listed

REMARKS = ("scale", "contact")  # the kinds of finding that say how the logs were used, and call for no change
_NO_BETTER = 0.7  # of the error of taking the command for the position. A real SO-101 is at 0.3.
_ABOVE_NOISE = 5.0  # times the encoder's: a smaller error is never poor
_POOR = 0.1  # of the motion's spread
_STICKING = 0.02  # of a large move: a sound servo that hardly moves may be this far off
_DIVERGED = 1.0  # of the motion's spread: the simulation is further off than standing still would be


def review_motion(posterior: Posterior, motion: MotionRecord, ignore: Collection[str] = ()) -> tuple[Finding, ...]:
    """Raises if the simulation diverges."""
    where = posterior.logs[0].name if len(posterior.logs) == 1 else f"The {len(posterior.logs)} logs"
    poor = list(_poor_fit(where, posterior, motion))
    if not posterior.scores.training[-1] < _DIVERGED:
        message = Message(
            where,
            f"the simulation diverges from the logged motion within {motion.horizon:.2g} s, whatever the "
            "parameters. Check the units, signs and order of the columns, and the description's axes and gravity.",
        )
        poor = [Finding("poor-fit", posterior.robot.joint_names, message)]
        stop_at(poor, ignore)
    return (*poor, *_contacts(posterior, motion), *_scale(where, posterior, motion))


def follows_poorly(posterior: Posterior, motion: MotionRecord) -> list[int]:
    """The joints whose simulation is of little use."""
    errors = motion.errors
    large_moves = np.array([joint.large_move for joint in posterior.robot.joints])
    beyond_sticking = np.isnan(errors.command) | (errors.training > _STICKING * large_moves)
    poor = (np.array(posterior.scores.training[:-1]) > _POOR) & beyond_sticking
    poor |= errors.training > _NO_BETTER * errors.command
    return np.flatnonzero(poor & (errors.training > _ABOVE_NOISE * motion.noise)).tolist()


def _poor_fit(where: str, posterior: Posterior, motion: MotionRecord) -> Iterator[Finding]:
    if not (poor := follows_poorly(posterior, motion)):
        return
    joints = [posterior.robot.joints[j] for j in poor]
    sizes = (
        f"{1e3 * motion.errors.training[j]:.3g} m{joint.position_unit} at {joint.name}"
        for j, joint in zip(poor, joints, strict=True)
    )
    causes = "a wrong zero or sign of an angle, a joint at its end stop, or a motor at a joint said to be passive"
    if not np.isnan(motion.errors.command[poor]).all():
        causes = (
            "a command in another unit, a command that was logged after the motion or over half a second before it, a "
            "controller with integral action or feedforward, or a joint at its end stop"
        )
    message = Message(
        where,
        f"even where it was fitted, the simulation is off by {listed(sizes, 4)}, so its values are in doubt. "
        f"Look for {causes}.",
    )
    yield Finding("poor-fit", tuple(joint.name for joint in joints), message)


def _contacts(posterior: Posterior, motion: MotionRecord) -> Iterator[Finding]:
    for index, joint in enumerate(posterior.robot.joint_names):
        if own := [contact for contact in motion.contacts if contact.joint == index]:
            first, seconds = own[0], sum(contact.end - contact.start for contact in own)
            more = f", and {counted(len(own) - 1, 'more time')}" if len(own) > 1 else ""
            message = Message(
                first.log,
                f"something held or pushed {joint} from {first.start:.1f} to {first.end:.1f} s{more}, "
                f"as a grasp, a contact or an end stop does. Those {seconds:.3g} s of it were left out.",
            )
            yield Finding("contact", (joint,), message)


def _scale(where: str, posterior: Posterior, motion: MotionRecord) -> Iterator[Finding]:
    if motion.scale_known:
        return
    has_servo = not np.isnan(motion.errors.command).all()
    gain = "a gain, as --known kp=20, " if has_servo else ""
    message = Message(
        where,
        "with no torque, the motion would be the same if all masses, gains and frictions were doubled. Their "
        "common scale rests on the nominal masses, as their intervals show. Ratios, times, lengths and simulated "
        "motion do not. "
        f"To set it, give {gain}a mass, as --known m1=0.1, or a log with a weighed load, as --loaded.",
    )
    yield Finding("scale", (), message)
