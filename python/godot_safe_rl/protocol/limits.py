"""Upper limits on a message's size and nesting depth. See docs/protocol.md."""

import re

import numpy as np

MAX_MESSAGE_BYTES = 256 << 20
MAX_NESTING = 100

_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[]{}"'))
_DEPTH_CHANGES = np.zeros(256, np.int8)
_DEPTH_CHANGES[list(b"[{")], _DEPTH_CHANGES[list(b"]}")] = 1, -1


def measure_nesting(text: bytes) -> int:
    """Return the maximum nesting depth of the arrays and objects in the JSON `text`, without parsing it."""
    unescaped = re.sub(rb"\\.", b"", text) if b"\\" in text else text
    structure = unescaped.translate(None, _NON_STRUCTURAL_BYTES).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    return int(_DEPTH_CHANGES[np.frombuffer(brackets, np.uint8)].cumsum(dtype=np.int32).max(initial=0))
