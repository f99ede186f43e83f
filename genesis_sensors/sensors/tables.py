"""What the kernels know of sensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum

from ..engine.algebra import Quat, Vec3
from ..engine.collision.tables import BodyPair, Group
from ..engine.solver.tables import Slot
from ..engine.tables import Link, env, world
from ..jit import Int, Real, Table, Value, Var, constant, parameter, scratch, select, skip_if, state
from ..jit.lanes import T, like, parts_of


class Clock(Table):
    """One record: what keys the noise."""

    seed_low = constant(Int)
    seed_high = constant(Int)
    env_offset = constant(Int)
    samples = state(Int)  # never rewound by a bare reset, so that episodes do not repeat their noise


class Reduce(IntEnum):
    mean = 0
    last = 1
    peak = 2


class Channel(Table):
    """One number of one sensor. Its samples are the truth's history, the delay line, and the readings' history."""

    key = constant(Int)
    floor = constant(Real)  # a smaller magnitude reads 0
    ceiling = constant(Real)
    threshold = constant(Real)  # if not negative, it reads whether it is above this
    first_sample = constant(Int)
    noise = parameter(Real)
    bias = parameter(Real)
    random_walk = parameter(Real)
    resolution = parameter(Real)
    truth = state(Real)
    distortion = state(Real)  # an error that depends on the sensor's other channels
    drift = state(Real)
    peak = scratch(Real)

    def samples(self) -> Callable[[Value | int], Sample]:
        first = self.first_sample
        return lambda place: Sample(first + place)

    def threshold_after(self, last_reading: Value) -> Value:
        return self.threshold

    def unless_stuck(self, value: Value) -> Value:
        return value


class Response(Table):
    """For each `Channel`, the errors that most sensors go without. A sensor that has some is *shaped*."""

    is_mostly_unused = True
    gain = parameter(Real)
    smoothing = parameter(Real)  # the share of the way to its input that the low-pass goes in a step
    saturation = parameter(Real)
    leak = state(Real)  # what cross-talk adds to the truth
    filtered = state(Real)
    held = state(Real)


class Hold(Table):
    """For each sensor, in steps."""

    is_mostly_unused = True
    period = parameter(Real)
    wait = state(Real)  # until its next sample is due


class Sample(Table):
    value = state(Real)


class Index(Table):
    """Lists that belong to sensors: links to ignore, dofs to read, or geoms to look at."""

    value = constant(Int)


class Turn(IntEnum):
    """When a sensor goes through the pipeline."""

    IN_STEP = 0
    SHAPED = 1  # in a kernel after the step, which scenes without such sensors do not have
    CUSTOM = 2  # in the same, once the host has measured
    ARRAY = 3  # in its own


class SensorInfo(Table):
    """One sensor."""

    link = constant(Int)
    key = constant(Int)
    reduce = constant(Int)
    turn = constant(Int)
    first_channel = constant(Int)
    end_channel = constant(Int)
    first_index = constant(Int)
    end_index = constant(Int)
    history = constant(Int)
    delay_room = constant(Int)
    pos_offset = parameter(Vec3)
    quat_offset = parameter(Quat)
    delay = parameter(Real)  # this and the next two are in steps
    rounded_delay = parameter(Real)
    jitter = parameter(Real)

    def indices(self) -> Iterator[Index]:
        return Index.between(self.first_index, self.end_index)

    def lists(self, number: Value) -> Value:
        """Whether it is among its `indices`."""
        is_listed = Var(number != number)
        for index in self.indices():
            is_listed.value |= number == index.value
        return is_listed.value

    def channel(self, k: Value | int) -> Channel:
        return Channel(self.first_channel).after(k)

    def vector(self, first: int = 0) -> Vec3:
        return Vec3.of([self.channel(first + k).truth for k in range(3)])

    def set_vector(self, vector: Vec3, first: int = 0) -> None:
        for k, part in enumerate(vector):
            self.channel(first + k).truth = part

    @property
    def point(self) -> Vec3:
        """Where it is, from the origin of its link's tree."""
        link = Link(self.link)
        return link.pos + link.quat.rotate(self.pos_offset)

    @property
    def world_to_sensor(self) -> Quat:
        return (Link(self.link).quat @ self.quat_offset).inverse()

    def blend(self, substep: Value, size: Value, channel: Value | int = 0) -> Blend:
        """How this substep enters the step's sample. "peak" compares `size`, and keeps it in `channel`."""
        holder, is_first = self.channel(channel), substep == 0
        is_peak = is_first | (size > holder.peak)
        holder.peak = select(is_peak, size, holder.peak)
        is_mean, is_taken = self.reduce == Reduce.mean, (self.reduce != Reduce.peak) | is_peak
        share = select(is_mean, 1.0 / world.substeps, select(is_taken, 1.0, 0.0))
        return Blend(keeps=~is_first & (is_mean | ~is_taken), share=share)

    def blend_vector(self, substep: Value, vector: Vec3, first: int = 0) -> None:
        self.set_vector(self.blend(substep, vector.norm2(), first)(self.vector(first), vector), first)

    def blend_split(self, substep: Value, held_so_far: Vec3, held: Vec3, turning: Vec3, first: int = 0) -> Vec3:
        """Blend a vector that is given in world axes as two parts: one `held` in the world, as weight is, and one
        `turning` with the link, as centripetal force is. Returns the first's blend, for `add_held`."""
        blend = self.blend(substep, (held + turning).norm2(), first)
        self.set_vector(blend(self.vector(first), self.world_to_sensor.rotate(turning)), first)
        return blend(held_so_far, held)

    def add_held(self, held: Vec3, first: int = 0) -> None:
        """At the end of the step, whose frame every reading is in."""
        self.set_vector(self.vector(first) + self.world_to_sensor.rotate(held), first)

    def contacts(self) -> Iterator[tuple[Slot, Value]]:
        """This substep's slots that may touch its link, each with a factor by lane: 1 if the impulse acts on the link,
        -1 if its opposite does, and 0 if the contact is another link's or is filtered out."""
        for group, is_a in self.groups():
            yield from self.contacts_in(group, is_a)

    def groups(self) -> Iterator[tuple[Group, Value]]:
        """Those that its link's body is in, each with whether it is body a."""
        body = Link(self.link).body
        for group in Group.head(env.n_groups):
            bodies = BodyPair(group.body_pair)
            skip_if((bodies.a != body) & (bodies.b != body))
            yield group, bodies.a == body

    def contacts_in(self, group: Group, is_a: Value) -> Iterator[tuple[Slot, Value]]:
        link = self.link
        for slot in Slot.of(group):
            own, other = select(is_a, slot.link_a, slot.link_b), select(is_a, slot.link_b, slot.link_a)
            yield slot, select((own == link) & ~self.lists(other), select(is_a, 1.0, -1.0), 0.0)


@dataclass
class Blend:
    keeps: Value
    share: Value

    def __call__(self, so_far: T, now: T) -> T:
        blended = (select(self.keeps, old, 0.0) + new * self.share for old, new in zip(parts_of(so_far), parts_of(now)))
        return like(now, list(blended))
