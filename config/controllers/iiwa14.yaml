# For lbr_fri_ros2_stack, with the robot's name "lbr". docs/controller.md says how to load it.
/**/joint_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [lbr_A1, lbr_A2, lbr_A3, lbr_A4, lbr_A5, lbr_A6, lbr_A7]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, on Humble
    allow_trajectory_replacement: false
    constraints:
      goal_time: 0.3
      stopped_velocity_tolerance: 0.0  # unchecked, since a soft servo rings
      lbr_A1: {trajectory: 0.2, goal: 0.015}
      lbr_A2: {trajectory: 0.2, goal: 0.015}
      lbr_A3: {trajectory: 0.2, goal: 0.015}
      lbr_A4: {trajectory: 0.2, goal: 0.015}
      lbr_A5: {trajectory: 0.2, goal: 0.015}
      lbr_A6: {trajectory: 0.2, goal: 0.015}
      lbr_A7: {trajectory: 0.2, goal: 0.015}
