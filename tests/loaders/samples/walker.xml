<?xml version="1.0"?>
<mujoco model="walker">
  <default><joint damping="0.5" armature="0.01"/></default>
  <asset>
    <mesh name="wedge" file="wedge.obj" scale="0.1 0.1 0.1"/>
    <hfield name="bumps" nrow="2" ncol="2" size="1 1 0.1 0.1" elevation="0 1 1 0"/>
  </asset>
  <worldbody>
    <geom type="hfield" hfield="bumps" friction="0.8"/>
    <body name="torso" pos="0 0 1" quat="1 0 0 0" gravcomp="0.5">
      <freejoint/>
      <inertial pos="0 0 0" mass="2" diaginertia="0.1 0.1 0.1"/>
      <geom type="mesh" mesh="wedge" contype="3" rgba="1 0 0 1"/>
      <body name="leg" pos="0 0 -0.2">
        <joint name="hip" axis="0 1 0" range="-60 60" stiffness="2" springref="5" ref="10"/>
        <joint name="knee" type="slide" range="-0.1 0.1" frictionloss="0.2"/>
        <geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.3" density="800"/>
        <body name="foot" pos="0 0 -0.3">
          <joint type="ball"/>
          <geom type="ellipsoid" size="0.05 0.03 0.02"/>
        </body>
      </body>
    </body>
  </worldbody>
  <contact><exclude body1="torso" body2="foot"/></contact>
  <equality><joint joint1="knee" joint2="hip" polycoef="0 0.1 0 0 0"/></equality>
  <tendon>
    <fixed name="cable" range="-1 1" stiffness="3" damping="0.1">
      <joint joint="hip" coef="0.5"/>
      <joint joint="knee" coef="-1"/>
    </fixed>
  </tendon>
  <actuator>
    <position joint="hip" kp="20" kv="1" forcerange="-5 5"/>
    <motor tendon="cable" gear="10" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
