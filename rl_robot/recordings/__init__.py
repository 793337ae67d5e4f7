"""Bags and tables, and the demonstrations in them. It needs no ROS."""
