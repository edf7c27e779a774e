"""A master and the workers that dial it, on Dask distributed.

Only `master`, `members`, `worker` and `nodes` load Dask, which takes a second.
"""
