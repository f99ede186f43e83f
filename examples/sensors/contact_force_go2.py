"""A Go2 stands on a plane, and sensors on its feet read its weight. With --vis or --record, it then steps in place."""

import argparse
import contextlib
import math
from pathlib import Path
from typing import Any

import torch
from tqdm import trange

import genesis_sensors as gs

FEET = ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
STANCE = (0.0, 0.8, -1.5) * 4
LEG_DOFS = range(6, 18)

LIFT = torch.tensor([0.0, 0.186, -0.5])  # added to a leg's stance at the top of its swing
STRIDE = 0.6  # s for each diagonal pair of feet to swing once
RUBBER = gs.materials.ContactMaterial(stiffness=1e4, damping=150)
VIEW: dict[str, Any] = {"pos": (0.7, -1.4, 0.6), "lookat": (0.02, 0.0, 0.17)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n-envs", type=int, help="4096 stand and one steps by default; 0 has no batch axis")
    parser.add_argument("--no-force", action="store_true", help="use Contact in place of ContactForce")
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--vis", action="store_true", help="watch it step in a browser, until Ctrl-C")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write a GIF, a plot and a replay of its steps")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    stand(4096 if args.n_envs is None else args.n_envs, args.seconds, args.no_force)
    if args.record:
        record_steps(args.record, args.no_force)
    if args.vis:
        watch_steps(args.n_envs or 0, args.no_force)


def make_scene(no_force: bool, **showing: Any) -> tuple[gs.Scene, Any, list[Any]]:
    scene = gs.Scene(sim_options=gs.options.SimOptions(dt=0.005), **showing)
    scene.add_entity(gs.morphs.Plane())
    robot = scene.add_entity(gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.34), links_to_keep=FEET))
    sensors = []
    for foot in FEET:
        place = {"entity_idx": robot.idx, "link_idx_local": robot.get_link(foot).idx_local, "draw_debug": True}
        force = gs.sensors.ContactForce(**place, frame="world", debug_scale=0.003)
        sensors.append(scene.add_sensor(gs.sensors.Contact(**place) if no_force else force))
    return scene, robot, sensors


def take_stance(robot: Any, kp: float = 60, kv: float = 3) -> None:
    robot.set_dofs_kp(kp, LEG_DOFS)
    robot.set_dofs_kv(kv, LEG_DOFS)
    robot.set_dofs_position(STANCE, LEG_DOFS)
    robot.control_dofs_position(STANCE, LEG_DOFS)


def stand(n_envs: int, seconds: float, no_force: bool) -> None:
    scene, robot, _ = make_scene(no_force)
    scene.build(n_envs=n_envs)
    take_stance(robot)
    for _ in trange(round(seconds / scene.dt), unit="step"):
        scene.step()

    readings = scene.read_sensors()
    if no_force:
        print_contacts(readings[gs.sensors.types.Contact].reshape(-1, 4))
    else:
        print_forces(readings[gs.sensors.types.ContactForce].reshape(-1, 4, 3), 9.81 * float(robot.get_mass()))


def print_contacts(touching: torch.Tensor) -> None:
    for foot, column in zip(FEET, touching.T):
        print(f"{foot}  touches in {int(column.sum())} of {len(column)} environments")


def print_forces(forces: torch.Tensor, weight: float) -> None:
    for foot, (x, y, z) in zip(FEET, forces[0].tolist()):
        print(f"{foot}  ({x:7.2f}, {y:7.2f}, {z:7.2f}) N")
    carried = forces[..., 2].sum(dim=1)
    worst = float((carried / weight - 1).abs().max())
    print(f"The feet carry {carried[0]:.2f} N of a weight of {weight:.2f} N.")
    print(f"The largest error in {len(carried)} environments is {worst:.4%}.")


def get_ready_to_step(robot: Any) -> None:
    """Stiffer legs, as two of them will carry it, and rubber feet to soften each landing."""
    take_stance(robot, kp=150, kv=5)
    for foot in FEET:
        robot.set_link_material(foot, RUBBER)


def step_in_place(scene: gs.Scene, robot: Any) -> None:
    """One step of the simulation. After a stride's time of standing, diagonal pairs of feet lift by turns."""
    swing = math.sin(2 * math.pi * max(scene.cur_t / STRIDE, 1))
    heights = torch.tensor([swing, -swing, -swing, swing]).clamp(min=0) ** 2
    robot.control_dofs_position(torch.tensor(STANCE) + (heights[:, None] * LIFT).ravel(), LEG_DOFS)
    scene.step()


def record_steps(folder: Path, no_force: bool) -> None:
    scene, robot, sensors = make_scene(no_force)

    def loads() -> dict[str, torch.Tensor]:
        return {foot: sensor.read()[-1] for foot, sensor in zip(FEET, sensors)}

    title, unit = ("Which feet touch", "") if no_force else ("Vertical force on each foot", "N")
    plot = gs.recorders.MPLLinePlot(
        title=title, y_label=unit, save_to_filename=folder / "go2_forces.png", window_size=(700, 480), show_window=False
    )
    scene.add_recorder(loads, plot)
    scene.add_recorder(loads, gs.recorders.Replay(folder / "go2.replay", hz=50))
    camera = scene.add_camera(res=(520, 330), fov=23, debug=True, **VIEW)
    scene.build()
    get_ready_to_step(robot)

    stride = round(STRIDE / scene.dt)
    for _ in range(4 * stride):
        step_in_place(scene, robot)
    camera.start_recording()
    for step in range(stride):  # one stride, which the GIF repeats
        step_in_place(scene, robot)
        if step % 4 == 0:
            camera.render()
    camera.stop_recording(folder / "go2.gif", fps=20)
    scene.destroy()
    print(f"Wrote go2.gif (slow motion), go2_forces.png and go2.replay in {folder}.")


def watch_steps(n_envs: int, no_force: bool) -> None:
    rows = math.ceil(math.sqrt(min(max(n_envs, 1), 16)))  # of those that are drawn
    view = gs.options.ViewerOptions(camera_pos=[x * rows**1.1 for x in VIEW["pos"]], camera_lookat=VIEW["lookat"])
    scene, robot, _ = make_scene(no_force, show_viewer=True, viewer_options=view)
    scene.build(n_envs=n_envs, env_spacing=(1.0, 0.8))
    get_ready_to_step(robot)
    if scene.viewer is not None and n_envs <= 1:
        scene.viewer.follow_entity(robot)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            step_in_place(scene, robot)


if __name__ == "__main__":
    main()
