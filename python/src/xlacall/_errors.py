"""The package's exceptions. What a handler returns while it runs is JAX's own runtime error."""


class Error(Exception):
    """The base of every exception that xlacall raises."""


class LoadError(Error):
    """A library cannot be loaded, or its handlers cannot be registered."""


class CallError(Error):
    """A call does not suit the handler's declaration. It is raised while JAX traces, before anything runs."""


class ExportError(Error):
    """A function cannot be written as a program for Go."""


class DerivativeError(CallError, ValueError):
    """A handler lacks the rule that a derivative needs."""
