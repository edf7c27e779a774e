"""The one search behind every door.

Queries and a `Request` go to an `Engine`, which compares them with a database or
a part of one and gives partial results; `merge` ranks those into a `Result`.
"""
