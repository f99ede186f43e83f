"""The bridge from a built scene to what is drawn. It reads nothing until a picture is wanted."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ..common import arguments
from ..common.validation import brief
from ..entity import RigidEntity, RigidSolver
from ..errors import ArgumentError
from ..host.packing import bounds
from ..host.variants import variant_numbers
from ..model.assembly import PlacedLink
from ..model.pose import quat_to_matrix
from ..options import ViewerOptions, VisOptions
from ..sensors.suite import Suite
from . import marks
from .looks import parts_of
from .marks import FARTHEST, Marks, Sketch
from .scenery import Frame, Part

_MOST_ENVS = 16  # drawn unless the options say which
_OUT_OF_SIGHT = 0, 0, -FARTHEST, 1, 0, 0, 0
_CONTACT_COLOR = (0.85, 0.2, 0.65, 1.0)


class SceneSource(Protocol):
    """The public calls of a `Scene` that pictures and recordings are made from."""

    vis_options: VisOptions
    viewer_options: ViewerOptions
    rigid_solver: RigidSolver

    @property
    def entities(self) -> list[RigidEntity]: ...
    @property
    def envs_offset(self) -> NDArray[Any]: ...
    @property
    def n_envs(self) -> int: ...
    @property
    def dt(self) -> float: ...
    @property
    def t(self) -> int: ...
    def get_contacts(self) -> dict[str, Tensor]: ...
    def reset(self) -> None: ...


class DrawnScene:
    """A built scene as parts and frames.

    An entity with several morphs is drawn with extra links for each morph after the first, numbered after the scene's
    own. `real_links` gives the scene's link for each drawn one.
    """

    def __init__(
        self,
        scene: SceneSource,
        links: list[PlacedLink],
        suite: Suite,
        debug_marks: Iterable[Marks],
        camera_outlines: Callable[[], list[Marks]],
    ) -> None:
        """`debug_marks` is iterated again for each frame."""
        self.scene, self.options, self.links, self.suite = scene, scene.vis_options, links, suite
        self._debug_marks, self._camera_outlines = debug_marks, camera_outlines
        self.offsets = scene.envs_offset
        self.envs = self._rendered_envs()
        extras = [[link.idx for _ in entity.morphs[1:] for link in entity.links] for entity in scene.entities]
        self._first_extras, _ = bounds(extras, len(links))
        self.real_links = np.array([*range(len(links)), *chain(*extras)], np.int32)
        self.n_links = len(self.real_links)

    @cached_property
    def parts(self) -> list[Part]:
        records = [link.record for link in self.links]
        firsts = zip(self.scene.entities, self._first_extras.tolist())
        return [part for entity, first_extra in firsts for part in parts_of(entity, records, first_extra)]

    def frame(self, env: int | list[int] | None = None, with_marks: bool = True) -> Frame:
        """The present state of some environments, or of all that are rendered."""
        envs = self.envs if env is None else np.atleast_1d(env)
        poses = self._poses(envs)
        all_marks = marks.together(self._marks(envs, poses) if with_marks else [])
        return Frame(self.scene.t * self.scene.dt, envs, self._of_drawn_links(envs, poses), all_marks)

    def own_poses(self, envs: NDArray[Any]) -> NDArray[Any]:
        """As a frame's `poses`, but each in its environment's own coordinates."""
        return self._of_drawn_links(envs, self._poses(envs, is_spaced=False))

    def diverged(self) -> NDArray[np.bool_]:
        """(environments,): True for those that have diverged."""
        return np.atleast_1d(self.scene.rigid_solver.get_error_envs_mask().numpy(force=True))

    def position_of(self, entity: RigidEntity, env: int | None) -> NDArray[Any]:
        """(3,) m: where an entity's base is drawn in one environment, or in the first that is rendered."""
        if not any(entity is own for own in self.scene.entities):
            raise ArgumentError(f"entity={brief(entity)}: give an entity of this scene.")
        return self._poses(self.envs[:1] if env is None else np.array([env]))[0, entity.base_link_idx, :3]

    def _rendered_envs(self) -> NDArray[Any]:
        n_envs = len(self.offsets)
        if self.options.rendered_envs_idx is not None:
            return np.unique(arguments.indices("rendered_envs_idx", self.options.rendered_envs_idx, n_envs))
        if self.options.n_rendered_envs is not None:
            return np.arange(min(self.options.n_rendered_envs, n_envs))
        return np.sort(np.argsort(np.linalg.norm(self.offsets, axis=1), kind="stable")[:_MOST_ENVS])

    def _is_shown(self, envs: NDArray[Any]) -> NDArray[np.bool_]:
        """(environments, drawn links): False for those of another environment's morph."""
        is_shown = np.ones((len(envs), self.n_links), bool)
        for entity, first in zip(self.scene.entities, self._first_extras):
            if (n_morphs := len(entity.morphs)) > 1:
                drawn = np.r_[entity.link_start : entity.link_end, first : first + (n_morphs - 1) * entity.n_links]
                numbers = variant_numbers(n_morphs, len(self.offsets))[envs, None]
                is_shown[:, drawn] = numbers == np.arange(n_morphs).repeat(entity.n_links)
        return is_shown

    def _of_drawn_links(self, envs: NDArray[Any], poses: NDArray[Any]) -> NDArray[Any]:
        return np.where(self._is_shown(envs)[..., None], poses[:, self.real_links], _OUT_OF_SIGHT).astype("f4")

    def _poses(self, envs: NDArray[Any], is_spaced: bool = True) -> NDArray[Any]:
        solver, envs_idx = self.scene.rigid_solver, envs if self.scene.n_envs else None
        halves = [get(None, envs_idx).numpy(force=True) for get in (solver.get_links_pos, solver.get_links_quat)]
        poses = np.concatenate(halves, axis=-1).reshape(len(envs), len(self.links), 7)
        poses[..., :3] += is_spaced * self.offsets[envs, None]
        # An environment that has diverged is put out of sight.
        is_sound = (abs(poses) <= [FARTHEST] * 3 + [2] * 4).all(axis=-1, keepdims=True)
        return np.where(is_sound, poses, _OUT_OF_SIGHT).astype("f4")

    def _marks(self, envs: NDArray[Any], poses: NDArray[Any]) -> list[Marks]:
        scene, options = self.scene, self.options
        sketch = Sketch(envs, self.offsets[envs], scene.n_envs > 0, options.arrow_radius)
        self.suite.draw(sketch)
        if options.show_contacts or any(entity.visualize_contact for entity in scene.entities):
            self._draw_contacts(sketch)
        groups = [*sketch.groups, *self._debug_marks]
        if options.show_world_frame:
            groups.append(marks.axes(np.zeros(3), np.eye(3), options.world_frame_size, options.world_frame_size / 100))
        if options.show_link_frame:
            size, rotations = options.link_frame_size, quat_to_matrix(poses[..., 3:])
            groups.append(marks.axes(poses[..., :3], rotations, size, size / 50, envs[:, None, None]))
        if options.show_cameras:
            groups += self._camera_outlines()
        return groups

    def _draw_contacts(self, sketch: Sketch) -> None:
        """Of each pair of opposite forces, the one on the link that can move, or else on the one added later."""
        contacts = {name: values.numpy(force=True)[sketch.envs] for name, values in self.scene.get_contacts().items()}
        moves = np.array([link.last_dof >= 0 for link in self.links], bool)
        rank = np.arange(len(moves)) + moves * len(moves)
        is_on_a = rank[contacts["link_a"]] > rank[contacts["link_b"]]
        forces = np.where(is_on_a[..., None], contacts["force_a"], contacts["force_b"])
        is_asked = np.array([link.entity.visualize_contact for entity in self.scene.entities for link in entity.links])
        forces *= (self.options.show_contacts | is_asked[contacts["link_a"]] | is_asked[contacts["link_b"]])[..., None]
        sketch.arrows(contacts["position"], forces * self.options.contact_force_scale, _CONTACT_COLOR)
