"""An MJCF model's tree: its bodies and joints."""

from typing import Any

import numpy as np

from ...errors import FileFormatError
from ...model.inertia import geoms_inertial, moved
from ...model.pose import Pose
from ...model.records import Inertial, Joint, JointType, Link, Model, Site
from ...morphs import MJCF
from ..parts import unused_name
from .actuators import read_actuators
from .compiled import bounds_if, is_disabled
from .constraints import read_couplings, read_loops
from .geoms import GeomReader
from .parser import MUJOCO_DENSITY, compile_model
from .refusals import refuse_unsupported, warn_of_what_is_left_out
from .softness import choose_softness

_JOINT_TYPES = (JointType.FREE, JointType.SPHERICAL, JointType.PRISMATIC, JointType.REVOLUTE)  # in MuJoCo's order
# The arrays of a compiled model that are zeroed when this flag of <option> is disabled.
_SWITCHED = {
    "limit": ("jnt_limited", "tendon_limited"),
    "frictionloss": ("dof_frictionloss", "tendon_frictionloss"),
    "spring": ("jnt_stiffness", "jnt_stiffnesspoly", "tendon_stiffness", "tendon_stiffnesspoly"),
    "damper": ("dof_damping", "dof_dampingpoly", "tendon_damping", "tendon_dampingpoly", "actuator_damping"),
}


def read_mjcf(morph: MJCF, density: float | None) -> Model:
    model, root = compile_model(morph, density)
    _switch_off(model)
    refuse_unsupported(model, root.source)
    warn_of_what_is_left_out(model, root.source)
    joints = [_joint(model, index, name) for index, name in enumerate(_joint_names(model))]
    actuator_names = [model.actuator(index).name for index in range(model.nactuator)]
    actuators = read_actuators(model, joints, _completed(actuator_names, ["actuator"] * model.nactuator), root.source)
    soft = choose_softness(model, morph.soft_constraints, joints, root.source)
    for index in np.flatnonzero(model.jnt_limited).tolist():
        joints[index].limit_spring = soft.of_joint_limit(index)

    reader = GeomReader(model, morph, soft, root.source)
    names = _completed([model.body(body).name for body in range(model.nbody)], ["body"] * model.nbody)
    world, *links = (_link(model, body, name, joints, reader) for body, name in enumerate(names))
    if morph.recompute_inertia:
        for link in links:
            link.inertial = geoms_inertial(link.geoms, density or MUJOCO_DENSITY) if link.geoms else link.inertial
    if world.geoms or world.visuals:
        links.append(world)  # last, so that the entity's first link is the robot's base
    if not links:
        raise FileFormatError(f"{root.source} has no bodies and no geoms; put some into <worldbody>.")
    name = root.attributes.get("model", "").lower() or "mjcf"
    touching = [
        (link.parent, k) for k, link in enumerate(links) if link.parent >= 0 and is_disabled(model, "filterparent")
    ]
    return Model(
        name,
        links,
        read_couplings(model, joints, soft),
        _excludes(model, len(links)),
        touching=touching,
        geom_pairs=reader.pairs(),
        loops=read_loops(model, soft),
        actuators=actuators,
        sites=_sites(model, world_link=len(links) - 1 if links[-1] is world else -1),
    )


def _switch_off(model: Any) -> None:
    for flag, arrays in _SWITCHED.items():
        for array in arrays if is_disabled(model, flag) else ():
            getattr(model, array)[:] = 0


def _link(model: Any, body: int, name: str, joints: list[Joint], reader: GeomReader) -> Link:
    principal = Inertial(float(model.body_mass[body]), np.zeros(3), np.diag(model.body_inertia[body]))
    geoms, visuals = reader.read(body)
    return Link(
        name,
        parent=int(model.body_parentid[body]) - 1,
        pose=Pose(np.array(model.body_pos[body]), np.array(model.body_quat[body])),
        inertial=moved(principal, Pose(model.body_ipos[body], model.body_iquat[body])),
        joints=joints[model.body_jntadr[body] :][: model.body_jntnum[body]],
        geoms=geoms,
        visuals=visuals,
        gravity_compensation=float(model.body_gravcomp[body]),
        is_mocap=bool(model.body_mocapid[body] >= 0),
    )


def _joint(model: Any, index: int, name: str) -> Joint:
    dof, q = model.jnt_dofadr[index], model.jnt_qposadr[index]
    joint = Joint(
        name,
        _JOINT_TYPES[model.jnt_type[index]],
        anchor=np.array(model.jnt_pos[index]),
        axis=np.array(model.jnt_axis[index]),
        armature=float(model.dof_armature[dof]),
        damping=float(model.dof_damping[dof]),
        stiffness=float(model.jnt_stiffness[index]),
        frictionloss=float(model.dof_frictionloss[dof]),
    )
    limit = bounds_if(model.jnt_limited[index], model.jnt_range[index])
    if joint.type.n_dofs == 1:
        joint.reference, joint.limit, joint.spring_rest = float(model.qpos0[q]), limit, float(model.qpos_spring[q])
    if joint.type == JointType.SPHERICAL:
        joint.max_turn = limit[1]
    return joint


def _sites(model: Any, world_link: int) -> dict[str, Site]:
    link_of = [world_link, *range(model.nbody - 1)]
    named = (site for site in map(model.site, range(model.nsite)) if site.name)
    return {site.name: Site(link_of[site.bodyid[0]], Pose(np.array(site.pos), np.array(site.quat))) for site in named}


def _joint_names(model: Any) -> list[str]:
    wishes = ["root_joint" if _JOINT_TYPES[kind] == JointType.FREE else "joint" for kind in model.jnt_type]
    return _completed([model.joint(index).name for index in range(model.njnt)], wishes)


def _completed(names: list[str], wishes: list[str]) -> list[str]:
    """The names, with a new one in place of each that the file left empty."""
    taken, completed = set(names), []
    for name, wish in zip(names, wishes):
        completed.append(name or unused_name(wish, taken))
        taken.add(completed[-1])
    return completed


def _excludes(model: Any, n_links: int) -> list[tuple[int, int]]:
    link_of = [model.nbody - 1, *range(model.nbody - 1)]  # the world's link, if there is one, comes last
    pairs = [(link_of[both >> 16], link_of[both & 0xFFFF]) for both in model.exclude_signature.tolist()]
    return [pair for pair in pairs if max(pair) < n_links]
