"""The commands, plug-in loading, the Triton hook and the tuner.

The command

    warploom run --load mine.py -p mine train.py

goes from `cli` to the module of `commands` that is called `run`. `plugins` finds the pass in
`mine.py`, and a `toolchain` joins it to warploom's own. `triton_hook` then gives that toolchain
the text of each kernel that the script compiles. `api` is the same for callers in Python, and
`opt` for a file.
"""
