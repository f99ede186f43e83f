"""Coriolis and gyroscopic forces of articulations, by the implicit midpoint rule: at the mean of the velocities before
and after the substep. Taken at the start, they would add energy in every substep.

The last acceleration gives a guess that serves slow joints. A tree with a fast one is solved again until it agrees.
So is one in a loop, at any speed that matters: to restore its energy afterwards would put its torques out by percents.
"""

from collections.abc import Iterator

from ..jit import Value, Var, any_lane, clamp, lanes, maximum, minimum, select, skip_if, stage, when
from .algebra import ratio
from .tables import Dof, Entry, Tree, env, live, world

# The guess adds (h v)^4 / 2 of a wobble's energy in a substep. That may be this much, plus what damping takes away.
_HARMLESS_GAIN, _MOST_DAMPED_GAIN = 1e-5, 4e-3
_LEAST_KEPT_GAIN = 1e-9  # 0.007 rad a substep; slower joints lose less energy than rounding would add
_TOLERANCE, _TRUSTED_MISS = 2e-4, 2e-2  # of the joints' speeds
_MOST_REFINEMENTS = 30
_LEAST_RELAXATION = 0.02


@stage
def guess_midpoint() -> None:
    for tree in Tree.all():
        ahead = select(tree.is_lone, 0.0, world.h * 0.5)  # a lone body has its own flight
        for dof in tree.dofs():
            dof.first_mid_vel = dof.vel + (dof.acc + dof.swing) * ahead


@stage
def start_from_guess() -> None:
    for tree in Tree.all():
        tree.n_refinements = tree.is_in_loop = 0
    for dof in Dof.all():
        dof.mid_vel, dof.lag = dof.first_mid_vel, 0.0


def refine_midpoint() -> Value:
    """After a solve. Returns the lanes whose `mid_vel` has changed."""
    is_changed = Var(lanes(False))
    for tree in Tree.all():
        skip_if(tree.is_lone)
        of_root, of_joints = (_undamped_gain(dofs) for dofs in _root_and_joints(tree))
        harmless = select(tree.is_in_loop != 0, _LEAST_KEPT_GAIN, _HARMLESS_GAIN)
        is_fast = live() & ((tree.n_refinements > 0) | (maximum(of_root, of_joints) > harmless))
        may_drift = is_fast | (live() & (of_joints > _LEAST_KEPT_GAIN))
        tree.keeps_energy = select(may_drift & (tree.is_in_loop == 0), 1, 0)
        with when(any_lane(is_fast)):
            is_changed.value |= _refine(tree, is_fast)
    return is_changed.value


def _root_and_joints(tree: Tree) -> tuple[Iterator[Dof], Iterator[Dof]]:
    first_joint = tree.first_dof + tree.is_free * 6
    return Dof.between(tree.first_dof, first_joint), Dof.between(first_joint, tree.end_dof)


def _undamped_gain(dofs: Iterator[Dof]) -> Value:
    excess, h = Var(lanes(0.0)), world.h
    for dof in dofs:
        skip_if(dof.is_angular == 0)
        turn = maximum(abs(dof.mid_vel), abs(dof.next_vel)) * h
        resistance = (dof.damping + dof.drive_slope) * h
        allowed = minimum(resistance / (Entry(dof.first_entry).mass + dof.armature), _MOST_DAMPED_GAIN)
        excess.value = maximum(excess.value, turn * turn * (turn * turn * 0.5) - allowed)
    return excess.value


def _refine(tree: Tree, is_fast: Value) -> Value:
    """A fixed-point step with Aitken's relaxation, which converges however fast the wobble is, if slowly."""
    miss, speed, along, spread = (Var(lanes(0.0)) for _ in range(4))
    for dof in tree.dofs():
        now, inertia = _miss(dof), Entry(dof.first_entry).mass + dof.armature
        miss.value += now * now * dof.is_angular
        speed.value += (dof.vel * dof.vel + dof.next_vel * dof.next_vel) * (dof.is_angular * 0.5)
        along.value += inertia * dof.mid_miss * (dof.mid_miss - now)
        spread.value += inertia * (dof.mid_miss - now) * (dof.mid_miss - now)
    count, tolerance = tree.n_refinements, _TOLERANCE * world.tolerance_scale
    is_off = is_fast & ~(miss.value <= speed.value * (tolerance * tolerance))
    going, is_first = is_off & (count <= _MOST_REFINEMENTS), count == 0
    env.is_untrusted = select(is_off & ~going & ~(miss.value <= speed.value * _TRUSTED_MISS**2), 1, env.is_untrusted)
    is_best = going & (is_first | (miss.value < tree.least_miss))
    relaxation = clamp(tree.relaxation * ratio(along.value, spread.value), _LEAST_RELAXATION, 1.0)
    tree.relaxation = relaxation = select(going, select(is_first, 1.0, relaxation), tree.relaxation)
    tree.least_miss = select(is_best, miss.value, tree.least_miss)
    gives_up = (count == _MOST_REFINEMENTS) | ~(miss.value < tree.least_miss * 1e6)
    tree.n_refinements = select(going, select(gives_up, _MOST_REFINEMENTS + 1, count + 1), count)
    for dof in tree.dofs():
        now, guess = _miss(dof), dof.mid_vel
        dof.best_mid_vel = best = select(is_best, guess, dof.best_mid_vel)
        dof.mid_vel = select(going, select(gives_up, best, guess + now * relaxation), guess)
        dof.mid_miss = select(going, now, dof.mid_miss)
    return going


def mean_velocity(dof: Dof) -> Value:
    return (dof.vel + dof.swing * (world.h * 0.5) + dof.next_vel) * 0.5


def _miss(dof: Dof) -> Value:
    return mean_velocity(dof) - dof.mid_vel
