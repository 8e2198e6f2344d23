<robot name="spatial">
  <link name="base"/>
  <joint name="to_waist" type="revolute">
    <parent link="base"/><child link="waist"/><origin xyz="0 0 0.3"/><axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/>
  </joint>
  <link name="waist">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="3.0"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="to_upper" type="revolute">
    <parent link="waist"/><child link="upper"/><origin xyz="0.05 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/>
  </joint>
  <link name="upper">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="2.0"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="to_fore" type="revolute">
    <parent link="upper"/><child link="fore"/><origin xyz="0.35 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/><mimic joint="to_upper" multiplier="-0.5"/>
  </joint>
  <link name="fore">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="1.2"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="to_wrist" type="revolute">
    <parent link="fore"/><child link="wrist"/><origin xyz="0.3 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="0.8"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="to_hand" type="revolute">
    <parent link="wrist"/><child link="hand"/><origin xyz="0.1 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/>
  </joint>
  <link name="hand">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="0.6"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
