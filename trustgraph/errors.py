"""Failures that a user can mend. Each message names the cause and, where there is one, the fix."""


class TrustgraphError(Exception):
    """The base of them all. The command line prints these without a traceback."""


class InputError(TrustgraphError, ValueError):
    """A file, frame, id or setting that can't be used."""


class NotFoundError(InputError):
    """An id that the graph doesn't have."""


class ReadOnlyError(InputError):
    """A write to an attached graph, whose data belongs to another application."""


class ModelError(TrustgraphError):
    """A fitted model that is missing, damaged or from a newer release."""


class StoreError(TrustgraphError):
    """A database that can't be started, reached or used."""


class LockLostError(StoreError):
    """A command whose turn another one took. It has written nothing since."""


class InvalidDataWarning(UserWarning):
    """Nodes or edges that another client wrote, and that an answer, a fit or an export had to leave out."""
