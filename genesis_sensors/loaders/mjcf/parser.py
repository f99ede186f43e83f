"""Having MuJoCo parse and compile an MJCF file, which resolves its defaults, classes, includes and meshes."""

import contextlib
import math
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco

from ...errors import FileFormatError, GenesisException, MissingFileError, UnsupportedError, warn
from ...morphs import MJCF
from ..files import MAX_LINKS, check_link_count
from ..parts import listing
from ..xml_tree import Document, Element, read_xml

# A compiled model does not tell a default from a value that the file gave. So the outermost class gets defaults that
# no file would write, and wherever one of them survives, the file said nothing.
UNSET_FRICTION = 1.000000123
_UNSET_ARMATURE = 1.23e-30
_UNSET_DENSITY = 1000.000123
_MARKED_DEFAULTS = (
    f'<default><joint armature="{_UNSET_ARMATURE}"/>'
    f'<geom friction="{UNSET_FRICTION}" density="{_UNSET_DENSITY}"/></default>'
)
_ROOT_TAG = re.compile(r"""<mujoco(?:"[^"]*"|'[^']*'|[^"'>])*>""")

UNSET_RGBA = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's default
MUJOCO_DENSITY = 1000.0  # kg/m3, its default too
_MAX_ELEMENTS = 100_000
_MAX_HEIGHTS = 2**25
_REFUSED_TAGS = ("composite", "flexcomp", "flex")


def compile_model(morph: MJCF, density: float | None) -> tuple[Any, Element]:
    """The `mujoco.MjModel` of a file, and the file's root element."""
    document = read_xml(morph.file)
    root = document.root
    if root.tag != "mujoco":
        root.reject(f"an MJCF file starts with <mujoco>, not <{root.tag}>; for <robot>, use morphs.URDF")
    texts = {name: _marked(part) for name, part in _check_documents(document).items()}
    stand_in = str(document.folder / "genesis_sensors_model.xml")  # only in memory, but beside the file's assets
    with _translated_errors(root.source):
        spec = mujoco.MjSpec.from_file(stand_in, include={stand_in: _marked(document), **texts})
        check_link_count(len(spec.bodies) - 1, root.source)
        _fill_in_defaults(spec, morph._armature(), density or MUJOCO_DENSITY)
        _drop_what_is_not_read(spec)
        try:
            return spec.compile(), root
        except ValueError:
            missing = _drop_missing_visual_meshes(spec, root.source)
            if not missing:
                raise
        model = spec.compile()
    weighing = [path for path, has_mass in missing.items() if has_mass]
    lost = f" Their bodies lack the mass of {listing(weighing)}." if weighing else ""
    warn(f"{root.source}: visual meshes are missing and are not drawn: {listing(missing)}.{lost}")
    return model, root


def _marked(document: Document) -> bytes:
    marks = _MARKED_DEFAULTS * bool(document.root.children)
    return _ROOT_TAG.sub(lambda tag: tag[0] + marks, document.text, count=1).encode(errors="replace")


@contextlib.contextmanager
def _translated_errors(source: str) -> Iterator[None]:
    """Turn MuJoCo's errors into ours, and keep its warnings off the console and out of a log file."""
    messages: list[str] = []
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(messages.append)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they concern stepping in MuJoCo, or its later releases
            yield
    except GenesisException:
        raise
    except (ValueError, mujoco.FatalError, mujoco.UnexpectedError, MemoryError) as error:
        raise FileFormatError(f"{source}: MuJoCo's parser says: {'; '.join(str(error).splitlines())}") from None
    finally:
        mujoco.set_mju_user_warning(handler)
    if any("NaN" in message for message in messages):
        raise FileFormatError(f"{source} holds a NaN; every number must be finite.")


def _check_documents(main: Document) -> dict[str, Document]:
    """Hold the file and all that it includes to the limits, before MuJoCo spends time or memory on them. Returns the
    models that it attaches, by the paths that MuJoCo will ask for."""
    # Each entry: an element, its folder, the files that led to it, and how often <replicate> copies it.
    pending: list[tuple[Element, Path, tuple[Path, ...], float]] = [(main.root, main.folder, (), 1)]
    n_elements, models = 0.0, {}
    while pending:
        element, folder, includers, copies = pending.pop()
        _check_element(element)
        copies *= _count(element, "count") if element.tag == "replicate" else 1
        n_elements += max(copies, 1)
        if copies > MAX_LINKS or n_elements > _MAX_ELEMENTS:
            element.reject(f"the model passes the limit of {_MAX_ELEMENTS} elements, or {MAX_LINKS} copies of one")
        pending += [(child, folder, includers, copies) for child in reversed(element.children)]
        if element.tag in ("include", "model") and "file" in element.attributes:
            path = _included_file(element, main.folder, folder)
            if path in includers:
                element.reject(f"{path} includes itself")
            if element.tag == "include" or path.suffix.lower() == ".xml":
                document = read_xml(str(path))
                pending.append((document.root, path.parent, (*includers, path), copies))
                if element.tag == "model":
                    models[os.path.normpath(folder / element.attributes["file"])] = document
    return models


def _included_file(element: Element, main_folder: Path, own_folder: Path) -> Path:
    name = element.attributes["file"]
    candidates = dict.fromkeys([main_folder / name, own_folder / name])
    for path in candidates:
        if os.path.isfile(path):
            return path.resolve()
    tried = ", ".join(map(str, candidates))
    raise MissingFileError(f"{element.place}: the included file {name!r} was not found. Tried: {tried}.")


def _check_element(element: Element) -> None:
    if element.tag in _REFUSED_TAGS:
        raise UnsupportedError(
            f"{element.place}: <{element.tag}> makes a deformable body; only rigid ones are simulated."
        )
    if element.tag == "hfield" and _count(element, "nrow") * _count(element, "ncol") > _MAX_HEIGHTS:
        element.reject(f"the height field has more than {_MAX_HEIGHTS} points, which is the limit")


def _count(element: Element, name: str) -> float:
    try:
        count = abs(float(element.attributes.get(name, 1)))
    except ValueError:
        return 1  # MuJoCo will report it
    return 1 if math.isnan(count) else count


def _fill_in_defaults(spec: Any, armature: float, density: float) -> None:
    geared = {actuator.target for actuator in spec.actuators if actuator.armature}
    for joint in spec.joints:
        if joint.armature == _UNSET_ARMATURE:
            has_rotor = joint.type in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE)
            joint.armature = armature if has_rotor and joint.name not in geared else 0.0
    for geom in spec.geoms:
        if geom.density == _UNSET_DENSITY:
            geom.density = density


def _drop_what_is_not_read(spec: Any) -> None:
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE  # finding a muscle's length range takes a simulation
    spec.memory, spec.nstack, spec.njmax, spec.nconmax, spec.nkey, spec.nuserdata = -1, -1, -1, -1, 0, 0
    for material in spec.materials:
        if any(material.textures):
            material.textures, material.rgba = [""] * len(material.textures), UNSET_RGBA
    for unused in (*spec.sensors, *spec.keys, *spec.skins, *spec.lights, *spec.textures):
        spec.delete(unused)


def _drop_missing_visual_meshes(spec: Any, source: str) -> dict[str, bool]:
    """Remove each missing mesh that is only drawn. Returns their paths, and whether each gave its body mass."""
    missing, paired = {}, {name for pair in spec.pairs for name in (pair.geomname1, pair.geomname2)}
    for mesh in spec.meshes:
        path = Path(spec.modelfiledir, mesh.compiler.meshdir, mesh.file)
        if not mesh.file or os.path.isfile(path):
            continue
        users = [geom for geom in spec.geoms if geom.meshname == (mesh.name or path.stem)]
        if any(geom.contype or geom.conaffinity or geom.name in paired for geom in users):
            folder = Path(spec.modelfiledir, mesh.compiler.meshdir)
            raise MissingFileError(f"{source}: the collision mesh {mesh.file!r} was not found in {folder}.")
        missing[str(path)] = any(_has_mass(spec, geom) for geom in users)
        for unused in (*users, mesh):
            spec.delete(unused)
    return missing


def _has_mass(spec: Any, geom: Any) -> bool:
    (lowest, highest), source = spec.compiler.inertiagrouprange, int(spec.compiler.inertiafromgeom)
    is_weighed = (False, True, not geom.parent.explicitinertial)[source] and geom.parent.name != "world"
    return bool(
        is_weighed and lowest <= geom.group <= highest and (geom.density if math.isnan(geom.mass) else geom.mass)
    )
