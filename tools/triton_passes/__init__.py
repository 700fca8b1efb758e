"""The installed Triton's own passes, under the names that `triton-opt` gives them.

Take the pipeline `tritongpu-pipeline{num-stages=2},cse`.

1. `registry` does not find the first name among warploom's, so it has `child` start a `worker`.
2. There `bindings` learns from Triton that `add_pipeline(pm, 2, False)` adds that pass.
3. The worker gets the module's text and gives back the result. If Triton aborts, only it dies.

`steps` lists the passes that Triton itself would run on a kernel, for the hook and for `bisect`.
"""
