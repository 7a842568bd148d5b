"""Errors, sorted by who must act, and the codes that name their causes.

A message states the cause, and any next step that is the same everywhere, such as a setting to change. A step that
takes a flag, an argument or a command is worded by each front end, from the code.
"""

from typing import Literal

Code = Literal[
    # The default of each class of error
    "failed",
    "bad_input",
    "busy",
    "service_failed",
    "access_refused",
    # What was asked for
    "bad_option",
    "empty_brief",
    "long_brief",
    "no_sources",
    "bad_source",
    "source_moved",
    "custom_source_missing",
    "custom_model_missing",
    "bad_destination",
    "not_a_report",
    "unverifiable",
    "unknown_price",
    # Runs
    "unknown_run",
    "ambiguous_run",
    "thread_taken",
    "run_busy",
    "run_cancelled",
    "cancel_pending",
    "wrong_state",
    "no_report",
    "report_waits",
    "unknown_citation",
    "approval_pending",
    "database_lost",
    "disk_full",
    # Why a run is not at work
    "token_limit",
    "cost_limit",
    "time_limit",
    "needs_approval",
    "approval_expired",
    "stopped",
    "process_died",
    "unknown_model",
    "request_refused",
    "no_reply",
    # Memory and traces
    "unknown_memory",
    "memory_off",
    "memories_superseded",
    "traces_unsent",
    "traces_undeleted",
    "responses_undeleted",
    # Notices that come with a next step
    "work_inherited",
    "fresh_start_continued",
    "web_not_reread",
    "sources_changed",
    "earlier_report_kept",
    "format_unavailable",
    "passages_unembedded",
]


class MagallanesError(Exception):
    """Something failed, and a person must mend it. `details` hold what a remedy may name, such as a thread id."""

    exit_code = 1
    code: Code = "failed"

    def __init__(self, *args: object, code: Code | None = None, **details: object) -> None:
        super().__init__(*args)
        self.code = code or self.code
        self.details = details


class InputError(MagallanesError):
    """The brief, a source, an option or an id is wrong."""

    exit_code = 2
    code: Code = "bad_input"


class FormatError(InputError):
    """This machine lacks what a report's format needs, such as a font."""


class BusyError(MagallanesError):
    """Another process owns the run."""

    exit_code = 4
    code: Code = "busy"


class ServiceError(MagallanesError):
    """A model or a search service failed. The run can continue once it works again."""

    exit_code = 3
    code: Code = "service_failed"


class TransientError(ServiceError):
    """A failure that may pass, so the call is tried again."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PerMinuteError(TransientError):
    """A limit that lifts within the minute, so it is waited out."""


class SlowError(TransientError):
    """A model was waited for long and in vain. It may have billed, so the call gets only one more try."""

    code: Code = "no_reply"


class AccessError(ServiceError):
    """A service refuses every call: a bad key, a spent quota or an unknown model."""

    code: Code = "access_refused"


class ToolError(MagallanesError):
    """The model asked for something wrong. It is told why, and tries again."""


class DeadLeadError(ToolError):
    """A document is not there or cannot be read, so it is offered no more."""


class OutOfReachError(DeadLeadError):
    """A page cannot be had now, so a later attempt asks for it again."""
