"""Pictures of the simulation, with no screen."""

import numpy as np
import pybullet
from PIL import Image, ImageDraw

from rl_robot.core.arrays import Array
from rl_robot.simulation.bullet import BulletRig

SIZE = 320  # pixels a side
LINE_COLOUR, TABLE_COLOUR, SKY_COLOUR = (40, 40, 40), (205, 192, 170), (226, 234, 242)
TABLE_TOP = np.array(
    [(-0.4, -0.7, 0), (0.8, -0.7, 0), (0.8, 0.7, 0), (-0.4, 0.7, 0)]
)  # as drawn (m)


def photograph(world: BulletRig) -> Array:
    """A (SIZE, SIZE, 3) picture that frames the arm and all that the ball may do."""
    x, y, z = world.rig.home_pose.tool
    top = z + world.rig.extent
    heading = np.degrees(np.arctan2(y, x))
    view = pybullet.computeViewMatrixFromYawPitchRoll(
        (0.7 * x, 0.7 * y, 0.52 * top), 1.85 * top, heading + 65, -12, 0, 2
    )
    projection = pybullet.computeProjectionMatrixFOV(35, 1, 0.1, 20)
    *_, pixels, _, bodies = pybullet.getCameraImage(
        SIZE,
        SIZE,
        view,
        projection,
        lightDirection=(2 * x, 2 * y - 1, 2),
        renderer=pybullet.ER_TINY_RENDERER,
        physicsClientId=world.client,
    )
    matrix = np.reshape(view, (4, 4)) @ np.reshape(projection, (4, 4))  # acts on rows

    def on_screen(points: Array) -> list[float]:
        projected = points @ matrix[:3] + matrix[3]
        return list((SIZE / 2 * (1 + projected[:, :2] / projected[:, 3:] * (1, -1))).flat)

    picture = Image.new("RGB", (SIZE, SIZE), SKY_COLOUR)
    pen = ImageDraw.Draw(picture)
    pen.polygon(on_screen(TABLE_TOP), TABLE_COLOUR)
    rendered = Image.fromarray(np.asarray(pixels, np.uint8).reshape(SIZE, SIZE, 4))
    picture.paste(rendered, mask=Image.fromarray(np.reshape(bodies, (SIZE, SIZE)) >= 0))
    for line in world.rig.task.lines(world.ball, world.tool.position):
        pen.line(on_screen(line), LINE_COLOUR)
    return np.array(picture)
