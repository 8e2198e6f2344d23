"""What shows in a servo's commands before any fit: one that never moves, or that its position cannot be following."""

from collections.abc import Collection, Iterator

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.stopping import fatal, stop_at
from sysid.errors import Finding, Message
from sysid.estimation.motion.recording import Recording
from sysid.robot.robot import Robot
from sysid.signals.condition import least_travel
from sysid.wording import listed

_SAMPLES = 5000  # that are looked at
_CLEAR_TRAVEL = 0.3  # of a large move: more than a servo sags, or sticks
_OTHER_UNIT = 5.0  # times: a servo that cannot keep up still covers more than a fifth of its command
_DEGREES = (30.0, 110.0)  # about 180/π
_REVERSED = -0.8  # the correlation of a command with its position. Lag alone seldom gets near it.
_FAR = 0.5  # of a large move: no servo is this far from its goal on average, unless the command swings as far
_SAME, _COPIED = 1e-6, 0.95  # a copy is within so many rad or m, in this share of the samples in which it moves
_LATEST_COPY = 3  # samples
_CLOSER = 0.3  # of the distance to its own command: another joint's is the one that a position follows


def screen_commands(robot: Robot, recording: Recording, ignore: Collection[str] = ()) -> tuple[Finding, ...]:
    """Refuse commands that the positions plainly do not follow. Returns the findings that do not stop the fit."""
    name, servos = recording.record.name, np.flatnonzero(recording.inputs.held).tolist()
    every = 1 + len(recording.t) // _SAMPLES
    q = recording.q[::every]
    command = recording.inputs.values[np.searchsorted(recording.inputs.t, recording.t[::every])]
    asked_to_move = np.ptp(recording.inputs.values, axis=0) > least_travel(robot)
    if servos and not asked_to_move[servos].any():
        message = Message(
            name,
            "the command never moves, so the log says nothing of how the servos follow one. Choose the "
            "columns of the goal positions with --command. If the motors were off, list the joints after --passive.",
        )
        raise fatal([Finding("command", tuple(robot.joint_names[j] for j in servos), message)])
    wrong = [*_copied(name, robot, servos, recording), *_other_order(name, robot, servos, command, q)]
    if not wrong:
        faults = {robot.joint_names[j]: _fault(robot, j, command[:, j], q[:, j]) for j in servos}
        wrong = [_not_followed(name, faults)] if any(faults.values()) else []
    stop_at(wrong, ignore)
    still = np.ptp(recording.q, axis=0) <= np.maximum(least_travel(robot), 10 * recording.noise)
    return (*wrong, *(_still(name, robot.joint_names[j]) for j in np.flatnonzero(still)))


def _copied(name: str, robot: Robot, servos: list[int], recording: Recording) -> Iterator[Finding]:
    """Data sets for learning often give the next position as the action."""
    rows = np.searchsorted(recording.inputs.t, recording.t[:_SAMPLES])
    q = recording.q[:_SAMPLES, servos]
    moving = np.diff(q, axis=0, prepend=q[:1]) != 0
    for shift in range(_LATEST_COPY + 1) if moving.any() else ():
        same = np.abs(recording.inputs.values[np.maximum(rows - shift, 0)][:, servos] - q) < _SAME
        if same[moving].mean() > _COPIED:
            message = Message(
                name,
                "the command is a copy of the measured position, so it says nothing of how the servos follow one. "
                "Choose the columns of the goals that were sent to the servos with --command.",
            )
            yield Finding("command", tuple(robot.joint_names[j] for j in servos), message)
            return


def _other_order(name: str, robot: Robot, servos: list[int], command: Array, q: Array) -> Iterator[Finding]:
    distances = np.array([np.abs(command[:, servos] - q[:, [j]]).mean(axis=0) for j in servos])
    pairs = {}
    for place, (joint, row) in enumerate(zip(servos, distances, strict=True)):
        travel = np.ptp(q[:, joint]) / robot.joints[joint].large_move
        far = row[place] > q[:, joint].std() / 2 and travel > _CLEAR_TRAVEL / 3
        if far and row.min() < _CLOSER * row[place] and row.min() < q[:, joint].std() / 2:
            pairs[robot.joint_names[joint]] = robot.joint_names[servos[row.argmin()]]
    if pairs:
        evidence = listed((f"{joint} follows that of {other}" for joint, other in pairs.items()), 6)
        message = Message(
            name,
            f"the commands are in another order than the positions: {evidence}. "
            "List their columns after --command in the order of the joints.",
        )
        yield Finding("command", tuple(pairs), message)


def _fault(robot: Robot, joint: int, command: Array, q: Array) -> str:
    """What is wrong with a joint's command, with the way out, or nothing."""
    large, unit = robot.joints[joint].large_move, robot.joints[joint].position_unit
    asked, moved = (float(np.ptp(np.quantile(x, [0.01, 0.99]))) for x in (command, q))
    if max(asked, moved) > _CLEAR_TRAVEL * large:
        travels = f"it spans {asked:.3g} where the position spans {moved:.3g} {unit}"
        if not asked:
            return f"it never moves, but the joint does, by {moved:.3g} {unit}. If it has no motor, pass --passive"
        if _DEGREES[0] * moved < asked < _DEGREES[1] * moved:
            return f"{travels}, as if in degrees. Give both in one unit, or put each column's in its name, as '[deg]'"
        if asked > _OTHER_UNIT * moved or moved > _OTHER_UNIT * asked:
            return f"{travels}. Give both in one unit, and check that the servo was switched on"
        if np.corrcoef(command, q)[0, 1] < _REVERSED and np.abs(command - q).mean() > q.std():
            return "it moves against the position. Give both with one sign"
    apart = float(np.mean(command - q))
    if abs(apart) > max(_FAR * large, asked):
        return f"it is {apart:.3g} {unit} from the position on average. Give both with one unit and one zero"
    return ""


def _not_followed(name: str, faults: dict[str, str]) -> Finding:
    first, *others = (joint for joint, fault in faults.items() if fault)
    more = f" The same goes for {listed(others, 6)}." if others else ""
    return Finding(
        "command", (first, *others), Message(name, f"{first} does not follow its command: {faults[first]}.{more}")
    )


def _still(name: str, joint: str) -> Finding:
    message = Message(name, f"{joint} never moved, so its drive is from the prior. Add a log in which it moves.")
    return Finding("still", (joint,), message)
