import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from godot_safe_rl.errors import UsageError
from godot_safe_rl.training.events import events


def serve_tensorboard(
    directory: Annotated[Path, Argument(help="A run directory, or the parent of several.")] = Path("runs"),
    port: Annotated[int, Option(min=0, max=65535, help="The loopback port. 0 selects a free one.")] = 0,
) -> None:
    """Serve the training curves of runs in TensorBoard, until Ctrl-C."""
    from tensorboard.program import TensorBoard, TensorBoardServerException

    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Name a run directory, or the parent of several.")
    server = TensorBoard()
    # The fast loader is a child process, and would outlive a killed parent.
    server.configure(logdir=str(directory.resolve()), host="127.0.0.1", port=port, load_fast="false")
    try:
        url = server.launch()
    except TensorBoardServerException as error:
        raise UsageError(error.msg) from error
    print(f"TensorBoard is at {url}", flush=True)
    events.write("result", value={"url": url})
    # A simulated Ctrl-C is handled only between two sleeps.
    while True:
        time.sleep(0.2)
