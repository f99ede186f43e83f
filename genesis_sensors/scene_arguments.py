"""Checks what a scene's calls are given, and fills in what follows from it."""

from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from .common.validation import Count, Length, Options, Vector2, brief, plain
from .errors import ArgumentError, UnsupportedError, warn
from .materials import Kinematic, Rigid
from .model.assembly import Assembly
from .options import RigidOptions
from .surfaces import Surface

T = TypeVar("T")

_OTHER_SOLVERS = ("mpm", "sph", "fem", "pbd", "sf", "tool", "avatar", "coupler")


class build_options(Options):  # named so that its errors read as the call's
    n_envs: Annotated[Count, Field(lt=2**30)] = 0
    env_spacing: Vector2 = (0.0, 0.0)
    env_offset: Annotated[Count, Field(lt=2**30)] = 0
    n_envs_per_row: Length | None = None
    center_envs_at_origin: bool = True


class set_seed_options(Options):
    seed: Annotated[Count, Field(lt=2**64)]


def without_disabled_friction(material: Rigid | Kinematic, rigid: RigidOptions) -> Rigid | Kinematic:
    """Genesis's scripts give a material both, and compare runs by the scene's switches."""
    switches = {f"friction_{kind}": f"enable_{kind}_friction" for kind in ("torsional", "rolling")}
    off = [name for name, switch in switches.items() if getattr(rigid, switch) is False]
    given = {name: None for name in off if getattr(material, name, None) is not None}
    return material.model_copy(update=given) if given else material


def for_variants(rigid: RigidOptions, assembly: Assembly) -> RigidOptions:
    """Parameters differ between the environments of an entity with several morphs, so their getters need that axis."""
    varied = [model for model in assembly.models if model.variants]
    flags = {"batch_links_info": bool(varied), "batch_dofs_info": any(len(model.links) > 1 for model in varied)}
    return rigid.model_copy(update={name: True for name, is_needed in flags.items() if is_needed})


def is_step_shown(update_visualizer: Any, refresh_visualizer: Any, dt: float) -> bool:
    """Warns of a time: in other simulators, the argument of `step` is its length."""
    number = plain(update_visualizer)
    is_a_time = isinstance(number, float) or (isinstance(number, int) and number not in (0, 1))
    if is_a_time and not dt * (1 - 1e-6) <= number <= dt * (1 + 1e-6):
        warn(
            f"scene.step({brief(number)}) steps by the scene's dt, which is {dt:g} s; its argument is "
            "update_visualizer. Give the time as gs.Scene(sim_options=gs.options.SimOptions(dt=...))."
        )
    return bool(number and plain(refresh_visualizer))


def given_or_default(name: str, value: Any, expected: type[T]) -> T:
    if value is not None and not isinstance(value, expected):
        raise ArgumentError(f"{name}={brief(value)}: give a {expected.__name__}.")
    return expected() if value is None else value


def look_of(surface: Any, vis_mode: Any) -> Surface | None:
    if surface is not None and not isinstance(surface, Surface):
        raise ArgumentError(f"surface={brief(surface)}: give one such as gs.surfaces.Default(color=(1, 0, 0)).")
    if vis_mode is None:
        return surface
    surface = surface or Surface()
    return type(surface)(**{**surface.model_dump(), "vis_mode": vis_mode})


def refuse_other_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name.removesuffix("_options") not in _OTHER_SOLVERS:
            raise ArgumentError(f"Scene has no option {name!r}.")
        if value is not None:
            raise UnsupportedError(f"Scene({name}=...): soft bodies and fluids are not simulated.")


def env_offsets(chosen: build_options) -> np.ndarray:
    n_envs = max(chosen.n_envs, 1)
    rows, columns = np.divmod(np.arange(n_envs), chosen.n_envs_per_row or int(np.ceil(np.sqrt(n_envs))))
    offsets = np.stack([rows, columns, 0 * rows], axis=1) * [*chosen.env_spacing, 0.0]
    return offsets - chosen.center_envs_at_origin * (offsets.min(axis=0) + offsets.max(axis=0)) / 2
