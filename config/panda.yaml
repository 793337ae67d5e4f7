# The Panda needs a community driver, so check these names against yours.
rig:
  arm: panda
driver:
  joint_states: joint_states
  trajectory: joint_trajectory_controller/joint_trajectory
