"""The wire protocol: framing, handshake and codec. See docs/protocol.md."""
