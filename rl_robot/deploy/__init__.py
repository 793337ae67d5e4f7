"""Running a policy on a real arm: moves, guards and calibration, apart from ROS."""
