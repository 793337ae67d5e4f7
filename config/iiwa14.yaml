# lbr_fri_ros2_stack, with the robot's name "lbr". Its controller is in controllers/.
rig:
  arm: iiwa14
driver:
  joint_names: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
  joint_states: lbr/joint_states
  trajectory: lbr/joint_trajectory_controller/joint_trajectory
ball_sensor:
  frame: lbr_link_0
