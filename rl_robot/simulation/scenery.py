"""What PyBullet's window shows beside the bodies."""

import pybullet

from rl_robot.simulation.bullet import BulletRig


class Scenery:
    """Frames the task, and adds its lines, which are no bodies."""

    def __init__(self, world: BulletRig) -> None:
        self._world, self._drawn = world, dict[int, int]()
        view = 3 * world.rig.extent, 65, -12, world.tool.position
        pybullet.resetDebugVisualizerCamera(*view, world.client)

    def draw_lines(self) -> None:
        """Each from end to end, since slow drawing holds up the physics."""
        world = self._world
        for index, line in enumerate(world.rig.task.lines(world.ball, world.tool.position)):
            self._drawn[index] = pybullet.addUserDebugLine(
                line[0],
                line[-1],
                (0.15, 0.15, 0.15),
                replaceItemUniqueId=self._drawn.get(index, -1),
                physicsClientId=world.client,
            )
