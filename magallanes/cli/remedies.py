"""The next step after each error, pause or notice, in the words of the command line."""

import shlex

from magallanes.errors import Code

REMEDIES: dict[Code, str] = {
    "bad_option": "Check {option}.",
    "empty_brief": "Say what to research, in quotes or with --brief-file.",
    "long_brief": "Pass long texts with --source instead.",
    "no_sources": "Name a folder, a URL or a service with --source.",
    "bad_source": "Check --source.",
    "source_moved": "If it moved, name its new place: magallanes resume {thread_id} --source FOLDER",
    "custom_source_missing": "Continue it from Python with that source, or name others with --source.",
    "custom_model_missing": "Continue it from Python with that model.",
    "bad_destination": "Choose another --out.",
    "not_a_report": "Name a file that `magallanes run` wrote, in UTF-8.",
    "unverifiable": "Verify the report in another format: magallanes export {path} --out report.md",
    "unknown_price": "Or use --max-tokens in place of --max-cost.",
    "unknown_run": "`magallanes status` lists the runs.",
    "thread_taken": "Choose another --thread-id, or continue that run with: magallanes resume {thread_id}",
    "run_busy": "Wait for it, or follow it with: magallanes status {thread_id}",
    "run_cancelled": "Submit it with --fresh to start over.",
    "cancel_pending": "Finish cancelling with: magallanes cancel {thread_id}",
    "wrong_state": "See: magallanes status {thread_id}",
    "no_report": "Finish it with: magallanes resume {thread_id}",
    "report_waits": "To change it, use `magallanes reject --feedback`.",
    "approval_pending": "Approve it with: magallanes approve {thread_id}",
    "database_lost": "Once it is back, continue with: magallanes resume {thread_id}",
    "token_limit": "Give it a higher --max-tokens.",
    "cost_limit": "Give it a higher --max-cost.",
    "time_limit": "Give it a higher --timeout.",
    "approval_expired": "Have it asked again with: magallanes resume {thread_id}",
    "unknown_model": "Or run with another --model.",
    "request_refused": "If that lasts, run with another --model.",
    "unknown_memory": "See `magallanes memory list`.",
    "memory_off": "Turn it on with `magallanes memory on`.",
    "memories_superseded": "See `magallanes memory export`.",
    "traces_unsent": "Send them with: magallanes trace {thread_id} --send",
    "traces_undeleted": "With the LANGFUSE_ settings that sent them, run: magallanes forget --pending --user {user}",
    "responses_undeleted": "With the OPENAI_ settings of the run, run: magallanes forget --pending --user {user}",
    "work_inherited": "--fresh would start over.",
    "fresh_start_continued": "To start over again, first: magallanes cancel {thread_id}",
    "web_not_reread": "To read it again: magallanes refresh {thread_id}",
    "sources_changed": "To catch up: magallanes refresh {thread_id}",
    "earlier_report_kept": "To write it: magallanes export {thread_id} --version {version} --out FILE",
    "format_unavailable": "Once that is mended: magallanes export {thread_id} --out {out}",
    "passages_unembedded": "`magallanes index` embeds them for later runs.",
}
# The fields of requests whose flag is not their own name.
_FLAGS = {"sources": "--source", "origin": "--from", "roles": "--tool"}


def with_remedy(cause: str, code: Code | None, **details: object) -> str:
    """Follow a cause by its next step, if its code has one."""
    if code not in REMEDIES:
        return cause
    words = {name: shlex.quote(str(value)) for name, value in details.items()}
    if option := words.get("option"):
        words["option"] = _FLAGS.get(option, f"--{option.replace('_', '-')}")
    return f"{cause} {REMEDIES[code].format_map(words)}"
