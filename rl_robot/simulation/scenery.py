"""What PyBullet's window shows beside the bodies."""

import pybullet

from rl_robot.simulation.bullet import BulletRig


class Scenery:
    """Frames the swing, and adds the string, which is no body."""

    def __init__(self, world: BulletRig) -> None:
        self._world, self._string = world, -1
        distance = 3 * world.rig.settings.rig.string_length
        pybullet.resetDebugVisualizerCamera(distance, 65, -12, world.tool, world.client)

    def draw_string(self) -> None:
        world = self._world
        self._string = pybullet.addUserDebugLine(
            world.tool,
            world.ball,
            (0.15, 0.15, 0.15),
            replaceItemUniqueId=self._string,
            physicsClientId=world.client,
        )
