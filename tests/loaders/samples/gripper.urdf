<?xml version="1.0"?>
<robot name="gripper">
  <material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
  <link name="palm">
    <inertial>
      <origin xyz="0 0 0.01" rpy="0.1 0 0"/>
      <mass value="1.5"/>
      <inertia ixx="0.01" ixy="0.001" ixz="0" iyy="0.012" iyz="0" izz="0.015"/>
    </inertial>
    <visual><geometry><box size="0.1 0.2 0.05"/></geometry><material name="grey"/></visual>
    <collision><geometry><mesh filename="wedge.obj" scale="0.1 -0.1 0.1"/></geometry></collision>
  </link>
  <link name="left"><collision><geometry><capsule radius="0.01" length="0.05"/></geometry></collision></link>
  <link name="right"><collision><geometry><cylinder radius="0.01" length="0.05"/></geometry></collision></link>
  <link name="tip"><collision><geometry><sphere radius="0.01"/></geometry></collision></link>
  <joint name="slide" type="prismatic">
    <parent link="palm"/>
    <child link="left"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="20" velocity="1"/>
    <dynamics damping="0.3" friction="0.1"/>
  </joint>
  <joint name="hinge" type="revolute">
    <parent link="palm"/>
    <child link="right"/>
    <origin xyz="0 -0.05 0" rpy="0 0.2 0"/>
    <limit lower="-1" upper="1" effort="2" velocity="1"/>
    <mimic joint="slide" multiplier="10" offset="0.1"/>
  </joint>
  <joint name="weld" type="fixed">
    <parent link="right"/>
    <child link="tip"/>
    <origin xyz="0 0 0.03"/>
  </joint>
</robot>
