"""The exceptions, one for each kind of the library's failures."""


class Error(RuntimeError):
    """A failure, with the library's message."""


class InvalidError(Error, ValueError):
    """An argument is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """A sound request that the library or the device cannot serve."""


class BuildError(Error):
    """A kernel does not compile, as with a mistake in an expression."""
