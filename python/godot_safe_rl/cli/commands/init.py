from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from godot_safe_rl.errors import UsageError


def init_project(
    project: Annotated[Path, Argument(help="The directory that contains project.godot.")],
    force: Annotated[
        bool, Option("--force", help="Replace addon files that you have edited, and keep each as NAME.bak.")
    ] = False,
) -> None:
    """Install or update the addon in a Godot project, and enable it."""
    from godot_safe_rl.engine.addon import ADDON, configure_editor, install_addon
    from godot_safe_rl.engine.bundled import ADDON_SOURCE

    project_directory = project.parent if project.name == "project.godot" else project
    try:
        file_count = install_addon(ADDON_SOURCE, project_directory, force=force)
        configure_editor(ADDON_SOURCE, project_directory)
    except OSError as error:
        raise UsageError(
            f"Cannot write {error.filename}: {error.strerror}. Make {project_directory} writable."
        ) from error
    print(
        f"Wrote {file_count} files to {project_directory / ADDON}."
        if file_count
        else f"{project_directory / ADDON} is up to date."
    )
    print("If the project is open in Godot, reload it.")
    print("Next: add a SafeSync node and a SafeAIController to your scene, then run `godot-safe-rl check`.")
