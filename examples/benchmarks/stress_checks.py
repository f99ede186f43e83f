"""Runs one random scene, and checks what must hold for any. MuJoCo only measures here: it never steps."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from oracle import LOOP_STIFFNESS, NotConverged, Oracle, Points, Solution
from oracle_loops import loops_of, opening
from stress_scenes import Trial
from worlds import Array

import genesis_sensors as gs
from genesis_sensors.engine.collision.contacts import Contact
from genesis_sensors.engine.collision.tables import Geom, GeomPair
from genesis_sensors.engine.loops import Loop
from genesis_sensors.engine.tables import Dof, Env
from genesis_sensors.jit.arena import Pool

ENERGY_RISE, MOMENTUM_ERROR, WEIGHT_ERROR, FORCE_ERROR = 0.02, 0.02, 0.01, 0.02
OVERLAP, OVERLAP_SHARE = 2e-4, 0.01  # m, or of the smaller geom's size if that is more
REST_TIME, REST_TRAVEL = 0.2, 1e-3  # s, and the share of its size within which a settled body stays that long
N_COMPARISONS = 6
GAP_ROUNDING = 3e-7  # m: about the spacing of float32 at 2 m
POINT_COLUMNS = (
    "pair",
    "offset",
    "pos",
    "normal",
    "gap",
    "share",
    "recovery",
    "bearing",
    "anchor",
    "normal_impulse",
    "friction_impulse",
)
GROUND_STAND_IN = "<geom type='sphere' size='1000' friction='0' contype='0' conaffinity='0'/>"  # for an exact mesh
SEAM_ERROR = 0.02
LOOP_OPENING = 1e-4  # m
ROUNDING = 1e-6  # of the largest force on a body


@dataclass
class Verdict:
    faults: dict[str, str] = field(default_factory=dict)  # by check
    silent: list[str] = field(default_factory=list)  # the checks that failed before any step was flagged
    n_flagged: int = 0  # steps
    n_steps: int = 0
    n_compared: int = 0
    n_wedged: int = 0  # of those, whose forces differ but would be right if a surface moved by GAP_ROUNDING


class Run:
    """A trial, stepped to its end. Row k of each record is after k steps."""

    def __init__(self, trial: Trial) -> None:
        self.trial, setup = trial, trial.setup
        self.dt, self.gravity = setup.dt, np.array(setup.gravity, float)
        measured = replace(setup, bodies=setup.bodies + GROUND_STAND_IN * (trial.ground is not None))
        self.model = model = mujoco.MjModel.from_xml_string(measured.xml)
        model.opt.gravity, model.opt.disableflags = self.gravity, mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self.scene, self.entity = _build(trial)
        links = sorted(self.entity.links, key=lambda link: link.name != "world")  # MuJoCo has it first, and always
        self.link_of_body = np.array([-1] * (model.nbody - len(links)) + [link.idx for link in links])
        self.model_geom = np.argsort([geom.idx for link in links for geom in link.geoms])
        if trial.ground is not None:
            self.model_geom = np.append(self.model_geom + 1, 0)
        is_hull = model.geom_type[self.model_geom] == int(mujoco.mjtGeom.mjGEOM_MESH)  # its box sets its stiffness
        model.geom_aabb[self.model_geom[is_hull], 3:] = self._constants(Geom.core).reshape(-1, 3)[is_hull]
        self.n_steps = max(round(trial.seconds / self.dt), 20)
        self.n_rest = max(round(REST_TIME / self.dt), 2)
        self.mismatches: dict[int, float] = {}
        self.wedged: set[int] = set()
        compared = set(np.geomspace(1, self.n_steps, N_COMPARISONS + 1).round()[1:]) if not trial.restitution else ()
        rows = [self._observe()]
        for step in range(1, self.n_steps + 1):
            self._step_and_compare(step) if step in compared else self.scene.step()
            rows.append(self._observe())
        self.qpos, self.qvel, self.forces, self.flags, self.overlaps, self.loop_forces = (
            np.array(column, float) for column in zip(*rows)
        )

    def _observe(self) -> tuple[Any, ...]:
        entity, solver = self.entity, self.scene.rigid_solver
        is_flagged = solver.get_unconverged_envs_mask() | solver.get_error_envs_mask()
        readings = entity.get_qpos(), entity.get_dofs_velocity(), entity.get_links_net_contact_force(), is_flagged
        in_loops = solver.get_equality_constraints()["force"][:, :3].norm() if len(loops_of(self.model)) else 0
        overlap = -self.points(["gap"])["gap"].min(initial=0)
        return *(reading.cpu().numpy() for reading in readings), overlap, float(in_loops)

    def points(self, names: Sequence[str] = POINT_COLUMNS) -> dict[str, Array]:
        """Unlike `get_contacts`, with the speculative points and the anchors."""
        simulation = self.scene._batch.simulation
        count = int(simulation.items(Env.n_contacts).numpy()[0, 0])
        return {name: simulation.items(getattr(Contact, name)).numpy()[0, :count].astype(float) for name in names}

    def _step_and_compare(self, step: int) -> None:
        entity = self.entity
        qpos, qvel = (get().double().cpu().numpy() for get in (entity.get_qpos, entity.get_dofs_velocity))
        old, expected = self.points(), self._acc_without_swing()
        self.scene.step()
        new, pairs = self.points(), self.scene._batch.simulation.pairs
        anchors, (loads, bearings) = np.zeros_like(new["pos"]), np.zeros((2, len(new["gap"])))
        for k in range(len(old["pair"])):
            if (heir := self._heir({name: values[k] for name, values in old.items()}, new)) is not None:
                anchors[heir] += old["anchor"][k]
                loads[heir] += old["normal_impulse"][k]
                bearings[heir] += old["bearing"][k]
        impulses = new["normal"] * new["normal_impulse"][:, None] + new["friction_impulse"]
        geoms = (self.model_geom[side[new["pair"].astype(int)]] for side in (pairs.a, pairs.b))
        points = Points(
            *geoms,
            new["pos"],
            new["normal"],
            new["gap"],
            new["share"],
            new["recovery"],
            anchors,
            loads,
            bearings,
            impulses,
        )
        acc, oracle = entity.get_dofs_acc().double().cpu().numpy(), Oracle(self.model, self.dt)
        # The law takes Coriolis forces at the step's mean velocity or, for slow joints, at a guess of it.
        for mid_acc in (expected, self._acc_without_swing()):
            with suppress(NotConverged):
                right = oracle.solve(qpos, qvel, expected, mid_acc, points, self.trial.drives, self._closures())
                error = self._contact_mismatch(points, right.forces)
                if error > FORCE_ERROR and right.miss < GAP_ROUNDING:  # forces that wedge a body can hang on nanometres
                    self.wedged.add(step)
                    error, right.acc = 0.0, right.guessed_acc  # the joints must fit the solution that was taken
                error = max(error, self._joint_mismatch(acc, right))
                self.mismatches[step] = min(error, self.mismatches.get(step, error))
                if error <= FORCE_ERROR:
                    break

    def _closures(self) -> Array:
        simulation = self.scene._batch.simulation
        return np.roll(np.stack([simulation.items(column).numpy()[0] for column in (Loop.offset, Loop.arc)], 1), 3, 2)

    def _constants(self, column: Any) -> Array:
        arena = self.scene._batch.simulation.arena
        return np.array(arena.arrays[Pool(column.kind)][arena.offsets(column)].tolist())

    def _heir(self, old: dict[str, Array], new: dict[str, Array]) -> int | None:
        """The nearest point of the same pair; or, for a loaded one, of the same geom across a seam."""
        is_heir, place = new["pair"] == old["pair"], "offset"
        if not is_heir.any() and old["normal_impulse"] > 0:
            pairs, place = np.r_[old["pair"], new["pair"]].astype(int), "pos"
            kin = np.c_[self._constants(GeomPair.encounter), self._constants(GeomPair.slider)][pairs]
            is_heir = (kin[1:] == kin[0]).all(axis=1) & (new["normal"] @ old["normal"] > 0.9999)
        return int(np.where(is_heir, _lengths(new[place] - old[place]), np.inf).argmin()) if is_heir.any() else None

    def _acc_without_swing(self) -> Array:
        """What the last step's forces did, without what velocities alone did to a free root."""
        simulation = self.scene._batch.simulation
        return sum(simulation.items(column).numpy()[0].astype(float) for column in (Dof.acc, Dof.swing))

    def _contact_mismatch(self, points: Points, right: Array) -> float:
        """Of the force between two bodies, over the largest that either meets, or its weight if that is more."""
        bodies = self.model.geom_bodyid[np.c_[points.geom_a, points.geom_b]]
        pairs, pair_of_point = np.unique(bodies, axis=0, return_inverse=True)
        by_pair = (np.arange(len(pairs))[:, None] == pair_of_point.ravel()).astype(float)
        scales = self.model.body_mass * 9.81
        np.maximum.at(scales, pairs, _lengths(by_pair @ right)[:, None])
        scales[0] = 0
        errors, scales = _lengths(by_pair @ (points.guess / self.dt - right)), scales[pairs].max(axis=1, initial=0)
        return float((errors / scales).max(initial=0))

    def _joint_mismatch(self, acc: Array, right: Solution) -> float:
        """Of the net generalised force at each hinge and slide, over the forces that make it up."""
        is_joint = self.model.jnt_type[self.model.dof_jntid] >= int(mujoco.mjtJoint.mjJNT_SLIDE)
        errors, sizes = abs(right.mass @ (acc - right.acc)), right.force_sizes
        return float((errors / np.maximum(sizes, 1e-30))[is_joint & (sizes > 0)].max(initial=0))


def _lengths(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


def _build(trial: Trial) -> tuple[gs.Scene, Any]:
    setup = trial.setup
    scene = gs.Scene(
        gs.options.SimOptions(dt=setup.dt, gravity=setup.gravity), gs.options.RigidOptions(**setup.options)
    )
    entity = scene.add_entity(gs.morphs.MJCF(file=(replace(setup, rest="") if trial.adds_welds else setup).xml))
    for link in entity.links if trial.restitution else ():
        friction = getattr(scene.contact_materials()[link.path], "friction", 0.0)
        entity.set_link_material(
            link.name, gs.materials.ContactMaterial(friction=friction, restitution=trial.restitution)
        )
    if trial.ground is not None:
        with tempfile.TemporaryDirectory() as folder:
            trial.ground.export(file := f"{folder}/ground.ply")
            scene.add_entity(gs.morphs.Mesh(file=file, fixed=True, visualization=False), gs.materials.Rigid(friction=0))
    scene.build()
    for first, second in pairwise(entity.links[:-1] if trial.adds_welds else ()):
        scene.rigid_solver.add_weld_constraint(first.idx, second.idx)
    if trial.velocity is not None:
        entity.set_dofs_velocity(trial.velocity)
    if drives := trial.drives:
        dofs = np.arange(len(drives.kp)) + drives.first_dof
        entity.set_dofs_kp(drives.kp, dofs)
        entity.set_dofs_kv(drives.kv, dofs)
        entity.set_dofs_force_range(-drives.limit, drives.limit, dofs)
        entity.control_dofs_position(drives.target, dofs)
    return scene, entity


class Motion:
    """What MuJoCo measures of a run's states: (steps, ...) each."""

    def __init__(self, run: Run) -> None:
        model, data, rows = run.model, mujoco.MjData(run.model), []
        for data.qpos, data.qvel in zip(run.qpos, run.qvel):
            mujoco.mj_fwdPosition(model, data)
            mujoco.mj_comVel(model, data)
            mujoco.mj_subtreeVel(model, data)
            mujoco.mj_energyVel(model, data)
            totals = data.subtree_linvel[0] * model.body_mass[1:].sum(), data.subtree_angmom[0]
            widest = max((np.linalg.norm(opening(model, data, loop)[:3]) for loop in loops_of(model)), default=0.0)
            rows.append([np.copy(x) for x in (data.energy[1], data.xipos[1:], data.xmat[1:], *totals, widest)])
            if len(loops_of(model)) and model.nq == model.nv:  # joints' velocities fit a loop at the step's middle
                mujoco.mj_integratePos(model, data.qpos, data.qvel, -run.dt / 2)
                mujoco.mj_fwdPosition(model, data)
                mujoco.mj_energyVel(model, data)
                rows[-1][0] = np.copy(data.energy[1])
        self.kinetic, self.centers, self.rotations, self.linear, self.angular, self.openings = map(np.array, zip(*rows))
        self.most_kinetic = np.nanmax(self.kinetic)  # or a run that diverges would seem wrong from its first step


Fault = tuple[int, str]  # the step, and what was wrong


def check_energy(run: Run, motion: Motion) -> Iterator[Fault]:
    """A velocity is that of the whole step, so the potential energy that goes with it is that of the step's middle."""
    if run.trial.drives is None:
        weights = run.model.body_mass[1:, None] * run.gravity
        potential = -(motion.centers * weights).sum(axis=(1, 2))
        energy = motion.kinetic[1:] + (potential[1:] + potential[:-1]) / 2
        fall = np.nanmax(potential) - np.nanmin(potential)
        scale = max(motion.most_kinetic, fall, np.linalg.norm(weights, axis=1) @ _sizes(run) / 10)
        # Bodies that have sunk into each other get back the height that they lost.
        in_springs = np.linalg.norm(weights, axis=1).sum() * np.maximum(run.overlaps.max(), OVERLAP)
        yield from _first_over(
            (energy - np.minimum.accumulate(energy) - in_springs) / scale, ENERGY_RISE, "energy rose by"
        )


def check_momentum(run: Run, motion: Motion) -> Iterator[Fault]:
    """Of free bodies: it changes by their weight and the contact forces that are read, and in space not at all."""
    model = run.model
    if (model.jnt_type[model.body_jntadr[np.unique(model.body_rootid[1:])]] == int(mujoco.mjtJoint.mjJNT_FREE)).all():
        mass, forces = model.body_mass[1:].sum(), run.forces[1:, run.link_of_body[1:]].sum(axis=1)
        gained = np.cumsum((forces + mass * run.gravity) * run.dt, axis=0)
        scale = max(np.sqrt(2 * mass * motion.most_kinetic), mass * np.linalg.norm(run.gravity) * 0.1)
        errors = np.linalg.norm(motion.linear[1:] - motion.linear[0] - gained, axis=1) / scale
        yield from _first_over(errors, MOMENTUM_ERROR / 10, "momentum is off by")
        if not run.gravity.any():
            orbit = scale * np.ptp(motion.centers[0], axis=0).max() if run.forces.any() else 0
            errors = np.linalg.norm(motion.angular[1:] - motion.angular[0], axis=1)
            errors /= max(np.linalg.norm(motion.angular[0]), orbit, 1e-30)
            yield from _first_over(errors, MOMENTUM_ERROR, "angular momentum is off by")


def check_rest(run: Run, motion: Motion) -> Iterator[Fault]:
    trial, end = run.trial, run.n_steps
    if trial.must_rest and not _settled(run, motion).all():
        yield end, "it has not come to rest"
    strayed = np.linalg.norm(motion.centers[-1] - motion.centers[0], axis=1).max()
    if trial.stays_within is not None and strayed > trial.stays_within:
        yield end, f"a body strayed by {strayed * 1e3:.2g} mm"
    if trial.efforts is not None:
        efforts = run.entity.get_dofs_control_force(range(len(trial.efforts))).cpu().numpy()
        if (error := abs(efforts / trial.efforts - 1).max()) > WEIGHT_ERROR:
            yield end, f"a drive's effort is off by {error:.1%}"


def check_weight(run: Run, motion: Motion) -> Iterator[Fault]:
    """In every step of the second half of a rest. In the first, the last of a sway may truly be dying away."""
    if run.trial.seamless is not None:  # it may still be sliding, too slowly to tell
        return
    model, contacts, resting = run.model, _contacts(run), run.forces[-max(run.n_rest // 2, 2) :]
    wholes = model.body_rootid.copy()
    for loop in loops_of(model):
        wholes[wholes == wholes[model.eq_obj2id[loop]]] = wholes[model.eq_obj1id[loop]]
    for body in np.unique(wholes[_settled(run, motion).all() & (model.body_dofnum == 6)]):
        links, weight = run.link_of_body[wholes == body], model.body_mass[wholes == body].sum() * run.gravity
        own = contacts["force_a"][np.isin(contacts["link_a"], links) | np.isin(contacts["link_b"], links)]
        error = _lengths(resting[:, links].sum(axis=1) + weight).max() - ROUNDING * abs(own).sum()
        if weight.any() and error > WEIGHT_ERROR * np.linalg.norm(weight):
            yield run.n_steps, f"body {body} misreads its weight by {error / np.linalg.norm(weight):.1%}"


def check_overlap(run: Run, motion: Motion) -> Iterator[Fault]:
    contacts, sizes = _contacts(run), 2 * run.model.geom_aabb[run.model_geom, 3:].max(axis=1)
    rests = np.ones(run.entity.n_links + 1, bool)
    rests[run.link_of_body[1:]] = _settled(run, motion)
    allowed = np.maximum(OVERLAP, OVERLAP_SHARE * np.minimum(sizes[contacts["geom_a"]], sizes[contacts["geom_b"]]))
    is_deep = rests[contacts["link_a"]] & rests[contacts["link_b"]] & (contacts["penetration"] > allowed)
    if is_deep.any():
        yield run.n_steps, f"settled bodies overlap by {contacts['penetration'][is_deep].max() * 1e3:.2g} mm"
    model = run.model
    for joint in np.flatnonzero(model.jnt_limited):
        (lower, upper), position = model.jnt_range[joint], run.qpos[-1, model.jnt_qposadr[joint]]
        if (beyond := max(lower - position, position - upper)) > OVERLAP_SHARE:
            yield run.n_steps, f"joint {joint} is {beyond:.2g} beyond its limit"


def check_forces(run: Run, motion: Motion) -> Iterator[Fault]:
    for step, mismatch in run.mismatches.items():
        if mismatch > FORCE_ERROR:
            yield step, f"a force differs from the converged one by {mismatch:.1%}"


def check_seams(run: Run, motion: Motion) -> Iterator[Fault]:
    """Its velocity, in every step, is that on a plane."""
    if run.trial.seamless is not None:
        plain = Run(replace(run.trial, setup=run.trial.seamless, ground=None))
        scale = max(np.linalg.norm(run.qvel[0]), np.linalg.norm(run.gravity) * run.dt)
        yield from _first_over(
            _lengths((run.qvel - plain.qvel)[1:, :3]) / scale, SEAM_ERROR, "seams changed its velocity by"
        )
        plain.scene.destroy()


def check_loops(run: Run, motion: Motion) -> Iterator[Fault]:
    """They stay closed, but for what their greatest load so far has stretched them."""
    beyond = motion.openings - np.maximum.accumulate(run.loop_forces) / LOOP_STIFFNESS
    if not (beyond <= LOOP_OPENING).all():
        yield int((beyond <= LOOP_OPENING).argmin()), f"a loop opened by {beyond.max() * 1e3:.2g} mm"


def check_finite(run: Run, motion: Motion) -> Iterator[Fault]:
    if run.scene.rigid_solver.get_error_envs_mask():
        yield run.n_steps, "it diverged"


CHECKS = (
    check_finite,
    check_energy,
    check_momentum,
    check_rest,
    check_weight,
    check_overlap,
    check_forces,
    check_seams,
    check_loops,
)


def judge(trial: Trial) -> Verdict:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.GenesisWarning)
        return _judge(Run(trial))


def _judge(run: Run) -> Verdict:
    motion, verdict = Motion(run), Verdict(n_flagged=int(run.flags.sum()), n_steps=run.n_steps)
    verdict.n_compared, verdict.n_wedged = len(run.mismatches), len(run.wedged)
    for check in CHECKS:
        for step, fault in check(run, motion):
            name = check.__name__.removeprefix("check_")
            verdict.faults.setdefault(name, f"{fault} in step {step}")
            # A wrong force must be flagged in its own step; the other faults may be the work of an earlier one.
            if not run.flags[step if check is check_forces else 0 : step + 1].any():
                verdict.silent.append(name)
    run.scene.destroy()
    return verdict


def _first_over(errors: Array, limit: float, what: str) -> Iterator[Fault]:
    if not (errors <= limit).all():
        yield int((errors <= limit).argmin()) + 1, f"{what} {errors.max():.1%}"


def _sizes(run: Run) -> Array:
    sizes = np.zeros(run.model.nbody)
    np.maximum.at(sizes, run.model.geom_bodyid, 2 * run.model.geom_rbound)
    return sizes[1:]


def _settled(run: Run, motion: Motion) -> Array:
    travel, turn = (
        np.ptp(record[-run.n_rest - 1 :], axis=0).max(axis=1) for record in (motion.centers, motion.rotations)
    )
    return np.maximum(travel / _sizes(run), turn) < REST_TRAVEL


def _contacts(run: Run) -> dict[str, Array]:
    return {name: values.cpu().numpy() for name, values in run.scene.get_contacts().items()}
