"""Shell scripts that stand in for programs that the tests cannot install."""


def create_shell_script(path, source):
    path.write_text(f"#!/bin/sh\n{source}\n")
    path.chmod(0o755)
    return path


def create_fake_engine(path, version):
    return create_shell_script(path, f"echo {version}.stable.official")


def append_text(path, text):
    with path.open("a") as file:
        file.write(text)
