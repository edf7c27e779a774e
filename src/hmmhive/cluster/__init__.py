"""A master and the workers that dial it, on Dask distributed.

Only `nodes` knows Dask. Loading it, as `master`, `members` and `worker` do, takes a second.
"""
