"""Mesh files and their hulls. Oracles: the mass properties of boxes, and the radius of a sphere."""

import math

import numpy as np
import pytest
import trimesh
from loader_tools import assert_convex, link, robot
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from genesis_sensors.errors import FileFormatError, GenesisWarning, MissingFileError
from genesis_sensors.loaders import load
from genesis_sensors.loaders.mesh.files import read_visual
from genesis_sensors.model.shapes import MeshFile
from genesis_sensors.morphs import URDF, Box, Mesh

SIZE = (0.1, 0.2, 0.4)


def saved(mesh, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    mesh.export(path)
    return path


def corners(model):
    return np.vstack([geom.pose.apply(geom.shape.vertices) for geom in model.links[0].geoms])


def hull_volume(model):
    return sum(ConvexHull(geom.shape.vertices).volume for geom in model.links[0].geoms)


def bars():
    """Two bars of 0.01 m3 each, which make an L."""
    return [trimesh.creation.box(bounds=box) for box in ([(0, 0, 0), (1, 0.1, 0.1)], [(0, 0.1, 0), (0.1, 1.1, 0.1)])]


@pytest.mark.parametrize("extension", ["stl", "STL", "obj", "ply", "dae", "glb"])
def test_a_box_mesh_weighs_like_a_box(tmp_path, extension):
    file = saved(trimesh.creation.box(SIZE).subdivide().apply_translation((1, 0, 0)), tmp_path / f"box.{extension}")
    (body,) = load(Mesh(file=file, scale=(2, 1, 1), file_meshes_are_zup=True)).links
    expected = load(Box(size=(0.2, 0.2, 0.4))).links[0].inertial
    assert_allclose([body.inertial.mass, *body.inertial.com], [expected.mass, 2, 0, 0], atol=1e-4)
    assert_allclose(body.inertial.inertia, expected.inertia, atol=1e-5)
    assert len(body.geoms[0].shape.vertices) == 8
    assert_convex(body.geoms[0].shape)


def test_units_and_up_axes(tmp_path):
    glb = saved(trimesh.creation.box(SIZE), tmp_path / "box.glb")
    assert_allclose(np.ptp(corners(load(Mesh(file=glb, scale=(1, 1, 3)))), axis=0), (0.1, 0.4, 0.6), atol=1e-6)
    dae = saved(trimesh.creation.box(SIZE), tmp_path / "box.dae")
    dae.write_text(dae.read_text().replace("<up_axis>Y_UP", '<unit name="cm" meter="0.01"/><up_axis>Y_UP'))
    assert_allclose(np.ptp(corners(load(Mesh(file=dae))), axis=0), (0.001, 0.004, 0.002), atol=1e-8)
    in_urdf = load(URDF(file=robot(link("a", 1, shape=f'<mesh filename="{dae}"/>'))))  # ROS ignores the up axis
    assert_allclose(np.ptp(corners(in_urdf), axis=0), (0.001, 0.002, 0.004), atol=1e-8)


def test_a_fine_hull_is_simplified_within_the_documented_error(tmp_path):
    file = saved(trimesh.creation.icosphere(4), tmp_path / "ball.stl")
    (simple,), (full,), (coarse,) = (
        load(Mesh(file=file, **options)).links[0].geoms
        for options in ({}, {"decimate": False}, {"decimate_face_num": 60})
    )
    assert [len(geom.shape.vertices) for geom in (simple, full, coarse)] == [252, 2562, 32]
    assert -ConvexHull(simple.shape.vertices).equations[:, 3].max() > 0.98
    assert_convex(simple.shape)


def test_a_flat_mesh_is_thickened(tmp_path):
    sheet = trimesh.Trimesh([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)])
    model = load(Mesh(file=saved(sheet, tmp_path / "sheet.obj")))
    assert hull_volume(model) == pytest.approx(0.5e-3)
    assert model.links[0].inertial.mass == pytest.approx(0.3)


def test_a_concave_mesh_that_moves_is_split_unless_one_hull_is_asked_for(tmp_path):
    file = saved(trimesh.util.concatenate(bars()), tmp_path / "corner.stl")
    model = load(Mesh(file=file))
    assert hull_volume(model) == pytest.approx(0.02, rel=0.25)
    assert model.links[0].inertial.mass == pytest.approx(12)
    with pytest.warns(GenesisWarning, match=r"3\.\d times its volume.*convexify=False"):
        assert len(load(Mesh(file=file, convexify=True)).links[0].geoms) == 1
    assert len(load(Mesh(file=file, decompose_object_error_threshold=math.inf)).links[0].geoms) == 1
    assert len(load(Mesh(file=file, decompose_object_error_threshold=5)).links[0].geoms) == 1


def test_one_hull_of_an_open_bin_warns(tmp_path):
    box = trimesh.creation.box()
    box.update_faces(box.face_normals[:, 2] < 0.5)
    with pytest.warns(GenesisWarning, match="fills in its hollows"):
        load(Mesh(file=saved(box, tmp_path / "bin.stl"), convexify=True))


@pytest.mark.parametrize(
    ("outline", "width"),
    [
        ([(0.005, 0), (0.05, 0), (0.05, 0.02), (0.005, 0.02), (0.005, 0)], r"9\.9\d"),
        ([(0, 0), (0.1, 0), (0.1, 0.06), (0.08, 0.06), (0.08, 0.05), (0, 0.05)], r"159"),
    ],
)
def test_hulls_that_close_a_hole_or_a_recess_warn(outline, width, tmp_path):
    file = saved(trimesh.creation.revolve(outline, sections=32), tmp_path / "part.stl")
    with pytest.warns(GenesisWarning, match=f"close a hole {width} mm wide. With fixed=True"):
        load(Mesh(file=file))


@pytest.mark.parametrize(
    ("options", "is_exact"),
    [
        ({}, True),
        ({"convexify": False}, True),
        ({"convexify": True}, False),
        ({"merge_submeshes_for_collision": True}, False),
        ({"decompose_object_error_threshold": 0.15}, False),
        ({"decompose_nonconvex": False}, False),
    ],
)
def test_a_fixed_mesh_keeps_even_a_pinhole_unless_hulls_are_asked_for(options, is_exact, tmp_path):
    file = saved(trimesh.creation.annulus(0.001, 0.1, 0.05), tmp_path / "block.stl")
    (geom,) = load(Mesh(file=file, fixed=True, **options)).links[0].geoms
    assert geom.shape.is_exact == geom.shape.is_solid == is_exact


def test_a_fixed_convex_mesh_and_a_robots_links_stay_hulls(tmp_path):
    ring = saved(trimesh.creation.annulus(0.05, 0.1, 0.05), tmp_path / "ring.stl")
    ball = saved(trimesh.creation.icosphere(2), tmp_path / "ball.stl")
    for morph in (
        Mesh(file=ball, fixed=True),
        URDF(file=robot(link("a", 1, shape=f'<mesh filename="{ring}"/>')), fixed=True),
    ):
        assert_convex(load(morph).links[0].geoms[0].shape)
    with pytest.warns(GenesisWarning, match="decimation only simplifies hulls"):
        load(Mesh(file=ring, fixed=True, decimate=True))


def test_a_decomposition_is_tight_and_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("GENESIS_SENSORS_CACHE", str(tmp_path))
    morph = Mesh(file=saved(trimesh.util.concatenate(bars()), tmp_path / "corner.stl"), convexify=False)
    first = load(morph)
    assert hull_volume(first) == pytest.approx(0.02, rel=0.25)
    (stored,) = (tmp_path / "hulls").iterdir()
    written = stored.stat().st_mtime_ns
    assert_allclose(corners(load(morph)), corners(first))
    assert stored.stat().st_mtime_ns == written
    stored.write_text(stored.read_text()[:-9])
    assert_allclose(corners(load(morph)), corners(first))


@pytest.mark.parametrize("extension", ["obj", "glb"])
def test_a_file_of_convex_parts_keeps_them(tmp_path, extension):
    file = saved(trimesh.Scene(bars()), tmp_path / f"parts.{extension}")
    assert hull_volume(load(Mesh(file=file))) == pytest.approx(0.02)
    assert hull_volume(load(Mesh(file=file, merge_submeshes_for_collision=True, decompose_nonconvex=False))) > 0.06


def test_a_mirrored_visual_keeps_its_colour_and_winding(tmp_path):
    box = trimesh.creation.box(SIZE)
    box.visual.face_colors = (255, 0, 0, 255)
    ((shape, color),) = read_visual(MeshFile(saved(box, tmp_path / "red.glb"), np.array([-2.0, 1, 1])))
    assert color == (1, 0, 0, 1)
    assert trimesh.Trimesh(shape.vertices, shape.faces).volume == pytest.approx(2 * math.prod(SIZE))


@pytest.mark.parametrize(
    "reference",
    ["package://pkg/meshes/a.STL", "package://renamed/meshes/a.STL", "package://meshes/a.stl", "../meshes/a.STL"],
)
def test_a_urdfs_meshes_are_found_from_any_working_directory(tmp_path, reference):
    saved(trimesh.creation.box(bounds=[(0, 0, 0), (1, 1, 1)]), tmp_path / "pkg/meshes/a.STL")
    (tmp_path / "pkg/urdf").mkdir()
    file = tmp_path / "pkg/urdf/robot.urdf"
    file.write_text(robot(link("a", 1, shape=f'<mesh filename="{reference}" scale="-2 1 1"/>')))
    model = load(URDF(file=file))
    assert_allclose(corners(model).min(axis=0), (-2, 0, 0), atol=1e-9)
    assert_convex(model.links[0].geoms[0].shape)


def test_a_missing_visual_warns_and_a_missing_collision_mesh_raises(tmp_path):
    mesh, file = '<mesh filename="package://pkg/a.stl"/>', tmp_path / "robot.urdf"
    file.write_text(
        robot(link("a", 1, shape='<sphere radius="1"/>', extra=f"<visual><geometry>{mesh}</geometry></visual>"))
    )
    with pytest.warns(GenesisWarning, match="visual meshes are missing"):
        (body,) = load(URDF(file=file)).links
    assert body.visuals[0].shape is body.geoms[0].shape
    file.write_text(robot(link("a", 1, shape=mesh)))
    with pytest.raises(
        MissingFileError, match=f"line 2: the mesh .* Tried: {tmp_path}/pkg/a.stl, {tmp_path.parent}/pkg"
    ):
        load(URDF(file=file))


def test_the_urdfs_colour_wins_over_the_meshs_only_on_request(tmp_path):
    mesh = f'<mesh filename="{saved(trimesh.creation.box(), tmp_path / "a.glb")}"/>'
    visual = f'<visual><geometry>{mesh}</geometry><material><color rgba="0 1 0 1"/></material></visual>'
    text = robot(link("a", 1, extra=visual))
    colors = [load(URDF(file=text, prioritize_urdf_material=wins)).links[0].visuals[0].color for wins in (False, True)]
    assert colors == [None, (0, 1, 0, 1)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.stl", "", "holds no triangles"),
        ("a.glb", "not a mesh", "cannot be read as a mesh"),
        ("a.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.obj", "v 1 1 1\nv 1 1 1\nv 1 1 1\nf 1 2 3\n", "measures 0 m"),
        ("a.step", "", "give one of: stl"),
    ],
)
def test_bad_meshes_are_explained(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(FileFormatError, match=f"{name}.*{message}"):
        load(Mesh(file=tmp_path / name))


def test_a_file_of_many_convex_parts_keeps_them_or_says_that_it_does_not(tmp_path):
    def row_of(count):
        cubes = [trimesh.creation.box((0.01,) * 3).apply_translation((0.02 * k, 0, 0)) for k in range(count)]
        trimesh.Scene(cubes).export(file := tmp_path / f"{count}.glb")
        return load(Mesh(file=str(file), convexify=True, merge_submeshes_for_collision=False), None).links[0].geoms

    assert len(row_of(65)) == 65
    with pytest.warns(GenesisWarning) as caught:
        assert len(row_of(257)) == 1
    assert "257 convex parts" in str(caught[0].message)
