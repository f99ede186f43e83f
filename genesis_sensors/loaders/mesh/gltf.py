"""What a glTF file says about its shape that trimesh would drop or misread."""

import importlib.util
import json
from pathlib import Path
from typing import Any

from ...errors import UnsupportedError
from ..parts import listing

_DRACO = "KHR_draco_mesh_compression"
_QUANTIZATION = "KHR_mesh_quantization"
_ONLY_LOOKS = ("_materials_", "_texture_", "_lights_", "_xmp")
_TRIANGLE_FAN = 6


def review_gltf(path: Path, data: bytes) -> list[str]:
    """The names of what is left out. A file whose vertices cannot be decoded is refused."""
    is_binary = data.startswith(b"glTF")
    header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if is_binary else data)
    primitives = [primitive for mesh in header.get("meshes", []) for primitive in mesh["primitives"]]
    positions = [header["accessors"][p["attributes"]["POSITION"]] for p in primitives if "POSITION" in p["attributes"]]
    is_normalized = any(accessor.get("normalized") for accessor in positions)
    if needed := _unknown(header.get("extensionsRequired", []), is_normalized):
        raise UnsupportedError(f"{path} needs the glTF extensions {listing(needed)}; export it without them.")
    nodes = header.get("nodes", [])
    features = {
        "sparse vertices": any("sparse" in accessor for accessor in positions),
        "triangle fans": any(primitive.get("mode") == _TRIANGLE_FAN for primitive in primitives),
        "skins": any("skin" in node for node in nodes),
        "morph weights": any(any(owner.get("weights", [])) for owner in (*nodes, *header.get("meshes", []))),
    }
    used = [name for name in _unknown(header.get("extensionsUsed", []), is_normalized) if name != _DRACO]
    return [name for name, is_there in features.items() if is_there] + used


def _unknown(extensions: list[Any], is_normalized: bool) -> list[str]:
    known = {_DRACO: importlib.util.find_spec("DracoPy") is not None, _QUANTIZATION: not is_normalized}
    return [name for name in extensions if not known.get(name) and not any(word in name for word in _ONLY_LOOKS)]
