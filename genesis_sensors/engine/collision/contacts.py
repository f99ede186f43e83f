"""The contacts that outlive a substep."""

from __future__ import annotations

from collections.abc import Iterator

from ...jit import (
    Int,
    Real,
    Table,
    Value,
    any_lane,
    break_if,
    each_block,
    each_lane,
    env_indices,
    loop,
    scratch,
    select,
    state,
)
from ..algebra import Vec3
from ..tables import env, world


class Contact(Table):
    """Each environment's contacts in the last step: those of its last substep, in order of geom pair, and from index
    `capacity` on, those that ended earlier in the step."""

    is_mostly_unused = True
    pair = state(Int)
    offset = state(Vec3)  # as in `Candidate`
    pos = state(Vec3)  # in the world
    normal = state(Vec3)
    gap = state(Real)
    share = state(Real)  # as in `Candidate`
    tracked_gap = state(Real)  # this and the next three are as in `Slot`
    recovery = state(Real)
    bearing = state(Real)
    sag = state(Real)
    normal_impulse = state(Real)  # these three are the next substep's warm start
    friction_impulse = state(Vec3)
    anchor = state(Vec3)
    trend = state(Vec3)  # this and the next are as in `Slot`
    is_steady = state(Int)
    step_normal_impulse = state(Vec3)
    step_friction_impulse = state(Vec3)
    heir = scratch(Int)  # the slot that takes it over, or -1

    @staticmethod
    def of_step() -> Iterator[Contact]:
        """For the lane in hand."""
        n_contacts = env.n_contacts
        return (
            Contact(select(k < n_contacts, k, k - n_contacts + world.capacity)) for k in loop(n_contacts + env.n_ended)
        )

    @staticmethod
    def each_real() -> Iterator[tuple[Value, Contact]]:
        """A whole kernel's loop: each environment's index with its real contacts, in the order of `of_step`."""
        for present in each_block():
            envs = env_indices()
            for is_ended in loop(2):
                n_rows = select(present, select(is_ended != 0, env.n_ended, env.n_contacts), 0)
                for k in loop(world.capacity):
                    break_if(~any_lane(n_rows > k))
                    contact = Contact(is_ended * world.capacity + k)
                    for lane in each_lane((n_rows > k) & contact.is_real):
                        yield envs.at(lane), contact

    @property
    def is_real(self) -> Value:
        """False for a speculative point that never closed its gap."""
        return (self.step_normal_impulse.norm2() > 0.0) | (self.gap < 0.0)
