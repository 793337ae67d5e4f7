# The keys of rig.arm. Paths are relative to this file.
urdf: desk.urdf
flange: flange
home: [0, 0, 0, 0]
max_acceleration: [12, 8, 12, 25]
link_radius: [0.06, 0.06, 0.05, 0.04, 0.03]
cup_position: [0.15, 0, 0]
cup_opening: [0, 0, 1]
