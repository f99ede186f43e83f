"""Opening a USD stage, and reading checked values from its prims in metres, kilograms and Z up."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from ...common.validation import brief
from ...errors import FileFormatError, UnsupportedError
from ...model.pose import Array, Pose, matrix_to_quat
from ..files import MAX_MESH_BYTES, find_file, read_bytes
from ..parts import turn_z_to
from ..xml_tree import MAX_DEPTH

START = Usd.TimeCode.EarliestTime()

_LARGEST = 1e12  # stages write "no limit" as the largest float, so what lies beyond this is infinite or refused

# Schemas that bring another with them. USD knows that only where their plugin is installed.
_INCLUDED = {
    "NewtonArticulationRootAPI": "PhysicsArticulationRootAPI",
    "NewtonCollisionAPI": "PhysicsCollisionAPI",
    "NewtonMeshCollisionAPI": "PhysicsCollisionAPI",
    "NewtonSDFCollisionAPI": "PhysicsCollisionAPI",
    "NewtonMassAPI": "PhysicsMassAPI",
    "NewtonMaterialAPI": "PhysicsMaterialAPI",
}


class StageReader:
    """An open stage. `length` and `mass` are its units in m and kg; `to_world` (4, 4) also turns it upright.

    `used` holds, by prim path, the properties that were asked for. `overruled` holds those that lost to another.
    """

    def __init__(self, file: str) -> None:
        self.source = file
        self.stage = _open(find_file(file))
        self.length = UsdGeom.GetStageMetersPerUnit(self.stage)
        self.mass = UsdPhysics.GetStageKilogramsPerUnit(self.stage)
        up_axis = UsdGeom.GetStageUpAxis(self.stage)
        for name, unit in (("metersPerUnit", self.length), ("kilogramsPerUnit", self.mass)):
            if not 1e-9 <= unit <= 1e9:
                raise FileFormatError(f"{file}: {name} is {unit}; give a positive number from 1e-9 to 1e9, such as 1.")
        if up_axis not in ("Y", "Z"):
            raise FileFormatError(f'{file}: upAxis is {up_axis!r}; give "Y" or "Z".')
        self.upright = turn_z_to([0, 1, 0]).rotation.T if up_axis == "Y" else np.eye(3)
        self.to_world = np.eye(4)
        self.to_world[:3, :3] = self.upright * self.length
        self.transforms = UsdGeom.XformCache(START)
        self.used: dict[str, set[str]] = {}
        self.overruled: set[tuple[str, str]] = set()

    def prims(self) -> list["Prim"]:
        return [Prim(prim, self) for prim in self.stage.Traverse(Usd.TraverseInstanceProxies())]


def _open(path: Path) -> Any:
    data = read_bytes(path, MAX_MESH_BYTES)
    _check_text(path, data)
    if data.startswith(b"#usda"):
        characters = np.frombuffer(data, np.uint8)
        brackets = characters[np.isin(characters, list(b"([{}])"))]
        if np.cumsum(np.where(np.isin(brackets, list(b"([{")), 1, -1)).max(initial=0) > MAX_DEPTH:
            raise FileFormatError(f"{path} is nested more than {MAX_DEPTH} deep, which is the limit.")
    stage = Usd.Stage.Open(str(path))
    for layer in stage.GetUsedLayers():  # USD would go on using a layer that is still in memory from an earlier load
        if not layer.anonymous and not layer.dirty:
            layer.Reload()
    for error in stage.GetCompositionErrors():
        if (named := re.search("@([^@]+)@", str(error))) and os.path.isfile(named[1]):
            _check_text(Path(named[1]), read_bytes(Path(named[1]), MAX_MESH_BYTES))
        raise FileFormatError(f"{path}: a part of the stage is missing. {str(error).strip()}")
    return stage


def _check_text(path: Path, data: bytes) -> None:
    """USD's parser refuses these files without saying why."""
    if re.match(rb"#usda[^\r\n]*\r(?!\r*\n)", data):
        raise FileFormatError(f"{path} ends its lines with CR alone, which USD cannot read; save it with LF or CRLF.")
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        raise FileFormatError(f"{path} starts with a byte order mark, which USD cannot read; save it as plain UTF-8.")


class Prim:
    """A prim whose attributes are read by name, so that NVIDIA's schemas need no plugin."""

    def __init__(self, usd: Any, reader: StageReader) -> None:
        self.usd, self.reader = usd, reader
        self.path, self.name, self.type = str(usd.GetPath()), str(usd.GetName()), str(usd.GetTypeName())
        applied = [*usd.GetPrimTypeInfo().GetAppliedAPISchemas(), *usd.GetAppliedSchemas()]
        self.schemas: list[str] = list(dict.fromkeys([*applied, *filter(None, map(_INCLUDED.get, applied))]))

    @property
    def place(self) -> str:
        return f"{self.reader.source}: {self.path}"

    def reject(self, reason: str) -> NoReturn:
        raise FileFormatError(f"{self.place} {reason}.")

    def refuse(self, feature: str) -> NoReturn:
        raise UnsupportedError(f"{self.place} has {feature}, which is not simulated; remove it from the stage.")

    def is_authored(self, name: str) -> bool:
        attribute = self.usd.GetAttribute(name)
        return bool(attribute and attribute.HasAuthoredValue())

    def use(self, *names: str) -> None:
        """Count properties as dealt with, so that no warning names them."""
        self.reader.used.setdefault(self.path, set()).update(names)

    def value(self, name: str, default: Any = None) -> Any:
        self.use(name)
        attribute = self.usd.GetAttribute(name)
        value = attribute.Get(START) if attribute else None
        return default if value is None else value

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """A token. The first choice is the default."""
        value = self.value(name, choices[0])
        if not isinstance(value, str) or value not in choices:
            self.reject(f"has {name} = {brief(value)}; give one of: {', '.join(choices)}")
        return value

    def array(self, name: str, shape: tuple[int, ...], default: Any = 0.0, *, unbounded: bool = False) -> Array:
        """Numbers of the given shape, where -1 is any length. If `unbounded`, huge values come back as infinite."""
        value = self.value(name, np.full(np.maximum(shape, 0).astype(int), default))
        if hasattr(value, "GetImaginary"):
            value = [value.GetReal(), *value.GetImaginary()]
        try:
            numbers = np.array(value, dtype=float).reshape(shape)
        except (TypeError, ValueError):
            self.reject(f"has {name} = {brief(value)}, which is of the wrong type")
        is_huge = np.abs(numbers) > _LARGEST
        if np.isnan(numbers).any() or (is_huge.any() and not unbounded):
            self.reject(f"has {name} = {brief(value)}; give finite numbers under {_LARGEST:g}")
        return np.where(is_huge, np.copysign(math.inf, numbers), numbers)

    def number(self, name: str, default: float = 0.0, *, unbounded: bool = False) -> float:
        return float(self.array(name, (), default, unbounded=unbounded))

    def amount(self, name: str, default: float = 0.0, *, unbounded: bool = False) -> float:
        """A number that cannot be negative."""
        number = self.number(name, default, unbounded=unbounded)
        if number < 0:
            self.reject(f"has {name} = {number:g}; give 0 or more")
        return number

    def first_amount(self, units: dict[str, float]) -> float | None:
        """An amount that has several names, each with its unit. The first that is authored holds."""
        amounts = {name: self.amount(name) * unit for name, unit in units.items() if self.is_authored(name)}
        first = next(iter(amounts.values()), None)
        for name, amount in amounts.items():
            if not math.isclose(amount, first or 0.0, rel_tol=1e-5):
                self.reader.overruled.add((self.path, name))
        return first

    def rotation(self, name: str) -> Array:
        """The matrix of a quaternion. USD writes zeros for none."""
        quat = self.array(name, (4,))
        return Pose(quat=quat / np.linalg.norm(quat)).rotation if quat.any() else np.eye(3)

    def targets(self, name: str) -> list["Prim"]:
        self.use(name)
        relationship = self.usd.GetRelationship(name)
        paths = relationship.GetTargets() if relationship else []
        prims = [self.reader.stage.GetPrimAtPath(path) for path in paths]
        for path, prim in zip(paths, prims):
            if not prim:
                self.reject(f"has {name} = <{path}>, but there is no such prim")
        return [Prim(prim, self.reader) for prim in prims]

    def target(self, name: str) -> "Prim | None":
        targets = self.targets(name)
        if len(targets) > 1:
            self.reject(f"has {len(targets)} prims as {name}; give one")
        return targets[0] if targets else None

    def instances(self, schema: str) -> list[str]:
        """The names under which a schema is applied, such as "rotX" for PhysicsDriveAPI:rotX."""
        return [applied.partition(":")[2] for applied in self.schemas if applied.startswith(f"{schema}:")]

    def subtree(self) -> list["Prim"]:
        """This prim, then all below it."""
        prims = Usd.PrimRange(self.usd, Usd.TraverseInstanceProxies(Usd.PrimIsActive))
        return [Prim(prim, self.reader) for prim in prims]

    def lineage(self) -> Iterator["Prim"]:
        """This prim, then its ancestors."""
        usd = self.usd
        while not usd.IsPseudoRoot():
            yield Prim(usd, self.reader)
            usd = usd.GetParent()

    def to_world(self) -> Array:
        """The matrix (4, 4) from this prim's coordinates to the world's metres, scale and shear included."""
        matrix = self.reader.to_world @ np.array(self.reader.transforms.GetLocalToWorldTransform(self.usd)).T
        if not np.abs(matrix).max() < _LARGEST or np.linalg.svd(matrix[:3, :3], compute_uv=False)[2] < 1e-12:
            self.reject("has a transform that is not finite, or a scale of 0")
        return matrix


def unscaled(matrix: Array) -> Array:
    """The rotation or mirroring (3, 3) that is nearest to a transform."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    return left @ right


def rigid_part(matrix: Array) -> Pose:
    """The frame of a transform (4, 4) without scale and shear. A mirror is undone along the axis it turns most."""
    rotation = unscaled(matrix)
    if np.linalg.det(rotation) < 0:
        rotation[:, np.argmin(np.diag(rotation))] *= -1
    return Pose(np.array(matrix[:3, 3]), matrix_to_quat(rotation))


def in_frame(frame: Pose, matrix: Array) -> Array:
    """A transform (4, 4) into the world, as one into `frame`."""
    local = np.eye(4)
    local[:3, :3], local[:3, 3] = frame.rotation.T @ matrix[:3, :3], frame.inverse().apply(matrix[:3, 3])
    return local
