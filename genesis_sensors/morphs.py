"""What an entity is: a shape or a file, and where it starts."""

import math
import os
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, Strict, StrictBool, model_validator

from .common.passed_over import AboveZero, Record, Switch
from .common.validation import Count, NonNegative, Number, Options, Positive, PositiveCount, Vector3, Vector4, brief
from .errors import UnsupportedError

__all__ = [
    "MJCF",
    "URDF",
    "USD",
    "Box",
    "Capsule",
    "Cylinder",
    "Ellipsoid",
    "Mesh",
    "Morph",
    "Plane",
    "Sphere",
    "Terrain",
]

_Level = Annotated[Count, Field(le=8)]

# Options that only tune Genesis's own algorithms or textures. They are accepted, so that its scripts run.
# A morph that has a use for one takes it out of its own list.
PASSED_OVER = {
    "align": StrictBool | None,
    "batch_fixed_verts": StrictBool,
    "coacd_options": Record,
    "decimate_aggressiveness": _Level,
    "group_by_material": StrictBool,
    "is_free": Switch,
    "parse_glb_with_trimesh": Switch,
    "plane_size": tuple[AboveZero, AboveZero],
    "requires_jac_and_IK": Switch,
    "tile_size": tuple[AboveZero, AboveZero],
    "uv_scale": AboveZero,
    "watertighten": _Level | None,
}

# Options of Genesis that are refused when they are switched on, each with what to do in its place.
REFUSED = {
    "enable_custom_vverts": "visual meshes are rigid; leave it out",
    "links_collision_options": "mesh options hold for the whole file; give them to the morph",
    "parse_glb_with_zup": "give file_meshes_are_zup=False for a mesh whose Y axis points up",
    "xacro_args": "run xacro first, and load the URDF that it writes",
}

_GENERATOR_OPTIONS = (
    "n_subterrains",
    "subterrain_size",
    "subterrain_types",
    "subterrain_parameters",
    "seed",
    "randomize",
)


def normalized(vector: tuple[float, ...]) -> tuple[float, ...]:
    """The unit vector along it, for an option that is a direction or a quaternion."""
    length = math.hypot(*vector)
    if not 1e-12 < length < math.inf:
        raise ValueError("it has no direction; give a vector of about unit length")
    return tuple(component / length for component in vector)


def _path_as_text(file: Any) -> Any:
    return os.fspath(file) if isinstance(file, os.PathLike) else file


def _one_factor(scale: Any) -> Any:
    if not isinstance(scale, list):
        return scale
    if len(scale) != 3 or any(factor != scale[0] for factor in scale):
        raise ValueError("only a Mesh can be scaled differently along each axis; give one number")
    return scale[0]


def _three_factors(scale: Any) -> Any:
    return scale if isinstance(scale, list) else [scale] * 3


def _height_grid(rows: Any) -> np.ndarray:
    try:
        grid = np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("give rows of numbers, all of one length") from None
    if grid.ndim != 2 or min(grid.shape) < 2:
        raise ValueError(f"its shape is {grid.shape}; give a 2-D array of at least 2 x 2 heights")
    if not np.isfinite(grid).all():
        raise ValueError(f"entry {np.argwhere(~np.isfinite(grid))[0].tolist()} is not finite")
    grid.flags.writeable = False
    return grid


def _passed_over_but(*names: str) -> dict[str, Any]:
    return {name: kind for name, kind in PASSED_OVER.items() if name not in names}


def _is_other_grid(option: Any, rows: int, columns: int) -> bool:
    return isinstance(option, tuple) and [len(row) for row in option] != [columns] * rows


_Factor = Annotated[Number, Field(ge=1e-6, le=1e6)]
_Mask = Annotated[Count, Field(le=0xFFFFFFFF)]
_Size = tuple[Positive, Positive, Positive]
_Threshold = Annotated[float, Strict(), Field(ge=0)]  # may be infinite


class Morph(Options):
    """The options that all morphs share.

    Attributes:
        pos: Where the entity starts (m). A file's own root poses are moved by it.
        euler: Its orientation, in degrees about the fixed x, then y, then z axis.
        quat: Its orientation as (w, x, y, z), in place of `euler`.
        offset_pos, offset_euler, offset_quat: Move a root link's shapes, mass, joints and children within that link's
            frame, in the same units. Poses that are read and set remain those of the frame.
        visualization: Whether it is drawn.
        collision: Whether it touches anything.
        contype, conaffinity: Two shapes may touch when the `contype` of either shares a bit with the `conaffinity`
            of the other. None keeps what an MJCF file says, and is otherwise 0xFFFF.
        contact_report: Whether contact bindings may take its links as sensors.
    """

    _passed_over = PASSED_OVER

    pos: Vector3 = (0.0, 0.0, 0.0)
    euler: Vector3 | None = None
    quat: Annotated[Vector4, AfterValidator(normalized)] | None = None
    offset_pos: Annotated[Vector3, BeforeValidator(lambda pos: (0, 0, 0) if pos is None else pos)] = (0.0, 0.0, 0.0)
    offset_euler: Vector3 | None = None
    offset_quat: Annotated[Vector4, AfterValidator(normalized)] | None = None
    visualization: StrictBool = True
    collision: StrictBool = True
    contype: _Mask | None = None
    conaffinity: _Mask | None = None
    contact_report: StrictBool = True

    @model_validator(mode="before")
    @classmethod
    def _sort_out_foreign_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name, advice in REFUSED.items():
            if options.get(name):
                raise UnsupportedError(f"{cls.__name__}({name}={brief(options[name])}) is not supported: {advice}.")
        return {name: value for name, value in options.items() if name not in REFUSED}

    @model_validator(mode="after")
    def _check_shared_options(self) -> "Morph":
        if self.euler is not None and self.quat is not None:
            raise ValueError("euler and quat are the same orientation; give one of them")
        if self.offset_euler is not None and self.offset_quat is not None:
            raise ValueError("offset_euler and offset_quat are the same orientation; give one of them")
        if not self.visualization and not self.collision:
            raise ValueError("with visualization=False and collision=False nothing is left; keep one of them")
        return self


class Primitive(Morph):
    """One shape, centred on the link's origin. It moves freely unless it is `fixed`."""

    fixed: StrictBool = False


class Plane(Primitive):
    """An endless ground through `pos`. `normal` is in the entity's frame.

    Attributes:
        plane_size: The size (m) of the rectangle that is drawn around `pos`. If both are 1000 or more, the whole plane
            is drawn. It collides everywhere.
        tile_size: The size (m), along the world's x and y, of a block of 4 x 4 of the squares that cameras draw on it.
    """

    _passed_over = _passed_over_but("plane_size", "tile_size")

    plane_size: tuple[AboveZero, AboveZero] = (1e3, 1e3)
    tile_size: tuple[AboveZero, AboveZero] = (1.0, 1.0)
    fixed: StrictBool = True
    normal: Annotated[Vector3, AfterValidator(normalized)] = (0.0, 0.0, 1.0)

    @model_validator(mode="after")
    def _stays_fixed(self) -> "Plane":
        if not self.fixed:
            raise ValueError("fixed=False: an endless plane cannot move; use a Box")
        return self


class Box(Primitive):
    """A box, given by `size` (m) and `pos`, or by its `lower` and `upper` corners."""

    size: _Size | None = None
    lower: Vector3 | None = None
    upper: Vector3 | None = None

    @model_validator(mode="after")
    def _size_or_corners(self) -> "Box":
        if self.size is not None and self.lower is None and self.upper is None:
            return self
        if self.lower is None or self.upper is None or self.size is not None or any(self.pos):
            raise ValueError(
                f"size={self.size}, pos={self.pos}, lower={self.lower} and upper={self.upper}: "
                "give either size and pos, or lower and upper"
            )
        if any(low >= high for low, high in zip(self.lower, self.upper)):
            raise ValueError(f"upper={self.upper} must exceed lower={self.lower} along every axis")
        return self


class Sphere(Primitive):
    """A ball of the given `radius` (m)."""

    radius: Positive = 0.5


class Capsule(Primitive):
    """A cylinder along z with a half ball on each end. `height` (m) is the cylinder's, without the ends."""

    height: Positive = 1.0
    radius: Positive = 0.5


class Cylinder(Primitive):
    """A cylinder along z, with `height` and `radius` in metres."""

    height: Positive = 1.0
    radius: Positive = 0.5


class Ellipsoid(Primitive):
    """An ellipsoid with the given `radii` (m) along x, y and z."""

    radii: _Size


class Terrain(Morph):
    """Fixed, uneven ground: a grid of heights that starts at `pos` and extends along +x and +y.

    Attributes:
        height_field: Heights (nx, ny), in units of `vertical_scale`. If None, they are generated tile by tile.
        horizontal_scale: The distance between grid points (m).
        vertical_scale: The unit of height (m). Generated heights are rounded to it.
        n_subterrains: The number of tiles along x and y.
        subterrain_size: A tile's extent (m), a multiple of `horizontal_scale`.
        subterrain_types: One generator's name, or a name for each tile, indexed [x][y].
        subterrain_parameters: For a generator's name, the parameters that differ from its defaults; or one dict of
            parameters for each tile, indexed [x][y].
        slope_threshold: A rise between grid points that is steeper than this (m/m) is a vertical wall. None makes none.
        border: The width (m) of level ground at height 0 all round, rounded up to whole cells. The grid stays in place.
        seed: The seed of the random generators.
        randomize: Draw the seed from NumPy's global generator.
        name: The entity's name.
        uv_scale: The squares that cameras draw on it are 0.25 m wide, divided by this.
    """

    _passed_over = _passed_over_but("uv_scale")

    height_field: Annotated[np.ndarray, BeforeValidator(_height_grid)] | None = None
    horizontal_scale: Positive = 0.25
    vertical_scale: Positive = 0.005
    n_subterrains: tuple[PositiveCount, PositiveCount] = (3, 3)
    subterrain_size: tuple[Positive, Positive] = (12.0, 12.0)
    subterrain_types: tuple[tuple[str, ...], ...] | str = (
        ("flat_terrain", "random_uniform_terrain", "stepping_stones_terrain"),
        ("pyramid_sloped_terrain", "discrete_obstacles_terrain", "wave_terrain"),
        ("random_uniform_terrain", "pyramid_stairs_terrain", "sloped_terrain"),
    )
    subterrain_parameters: dict[str, dict[str, Any]] | tuple[tuple[dict[str, Any], ...], ...] | None = None
    slope_threshold: NonNegative | None = None
    border: NonNegative = 0.0
    seed: Count = 0
    randomize: StrictBool = False
    name: str | None = None
    uv_scale: AboveZero = 1.0

    @model_validator(mode="after")
    def _one_source_of_heights(self) -> "Terrain":
        if self.randomize and self.seed:
            raise ValueError(f"randomize=True draws its own seed; leave out seed={self.seed}")
        if self.height_field is not None:
            for name in _GENERATOR_OPTIONS:
                if getattr(self, name) != Terrain.model_fields[name].default:
                    raise ValueError(f"height_field leaves nothing to generate; leave out {name}")
        else:
            rows, columns = self.n_subterrains
            if _is_other_grid(self.subterrain_types, rows, columns):
                raise ValueError(f"subterrain_types must be one name, or {rows} lists of {columns} names")
            if _is_other_grid(self.subterrain_parameters, rows, columns):
                raise ValueError(f"subterrain_parameters must be a dict by type, or {rows} lists of {columns} dicts")
        return self


class FileMorph(Morph):
    """The options of all morphs that are read from a file.

    Attributes:
        file: A path, looked up in the working directory and then among the bundled assets.
        scale: A factor on every length. Masses grow with its cube.
        decimate: Whether convex hulls are simplified to at most `decimate_face_num` triangles.
        convexify: True takes one convex hull, or one for each part of a file of convex parts. False keeps the hollows
            of every concave mesh: a fixed `Mesh` or a static USD collider collides as its own triangles, and any other
            is split into several hulls.
        decompose_object_error_threshold, decompose_robot_error_threshold: Split a mesh whose hull exceeds its volume
            by more than this share. The first holds for `Mesh` and `USD`, the second for `URDF` and `MJCF`.
            Infinity keeps every hull whole, without a warning.
        decompose_nonconvex: Short for a threshold of 0 (True) or infinity (False).
        recompute_inertia: Take masses and inertias from the collision shapes, whatever the file says.
    """

    file: Annotated[str, BeforeValidator(_path_as_text), Field(min_length=1)]
    decimate: StrictBool | None = None
    decimate_face_num: Annotated[Count, Field(ge=12)] = 500
    convexify: StrictBool | None = None
    decompose_object_error_threshold: _Threshold | None = None
    decompose_robot_error_threshold: _Threshold | None = None
    decompose_nonconvex: StrictBool | None = None
    recompute_inertia: StrictBool = False

    @model_validator(mode="after")
    def _has_the_right_threshold(self) -> "FileMorph":
        own, other = ("object", "robot") if isinstance(self, Mesh | USD) else ("robot", "object")
        given = {name for name, value in self if value is not None}
        if f"decompose_{other}_error_threshold" in given and f"decompose_{own}_error_threshold" not in given:
            raise ValueError(f"the {other} threshold has no effect on this morph; give decompose_{own}_error_threshold")
        return self


class Mesh(FileMorph):
    """One body from an STL, OBJ, DAE, GLB, glTF, PLY or OFF file.

    A concave one collides exactly if it is `fixed`. If it moves, it is split into convex hulls where one hull would
    exceed its volume by 15%.

    Attributes:
        scale: One factor, or one for each axis.
        fixed: Weld it to the world.
        file_meshes_are_zup: False turns a mesh whose Y axis points up. None goes by the file's format.
        merge_submeshes_for_collision: Take one hull even of a file that consists of convex parts.
    """

    scale: Annotated[tuple[_Factor, _Factor, _Factor], BeforeValidator(_three_factors)] = (1.0, 1.0, 1.0)
    fixed: StrictBool = False
    file_meshes_are_zup: StrictBool | None = None
    merge_submeshes_for_collision: StrictBool = False


class Articulated(FileMorph):
    """A file with joints.

    Attributes:
        default_armature: If it is passed, it goes to each hinge or slide for which the file gives none; None is 0.
            If it is left out, MJCF and USD get only what the file gives, and a URDF, which cannot state armature,
            gets 0.1 on each hinge or slide that has an effort limit above zero, or that moves no mass at all.
    """

    scale: Annotated[_Factor, BeforeValidator(_one_factor)] = 1.0
    default_armature: NonNegative | None = 0.1

    @property
    def _asks_for_armature(self) -> bool:
        return "default_armature" in self.model_fields_set

    def _armature(self, is_motor: bool = False) -> float:
        """Of a hinge or slide whose file gives none. `is_motor` is for a format that cannot give any."""
        return (self.default_armature or 0.0) if is_motor or self._asks_for_armature else 0.0


class URDF(Articulated):
    """A robot from a URDF file, or from URDF text given as `file`.

    Attributes:
        fixed: Weld the root link to the world.
        merge_fixed_links: Make each link on a fixed joint a part of its parent.
        links_to_keep: Links that stay links all the same, for a sensor or as a target.
        prioritize_urdf_material: Draw a mesh in the URDF's colour even if its format carries colours.
        file_meshes_are_zup: False turns meshes whose Y axis points up.
    """

    fixed: StrictBool = False
    merge_fixed_links: StrictBool = True
    links_to_keep: tuple[str, ...] = ()
    prioritize_urdf_material: StrictBool = False
    file_meshes_are_zup: StrictBool = True


class MJCF(Articulated):
    """A model from a MuJoCo XML file, or from such text given as `file`.

    Attributes:
        exclude_ground_plane: Leave out the planes of the world body.
        soft_constraints: Let its contacts, limits and equalities yield as far as in MuJoCo, by `solref` and `solimp`.
            Some models work only because they do. False keeps all of them stiff. With None only tendons yield, and
            only if a tendon equality is softer than a servo that acts on it.
    """

    exclude_ground_plane: StrictBool = False
    soft_constraints: StrictBool | None = None


class USD(Articulated):
    """The bodies of a USD stage, for `scene.add_stage`. They are converted to metres, kilograms and Z up."""


def __getattr__(name: str) -> Any:
    if name in ("Drone", "MeshSet"):
        raise UnsupportedError(f"morphs.{name} is not supported; use one of: {', '.join(__all__)}.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
