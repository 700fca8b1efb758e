"""Estimates of what a kernel needs of the hardware. They guide choices between legal ways."""
