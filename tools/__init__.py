"""The commands, plug-in loading and the Triton hook."""
