"""The compiled model of the rig, and the trajectory optimiser."""
