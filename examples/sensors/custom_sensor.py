"""A sensor of your own: an altimeter, which gets noise, delay and history like the built-in ones."""

import argparse

import torch

import genesis_sensors as gs


class Altimeter(gs.sensors.Custom):
    """The height of its link, and the rate of climb."""

    n_channels = 2

    def measure(self, scene: gs.Scene) -> torch.Tensor:
        link = scene.entities[self.options.entity_idx].links[self.options.link_idx_local]
        return torch.stack([link.get_pos()[..., 2], link.get_vel()[..., 2]], dim=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=("cpu", "gpu", "cuda"), default="cpu")
    args = parser.parse_args()

    gs.init(backend=args.backend, seed=0)
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane())
    ball = scene.add_entity(gs.morphs.Sphere(radius=0.1, pos=(0, 0, 2)))
    altimeter = scene.add_sensor(Altimeter(entity_idx=ball.idx, noise=(0.01, 0.05), delay=0.05))
    scene.build()

    print(f"{'time (s)':>10}{'height (m)':>12}{'read':>8}{'climb (m/s)':>14}{'read':>8}")
    for step in range(1, 81):
        scene.step()
        if step % 10 == 0:
            (height, climb), (read_height, read_climb) = altimeter.read_ground_truth(), altimeter.read()
            print(f"{scene.cur_t:10.2f}{height:12.3f}{read_height:8.3f}{climb:14.3f}{read_climb:8.3f}")


if __name__ == "__main__":
    main()
