"""Fitting the rig to logged attempts, and learning on the robot from that."""
