"""What the loaders' tests share: small file builders, and mechanics worked out from a model's records."""

import importlib.metadata
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np

from genesis_sensors.model.pose import Pose
from genesis_sensors.model.records import JointType
from genesis_sensors.model.shapes import GeomType

GO2 = "urdf/go2/urdf/go2.urdf"
PANDA = "xml/franka_emika_panda/panda.xml"
BOXES = "usd/boxes_on_base.usda"


def package_files(distribution, suffix):
    files = importlib.metadata.files(distribution)
    return sorted(Path(file.locate()).resolve() for file in files if file.name.endswith(suffix))


def robot(*elements):
    return "\n".join(['<robot name="Rig">', *elements, "</robot>"])


def link(name, mass=None, inertia=(0.01, 0.01, 0.01), shape=None, com="0 0 0", extra=""):
    moments = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*inertia)
    inertial = f'<inertial><origin xyz="{com}"/><mass value="{mass}"/><inertia {moments}/></inertial>'
    collision = f"<collision><geometry>{shape}</geometry></collision>"
    return f'<link name="{name}">{"" if mass is None else inertial}{collision if shape else ""}{extra}</link>'


def joint(name, kind, parent, child, extra=""):
    return f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>{extra}</joint>'


def names(model):
    return [each.name for each in model.links]


def link_named(model, name):
    return model.links[names(model).index(name)]


def joints_by_name(model):
    return {each.name: each for owner in model.links for each in owner.joints}


def total_mass(model):
    return sum(each.inertial.mass for each in model.links)


def world_poses(model):
    poses = []
    for each in model.links:
        poses.append((poses[each.parent] if each.parent >= 0 else Pose()) @ each.pose)
    return poses


def mass_matrix(model):
    """The mass matrix in the initial pose, from each link's Jacobian, in MuJoCo's coordinates."""
    poses, dofs, moved_by = world_poses(model), [], []
    for each, pose in zip(model.links, poses):
        first = len(dofs)
        dofs += [dof for own in each.joints for dof in _dofs(own, pose)]
        moved_by.append([*(moved_by[each.parent] if each.parent >= 0 else []), *range(first, len(dofs))])
    matrix = np.diag([float(armature) for *_, armature in dofs])
    for each, pose, indices in zip(model.links, poses, moved_by):
        linear, angular = np.zeros((2, 3, len(dofs)))
        for index in indices:
            axis, anchor, _ = dofs[index]
            angular[:, index] = 0 if anchor is None else axis
            linear[:, index] = axis if anchor is None else np.cross(axis, pose.apply(each.inertial.com) - anchor)
        inertia = pose.rotation @ each.inertial.inertia @ pose.rotation.T
        matrix += each.inertial.mass * linear.T @ linear + angular.T @ inertia @ angular
    return matrix


def _dofs(own, pose):
    """Each dof's world axis, its anchor (None for a slide) and its armature."""
    axes = [pose.rotation @ own.axis] if own.type.n_dofs == 1 else pose.rotation.T
    anchor = None if own.type == JointType.PRISMATIC else pose.apply(own.anchor)
    slides = [(axis, None, own.armature) for axis in np.eye(3)] if own.type == JointType.FREE else []
    return slides + [(axis, anchor, own.armature) for axis in axes]


def mujoco_mass_matrix(compiled):
    import mujoco

    data = mujoco.MjData(compiled)
    mujoco.mj_forward(compiled, data)
    columns = np.zeros((compiled.nv, compiled.nv))
    for column, unit in zip(columns, np.eye(compiled.nv)):
        mujoco.mj_mulM(compiled, data, column, unit)
    return columns


def assert_convex(shape):
    corners = shape.vertices[shape.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    heights = shape.vertices @ normals.T - np.einsum("ij,ij->i", normals, corners[:, 0])
    assert heights.max() <= 1e-9 * shape.half_size.max() ** 3
    assert np.linalg.det(corners - shape.vertices.mean(axis=0)).sum() > 0
    assert len(np.unique(shape.faces)) == len(shape.vertices)


def assert_sound(model):
    """Everything that the records promise the engine."""
    _assert_finite(model, "model")
    all_joints = [own.name for each in model.links for own in each.joints]
    assert len(set(names(model))) == len(model.links) and len(set(all_joints)) == len(all_joints)
    assert {name for coupling in model.couplings for name, _ in coupling.terms} <= set(all_joints)
    ancestors = [-1]
    for index, each in enumerate(model.links):
        ancestors = [*ancestors[: ancestors.index(each.parent) + 1], index]  # fails unless depth-first
        assert each.inertial.mass >= 0 and np.isclose(np.linalg.norm(each.pose.quat), 1)
        for own in each.joints:
            assert own.type != JointType.FREE or (each.parent < 0 and len(each.joints) == 1)
            assert min(own.armature, own.damping, own.frictionloss, own.stiffness, own.kp, own.kv) >= 0
        for geom in (geom for geom in each.geoms if not geom.shape.is_exact):  # a sheet has no thickness
            assert geom.shape.type in (GeomType.PLANE, GeomType.TERRAIN) or geom.shape.half_size.min() > 0
            if geom.shape.type == GeomType.MESH:
                assert_convex(geom.shape)
    assert (np.diag(mass_matrix(model)) > 0).all()


def _assert_finite(value, name):
    if is_dataclass(value):
        for field in fields(value):
            _assert_finite(getattr(value, field.name), field.name)
    elif name in ("limit", "force_range", "ctrl_range", "activation_range"):
        assert -np.inf < value[1] and np.inf > value[0] <= value[1]
    elif name in ("max_turn", "max_swing"):
        assert value >= 0
    elif isinstance(value, list | tuple):
        for item in value:
            _assert_finite(item, name)
    elif isinstance(value, float | np.ndarray):
        assert np.isfinite(value).all(), name
