"""Maps the name of a preset or a policy to a directory name that every file system accepts."""

import re
from urllib.parse import unquote

from godot_safe_rl.errors import UsageError

_MAX_LENGTH = 200
# Capitals are escaped, because Windows and macOS would treat "Easy" and "easy" as one directory.
_ESCAPED_PATTERN = re.compile(r"[^a-z0-9_-]|^(?=(?:con|prn|aux|nul|com\d|lpt\d)$).")


def encode_name(name: str) -> str:
    """Percent-encode all but lowercase letters, digits, "_" and "-", and Windows' device names."""
    encoded = _ESCAPED_PATTERN.sub(lambda match: "%" + match[0].encode().hex("%").upper(), name)
    if not 0 < len(encoded) <= _MAX_LENGTH:
        raise UsageError(f"The name {name!r} is empty or too long. Up to 16 characters always fit.")
    return encoded


def decode_name(directory_name: str) -> str:
    return unquote(directory_name)
