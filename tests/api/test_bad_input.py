"""Bad input gets a clear error and changes nothing."""

import contextlib
import inspect
import random

import numpy as np
import pytest
import torch
from scenes import LEGS, add_cube, add_go2, catch_up, new_scene, run, sense, stand

import genesis_sensors as gs
from genesis_sensors.host.transfer import Items
from genesis_sensors.jit.tables import Scope
from genesis_sensors.jit.taichi_ir import Kind

NAN = float("nan")


class Rig:
    def __init__(self, build=True):
        self.scene = new_scene()
        self.robot, self.box = add_go2(self.scene, keep=()), add_cube(self.scene, pos=(1, 0, 0.05))
        self.force = sense(self.scene, "ContactForce", self.box, delay=0.01)
        if build:
            self.scene.build(n_envs=4)
            stand(self.robot)
            run(self.scene, 5)

    def memory(self):
        simulation = self.scene._batch.simulation
        simulation.refresh()
        scopes = [scope for scope in Scope if scope.per_env]
        offsets = [
            (scope, kind, simulation.arena.all_offsets(scope, kind))
            for scope in scopes
            for kind in (Kind.INT, Kind.REAL)
        ]
        return [Items(simulation.arena, *chosen).numpy().tobytes() for chosen in offsets]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.robot.control_dofs_position([0] * 11 + [NAN], LEGS), "position=.*NaN"),
        (lambda r: r.robot.control_dofs_position_velocity(0, float("inf"), LEGS), "velocity="),
        (lambda r: r.robot.control_dofs_force(1e39, 0), "too large"),
        (lambda r: r.robot.control_dofs_force([1, 2], [0, 1, 2]), r"shape \(2,\); give \(3,\) or \(4, 3\)"),
        (lambda r: r.robot.control_dofs_force(1, 18), "dofs_idx_local=18 is out of range: use 0 to 17"),
        (lambda r: r.robot.control_dofs_force(1, [0.5]), "integer"),
        (lambda r: r.robot.control_dofs_force("much", 0), "give numbers"),
        (lambda r: r.robot.control_dofs_force(None, 0), "give numbers"),
        (lambda r: r.robot.set_dofs_kp(-1), "under 0"),
        (lambda r: r.robot.set_dofs_force_range(2, 1), "lower must not exceed upper"),
        (lambda r: r.robot.set_dofs_limit(-1, 1), "cannot have a limit"),
        (lambda r: r.robot.set_qpos([1] * 3 + [0] * 16), "zero length"),
        (lambda r: r.robot.set_pos([[0, 0, 1]] * 3), r"shape \(3, 3\)"),
        (lambda r: r.robot.get_pos(4), "envs_idx=4 is out of range: use 0 to 3"),
        (lambda r: r.robot.get_pos([True, False]), "mask"),
        (lambda r: r.robot.set_mass_shift(-50), "must keep some"),
        (lambda r: r.robot.set_links_inertia(np.diag([1, 1, 3]), 0), "real body"),
        (lambda r: r.robot.set_friction(-1), "friction"),
        (lambda r: r.robot.get_link("FL_foot"), r"merged into 'FL_calf'.*links_to_keep=\['FL_foot'\]"),
        (lambda r: r.robot.get_link("tail"), "Its links are: base, FL_hip"),
        (lambda r: r.robot.get_jacobian(r.box.links[0]), "link of this entity"),
        (lambda r: r.robot.apply_links_external_wrench((1, 0, 0), ref="tip"), "link_ref_frame"),
        (lambda r: r.robot.plan_path(None), "hinges and slides, but .* free joint"),
        (lambda r: r.scene.reset(state="start"), "get_state"),
        (lambda r: r.scene.reset(envs_idx=[0, 7]), "out of range"),
        (lambda r: r.scene.add_entity(gs.morphs.Sphere()), "before scene.build"),
        (lambda r: r.scene.add_sensor(gs.sensors.Contact(entity_idx=0)), "before scene.build"),
        (lambda r: r.scene.build(), "before scene.build"),
        (lambda r: r.force.read(9), "out of range"),
    ],
)
def test_a_bad_call_on_a_built_scene_changes_nothing(call, message):
    rig = Rig()
    before = rig.memory()
    with pytest.raises(gs.GenesisException, match=message):
        call(rig)
        catch_up(rig.scene)
    assert rig.memory() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.scene.step(), r"scene.build\(\) first"),
        (lambda r: r.robot.get_pos(), r"scene.build\(\) first"),
        (lambda r: r.force.read(), r"scene.build\(\) first"),
        (lambda r: r.scene.build(n_envs=-1), "n_envs=-1"),
        (lambda r: r.scene.build(n_envs=2.5), "n_envs=2.5"),
        (lambda r: r.scene.build(n_envs=10**9), "would fit"),
        (lambda r: r.scene.add_entity(gs.morphs.Sphere(), name="box"), "taken"),
        (lambda r: r.scene.add_entity(gs.morphs.Sphere(), material=0.5), "give a Rigid"),
        (lambda r: r.scene.add_entity(gs.morphs.URDF(file="nowhere.urdf")), "nowhere.urdf"),
        (lambda r: r.scene.add_sensor(gs.sensors.Contact()), "needs the option 'entity_idx'"),
        (lambda r: r.scene.add_sensor(gs.sensors.Contact), "give one of gs.sensors"),
        (lambda r: r.scene.add_sensor(gs.sensors.Contact(entity_idx=3)), "entity_idx.*use 0 to 2"),
        (lambda r: sense(r.scene, "Contact", r.box, link_idx_local=1), "link_idx_local"),
        (lambda r: sense(r.scene, "Contact", r.box, treshold=1), "Did you mean 'threshold'"),
        (lambda r: sense(r.scene, "ContactForce", r.box, noise=(1, 2)), "3 channels"),
        (lambda r: sense(r.scene, "ContactForce", r.box, noise=-1), "noise=-1"),
        (lambda r: sense(r.scene, "ContactForce", r.box, jitter=0.01), "must not exceed delay"),
        (lambda r: sense(r.scene, "ContactForce", r.box, frame="world", euler_offset=(1, 0, 0)), "would do nothing"),
        (lambda r: sense(r.scene, "JointTorque", r.scene.entities[0]), "no dof"),
        (lambda r: gs.sensors.ElastomerTaxel, "not supported"),
        (lambda r: gs.sensors.TemperatureGrid, "not supported"),
        (lambda r: gs.materials.MPM, "soft bodies"),
        (lambda r: gs.Scene(mpm_options=object()), "soft bodies"),
        (lambda r: gs.options.SimOptions(requires_grad=True), "gradients"),
        (lambda r: gs.options.SimOptions(dt=0), "dt=0"),
        (lambda r: gs.init(precision="16"), r"^init\(precision"),
    ],
)
def test_a_bad_call_before_build_leaves_a_scene_that_builds(call, message):
    rig = Rig(build=False)
    with pytest.raises(gs.GenesisException, match=message):
        call(rig)
    rig.scene.build(n_envs=np.int32(2))
    rig.scene.step()
    assert (len(rig.scene.entities), list(rig.scene.read_sensors())) == (3, [gs.sensors.types.ContactForce])


def test_a_destroyed_scene_says_so():
    rig = Rig()
    rig.scene.destroy()
    rig.scene.destroy()
    for call in (rig.scene.step, rig.robot.get_pos, rig.force.read, rig.scene.read_sensors):
        with pytest.raises(gs.GenesisException, match="destroyed"):
            call()


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_gpu_falls_back_and_cuda_raises():
    with pytest.warns(gs.GenesisWarning, match="runs on the CPU"):
        gs.init(backend=gs.gpu)
    assert (gs.device, gs.backend) == (torch.device("cpu"), gs.cpu)
    with pytest.raises(gs.GenesisException, match="no CUDA GPU"):
        gs.init(backend=gs.cuda)


ODD_VALUES = [
    *(
        None,
        True,
        0,
        1,
        -1,
        3,
        10**12,
        10**40,
        0.5,
        -2.5,
        NAN,
        float("inf"),
        1e30,
        1j,
        "",
        "base",
        b"x",
        {},
        {1: 2},
        object,
    ),
    *(
        [],
        [[]],
        [0],
        [0, 0],
        [1, 2, 3],
        [0, 0, 0, 1],
        [None],
        ["a"],
        [[1], [2, 3]],
        [True] * 4,
        slice(2),
        slice(0.5),
        range(3),
    ),
    *(np.ones((4, 3)), np.zeros((4, 1), int), np.ones((2, 2, 2, 2)), np.zeros((0, 3)), np.uint8(2), np.eye(3)),
    *(torch.ones(4), torch.tensor(1), torch.ones(3, requires_grad=True), torch.ones(18, dtype=torch.bfloat16)),
]
NOT_FUZZED = ("destroy", "start_recording", "stop_recording", "add_recorder", "add_camera")


def public_calls(rig):
    owners = (
        rig.scene,
        rig.robot,
        rig.box,
        rig.box.links[0],
        rig.robot.joints[1],
        rig.box.geoms[0],
        rig.force,
        rig.scene.rigid_solver,
    )
    names = [(owner, name) for owner in owners for name in dir(owner) if name[0] != "_" and name not in NOT_FUZZED]
    return [getattr(owner, name) for owner, name in names if inspect.isfunction(getattr(type(owner), name, None))]


@pytest.mark.filterwarnings("ignore::genesis_sensors.errors.GenesisWarning", "ignore::ResourceWarning")
def test_any_arguments_give_a_result_or_a_genesis_exception(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # where checkpoints go
    rig = Rig()
    calls, values, dice = public_calls(rig), [*ODD_VALUES, rig.robot.links[3], rig.box], random.Random(0)
    for call in dice.choices(calls, k=30_000):
        named = [
            p for p in inspect.signature(call).parameters.values() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        ]
        arguments = {p.name: dice.choice(values) for p in named if p.default is p.empty or dice.random() < 0.35}
        with contextlib.suppress(gs.GenesisException):
            call(**arguments)
            catch_up(rig.scene)
    rig.scene.step()
    assert rig.force.read().isfinite().all()
