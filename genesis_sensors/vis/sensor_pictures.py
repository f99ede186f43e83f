"""The pictures that a camera sensor asks for."""

import math

import torch

from ..sensors.camera import Shot
from . import renderer
from .drawn_scene import DrawnScene
from .setting import DAYLIGHT, Setting, links_of
from .view import View

_LEAST_DISTANCE = 2.0  # m. Shadows and haze scale with a view's distance, which a pose alone does not give


def shoot(drawn: DrawnScene, shot: Shot) -> torch.Tensor:
    """(environments, height, width, 3) uint8, on the scene's device."""
    options = shot.options
    setting = Setting(DAYLIGHT, options.lights, links_of(drawn, shot.carrier))
    distance = max(math.dist(options.pos, options.lookat) if options.offset_T is None else 0, _LEAST_DISTANCE)
    views = [View.at(transform, distance, options.fov, options.near, options.far) for transform in shot.transforms]
    return renderer.render_colors(drawn.parts, drawn.own_poses(shot.envs), views, options.res, drawn.options, setting)
