"""A Panda holds a pose, then presses a wall. Its torque sensors read what is left of the control after the gearbox."""

import argparse
from pathlib import Path
from typing import Any

import torch

import genesis_sensors as gs

ARM = range(7)
HOME = (0.0, -0.3, 0.0, -2.0, 0.0, 1.7, 0.785, 0.0, 0.0)
FACING_WALL = (0.0, 0.7071, 0.0, 0.7071)  # turns the hand's z, along its fingers, to the world's x
WALL_X = 0.75
FINGERTIP = (0.0, 0.0, 0.1114)  # in the hand's frame
GEARBOX_FRICTION = (2.0, 2.0, 2.0, 2.0, 0.5, 0.5, 0.5)  # N m
VIEW: dict[str, Any] = {"pos": (-0.6, -2.1, 1.25), "lookat": (0.33, 0.0, 0.48)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vis", action="store_true", help="watch in a browser, until Ctrl-C")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write a plot, its numbers and a picture")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=0.005),
        vis_options=gs.options.VisOptions(show_contacts=True, contact_force_scale=0.003),
        viewer_options=gs.options.ViewerOptions(
            camera_pos=VIEW["pos"], camera_lookat=VIEW["lookat"], wait_for_browser=True
        ),
        show_viewer=args.vis,
    )
    scene.add_entity(gs.morphs.Plane())
    wall = scene.add_entity(gs.morphs.Box(lower=(WALL_X, -0.3, 0), upper=(WALL_X + 0.05, 0.3, 0.95), fixed=True))
    robot = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
    torque = scene.add_sensor(
        gs.sensors.JointTorque(entity_idx=robot.idx, dofs_idx_local=ARM, draw_debug=True, debug_scale=0.008)
    )
    on_wall = scene.add_sensor(gs.sensors.ContactForce(entity_idx=wall.idx, frame="world"))

    def torques() -> dict[str, torch.Tensor]:
        """Control and sensed torque, (2,) N m, for each joint."""
        pairs = torch.stack([robot.get_dofs_control_force(ARM), torque.read()], dim=1)
        return {f"joint{k + 1}": pair for k, pair in enumerate(pairs)}

    if args.record:
        add_recorders(scene, torques, args.record)
    scene.build()
    robot.set_dofs_frictionloss(GEARBOX_FRICTION, ARM)

    def hold_and_press() -> None:
        robot.set_qpos(HOME)
        home, near, beyond = robot.get_qpos(), pose_at(robot, WALL_X - 0.01), pose_at(robot, WALL_X + 0.002)
        move(scene, robot, home, home, seconds=0.1)
        holding = torques()
        move(scene, robot, home, near, seconds=1.5)
        move(scene, robot, near, beyond, seconds=1.0)
        print_table(holding, torques())
        print(f"The fingers press the wall with {on_wall.read()[0]:.1f} N.")

    hold_and_press()
    if args.record:
        scene.add_camera(res=(720, 600), debug=True, **VIEW).save_image(args.record / "franka_wall.png")
        scene.stop_recording()
        print(f"Wrote franka_torques.png, franka_torques.csv and franka_wall.png in {args.record}.")
    if scene.viewer is not None:
        scene.viewer.wait(again=hold_and_press)


def add_recorders(scene: gs.Scene, torques: Any, folder: Path) -> None:
    header = [f"joint{k + 1}_{kind}" for k in ARM for kind in ("control", "sensed")]
    scene.add_recorder(torques, gs.recorders.CSVFile(folder / "franka_torques.csv", header=header))
    plot = gs.recorders.MPLLinePlot(
        title="Holding a pose, reaching, then pressing a wall",
        labels=("control", "sensed"),
        y_label="N m",
        history_length=400,
        save_to_filename=folder / "franka_torques.png",
        show_window=False,
    )
    scene.add_recorder(lambda: {name: torques()[name] for name in ("joint2", "joint4", "joint6")}, plot)


def pose_at(robot: Any, x: float) -> torch.Tensor:
    """The joint angles that put the fingertips at `x`, were there no wall."""
    return robot.inverse_kinematics(robot.get_link("hand"), (x, 0.0, 0.7), FACING_WALL, local_point=FINGERTIP)


def move(scene: gs.Scene, robot: Any, start: torch.Tensor, goal: torch.Tensor, seconds: float) -> None:
    """Ease the targets from `start` to `goal`, and hold it for half a second."""
    n_steps = round(seconds / scene.dt)
    for step in range(n_steps + round(0.5 / scene.dt)):
        share = min(step / n_steps, 1)
        robot.control_dofs_position(start.lerp(goal, share**2 * (3 - 2 * share)))
        scene.step()


def print_table(holding: dict[str, torch.Tensor], pressing: dict[str, torch.Tensor]) -> None:
    print(f"{'':6}{'holding':>20}{'pressing':>20}")
    print(f"{'N m':6}" + f"{'control':>10}{'sensed':>10}" * 2)
    for joint in holding:
        print(joint + "".join(f"{value:10.2f}" for value in (*holding[joint], *pressing[joint])))


if __name__ == "__main__":
    main()
