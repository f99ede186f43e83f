"""Concave polygons. Oracle: the area of their outline, which triangles that reach outside it would exceed."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from genesis_sensors.errors import FileFormatError, GenesisWarning
from genesis_sensors.loaders import load, load_stage
from genesis_sensors.loaders.mesh.polygons import triangulate
from genesis_sensors.morphs import USD, Mesh

L_SHAPE = np.array([(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)])
DART = np.array([(0, 0, 1), (2, 1, 1), (4, 0, 1), (2, 3, 1)])


def area_of(morph):
    model = load_stage(morph).models[0] if isinstance(morph, USD) else load(morph)
    shapes = [geom.shape for link in model.links for geom in link.geoms]
    assert all(shape.is_exact for shape in shapes)
    return sum(trimesh.Trimesh(shape.vertices, shape.faces).area for shape in shapes)


def rows(points, start=""):
    return "".join(f"{start}{x} {y} {z}\n" for x, y, z in points)


def usd(folder, rest=""):
    (path := folder / "floor.usda").write_text(f"""#usda 1.0
        (metersPerUnit = 1; upAxis = "Z")
        def Mesh "floor" (prepend apiSchemas = ["PhysicsCollisionAPI"]) {{
            point3f[] points = {[tuple(point) for point in np.vstack([L_SHAPE, DART]).tolist()]}
            int[] faceVertexCounts = [6, 4]
            int[] faceVertexIndices = {list(range(10))}
            {rest}
        }}""")
    return USD(file=path)


def test_the_triangles_of_random_stars_fill_them_and_face_their_way():
    random = np.random.default_rng(0)
    counts, turns = random.integers(4, 20, 100), Rotation.random(100, random_state=0)
    stars, areas = [], []
    for count, turn in zip(counts, turns):
        angles, radii = np.arange(count) * 2 * np.pi / count, random.uniform(0.1, 1, count)
        stars.append(turn.apply(np.c_[radii * np.cos(angles), radii * np.sin(angles), radii * 0]))
        areas.append(radii @ np.roll(radii, 1) * np.sin(angles[1]) / 2)
    triangles, owners = triangulate(np.vstack(stars), counts)
    mesh = trimesh.Trimesh(np.vstack(stars), triangles, process=False)
    np.testing.assert_allclose(np.bincount(owners, mesh.area_faces), areas)
    np.testing.assert_allclose(mesh.face_normals, turns.apply((0, 0, 1))[owners], atol=1e-6)


@pytest.mark.parametrize("faces", ["f 1 2 3 4 5 6\nf 7 8 9 10", "f 1/1 2/1 3/1 \\\r\n4/1 5/1 6/1 # L\r\nf -4 -3 -2 -1"])
def test_an_obj_file_may_have_concave_polygons(faces, tmp_path):
    (path := tmp_path / "floor.obj").write_bytes((rows([*L_SHAPE, *DART], "v ") + "vt 0 0\n" + faces).encode())
    assert area_of(Mesh(file=path, fixed=True)) == pytest.approx(3 + 4)


def test_a_usd_mesh_may_have_concave_polygons_and_holes(tmp_path):
    assert area_of(usd(tmp_path)) == pytest.approx(3 + 4)
    assert area_of(usd(tmp_path, "int[] holeIndices = [0]")) == pytest.approx(4)
    with pytest.raises(FileFormatError, match="holeIndices"):
        load_stage(usd(tmp_path, "int[] holeIndices = [0, 1]"))


@pytest.mark.parametrize("outline", [L_SHAPE, DART])
def test_a_concave_polygon_that_is_read_as_a_fan_warns(outline, tmp_path):
    face = " ".join(map(str, [len(outline), *range(len(outline))]))
    (path := tmp_path / "floor.off").write_text(f"OFF\n{len(outline)} 1 0\n{rows(outline)}{face}\n")
    with pytest.warns(GenesisWarning, match="fold back"):
        load(Mesh(file=path, fixed=True))
