"""The next step after each error or pause, in terms of the tools."""

from magallanes.errors import Code

AGAIN = "call start_research again with the same brief, sources, depth and words"
_PERSON = "A person must decide, with: magallanes approve {thread_id}"

REMEDIES: dict[Code, str] = {
    "bad_option": "Check `{option}`.",
    "empty_brief": "Say in `brief` what to research.",
    "long_brief": "Save long texts as files, and name them in `sources`.",
    "no_sources": "Name a folder, a file, a URL or a service in `sources`.",
    "bad_source": "Check `sources`.",
    "bad_destination": "Give start_research another `out`, or none.",
    "unknown_price": "Or use `max_tokens` in place of `max_cost`.",
    "unknown_run": "list_research gives the ids of the runs.",
    "run_busy": "Follow it with check_research, or stop it with cancel_research.",
    "busy": "Try again in a moment.",
    "run_cancelled": "To start it over, call start_research with fresh=true.",
    "cancel_pending": "Call cancel_research again.",
    "wrong_state": "check_research gives its state and the next step.",
    "no_report": "check_research says why, and how to continue it.",
    "approval_pending": _PERSON,
    "needs_approval": _PERSON,
    "approval_expired": "A person must have it ask again, with: magallanes resume {thread_id}",
    "token_limit": f"To go on, {AGAIN}, and a higher `max_tokens`.",
    "cost_limit": f"To go on, {AGAIN}, and a higher `max_cost`.",
    "time_limit": "A person must raise that, with: magallanes resume {thread_id} --timeout",
}


def with_remedy(cause: str, code: Code | None, **details: object) -> str:
    """Follow a cause by its next step, if its code has one."""
    return f"{cause} {REMEDIES[code].format_map(details)}" if code in REMEDIES else cause
