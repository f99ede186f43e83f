"""The contents of a URDF's links: mass, collision shapes and looks."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import FileFormatError, MissingFileError, warn
from ...model import shapes
from ...model.inertia import geoms_inertial, moved
from ...model.pose import Array, Pose
from ...model.records import Geom, Inertial, Link, Visual
from ...model.shapes import MeshFile, Shape
from ...morphs import URDF
from ..files import find_mesh
from ..mesh.files import carries_colors, read_parts, upright
from ..mesh.hulls import HullMaker
from ..parts import ROBOT_DENSITY, Rgba, direction, listing, rgba, turn_z_to
from ..xml_tree import Element
from .parser import SHAPES

_NOTICEABLE_SHARE = 0.1
_NOTHING = 1e-9  # m


def origin_pose(matrix: Array | None) -> Pose:
    return Pose() if matrix is None else Pose.from_matrix(matrix)


class LinkReader:
    """Turns the `yourdfpy.Link`s of one file into links, reading each collision mesh once."""

    def __init__(self, morph: URDF, density: float | None, folder: Path, robot: Any) -> None:
        self._morph, self._density, self._folder = morph, density, folder
        self._hull_maker = HullMaker(morph)
        self._hulls: dict[tuple[Path, bytes], list[Shape]] = {}
        self._missing_visuals: dict[str, str] = {}
        self._given_mass = 0.0
        self._estimated_masses: dict[str, float] = {}
        # A colour may be defined inside one visual and used by its name in another.
        materials = [visual.material for link in robot.links for visual in link.visuals] + robot.materials
        self._colors = {material.name: material.color for material in materials if material and material.color}

    def read(self, link: Any, element: Element) -> Link:
        visuals = []
        if self._morph.visualization:
            for visual, child in zip(link.visuals, element.find_all("visual")):
                visuals += self._visuals(visual, _shape_element(child))
        has_own_mass = link.inertial is not None and not self._morph.recompute_inertia
        geoms = []
        if self._morph.collision or not has_own_mass or not visuals:
            for collision, child in zip(link.collisions, element.find_all("collision")):
                geoms += self._geoms(collision, _shape_element(child))
        if has_own_mass or (link.inertial is not None and not geoms):
            inertial = _inertial(link.inertial)
            self._given_mass += inertial.mass
        else:
            inertial = geoms_inertial(geoms, self._density or ROBOT_DENSITY)
            self._estimated_masses[link.name] = inertial.mass
        visuals = visuals or [Visual(geom.shape, geom.pose) for geom in geoms]
        return Link(link.name, inertial=inertial, geoms=geoms, visuals=visuals)

    def warn_of_gaps(self, source: str) -> None:
        """Say what the file lacked: visual meshes, and masses whose estimates change the robot's noticeably."""
        estimated = sum(self._estimated_masses.values())
        is_asked_for = self._density is not None or self._morph.recompute_inertia
        if not is_asked_for and 0 < self._given_mass * _NOTICEABLE_SHARE < estimated:
            warn(
                f"{source}: {listing(name for name, mass in self._estimated_masses.items() if mass)} have no "
                f"<inertial>, so their shapes add {estimated:.3g} kg to the file's {self._given_mass:.3g} kg. "
                "Give them one, or set their density with materials.Rigid(rho=...)."
            )
        if self._missing_visuals:
            first = next(iter(self._missing_visuals.values()))
            warn(f"{source}: visual meshes are missing and are not drawn: {listing(self._missing_visuals)}. {first}")

    def _geoms(self, collision: Any, element: Element) -> list[Geom]:
        pose, name = origin_pose(collision.origin), collision.name or ""
        if element.tag == "mesh":
            file, turn = self._mesh_file(collision.geometry.mesh, element)
            return [Geom(hull, pose @ turn, name) for hull in self._mesh_hulls(file, element)]
        shape, turn = _primitive(collision.geometry, element)
        is_empty = element.tag != "plane" and shape.half_size.max() < _NOTHING  # a placeholder that marks a frame
        return [] if is_empty else [Geom(_with_volume(shape), pose @ turn, name)]

    def _visuals(self, visual: Any, element: Element) -> list[Visual]:
        pose, color = origin_pose(visual.origin), self._color(visual.material)
        if element.tag != "mesh":
            shape, turn = _primitive(visual.geometry, element)
            return [Visual(shape, pose @ turn, color)]
        try:
            file, turn = self._mesh_file(visual.geometry.mesh, element)
        except MissingFileError as error:
            self._missing_visuals.setdefault(visual.geometry.mesh.filename, str(error))
            return []
        keeps_own_colors = carries_colors(file.path) and not self._morph.prioritize_urdf_material
        return [Visual(file, pose @ turn, None if keeps_own_colors else color)]

    def _color(self, material: Any) -> Rgba | None:
        color = material and (material.color or self._colors.get(material.name))
        return rgba(color.rgba) if color else None

    def _mesh_file(self, mesh: Any, element: Element) -> tuple[MeshFile, Pose]:
        path = find_mesh(mesh.filename, self._folder, element.place)
        return upright(path, np.ones(3) if mesh.scale is None else mesh.scale, self._morph.file_meshes_are_zup)

    def _mesh_hulls(self, file: MeshFile, element: Element) -> list[Shape]:
        key = (file.path, file.scale.tobytes())
        if key not in self._hulls:
            try:
                self._hulls[key] = self._hull_maker.of_parts(read_parts(file), str(file.path))
            except FileFormatError as error:
                raise FileFormatError(f"{element.place}: {error}") from error
        return self._hulls[key]


def _shape_element(holder: Element) -> Element:
    return next(child for child in holder.find_all("geometry")[0].children if child.tag in SHAPES)


def _primitive(geometry: Any, element: Element) -> tuple[Shape, Pose]:
    if element.tag == "plane":
        return shapes.plane(), turn_z_to(direction(geometry.box.size, f"{element.place}: the plane's normal"))
    if element.tag == "box":
        return shapes.box(geometry.box.size), Pose()
    if element.tag == "sphere":
        return shapes.sphere(geometry.sphere.radius), Pose()
    make = shapes.capsule if element.tag == "capsule" else shapes.cylinder
    return make(geometry.cylinder.radius, geometry.cylinder.length), Pose()


def _with_volume(shape: Shape) -> Shape:
    """Give a sheet or a line a little thickness."""
    return Shape(shape.type, np.where(shape.half_size >= _NOTHING, shape.half_size, 1e-4 * shape.half_size.max()))


def _inertial(inertial: Any) -> Inertial:
    inertia = np.zeros((3, 3)) if inertial.inertia is None else inertial.inertia
    return moved(Inertial(inertial.mass, np.zeros(3), inertia), origin_pose(inertial.origin))
