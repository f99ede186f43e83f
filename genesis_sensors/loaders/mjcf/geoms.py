"""An MJCF model's geoms, as collision shapes and as looks."""

import math
from typing import Any

import numpy as np
from mujoco import mjtFricMix, mjtGeom

from ...errors import FileFormatError, UnsupportedError
from ...materials import ContactMaterial
from ...model import shapes
from ...model.pose import Pose
from ...model.records import Geom, GeomPair, Mix, Mixing, Visual
from ...model.shapes import GeomType, Shape
from ...morphs import MJCF
from ..mesh.colliders import ColliderMaker
from ..parts import Rgba, rgba
from .compiled import colliding_geoms, is_disabled, is_overridden, word
from .parser import UNSET_FRICTION, UNSET_RGBA
from .softness import SoftnessReader

_LAST_VISIBLE_GROUP = 2  # MuJoCo draws groups 0 to 2 by default
_MIXES = {"max": Mix.USUAL, "min": Mix.MIN, "geometric": Mix.GEOMETRIC}


class GeomReader:
    """Reads the geoms of one compiled model, making each mesh's hull once."""

    def __init__(self, model: Any, morph: MJCF, soft: SoftnessReader, source: str) -> None:
        self._model, self._morph, self._soft, self._source = model, morph, soft, source
        self._collider_maker = ColliderMaker(morph)
        self._hulls: dict[int, list[Shape]] = {}
        self._collides = colliding_geoms(model)

    def read(self, body: int) -> tuple[list[Geom], list[Visual]]:
        model, geoms, visuals = self._model, [], []
        for index in np.flatnonzero(model.geom_bodyid == body).tolist():
            shape, pose = self._shape(index)
            if shape.type == GeomType.PLANE and body == 0 and self._morph.exclude_ground_plane:
                continue
            if self._collides[index]:
                geoms += [self._geom(index, piece, pose) for piece in self._convex_pieces(index, shape)]
            color = self._color(index)
            if model.geom_group[index] <= _LAST_VISIBLE_GROUP and (color is None or color[3] > 0):
                visuals.append(Visual(shape, pose, color))
        return geoms, visuals or [Visual(geom.shape, geom.pose) for geom in geoms]

    def pairs(self) -> list[GeomPair]:
        model, pairs = self._model, []
        for index in range(0 if is_disabled(model, "contact") else model.npair):
            first, second = (model.geom(side[index]).name for side in (model.pair_geom1, model.pair_geom2))
            given = model.opt.o_friction if is_overridden(model) else model.pair_friction[index]
            frictions = _checked(given[[0, 2, 3]] * (model.pair_dim[index] >= np.array([3, 4, 6])), self._source)
            names = "friction", "torsional_friction", "rolling_friction"
            spring = self._soft.of_pair(index)
            material = ContactMaterial(**dict(zip(names, frictions)), **(vars(spring) if spring else {}))
            pairs.append(GeomPair((first, second), material))
        return pairs

    def _geom(self, index: int, shape: Shape, pose: Pose) -> Geom:
        model = self._model
        contype, conaffinity = (int(mask[index]) & 0xFFFFFFFF for mask in (model.geom_contype, model.geom_conaffinity))
        given = model.opt.o_friction[[0, 2, 3]] if is_overridden(model) else model.geom_friction[index]
        friction, torsional, rolling = _checked(given, self._subject(index))
        material = None if friction == UNSET_FRICTION else ContactMaterial(friction=friction)
        rule, priority, condim = _MIXES[word(mjtFricMix(model.opt.fricmix))], model.geom_priority, model.geom_condim
        mixing = Mixing(
            rule, Mix.USUAL, int(priority[index]), int(condim[index]), torsional, rolling, self._soft.of_geom(index)
        )
        return Geom(shape, pose, model.geom(index).name, material, contype, conaffinity, mixing=mixing)

    def _color(self, index: int) -> Rgba | None:
        color, material = rgba(self._model.geom_rgba[index]), self._model.geom_matid[index]
        if color == UNSET_RGBA and material >= 0:
            color = rgba(self._model.mat_rgba[material])
        return None if color == UNSET_RGBA else color

    def _convex_pieces(self, index: int, shape: Shape) -> list[Shape]:
        if shape.type != GeomType.MESH:
            return [shape]
        mesh = int(self._model.geom_dataid[index])
        if mesh not in self._hulls:
            self._hulls[mesh] = self._collider_maker.of_mesh(shape, self._subject(index))
        return self._hulls[mesh]

    def _shape(self, index: int) -> tuple[Shape, Pose]:
        model = self._model
        size, pose = model.geom_size[index], Pose(np.array(model.geom_pos[index]), np.array(model.geom_quat[index]))
        match mjtGeom(model.geom_type[index]):
            case mjtGeom.mjGEOM_PLANE:
                return shapes.plane(), pose
            case mjtGeom.mjGEOM_SPHERE:
                return shapes.sphere(size[0]), pose
            case mjtGeom.mjGEOM_CAPSULE:
                return shapes.capsule(size[0], 2 * size[1]), pose
            case mjtGeom.mjGEOM_CYLINDER:
                return shapes.cylinder(size[0], 2 * size[1]), pose
            case mjtGeom.mjGEOM_ELLIPSOID:
                return shapes.ellipsoid(size), pose
            case mjtGeom.mjGEOM_BOX:
                return shapes.box(2 * size), pose
            case mjtGeom.mjGEOM_MESH:
                return self._mesh(model.geom_dataid[index]), pose
            case mjtGeom.mjGEOM_HFIELD:
                return self._height_field(index, pose)
        raise UnsupportedError(
            f"{self._subject(index)} is a signed distance field, which is not simulated; use a mesh."
        )

    def _mesh(self, mesh: int) -> Shape:
        model = self._model
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        return shapes.mesh(vertices, model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]])

    def _height_field(self, index: int, pose: Pose) -> tuple[Shape, Pose]:
        field = self._model.hfield(int(self._model.geom_dataid[index]))
        half_x, half_y, height, _ = field.size
        heights = field.data.T * height
        cell_x, cell_y = 2 * np.array([half_x, half_y]) / (np.array(heights.shape) - 1)
        if not math.isclose(cell_x, cell_y, rel_tol=1e-6):
            raise UnsupportedError(
                f"{self._subject(index)} is a height field with cells of {cell_x:g} by {cell_y:g} m; make them square."
            )
        return shapes.terrain(heights, float(cell_x)), pose @ Pose(np.array([-half_x, -half_y, 0.0]))

    def _subject(self, index: int) -> str:
        return f"{self._source}: geom {self._model.geom(index).name or index!r}"


def _checked(frictions: Any, subject: str) -> list[float]:
    for friction in frictions:
        if not 0 <= friction < math.inf:
            raise FileFormatError(f"{subject} has the friction {friction}; give 0 or more.")
    return frictions.tolist()
