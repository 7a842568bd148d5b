"""The next step after each error, pause or notice, in words that suit both the page and the API."""

from magallanes.errors import Code

REMEDIES: dict[Code, str] = {
    "access_refused": "After changing a setting, restart the server.",
    "bad_option": "Check `{option}`.",
    "empty_brief": "Say what to research.",
    "long_brief": "Give long texts as sources instead.",
    "no_sources": "Name a folder, a file, a URL or a service.",
    "source_moved": "Put it back, or start a new run on its new place.",
    "custom_source_missing": "Continue it from Python with that source.",
    "custom_model_missing": "Continue it from Python with that model.",
    "bad_destination": "Choose another file for the report.",
    "unknown_price": "Or set a limit on tokens in place of the one on cost.",
    "unknown_run": "Look for it in the list of runs.",
    "thread_taken": "Choose another thread id.",
    "run_busy": "Wait for it, or cancel it.",
    "run_cancelled": "To begin anew, choose “Start over” among the options, which is `fresh` in the API.",
    "cancel_pending": "Cancel it once more to finish that.",
    "no_report": "Resume it to finish it.",
    "report_waits": "To change it, send it back with feedback.",
    "approval_pending": "Approve it first.",
    "database_lost": "Resume it once the database is back.",
    "token_limit": "Resume it with a higher limit on tokens.",
    "cost_limit": "Resume it with a higher limit on cost.",
    "time_limit": "Resume it with a higher limit on time.",
    "approval_expired": "Resume it to be asked again.",
    "unknown_model": "Or start a run with another model.",
    "request_refused": "If that lasts, start a run with another model.",
    "memory_off": "Turn it on with `magallanes memory on`.",
}


def with_remedy(cause: str, code: Code | None, **details: object) -> str:
    """Follow a cause by its next step, if its code has one."""
    return f"{cause} {REMEDIES[code].format_map(details)}" if code in REMEDIES else cause
