"""A gripper holds a ball that grows heavier, and tightens only when its tactile pads sense slip.

It knows neither the weight nor the friction, which differs between the environments. A slip is the pressure image
moving over the pad.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch

import genesis_sensors as gs

GRIPPER = """
<mujoco>
  <default><geom type="box" friction="0.1" rgba="0.75 0.77 0.8 1"/><joint type="slide" damping="2"/></default>
  <worldbody>
    <body name="palm" pos="0 0 0.2">
      <geom size="0.02 0.045 0.005" pos="0 0 0.04"/>
      <body name="left" pos="0 0.029 0">
        <joint name="left" axis="0 -1 0"/>
        <geom size="0.02 0.004 0.03"/><site name="left" pos="0 -0.004 0" euler="90 0 0"/>
      </body>
      <body name="right" pos="0 -0.029 0">
        <joint name="right" axis="0 1 0"/>
        <geom size="0.02 0.004 0.03"/><site name="right" pos="0 0.004 0" euler="-90 0 180"/>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="left" joint2="right"/></equality>
</mujoco>
"""
PAD_SIZE, PAD_SHAPE = (0.04, 0.06), (16, 24)  # y is up
START_HEIGHT = 0.205  # m
FRICTIONS = 0.5, 0.8, 1.2
TIMES, MASSES = (0, 0.5, 1.5, 2.2, 3.2, 4), (0.1, 0.1, 0.3, 0.3, 0.6, 0.6)  # s and kg: it is filled twice
FIRST_GRIP = 1.2  # N from each finger
SLIP_SPEED = 1e-3  # m/s
TIGHTENING = 1.08  # in each step that slips
VIEW: dict[str, Any] = {"pos": (0.26, -0.2, 0.25), "lookat": (0.02, 0, 0.203)}


class SlipReflex:
    def __init__(self, pads: gs.sensors.SensorGroup, dt: float) -> None:
        self._pads, self._dt = pads, dt
        self._heights = (torch.arange(PAD_SHAPE[1], device=gs.device) + 0.5) * PAD_SIZE[1] / PAD_SHAPE[1]
        self.grip = torch.full((len(FRICTIONS),), FIRST_GRIP, device=gs.device)

    def update(self) -> None:
        rows = -self._pads.read()[..., 2].sum(dim=(2, 3))  # (environments, history, rows)
        now, before = (rows @ self._heights / rows.sum(dim=2)).T  # NaN, and so no slip, until they touch
        self.grip = torch.where((now - before).abs() > SLIP_SPEED * self._dt, self.grip * TIGHTENING, self.grip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vis", action="store_true", help="watch in a browser, until Ctrl-C")
    parser.add_argument("--record", type=Path, metavar="FOLDER", help="write a GIF and a plot of the grips")
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend)
    scene = gs.Scene(
        sim_options=gs.options.SimOptions(dt=0.005),
        vis_options=gs.options.VisOptions(rendered_envs_idx=[0]),
        viewer_options=gs.options.ViewerOptions(
            camera_pos=VIEW["pos"], camera_lookat=VIEW["lookat"], wait_for_browser=True
        ),
        show_viewer=args.vis,
    )
    gripper = scene.add_entity(gs.morphs.MJCF(file=GRIPPER, default_armature=0))
    sphere = gs.morphs.Sphere(radius=0.025, pos=(0, 0, START_HEIGHT))
    ball = scene.add_entity(sphere, gs.materials.Rigid(friction=1.0), gs.surfaces.Default(color=(0.3, 0.55, 0.8)))
    pads = scene.group_sensors([scene.add_sensor(pad(gripper, site)) for site in ("left", "right")])
    reflex = SlipReflex(pads, scene.dt)

    camera = scene.add_camera(res=(480, 320), fov=18, debug=True, **VIEW)
    if args.record:
        look = {"title": "Grip, by friction", "labels": tuple(map(str, FRICTIONS)), "y_label": "N"}
        plot = gs.recorders.MPLLinePlot(**look, save_to_filename=args.record / "slip_grip.png", show_window=False)
        scene.add_recorder(lambda: reflex.grip[None].expand(len(FRICTIONS), -1), plot)
        camera.start_recording(args.record / "slip.gif", fps=20)
    scene.build(n_envs=len(FRICTIONS))
    ball.set_friction_ratio([[friction] for friction in FRICTIONS])

    for time in np.arange(0, TIMES[-1], scene.dt):
        ball.set_mass(np.interp(time, TIMES, MASSES))
        gripper.control_dofs_force(reflex.grip[:, None].expand(-1, 2))
        scene.step()
        reflex.update()
        if args.record and scene.t % 10 == 0:
            camera.render()

    for friction, grip, height in zip(FRICTIONS, reflex.grip.tolist(), ball.get_pos()[:, 2].tolist()):
        least, slide = MASSES[-1] * 9.81 / (2 * friction), 1000 * (START_HEIGHT - height)
        print(
            f"Friction {friction}: it grips with {grip:.2f} N, where {least:.2f} N just holds. It slid {slide:.1f} mm."
        )
    if args.record:
        camera.stop_recording()
        scene.stop_recording()
        print(f"Wrote slip.gif and slip_grip.png in {args.record}.")
    if scene.viewer is not None:
        scene.viewer.wait()


def pad(gripper: Any, site: str) -> gs.sensors.TactileArray:
    return gs.sensors.TactileArray(
        entity_idx=gripper.idx,
        site=site,
        size=PAD_SIZE,
        shape=PAD_SHAPE,
        stiffness=1e7,
        history_length=2,
        draw_debug=True,
        debug_offset=(0.045 if site == "left" else -0.045, 0, 0),
    )


if __name__ == "__main__":
    main()
