"""Pictures of the simulation, with no screen."""

import numpy as np
import pybullet
from PIL import Image, ImageDraw

from rl_robot.core.arrays import Array
from rl_robot.robots.bullet import BulletRig

SIZE = 320  # pixels a side
STRING_COLOUR = (40, 40, 40)


def photograph(world: BulletRig) -> Array:
    """A (SIZE, SIZE, 3) picture that frames the arm and the whole swing."""
    x, y, z = world.rig.home_pose.cup
    length = world.rig.task.rig.string_length
    top = z + length
    heading = np.degrees(np.arctan2(y, x))
    view = pybullet.computeViewMatrixFromYawPitchRoll(
        (0.7 * x, 0.7 * y, 0.56 * top), 1.9 * top, heading + 60, -12, 0, 2
    )
    projection = pybullet.computeProjectionMatrixFOV(35, 1, 0.1, 20)
    pixels = pybullet.getCameraImage(
        SIZE,
        SIZE,
        view,
        projection,
        lightDirection=(2 * x, 2 * y - 1, 2),
        flags=pybullet.ER_NO_SEGMENTATION_MASK,
        renderer=pybullet.ER_TINY_RENDERER,
        physicsClientId=world.client,
    )[2]
    picture = Image.fromarray(np.asarray(pixels, np.uint8).reshape(SIZE, SIZE, 4)).convert("RGB")
    matrix = np.reshape(view, (4, 4)) @ np.reshape(projection, (4, 4))  # acts on rows
    points = np.column_stack([_string_curve(world), np.ones(9)]) @ matrix
    places = (1 + points[:, :2] / points[:, 3:] * (1, -1)) * SIZE / 2
    ImageDraw.Draw(picture).line(places.ravel().tolist(), STRING_COLOUR)
    return np.array(picture)


def _string_curve(world: BulletRig) -> Array:
    """Nine points of a parabola that sags by the string's slack. Only for show."""
    cup, ball = np.array(world.cup), np.array(world.ball)
    slack = max(world.string_length - float(np.linalg.norm(ball - cup)), 0.0)
    share = np.linspace(0, 1, 9)[:, None]
    return np.asarray(cup + share * (ball - cup) - 2 * slack * share * (1 - share) * (0, 0, 1))
