# For a community driver with a position interface. docs/controller.md says how to load it.
/**/joint_trajectory_controller:
  ros__parameters:
    type: joint_trajectory_controller/JointTrajectoryController
    joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    interpolate_from_desired_state: true
    open_loop_control: true  # the same, on Humble
    allow_trajectory_replacement: false
    constraints:
      goal_time: 0.3
      stopped_velocity_tolerance: 0.0  # unchecked, since a soft servo rings
      panda_joint1: {trajectory: 0.2, goal: 0.015}
      panda_joint2: {trajectory: 0.2, goal: 0.015}
      panda_joint3: {trajectory: 0.2, goal: 0.015}
      panda_joint4: {trajectory: 0.2, goal: 0.015}
      panda_joint5: {trajectory: 0.2, goal: 0.015}
      panda_joint6: {trajectory: 0.2, goal: 0.015}
      panda_joint7: {trajectory: 0.2, goal: 0.015}
