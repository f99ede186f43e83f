"""One substep of the law in docs/solver.md, solved to convergence in float64. It shares no code with the engine.

MuJoCo supplies the mass matrix, the bias force and the Jacobians. The method is not the engine's either: proximal
steps, each a convex problem in the velocities with the friction bounds held, solved by Newton with a line search.
"""

from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np
from oracle_loops import jacobian as loop_jacobian
from oracle_loops import loops_of
from scipy.optimize import brentq
from worlds import Array

BETA, STIFFNESS, MOST_YIELD = 0.25, 5e6, 1e-4
LOOP_STIFFNESS = 5e7


class NotConverged(Exception):
    pass


@dataclass
class Points:
    """Contact points, speculative ones included. Normals point from body b to body a; impulses act on a."""

    geom_a: Array
    geom_b: Array
    pos: Array
    normal: Array
    gap: Array
    share: Array  # of a point's stiffness, which is under 1 where seams cut a patch
    recovery: Array  # the share of an overlap's push-out that is asked for, which is less in a jam
    anchor: Array  # the slip that friction remembers
    last_load: Array  # the normal impulse of the last substep
    bearing: Array  # the part of that which sets the stiffness
    guess: Array  # of the impulse. Coulomb's law can have several solutions, and the one nearest to this is found


@dataclass
class Rows:
    """Triples of a bounded row and two friction rows. Each has e = offset + J v + r impulse, or is at its bound."""

    jacobian: Array  # (n, 3, dofs)
    offset: Array  # (n, 3), as are the next two
    r: Array
    guess: Array
    low: Array  # (n,), as are the next two
    high: Array
    friction: Array


@dataclass
class Solution:
    forces: Array  # on body a at each point
    mass: Array  # the matrix
    acc: Array  # by dof, as is the next
    force_sizes: Array  # the sum of the sizes of the forces that make up that acceleration
    miss: float  # m: how far the surfaces would have to move for the guess to be the solution
    guessed_acc: Array  # what the guess gives, with the joints' rows solved for it


class Oracle:
    def __init__(self, model: Any, h: float) -> None:
        self.model, self.data, self.h = model, mujoco.MjData(model), h

    def solve(
        self, qpos: Array, qvel: Array, expected: Array, mid_acc: Array, points: Points, drives: Any, closures: Array
    ) -> Solution:
        """Coriolis forces are taken half a substep of `mid_acc` ahead, and geoms' arcs half a substep of `expected`.
        `closures` (loops, 2, 6) has each loop's opening and its arc, which are geometry, as the points' gaps are."""
        model, h = self.model, self.h
        inertia, bias = self._dynamics(qpos, qvel, mid_acc)
        withheld = self._half_swing(inertia)
        bias -= inertia @ withheld
        self._dynamics(qpos, qvel, expected, halves_gyroscopic=False)
        mass = inertia + np.diag(h * model.dof_damping)
        free = qvel - h * np.linalg.solve(mass, bias + model.dof_damping * qvel)
        frames = np.array([_frame(normal) for normal in points.normal]).reshape(-1, 3, 3)
        in_joints = [*self._drives(drives), *self._brakes(), *self._stops(np.linalg.inv(mass))]
        in_joints += self._loops(np.linalg.inv(mass), closures)
        if not len(frames) + len(in_joints):
            acc = (free - qvel) / h - withheld
            return Solution(np.zeros((0, 3)), inertia, acc, np.zeros(model.nv), 0.0, acc)
        bodies = model.geom_bodyid[np.c_[points.geom_a, points.geom_b]]
        same_pair = (bodies[:, None] == bodies).all(axis=-1)
        softness = self._softness(points, same_pair @ points.bearing)
        is_deep = same_pair @ (np.maximum(-points.gap, 0) * points.share) > 3.01e-4
        points = replace(points, anchor=_eased_anchors(points, same_pair) * ~is_deep[:, None])
        while True:
            contacts = [self._contact(points, k, frame, softness[k]) for k, frame in enumerate(frames)]
            rows = _stack(contacts + in_joints)
            forces = _converge(mass, free, rows) / h
            loads = forces[: len(frames), 0] * h
            stiffer = self._softness(points, same_pair @ loads)
            is_soft = (same_pair @ (loads * softness * h > MOST_YIELD)) & (stiffer < softness / 2)
            if not is_soft.any():
                break
            softness = np.where(is_soft, stiffer, softness)
        at_dofs = np.einsum("nid,ni->nd", rows.jacobian, forces)
        acc = (free - qvel) / h + np.linalg.solve(mass, at_dofs.sum(axis=0))
        sizes = abs(at_dofs).sum(axis=0) + abs(bias) + abs(inertia @ acc)
        on_bodies = np.einsum("nij,ni->nj", frames, forces[: len(frames)])
        miss, vel = _try_guess(mass, free, contacts, in_joints)
        return Solution(on_bodies, inertia, acc - withheld, sizes, miss * h, (vel - qvel) / h - withheld)

    def _softness(self, points: Points, pair_impulses: Array) -> Array:
        model, h, geoms, load = self.model, self.h, np.c_[points.geom_a, points.geom_b], pair_impulses / self.h
        load = load / points.share
        bodies = model.geom_bodyid[geoms]
        bodies = np.where((bodies == 0).any(axis=1, keepdims=True), model.body_rootid[bodies], bodies)
        mass = (model.body_subtreemass[bodies] * (bodies > 0)).max(axis=1)
        is_round = np.isin(model.geom_type, (int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CAPSULE)))
        radius = np.where(is_round, model.geom_rbound, np.linalg.norm(model.geom_aabb[:, 3:], axis=1))[geoms].min(
            axis=1
        )
        layer = (load + 50 * mass) / np.minimum(1e-3 * radius, 5e-5 * radius + 3e-5)
        stiffness = np.hypot(np.minimum(layer, np.maximum(STIFFNESS, BETA * mass / (0.03 * h * h))), load / 1.5e-4)
        return BETA / (h * h * stiffness * points.share)

    def _dynamics(self, qpos: Array, qvel: Array, qacc: Array, halves_gyroscopic: bool = True) -> tuple[Array, Array]:
        """A lone body has half of its gyroscopic torque in the solve; joints have theirs at the midpoint."""
        model, data = self.model, self.data
        data.qpos, data.qvel = qpos, qvel + qacc * self.h / 2
        for body in np.flatnonzero(model.body_dofnum == 6):
            dofs = np.flatnonzero(model.dof_treeid == model.body_treeid[body])
            if len(dofs) == 6:
                share = self._gyroscopic_share(int(body), qvel[dofs[3:]]) if halves_gyroscopic else 1
                data.qvel[dofs] = qvel[dofs] * np.sqrt(share)
        mujoco.mj_forward(model, data)
        mass = np.zeros((model.nv, model.nv))
        for row, unit in zip(mass, np.eye(model.nv)):
            mujoco.mj_mulM(model, data, row, unit)
        return mass, data.qfrc_bias.copy()

    def _half_swing(self, mass: Array) -> Array:
        """The solve leaves out half of the acceleration that velocities give the free root of an articulation."""
        model, data, swing = self.model, self.data, np.zeros(self.model.nv)
        still = mujoco.MjData(model)
        still.qpos = data.qpos
        mujoco.mj_forward(model, still)
        for body in np.flatnonzero(model.body_dofnum == 6):
            if len(dofs := np.flatnonzero(model.dof_treeid == model.body_treeid[body])) > 6:
                root = dofs[:6]
                swing[root] = np.linalg.solve(mass[np.ix_(root, root)], (data.qfrc_bias - still.qfrc_bias)[root])
        return swing / 2

    def _gyroscopic_share(self, body: int, spin: Array) -> float:
        inertia, principal = self.model.body_inertia[body], np.zeros(3)
        mujoco.mju_rotVecQuat(principal, spin, self.model.body_iquat[body] * (1, -1, -1, -1))
        torque = np.cross(principal, inertia * principal)
        wobble = (torque**2 / inertia).sum() * self.h**2 / 4 / max((inertia * principal**2).sum(), 1e-300)
        return 0.5 / (1 + wobble / 0.04)

    def _contact(self, points: Points, k: int, frame: Array, r: float) -> tuple[Any, ...]:
        model, h, gap = self.model, self.h, points.gap[k]
        geoms = [points.geom_a[k], points.geom_b[k]]
        bodies, jacobians = model.geom_bodyid[geoms], np.zeros((2, 3, model.nv))
        for body, jacobian in zip(bodies, jacobians):
            mujoco.mj_jac(model, self.data, jacobian, None, points.pos[k], body)
        closing = gap / h if gap > 0 else max(BETA * gap / h, -0.25 - r * points.last_load[k]) * points.recovery[k]
        arc = self._arc(geoms, points.pos[k])
        slip = points.anchor[k] * BETA + arc * (points.bearing[k] > 0)
        offset = np.array([closing + frame[0] @ arc / h, *frame[1:] @ slip / h])
        friction = model.geom_friction[geoms, 0].max()
        jacobian = frame @ (jacobians[0] - jacobians[1])
        return jacobian, offset, np.array([r, 8 * r, 8 * r]), frame @ points.guess[k], 0, np.inf, friction

    def _arc(self, geoms: list[int], pos: Array) -> Array:
        """What curved paths add to the relative travel at a point."""
        model, data = self.model, self.data
        bodies, accelerations = model.geom_bodyid[geoms], []
        spins = data.cvel[bodies, :3]
        unison = max(1 - 2 * ((spins[0] - spins[1]) ** 2).sum() / max((spins**2).sum(), 1e-300), 0)
        for body, spin, center in zip(bodies, spins, data.geom_xpos[geoms]):
            curving = np.zeros((3, model.nv))
            mujoco.mj_jacDot(model, data, curving, None, pos, body)
            accelerations.append(curving @ data.qvel - (1 - unison) * np.cross(spin, np.cross(spin, pos - center)))
        arc = (accelerations[0] - accelerations[1]) * self.h**2 / 2
        return arc + np.cross(spins.mean(axis=0), arc) * unison * self.h / 3

    def _drives(self, drives: Any) -> list[tuple[Any, ...]]:
        triples = []
        each = zip(drives.kp, drives.kv, drives.target, drives.limit) if drives else ()
        for dof, (kp, kv, target, limit) in enumerate(each, drives.first_dof if drives else 0):
            position = self.data.qpos[self.model.jnt_qposadr[self.model.dof_jntid[dof]]]
            slope, h = kv + self.h * kp, self.h
            offset = -kp * (target - position) / slope
            triples.append(_scalar(np.eye(self.model.nv)[dof], offset, 1 / (h * slope), -h * limit, h * limit))
        return triples

    def _brakes(self) -> list[tuple[Any, ...]]:
        bounds = self.model.dof_frictionloss * self.h
        return [_scalar(row, 0, 0, -bound, bound) for row, bound in zip(np.eye(self.model.nv), bounds) if bound]

    def _stops(self, mobility: Array) -> list[tuple[Any, ...]]:
        model, h, units, qpos = self.model, self.h, np.eye(self.model.nv), self.data.qpos

        def stop(row: Array, speed: float, low: float) -> tuple[Any, ...]:
            r = min(1e-5 * row @ mobility @ row, BETA / (STIFFNESS * h * h))
            return _scalar(row, max(speed, -1), r, low, np.inf)

        triples = []
        for joint in np.flatnonzero(model.jnt_limited):
            for side, bound in zip((1, -1), model.jnt_range[joint]):
                gap = side * (qpos[model.jnt_qposadr[joint]] - bound)
                triples.append(stop(side * units[model.jnt_dofadr[joint]], gap / h * (1 if gap > 0 else BETA), 0))
        for joints in np.c_[model.eq_obj1id, model.eq_obj2id][model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)]:
            (first, second), (row, other) = qpos[model.jnt_qposadr[joints]], units[model.jnt_dofadr[joints]]
            triples.append(stop(row - other, BETA * (first - second) / h, -np.inf))
        return triples

    def _loops(self, mobility: Array, closures: Array) -> list[tuple[Any, ...]]:
        """Each must end the substep a quarter less open than it began."""
        model, h, triples = self.model, self.h, []
        for loop, (opening, arc) in zip(loops_of(model), closures):
            rows, offsets = loop_jacobian(model, self.data, loop), np.clip(BETA * opening / h, -1, 1) + arc / h
            diagonals = np.einsum("id,de,ie->i", rows, mobility, rows)
            for row, offset, own, most in zip(rows, offsets, diagonals, diagonals.reshape(-1, 3).max(axis=1).repeat(3)):
                if own > 1e-10 * most:
                    r = min(1e-5 * most, BETA / (LOOP_STIFFNESS * h * h))
                    triples.append(_scalar(row, offset, r, -np.inf, np.inf))
        return triples


def _eased_anchors(points: Points, same_pair: Array) -> Array:
    """In a flat patch they move a quarter of the way to one rigid slip, shared out by load."""
    anchors = points.anchor.copy()
    for patch in np.unique(same_pair, axis=0):
        loads, old = points.last_load[patch], points.anchor[patch]
        if (loads > 0).sum() > 1 and np.linalg.norm(axis := loads @ points.normal[patch] / loads.sum()) > 0.999:
            arms = points.pos[patch] - loads @ points.pos[patch] / loads.sum()
            flat = arms - np.outer(arms @ axis, axis)
            turn = axis * (np.cross(flat, old) @ axis).sum() / max(loads @ (flat**2).sum(axis=1), 1e-300)
            anchors[patch] += ((old.sum(axis=0) / loads.sum() + np.cross(turn, arms)) * loads[:, None] - old) / 4
    return anchors


def _frame(normal: Array) -> Array:
    tangent = np.cross(normal, np.eye(3)[abs(normal).argmin()])
    tangent /= np.linalg.norm(tangent)
    return np.array([normal, tangent, np.cross(normal, tangent)])


def _scalar(row: Array, offset: float, r: float, low: float, high: float) -> tuple[Any, ...]:
    first = np.eye(3)[0]
    return np.outer(first, row), first * offset, np.full(3, r), np.zeros(3), low, high, 0


def _converge(mass: Array, free: Array, rows: Rows) -> Array:
    to_velocity = np.linalg.inv(np.linalg.cholesky(mass)).T  # in these coordinates the mass matrix is the identity
    jacobian, offset = rows.jacobian @ to_velocity, rows.offset + rows.jacobian @ free
    mobility = (jacobian**2).sum(axis=2).max(axis=1, keepdims=True)
    impulses, change = rows.guess, np.einsum("nid,ni->d", jacobian, rows.guess)
    loads = np.maximum(impulses[:, 0], 0)
    for k in range(300):
        proximal = mobility * max(0.3**k, 1e-9)
        problem = jacobian, offset - proximal * impulses, rows.r + proximal, rows, rows.friction * loads
        previous, (change, impulses) = impulses, _minimize(change, *problem)
        lag = rows.friction * abs(impulses[:, 0] - loads)
        loads = loads + (impulses[:, 0] - loads) * (1 if k < 30 else 0.3)
        if k > 15 and max(abs(impulses - previous).max(), lag.max()) <= 1e-7 * abs(impulses).max():
            return impulses
    raise NotConverged


def _try_guess(mass: Array, free: Array, contacts: list[Any], in_joints: list[Any]) -> tuple[float, Array]:
    """The speed by which the contacts' guesses miss their law, beyond what their rounding to float32 explains, and the
    velocity that they give."""
    if not contacts:
        return 0.0, free
    rows, mobility = _stack(contacts), np.linalg.inv(mass)
    vel = free + mobility @ np.einsum("nid,ni->d", rows.jacobian, rows.guess)
    if in_joints:
        joints = _stack(in_joints)
        vel += mobility @ np.einsum("nid,ni->d", joints.jacobian, _converge(mass, vel, joints))
    flat = rows.jacobian.reshape(-1, len(vel))
    delassus = flat @ mobility @ flat.T
    scale = (delassus.diagonal().reshape(-1, 3) + rows.r).max(axis=1, keepdims=True)
    wanted = rows.guess - (rows.offset + rows.jacobian @ vel + rows.r * rows.guess) / scale
    load = np.maximum(wanted[:, :1], 0)
    share = np.minimum(rows.friction * load[:, 0] / np.maximum(np.hypot(*wanted.T[1:]), 1e-300), 1)
    misses = abs(np.c_[load, wanted[:, 1:] * share[:, None]] - rows.guess) * scale
    return float((misses.ravel() - 2e-7 * abs(delassus) @ abs(rows.guess).ravel()).max()), vel


def _stack(triples: list[Any]) -> Rows:
    return Rows(*map(np.array, zip(*triples)))


def _minimize(change: Array, jacobian: Array, offset: Array, r: Array, rows: Rows, grip: Array) -> tuple[Array, Array]:
    def evaluate(x: Array) -> tuple[Array, Array, Array]:
        wanted = -(offset + jacobian @ x) / r
        share = np.minimum(grip / np.maximum(np.hypot(*wanted.T[1:]), 1e-300), 1)
        impulses = np.c_[np.clip(wanted[:, 0], rows.low, rows.high), wanted[:, 1:] * share[:, None]]
        return x - np.einsum("nid,ni->d", jacobian, impulses), impulses, wanted

    for _ in range(200):
        gradient, impulses, wanted = evaluate(change)
        length = np.maximum(np.hypot(*wanted.T[1:]), 1e-300)[:, None, None]
        along, share = wanted[:, 1:, None] / length, np.minimum(grip[:, None, None] / length, 1)
        slopes = np.zeros((len(r), 3, 3))
        slopes[:, 0, 0] = impulses[:, 0] == wanted[:, 0]
        slopes[:, 1:, 1:] = share * (np.eye(2) - (share < 1) * along * along.swapaxes(1, 2))
        flat = jacobian.reshape(-1, len(change))
        hessian = np.eye(len(change)) + flat.T @ (slopes / r[:, :, None] @ jacobian).reshape(flat.shape)
        step = -np.linalg.solve(hessian, gradient)
        if not np.isfinite(gradient @ step):
            raise NotConverged
        if -gradient @ step <= 1e-22 * (change @ change) + 1e-40:
            break
        is_short = evaluate(change + step)[0] @ step <= 0
        slope = lambda t, x=change, step=step: evaluate(x + t * step)[0] @ step  # noqa: E731
        change = change + step * (1 if is_short else brentq(slope, 0, 1, xtol=1e-14, disp=False))
    return change, evaluate(change)[1]
