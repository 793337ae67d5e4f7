# franka_ros2. Its controller is in controllers/.
rig:
  arm: fr3
control:
  clearance: 0.059  # 0.02, and as far as the soft servos let the tool stray from its command
driver:
  joint_names: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
  joint_states: franka/joint_states  # /joint_states is only a 30 Hz copy
  trajectory: fr3_arm_controller/joint_trajectory
ball_sensor:
  frame: fr3_link0
