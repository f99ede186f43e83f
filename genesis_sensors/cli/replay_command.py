"""`python -m genesis_sensors replay FILE`: play a replay in the viewer, or write it as a movie."""

import argparse
import contextlib
from typing import Any

from pydantic import Field

from .. import runtime
from ..common.validation import Count, Options, Positive, Vector3
from ..errors import ArgumentError, logger
from ..options.vis import FieldOfView, Resolution, ViewerOptions
from ..recorders.replay_format import read_replay


class replay(Options):  # named so that its errors read as the command's
    env: Count | None
    speed: Positive
    fps: Positive = Field(le=240)
    res: Resolution
    pos: Vector3 | None
    lookat: Vector3 | None
    fov: FieldOfView | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    point: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    parser.add_argument("file", help="a file that gs.recorders.Replay wrote")
    parser.add_argument("-o", "--output", help="write this .gif or .mp4, and start no viewer")
    parser.add_argument("--env", type=int, help="show this environment alone")
    parser.add_argument("--speed", type=float, default=1.0, help="simulated seconds a second (default 1)")
    parser.add_argument("--fps", type=float, default=25.0, help="pictures a second (default 25)")
    parser.add_argument("--res", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"), help="movie size")
    parser.add_argument("--pos", **point, help="the camera's position, in m")
    parser.add_argument("--lookat", **point, help="the point that it looks at, in m")
    parser.add_argument("--fov", type=float, help="its vertical field of view, in degrees")
    parser.add_argument("--host", default="127.0.0.1", help="the address that the viewer listens on")
    parser.add_argument("--port", type=int, default=8080, help="the viewer's port; 0 takes any free one")


def run(args: argparse.Namespace) -> None:
    """Raises a `GenesisException` if the file or an argument is wrong."""
    from ..recorders import player

    chosen = replay(**{name: getattr(args, name) for name in replay.model_fields})
    address = ViewerOptions(host=args.host, port=args.port)
    recorded = read_replay(args.file)
    if chosen.env is not None and chosen.env not in recorded.envs:
        raise ArgumentError(f"--env {chosen.env} was not recorded; the file has {recorded.envs.tolist()}.")
    if not runtime.is_initialized():
        runtime.init()
    view = player.first_view(recorded, chosen.env, chosen.pos, chosen.lookat, chosen.fov)
    if args.output is not None:
        path = player.write_movie(recorded, args.output, view, chosen.env, chosen.res, chosen.fps, chosen.speed)
        logger.info("Wrote %s", path)
        return
    playing = player.Player(recorded, view, chosen.env, address.host, address.port)
    with contextlib.closing(playing), contextlib.suppress(KeyboardInterrupt):
        playing.play(chosen.fps, chosen.speed)
