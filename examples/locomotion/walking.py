"""A walking task for the Go2, as an rsl-rl environment.

The policy sees only noisy, delayed sensors. The rewards and the critic use the truth. Nothing in a step looks at
a tensor's values, so on a GPU the host never waits.
"""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor

import genesis_sensors as gs
from genesis_sensors.utils import geom

FEET = ("FL_foot", "FR_foot", "RL_foot", "RR_foot")
LEGS = range(6, 18)
STANCE = (0.0, 0.8, -1.5) * 4
START = (0, 0, 0.33, 1, 0, 0, 0, *STANCE)


@dataclass(frozen=True)
class Settings:
    dt: float = 0.02
    substeps: int = 4
    episode_steps: int = 750
    kp: float = 30.0
    kv: float = 0.7
    action_scale: float = 0.25
    height: float = 0.3
    swing_time: float = 0.2
    tilt_cost: float = 5.0
    iterations: int = 300
    least_command: tuple[float, float, float] = (0.0, -0.3, -0.6)  # forwards and sideways (m/s), and turning (rad/s)
    most_command: tuple[float, float, float] = (1.0, 0.3, 0.6)


class Encoders(gs.sensors.Custom):
    """The legs' angles from the stance, and their speeds."""

    n_channels = 24

    def __init__(self, stance: Tensor, **options: Any) -> None:
        super().__init__(**options)
        self._stance = stance

    def measure(self, scene: gs.Scene) -> Tensor:
        robot = scene.entities[self.options.entity_idx]
        return torch.cat([robot.get_dofs_position(LEGS) - self._stance, robot.get_dofs_velocity(LEGS)], dim=1)


class Walking:
    """One scene of `num_envs` robots. Rank r of n holds the r-th share of one batch, whatever n is."""

    num_actions = 12
    settings = Settings()
    env_spacing = (1.5, 1.5)

    def __init__(self, num_envs: int, seed: int = 0, rank: int = 0, n_ranks: int = 1, **scene_options: Any) -> None:
        settings = self.settings
        self.cfg, self.num_envs, self.max_episode_length = asdict(settings), num_envs, settings.episode_steps
        self._share, self._n_all_envs = slice(rank * num_envs, (rank + 1) * num_envs), n_ranks * num_envs
        self.device = device = gs.device
        self._random = torch.Generator(device).manual_seed(seed)
        self._stance = torch.tensor(STANCE, device=device)
        self._command_range = torch.tensor([settings.least_command, settings.most_command], device=device)
        self.scene = gs.Scene(
            gs.options.SimOptions(dt=settings.dt, substeps=settings.substeps),
            gs.options.RigidOptions(max_control_delay=0.015),
            **scene_options,
        )
        self.ground = self.scene.add_entity(self._ground())
        go2 = gs.morphs.URDF(file="urdf/go2/urdf/go2.urdf", links_to_keep=FEET, default_armature=0.01)
        self.robot = self.scene.add_entity(go2)
        self._add_sensors()
        self.episode_length_buf = torch.zeros(num_envs, dtype=torch.long, device=device)
        self.commands, self._actions = torch.zeros(num_envs, 3, device=device), torch.zeros(num_envs, 12, device=device)

    def build(self) -> "Walking":
        self.scene.build(n_envs=self.num_envs, env_offset=self._share.start, env_spacing=self.env_spacing)
        self._randomise()
        self._restart(torch.ones(self.num_envs, dtype=torch.bool, device=self.device))
        return self

    def get_observations(self) -> TensorDict:
        imu, (angles, speeds) = self._imu.read(), self._encoders.read().split(12, dim=1)
        loads = self._foot_forces.read().norm(dim=2)
        sensed = imu.ang_vel / 4, imu.mag, self.commands * 2, angles, speeds / 20, self._actions / 2, loads / 100
        feet = self._feet.read()
        truth = self.body_velocity() * 2, feet.in_contact.flatten(1), feet.air_time.flatten(1)
        return TensorDict({"sensed": torch.cat(sensed, dim=1), "truth": torch.cat(truth, dim=1)}, [self.num_envs])

    def step(self, actions: Tensor) -> tuple[TensorDict, Tensor, Tensor, dict[str, Any]]:
        previous, self._actions = self._actions, actions.clamp(-6, 6)
        self.robot.control_dofs_position(self._stance + self._actions * self.settings.action_scale, LEGS)
        self.scene.step()
        self.episode_length_buf += 1
        terms = self._rewards(previous)
        reward = torch.stack(list(terms.values())).sum(dim=0).clamp(min=0) * self.settings.dt
        has_fallen = self.has_fallen()
        timed_out = self._is_cut_short() & ~has_fallen  # the learner takes these to have a future, which a fall has not
        done = has_fallen | timed_out
        self._restart(done)
        log = {f"/reward/{name}": term.mean() for name, term in terms.items()}
        return self.get_observations(), reward, done, {"time_outs": timed_out, "log": log}

    def body_velocity(self) -> Tensor:
        return geom.inv_transform_by_quat(self.robot.get_vel(), self.robot.get_quat())

    def has_fallen(self) -> Tensor:
        is_tilted = self._imu.read_ground_truth().mag[:, 2] > -0.7
        return self._belly.read_ground_truth()[:, 0] | is_tilted | self.scene.rigid_solver.get_error_envs_mask()

    def figures(self) -> dict[str, Tensor]:
        """For the learning curve, besides the reward."""
        return {"speed_error": (self.body_velocity() - self.commands)[:, :2].norm(dim=1).mean()}

    def _ground(self) -> Any:
        return gs.morphs.Plane()

    def _height(self) -> Tensor:
        return self.robot.get_pos()[:, 2]

    def _is_cut_short(self) -> Tensor:
        return self.episode_length_buf >= self.max_episode_length

    def _start_poses(self, done: Tensor) -> Any:
        return START

    def _add_sensors(self) -> None:
        add, robot = self.scene.add_sensor, self.robot.idx
        late = {"delay": self.settings.dt, "max_delay": self.settings.dt}
        # With the field pointing down, the magnetometer stands for an attitude filter's direction of gravity.
        self._imu = add(
            gs.sensors.IMU(entity_idx=robot, magnetic_field=(0, 0, -1), gyro_noise=0.1, mag_noise=0.02, **late)
        )
        self._encoders = add(Encoders(self._stance, entity_idx=robot, noise=[0.005] * 12 + [0.5] * 12, **late))
        self._torques = add(gs.sensors.JointTorque(entity_idx=robot, dofs_idx_local=LEGS))
        self._belly = add(gs.sensors.Contact(entity_idx=robot, threshold=1))
        feet = [{"entity_idx": robot, "link_idx_local": self.robot.get_link(foot).idx_local} for foot in FEET]
        load_cell = {"noise": 2, "draw_debug": True, "debug_scale": 0.003, **late}
        self._feet = self.scene.group_sensors([add(gs.sensors.ContactState(**foot, threshold=1)) for foot in feet])
        self._foot_forces = self.scene.group_sensors(
            [add(gs.sensors.ContactForce(**foot, **load_cell)) for foot in feet]
        )

    def _uniform(self, low: Any, high: Any, width: int) -> Tensor:
        """Every rank draws for the whole batch and keeps its share, so the split changes nothing."""
        draws = torch.rand(self._n_all_envs, width, generator=self._random, device=self.device)[self._share]
        return low + draws * (high - low)

    def _randomise(self) -> None:
        robot = self.robot
        robot.set_dofs_kp(self.settings.kp * self._uniform(0.9, 1.1, 12), LEGS)
        robot.set_dofs_kv(self.settings.kv * self._uniform(0.9, 1.1, 12), LEGS)
        robot.set_friction(self._uniform(0.5, 1.2, 1))
        robot.set_mass_shift(self._uniform(-1, 2, 1), 0)
        robot.set_COM_shift(self._uniform(-0.02, 0.02, 3)[:, None], 0)
        robot.set_control_delay(self._uniform(0, 0.015, 1))
        for sensor in (self._imu, self._encoders):
            sensor.set_delay(self._uniform(0, 1, 1).round() * self.settings.dt)

    def _restart(self, done: Tensor) -> None:
        commands = self._uniform(self._command_range[0], self._command_range[1], 3)
        self.commands = torch.where(done[:, None], commands, self.commands)
        self._actions = self._actions * ~done[:, None]
        self.episode_length_buf = self.episode_length_buf * ~done
        self.robot.set_qpos(self._start_poses(done), envs_idx=done)
        self.scene.reset_sensors(done)

    def _rewards(self, previous_actions: Tensor) -> dict[str, Tensor]:
        """Each is per second."""
        feet, imu, velocity = self._feet.read(), self._imu.read_ground_truth(), self.body_velocity()
        angles, settings = self._encoders.read_ground_truth()[:, :12], self.settings
        swing = (feet.last_air_time.clamp(max=1.5 * settings.swing_time) - settings.swing_time) * feet.touchdown
        front_left, front_right, rear_left, rear_right = feet.in_contact.flatten(1).T
        return {
            "speed": 2 * torch.exp(-(velocity[:, :2] - self.commands[:, :2]).square().sum(1) / 0.1),
            "turning": torch.exp(-(imu.ang_vel[:, 2] - self.commands[:, 2]).square() / 0.25),
            "bouncing": -2 * velocity[:, 2].square() - 0.05 * imu.ang_vel[:, :2].square().sum(1),
            "posture": -settings.tilt_cost * imu.mag[:, :2].square().sum(1) - 0.1 * angles.abs().sum(1),
            "height": -30 * (self._height() - settings.height).square(),
            "effort": -2e-4 * self._torques.read_ground_truth().square().sum(1),
            "smoothness": -0.02 * (self._actions - previous_actions).square().sum(1),
            "swing": 4 * swing.sum((1, 2)),
            "held_up": -2 * (feet.air_time - 2 * settings.swing_time).clamp(0, 0.5).sum((1, 2)),
            "trot": 0.5 * ((front_left == rear_right) & (front_right == rear_left) & (front_left != front_right)),
            "slip": -0.2 * feet.slip_speed.sum((1, 2)),
        }
