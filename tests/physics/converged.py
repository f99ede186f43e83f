"""A float64 solver of the contact law for free bodies, in world coordinates. It shares no code with the engine."""

import numpy as np


class ConvergedSolver:
    """One step of the law, for given bodies, contact points and anchors."""

    def __init__(self, h, friction, g=0.03, beta=0.25, gravity=(0, 0, -9.81)):
        self.h, self.friction, self.g, self.beta, self.gravity = h, friction, g, beta, np.array(gravity)

    def forces(self, bodies, contacts, slips):
        """The world force at each point. `bodies` maps a link to its mass, centre, inertia, velocity and spin; other
        links are fixed. `slips` are the anchors' stretches."""
        inverse_mass, velocity = self._free_motion(bodies)
        jacobian, softness = self._rows(bodies, contacts)
        normals, gap = contacts["normal"], -contacts["penetration"][:, None]
        along = normals[:, :, None] * normals[:, None, :]
        across = np.eye(3) - along
        bias = normals * np.where(gap > 0, gap, self.beta * gap) + self.beta * np.einsum("nij,nj->ni", across, slips)
        matrix = jacobian @ inverse_mass @ jacobian.T
        for k, r in enumerate(softness):
            matrix[3 * k : 3 * k + 3, 3 * k : 3 * k + 3] += r * (along[k] + 8 * across[k])
        return self._solve(matrix, jacobian @ velocity + bias.ravel() / self.h, normals) / self.h

    def _free_motion(self, bodies):
        inverse_mass, velocity = np.zeros((6 * len(bodies),) * 2), []
        for k, (mass, _, inertia, vel, spin) in enumerate(bodies.values()):
            inverse_mass[6 * k : 6 * k + 3, 6 * k : 6 * k + 3] = np.eye(3) / mass
            inverse_mass[6 * k + 3 : 6 * k + 6, 6 * k + 3 : 6 * k + 6] = np.linalg.inv(inertia)
            gyroscopic = np.linalg.solve(inertia, np.cross(spin, inertia @ spin))
            velocity += [*(vel + self.h * self.gravity), *(spin - self.h * gyroscopic)]
        return inverse_mass, np.array(velocity)

    def _rows(self, bodies, contacts):
        jacobian, softness = np.zeros((len(contacts["position"]), 3, len(bodies), 6)), []
        for rows, a, b, pos in zip(jacobian, contacts["link_a"], contacts["link_b"], contacts["position"]):
            for link, side in ((a, 1), (b, -1)):
                if link in bodies:
                    lever = np.cross(pos - bodies[link][1], np.eye(3))
                    rows[:, list(bodies).index(link)] = side * np.hstack([np.eye(3), lever])
            softness.append(self.g / max(bodies[link][0] for link in (a, b) if link in bodies))
        return jacobian.reshape(-1, 6 * len(bodies)), softness

    def _solve(self, matrix, offset, normals):
        """Small projected gradient steps on all rows at once, until nothing changes."""
        impulses, step = np.zeros_like(normals), 1 / np.linalg.eigvalsh(matrix).max()
        for _ in range(500_000):
            wanted = impulses - step * (matrix @ impulses.ravel() + offset).reshape(-1, 3)
            load = (wanted * normals).sum(axis=1, keepdims=True)
            shear, load = wanted - load * normals, np.maximum(load, 0)
            size = np.maximum(np.linalg.norm(shear, axis=1, keepdims=True), 1e-300)
            previous, impulses = impulses, load * normals + shear * np.minimum(1, self.friction * load / size)
            if abs(impulses - previous).max() < 1e-9 * abs(impulses).max():
                return impulses
        raise AssertionError("the oracle did not converge")
