"""Pictures as PNG, GIF and MP4 files."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..errors import import_extra
from .files import output_path, replacing, require_writable

_FASTEST_GIF = 50  # frames a second; browsers slow down any that is faster


def movie_path(name: str, value: Any) -> Path:
    """Raises unless a movie can be written there."""
    path = output_path(name, value, (".gif", ".mp4"))
    if path.suffix.lower() == ".mp4":
        _ffmpeg()
    require_writable(path)
    return path


def write_png(path: Path, rgb: NDArray[np.uint8]) -> None:
    with replacing(path) as draft:
        Image.fromarray(rgb).save(draft, "PNG")


def write_movie(path: Path, frames: Sequence[NDArray[np.uint8]], fps: float) -> None:
    with replacing(path) as draft:
        (_write_mp4 if path.suffix.lower() == ".mp4" else _write_gif)(draft, frames, fps)


def _write_gif(path: Path, frames: Sequence[NDArray[np.uint8]], fps: float) -> None:
    """One palette and no dither, so that what stands still costs nothing and does not flicker."""
    rate = min(fps, _FASTEST_GIF)
    stride, slack = fps / rate, 1e-6  # the slack keeps a whole number from being rounded down to the one before
    kept = [frames[int(k * stride + slack)] for k in range(max(int(len(frames) / stride + slack), 1))]
    ends = np.round(np.arange(len(kept) + 1) * 100 / rate) * 10  # a GIF counts in hundredths of a second
    palette = _palette(kept)
    first, *rest = (_indexed(frame, palette) for frame in kept)
    durations = np.diff(ends).clip(20, 655_350).tolist()  # ms; a GIF stores each in 16 bits
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations if rest else durations[0], loop=0)


def _palette(frames: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """Up to 255 colours (n, 3); one index stays free for "unchanged". Rare colours, such as an arrow's, count for
    more than their share of the pixels."""
    colors, counts = np.unique(_packed(np.stack(frames[:: len(frames) // 8 + 1])), return_counts=True)
    sample = _unpacked(np.repeat(colors, np.sqrt(counts).astype(int)))
    reduced = Image.fromarray(sample[None]).quantize(255, kmeans=2).convert("RGB")
    return np.unique(np.asarray(reduced)[0], axis=0)


def _indexed(frame: NDArray[np.uint8], palette: NDArray[np.uint8]) -> Image.Image:
    """Pillow's own look-up is coarse, and leaves bands in gentle shading."""
    from scipy.spatial import KDTree

    colors, places = np.unique(_packed(frame), return_inverse=True)
    nearest = KDTree(palette).query(_unpacked(colors))[1].astype(np.uint8)
    image = Image.fromarray(nearest[places].reshape(frame.shape[:2]))
    image.putpalette(palette.tobytes())
    return image


def _packed(rgb: NDArray[np.uint8]) -> NDArray[Any]:
    return rgb.reshape(-1, 3) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def _unpacked(colors: NDArray[Any]) -> NDArray[np.uint8]:
    return (colors[:, None] >> np.array([16, 8, 0])).astype(np.uint8)


def _write_mp4(path: Path, frames: Sequence[NDArray[np.uint8]], fps: float) -> None:
    height, width, _ = frames[0].shape
    padding = (0, height % 2), (0, width % 2), (0, 0)  # H.264 needs even sides
    size = width + width % 2, height + height % 2
    with contextlib.closing(_ffmpeg().write_frames(str(path), size, fps=fps, quality=8, macro_block_size=1)) as writer:
        writer.send(None)
        for frame in frames:
            writer.send(np.pad(frame, padding, mode="edge"))


def _ffmpeg() -> Any:
    return import_extra("imageio_ffmpeg", "video", "Writing an MP4 (a GIF needs nothing)")
