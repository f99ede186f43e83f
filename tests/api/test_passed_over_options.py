"""Options of Genesis that change nothing here still have their values checked. Oracle: its 1.4.5 declarations."""

from enum import IntEnum
from functools import partial

import numpy as np
import pytest
from scenes import add_cube, new_scene

import genesis_sensors as gs
from genesis_sensors.errors import ArgumentError
from genesis_sensors.options import physics, vis

RIGID, NAN = gs.options.RigidOptions, float("nan")
MAKERS = [
    (RIGID, physics.PASSED_OVER),
    (gs.materials.Rigid, gs.materials.PASSED_OVER),
    (gs.morphs.Plane, gs.morphs.PASSED_OVER),
    (gs.options.ViewerOptions, vis.PASSED_OVER["ViewerOptions"]),
    (gs.options.VisOptions, vis.PASSED_OVER["VisOptions"]),
    (gs.options.ProfilingOptions, vis.PASSED_OVER["ProfilingOptions"]),
    (gs.surfaces.Gold, vis.PASSED_OVER["Surface"]),
    (partial(gs.recorders.CSVFile, "run.csv"), vis.PASSED_OVER["RecorderOptions"]),
    (lambda **options: new_scene().add_camera(**options), vis.PASSED_OVER["add_camera"]),
    (partial(gs.sensors.Contact, entity_idx=0), ["interpolate"]),
    (gs.init, ["performance_mode", "theme", "logger_verbose_time"]),
]


@pytest.mark.parametrize("value", ["no", -1, NAN, [[-1]]], ids=repr)
def test_every_option_passed_over_refuses_nonsense(value):
    for make, names in MAKERS:
        for name in names:
            with pytest.raises(ArgumentError, match=f"{name}="):
                make(**{name: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ls_iterations": 1.5}, r"RigidOptions\(ls_iterations=1.5\).*integer"),
        ({"ls_iterations": None}, "integer"),
        ({"constraint_solver": "foo"}, "gs.constraint_solver.CG, gs.constraint_solver.Newton"),
        ({"constraint_solver": gs.integrator.Euler}, "gs.constraint_solver.CG"),
        ({"tolerance": float("inf")}, "finite"),
    ],
)
def test_the_error_says_what_would_work(options, message):
    with pytest.raises(ArgumentError, match=message):
        RIGID(**options)


def test_what_genesis_takes_is_accepted_and_changes_nothing():
    theirs = IntEnum("constraint_solver", "CG Newton", start=0)
    for name, values in {
        "constraint_solver": (*gs.constraint_solver, *theirs, "Newton"),
        "integrator": gs.integrator,
        "friction_cone": gs.friction_cone,
        "broadphase_traversal": (*gs.broadphase_traversal, None),
        "tolerance": (1e-8, 1, np.float32(1e-5), "1e-5", None),
        "ls_iterations": (50, np.int64(5)),
        "noslip_iterations": (0,),
        "use_hibernation": (True, np.False_),
        "use_gjk_collision": (False, None),
        "hibernation_thresh_vel": (None,),
    }.items():
        assert all(RIGID(**{name: value}) == RIGID() for value in values)
    assert gs.materials.Rigid(needs_coup=False, coup_friction=0, sdf_max_res=np.int32(64)) == gs.materials.Rigid()
    gs.morphs.Plane(plane_size=np.array([10, 10]), watertighten=None, coacd_options=None, requires_jac_and_IK=1)
    gs.options.VisOptions(lights=[{"type": "directional", "dir": (-1, -1, -1)}], ambient_light=(0.1, 0.1, 0.1))
    gs.options.ViewerOptions(res=(1280, 960), run_in_thread=None)
    gs.surfaces.Default(roughness=None, emissive=(2, 2, 2), ior=1.5)
    gs.init(theme="light", performance_mode=np.True_)


def test_a_calls_idle_flags_are_checked_before_it_changes_anything():
    scene = new_scene()
    cube, camera = add_cube(scene), scene.add_camera()
    scene.build()
    for call, name in [
        (partial(cube.set_pos, (0, 0, 1)), "skip_forward"),
        (partial(cube.set_quat, (0, 0, 0, 1)), "relative"),
        (partial(scene.rigid_solver.set_qpos, (0, 0, 1, 1, 0, 0, 0)), "skip_forward"),
        (cube.get_links_pos, "relative"),
        (camera.render, "force_render"),
    ]:
        with pytest.raises(ArgumentError, match=f"{name}='no'"):
            call(**{name: "no"})
    assert cube.get_qpos().tolist() == pytest.approx(cube.init_qpos)
    cube.set_pos((0, 0, 1), relative=np.False_, skip_forward=1)
