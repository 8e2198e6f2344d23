"""Small arms on which to design motions."""


def link(name, geometry="", origin="0 0 0.15"):
    collision = f'<collision><origin xyz="{origin}" rpy="0.1 0 0.3"/><geometry>{geometry}</geometry></collision>'
    return (
        f'<link name="{name}"><inertial><origin xyz="0.01 0.02 0.12"/><mass value="1.2"/>'
        '<inertia ixx="0.012" iyy="0.011" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>'
        f"{collision * bool(geometry)}</link>"
    )


def joint(name, kind, parent, child, xyz, axis, reach=2.6, extra=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="0.05 0.1 0"/><axis xyz="{axis}"/>{extra}'
        f'<limit lower="{-reach}" upper="{reach}" velocity="2" effort="60"/></joint>'
    )


def write(folder, *parts):
    path = folder / "arm.urdf"
    path.write_text("\n".join(['<robot name="arm">', *parts, "</robot>"]))
    return path


def crooked_arm(folder):
    """A tree with a sliding joint, a fixed link, and one shape of each kind."""
    return write(
        folder,
        link("base", '<box size="0.3 0.3 0.1"/>', "0 0 0"),
        link("column", '<cylinder radius="0.05" length="0.26"/>'),
        link("boom", '<box size="0.06 0.05 0.26"/>'),
        link("slider", '<cylinder radius="0.02" length="0.2"/>'),
        link("ball", '<sphere radius="0.05"/>', "0 0 0"),
        link("branch", '<box size="0.03 0.03 0.28"/>'),
        joint("waist", "revolute", "base", "column", "0 0 0.04", "0 0 1"),
        joint("shoulder", "revolute", "column", "boom", "0 0 0.3", "0 1 0"),
        joint("slide", "prismatic", "boom", "slider", "0 0 0.15", "0 0.1 1", reach=0.1),
        joint("tip", "fixed", "slider", "ball", "0 0 0.3", "1 0 0"),
        joint("side", "revolute", "column", "branch", "0.12 0 0.2", "1 0.2 0"),
    )
