"""A master and the workers that dial it, on Dask distributed.

Only `master`, `roster`, `worker` and `nodes` load Dask, which takes a second.
"""
