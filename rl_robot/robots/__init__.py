"""The rig: its description, kinematics, motion limits and physics."""
