"""The walking task on stairs and rough ground, with a height scan, DC motors and a terrain curriculum.

Each robot starts in the middle of a tile and is steered along a heading. If it gets off the tile, its next is a level
harder; if it does not get far, a level easier.
"""

import math
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from walking import FEET, LEGS, START, Settings, Walking

import genesis_sensors as gs
from genesis_sensors.utils import geom

N_LEVELS, TILE = 10, 6.0  # m
CELL, WALL_SLOPE = 0.1, 0.25  # a rise of over 2.5 cm from one cell to the next is a wall
SCAN_HEIGHT = 0.5  # m above the base, where the rays start
CLEARANCE = 0.1  # m that a swinging foot is rewarded for rising
STALL_TORQUES, FREE_SPEEDS = (23.7, 23.7, 45.4) * 4, (30.1, 30.1, 15.7) * 4  # N m and rad/s


def tiles(level: int) -> list[tuple[str, dict[str, float]]]:
    """Stairs up from the middle, twice as often as down, and bumps. At the last level a step is 10 cm."""
    size = 0.1 * (level + 1) / N_LEVELS
    stairs = {"step_width": 0.3, "platform_size": 1.4}
    bumps = {"min_height": -0.4 * size, "max_height": 0.4 * size, "step": 0.005, "downsampled_scale": 0.3}
    up, down = (("pyramid_stairs_terrain", {**stairs, "step_height": height}) for height in (-size, size))
    return [up, down, up, ("random_uniform_terrain", bumps)]


class RoughWalking(Walking):
    settings = Settings(
        episode_steps=500,
        action_scale=0.3,
        tilt_cost=1.0,
        least_command=(0.3, -0.2, -0.6),
        most_command=(0.9, 0.2, 0.6),
        iterations=500,
    )
    env_spacing = (0.0, 0.0)

    def build(self) -> "RoughWalking":
        self._feet_links = [self.robot.get_link(foot).idx_local for foot in FEET]
        self.levels, self.headings = torch.zeros(2, self.num_envs, device=self.device)
        self._homes: Tensor | None = None
        super().build()
        self.robot.set_dofs_motor(STALL_TORQUES, FREE_SPEEDS, LEGS)
        return self

    def get_observations(self) -> TensorDict:
        turn = self.headings - geom.quat_to_xyz(self.robot.get_quat(), rpy=True)[:, 2]
        most_turning = self.settings.most_command[2]
        self.commands[:, 2] = ((turn + math.pi) % math.tau - math.pi).clamp(-most_turning, most_turning)
        distances = self._scan.read().distances.flatten(1)
        relief = (SCAN_HEIGHT + self.settings.height - distances) * (distances > 0)  # it reads 0 after a restart
        observations = super().get_observations()
        observations["sensed"] = torch.cat([observations["sensed"], (5 * relief).clamp(-2, 2)], dim=1)
        return observations

    def figures(self) -> dict[str, Tensor]:
        return {**super().figures(), "terrain_level": self.levels.mean()}

    def _ground(self) -> Any:
        grid = [tiles(level) for level in range(N_LEVELS)]
        return gs.morphs.Terrain(
            n_subterrains=(N_LEVELS, len(grid[0])),
            subterrain_size=(TILE, TILE),
            subterrain_types=[[name for name, _ in row] for row in grid],
            subterrain_parameters=[[parameters for _, parameters in row] for row in grid],
            horizontal_scale=CELL,
            slope_threshold=WALL_SLOPE,
            border=2.0,
        )

    def _add_sensors(self) -> None:
        super()._add_sensors()
        scan = gs.sensors.Raycaster(
            pattern=gs.sensors.GridPattern(resolution=0.1, size=(1.0, 0.4)),
            entity_idx=self.robot.idx,
            pos_offset=(0.2, 0, SCAN_HEIGHT),
            ray_alignment="yaw",
            exclude_link_idx=[link.idx for link in self.robot.links],
            return_points=False,
            noise=0.01,
            draw_debug=True,
            debug_sphere_radius=0.012,
            debug_ray_start_color=(0, 0, 0, 0),
        )
        self._scan = self.scene.add_sensor(scan)

    def _height(self) -> Tensor:
        under_the_body = self._scan.read_ground_truth().distances[:, :7]
        return under_the_body.mean((1, 2)) - SCAN_HEIGHT

    def _progress(self) -> Tensor:
        """From 0 in the middle of its tile to 1 at the edge."""
        return (self.robot.get_pos()[:, :2] - self._homes).abs().amax(1) / (TILE / 2)

    def _is_cut_short(self) -> Tensor:
        return super()._is_cut_short() | (self._progress() > 1)

    def _start_poses(self, done: Tensor) -> Tensor:
        if self._homes is not None:
            progress = self._progress()
            levels = (self.levels + done * ((progress > 1).float() - (progress < 0.5).float())).clamp(min=0)
            # Those that have passed the last level go round again, so that easy ground is not forgotten.
            self.levels = torch.where(levels < N_LEVELS, levels, self._uniform(0, N_LEVELS, 1)[:, 0].floor())
        columns = self._uniform(0, len(tiles(0)), 1)[:, 0].floor()
        homes = (torch.stack([self.levels, columns], dim=1) + 0.5) * TILE
        self._homes = homes if self._homes is None else torch.where(done[:, None], homes, self._homes)
        yaw, turn = self._uniform(-math.pi, math.pi, 2).T
        self.headings = torch.where(done, yaw + turn / 4, self.headings)
        return self._standing_at(homes + self._uniform(-0.3, 0.3, 2), yaw)

    def _standing_at(self, places: Tensor, yaw: Tensor) -> Tensor:
        heights = self.ground.get_terrain_height(places[:, None]) + START[2] + 0.03
        quats = torch.stack([(yaw / 2).cos(), 0 * yaw, 0 * yaw, (yaw / 2).sin()], dim=1)
        return torch.cat([places, heights, quats, self._stance.expand(self.num_envs, -1)], dim=1)

    def _rewards(self, previous_actions: Tensor) -> dict[str, Tensor]:
        feet, places = self._feet.read(), self.robot.get_links_pos(self._feet_links)
        lifts = (places[..., 2] - self.ground.get_terrain_height(places[..., :2])).nan_to_num().clamp(0, CLEARANCE)
        is_swinging = (feet.air_time > 0) & (feet.air_time < 1.5 * self.settings.swing_time)
        meets_a_riser = feet.normal_force[..., :2].norm(dim=2) > 2 * feet.normal_force[..., 2].abs() + 1
        return {
            **super()._rewards(previous_actions),
            "clearance": 0.4 * (lifts / CLEARANCE * is_swinging[..., 0]).sum(1).clamp(max=2),
            "stumbling": -0.5 * meets_a_riser.sum(1),
        }
