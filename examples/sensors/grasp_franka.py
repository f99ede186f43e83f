"""A Panda grasps and lifts a cube. Sensors on its fingers read the grip, and the weight that friction carries."""

import argparse
from pathlib import Path
from typing import Any

import torch

import genesis_sensors as gs

ARM, FINGER_DOFS = range(7), (7, 8)
FINGERS = ("left_finger", "right_finger")
PAD = (0.0, 0.0075, 0.0445)  # in a finger's frame
BETWEEN_PADS = (0.0, 0.0, 0.1029)  # in the hand's frame
DOWNWARDS = (0.0, 1.0, 0.0, 0.0)
CUBE_X, CUBE_SIDE = 0.5, 0.04
GRIP = 10.0  # N from each finger
VIEW: dict[str, Any] = {"pos": (1.35, -0.25, 0.4), "lookat": (0.5, 0.0, 0.15)}

# What each phase is called, the height (m) that it takes the pads to, whether they grip, and how long it lasts (s).
PHASES = (("reach", CUBE_SIDE / 2, False, 1.0), ("grasp", CUBE_SIDE / 2, True, 0.6), ("lift", 0.15, True, 1.4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vis", action="store_true", help="watch in a browser, until Ctrl-C")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write a GIF and a plot of the fingers' forces")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=0.005),
        vis_options=gs.options.VisOptions(arrow_radius=0.003),
        viewer_options=gs.options.ViewerOptions(
            camera_pos=VIEW["pos"], camera_lookat=VIEW["lookat"], wait_for_browser=True
        ),
        show_viewer=args.vis,
    )
    scene.add_entity(gs.morphs.Plane())
    box = gs.morphs.Box(size=(CUBE_SIDE,) * 3, pos=(CUBE_X, 0, CUBE_SIDE / 2))
    cube = scene.add_entity(box, gs.materials.Rigid(rho=7800), gs.surfaces.Default(color=(0.3, 0.55, 0.8)))
    robot = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
    sensors = {name: scene.add_sensor(pad_sensor(robot, name)) for name in FINGERS}

    def forces() -> dict[str, torch.Tensor]:
        return {name: sensor.read() for name, sensor in sensors.items()}

    camera = scene.add_camera(res=(480, 400), fov=24, debug=True, **VIEW)
    if args.record:
        look = {"title": "Force on each finger, in the world frame", "labels": tuple("xyz"), "y_label": "N"}
        file = args.record / "grasp_forces.png"
        scene.add_recorder(forces, gs.recorders.MPLLinePlot(**look, save_to_filename=file, show_window=False))
        camera.start_recording(args.record / "grasp.gif", fps=20)
    scene.build()
    grasp(scene, robot, forces, camera if args.record else None)
    carried, weight = -sum(force[2] for force in forces().values()), 9.81 * float(cube.get_mass())
    print(f"The cube is {cube.get_pos()[2]:.3f} m up. The fingers carry {carried:.2f} N of its {weight:.2f} N.")

    if args.record:
        camera.stop_recording()
        scene.stop_recording()
        print(f"Wrote grasp.gif and grasp_forces.png in {args.record}.")
    if scene.viewer is not None:
        scene.viewer.wait(again=lambda: grasp(scene, robot, forces, None))


def grasp(scene: gs.Scene, robot: Any, forces: Any, camera: Any) -> None:
    robot.set_qpos((0.0, -0.3, 0.0, -2.0, 0.0, 1.7, 0.785, 0.04, 0.04))
    goal = arm_pose(robot, 0.15)
    robot.set_qpos(goal, ARM)

    for name, height, grips, seconds in PHASES:
        start, goal = goal, arm_pose(robot, height)
        robot.control_dofs_force(-GRIP if grips else 1.0, FINGER_DOFS)
        move(scene, robot, start, goal, seconds, camera)
        readings = (f"{finger} ({x:6.2f}, {y:6.2f}, {z:6.2f}) N" for finger, (x, y, z) in forces().items())
        print(f"{name:5}", *readings, sep="  ")


def pad_sensor(robot: Any, finger: str) -> gs.sensors.ContactForce:
    link = robot.get_link(finger).idx_local
    return gs.sensors.ContactForce(
        entity_idx=robot.idx, link_idx_local=link, pos_offset=PAD, frame="world", draw_debug=True
    )


def arm_pose(robot: Any, height: float) -> torch.Tensor:
    """The arm's angles (7,) that put the pads over the cube, at a height."""
    target = (CUBE_X, 0.0, height)
    return robot.inverse_kinematics(robot.get_link("hand"), target, DOWNWARDS, local_point=BETWEEN_PADS)[:7]


def move(scene: gs.Scene, robot: Any, start: torch.Tensor, goal: torch.Tensor, seconds: float, camera: Any) -> None:
    """Ease the arm's targets from `start` to `goal` in the first 60% of the time, and let it settle."""
    for share in (torch.linspace(0, 1, round(seconds / scene.dt), device=gs.device) / 0.6).clamp(max=1):
        robot.control_dofs_position(start.lerp(goal, share**2 * (3 - 2 * share)), ARM)
        scene.step()
        if camera is not None and scene.t % 10 == 0:
            camera.render()


if __name__ == "__main__":
    main()
