"""ROS's JointTrajectoryControllerState, as the bytes in a bag.

Its definition differs from one release of ROS to the next, but all begin alike: a header, the joints' names, the
point that was asked for (`desired` or `reference`) and the one that was measured (`actual` or `feedback`). A library
would need each whole definition, so we read only that beginning.
"""

import struct

from sysid.logs.joint_states import JointState

TYPE_NAMES = ("control_msgs/msg/JointTrajectoryControllerState", "control_msgs/JointTrajectoryControllerState")
_CDR_HEADER = 4  # bytes, of which the second is 1 for little-endian


class _Fields:
    """ROS 1 packs little-endian values. CDR aligns each to its own size, and ends a string with a zero."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self._aligned = encoding == "cdr"
        self._order = ">" if self._aligned and data[1:2] == b"\0" else "<"
        self._data = data[_CDR_HEADER:] if self._aligned else data
        self._place = 0

    def values(self, code: str, count: int) -> tuple:
        size = struct.calcsize(code)
        if self._aligned and count:
            self._place += -self._place % size
        values = struct.unpack_from(f"{self._order}{count}{code}", self._data, self._place)
        self._place += size * count
        return values

    def count(self) -> int:
        return self.values("I", 1)[0]

    def text(self) -> str:
        return self.values("s", self.count())[0].rstrip(b"\0").decode()

    def point(self) -> tuple[float, ...]:
        """A JointTrajectoryPoint's positions. Velocities, accelerations, efforts and a duration follow them."""
        positions, *_ = [self.values("d", self.count()) for _ in range(4)]
        self.values("i", 2)
        return positions


def decoded_state(encoding: str, received: int, data: bytes) -> JointState | None:
    """None if the message is damaged. Its effort is left out: the controller puts its own output there."""
    fields = _Fields(data, encoding)
    try:
        if encoding == "ros1":
            fields.count()  # the sequence number
        seconds, nanoseconds = fields.values("I", 2)
        fields.text()  # the frame
        names = tuple(fields.text() for _ in range(fields.count()))
        command, position = fields.point(), fields.point()
    except (struct.error, UnicodeDecodeError):
        return None
    return JointState(seconds * 10**9 + nanoseconds, received, names, position, (), command)
