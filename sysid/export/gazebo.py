"""What Gazebo makes of a URDF, by the rule in sdformat's `parser_urdf.cc`, which converts it."""

from sysid.errors import SysidError
from sysid.notices import Notice
from sysid.robot.formats.urdf.reader import FIXED, UrdfTree
from sysid.robot.formats.urdf.writer import WORLD
from sysid.robot.xml import number
from sysid.wording import listed


def gazebo_notices(tree: UrdfTree) -> list[str]:
    """A link other than `world` is dropped, with all beyond it, unless it or a link fixed to it has a mass."""
    masses = {tree.root: _root_mass(tree)}
    merged_into = {-1: tree.root}
    needed = set()  # by a joint that moves
    for index, body in enumerate(tree.bodies):
        carrier = merged_into[body.parent]
        moves = body.coordinate != FIXED
        link = body.link if moves or carrier == WORLD else carrier  # nothing is merged into the world
        merged_into[index] = link
        masses[link] = masses.get(link, 0.0) + body.inertial.mass
        if moves:
            needed |= {carrier, link}
    dropped = [link for link, mass in masses.items() if link in needed and link != WORLD and mass <= 0]
    if not dropped:
        return []
    words = (
        f"Gazebo drops a link that has no mass, and all beyond it. To load this there, give an <inertial> to "
        f"{listed(dropped, 6)}. That of a base changes no torque."
    )
    return [Notice("gazebo-massless", words)]


def _root_mass(tree: UrdfTree) -> float:
    """No torque depends on it, so it has not been read yet. A faulty one counts as none."""
    found = tree.xml.xpath("link[normalize-space(@name) = $root]/inertial/mass", root=tree.root)
    try:
        return number(found[0], "value", 0.0, "") if found else 0.0
    except SysidError:
        return 0.0
