import struct

import numpy as np
import pinocchio as pin
import pytest
from excitation_arms import crooked_arm, joint, link, write
from scipy.spatial import ConvexHull

import sysid
from sysid.excitation.collision_shapes import arm_shapes
from sysid.excitation.gaps import gap_meter
from sysid.excitation.hull import MOST_CORNERS, enclosing
from sysid.excitation.limits import envelope_of
from sysid.excitation.scene import scene_of
from sysid.robot.meshes import locate, read_vertices

TRIANGLES = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 0], [0, 2, 0], [0, 0, 3]], float).reshape(2, 3, 3)
POINTS = [" ".join(map(str, corner)) for corner in TRIANGLES.reshape(-1, 3)]
BINARY = b"solid, as some exporters begin".ljust(80) + struct.pack("<I", 2)
BINARY += b"".join(struct.pack("<12fH", 0, 0, 0, *face.ravel(), 0) for face in TRIANGLES)
COLLADA = f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="centimetre" meter="0.01"/></asset>
<library_geometries><geometry id="g"><mesh><source id="s">
<float_array id="a" count="18">{" ".join(POINTS)}</float_array>
<technique_common><accessor source="#a" count="6" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles count="2"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2 3 4 5</p></triangles>
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="w"><node id="n">
<scale>100 100 100</scale><instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""
MESHES = {
    "binary.STL": BINARY,
    "text.stl": ("solid x\r\n" + "".join(f"  vertex\t{p}\r\n" for p in POINTS) + "endsolid x").encode(),
    "coloured.obj": ("\ufeff" + "".join(f"v {p} 0.5 0.5 0.5\nvn 9 9 9\n" for p in POINTS)).encode(),
    "scaled.dae": COLLADA.encode(),
}


@pytest.mark.filterwarnings("ignore:the matrix subclass")  # inside pycollada
@pytest.mark.parametrize("name", MESHES)
def test_every_mesh_format_gives_the_same_vertices(tmp_path, name):
    (tmp_path / name).write_bytes(MESHES[name])
    np.testing.assert_allclose(read_vertices(tmp_path / name), TRIANGLES.reshape(-1, 3), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("cut.stl", BINARY[:-20]),
        ("cut.dae", COLLADA[:400].encode()),
        ("pointer.obj", b"version https://git-lfs.github.com/spec/v1\n"),
        ("short.obj", b"v 1 2\nv 1 2\nv 1 2\n"),
        ("nan.obj", b"v 1 2 nan\nv 1 2 3\nv 0 0 0\n"),
        ("other.step", b"ISO-10303-21;"),
        ("absent.stl", None),
    ],
)
def test_a_capsule_stands_in_for_a_mesh_that_cannot_be_read(tmp_path, name, data):
    if data:
        (tmp_path / name).write_bytes(data)
    parts = (
        link("base"),
        link("rod", f'<mesh filename="{name}"/>'),
        joint("j", "revolute", "base", "rod", "0 0 0", "0 1 0"),
    )
    (shape,), (note,) = arm_shapes(sysid.load_robot(write(tmp_path, *parts)))
    assert shape.guessed and shape.corners[1] == pytest.approx([0.02, 0.04, 0.24])
    assert "Capsules" in note and name in note


def test_a_package_is_found_above_the_description_or_on_the_ros_path(tmp_path, monkeypatch):
    mesh = tmp_path / "install/share/arm/meshes/a.stl"
    mesh.parent.mkdir(parents=True)
    mesh.touch()
    assert locate("package://arm/meshes/a.stl", mesh.parents[1] / "urdf") == mesh
    assert locate("package://arm/meshes/a.stl", tmp_path / "elsewhere") is None
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert locate("package://arm/meshes/a.stl", tmp_path / "elsewhere") == mesh


@pytest.mark.parametrize("sizes", [(1, 1, 1), (1, 0.1, 0.02), (1, 1, 0)], ids=["ball", "blade", "disc"])
def test_a_simplified_hull_holds_every_vertex_snugly(sizes):
    points = np.random.default_rng(0).normal(size=(1500, 3))
    points = points / np.linalg.norm(points, axis=1)[:, None] * sizes + 5
    corners = enclosing(points)
    planes = ConvexHull(corners).equations
    assert len(corners) <= MOST_CORNERS
    assert (points @ planes[:, :3].T + planes[:, 3]).max() < 1e-7
    assert np.linalg.norm(corners - 5, axis=1).max() < 1.07


def test_gaps_agree_with_pinocchio_and_are_never_wider(tmp_path):
    path = crooked_arm(tmp_path)
    robot, model = sysid.load_robot(path), pin.buildModelFromUrdf(str(path))
    geometry = pin.buildGeomFromUrdf(model, str(path), pin.COLLISION)
    envelope, order = envelope_of(robot), [robot.joint_names.index(name) for name in model.names[1:]]
    q = envelope.states(40)[0]
    with gap_meter(robot) as gauge:
        pairs = scene_of(envelope, gauge, None, ()).pairs
        gaps = gauge.gaps(pairs, q, 0.3)
    for pair in pairs:
        geometry.addCollisionPair(pin.CollisionPair(*(geometry.getGeometryId(f"{shape.name}_0") for shape in pair)))
    data, placed = model.createData(), geometry.createData()
    exact = []
    for pose in q:
        pin.computeDistances(model, data, geometry, placed, pose[order])
        exact.append([min(result.min_distance, 0.3) for result in placed.distanceResults])
    exact = np.array(exact)
    apart = exact > 0.002
    assert apart.any() and (exact < 0).any()
    assert (gaps <= np.maximum(exact, 0) + 1e-5).all()
    assert np.abs(gaps - exact)[apart].max() < 0.002
