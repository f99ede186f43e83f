"""A four-bar gripper on a Panda picks up a different object in each environment, and the wrist weighs it."""

import argparse
from pathlib import Path
from typing import Any

import torch
from PIL import Image

import genesis_sensors as gs

X, LIFTED = 0.5, 0.2  # m
PAD_CENTER = (0.0, 0.0, 0.135)  # in the flange's frame
DOWNWARDS = (0.0, 1.0, 0.0, 0.0)
OPEN, CLOSED = 0.0, 0.9
OBJECTS = {
    "cube": gs.morphs.Box(size=(0.05, 0.05, 0.05), pos=(X, 0, 0.025), euler=(0, 0, 15)),
    "ball": gs.morphs.Sphere(radius=0.03, pos=(X, 0, 0.03)),
    "can": gs.morphs.Cylinder(radius=0.033, height=0.07, pos=(X, 0, 0.035)),
    "rod": gs.morphs.Capsule(radius=0.015, height=0.12, pos=(X, 0, 0.015), euler=(0, 90, 0)),
}
# The height (m) that each phase takes the pads to, the gripper's control, and how long it lasts (s).
PHASES = ((0.03, OPEN, 1.0), (0.03, CLOSED, 0.6), (LIFTED, CLOSED, 1.6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vis", action="store_true", help="watch in a browser, until Ctrl-C")
    parser.add_argument("--picture", type=Path, metavar="FILE", help="write a picture of the last moment")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene(show_viewer=args.vis, viewer_options=gs.options.ViewerOptions(wait_for_browser=True))
    scene.add_entity(gs.morphs.Plane())
    arm = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda_nohand.xml"))
    gripper = scene.add_entity(gs.morphs.MJCF(file="xml/four_bar_gripper/gripper.xml"))
    gripper.attach(arm, "attachment")
    # With every angle at zero, which is where the arm starts, this finger is folded into the forearm.
    scene.exclude_pair(arm.get_link("link5"), gripper.get_link("right_finger"))
    load = scene.add_entity(list(OBJECTS.values()), gs.materials.Rigid(rho=2700))
    wrist = scene.add_sensor(gs.sensors.ForceTorque(entity_idx=gripper.idx))
    finger = gripper.get_link("left_finger").idx_local
    pad = scene.add_sensor(gs.sensors.ContactForce(entity_idx=gripper.idx, link_idx_local=finger))
    camera = scene.add_camera(res=(1200, 500), pos=(2.2, 0, 0.5), lookat=(X, 0, 0.3), fov=25)
    scene.build(n_envs=len(OBJECTS), env_spacing=(0, 0.4), n_envs_per_row=len(OBJECTS))

    arm.set_qpos((0.0, -0.3, 0.0, -2.0, 0.0, 1.7, 0.785))
    goal = arm_pose(arm, LIFTED)
    arm.set_qpos(goal)
    for height, grip, seconds in PHASES:
        start, goal = goal, arm_pose(arm, height)
        gripper.control_actuators(grip)
        for share in (torch.linspace(0, 1, round(seconds / scene.dt), device=gs.device) / 0.6).clamp(max=1):
            arm.control_actuators(start.lerp(goal, share**2 * (3 - 2 * share)))
            scene.step()

    weighed = wrist.read().force.norm(dim=-1) / 9.81 - gripper.get_mass()
    print("object  height (m)  grip (N)  mass (kg)  weighed (kg)")
    for name, *row in zip(OBJECTS, load.get_pos()[:, 2], pad.read()[:, 1], load.get_mass(), weighed):
        print(f"{name:6}", *(f"{value:10.3f}" for value in row))
    if args.picture:
        Image.fromarray(camera.render()[0]).save(args.picture)
    if scene.viewer is not None:
        scene.viewer.wait()


def arm_pose(arm: Any, height: float) -> torch.Tensor:
    """The arm's angles (environments, 7) that put the pads over the objects, at a height."""
    return arm.inverse_kinematics(arm.get_link("attachment"), (X, 0.0, height), DOWNWARDS, local_point=PAD_CENTER)


if __name__ == "__main__":
    main()
