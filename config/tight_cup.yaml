# The ball has 5 mm of room on each side.
rig:
  cup_radius: 0.025
