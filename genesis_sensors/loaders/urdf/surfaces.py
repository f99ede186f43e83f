"""Contact materials from the tags of pybullet, Gazebo and Drake."""

from ...materials import ContactMaterial
from ...model.records import Mix, Mixing
from ..xml_tree import Element
from .extensions import Extensions

_SOFTEST = 1e-9  # N/m; a `ContactMaterial` needs a stiffness above zero
_ODE_FRICTION, _ODE_CONTACT = "collision/surface/friction/ode", "collision/surface/contact/ode"
_DRAKE = "drake:proximity_properties/drake:"


def read_surface(link: Element, collision: Element, tags: Extensions) -> tuple[ContactMaterial | None, Mixing | None]:
    """Of one <collision>. Where simulators disagree, Drake's tag wins, being the shape's own, then pybullet's."""
    name = link.attributes["name"]
    friction, rule = _friction(link, collision, tags)
    springs = collision.find_all(f"{_DRAKE}point_contact_stiffness") + link.find_all("contact/stiffness")
    stiffness = tags.take(springs + tags.gazebo(name, "kp", f"{_ODE_CONTACT}/kp"), low=_SOFTEST)
    dampers = link.find_all("contact/damping") + tags.gazebo(name, "kd", f"{_ODE_CONTACT}/kd")
    values = {
        "friction": friction,
        "torsional_friction": tags.take(link.find_all("contact/spinning_friction")),
        "rolling_friction": tags.take(link.find_all("contact/rolling_friction")),
        "restitution": tags.take(link.find_all("contact/restitution"), high=1.0),
        "stiffness": stiffness,
        "damping": tags.take(dampers) if stiffness else None,
    }
    given = {key: value for key, value in values.items() if value is not None}
    if not given:
        return None, None
    material = ContactMaterial(**given)
    torsional, rolling = material.torsional_friction, material.rolling_friction
    bounce = Mix.PRODUCT if "restitution" in given else Mix.USUAL
    condim = 6 if rolling else 4 if torsional else 3
    return material, Mixing(rule, bounce, condim=condim, torsional=torsional, rolling=rolling)


def _friction(link: Element, collision: Element, tags: Extensions) -> tuple[float | None, Mix]:
    """The coefficient, and how the simulator that it was written for combines it with another body's."""
    ode = tags.gazebo(link.attributes["name"], "mu1", f"{_ODE_FRICTION}/mu", "mu2", f"{_ODE_FRICTION}/mu2")
    drake = collision.find_all(f"{_DRAKE}mu_dynamic") + collision.find_all(f"{_DRAKE}mu_static")
    sources = {Mix.GEOMETRIC: drake, Mix.PRODUCT: link.find_all("contact/lateral_friction"), Mix.MIN: ode}
    friction = tags.take(element for elements in sources.values() for element in elements)
    return friction, next((rule for rule, elements in sources.items() if tags.used.intersection(elements)), Mix.USUAL)
