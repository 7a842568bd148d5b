"""`ask`."""

from typing import Annotated

import typer

from magallanes.cli.app import AsJson, ThreadId, print_json, workspace
from magallanes.text import clean, one_line


def ask(
    thread_id: ThreadId,
    question: Annotated[str, typer.Argument(help="It may follow on from earlier questions.")],
    as_json: AsJson = False,
) -> None:
    """Ask about a finished report, and get a cited answer."""
    from magallanes.runs.conversation import converse

    with workspace() as opened:
        answer = converse(opened, thread_id, question)
    numbered = list(enumerate(answer.citations, 1))
    if as_json:
        citations = [{"number": number, **it.model_dump(exclude={"passage"})} for number, it in numbered]
        print_json({"answer": answer.text, "citations": citations})
        return
    print(clean(answer.text), end="\n\n" if numbered else "\n")
    for number, it in numbered:
        print(one_line(clean(f"[{number}] {it.source}{f', p. {it.page}' if it.page else ''}: “{it.quote}”")))
