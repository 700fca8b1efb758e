"""Questions about IR. Nothing here changes it.

`scalars`, `memory`, `cost`, `ordering` and `wgmma` are conservative, and rewrites rest on them.
Each uses only those before it. `checker` executes a kernel instead, and shares nothing with them.
"""
