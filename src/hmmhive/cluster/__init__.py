"""A master and the workers that dial it, on Dask distributed.

Only `master`, `roster`, `worker` and `nodes` import Dask, which takes a second.
"""
