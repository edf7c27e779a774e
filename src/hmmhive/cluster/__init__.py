"""A master and the workers that dial it, on Dask distributed.

Only `master`, `worker`, `nodes` and `keys` import Dask, which takes a second.
"""
