"""Writing the user's own MJCF again, and having MuJoCo read the result."""

import posixpath
from dataclasses import replace
from pathlib import Path

from sysid.export.own_mjcf.bodies import set_inertials, set_placement
from sysid.export.own_mjcf.editor import Editor
from sysid.export.own_mjcf.includes import files_of, way_back
from sysid.export.own_mjcf.joints import set_drives
from sysid.export.own_mjcf.servos import set_servos
from sysid.export.written import Written
from sysid.robot.formats.mjcf.document import Document
from sysid.robot.formats.mjcf.reader import read_mjcf
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot, Source


def write(robot: Robot, nominal: Robot, path: Path) -> Written:
    editor = Editor(robot.source)
    notices = set_inertials(editor, robot)
    set_placement(editor, robot, nominal)
    notices += set_servos(editor, robot, set_drives(editor, robot))
    files = files_of(editor, path)
    return files._replace(notices=[*notices, *files.notices])


def read_back(written: Written, like: Robot, path: Path) -> Robot:
    """The robot that the files describe, with the joints of `like`, whose gravity is the nominal one."""
    back = way_back(Path(like.source.mjcf_path).parent, path)
    includes = {posixpath.normpath(posixpath.join(back, key)): text for key, text in like.source.includes.items()}
    includes |= {file.name: text for file, text in written.companions.items()}
    source = Source(mjcf_path=str(path.absolute()), mjcf=written.text, includes=includes)
    document = Document(source, "the exported MJCF")
    robot = select_joints(read_mjcf(document, source), like.joint_names, like.locked)
    hides_gravity = document.root.xpath(
        "//@gravcomp | option/flag[@gravity = 'disable']"
    )  # a model file may restore it
    return replace(robot, gravity=like.gravity) if hides_gravity else robot
