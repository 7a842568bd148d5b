"""Errors, sorted by who must act. Every message names the cause and the next step."""


class MagallanesError(Exception):
    """Something failed, and a person must mend it."""

    exit_code = 1


class InputError(MagallanesError):
    """The brief, a source, an option or an id is wrong."""

    exit_code = 2


class BusyError(MagallanesError):
    """Another process owns the run."""

    exit_code = 4


class ServiceError(MagallanesError):
    """A model or a search service failed. The run can continue once it works again."""

    exit_code = 3


class TransientError(ServiceError):
    """A failure that may pass, so the call is tried again."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class AccessError(ServiceError):
    """A service refuses every call: a bad key, a spent quota or an unknown model."""


class ToolError(MagallanesError):
    """The model asked for something wrong. It is told why, and tries again."""


class DeadLeadError(ToolError):
    """A document is not there or cannot be read, so it is offered no more."""
