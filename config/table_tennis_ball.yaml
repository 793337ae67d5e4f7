# Light, hollow and lively.
rig:
  ball_mass: 0.0027
  ball_inertia: 0.667
  restitution: 0.85
  floor_restitution: 0.85
