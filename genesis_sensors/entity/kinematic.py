"""An entity that is only drawn and posed."""

from collections.abc import Callable
from typing import Any, NoReturn

from ..errors import UnsupportedError
from .actuators import Actuators
from .contacts import Contacts
from .control import Control
from .entity import RigidEntity
from .mechanics import Mechanics
from .parameters import Parameters

_KEPT = ("get_dofs_limit", "set_dofs_limit")  # inverse kinematics goes by them
_OF_PHYSICS = (
    *(name for part in (Actuators, Contacts, Control, Mechanics, Parameters) for name in vars(part) if name[0] != "_"),
    *("detect_collision", "plan_path"),
    *("get_contacts", "get_mass_mat", "set_link_material", "_rescale_links"),
)


class KinematicEntity(RigidEntity):
    """Made by `scene.add_entity` with `gs.materials.Kinematic`. It stays where it is put: a step does not move it, even
    at the velocities that it is given. It has no control, mass or contacts, and those calls raise."""


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(entity: KinematicEntity, *arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(
            f"{name.strip('_')}: {entity.name!r} is kinematic, so it has no control, mass or contacts."
        )

    return refuse


for _name in set(_OF_PHYSICS) - set(_KEPT):
    setattr(KinematicEntity, _name, _refusal(_name))
