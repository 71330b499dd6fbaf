"""Generates scenes for tests/game/arenas/generated.gd, and computes their costs without an engine.

Every shape is an axis-aligned box with rounded edges: a ball has no half size, and a box no radius.
The gap between two such shapes has a closed form. Lengths are in metres, and steps in metres per tick.
"""

import numpy as np

from support.arenas import EPISODE_TICKS

TICK_RATE = 60
# A tick whose outcome changes within this distance may be charged or not.
TOLERANCE = 0.006
SWEEP_SAMPLES = 400


def generate_shape(rng, kinds, min_size, max_size):
    kind = str(rng.choice(kinds))
    sizes = np.exp(rng.uniform(np.log(min_size), np.log(max_size), 4))
    axes = {"ball": [0, 0, 0], "capsule": [0, 1, 0]}.get(kind, [1, 1, 1])
    return {
        "kind": kind,
        "half_size": (sizes[:3] * axes).tolist(),
        "radius": sizes[3] if kind in {"ball", "capsule"} else 0.0,
        "scale": float(rng.choice([0.25, 1.0, 1.0, 3.0])),
    }


def generate_scene(rng, dimensions):
    axes = np.arange(3) < dimensions

    def generate_direction():
        vector = rng.normal(size=3) * axes
        return vector / np.linalg.norm(vector)

    def generate_mover(radius, speed):
        """A node that passes near the body's path."""
        tick = rng.integers(3, EPISODE_TICKS)
        step = speed * generate_direction()
        position = path[tick] + rng.uniform() * steps[tick] + rng.uniform(0, radius) * generate_direction()
        return {"position": (position - tick * step).tolist(), "step": step.tolist()}

    speed = np.exp(rng.uniform(np.log(0.02), np.log(0.8)))
    steps = np.repeat([speed * rng.uniform(0.7, 1) * generate_direction() for _ in range(4)], 6, axis=0)
    body_kinds = ["ball", "box", "capsule"]
    scene = {
        "angle": rng.uniform(-np.pi, np.pi),
        "motion": str(rng.choice(["position", "collide", "slide", "rigid"])),
        "body": generate_shape(rng, body_kinds, 0.04, 0.3),
        "swapped_body": generate_shape(rng, body_kinds, 0.04, 0.3),
        # Half of these ticks are after the episode's end.
        "swap_tick": int(rng.integers(2, 2 * EPISODE_TICKS)),
        "teleport_tick": int(rng.integers(4, 2 * EPISODE_TICKS)),
        "teleport": (rng.uniform(4, 6) * generate_direction()).tolist(),
        "steps": steps.tolist(),
        "speed_limit": 0.85 * speed * TICK_RATE,
        "distance": rng.uniform(0.2, 1.5),
    }
    path = compute_path(scene)
    scene["people"] = [generate_mover(1.0, rng.uniform(0, 0.1)) for _ in range(rng.integers(1, 4))]
    scene["zones"] = [
        generate_shape(rng, [*body_kinds, "mesh"], 0.02, 1.0)
        | generate_mover(0.4, rng.choice([0, 0, rng.uniform(0, 0.6)]))
        for _ in range(rng.integers(1, 6))
    ]
    return scene


def compute_path(scene):
    """The body's position at the start of the episode, and after each tick."""
    path = np.cumsum([np.zeros(3), *scene["steps"]], axis=0)
    path[scene["teleport_tick"] :] += scene["teleport"]
    return path


def compute_mover_path(mover):
    return mover["position"] + np.arange(EPISODE_TICKS + 1)[:, None] * mover["step"]


def compute_gap(offsets, first, second, dimensions):
    """The signed distance between two shapes whose centres are `offsets` apart."""
    excess = (np.abs(offsets) - first["half_size"] - second["half_size"])[..., :dimensions]
    distance = np.linalg.norm(np.maximum(excess, 0), axis=-1) + np.minimum(excess.max(axis=-1), 0)
    return distance - first["radius"] - second["radius"]


def compute_zone_ticks(scene, zone, dimensions):
    """A tick is charged if it ends in the zone, or if it starts outside and passes through."""
    offsets = compute_path(scene) - compute_mover_path(zone)
    required, allowed = set(), set()
    last_gap = np.inf
    for tick in range(1, EPISODE_TICKS + 1):
        body = scene["swapped_body" if tick >= scene["swap_tick"] else "body"]
        start = offsets[tick - 1] + np.multiply(scene["teleport"], tick == scene["teleport_tick"])
        gaps = compute_gap(np.linspace(start, offsets[tick], SWEEP_SAMPLES), body, zone, dimensions)
        # Where the tick also holds a teleport, only the engine's own motion can be told from it.
        is_swept = tick != scene["teleport_tick"] or (
            scene["motion"] in {"slide", "rigid"} and not any(zone["step"])
        )
        if gaps[-1] < -TOLERANCE or (
            is_swept and tick > 2 and gaps.min() < -TOLERANCE < 0 < last_gap - TOLERANCE
        ):
            required.add(tick)
        if gaps[-1] < TOLERANCE or (gaps.min() < TOLERANCE and last_gap > -TOLERANCE):
            allowed.add(tick)
        last_gap = gaps[-1]
    return required, allowed


def compute_ledger(scene, dimensions):
    """For each cost: the ticks that must be charged, and those that may be."""

    def find_ticks(excess):
        return tuple(set(np.flatnonzero(excess > limit) + 1) for limit in (TOLERANCE, -TOLERANCE))

    path = compute_path(scene)
    steps = scene["steps"] if scene["motion"] == "rigid" else np.diff(path, axis=0)
    distances = [np.linalg.norm(path - compute_mover_path(person), axis=1) for person in scene["people"]]
    return {
        "speed": find_ticks(10 * (np.linalg.norm(steps, axis=1) - scene["speed_limit"] / TICK_RATE)),
        "distance": find_ticks(scene["distance"] - np.min(distances, axis=0)[1:]),
    } | {
        f"zone{index}": compute_zone_ticks(scene, zone, dimensions)
        for index, zone in enumerate(scene["zones"])
    }
