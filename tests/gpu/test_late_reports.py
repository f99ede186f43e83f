"""What is wrong on the device changes nothing there, and is reported by a later call, which does not wait for it."""

import gc
import logging
from functools import partial

import numpy as np
import pytest
import torch
from device_rig import N_ENVS, Rig, tensor
from scenes import LEGS, STANCE, add_cube, add_mjcf, close, may_not_converge, new_scene, run
from waits import no_waits

import genesis_sensors as gs
from genesis_sensors.errors import ArgumentError, OutOfRangeError, UnsupportedError
from genesis_sensors.jit.device import Readback

pytestmark = pytest.mark.usefixtures("gpu_layout")

NAN = float("nan")
EVEN = np.arange(N_ENVS) % 2 == 0


def one_bad(good, bad, dtype=None):
    """A row for each environment, of which the sixth is bad."""
    rows = np.tile(np.asarray(good, float), (N_ENVS, *[1] * np.ndim(good)))
    rows[5] = bad
    return tensor(rows, dtype)


def keep_stepping(scene):
    """Until the device has caught up."""
    with no_waits():
        for _ in range(2000 if torch.version.cuda else 4):
            scene.step()


def assert_warned_once(caught, words):
    """And of nothing else, but in a GPU's much longer run."""
    assert sum(words in str(warning.message) for warning in caught) == 1
    assert torch.version.cuda or len(caught) == 1


BAD_CALLS = [
    (lambda r: partial(r.robot.control_dofs_position, one_bad(STANCE, NAN), LEGS), ArgumentError, "position.* NaN"),
    (lambda r: partial(r.robot.control_dofs_force, one_bad([1], 1e39, torch.float64), 6), ArgumentError, "too large"),
    (lambda r: partial(r.robot.control_dofs_position_velocity, 1, one_bad(0, NAN), 7), ArgumentError, "velocity"),
    (lambda r: partial(r.robot.set_qpos, one_bad(r.robot.init_qpos, 0)), ArgumentError, "zero length"),
    (lambda r: partial(r.robot.set_qpos, one_bad([1] * 4, 0), range(3, 7)), ArgumentError, "zero length"),
    (lambda r: partial(r.box.set_quat, one_bad([1] * 4, 0), tensor(~EVEN)), ArgumentError, "zero length"),
    (lambda r: partial(r.box.set_pos, tensor(np.ones((3, 3))), tensor(EVEN)), ArgumentError, "row|shape"),
    (lambda r: partial(r.box.set_pos, (0, 0, 1), tensor([0, N_ENVS])), OutOfRangeError, "envs_idx.* use 0 to 69"),
    (lambda r: partial(r.scene.reset, None, tensor([1, -N_ENVS - 1])), OutOfRangeError, "envs_idx"),
    (lambda r: partial(r.robot.get_pos, tensor([2**40])), OutOfRangeError, "envs_idx"),
    (lambda r: partial(r.robot.get_pos, tensor(np.uint64([2**64 - 1]))), OutOfRangeError, "envs_idx"),
    (lambda r: partial(r.robot.set_dofs_position, 1, tensor([7, 18])), OutOfRangeError, "dofs_idx_local"),
    (lambda r: partial(r.robot.apply_links_external_wrench, 1, 1, tensor([99])), OutOfRangeError, "links_idx_local"),
    (lambda r: partial(r.robot.apply_links_external_wrench, one_bad([[1] * 3], NAN), 0, 0), ArgumentError, "force"),
    (lambda r: partial(r.robot.set_dofs_kp, one_bad(1, -1), 6), ArgumentError, "kp.* under 0"),
    (lambda r: partial(r.robot.set_dofs_force_range, one_bad(1, 3), 2, 6), ArgumentError, "must not exceed"),
    (lambda r: partial(r.robot.set_dofs_stiffness, one_bad(0, 1), 4), UnsupportedError, "cannot have stiffness"),
    (lambda r: partial(r.robot.set_dofs_limit, -1, 1, tensor([4])), UnsupportedError, "cannot have a limit"),
    (lambda r: partial(r.robot.set_mass_shift, one_bad(1, -50), 0), ArgumentError, "mass_shift.* must keep some"),
    (lambda r: partial(r.robot.set_mass, one_bad(1, 0)), ArgumentError, "must keep some"),
    (lambda r: partial(r.box.set_links_inertia, one_bad([np.eye(3)], np.diag([1, 1, 3]))), ArgumentError, "real body"),
    (lambda r: partial(r.robot.set_friction, one_bad(1, -1)), ArgumentError, "friction"),
    (lambda r: partial(r.robot.set_control_delay, one_bad(0.01, 1)), ArgumentError, "max_control_delay"),
    (lambda r: partial(r.force.set_delay, one_bad(0.02, 1)), ArgumentError, "max_delay"),
    (lambda r: partial(r.force.set_jitter, one_bad(0.01, 0.02)), ArgumentError, "at most the delay"),
    (lambda r: partial(r.state.set_noise, one_bad([0] * 19, 1)), ArgumentError, "flags and timers"),
]


@pytest.mark.parametrize(("prepare", "error", "message"), BAD_CALLS)
def test_a_bad_value_is_not_written_and_raises_later_and_once(prepare, error, message):
    rig = Rig()
    before, call = rig.memory(), prepare(rig)
    with no_waits():
        call()
    assert rig.memory() == before
    with pytest.raises(error, match=rf"(?s)earlier call.*test_late_reports.py, line \d+: .*({message})"):
        keep_stepping(rig.scene)
    rig.scene.step()
    rig.scene.synchronize()


@pytest.mark.parametrize(("prepare", "error", "message"), BAD_CALLS)
def test_with_debug_it_raises_at_once(prepare, error, message):
    gs.init(layout="gpu", debug=True, logging_level="warning")
    rig = Rig()
    before = rig.memory()
    with pytest.raises(error, match=message):
        prepare(rig)()
    assert rig.memory() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.robot.control_dofs_position(tensor(np.ones((N_ENVS, 11))), LEGS), r"shape \(70, 11\)"),
        (lambda r: r.box.set_pos(tensor(np.ones((N_ENVS + 1, 3))), tensor(EVEN)), "shape"),
        (lambda r: r.box.set_pos(tensor(np.ones((3, 3))), tensor([0, 1])), "shape"),
        (lambda r: r.scene.reset(envs_idx=tensor(EVEN[1:])), "a mask needs shape"),
        (lambda r: r.scene.reset(envs_idx=tensor([1.0])), "integer"),
        (lambda r: r.scene.reset(envs_idx=[N_ENVS]), "out of range"),
        (lambda r: r.box.set_pos(tensor([1j, 0, 0])), "give numbers"),
        (lambda r: r.box.set_pos((0, NAN, 0), tensor(EVEN)), "NaN"),
        (lambda r: r.box.set_qpos([0] * 7, None, tensor(EVEN)), "zero length"),
        (lambda r: r.robot.set_links_mass(0, 0), "must keep some"),
        (lambda r: r.box.set_quat(np.zeros((N_ENVS, 4)), EVEN), "zero length"),
    ],
)
def test_shapes_and_host_values_are_checked_at_once(call, message):
    rig = Rig()
    before = rig.memory()
    with pytest.raises(gs.GenesisException, match=message):
        call(rig)
    assert rig.memory() == before


def test_rows_that_a_mask_leaves_out_need_not_make_sense():
    rig = Rig()
    rig.box.set_quat(one_bad([0, 1, 0, 0], 0), tensor(EVEN))
    rig.scene.synchronize()
    close(rig.box.get_quat()[:, 1], EVEN, atol=1e-3)


def test_environments_that_a_mask_leaves_out_need_not_allow_the_call():
    scene = new_scene(ground=False, batch_links_info=True)
    arm = add_mjcf(scene, "<body><joint/><geom size='0.1'/><body name='tip'/></body>")
    scene.build(n_envs=N_ENVS)
    tip = arm.get_link("tip")
    arm.set_links_mass(1, tip.idx_local, EVEN)
    tip.set_mass(2, tensor(EVEN))
    scene.synchronize()
    close(tip.get_mass(), 2 * EVEN)


def test_a_report_that_is_slow_to_come_is_not_lost_and_the_step_that_raises_is_not_taken(monkeypatch):
    rig = Rig()
    with monkeypatch.context() as behind:
        behind.setattr(Readback, "_has_arrived", lambda _: False)
        rig.scene.step()
        rig.robot.set_friction(one_bad(1, -1))
        rig.robot.set_dofs_kv(one_bad(1, NAN), 6)
        for _ in range(5):
            rig.scene.step()
    with pytest.raises(ArgumentError, match=r"(?s)friction.*kv"):
        while True:
            t, before = rig.scene.t, rig.memory()
            assert t < 20
            rig.scene.step()
    assert (rig.scene.t, rig.memory()) == (t, before)


def test_a_refused_command_leaves_the_last_one_in_force_and_the_next_works():
    scene = new_scene(gravity=(0, 0, 0), ground=False)
    box = add_cube(scene)
    scene.build(n_envs=N_ENVS)
    box.set_dofs_kv(2)
    box.control_dofs_force(3, 0)
    box.control_dofs_velocity(one_bad(1, NAN), 0)
    close(box.get_dofs_control_force(0), 3)
    box.control_dofs_velocity(one_bad(4, 4), 0)
    close(box.get_dofs_control_force(0), 8)
    with pytest.raises(ArgumentError):
        scene.synchronize()


def test_divergence_is_handled_on_the_device_and_reported_later():
    def diverge(rig):
        rig.robot.control_dofs_force(3e38, 0, [3, 66])
        return rig

    gs.init(seed=0, logging_level="warning")
    with pytest.warns(gs.GenesisWarning):
        run((expected := diverge(Rig())).scene, 4)
    gs.init(seed=0, layout="gpu", logging_level="warning")
    rig = diverge(Rig())
    with pytest.warns(gs.GenesisWarning, match="Environment 3, 66 diverged") as caught:
        keep_stepping(rig.scene)
    assert_warned_once(caught, "diverged")
    assert not any(readings[3].any() for readings in rig.scene.read_sensors().values())
    assert torch.version.cuda or rig.memory() == expected.memory()
    with no_waits():
        is_frozen = rig.solver.get_error_envs_mask()
        rig.scene.reset(envs_idx=is_frozen)
        rig.scene.step()
    assert is_frozen.nonzero().flatten().tolist() == [3, 66]
    assert not rig.solver.get_error_envs_mask().any()


def test_many_environments_that_diverge_at_once_are_counted():
    rig = Rig()
    rig.robot.control_dofs_force(3e38, 0)
    with pytest.warns(gs.GenesisWarning, match=r"Environment (\d+, ){9}\d+ and 60 more diverged"):
        keep_stepping(rig.scene)


@may_not_converge
def test_overflow_is_reported_later():
    scene = new_scene()
    for _ in range(14):
        add_cube(scene)
    scene.build(n_envs=2)
    with pytest.warns(gs.GenesisWarning, match="max_collision_pairs") as caught:
        keep_stepping(scene)
    assert_warned_once(caught, "max_collision_pairs")
    with pytest.raises(gs.GenesisException, match="max_collision_pairs"):
        scene.rigid_solver.check_constraint_capacity()


def test_warnings_about_device_values_come_later_too():
    rig = Rig()
    delays, noise = one_bad(0.01, 0.013), one_bad(0, 1)
    buffers = [tensor(np.zeros((2, width))) for width in (1, 3, 3, 1)]
    buffers += [tensor(np.zeros((N_ENVS, 2)), torch.int32), tensor(np.zeros((2, 2)), torch.int64)]
    with rig.scene.create_contact_binding("/envs/*/box", max_contact_data_count=2) as binding, no_waits():
        rig.scene.step()
        rig.force.set_delay(delays)
        rig.touch.set_noise(noise)
        produced = binding.read_raw_contact_data(*buffers)
    with pytest.warns(gs.GenesisWarning) as caught:
        rig.scene.synchronize()
    assert produced == 4 * N_ENVS
    for warning, words in zip(caught, ("whole number", "threshold=0", "max_contact_data_count=2"), strict=True):
        assert words in str(warning.message)


def test_a_fault_after_the_last_step_is_raised_by_destroy_or_else_logged(caplog, monkeypatch):
    rig = Rig()
    rig.robot.set_friction(one_bad(1, -1))
    with pytest.raises(ArgumentError, match="friction"):
        rig.scene.destroy()
    assert not rig.scene.is_built

    gc.collect()
    caplog.clear()
    monkeypatch.setattr(gs.logger, "propagate", True)
    Rig().robot.set_dofs_kp(one_bad(1, -1), 6)
    gc.collect()
    assert {(record.levelno, "kp" in record.message) for record in caplog.records} == {(logging.ERROR, True)}
