# A wall behind the arm and a shelf above it. Metres, in the base's frame.
# They add to the boxes of other files and of the policy.
rig:
  keep_out:
    - {low: [-1.0, -2.0, 0.0], high: [-0.7, 2.0, 2.0]}
    - {low: [-1.0, -2.0, 1.8], high: [2.0, 2.0, 1.9]}
