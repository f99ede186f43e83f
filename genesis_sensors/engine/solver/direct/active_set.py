"""Semismooth Newton steps: guess which rows push, stick and slide, and solve for that guess exactly.

A right guess ends the solve in a step or two. A wrong one may lead nowhere.
"""

from ....jit import clamp, maximum, otherwise, select, stage, when
from ...algebra import Mat3, Vec3, X, Y, Z, ratio
from ..contact_law import TANGENTS
from .tables import Row

LEAST_R = 1e-10  # of a row's mobility. A stiffer row is stepped as if it had this, so that doubles keep six digits


def projected(row: Row, wanted: Vec3) -> Vec3:
    """The nearest impulse that the row's law allows."""
    load, friction = clamp(wanted.x, row.low, row.high), wanted.times(TANGENTS)
    length, grip = friction.norm(), abs(row.friction * load)
    return X * load + friction * select(length > grip, grip / length, 1.0)


@stage
def linearize_active_set() -> None:
    for row, rows in Row.by_size():
        impulse, error = row.impulse.times(rows), row.error.times(rows)
        wanted = impulse - error / row.mobility
        row.stiffness, row.step = Mat3.zero(), X * clamp(wanted.x, row.low, row.high) - impulse
        with when((wanted.x > row.low) & (wanted.x < row.high)):
            kn, kt = (1.0 / maximum(r, row.mobility * LEAST_R) for r in row.r.parts[:2])
            friction, grip = wanted.times(TANGENTS), row.friction * wanted.x
            with when((rows.y == 0.0) | (friction.norm() < grip)):
                row.stiffness = stiffness = Mat3(X * kn, Y * kt * rows.y, Z * kt * rows.z)
                row.step = -(stiffness @ error)
            with otherwise():
                along = friction.unit()
                across, share = X.cross(along), ratio(grip, friction.norm())
                give = 1.0 / (1.0 - share + share / (kt * row.mobility))
                loading, turning = X + along * row.friction, across * (share * give / row.mobility)
                row.stiffness = Mat3(loading * kn, turning * across.y, turning * across.z)
                row.step = (
                    loading * (impulse.x - error.x * kn) - impulse + across * (impulse.dot(across) * (1.0 - give))
                )
