"""An arm's chain with its shape, from its URDF or from a policy file."""

import contextlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from rl_robot.config.loader import validate
from rl_robot.core.errors import InputError
from rl_robot.core.packing import Header
from rl_robot.robots.action_map import AXES
from rl_robot.robots.arm_shape import ArmShape
from rl_robot.robots.capsule_fit import best_shifts, measure
from rl_robot.robots.collision_geometry import read_bodies
from rl_robot.robots.kinematics import MAX_JOINTS
from rl_robot.robots.mount import mount_fault
from rl_robot.robots.ready_shapes import READY_SHAPES
from rl_robot.robots.same_arm import has_same_frames
from rl_robot.robots.settings import ArmSettings
from rl_robot.robots.urdf import (
    Chain,
    Tree,
    blamed_on_urdf,
    chain_of,
    locate,
    parse_chain,
    parse_tree,
    read_chain,
    read_urdf,
)


def read_arm(settings: ArmSettings) -> Chain:
    """Refuses an arm that does not stand upright."""
    chain, shape = _parse_arm(read_urdf(settings.urdf), settings, settings.urdf)
    if shape.mount_fault:
        raise InputError(shape.mount_fault)
    return replace(chain, shape=shape)


def stored_arm(header: Header, settings: ArmSettings) -> tuple[Chain, ArmSettings]:
    """A policy's arm. It always opens: what is amiss with its shape only bars a real arm.

    What the file does not know, the URDF supplies if it is at hand. Radii of the file's that are
    too small, or that were never checked, become mere lower bounds.
    """
    chain = parse_chain(header["urdf"], settings.base, settings.flange, "its URDF")
    check_arm(settings, len(chain.joints))
    shape = validate(ArmShape, header["shape"]) if "shape" in header else None
    if shape and len(shape.shifts) != len(chain.joints):
        raise ValueError("its shape does not fit its arm")
    is_checked = shape is not None
    if shape is None or any(shape.unread):
        with contextlib.suppress(InputError):
            original, found = _parse_arm(read_urdf(settings.urdf), settings, settings.urdf)
            is_same = has_same_frames(original, chain, settings.home)
            if is_same and not (shape and any(found.unread)):
                is_checked = (
                    is_checked or not any(found.unread) or "<collision" not in original.urdf
                )
                shape = found
    if shape is None:  # the file's own URDF lacks the mount, and the links beside the chain
        shape = _parse_arm(header["urdf"], settings, "its URDF")[1]
        unread = f"the policy is of an earlier version, and its URDF is not at {settings.urdf}"
        shape = shape.model_copy(update={"unread": [unread] * len(shape.radii)})
    if settings.link_radius and not (is_checked and shape.is_enclosed_by(settings)):
        bounds = np.maximum(settings.link_radius, settings.min_link_radius or 0.0).tolist()
        settings = settings.model_copy(update={"link_radius": None, "min_link_radius": bounds})
    return replace(chain, shape=shape), settings


def current_arm(stored: Chain, settings: ArmSettings) -> Chain:
    """A policy's arm as its URDF describes it today, or as it was stored if that is not at hand.

    The capsules keep their shifts and only grow, unless given radii call for a new fit.
    """
    check_arm(settings, len(stored.joints))
    before = stored.shape
    assert before, "it comes from stored_arm"
    if _has_ready_urdf(settings) and before.is_enclosed_by(settings):
        return stored
    as_before = settings.model_copy(update={"link_shift": settings.link_shift or before.shifts})
    try:
        urdf = read_urdf(settings.urdf)
        chain, found = _parse_arm(urdf, as_before, settings.urdf)
    except InputError:
        return stored
    if not has_same_frames(chain, stored, settings.home):
        fault = found.mount_fault or (
            f"rig.arm.urdf: the joints in {settings.urdf} are no longer those that the policy was "
            "made for. Name the URDF that it was trained with, or train again."
        )
        return replace(stored, shape=before.model_copy(update={"mount_fault": fault}))
    shape = found.enclosing(before)
    if chain.urdf == stored.urdf:  # so meshes that are missing now were measured then
        unread = [then and now for then, now in zip(before.unread, found.unread, strict=True)]
        shape = shape.model_copy(update={"unread": unread, "bare_radius": before.bare_radius})
    if not shape.is_enclosed_by(settings):
        refitted = _parse_arm(urdf, settings, settings.urdf)[1]
        shape = shape if any(refitted.unread) else refitted
    return replace(chain, shape=shape)


def check_arm(settings: ArmSettings, joints: int) -> None:
    if not len(AXES) <= joints <= MAX_JOINTS:
        raise InputError(
            f"rig.arm.flange: {joints} joints lead to {settings.flange!r}. "
            f"Name a link at the end of {len(AXES)} to {MAX_JOINTS} joints."
        )
    for key, values in settings:
        wanted = joints + key.endswith("link_radius")
        if isinstance(values, list) and len(values) != wanted:
            raise InputError(f"rig.arm.{key}: give {wanted} values, not {len(values)}.")


def _parse_arm(urdf: str | bytes, settings: ArmSettings, source: str) -> tuple[Chain, ArmShape]:
    with blamed_on_urdf(source):
        tree = parse_tree(urdf, settings.base, settings.flange)
        chain = chain_of(tree)
        check_arm(settings, len(chain.joints))
        shape = _shape(tree, chain, settings, locate(settings.urdf).parent)
        return chain, shape.model_copy(update={"mount_fault": mount_fault(tree, chain)})


def _shape(tree: Tree, chain: Chain, settings: ArmSettings, folder: Path) -> ArmShape:
    ready, is_own_urdf = _ready_shape(chain, settings)
    if ready and is_own_urdf and not (settings.link_radius or settings.link_shift):
        return ready
    bodies = read_bodies(tree, chain, folder)
    if not any(body.unread for body in bodies):
        shifts = settings.link_shift or best_shifts(chain, bodies, settings.link_radius)
        return measure(chain, bodies, shifts)
    if ready is None:
        return measure(chain, bodies, settings.link_shift or [0.0] * len(chain.joints))
    # The ready capsules stand in for the chain's own links, and not for what is added to them.
    own_links, has_gap = {link.get("name") for link in tree.links}, []
    for body in bodies:
        has_gap.append(bool(body.unread))
        body.unread = {link: why for link, why in body.unread.items() if link not in own_links}
    shape = measure(chain, bodies, settings.link_shift or ready.shifts)
    stand_ins = ready.radii_at(shape.shifts) * has_gap
    bare_radius = shape.bare_radius and max(shape.bare_radius, float(stand_ins[0]))
    radii = np.maximum(shape.radii, stand_ins).tolist()
    return shape.model_copy(update={"radii": radii, "bare_radius": bare_radius})


def _has_ready_urdf(settings: ArmSettings) -> bool:
    is_ready = settings.name in READY_SHAPES
    return is_ready and ArmSettings.model_validate(settings.name).chain_keys == settings.chain_keys


def _ready_shape(chain: Chain, settings: ArmSettings) -> tuple[ArmShape | None, bool]:
    """That of the arm of this name, if the chain is that arm's. Also whether the file is."""
    if settings.name not in READY_SHAPES:
        return None, False
    ready = ArmSettings.model_validate(settings.name)
    is_own_urdf = _has_ready_urdf(settings)
    if not is_own_urdf:
        theirs = read_chain(*ready.chain_keys)
        if not has_same_frames(chain, theirs, ready.home):
            return None, False
    links = [chain.base, *(joint.child for joint in chain.joints)]
    shifts, radii, _ = READY_SHAPES[settings.name]
    return ArmShape(shifts=shifts, radii=radii, links=links, unread=[""] * len(links)), is_own_urdf
