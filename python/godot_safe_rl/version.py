"""The package's version. The addon's plugin.cfg and protocol/env_info.gd repeat it."""

VERSION = "0.4.0"
