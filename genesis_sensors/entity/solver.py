"""`scene.rigid_solver`: the solver's health, and the entities' calls with scene-wide indices."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, TypeVar

import torch

from ..engine.tables import Env
from ..errors import GenesisException
from ..host.batch import Batch
from ..model.assembly import Assembly
from .contacts import Contacts
from .control import Control
from .parameters import Parameters
from .state import State
from .welds import Welds

T = TypeVar("T")

_LOCAL_NAMES = {name: name + "_local" for name in ("links_idx", "dofs_idx", "qs_idx")}


def _scene_wide(method: Callable[..., T]) -> Callable[Concatenate[Any, ...], T]:
    """An entity's call, with `links_idx` for `links_idx_local` and so on. The local names work too."""

    @functools.wraps(method)
    def renamed(*args: Any, **options: Any) -> T:
        return method(*args, **{_LOCAL_NAMES.get(name, name): value for name, value in options.items()})

    signature = inspect.signature(method)
    parameters = [p.replace(name=p.name.replace("_idx_local", "_idx")) for p in signature.parameters.values()]
    vars(renamed)["__signature__"] = signature.replace(parameters=parameters)
    return renamed


class RigidSolver(Control, Parameters, Contacts, Welds):
    """`scene.rigid_solver`. Besides its own calls it has those of a `RigidEntity`, over the whole scene and with
    scene-wide indices: `get_links_pos(links_idx=...)`, `set_dofs_kp(kp, dofs_idx=...)` and the like."""

    def __init__(self, batch: Batch, assembly: Assembly) -> None:
        self._batch, self._assembly = batch, assembly
        self._cover_assembly()

    @property
    def n_envs(self) -> int:
        return self._batch.n_envs

    def get_residual(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) N: the largest change in a constraint force during the solver's last sweep. After direct steps, it is
        the change that one more sweep would make.

        The solve has converged if this is far under the forces; `get_unconverged_envs_mask` makes that judgement.
        """
        return self._batch.reading(envs_idx).get(self._batch.simulation.items(Env.residual)[0])

    def get_unconverged_envs_mask(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) bool: the environments whose last step ended with forces that should not be trusted.

        The first time, one warning names such an environment. docs/solver.md says what is checked.
        """
        return self._batch.reading(envs_idx).get(self._batch.simulation.items(Env.is_unconverged)[0]) != 0

    def get_error_envs_mask(self) -> torch.Tensor:
        """([B,]) bool: the environments that have diverged. They are frozen until `reset` or `set_qpos`."""
        return self._batch.reading().result(self._batch.simulation.frozen()[:, 0])

    def check_constraint_capacity(self) -> None:
        """Raise if any environment has ever had more contacts than there is room for. On a GPU it waits."""
        if advice := self._batch.simulation.health.overflow_advice():
            raise GenesisException(advice)

    def get_gravity(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,] 3) m/s2, in the world frame."""
        return self._batch.reading(envs_idx).get(self._batch.simulation.items(Env.gravity)[0])

    def set_gravity(self, gravity: Any, envs_idx: Any = None) -> None:
        """([B,] 3) m/s2, in the world frame."""
        self._batch.writing(envs_idx).set("gravity", gravity, self._batch.simulation.items(Env.gravity)[0])

    def apply_links_external_force(self, force: Any, links_idx: Any = None, envs_idx: Any = None, **frame: Any) -> None:
        """([B,] n, 3) N: an older form of `apply_links_external_wrench`, without a torque."""
        self.apply_links_external_wrench(force, None, links_idx, envs_idx, **frame)

    def apply_links_external_torque(
        self, torque: Any, links_idx: Any = None, envs_idx: Any = None, **frame: Any
    ) -> None:
        """([B,] n, 3) N m: an older form of `apply_links_external_wrench`, without a force."""
        self.apply_links_external_wrench(None, torque, links_idx, envs_idx, **frame)

    def _cover_assembly(self) -> None:
        """Call after adding or attaching an entity."""
        self._cover(self._assembly.whole)

    get_qpos = _scene_wide(State.get_qpos)
    set_qpos = _scene_wide(State.set_qpos)
    get_dofs_position = _scene_wide(State.get_dofs_position)
    set_dofs_position = _scene_wide(State.set_dofs_position)
    get_dofs_velocity = _scene_wide(State.get_dofs_velocity)
    set_dofs_velocity = _scene_wide(State.set_dofs_velocity)
    get_dofs_acc = _scene_wide(State.get_dofs_acc)
    get_links_pos = _scene_wide(State.get_links_pos)
    get_links_quat = _scene_wide(State.get_links_quat)
    get_links_vel = _scene_wide(State.get_links_vel)
    get_links_ang = _scene_wide(State.get_links_ang)
    get_links_acc = _scene_wide(State.get_links_acc)
    get_links_acc_ang = _scene_wide(State.get_links_acc_ang)

    control_dofs_force = _scene_wide(Control.control_dofs_force)
    control_dofs_position = _scene_wide(Control.control_dofs_position)
    control_dofs_velocity = _scene_wide(Control.control_dofs_velocity)
    control_dofs_position_velocity = _scene_wide(Control.control_dofs_position_velocity)
    get_dofs_control_force = _scene_wide(Control.get_dofs_control_force)
    get_dofs_force = _scene_wide(Control.get_dofs_force)
    apply_links_external_wrench = _scene_wide(Control.apply_links_external_wrench)

    set_dofs_kp = _scene_wide(Parameters.set_dofs_kp)
    get_dofs_kp = _scene_wide(Parameters.get_dofs_kp)
    set_dofs_kv = _scene_wide(Parameters.set_dofs_kv)
    get_dofs_kv = _scene_wide(Parameters.get_dofs_kv)
    set_dofs_act_gain = _scene_wide(Parameters.set_dofs_act_gain)
    get_dofs_act_gain = _scene_wide(Parameters.get_dofs_act_gain)
    set_dofs_act_bias = _scene_wide(Parameters.set_dofs_act_bias)
    get_dofs_act_bias = _scene_wide(Parameters.get_dofs_act_bias)
    set_dofs_armature = _scene_wide(Parameters.set_dofs_armature)
    get_dofs_armature = _scene_wide(Parameters.get_dofs_armature)
    set_dofs_damping = _scene_wide(Parameters.set_dofs_damping)
    get_dofs_damping = _scene_wide(Parameters.get_dofs_damping)
    set_dofs_frictionloss = _scene_wide(Parameters.set_dofs_frictionloss)
    get_dofs_frictionloss = _scene_wide(Parameters.get_dofs_frictionloss)
    set_dofs_stiffness = _scene_wide(Parameters.set_dofs_stiffness)
    get_dofs_stiffness = _scene_wide(Parameters.get_dofs_stiffness)
    set_dofs_force_range = _scene_wide(Parameters.set_dofs_force_range)
    get_dofs_force_range = _scene_wide(Parameters.get_dofs_force_range)
    set_dofs_motor = _scene_wide(Parameters.set_dofs_motor)
    set_dofs_limit = _scene_wide(Parameters.set_dofs_limit)
    get_dofs_limit = _scene_wide(Parameters.get_dofs_limit)
    set_links_mass = _scene_wide(Parameters.set_links_mass)
    get_links_mass = _scene_wide(Parameters.get_links_mass)
    set_links_COM = _scene_wide(Parameters.set_links_COM)
    get_links_COM = _scene_wide(Parameters.get_links_COM)
    set_links_inertia = _scene_wide(Parameters.set_links_inertia)
    get_links_inertia = _scene_wide(Parameters.get_links_inertia)
    set_mass_shift = _scene_wide(Parameters.set_mass_shift)
    set_COM_shift = _scene_wide(Parameters.set_COM_shift)
    get_links_inertial_mass = _scene_wide(Parameters.get_links_inertial_mass)
    set_links_inertial_mass = _scene_wide(Parameters.set_links_inertial_mass)

    set_friction = _scene_wide(Contacts.set_friction)
    set_friction_ratio = _scene_wide(Contacts.set_friction_ratio)
