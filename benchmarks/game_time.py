"""CPU time per agent-step inside a game's process, for this checkout and for others. Linux only.

All games run at once and take turns, with the same seed and actions, so that a change of the machine's
speed affects them equally.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.protocol.framing import Listener
from harness import BENCHMARK_DIRECTORY, print_table_header, print_table_row

ACTIONS_TAG = 3
STEPS_PER_ACTION = 8
# The first ticks include one-time checks of the scene.
WARM_UP_STEPS = 4
COST_NODE_ID = re.compile(r'/(?:hazard_zone|contact_cost|speed_limit|keep_distance)_\dd\.gd" id=("\w+")')
LIDAR_SENSE_FUNCTION = "func sense() -> PackedFloat32Array:\n"


def copy_project(checkout, directory, has_nodes):
    """Copy the example project of `checkout`, and add this checkout's examples that it lacks."""
    for source in (BENCHMARK_DIRECTORY.parent, checkout):
        shutil.rmtree(directory / "addons", ignore_errors=True)
        shutil.copytree(source / "godot_project", directory, dirs_exist_ok=True)
    if not has_nodes:
        for scene in directory.rglob("*.tscn"):
            text = scene.read_text()
            for resource_id in COST_NODE_ID.findall(text):
                text = text.replace(f"script = ExtResource({resource_id})\n", "")
            scene.write_text(text)
        for lidar in directory.glob("addons/safe_rl/lidar_?d.gd"):
            empty_function = LIDAR_SENSE_FUNCTION + "\tif true:\n\t\treturn []\n"
            lidar.write_text(lidar.read_text().replace(LIDAR_SENSE_FUNCTION, empty_function))
    return directory


class TimedGame:
    """A game process that is stepped with random actions, over the packed protocol."""

    def __init__(self, scene, agent_count):
        listener = Listener()
        options = ["--headless", "--fixed-fps", "60", "--launched=1", "--env_seed=1", "--speedup=1"]
        options += [f"--port={listener.port}", f"--agents={agent_count}"]
        command = prepare_command(scene, None)
        self._process = subprocess.Popen([*command.arguments, *options], stdout=subprocess.DEVNULL)
        self._socket = listener.accept(60)
        self._socket.send_json({"type": "env_info", "safe_rl": {"packed": True}})
        self._action_space = json.loads(self._socket.receive())["action_space"]
        self._socket.send_json({"type": "reset", "seed": 1})
        self._socket.receive()
        self._rng = np.random.default_rng(0)
        self.agent_count = agent_count
        self.checksum = 0
        self._step_count = 0
        self._action_message = b""

    def step_game(self):
        if self._step_count % STEPS_PER_ACTION == 0:
            self._action_message = ACTIONS_TAG.to_bytes(4, "little") + self._sample_actions().tobytes()
        self._step_count += 1
        self._socket.send(self._action_message)
        frame = self._socket.receive()
        if frame.startswith(b"{"):
            raise RuntimeError(frame.decode())
        self.checksum = zlib.crc32(frame, self.checksum)

    def read_cpu_nanoseconds(self):
        paths = Path(f"/proc/{self._process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in paths)

    def close(self):
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def _sample_actions(self):
        columns = [
            self._rng.integers(space["size"], size=(self.agent_count, 1))
            if space["action_type"] == "discrete"
            else self._rng.uniform(-1, 1, (self.agent_count, space["size"]))
            for space in self._action_space.values()
        ]
        return np.hstack(columns).astype("<f4")


def step_games(games, step_count):
    for _ in range(step_count):
        for game in games:
            game.step_game()


def time_scene(projects, scene, agent_counts, step_count):
    with ExitStack() as stack:
        games = {
            (label, agent_count): stack.enter_context(closing(TimedGame(project / scene, agent_count)))
            for agent_count in agent_counts
            for label, project in projects.items()
        }
        step_games(games.values(), WARM_UP_STEPS)
        start_times = {key: game.read_cpu_nanoseconds() for key, game in games.items()}
        step_games(games.values(), step_count)
        for (label, agent_count), game in games.items():
            nanoseconds = game.read_cpu_nanoseconds() - start_times[label, agent_count]
            microseconds = nanoseconds / (1000 * agent_count * step_count)
            print_table_row(scene, label, agent_count, f"{microseconds:.1f}", f"{game.checksum:08x}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="+", help="paths in godot_project")
    parser.add_argument("--checkouts", nargs="*", type=Path, default=[], help="other versions of the project")
    parser.add_argument("--agents", nargs="+", type=int, default=[128])
    parser.add_argument("--steps", type=int, default=480)
    parser.add_argument("--without-nodes", action="store_true", help="also time without cost nodes and lidar")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        projects = {}
        for checkout in [BENCHMARK_DIRECTORY.parent, *arguments.checkouts]:
            for has_nodes in (True, False) if arguments.without_nodes else (True,):
                label = checkout.name + ("" if has_nodes else ", without nodes")
                projects[label] = copy_project(checkout, Path(directory, str(len(projects))), has_nodes)
        print_table_header("scene", "checkout", "agents", "µs per agent-step", "CRC-32 of all frames")
        for scene in arguments.scenes:
            time_scene(projects, scene, arguments.agents, arguments.steps)


if __name__ == "__main__":
    main()
