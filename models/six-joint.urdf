<?xml version="1.0"?>
<!-- A six-joint arm with a spherical wrist and a small gripper. At zero it points straight up. -->
<robot name="six-joint">
  <link name="base">
    <inertial>
      <origin xyz="0 0 0.07"/>
      <mass value="8.0"/>
      <inertia ixx="0.029" ixy="0" ixz="0" iyy="0.029" iyz="0" izz="0.032"/>
    </inertial>
    <visual><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.09" length="0.14"/></geometry></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.09" length="0.14"/></geometry></collision>
  </link>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="link1"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" velocity="3" effort="120"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 0.01 0.12"/>
      <mass value="5.0"/>
      <inertia ixx="0.036" ixy="0" ixz="0" iyy="0.034" iyz="0" izz="0.016"/>
    </inertial>
    <visual><origin xyz="0 0 0.11"/><geometry><cylinder radius="0.07" length="0.2"/></geometry></visual>
    <collision><origin xyz="0 0 0.11"/><geometry><cylinder radius="0.07" length="0.2"/></geometry></collision>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="link1"/>
    <child link="link2"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.9" upper="1.9" velocity="3" effort="150"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0 0.03 0.18"/>
      <mass value="4.5"/>
      <inertia ixx="0.075" ixy="0" ixz="0" iyy="0.073" iyz="0" izz="0.009"/>
    </inertial>
    <visual><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.05" length="0.36"/></geometry></visual>
    <collision><origin xyz="0 0 0.2"/><geometry><cylinder radius="0.05" length="0.36"/></geometry></collision>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="link2"/>
    <child link="link3"/>
    <origin xyz="0 0 0.4"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.3" upper="2.3" velocity="3" effort="80"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0.005 -0.015 0.06"/>
      <mass value="2.5"/>
      <inertia ixx="0.009" ixy="0" ixz="0" iyy="0.0085" iyz="0" izz="0.004"/>
    </inertial>
    <visual><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.045" length="0.14"/></geometry></visual>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.045" length="0.14"/></geometry></collision>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="link3"/>
    <child link="link4"/>
    <origin xyz="0 0 0.15"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" velocity="4" effort="25"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="0 0.008 0.11"/>
      <mass value="1.6"/>
      <inertia ixx="0.0075" ixy="0" ixz="0" iyy="0.007" iyz="0" izz="0.0018"/>
    </inertial>
    <visual><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.035" length="0.16"/></geometry></visual>
    <collision><origin xyz="0 0 0.09"/><geometry><cylinder radius="0.035" length="0.16"/></geometry></collision>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="link4"/>
    <child link="link5"/>
    <origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" velocity="4" effort="25"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="0 -0.005 0.035"/>
      <mass value="0.9"/>
      <inertia ixx="0.0012" ixy="0" ixz="0" iyy="0.0011" iyz="0" izz="0.0007"/>
    </inertial>
    <visual><origin xyz="0 0 0.02"/><geometry><sphere radius="0.04"/></geometry></visual>
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="link5"/>
    <child link="link6"/>
    <origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96" upper="2.96" velocity="5" effort="12"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0.01 0 0.04"/>
      <mass value="0.6"/>
      <inertia ixx="0.0006" ixy="0" ixz="0" iyy="0.0009" iyz="0" izz="0.0007"/>
    </inertial>
    <visual><origin xyz="0 0 0.04"/><geometry><box size="0.1 0.05 0.07"/></geometry></visual>
    <collision><origin xyz="0 0 0.04"/><geometry><box size="0.1 0.05 0.07"/></geometry></collision>
  </link>
</robot>
