<?xml version="1.0"?>
<!-- Dimensions, limits, masses and inertias as in the fr3.urdf of frankarobotics/libfranka. -->
<robot name="fr3">
  <link name="link0"/>
  <joint name="joint1" type="revolute">
    <parent link="link0"/><child link="link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.7501" upper="2.7501" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="6" velocity_offset="0.3"/>
  </joint>
  <link name="link1">
    <inertial>
      <origin xyz="0 -0.0181 -0.0386"/><mass value="2.927"/>
      <inertia ixx="0.023927" iyy="0.022482" izz="0.006350" ixy="0.000013" ixz="-0.000114" iyz="-0.001995"/>
    </inertial>
  </link>
  <joint name="joint2" type="revolute">
    <parent link="link1"/><child link="link2"/>
    <origin xyz="0 0 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-1.7918" upper="1.7918" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="2.585" velocity_offset="0.2"/>
  </joint>
  <link name="link2">
    <inertial>
      <origin xyz="0.0032 -0.0743 0.0088"/><mass value="2.936"/>
      <inertia ixx="0.041939" iyy="0.025145" izz="0.061702" ixy="0.000203" ixz="0.004078" iyz="-0.004225"/>
    </inertial>
  </link>
  <joint name="joint3" type="revolute">
    <parent link="link2"/><child link="link3"/>
    <origin xyz="0 -0.316 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.9065" upper="2.9065" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="3.5" velocity_offset="0.2"/>
  </joint>
  <link name="link3">
    <inertial>
      <origin xyz="0.0407 -0.0048 -0.029"/><mass value="2.245"/>
      <inertia ixx="0.024101" iyy="0.019741" izz="0.019044" ixy="0.002405" ixz="-0.002856" iyz="-0.002104"/>
    </inertial>
  </link>
  <joint name="joint4" type="revolute">
    <parent link="link3"/><child link="link4"/>
    <origin xyz="0.0825 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0481" upper="-0.1458" velocity="2.62" effort="87"/>
    <position_based_velocity_limits deceleration_limit="4" velocity_offset="0.3"/>
  </joint>
  <link name="link4">
    <inertial>
      <origin xyz="-0.0459 0.063 -0.0085"/><mass value="2.616"/>
      <inertia ixx="0.034530" iyy="0.028882" izz="0.041255" ixy="0.013226" ixz="0.010151" iyz="-0.000976"/>
    </inertial>
  </link>
  <joint name="joint5" type="revolute">
    <parent link="link4"/><child link="link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.8101" upper="2.8101" velocity="5.26" effort="12"/>
    <position_based_velocity_limits deceleration_limit="17" velocity_offset="0.35"/>
  </joint>
  <link name="link5">
    <inertial>
      <origin xyz="-0.0016 0.0293 -0.0973"/><mass value="2.327"/>
      <inertia ixx="0.051610" iyy="0.047877" izz="0.016424" ixy="-0.005715" ixz="-0.003567" iyz="0.010674"/>
    </inertial>
  </link>
  <joint name="joint6" type="revolute">
    <parent link="link5"/><child link="link6"/>
    <origin xyz="0 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="0.54092" upper="4.5205" velocity="4.18" effort="12"/>
    <position_based_velocity_limits deceleration_limit="5.5" velocity_offset="0.35"/>
  </joint>
  <link name="link6">
    <inertial>
      <origin xyz="0.0597 -0.041 -0.0102"/><mass value="1.817"/>
      <inertia ixx="0.005412" iyy="0.014058" izz="0.016081" ixy="0.006193" ixz="0.001422" iyz="-0.001314"/>
    </inertial>
  </link>
  <joint name="joint7" type="revolute">
    <parent link="link6"/><child link="link7"/>
    <origin xyz="0.088 0 0" rpy="1.57079632679 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.0196" upper="3.0196" velocity="5.26" effort="12"/>
    <position_based_velocity_limits deceleration_limit="17" velocity_offset="0.35"/>
  </joint>
  <link name="link7">
    <inertial>
      <origin xyz="0.0045 0.0086 -0.0162"/><mass value="0.627"/>
      <inertia ixx="2.1092e-4" iyy="1.7719e-4" izz="5.993e-5" ixy="-2.433e-5" ixz="4.564e-5" iyz="8.744e-5"/>
    </inertial>
  </link>
  <joint name="flange_mount" type="fixed">
    <parent link="link7"/><child link="link8"/>
    <origin xyz="0 0 0.107"/>
  </joint>
  <link name="link8"/>
</robot>
