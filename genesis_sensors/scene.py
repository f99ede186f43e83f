"""The scene: add entities and sensors, build, then step and read."""

import contextlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from . import loaders, morphs, runtime
from .bindings import ContactBinding
from .common.arguments import flag
from .common.validation import brief
from .engine.tables import Env
from .entity import KinematicEntity, RigidEntity, RigidLink, RigidSolver
from .entity.contacts import list_contacts
from .entity.entity import Home
from .entity.geom_materials import GeomMaterials
from .errors import ArgumentError, CallOrderError, UnsupportedError
from .host.batch import Batch
from .host.simulation import Simulation
from .materials import ContactMaterial, Kinematic, Rigid
from .model.assembly import Assembly
from .model.attachment import kinematic
from .model.records import Model
from .options import ProfilingOptions, RigidOptions, SimOptions, ViewerOptions, VisOptions
from .options.physics import settle_timing
from .options.renderers import Rasterizer
from .recorders.recorder import Recorder, RecorderOptions
from .recorders.recording import Recording
from .saving import checkpoints
from .saving.states import SimState, check_state, form_of
from .scene_arguments import (
    build_options,
    env_offsets,
    for_variants,
    given_or_default,
    is_step_shown,
    look_of,
    refuse_other_options,
    set_seed_options,
    without_disabled_friction,
)
from .sensors import RasterizerCameraOptions, Sensor, SensorGroup, types
from .sensors.observer import step_with_sensors
from .sensors.suite import Suite
from .vis.showing import Showing


class SceneOptions(NamedTuple):
    sim: SimOptions
    rigid: RigidOptions
    vis: VisOptions
    viewer: ViewerOptions
    profiling: ProfilingOptions


class Scene(Showing):
    """A world of rigid entities, simulated in one environment or in a batch of them. Several may be alive at once."""

    def __init__(
        self,
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
        *,
        vis_options: VisOptions | None = None,
        viewer_options: ViewerOptions | None = None,
        profiling_options: ProfilingOptions | None = None,
        renderer: Rasterizer | None = None,
        show_viewer: bool = False,
        show_FPS: bool | None = None,
        **others: Any,
    ) -> None:
        runtime.current_layout()
        refuse_other_options(others)
        given_or_default("renderer", renderer, Rasterizer)
        if show_FPS is not None:  # its older place
            profiling_options = ProfilingOptions(show_FPS=show_FPS)
        self.rigid_options = given_or_default("rigid_options", rigid_options, RigidOptions)
        self.sim_options = settle_timing(given_or_default("sim_options", sim_options, SimOptions), self.rigid_options)
        self._batch, self._assembly = Batch(), Assembly()
        self._entities: list[RigidEntity] = []
        self._names: dict[str, int] = {}  # those taken, each with the last suffix that a namesake was given
        self._materials = GeomMaterials(self._assembly, self.rigid_options.contact_material)
        self._suite = Suite(self._batch, self.dt, self.add_recorder, self._shoot)
        self._envs_offset = np.zeros((1, 3))
        self._steps_before_start = 0
        self.rigid_solver = RigidSolver(self._batch, self._assembly)
        self._recording = Recording()
        super().__init__(
            given_or_default("vis_options", vis_options, VisOptions),
            given_or_default("viewer_options", viewer_options, ViewerOptions),
            given_or_default("profiling_options", profiling_options, ProfilingOptions),
            show_viewer,
            self._batch.require_built,
            self._entities,
        )

    @property
    def entities(self) -> list[RigidEntity]:
        return list(self._entities)

    @property
    def entity_names(self) -> tuple[str, ...]:
        return tuple(entity.name for entity in self._entities)

    @property
    def is_built(self) -> bool:
        return self._batch.is_built

    @property
    def n_envs(self) -> int:
        return self._batch.n_envs

    @property
    def dt(self) -> float:
        return self.sim_options.dt

    @property
    def substeps(self) -> int:
        return self.sim_options.substeps

    @property
    def gravity(self) -> np.ndarray:
        """m/s2, as the scene was given it; `rigid_solver.get_gravity` has each environment's."""
        return np.array(self.sim_options.gravity)

    @property
    def t(self) -> int:
        """Steps since `build`, or since the last reset of all environments."""
        return self._batch.simulation.n_steps - self._steps_before_start if self.is_built else 0

    @property
    def cur_t(self) -> float:
        """`t` in seconds."""
        return self.t * self.dt

    @property
    def envs_offset(self) -> np.ndarray:
        """(environments, 3) m: where each environment is drawn. It changes no position that is read."""
        return self._envs_offset.copy()

    @property
    def options(self) -> SceneOptions:
        return SceneOptions(
            self.sim_options, self.rigid_options, self.vis_options, self.viewer_options, self.profiling_options
        )

    @property
    def sim(self) -> "Scene":
        """For scripts that reach the solver as `scene.sim.rigid_solver`."""
        return self

    def get_entity(self, name: str | None = None, *, uid: Any = None) -> RigidEntity:
        """By its name, or by `entity.uid.short()`."""
        if (name is None) == (uid is None):
            raise ArgumentError("get_entity takes a name or a uid, and not both.")
        for entity in self._entities:
            if str(name) == entity.name if uid is None else str(uid) in (entity.uid.short(), str(entity.uid)):
                return entity
        wanted = f"named {brief(name)}" if uid is None else f"with uid={brief(uid)}"
        raise ArgumentError(f"The scene has no entity {wanted}. Its entities are: {brief(self.entity_names)}.")

    def set_gravity(self, gravity: Any, envs_idx: Any = None) -> None:
        """([B,] 3) m/s2, after `build`."""
        self.rigid_solver.set_gravity(gravity, envs_idx)

    def add_entity(
        self,
        morph: morphs.Morph | Sequence[morphs.Morph],
        material: Rigid | Kinematic | None = None,
        surface: Any = None,
        name: str | None = None,
        *,
        vis_mode: str | None = None,
        visualize_contact: bool = False,
    ) -> RigidEntity:
        """An unnamed entity takes its morph's kind or its file's robot name: `plane`, `box`, `box_1`.

        `surface` and `vis_mode` ("visual" or "collision") say how it looks; `visualize_contact` draws its contacts.
        A list of morphs shares the environments out among them, in contiguous blocks: see docs/mechanisms.md.
        """
        self._batch.require_unbuilt("add_entity")
        material = material if isinstance(material, Kinematic) else given_or_default("material", material, Rigid)
        material = without_disabled_friction(material, self.rigid_options)
        if name is not None and (not isinstance(name, str) or not name or "/" in name):
            raise ArgumentError(f"name={brief(name)}: give some text without '/', as it becomes part of a path.")
        if name in self._names:
            raise ArgumentError(f"name={name!r} is taken; each entity needs its own.")
        look = look_of(surface, vis_mode), flag("visualize_contact", visualize_contact)
        density, listed = material.rho if isinstance(material, Rigid) else None, isinstance(morph, list | tuple)
        given: Any = morph
        model = loaders.load_variants(given, density) if listed else loaders.load(given, density)
        entity = self._add_model(model, list(given) if listed else [given], material, name)
        entity.surface, entity.visualize_contact = look
        return entity

    def add_stage(self, morph: morphs.USD) -> list[RigidEntity]:
        """Add each body and static collider of a USD stage. Its gravity holds unless the scene's options give one."""
        self._batch.require_unbuilt("add_stage")
        stage = loaders.load_stage(morph)
        taken = {link.path for entity in self._entities for link in entity.links}
        if clashes := [link.path for model in stage.models for link in model.links if link.path in taken]:
            raise ArgumentError(f"The scene already has a body at {clashes[0]}; a path must name one body.")
        if stage.gravity is not None and "gravity" not in self.sim_options.model_fields_set:
            self.sim_options = self.sim_options.model_copy(update={"gravity": tuple(stage.gravity)})
        return [self._add_model(model, [morph], Rigid(), None) for model in stage.models]

    def set_pair_material(self, link_a: RigidLink, link_b: RigidLink, material: ContactMaterial) -> None:
        """Give the contacts between two links this material alone, before `build`. They then collide, whatever masks,
        neighbourhood or overlaps at rest say."""
        if not isinstance(material, ContactMaterial):
            raise ArgumentError(f"material={brief(material)}: give a gs.materials.ContactMaterial.")
        self._assembly.pair_rules[self._pair("set_pair_material", link_a, link_b)] = material

    def exclude_pair(self, link_a: RigidLink, link_b: RigidLink) -> None:
        """Let two links pass through each other. Call it before `build`."""
        self._assembly.pair_rules[self._pair("exclude_pair", link_a, link_b)] = None

    def add_sensor(self, sensor_options: Any) -> Any:
        """A `Sensor`, or a `CameraSensor` for a camera's options."""
        self._batch.require_unbuilt("add_sensor")
        if isinstance(sensor_options, RasterizerCameraOptions):
            return self._suite.add_camera(sensor_options, self._entities)
        return self._suite.add(sensor_options, self._entities)

    def group_sensors(self, sensors: Sequence[Sensor]) -> SensorGroup:
        """Sensors of one type, shape and history as one, before or after `build`: `feet.read().air_time` is
        ([B,] 4, 1)."""
        return self._suite.group(sensors)

    def add_recorder(self, data_func: Callable[[], Any] | None, rec_options: RecorderOptions) -> Recorder:
        """Record what `data_func()` returns at `build` and after each step, to one of `gs.recorders`.

        It may return a number, an array or tensor, or a dict or named tuple of those; names and shapes must stay the
        same. A `Replay` needs no values, so there it may be None.
        """
        self._batch.require_unbuilt("add_recorder")
        return self._recording.add(data_func, rec_options)

    def start_recording(self, data_func: Callable[[], Any] | None, rec_options: RecorderOptions) -> Recorder:
        """An older name of `add_recorder`."""
        return self.add_recorder(data_func, rec_options)

    def stop_recording(self) -> None:
        """Finish every recorder's file. `destroy` does so too, and so does the end of the script."""
        self._recording.stop()

    @torch.inference_mode(False)  # tensors made in that mode could not be written outside it
    def build(self, n_envs: int = 0, env_spacing: Any = (0.0, 0.0), env_offset: int = 0, **placing: Any) -> None:
        """Allocate the environments, after which nothing more can be added.

        Args:
            n_envs: 0 is one environment, and tensors without an axis for it.
            env_spacing: The distance (m) along x and y at which environments are drawn.
            env_offset: The global index of the first environment, when a batch is split over processes.
            n_envs_per_row, center_envs_at_origin: The grid that they are drawn in; square and centred by default.
        """
        self._batch.require_unbuilt("build")
        chosen = build_options(n_envs=n_envs, env_spacing=env_spacing, env_offset=env_offset, **placing)
        sight = self._suite.sight(self._assembly, self._entities)
        blueprint = self._suite.pack(self._assembly, sight, runtime.current_seed(), chosen.env_offset)
        simulation = Simulation(
            self._assembly,
            self._materials.surfaces(),
            self.sim_options,
            for_variants(self.rigid_options, self._assembly),
            runtime.current_layout().for_batch(chosen.n_envs, len(self._assembly.dofs)),
            max(chosen.n_envs, 1),
            blueprint,
            step_with_sensors,
            sight,
        )
        self._envs_offset = env_offsets(chosen)
        self._batch.start(simulation, chosen.n_envs)
        try:
            self._suite.start()
            with self._start_showing(self, self._assembly.links, self._suite) as page:
                self._recording.start(self._drawn_scene(), page)
        except BaseException:
            self._suite.stop()
            self._batch.stop()
            raise

    def step(self, update_visualizer: bool = True, refresh_visualizer: bool = True) -> None:
        """Advance every environment by `dt`, and take one sample of every sensor.

        On a GPU it returns before the step has run, and may raise for an earlier call instead: see `synchronize`.
        With either flag off, the viewer leaves this step out.
        """
        is_shown = update_visualizer is refresh_visualizer is True
        is_shown = is_shown or is_step_shown(update_visualizer, refresh_visualizer, self.dt)
        simulation = self._batch.simulation
        if simulation.health.is_late:  # first, so that a step which raises has changed nothing
            simulation.health.report(wait=False)
        simulation.step()
        self._suite.after_step(self)
        if not simulation.health.is_late:
            simulation.health.report(wait=True)
        if self._recording.is_on:
            self._recording.after_step(self._drawn_scene())
        self._show_step(is_shown)

    def synchronize(self) -> None:
        """Wait until the GPU has done all that was asked of it, and raise or warn of whatever it has found since.

        Without it, a later `step` reports a bad value in a device tensor, divergence and overflow. On a CPU there is
        nothing to wait for.
        """
        self._batch.simulation.health.report(wait=True)

    def read_sensors(self, envs_idx: Any = None, ground_truth: bool = False) -> dict[types, torch.Tensor]:
        """One tensor ([B,] [H,] columns) for each type of sensor present, keyed by `gs.sensors.types`.

        Columns go by entity, then in the order added; `sensor.columns` is a sensor's slice. Each sensor keeps its
        own delay. With mixed history lengths, every sensor of the type has the longest. Cameras are left out.
        """
        return self._suite.read(envs_idx, ground_truth)

    def get_contacts(self) -> dict[str, torch.Tensor]:
        """Every contact of the last step, as tensors ([B,] n, ...).

        `link_a`, `link_b`, `geom_a` and `geom_b` are scene-wide indices. `position` (m) is midway between the
        surfaces, `normal` points from b to a, and `penetration` (m) is positive in overlap. `force_a` and `force_b`
        (N) act on a and on b, in the world frame, averaged over the step. A batch is padded: there, `valid_mask` is
        False, indices are -1 and the rest is zero. n is the longest list's length, or on a GPU the room for contacts.
        """
        links = range(len(self._assembly.links))
        return list_contacts(self._batch, links, links, exclude_self=False)

    def create_contact_binding(
        self,
        sensor_patterns: Any,
        filter_patterns: Any = None,
        filters_per_sensor: int = 0,
        max_contact_data_count: int = 0,
    ) -> ContactBinding:
        """Report the contacts of the links whose paths match, on a built scene. docs/bindings.md has the patterns.

        Args:
            filter_patterns: A flat list, `filters_per_sensor` for each sensor pattern; each must name one body.
            max_contact_data_count: The length of the buffers that the detailed reads fill.
        """
        paths = [link.path for entity in self._entities for link in entity.links]
        sizes = {"filters_per_sensor": filters_per_sensor, "max_contact_data_count": max_contact_data_count}
        return ContactBinding(self._batch, paths, sensor_patterns, filter_patterns, **sizes)

    def contact_materials(self) -> dict[str, ContactMaterial | None]:
        """The contact material of each link that collides, by its path; None for bare ground.

        A link that was merged away is listed under the path that it would have had. `set_friction` and
        `set_friction_ratio` act by environment, and are not shown.
        """
        materials: dict[str, ContactMaterial | None] = {}
        for geom in (geom for entity in self._entities for geom in entity.geoms):
            name = self._materials.link_name(geom.idx)
            path = geom.link.path if name == geom.link.name else f"/World/{geom.entity.name}/{name}"
            materials.setdefault(path, self._materials.of_geom(geom.idx))
        return materials

    def get_time(self, envs_idx: Any = None) -> torch.Tensor:
        """([B,]) s since each environment was last reset, in float64 so that it stays exact."""
        return self._batch.reading(envs_idx).get(self._batch.simulation.items(Env.steps)[0]).double() * self.dt

    def get_state(self) -> SimState:
        """All that the next steps depend on, but for parameters such as gains and masses."""
        return SimState(self._batch.simulation.snapshot(), self._form, self.t, self._suite.snapshot())

    def reset(self, state: SimState | None = None, envs_idx: Any = None) -> None:
        """Go back to the initial positions and velocities, with time, commands, contacts and sensors cleared.

        Noise is not rewound, so episodes differ. With a `state`, that run repeats bit for bit, noise included, and
        its positions and velocities become the initial ones. It may come from another scene with the same `dt`,
        `substeps`, `n_envs`, precision, bodies and sensors; parameters such as masses, gains and the seed stay
        as they are.
        """
        simulation, request = self._batch.simulation, self._batch.writing(envs_idx)
        if state is None:
            simulation.reset(request)
            self._suite.reset(request)
        else:
            check_state(state, self._form)
            simulation.restore(request, state._snapshot)
            self._suite.restore(request, state._sensor_arrays)
        if envs_idx is None:
            self._set_clock(0 if state is None else state._t)

    def save_checkpoint(self, path: Any) -> None:
        """Write the state, and all that setters have changed by environment, to a file: see docs/checkpoints.md.

        A file that is there already is replaced only by a whole new one. On a GPU it waits.
        """
        checkpoints.save(path, self._batch, self._suite, self.t)

    def load_checkpoint(self, path: Any = None) -> None:
        """Go on from a checkpoint, bit for bit. This scene must have been built as that one was."""
        if not isinstance(self, Scene):
            raise UnsupportedError(
                "Scene.load_checkpoint(path) builds no scene, as a checkpoint holds no models. "
                "Build the scene, then call scene.load_checkpoint(path)."
            )
        self._set_clock(checkpoints.load(path, self._batch, self._suite))

    def reset_sensors(self, envs_idx: Any = None) -> None:
        """Clear readings, filters, delay, history, drift and timers, for loops that reset by `set_qpos`."""
        self._suite.reset(self._batch.writing(envs_idx))

    def set_seed(self, seed: int) -> None:
        """Start sensor noise again, as it starts in a scene that is built after `gs.init(seed=seed)`."""
        self._suite.set_seed(set_seed_options(seed=seed).seed)

    def destroy(self) -> None:
        """Free the scene's memory. Any later use raises. A fault that a GPU had yet to report is raised at the end."""
        with contextlib.ExitStack() as closing:  # one failure does not keep the other files unfinished
            for close in (self._batch.destroy, self._suite.stop, self._stop_showing, self._recording.stop):
                closing.callback(close)

    def _set_clock(self, t: int) -> None:
        self._steps_before_start = self._batch.simulation.n_steps - t
        self._recording.after_reset()
        self._show_reset()

    def _add_model(
        self, model: Model, listed: list[morphs.Morph], material: Rigid | Kinematic, name: str | None
    ) -> RigidEntity:
        kind = RigidEntity
        if isinstance(material, Kinematic):
            kind, model = KinematicEntity, kinematic(model)
        elif material.gravity_compensation:
            for link in model.links:
                link.gravity_compensation = material.gravity_compensation
        home = Home(self._batch, self._assembly, self._materials, self._suite.read, self._renumber)
        self._entities.append(kind(name or self._free_name(model.name), listed, material, model, home))
        self._names[self._entities[-1].name] = 0
        self.rigid_solver._cover_assembly()
        return self._entities[-1]

    def _renumber(self, attached: RigidEntity, models: list[Model]) -> None:
        if attached.base_link.joints and any(
            sensor.entity is attached and sensor.type == types.JointTorque for sensor in self._suite.sensors
        ):
            raise CallOrderError("attach renumbers the entity's dofs, so it must come before its JointTorque sensors.")
        self._assembly.renumber(models)
        self.rigid_solver._cover_assembly()
        for entity in self._entities:
            entity._renumber()

    def _pair(self, call: str, *links: Any) -> frozenset[int]:
        self._batch.require_unbuilt(call)
        for name, link in zip(("link_a", "link_b"), links):
            if not isinstance(link, RigidLink) or link.entity._batch is not self._batch:
                raise ArgumentError(f"{name}={brief(link)}: give a link of this scene, from entity.get_link(name).")
        if links[0] is links[1]:
            raise ArgumentError(f"{call}: link_a and link_b are both {links[0].name!r}; give two links.")
        return frozenset(link.idx for link in links)

    def _free_name(self, wanted: str) -> str:
        name = stem = wanted.replace("/", "_")
        while name in self._names:
            self._names[stem] += 1
            name = f"{stem}_{self._names[stem]}"
        return name

    @cached_property
    def _form(self) -> dict[str, Any]:
        return form_of(self._batch.simulation, self._suite)
