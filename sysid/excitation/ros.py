"""A motion as a ROS 2 `trajectory_msgs/JointTrajectory`, in YAML."""

from collections.abc import Iterator, Sequence

from sysid.logs.motion import Motion


def trajectory_lines(motion: Motion, names: Sequence[str]) -> Iterator[str]:
    """Numbers have a point and no exponent, which every YAML reader takes for a float."""
    yield f"joint_names: [{', '.join(map(_quoted, names))}]\npoints:\n"
    row = f"[{', '.join(['%.9f'] * len(names))}]"
    for t, q, qd, qdd in zip(motion.t, motion.q, motion.qd, motion.qdd, strict=True):
        seconds, nanoseconds = divmod(round(t * 1e9), 10**9)
        yield (
            f"- positions: {row % tuple(q)}\n  velocities: {row % tuple(qd)}\n  accelerations: {row % tuple(qdd)}\n"
            f"  time_from_start: {{sec: {seconds}, nanosec: {nanoseconds}}}\n"
        )


def _quoted(name: str) -> str:
    return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in name) + '"'
