"""The pictures that a camera sensor asks for."""

import math

import torch

from ..jit.program import program_device
from ..sensors.camera import Shot
from . import marks, renderer
from .drawn_scene import DrawnScene
from .scenery import Frame
from .setting import DAYLIGHT, Setting, links_of
from .view import View

_LEAST_DISTANCE = 2.0  # m. Shadows and haze scale with a view's distance, which a pose alone does not give


def shoot(drawn: DrawnScene, shot: Shot) -> torch.Tensor:
    """(environments, height, width, 3) uint8, on the scene's device."""
    options, (width, height) = shot.options, shot.options.res
    setting = Setting(DAYLIGHT, options.lights, links_of(drawn, shot.carrier))
    distance = max(math.dist(options.pos, options.lookat) if options.offset_T is None else 0, _LEAST_DISTANCE)
    pictures = torch.empty((len(shot.envs), height, width, 3), dtype=torch.uint8, device=program_device())
    for k, (poses, transform) in enumerate(zip(drawn.own_poses(shot.envs), shot.transforms)):
        frame = Frame(0.0, shot.envs[k : k + 1], poses[None], marks.together([]))
        view = View.at(transform, distance, options.fov, options.near, options.far)
        pictures[k] = renderer.render_colors(drawn.parts, frame, view, options.res, drawn.options, setting)
    return pictures
