"""An example of each thing that a package can add. Settings import this file, so it is light."""

from pathlib import Path

from rl_robot import MethodEntry

DESK_ARM = Path(__file__).with_name("desk.yaml")

HILL_CLIMBING = MethodEntry(
    "Random steps in the weights of a linear policy, kept when they pay.",
    "catching.method:HillClimbing",
    gym_defaults={"training": {"evaluation_interval": 2000}},
)
