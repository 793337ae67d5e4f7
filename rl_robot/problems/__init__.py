"""Arm tasks and Gymnasium tasks, as learners see them."""
