"""xacro's packages and arguments. Each refusal's advice is followed, and must work."""

import re
from pathlib import Path

import pytest

from sysid import SysidError, load_robot
from sysid.robot.meshes import locate

xacrodoc = pytest.importorskip("xacrodoc")


@pytest.fixture(autouse=True)
def without_ros(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROS_PACKAGE_PATH", raising=False)
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)


def write(name, text):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def xacro(name, inside):
    return write(name, f'<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">{inside}</robot>')


def arm(mass, height=0):
    return (
        f'<link name="base"/><link name="rod"><inertial><mass value="{mass}"/></inertial></link>'
        '<joint name="swing" type="continuous"><parent link="base"/><child link="rod"/>'
        f'<origin xyz="0 0 {height}"/></joint>'
    )


def including(name, filename="$(find vendor)/urdf/part.xacro"):
    return xacro(name, f'<xacro:include filename="{filename}"/>')


def package(folder, name, mass=None):
    if name:
        write(f"{folder}/package.xml", f'<package format="3"><name>{name}</name></package>')
    if mass:
        xacro(f"{folder}/urdf/part.xacro", arm(mass))


def mass_of(path):
    return load_robot(path).bodies[0].inertial.mass


def test_each_checkout_gets_its_own_package():
    for mass in (2, 5):
        package(f"v{mass}/clone", "vendor", mass)
        assert mass_of(including(f"v{mass}/clone/top.xacro")) == mass
    with pytest.raises(SysidError, match="package 'vendor'"):
        load_robot(including("elsewhere/top.xacro"))
    with pytest.raises(xacrodoc.packages.PackageNotFoundError):
        xacrodoc.packages.get_path("vendor")


def test_a_failure_inside_an_include_does_not_misdirect_the_next_file():
    xacro("bad/inner/part.xacro", arm("${nothing}"))
    with pytest.raises(SysidError, match="nothing"):
        load_robot(including("bad/top.xacro", "inner/part.xacro"))
    xacro("good/part.xacro", arm(3))
    assert mass_of(including("good/top.xacro", "part.xacro")) == 3


@pytest.mark.parametrize(
    ("folder", "name", "variable"),
    [
        ("ws/src/repo/vendor", None, None),
        ("ws/src/repo/Vendor_Description-main", "vendor", None),
        ("ws/src/vendor/arms/description", "vendor", None),
        ("opt/deep/description", "vendor", "ROS_PACKAGE_PATH"),
        ("opt/share/vendor", "vendor", "AMENT_PREFIX_PATH"),
    ],
)
def test_packages_are_found_where_meshes_are(folder, name, variable, monkeypatch, tmp_path):
    package("ws/src/repo/cell", "cell", 9)
    package("ws/src/attic/old", "vendor", 8)
    write("ws/src/attic/COLCON_IGNORE", "")
    package(folder, name, 2)
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / "opt"))
    top = including("ws/src/repo/cell/urdf/top.xacro")
    assert mass_of(top) == 2
    assert locate("package://vendor/urdf/part.xacro", top.parent) == tmp_path / folder / "urdf/part.xacro"


def test_a_renamed_copy_without_a_manifest():
    package("download", None, 2)
    assert mass_of(including("download/urdf/top.xacro")) == 2


def test_a_missing_package_is_named_with_a_place_for_it():
    package("cell", "cell", 9)  # it has a file of the same name, which is not the one that is meant
    top = including("cell/urdf/top.xacro")
    with pytest.raises(SysidError, match="needs the ROS package 'vendor'") as refusal:
        load_robot(top)
    package(re.search(r"Put it at (.*?), or", str(refusal.value))[1], None, 2)
    assert mass_of(top) == 2


def advised_model_file(path, match):
    with pytest.raises(SysidError, match=match) as refusal:
        load_robot(path)
    return str(refusal.value).partition("\n")[2]


@pytest.mark.parametrize("mass", ["$(arg mass)", "${1 * $(arg mass)}", "${xacro.arg('mass')}"])
def test_missing_arguments_are_named_with_a_model_file(mass):
    text = advised_model_file(xacro("my arm.xacro", arm(mass, "$(arg z)")), "value for 'mass' and 'z'")
    robot = load_robot(write("arm.toml", text.replace("VALUE", "2")))
    assert robot.bodies[0].inertial.mass == robot.bodies[0].translation[2] == 2
    assert not any("xacro" in notice for notice in robot.notices)


def test_a_default_that_names_no_file_is_pointed_out():
    xacro("big.xacro", arm(7))
    top = xacro("arm.xacro", '<xacro:arg name="type" default="choose"/><xacro:include filename="$(arg type).xacro"/>')
    assert mass_of(write("arm.toml", advised_model_file(top, "type = 'choose'").replace("VALUE", "big"))) == 7


def test_an_unused_argument_gets_a_notice():
    xacro("arm.xacro", '<xacro:arg name="mass" default="1"/>' + arm("$(arg mass)"))
    robot = load_robot(write("arm.toml", 'urdf = "arm.xacro"\n[xacro]\nmas = "4"'))
    assert re.search("'mas' is unused.*Did you mean 'mass'", robot.notices[0])


def test_a_file_of_macros_is_no_robot():
    with pytest.raises(SysidError, match="only defines macros"):
        load_robot(xacro("macro.xacro", f'<xacro:macro name="arm">{arm(1)}</xacro:macro>'))
