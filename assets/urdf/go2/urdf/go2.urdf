<?xml version="1.0"?>
<!--
  Unitree Go2, 15.019 kg, made of primitive shapes.
  Masses, inertias, dimensions and limits are the figures of Unitree Robotics' robot description.
-->
<robot name="go2">
  <material name="shell"><color rgba="0.72 0.74 0.78 1"/></material>
  <material name="motor"><color rgba="0.36 0.38 0.42 1"/></material>
  <material name="rubber"><color rgba="0.1 0.1 0.11 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0.021112 0 -0.005366"/>
      <mass value="6.921"/>
      <inertia ixx="0.02448" ixy="0.00012166" ixz="0.0014849" iyy="0.098077" iyz="-3.12e-05" izz="0.107"/>
    </inertial>
    <collision><geometry><box size="0.3762 0.0935 0.114"/></geometry></collision>
    <visual><geometry><box size="0.3762 0.0935 0.114"/></geometry><material name="shell"/></visual>
    <visual><geometry><box size="0.27 0.17 0.1"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.235 0 0.012"/><geometry><box size="0.11 0.088 0.08"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="Head_upper_joint" type="fixed">
    <parent link="base"/>
    <child link="Head_upper"/>
    <origin xyz="0.285 0 0.01"/>
  </joint>
  <link name="Head_upper">
    <inertial>
      <mass value="0.001"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><geometry><cylinder radius="0.05" length="0.09"/></geometry></collision>
    <visual><geometry><cylinder radius="0.05" length="0.09"/></geometry><material name="shell"/></visual>
  </link>
  <joint name="Head_lower_joint" type="fixed">
    <parent link="Head_upper"/>
    <child link="Head_lower"/>
    <origin xyz="0.008 0 -0.07"/>
  </joint>
  <link name="Head_lower">
    <inertial>
      <mass value="0.001"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><geometry><sphere radius="0.047"/></geometry></collision>
    <visual><geometry><sphere radius="0.047"/></geometry><material name="rubber"/></visual>
  </link>

  <!-- Front left leg -->
  <joint name="FL_hip_joint" type="revolute">
    <parent link="base"/>
    <child link="FL_hip"/>
    <origin xyz="0.1934 0.0465 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_hip">
    <inertial>
      <origin xyz="-0.0054 0.00194 -0.000105"/>
      <mass value="0.678"/>
      <inertia ixx="0.00048" ixy="-3.01e-06" ixz="1.11e-06" iyy="0.000884" iyz="-1.42e-06" izz="0.000596"/>
    </inertial>
    <collision><origin xyz="0 0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry></collision>
    <visual><origin xyz="0 0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.025 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.042" length="0.07"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FL_thigh_joint" type="revolute">
    <parent link="FL_hip"/>
    <child link="FL_thigh"/>
    <origin xyz="0 0.0955 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.5708" upper="3.4907" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FL_thigh">
    <inertial>
      <origin xyz="-0.00374 -0.0223 -0.0327"/>
      <mass value="1.152"/>
      <inertia ixx="0.00584" ixy="8.72e-05" ixz="-0.000289" iyy="0.0058" iyz="0.000808" izz="0.00103"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.11"/></geometry></collision>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.213" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.02" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FL_calf_joint" type="revolute">
    <parent link="FL_thigh"/>
    <child link="FL_calf"/>
    <origin xyz="0 0 -0.213"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="35.55" velocity="20.07"/>
  </joint>
  <link name="FL_calf">
    <inertial>
      <origin xyz="0.00548 -0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" ixy="3.4e-07" ixz="1.72e-05" iyy="0.0011" iyz="8.28e-06" izz="3.29e-05"/>
    </inertial>
    <collision><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry></collision>
    <collision><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry></collision>
    <collision><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FL_foot_joint" type="fixed">
    <parent link="FL_calf"/>
    <child link="FL_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FL_foot">
    <inertial>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
    <visual><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
  </link>

  <!-- Front right leg -->
  <joint name="FR_hip_joint" type="revolute">
    <parent link="base"/>
    <child link="FR_hip"/>
    <origin xyz="0.1934 -0.0465 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_hip">
    <inertial>
      <origin xyz="-0.0054 -0.00194 -0.000105"/>
      <mass value="0.678"/>
      <inertia ixx="0.00048" ixy="3.01e-06" ixz="1.11e-06" iyy="0.000884" iyz="1.42e-06" izz="0.000596"/>
    </inertial>
    <collision><origin xyz="0 -0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry></collision>
    <visual><origin xyz="0 -0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.025 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.042" length="0.07"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FR_thigh_joint" type="revolute">
    <parent link="FR_hip"/>
    <child link="FR_thigh"/>
    <origin xyz="0 -0.0955 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.5708" upper="3.4907" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="FR_thigh">
    <inertial>
      <origin xyz="-0.00374 0.0223 -0.0327"/>
      <mass value="1.152"/>
      <inertia ixx="0.00584" ixy="-8.72e-05" ixz="-0.000289" iyy="0.0058" iyz="-0.000808" izz="0.00103"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.11"/></geometry></collision>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.213" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.02" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FR_calf_joint" type="revolute">
    <parent link="FR_thigh"/>
    <child link="FR_calf"/>
    <origin xyz="0 0 -0.213"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="35.55" velocity="20.07"/>
  </joint>
  <link name="FR_calf">
    <inertial>
      <origin xyz="0.00548 0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" ixy="-3.4e-07" ixz="1.72e-05" iyy="0.0011" iyz="-8.28e-06" izz="3.29e-05"/>
    </inertial>
    <collision><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry></collision>
    <collision><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry></collision>
    <collision><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="FR_foot_joint" type="fixed">
    <parent link="FR_calf"/>
    <child link="FR_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="FR_foot">
    <inertial>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
    <visual><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
  </link>

  <!-- Rear left leg -->
  <joint name="RL_hip_joint" type="revolute">
    <parent link="base"/>
    <child link="RL_hip"/>
    <origin xyz="-0.1934 0.0465 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_hip">
    <inertial>
      <origin xyz="0.0054 0.00194 -0.000105"/>
      <mass value="0.678"/>
      <inertia ixx="0.00048" ixy="3.01e-06" ixz="-1.11e-06" iyy="0.000884" iyz="-1.42e-06" izz="0.000596"/>
    </inertial>
    <collision><origin xyz="0 0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry></collision>
    <visual><origin xyz="0 0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.025 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.042" length="0.07"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RL_thigh_joint" type="revolute">
    <parent link="RL_hip"/>
    <child link="RL_thigh"/>
    <origin xyz="0 0.0955 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.5236" upper="4.5379" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RL_thigh">
    <inertial>
      <origin xyz="-0.00374 -0.0223 -0.0327"/>
      <mass value="1.152"/>
      <inertia ixx="0.00584" ixy="8.72e-05" ixz="-0.000289" iyy="0.0058" iyz="0.000808" izz="0.00103"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.11"/></geometry></collision>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.213" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.02" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RL_calf_joint" type="revolute">
    <parent link="RL_thigh"/>
    <child link="RL_calf"/>
    <origin xyz="0 0 -0.213"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="35.55" velocity="20.07"/>
  </joint>
  <link name="RL_calf">
    <inertial>
      <origin xyz="0.00548 -0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" ixy="3.4e-07" ixz="1.72e-05" iyy="0.0011" iyz="8.28e-06" izz="3.29e-05"/>
    </inertial>
    <collision><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry></collision>
    <collision><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry></collision>
    <collision><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RL_foot_joint" type="fixed">
    <parent link="RL_calf"/>
    <child link="RL_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RL_foot">
    <inertial>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
    <visual><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
  </link>

  <!-- Rear right leg -->
  <joint name="RR_hip_joint" type="revolute">
    <parent link="base"/>
    <child link="RR_hip"/>
    <origin xyz="-0.1934 -0.0465 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-1.0472" upper="1.0472" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_hip">
    <inertial>
      <origin xyz="0.0054 -0.00194 -0.000105"/>
      <mass value="0.678"/>
      <inertia ixx="0.00048" ixy="-3.01e-06" ixz="-1.11e-06" iyy="0.000884" iyz="1.42e-06" izz="0.000596"/>
    </inertial>
    <collision><origin xyz="0 -0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry></collision>
    <visual><origin xyz="0 -0.08 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.046" length="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.025 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.042" length="0.07"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RR_thigh_joint" type="revolute">
    <parent link="RR_hip"/>
    <child link="RR_thigh"/>
    <origin xyz="0 -0.0955 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.5236" upper="4.5379" effort="23.7" velocity="30.1"/>
  </joint>
  <link name="RR_thigh">
    <inertial>
      <origin xyz="-0.00374 0.0223 -0.0327"/>
      <mass value="1.152"/>
      <inertia ixx="0.00584" ixy="-8.72e-05" ixz="-0.000289" iyy="0.0058" iyz="-0.000808" izz="0.00103"/>
    </inertial>
    <collision><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.11"/></geometry></collision>
    <visual><origin xyz="0 0 -0.1065"/><geometry><box size="0.034 0.0245 0.213"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.213" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.02" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RR_calf_joint" type="revolute">
    <parent link="RR_thigh"/>
    <child link="RR_calf"/>
    <origin xyz="0 0 -0.213"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.7227" upper="-0.83776" effort="35.55" velocity="20.07"/>
  </joint>
  <link name="RR_calf">
    <inertial>
      <origin xyz="0.00548 0.000975 -0.115"/>
      <mass value="0.154"/>
      <inertia ixx="0.00108" ixy="-3.4e-07" ixz="1.72e-05" iyy="0.0011" iyz="-8.28e-06" izz="3.29e-05"/>
    </inertial>
    <collision><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry></collision>
    <collision><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry></collision>
    <collision><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.01 0 -0.06" rpy="0 -0.2 0"/><geometry><cylinder radius="0.013" length="0.12"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.02 0 -0.148" rpy="0 0.05 0"/><geometry><cylinder radius="0.011" length="0.065"/></geometry><material name="motor"/></visual>
    <visual><origin xyz="0.008 0 -0.1875" rpy="0 0.53 0"/><geometry><cylinder radius="0.0155" length="0.03"/></geometry><material name="motor"/></visual>
  </link>
  <joint name="RR_foot_joint" type="fixed">
    <parent link="RR_calf"/>
    <child link="RR_foot"/>
    <origin xyz="0 0 -0.213"/>
  </joint>
  <link name="RR_foot">
    <inertial>
      <mass value="0.04"/>
      <inertia ixx="9.6e-06" ixy="0" ixz="0" iyy="9.6e-06" iyz="0" izz="9.6e-06"/>
    </inertial>
    <collision><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry></collision>
    <visual><origin xyz="-0.002 0 0"/><geometry><sphere radius="0.022"/></geometry><material name="rubber"/></visual>
  </link>
</robot>
