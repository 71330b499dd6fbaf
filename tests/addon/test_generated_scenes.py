"""The cost nodes' counts in seeded random scenes, against a per-tick ledger from analytic geometry."""

import json

import numpy as np
import pytest

from support.arenas import play_episodes
from support.cost_scenes import compute_ledger, generate_scene

SLOW_SEEDS = [
    pytest.param(seed, count, marks=pytest.mark.slow) for seed, count in enumerate([1, 7, 64, 256], 1)
]


@pytest.mark.parametrize(("seed", "agent_count"), [(0, 48), *SLOW_SEEDS])
def test_cost_nodes_in_generated_scenes_match_ledger(launch_case, physics, tmp_path, seed, agent_count):
    dimensions = 2 if physics["flat"] else 3
    rng = np.random.default_rng(seed)
    scenes = [generate_scene(rng, dimensions) for _ in range(agent_count)]
    scene_file = tmp_path / "scenes.json"
    scene_file.write_text(json.dumps(scenes))
    env = launch_case("tiled", arena="generated", scenes=scene_file, agents=agent_count, **physics)
    mismatches = []
    for index, (scene, episodes) in enumerate(zip(scenes, play_episodes(env), strict=True)):
        ledger = compute_ledger(scene, dimensions)
        for info in episodes:
            assert info["ep_cost"] == sum(map(len, info["events"].values()))
            for name, (required, allowed) in ledger.items():
                charged = set(info["events"].get(name, []))
                if not required <= charged <= allowed:
                    mismatches.append(
                        f"scene {index}, {name}: missed {required - charged}, extra {charged - allowed}"
                    )
    assert mismatches == []
