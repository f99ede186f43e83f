<!--
  Franka Emika Panda without its hand, made of capsules and boxes. A tool goes on the link "attachment".
  Kinematics, limits, masses and inertias are the figures of panda_description in the example-robot-data package,
  which come from Franka Emika's robot description.
-->
<mujoco model="panda_nohand">
  <compiler angle="radian"/>

  <default>
    <joint armature="0.1" damping="1" range="-2.8973 2.8973"/>
    <geom type="capsule" rgba="0.93 0.93 0.94 1"/>
    <position forcerange="-87 87"/>
    <default class="dark">
      <geom rgba="0.2 0.21 0.23 1"/>
    </default>
    <default class="wrist">
      <position kp="2000" kv="200" forcerange="-12 12"/>
    </default>
  </default>

  <worldbody>
    <body name="link0">
      <inertial mass="0.629769" pos="-0.041018 -0.00014 0.049974"
                fullinertia="0.00315 0.00388 0.004285 8.2904e-7 0.00015 8.2299e-6"/>
      <geom type="box" size="0.11 0.08 0.03" pos="-0.04 0 0.031"/>
      <geom type="box" size="0.075 0.06 0.039" pos="-0.015 0 0.1"/>
      <body name="link1" pos="0 0 0.333">
        <inertial mass="4.970684" pos="0.003875 0.002081 -0.04762"
                  fullinertia="0.70337 0.70661 0.009117 -0.000139 0.006772 0.019169"/>
        <joint name="joint1"/>
        <geom size="0.055" fromto="0 0 -0.15 0 -0.045 -0.03"/>
        <geom size="0.055" fromto="0 -0.074 0 0 -0.03 0"/>
        <body name="link2" quat="1 -1 0 0">
          <inertial mass="0.646926" pos="-0.003141 -0.02872 0.003495"
                    fullinertia="0.007962 0.02811 0.025995 -0.003925 0.010254 0.000704"/>
          <joint name="joint2" range="-1.7628 1.7628"/>
          <geom size="0.055" fromto="0 0 0.03 0 0 0.074"/>
          <geom size="0.055" fromto="0 -0.03 0.045 0 -0.16 0"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0">
            <inertial mass="3.228604" pos="0.027518 0.039252 -0.066502"
                      fullinertia="0.037242 0.036155 0.01083 -0.004761 -0.011396 -0.012805"/>
            <joint name="joint3"/>
            <geom size="0.053" fromto="0 0 -0.09 0.07 0.04 -0.015"/>
            <geom size="0.055" fromto="0.0825 0.025 0 0.0825 0.056 0"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0">
              <inertial mass="3.587895" pos="-0.05317 0.104419 0.027454"
                        fullinertia="0.025853 0.019552 0.028323 0.007796 -0.001332 0.008641"/>
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <geom size="0.055" fromto="0 0 0.025 0 0 0.056"/>
              <geom size="0.053" fromto="-0.012 0.015 0.04 -0.0825 0.09 0"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0">
                <inertial mass="1.225946" pos="-0.011953 0.041065 -0.038437"
                          fullinertia="0.035549 0.029474 0.008627 -0.002117 -0.004037 0.000229"/>
                <joint name="joint5"/>
                <geom size="0.055" fromto="0 0 -0.24 0 0.005 -0.2"/>
                <geom size="0.03" fromto="0 0.05 -0.19 0 0.09 -0.04"/>
                <geom size="0.045" fromto="0 0.065 0 0 0.085 0"/>
                <body name="link6" quat="1 1 0 0">
                  <inertial mass="1.666555" pos="0.060149 -0.014117 -0.010517"
                            fullinertia="0.001964 0.004354 0.005433 0.000109 -0.001158 0.000341"/>
                  <joint name="joint6" range="-0.0175 3.7525"/>
                  <geom size="0.042" fromto="0 0 0.01 0.07 0 0.005"/>
                  <geom size="0.043" fromto="0.088 -0.015 0 0.088 0.039 0"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0">
                    <inertial mass="0.735522" pos="0.010517 -0.004252 0.061597"
                              fullinertia="0.012516 0.010027 0.004815 -0.000428 -0.001196 -0.000741"/>
                    <joint name="joint7"/>
                    <geom class="dark" size="0.03" fromto="0 0 0.05 0 0 0.077"/>
                    <geom size="0.025" fromto="-0.012 -0.012 0.08 0.05 0.05 0.08"/>
                    <body name="attachment" pos="0 0 0.107" euler="0 0 -0.7853981633974483"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="link0" body2="link1"/>
  </contact>

  <actuator>
    <position joint="joint1" kp="4500" kv="450"/>
    <position joint="joint2" kp="4500" kv="450"/>
    <position joint="joint3" kp="3500" kv="350"/>
    <position joint="joint4" kp="3500" kv="350"/>
    <position joint="joint5" class="wrist"/>
    <position joint="joint6" class="wrist"/>
    <position joint="joint7" class="wrist"/>
  </actuator>
</mujoco>
