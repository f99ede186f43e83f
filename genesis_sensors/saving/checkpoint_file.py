"""The checkpoint file, as docs/checkpoints.md describes it. Every later release must go on reading each version."""

import math
import os
import zipfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from ..common.validation import Count, brief
from ..errors import ArgumentError, FileFormatError, MissingFileError
from ..vis.files import output_path, replacing

VERSION = 1
_HEADER = "checkpoint.json"
_MOST_HEADER_BYTES = 2**26  # far above any real header; it bounds the memory that a damaged file can take


class _Versioned(BaseModel):
    model_config = ConfigDict(defer_build=True)

    version: int


class Header(_Versioned):
    form: dict[str, Any]
    digest: str
    t: Count
    seed: Annotated[Count, Field(lt=2**64)]
    switches: list[Annotated[str, Field(pattern="^has_(scripts|actuation|motors)$")]]
    shaped_sensors: list[Count]


def write_checkpoint(filename: Any, header: Header, arrays: dict[str, NDArray[Any]]) -> None:
    with replacing(output_path("path", filename)) as draft, draft.open("wb") as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_HEADER, header.model_dump_json())
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        file.flush()
        os.fsync(file.fileno())  # before it takes the old file's name, or a power cut could leave neither


def read_checkpoint(filename: Any) -> tuple[Header, dict[str, NDArray[Any]]]:
    if not isinstance(filename, str | os.PathLike):
        raise ArgumentError(f"path={brief(filename)}: give the name of a checkpoint file.")
    path = Path(os.path.expanduser(filename))
    try:
        file = path.open("rb")
    except (OSError, ValueError) as error:
        raise MissingFileError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            with archive.open(_HEADER) as member:
                text = member.read(_MOST_HEADER_BYTES)
            if (version := _Versioned.model_validate_json(text).version) == VERSION:
                names = [name.removesuffix(".npy") for name in archive.namelist() if name != _HEADER]
                return Header.model_validate_json(text), {name: _read_array(archive, f"{name}.npy") for name in names}
    except Exception as error:  # damage shows as many kinds of error, and each means the same
        raise FileFormatError(
            f"{path} is damaged, or is not a file that scene.save_checkpoint wrote: {brief(str(error))}."
        ) from None
    raise FileFormatError(
        f"{path} has checkpoint version {version}, and this release reads version {VERSION}. Update genesis_sensors."
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Reading to the member's end is what checks its CRC."""
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        size = math.prod(shape) * dtype.itemsize
        if dtype.kind not in "if" or is_fortran or member.tell() + size != archive.getinfo(name).file_size:
            raise ValueError(f"{name} is not a plain array of numbers")
        return np.frombuffer(bytearray(member.read()), dtype).reshape(shape)
