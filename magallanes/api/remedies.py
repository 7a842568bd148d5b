"""The next step after each error, pause or notice that a Python caller can meet, in the words of Python."""

from magallanes.errors import Code

REMEDIES: dict[Code, str] = {
    "bad_option": "Check the argument {option}.",
    "empty_brief": "Say what to research.",
    "long_brief": "Pass long texts as sources instead.",
    "no_sources": "Name a folder, a URL or a service in sources.",
    "bad_source": "Check sources.",
    "custom_source_missing": "Pass that source again, or others in its place with resume().",
    "custom_model_missing": "Pass that model again.",
    "bad_destination": "Choose another out.",
    "unknown_price": "Or use max_tokens in place of max_cost.",
    "unknown_run": "list_runs() lists the runs.",
    "thread_taken": "Choose another thread_id, or continue that run with resume({thread_id}).",
    "run_busy": "Wait for it, or follow it with status({thread_id}).",
    "cancel_pending": "Finish cancelling with cancel({thread_id}).",
    "wrong_state": "See status({thread_id}).",
    "no_report": "Finish it with resume({thread_id}).",
    "report_waits": "To change it, use reject().",
    "approval_pending": "Read it in status({thread_id}).awaiting, then approve({thread_id}).",
    "database_lost": "Once it is back, continue with resume({thread_id}).",
    "token_limit": "Call research() again with a higher max_tokens.",
    "cost_limit": "Call research() again with a higher max_cost.",
    "time_limit": "Call research() again with a higher timeout.",
    "approval_expired": "Have it asked again with resume({thread_id}).",
    "unknown_model": "Or research with another model.",
    "request_refused": "If that lasts, research with another model.",
    "work_inherited": "fresh=True would start over.",
    "fresh_start_continued": "To start over again, first cancel({thread_id}).",
    "earlier_report_kept": "To write it: export({thread_id}, out, version={version})",
    "format_unavailable": "Once that is mended: export({thread_id}, {out})",
    # Only the command can do these.
    "traces_unsent": "Send them with the command `magallanes trace` and its --send.",
    "responses_undeleted": "The command `magallanes forget --pending` asks again.",
    "web_not_reread": "The command `magallanes refresh` reads it again.",
    "sources_changed": "The same call catches up.",
    "passages_unembedded": "The command `magallanes index` embeds them for later runs.",
}


def with_remedy(cause: str, code: Code | None, **details: object) -> str:
    """Follow a cause by its next step, if its code has one."""
    if code not in REMEDIES:
        return cause
    return f"{cause} {REMEDIES[code].format_map({name: repr(value) for name, value in details.items()})}"
