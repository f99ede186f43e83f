"""Gains, masses and the other parameters that may differ between environments."""

import math
from typing import Any

import numpy as np
import torch

from ..common.arrays import Array, beside, cast, cross, namespace
from ..engine.actuation import Motor, ServoBias
from ..engine.tables import Dof, Link, Shift, World
from ..errors import UnsupportedError
from ..host.drive_use import GAINS, MOTOR, RANGE
from ..host.packing.bodies import symmetric_parts
from ..host.request import Request
from ..jit import Column
from ..model.records import JointType
from .base import EntityBase

_MATRIX_OF_PARTS = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])


class Parameters(EntityBase):
    """The getters and setters of dofs' and links' parameters. `RigidEntity` says when a getter has `[B,]`."""

    def set_dofs_kp(self, kp: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m/rad or N/m: the position gain. It also undoes `set_dofs_act_gain`, and the first two terms of
        `set_dofs_act_bias`."""
        request = self._set_dofs(Dof.kp, "kp", kp, dofs_idx_local, envs_idx)
        if self._batch.simulation.is_on(World.has_actuation):
            for column in (ServoBias.excess_gain, ServoBias.effort):
                request.write(self._of_dofs(request, column, dofs_idx_local), 0)
        self._note_setting(GAINS, dofs_idx_local)

    def get_dofs_kp(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m/rad or N/m: the position gain."""
        return self._get_dofs(Dof.kp, "kp", dofs_idx_local, envs_idx)

    def set_dofs_kv(self, kv: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m s/rad or N s/m: the velocity gain."""
        self._set_dofs(Dof.kv, "kv", kv, dofs_idx_local, envs_idx)
        self._note_setting(GAINS, dofs_idx_local)

    def get_dofs_kv(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m s/rad or N s/m: the velocity gain."""
        return self._get_dofs(Dof.kv, "kv", dofs_idx_local, envs_idx)

    def set_dofs_act_gain(self, act_gain: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m/rad or N/m. Under position control, effort = act_gain target + bias0 + bias1 q + bias2 (v -
        target velocity), with the terms of `set_dofs_act_bias`."""
        request = self._batch.writing(envs_idx)
        kp, excess = (self._of_dofs(request, column, dofs_idx_local) for column in (Dof.kp, ServoBias.excess_gain))
        request.write(excess, request.put(request.one_each("act_gain", act_gain, kp.size)) - request.read(kp))
        self._batch.simulation.switch_on(World.has_actuation)
        self._note_setting(GAINS, dofs_idx_local)

    def get_dofs_act_gain(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m/rad or N/m: the gain on the position target, which is kp for a plain PD servo."""
        excess = self._get_dofs(ServoBias.excess_gain, "act_gain", dofs_idx_local, envs_idx)
        return self.get_dofs_kp(dofs_idx_local, envs_idx) + excess

    def set_dofs_act_bias(
        self, bias0: Any, bias1: Any, bias2: Any, dofs_idx_local: Any = None, envs_idx: Any = None
    ) -> None:
        """The other terms of the effort in `set_dofs_act_gain`, each ([B,] n). `bias0` is in N m or N. `bias1` is -kp
        and `bias2` is -kv, in their units, so neither may be positive."""
        request = self._batch.writing(envs_idx)
        columns = ServoBias.effort, Dof.kp, Dof.kv, ServoBias.excess_gain
        effort, kp, kv, excess = (self._of_dofs(request, column, dofs_idx_local) for column in columns)
        given = {"bias0": bias0, "bias1": bias1, "bias2": bias2}
        terms = {name: request.one_each(name, value, kp.size) for name, value in given.items()}
        for name in ("bias1", "bias2"):
            request.refuse(terms[name] > 0, "is positive, so the drive would run away.", **{name: given[name]})
        request.write(excess, request.read(kp) + request.read(excess) + request.put(terms["bias1"]))
        for items, values in ((effort, terms["bias0"]), (kp, 0 - terms["bias1"]), (kv, 0 - terms["bias2"])):
            request.write(items, values)
        self._batch.simulation.switch_on(World.has_actuation)
        self._note_setting(GAINS, dofs_idx_local)

    def get_dofs_act_bias(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> tuple[torch.Tensor, ...]:
        """(bias0, bias1, bias2), each ([B,] n): a constant effort (N m or N), -kp and -kv."""
        effort, kp, kv = (
            self._get_dofs(column, "act_bias", dofs_idx_local, envs_idx)
            for column in (ServoBias.effort, Dof.kp, Dof.kv)
        )
        return effort, -kp, -kv

    def set_dofs_armature(self, armature: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) kg m2 or kg: the motor's reflected inertia."""
        self._set_dofs(Dof.armature, "armature", armature, dofs_idx_local, envs_idx)

    def get_dofs_armature(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) kg m2 or kg: the motor's reflected inertia."""
        return self._get_dofs(Dof.armature, "armature", dofs_idx_local, envs_idx)

    def set_dofs_damping(self, damping: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m s/rad or N s/m: viscous damping in the joint."""
        self._set_dofs(Dof.damping, "damping", damping, dofs_idx_local, envs_idx)

    def get_dofs_damping(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m s/rad or N s/m: viscous damping in the joint."""
        return self._get_dofs(Dof.damping, "damping", dofs_idx_local, envs_idx)

    def set_dofs_frictionloss(self, frictionloss: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m or N: dry friction in the joint."""
        self._set_dofs(Dof.frictionloss, "frictionloss", frictionloss, dofs_idx_local, envs_idx)

    def get_dofs_frictionloss(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m or N: dry friction in the joint."""
        return self._get_dofs(Dof.frictionloss, "frictionloss", dofs_idx_local, envs_idx)

    def set_dofs_stiffness(self, stiffness: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) N m/rad or N/m: the joint's spring. A ball joint's acts on its rotation vector. The rotation of a
        free joint cannot have one."""
        request = self._batch.writing(envs_idx)
        items = self._of_dofs(request, Dof.stiffness, dofs_idx_local)
        values = request.one_each("stiffness", stiffness, items.size, least=0)
        self._refuse_turning(request, "stiffness", values > 0, dofs_idx_local, JointType.FREE)
        request.write(items, values)

    def get_dofs_stiffness(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) N m/rad or N/m: the joint's spring."""
        return self._get_dofs(Dof.stiffness, "stiffness", dofs_idx_local, envs_idx)

    def set_dofs_force_range(self, lower: Any, upper: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """Each is ([B,] n) N m or N: the least and the greatest effort of each drive. They may be infinite."""
        request = self._batch.writing(envs_idx)
        items = [self._of_dofs(request, column, dofs_idx_local) for column in (Dof.min_effort, Dof.max_effort)]
        for target, bound in zip(items, _range(request, lower, upper, items[0].size)):
            request.write(target, bound)
        self._note_setting(RANGE, dofs_idx_local)

    def get_dofs_force_range(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> tuple[torch.Tensor, ...]:
        """(lower, upper), each ([B,] n) N m or N: the bounds on each drive's effort."""
        columns = Dof.min_effort, Dof.max_effort
        return tuple(self._get_dofs(column, "The force range", dofs_idx_local, envs_idx) for column in columns)

    def set_dofs_motor(
        self, stall_effort: Any, free_speed: Any, dofs_idx_local: Any = None, envs_idx: Any = None
    ) -> None:
        """A DC motor's torque-speed line; each argument is ([B,] n). The available effort falls linearly from
        `stall_effort` (N m or N) at rest to 0 at `free_speed` (rad/s or m/s), and stays within the force range. Driven
        faster, the motor brakes. An infinite `stall_effort` removes it."""
        request = self._batch.writing(envs_idx)
        items = [self._of_dofs(request, column, dofs_idx_local) for column in (Motor.stall_effort, Motor.droop)]
        given = {"stall_effort": stall_effort, "free_speed": free_speed}
        stall, speed = _colocated(
            request, *(request.one_each(*item, items[0].size, least=0, allow_infinite=True) for item in given.items())
        )
        request.refuse(speed == 0, "must be above zero.", free_speed=free_speed)
        with np.errstate(over="ignore"):
            droop = request.computed("Their ratio", namespace(stall).where(stall < math.inf, stall, 0) / speed)
        self._batch.simulation.switch_on(World.has_motors)
        for target, values in zip(items, (stall, droop)):
            request.write(target, values)
        self._note_setting(MOTOR, dofs_idx_local)

    def set_dofs_limit(self, lower: Any, upper: Any, dofs_idx_local: Any = None, envs_idx: Any = None) -> None:
        """Each is ([B,] n) rad or m: the joint limits, which may be infinite. Only its file can limit a ball joint."""
        request = self._batch.writing(envs_idx)
        items = [self._of_dofs(request, column, dofs_idx_local) for column in (Dof.lower, Dof.upper)]
        low, high = _range(request, lower, upper, items[0].size)
        is_set = (low > -math.inf) | (high < math.inf)
        self._refuse_turning(request, "a limit by dof", is_set, dofs_idx_local, JointType.SPHERICAL, JointType.FREE)
        for target, bound in zip(items, (low, high)):
            request.write(target, bound)

    def get_dofs_limit(self, dofs_idx_local: Any = None, envs_idx: Any = None) -> tuple[torch.Tensor, ...]:
        """(lower, upper), each ([B,] n) rad or m: the joint limits, infinite where there are none."""
        return tuple(self._get_dofs(column, "The limit", dofs_idx_local, envs_idx) for column in (Dof.lower, Dof.upper))

    def set_links_mass(self, mass: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) kg. The inertia stays as it is."""
        request = self._batch.writing(envs_idx)
        links = self._link_indices(request, links_idx_local)
        self._write_masses(request, links, request.one_each("mass", mass, len(links), least=0), mass=mass)

    def get_links_mass(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n) kg, with any `set_mass_shift` included."""
        return self._get_links(Link.mass, "The mass", links_idx_local, envs_idx)

    def set_links_COM(self, com: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3) m: each centre of mass, in its link's frame."""
        request = self._batch.writing(envs_idx)
        centers, shifts = (self._of_links(request, column, links_idx_local) for column in (Link.local_com, Shift.com))
        request.set("com", com, centers)
        request.write(shifts, 0)

    def get_links_COM(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3) m: each centre of mass in its link's frame, with any `set_COM_shift` included."""
        return self._get_links(Link.local_com, "The centre of mass", links_idx_local, envs_idx)

    def set_links_inertia(self, inertia: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3, 3) kg m2, about the centre of mass and in the link's axes."""
        request = self._batch.writing(envs_idx)
        links = self._link_indices(request, links_idx_local)
        matrices = request.values("inertia", inertia, (len(links), 3, 3))
        matrices, has_mass = _colocated(request, matrices, self._has_mass(links))
        request.refuse(
            ~(_is_real_inertia(matrices) | ((matrices == 0).all(-1).all(-1) & ~has_mass)),
            "inertia is not that of a real body: it must be symmetric, with principal moments that are positive, "
            "none above the sum of the other two.",
        )
        request.write(self._batch.simulation.items(Link.local_inertia)[links], symmetric_parts(matrices))

    def get_links_inertia(self, links_idx_local: Any = None, envs_idx: Any = None) -> torch.Tensor:
        """([B,] n, 3, 3) kg m2, about the centre of mass and in the link's axes."""
        parts = self._get_links(Link.local_inertia, "The inertia", links_idx_local, envs_idx)
        return parts[..., beside(_MATRIX_OF_PARTS, parts)]

    def get_mass(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) kg: the total of its links."""
        return self.get_links_mass(None, envs_idx).sum(-1)

    def set_mass(self, mass: Any, envs_idx: Any = None) -> None:
        """Scale every link's mass and inertia to this total, kg: one number, or one for each environment."""
        self._rescale_links(mass, None, envs_idx)

    def set_mass_shift(self, mass_shift: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n) kg, added to each link's mass. It replaces the previous shift, and leaves the inertia as it is."""
        request = self._batch.writing(envs_idx)
        links = self._link_indices(request, links_idx_local)
        masses, shifts = (self._batch.simulation.items(column)[links] for column in (Link.mass, Shift.mass))
        shift = request.put(request.one_each("mass_shift", mass_shift, shifts.size))
        self._write_masses(request, links, request.read(masses) - request.read(shifts) + shift, mass_shift=mass_shift)
        request.write(shifts, shift)

    def set_COM_shift(self, com_shift: Any, links_idx_local: Any = None, envs_idx: Any = None) -> None:
        """([B,] n, 3) m, in the link's frame, added to each centre of mass. It replaces the previous shift."""
        request = self._batch.writing(envs_idx)
        centers, shifts = (self._of_links(request, column, links_idx_local) for column in (Link.local_com, Shift.com))
        shift = request.put(request.values("com_shift", com_shift, shifts.shape))
        request.write(centers, request.read(centers) - request.read(shifts) + shift)
        request.write(shifts, shift)

    get_links_inertial_mass, set_links_inertial_mass = get_links_mass, set_links_mass

    def _set_dofs(self, column: Column[Any], name: str, value: Any, dofs_idx_local: Any, envs_idx: Any) -> Request:
        request = self._batch.writing(envs_idx)
        items = self._of_dofs(request, column, dofs_idx_local)
        request.write(items, request.one_each(name, value, items.size, least=0))
        return request

    def _note_setting(self, kind: str, dofs_idx_local: Any) -> None:
        if self._actuators and not (request := self._batch.reading()).is_on_device(dofs_idx_local):
            dofs = self._local_dofs(request, dofs_idx_local) + self._dofs.start
            self._batch.simulation.drive_use.note_setting(kind, dofs.tolist())

    def _get_dofs(self, column: Column[Any], name: str, dofs_idx_local: Any, envs_idx: Any) -> torch.Tensor:
        request = self._batch.reading(envs_idx)
        return self._batch.get_parameter(
            request, name, self._of_dofs(request, column, dofs_idx_local), "batch_dofs_info"
        )

    def _get_links(self, column: Column[Any], name: str, links_idx_local: Any, envs_idx: Any) -> torch.Tensor:
        request = self._batch.reading(envs_idx)
        items = self._of_links(request, column, links_idx_local)
        return self._batch.get_parameter(request, name, items, "batch_links_info")

    def _refuse_turning(self, request: Request, what: str, is_set: Array, selection: Any, *kinds: JointType) -> None:
        dofs, placed = self._local_dofs(request, selection), (self._assembly.dofs[dof] for dof in self._dofs)
        is_ball = np.array([dof.ball_axis >= 0 and dof.joint.record.type in kinds for dof in placed], bool)
        is_set, on_ball = _colocated(request, is_set, beside(is_ball, dofs)[dofs])
        subject = "A ball or a" if JointType.SPHERICAL in kinds else "A"
        complaint = f"{subject} free joint's rotation cannot have {what}; leave those dofs out."
        request.refuse(is_set & on_ball, complaint, UnsupportedError)

    def _has_mass(self, links: Array) -> Array:
        return beside(np.array([link.record.inertial.mass > 0 for link in self._assembly.links], bool), links)[links]

    def _write_masses(self, request: Request, links: Array, masses: Array, **given: Any) -> None:
        masses, has_mass = _colocated(request, masses, self._has_mass(links))
        complaint = "leaves a link with 0 kg or less; a link with mass must keep some."
        request.refuse((masses < 0) | ((masses == 0) & has_mass), complaint, **given)
        request.write(self._batch.simulation.items(Link.mass)[links], masses)
        request.write(self._batch.simulation.items(Shift.mass)[links], 0)

    def _rescale_links(self, mass: Any, links_idx_local: Any, envs_idx: Any) -> None:
        request = self._batch.writing(envs_idx)
        links, total = self._link_indices(request, links_idx_local), request.values("mass", mass, (1,), least=0)
        masses, inertias = (self._batch.simulation.items(column)[links] for column in (Link.mass, Link.local_inertia))
        present = request.read(masses)
        present_total = cast(cast(present, np.float64).sum(1)[:, None], request.dtype)  # the same bits on any device
        request.refuse(present_total == 0, "There is no mass here to scale; use set_links_mass and set_links_inertia.")
        factor = request.put(total) / present_total
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = request.computed("The scaled inertia", request.read(inertias) * factor[..., None])
        self._write_masses(request, links, present * factor, mass=mass)
        request.write(inertias, scaled)


def _colocated(request: Request, *arrays: Array) -> list[Array]:
    """All on the device if one is, so that a check of host values alone stays on the host, and raises at once."""
    return list(map(request.put, arrays) if any(isinstance(array, torch.Tensor) for array in arrays) else arrays)


def _range(request: Request, lower: Any, upper: Any, count: int) -> list[Array]:
    given = {"lower": lower, "upper": upper}
    low, high = _colocated(request, *(request.one_each(*item, count, allow_infinite=True) for item in given.items()))
    is_empty = (low > high) | (low == math.inf) | (high == -math.inf)
    request.refuse(is_empty, "leave no range; lower must not exceed upper.", **given)
    return [low, high]


def _is_real_inertia(matrices: Array) -> Array:
    """By minors, since an eigenvalue solver waits for the device. No moment may exceed half the trace."""
    xp, m = namespace(matrices), cast(matrices, np.float64)
    trace = (m[..., 0, 0] + m[..., 1, 1] + m[..., 2, 2])[..., None, None]
    is_symmetric = (abs(m - xp.swapaxes(m, -1, -2)) <= 1e-5 * trace / 2).all(-1).all(-1)
    headroom = beside(np.eye(3), m) * trace / (2 - 1e-4) - m
    return is_symmetric & _is_positive_definite(m) & _is_positive_definite(headroom)


def _is_positive_definite(m: Array) -> Array:
    """By Sylvester's criterion."""
    across = cross(m[..., 0, :], m[..., 1, :])
    return (m[..., 0, 0] > 0) & (across[..., 2] > 0) & ((across * m[..., 2, :]).sum(-1) > 0)
