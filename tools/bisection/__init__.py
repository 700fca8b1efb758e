"""Finds the pass of Triton's that changes what a kernel computes.

`history` has Triton run its pipeline, and keeps the IR after each pass that changes the text. Say
that gives the versions 0 to 8. `search` compares 0 with 8, and is done if they agree. If not, it
compares 0 with 4, 6 and 5, and so finds that 5 agrees and 6 does not. `report` keeps those two, and
names the pass between them. `scripts` finds the kernels of a script, and their launches.
"""
