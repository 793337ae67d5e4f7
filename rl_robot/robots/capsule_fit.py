"""Fit a chain of capsules round an arm's bodies.

A capsule is convex, so it encloses a body if it encloses the body's spheres.
"""

import numpy as np

from rl_robot.core.arrays import Array
from rl_robot.robots.arm_shape import DECIMALS, GUESSED_RADIUS, ArmShape
from rl_robot.robots.collision_geometry import Body
from rl_robot.robots.urdf import Chain

SHIFTS = np.arange(-60, 61) / 200  # m, those that the search tries
SHIFT_COST = 1e-6  # a metre, so that a shift which gains nothing is left at zero
FIRST_SPHERES = 32  # of each body, with which the search begins


def measure(chain: Chain, bodies: list[Body], shifts: list[float]) -> ArmShape:
    """The thinnest capsules with these shifts."""
    radii, links, bare_radius = [], [], None
    for index, body in enumerate(bodies):
        needed = {
            link: _radii_at(chain, index, spheres, shifts).max()
            for link, spheres in body.spheres.items()
        }
        links.append(max(needed, key=needed.__getitem__, default=body.name))
        radii.append(needed.get(links[-1], 0.0))
        if index == 0 and links[0] in body.hung_links:
            own = [radius for link, radius in needed.items() if link not in body.hung_links]
            # Some URDFs put all of the foot's geometry on a link beside the chain.
            bare_radius = max(own, default=GUESSED_RADIUS if body.unread else min(needed.values()))
    unread = [next(iter(body.unread.values()), "") for body in bodies]
    return ArmShape(shifts=shifts, radii=radii, links=links, unread=unread, bare_radius=bare_radius)


def best_shifts(chain: Chain, bodies: list[Body], given_radii: list[float] | None) -> list[float]:
    """Those of least volume, or those with which the arm sticks least out of the given radii.

    A mesh has too many vertices to search with, so each round adds those that stuck out farthest.
    """
    everything = [np.vstack(list(body.spheres.values())) for body in bodies]
    used = [each[:: len(each) // FIRST_SPHERES + 1] for each in everything]
    while True:
        shifts, is_settled = _search(chain, used, given_radii), True
        for index, spheres in enumerate(everything):
            radii = _radii_at(chain, index, spheres, shifts)
            if radii.max() > _radii_at(chain, index, used[index], shifts).max():
                used[index] = np.vstack([used[index], spheres[radii.argmax()]])
                is_settled = False
        if is_settled:
            return shifts


def _search(chain: Chain, bodies: list[Array], given_radii: list[float] | None) -> list[float]:
    """Each capsule depends on two neighbouring shifts, so dynamic programming finds the best."""
    choices = [np.zeros(1), *[SHIFTS] * len(chain.joints), np.zeros(1)]
    costs, best_before = np.zeros(1), []
    for index, spheres in enumerate(bodies):
        firsts, seconds = choices[index : index + 2]
        radii = _radii(chain, index, spheres, firsts, seconds).max(axis=0)
        if given_radii:
            cost = (radii - given_radii[index]).clip(0)
        else:
            starts, ends = _axis_ends(chain, index, firsts, seconds)
            lengths = np.linalg.norm(ends - starts[:, None], axis=2)
            cost = np.pi * radii**2 * (lengths + 4 / 3 * radii)
        totals = costs[:, None] + cost
        best_before.append(totals.argmin(axis=0))
        costs = totals.min(axis=0) + SHIFT_COST * np.abs(seconds)
    picked = [0]
    for best in best_before[:0:-1]:
        picked.append(best[picked[-1]])
    return [float(SHIFTS[each]) for each in picked[:0:-1]]


def _axis_ends(chain: Chain, index: int, firsts: Array, seconds: Array) -> tuple[Array, Array]:
    """Where a capsule starts and ends for these shifts of its two joints, in its body's frame."""
    starts = np.outer(firsts, chain.joints[index - 1].axis if index else np.zeros(3))
    if index == len(chain.joints):
        return starts, chain.flange[None, :3, 3]
    joint = chain.joints[index]
    return starts, joint.origin[:3, 3] + np.outer(seconds, joint.origin[:3, :3] @ joint.axis)


def _radii_at(chain: Chain, index: int, spheres: Array, shifts: list[float]) -> Array:
    ends = np.r_[0, shifts, 0]
    return _radii(chain, index, spheres, ends[[index]], ends[[index + 1]]).ravel()


def _radii(chain: Chain, index: int, spheres: Array, firsts: Array, seconds: Array) -> Array:
    """(spheres, firsts, seconds): the radius that each needs with each pair of shifts."""
    # A slider leaves its capsule's start behind. The ends of its range are then the worst.
    joint, squares = chain.joints[index - 1], np.zeros(1)
    for slide in (joint.lower, joint.upper) if index and joint.slides else (0.0,):
        starts, ends = _axis_ends(chain, index, firsts - slide, seconds)
        spans, offsets = ends - starts[:, None], spheres[:, None, :3] - starts
        along, squared = np.einsum("pfx,fsx->pfs", offsets, spans), (spans**2).sum(axis=2)
        share = np.clip(along / (squared + 1e-18), 0, 1)
        shortening = share * (2 * along - share * squared)
        squares = np.maximum(squares, (offsets**2).sum(axis=2, keepdims=True) - shortening)
    units = (np.sqrt(squares) + spheres[:, 3, None, None]) * 10**DECIMALS
    return np.asarray(np.ceil(units - 0.01) / 10**DECIMALS)  # upwards, but for rounding errors
