"""What mesh formats say beyond their triangles, and how their text may be saved. The oracle is a box."""

import json
import re

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from genesis_sensors.errors import FileFormatError, GenesisWarning, UnsupportedError
from genesis_sensors.loaders import load
from genesis_sensors.morphs import Mesh

BOX = trimesh.creation.box(bounds=[(0, 0, 0), (1, 2, 4)])


def far_corner(file, data, **options):
    """Where the corner (1, 2, 4) ends up, given that the opposite one is the origin."""
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    (geom,) = load(Mesh(file=file, **options)).links[0].geoms
    return 2 * geom.pose.apply(geom.shape.vertices).mean(axis=0)


def exported(kind, **options):
    data = BOX.export(file_type=kind, **options)
    return data if isinstance(data, str) else data.decode()


def dae(asset="<up_axis>Z_UP</up_axis>"):
    return re.sub("<up_axis>.*</up_axis>", asset, exported("dae"))


@pytest.mark.parametrize(
    ("asset", "corner"),
    [
        ("<up_axis>X_UP</up_axis>", (-2, -4, 1)),
        ("<up_axis>\n Y_UP </up_axis>", (1, -4, 2)),
        ("<up_axis>Z_UP</up_axis>", (1, 2, 4)),
        ("", (1, -4, 2)),
        ('<!-- <unit meter="9"/><up_axis>Y_UP</up_axis> --><unit meter="0,5"/><up_axis>Z_UP</up_axis>', (0.5, 1, 2)),
    ],
)
def test_a_dae_is_stood_up_and_then_scaled(tmp_path, asset, corner):
    assert_allclose(far_corner(tmp_path / "a.dae", dae(asset), scale=(1, 2, 3)), np.multiply(corner, (1, 2, 3)))


@pytest.mark.parametrize("asset", ["<up_axis>UP</up_axis>", '<unit meter="-1"/>', '<unit meter="inch"/>'])
def test_a_senseless_asset_is_refused(tmp_path, asset):
    with pytest.raises(FileFormatError, match=r"a.dae, line \d+: <u"):
        far_corner(tmp_path / "a.dae", dae(asset))


@pytest.mark.parametrize(
    ("addition", "name"),
    [
        ('<node><instance_geometry url="other.dae#part"/></node>', "1 broken or external surface"),
        ('<node><instance_controller url="#skin"/></node>', "<instance_controller>"),
        ("<node><skew>45 0 1 0 1 0 0</skew></node>", "<skew>"),
        ('<node><asset><unit meter="0.01"/></asset></node>', "the <unit> of a part"),
    ],
)
def test_what_a_dae_loses_is_named(tmp_path, addition, name):
    with pytest.warns(GenesisWarning, match=f"not simulated: {name}"):
        far_corner(tmp_path / "a.dae", dae().replace("</visual_scene>", addition + "</visual_scene>"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("asset", ['<unit meter="1.0"/>', '<unit meter="1,000"/>', "<up_axis>z_up</up_axis>"])
def test_a_part_of_a_dae_may_spell_the_files_unit_or_axis_another_way(tmp_path, asset):
    text = dae().replace("</visual_scene>", f"<node><asset>{asset}</asset></node></visual_scene>")
    assert_allclose(far_corner(tmp_path / "a.dae", text), (1, 2, 4))


def gltf():
    return json.loads(trimesh.exchange.gltf.export_gltf(trimesh.Scene(BOX), embed_buffers=True)["model.gltf"])


def test_what_a_gltf_loses_is_named_or_refused(tmp_path):
    file, header = tmp_path / "a.gltf", gltf() | {"extensionsUsed": ["KHR_materials_unlit"]}
    assert_allclose(far_corner(file, json.dumps(header)), (1, -4, 2))
    header["extensionsUsed"].append("KHR_physics_rigid_bodies")
    header["meshes"][0]["weights"] = [0.5]
    header["meshes"][0]["primitives"].append(header["meshes"][0]["primitives"][0] | {"mode": 6})
    with pytest.warns(GenesisWarning, match="simulated: triangle fans, morph weights, KHR_physics_rigid_bodies"):
        far_corner(file, json.dumps(header))
    with pytest.raises(UnsupportedError, match="needs the glTF extensions 'EXT_meshopt_compression'"):
        far_corner(file, json.dumps(gltf() | {"extensionsRequired": ["EXT_meshopt_compression"]}))


def test_what_an_obj_or_stl_loses_is_named(tmp_path):
    with pytest.warns(GenesisWarning, match="'surf' statements"):
        far_corner(tmp_path / "a.obj", exported("obj") + "\nsurf 0 1 0 1 1 2 3 4\n")
    whole = exported("stl_ascii")
    with pytest.warns(GenesisWarning, match="facets after the last 'endsolid'"):
        far_corner(tmp_path / "a.stl", whole + whole.partition("endsolid")[0])


@pytest.mark.parametrize(("end", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-8-sig"), ("\n", "utf-16")])
@pytest.mark.parametrize("kind", ["obj", "stl", "ply", "off", "dae"])
def test_text_from_any_system(tmp_path, kind, end, encoding):
    special = {"stl": exported("stl_ascii"), "ply": exported("ply", encoding="ascii"), "dae": dae()}
    text = special.get(kind) or exported(kind)
    assert_allclose(far_corner(tmp_path / f"a.{kind}", text.replace("\n", end).encode(encoding)), (1, 2, 4))


def test_an_indented_obj_with_tabs(tmp_path):
    text = exported("obj").replace(" ", "\t").replace("\n", "\n  ")
    assert_allclose(far_corner(tmp_path / "a.obj", text), (1, 2, 4))


def test_a_binary_ply_with_cr_in_its_header(tmp_path):
    header, end, body = BOX.export(file_type="ply").partition(b"end_header\n")
    assert_allclose(far_corner(tmp_path / "a.ply", (header + end).replace(b"\n", b"\r") + body), (1, 2, 4))


def test_a_damaged_ply_header_is_reported_with_its_line(tmp_path):
    text = exported("ply", encoding="ascii").replace("vertex_indices", "vertex indices")
    with pytest.raises(FileFormatError, match=r"a.ply, line \d+: 'property list .* is not a PLY element or property"):
        far_corner(tmp_path / "a.ply", text)
