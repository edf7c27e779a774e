"""Failures that a user can put right. Anything else is a bug and keeps its traceback."""


class HmmhiveError(Exception):
    """A failure whose message says where it is, what was found and what to do."""


class InputError(HmmhiveError):
    """A query or target file that cannot be read or used."""


class OptionError(HmmhiveError, ValueError):
    """An option that is unknown, out of range or in conflict with another."""


class DatabaseError(HmmhiveError):
    """A built database that is truncated, damaged or from a newer release."""


class QueryError(HmmhiveError):
    """One query could not be searched. The other queries are unaffected."""


class StoreError(HmmhiveError):
    """A batch's store that cannot be read or written, or that holds another job."""


class InputWarning(UserWarning):
    """Input that was repaired or skipped."""
