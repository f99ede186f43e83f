"""The contents of a URDF's links: mass, collision shapes and looks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import FileFormatError, MissingFileError, warn
from ...model import shapes
from ...model.inertia import geoms_inertial, moved
from ...model.pose import Pose
from ...model.records import Geom, Inertial, Link, Visual
from ...model.shapes import MeshFile, Shape
from ...morphs import URDF
from ..mesh.colliders import ColliderMaker
from ..mesh.files import carries_colors, read_parts, upright
from ..parts import ROBOT_DENSITY, Rgba, direction, listing, rgba, turn_z_to
from ..xml_tree import Element
from .extensions import Extensions
from .packages import MeshFinder
from .parser import SHAPES, number, origin_pose, vector
from .surfaces import read_surface

_NOTICEABLE_SHARE = 0.1  # of the file's masses; estimated masses that add more give a warning
_NOTHING = 1e-9  # m; a half size under this counts as zero


class LinkReader:
    """Turns the <link>s of one file into links, reading each collision mesh once."""

    def __init__(self, morph: URDF, density: float | None, folder: Path, robot: Element, tags: Extensions) -> None:
        self._morph, self._density, self._tags = morph, density, tags
        self._mesh_finder = MeshFinder(folder, robot)
        self._collider_maker = ColliderMaker(morph)
        self._hulls: dict[tuple[Path, bytes], list[Shape]] = {}
        self._missing_visuals: dict[str, str] = {}
        self._given_mass = 0.0
        self._estimated_masses: dict[str, float] = {}
        # A colour may be defined inside one visual and used by its name in another.
        visuals = [visual for link in robot.find_all("link") for visual in link.find_all("visual")]
        materials = [*(visual.find("material") for visual in visuals), *robot.find_all("material")]
        self._colors = {m.attributes.get("name"): color for m in materials if m and (color := m.find("color"))}

    def read(self, link: Element) -> Link:
        name, given = link.attributes["name"], link.find("inertial")
        if given is not None and given.find("mass") is None:
            given = None
            if self._density is None and not self._morph.recompute_inertia:
                warn(
                    f"{link.place}: the <inertial> of link {name!r} has no <mass>, so its mass and inertia are worked "
                    "out from its shapes."
                )
        visuals = []
        if self._morph.visualization:
            visuals = [piece for visual in link.find_all("visual") for piece in self._visuals(visual)]
        has_own_mass = given is not None and not self._morph.recompute_inertia
        geoms = self._collisions(link, are_needed=self._morph.collision or not has_own_mass or not visuals)
        if given is not None and (has_own_mass or not geoms):
            inertial = _inertial(given)
            self._given_mass += inertial.mass
        else:
            inertial = geoms_inertial(geoms, self._density or ROBOT_DENSITY)
            self._estimated_masses[name] = inertial.mass
        visuals = visuals or [Visual(geom.shape, geom.pose) for geom in geoms]
        return Link(name, inertial=inertial, geoms=geoms, visuals=visuals, has_weight=self._has_weight(name))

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

    def _has_weight(self, name: str) -> bool:
        is_off = self._tags.take(self._tags.gazebo(name, "turnGravityOff"))
        return not is_off if is_off is not None else self._tags.take(self._tags.gazebo(name, "gravity")) != 0

    def _collisions(self, link: Element, are_needed: bool) -> list[Geom]:
        geoms = []
        # The material of a link without shapes is read too: it changes nothing, so it needs no warning.
        for collision in link.find_all("collision") or [link]:
            material, mixing = read_surface(link, collision, self._tags)
            if are_needed and collision is not link:
                geoms += [replace(geom, material=material, mixing=mixing) for geom in self._geoms(collision)]
        return geoms

    def _geoms(self, collision: Element) -> list[Geom]:
        element, pose, name = _shape_element(collision), origin_pose(collision), collision.attributes.get("name", "")
        if element.tag == "mesh":
            file, turn = self._mesh_file(element)
            return [Geom(hull, pose @ turn, name) for hull in self._mesh_hulls(file, element)]
        shape, turn = _primitive(element)
        is_empty = element.tag != "plane" and shape.half_size.max() < _NOTHING  # a placeholder that marks a frame
        return [] if is_empty else [Geom(_with_volume(shape), pose @ turn, name)]

    def _visuals(self, visual: Element) -> list[Visual]:
        element, pose, color = _shape_element(visual), origin_pose(visual), self._color(visual.find("material"))
        if element.tag != "mesh":
            shape, turn = _primitive(element)
            return [Visual(shape, pose @ turn, color)]
        try:
            file, turn = self._mesh_file(element)
        except MissingFileError as error:
            self._missing_visuals.setdefault(element.attributes["filename"], str(error))
            return []
        keeps_own_colors = carries_colors(file.path) and not self._morph.prioritize_urdf_material
        return [Visual(file, pose @ turn, None if keeps_own_colors else color)]

    def _color(self, material: Element | None) -> Rgba | None:
        color = material and (material.find("color") or self._colors.get(material.attributes.get("name")))
        return rgba(vector(color, "rgba", (1, 1, 1, 1))) if color else None

    def _mesh_file(self, element: Element) -> tuple[MeshFile, Pose]:
        path = self._mesh_finder.find(element.attributes["filename"], element.place)
        return upright(path, vector(element, "scale", (1, 1, 1)), self._morph.file_meshes_are_zup)

    def _mesh_hulls(self, file: MeshFile, element: Element) -> list[Shape]:
        key = (file.path, file.scale.tobytes())
        if key not in self._hulls:
            try:
                self._hulls[key] = self._collider_maker.of_parts(read_parts(file), str(file.path))
            except FileFormatError as error:
                raise FileFormatError(f"{element.place}: {error}") from error
        return self._hulls[key]


def _shape_element(holder: Element) -> Element:
    return next(child for child in holder.find_all("geometry")[0].children if child.tag in SHAPES)


def _primitive(element: Element) -> tuple[Shape, Pose]:
    if element.tag == "plane":
        return shapes.plane(), turn_z_to(
            direction(vector(element, "normal", (0, 0, 1)), f"{element.place}: the plane's normal")
        )
    if element.tag == "box":
        return shapes.box(vector(element, "size")), Pose()
    if element.tag == "sphere":
        return shapes.sphere(*vector(element, "radius")), Pose()
    if element.tag == "drake:ellipsoid":
        return shapes.ellipsoid([vector(element, name)[0] for name in "abc"]), Pose()
    make = shapes.cylinder if element.tag == "cylinder" else shapes.capsule
    return make(*vector(element, "radius"), *vector(element, "length")), Pose()


def _with_volume(shape: Shape) -> Shape:
    """Give a sheet or a line a little thickness."""
    return Shape(shape.type, np.where(shape.half_size >= _NOTHING, shape.half_size, 1e-4 * shape.half_size.max()))


def _inertial(inertial: Element) -> Inertial:
    names = ("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz")
    inertia = np.array([[number(inertial.find("inertia"), name) or 0.0 for name in row] for row in names])
    mass = number(inertial.find("mass"), "value") or 0.0
    return moved(Inertial(mass, np.zeros(3), inertia), origin_pose(inertial))
