"""The soak's scenes. Each keeps throwing its bodies about, and can say whether one has got through the ground."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from stress_scenes import sheet
from workloads import Array

import genesis_sensors as gs

ERRORS = {"noise": 0.1, "random_walk": 0.001, "delay": 0.01, "history_length": 2}


class Trial:
    scene: gs.Scene

    def drop(self, envs: Array, random: np.random.Generator) -> None:
        """Start these environments anew, in any attitude."""
        raise NotImplementedError

    def command(self, random: np.random.Generator) -> None:
        raise NotImplementedError

    def count_buried(self) -> int:
        """Bodies whose centre is under the surface."""
        raise NotImplementedError

    def widest_loop_gap(self) -> float:
        """m."""
        return 0.0


class Walkers(Trial):
    """Go2s with height scans flail on a terrain."""

    FEET, LEGS = ("FL_foot", "FR_foot", "RL_foot", "RR_foot"), range(6, 18)
    STANCE = np.array((0.0, 0.8, -1.5) * 4)

    def __init__(self, n_envs: int, random: np.random.Generator) -> None:
        self.scene = scene = gs.Scene(gs.options.SimOptions(dt=0.005))
        heights = random.uniform(-0.08, 0.08, (200, 200))
        self._ground = scene.add_entity(gs.morphs.Terrain(height_field=heights, horizontal_scale=0.2, vertical_scale=1))
        go2 = gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", links_to_keep=self.FEET, default_armature=0.01)
        self._robot = robot = scene.add_entity(go2)
        self._links = [robot.get_link(name).idx_local for name in ("base", *self.FEET)]  # each lies within its shapes
        for foot in self._links[1:]:
            scene.add_sensor(gs.sensors.ContactForce(entity_idx=robot.idx, link_idx_local=foot, **ERRORS))
        for kind in (gs.sensors.JointTorque, gs.sensors.IMU, gs.sensors.ContactState):
            scene.add_sensor(kind(entity_idx=robot.idx, **ERRORS))
        scan = gs.sensors.GridPattern(resolution=0.2, size=(0.6, 0.6))
        scene.add_sensor(gs.sensors.Raycaster(pattern=scan, entity_idx=robot.idx, ray_alignment="yaw", **ERRORS))
        scene.build(n_envs=n_envs)
        robot.set_dofs_kp(60, self.LEGS)
        robot.set_dofs_kv(2, self.LEGS)

    def drop(self, envs: Array, random: np.random.Generator) -> None:
        poses = _poses((10, 10, 0.6), (30, 30, 1.0), len(envs), random)
        self._robot.set_qpos(np.c_[poses, np.tile(self.STANCE, (len(envs), 1))], None, envs)

    def command(self, random: np.random.Generator) -> None:
        self._robot.control_dofs_position(self.STANCE + random.uniform(-1, 1, (self.scene.n_envs, 12)), self.LEGS)

    def count_buried(self) -> int:
        places = self._robot.get_links_pos(self._links)
        return int((places[..., 2] < self._ground.get_terrain_height(places[..., :2])).sum())


class Grippers(Trial):
    """A loose four-bar gripper with tactile pads and a lidar snaps at a convex rock, in a bowl of triangles."""

    def __init__(self, n_envs: int, random: np.random.Generator) -> None:
        self.scene = scene = gs.Scene(gs.options.SimOptions(dt=0.005))
        with tempfile.TemporaryDirectory() as folder:
            bowl, rock = Path(folder, "bowl.stl"), Path(folder, "rock.stl")
            sheet(*[np.linspace(-0.8, 0.8, 17)] * 2, self._bowl_height).export(bowl)
            trimesh.convex.convex_hull(trimesh.unitize(random.normal(size=(30, 3))) * 0.035).export(rock)
            scene.add_entity(gs.morphs.Mesh(file=bowl, fixed=True))
            self._rock = scene.add_entity(gs.morphs.Mesh(file=rock, pos=(0, 0, 1)), gs.materials.Rigid(rho=2700))
        self._gripper = gripper = scene.add_entity(gs.morphs.MJCF(file="xml/four_bar_gripper/gripper.xml"))
        face: dict[str, Any] = {"pos_offset": (0, -0.03, 0.029), "euler_offset": (90, 0, 0), "size": (0.024, 0.056)}
        for finger in map(gripper.get_link, ("left_finger", "right_finger")):
            mount = {"entity_idx": gripper.idx, "link_idx_local": finger.idx_local, **ERRORS}
            scene.add_sensor(gs.sensors.TactileArray(shape=(3, 7), **face, **mount))
            scene.add_sensor(gs.sensors.ForceTorque(**mount))
        lidar = gs.sensors.SphericalPattern(n_points=(8, 4))
        scene.add_sensor(gs.sensors.Lidar(pattern=lidar, entity_idx=gripper.idx, pos_offset=(0, 0, 0.06), **ERRORS))
        scene.build(n_envs=n_envs)

    def drop(self, envs: Array, random: np.random.Generator) -> None:
        """The rock starts between the open fingers."""
        poses = _poses((-0.1, -0.1, 0.25), (0.1, 0.1, 0.4), len(envs), random)
        self._gripper.set_qpos(np.c_[poses, np.zeros((len(envs), 6))], None, envs)
        held = poses[:, :3] + gs.utils.geom.transform_by_quat(np.array((0, 0, 0.13)), poses[:, 3:])
        self._rock.set_qpos(np.c_[held, poses[:, 3:]], None, envs)

    def command(self, random: np.random.Generator) -> None:
        self._gripper.control_actuators(random.uniform(0, 0.9, (self.scene.n_envs, 1)))

    def count_buried(self) -> int:
        centers = [body.get_links_pos([0], ref="link_com") for body in (self._gripper, self._rock)]
        x, y, z = np.concatenate([center.cpu().numpy().reshape(-1, 3) for center in centers]).T
        return int(((z < self._bowl_height(x, y)) & (np.maximum(abs(x), abs(y)) < 0.8)).sum())

    def widest_loop_gap(self) -> float:
        def place(name: str, local: tuple[float, ...]) -> Array:
            link = self._gripper.get_link(name)
            pos, quat = link.get_pos().cpu().numpy(), link.get_quat().cpu().numpy()
            return pos + gs.utils.geom.transform_by_quat(np.array(local), quat)

        gaps = [place(f"{s}_finger", (0, -0.02, 0)) - place(f"{s}_strut", (0, 0.03, 0.052)) for s in ("left", "right")]
        return float(np.linalg.norm(gaps, axis=-1).max())

    @staticmethod
    def _bowl_height(x: Array, y: Array) -> Array:
        return x * x + y * y


def _poses(low: tuple[float, ...], high: tuple[float, ...], n: int, random: np.random.Generator) -> Array:
    return np.c_[random.uniform(low, high, (n, 3)), trimesh.unitize(random.normal(size=(n, 4)))]
