"""The patterns of `--canonicalize`: the module `NAME` holds `PATTERNS` for the dialect `NAME`."""
