"""Arm tasks: their interface, and the controller and tracker that serve them all."""
