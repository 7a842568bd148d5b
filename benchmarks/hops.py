"""Questions of two to four hops, from MuSiQue: how often does a report cite the whole chain?

The model is a script. It knows a question's steps and plans a section for each, which needs those that it refers to.
It can tell a step's answer when a passage of the right paragraph shows it, and it learns an earlier answer only from
the finished sections in its prompt. So this measures what the plan, the tools and the prompts carry, not reasoning.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from labs.harness import open_workspace, postgres, sandbox, show, spec_for
from labs.lab_user import LabUser
from labs.stand_ins.brain import extractive_brain, prompt_of, tool_call, turns_left
from labs.stand_ins.model_server import ModelServer
from magallanes.models.messages import Prompt
from magallanes.report.markdown import escape_line
from magallanes.runs import publishing
from magallanes.runs.options import ProcessOptions
from magallanes.runs.runner import Runner
from magallanes.search.passages import sentences
from magallanes.storage.spec import SpecChanges
from magallanes.text import Json

_MODEL = "gpt-5.4-mini"  # a name whose context window is known
_REFERENCE = re.compile(r"#(\d)")


class Step(BaseModel):
    question: str  # "#2" stands for the answer to step 2
    answer: str
    doc: str


class Question(BaseModel):
    question: str
    steps: list[Step]


@dataclass(frozen=True)
class Seen:
    id: str
    text: str


def reply(question: Question, body: Json) -> Json:
    prompt = prompt_of(body)
    if prompt.tools[0].name == "submit_plan":
        sections = [
            {"title": f"Step {number}", "goal": step.question, "needs": _REFERENCE.findall(step.question)}
            for number, step in enumerate(question.steps, 1)
        ]
        return tool_call("submit_plan", {"title": question.question, "language": "en", "sections": sections})
    if "turns_left" not in prompt.task:
        return extractive_brain(body)
    step = question.steps[int(prompt.task["your_section"]["title"].split()[-1]) - 1]
    query = _with_answers(step, question, prompt)
    for seen in _shown_of(step.doc, prompt):
        if telling := [it for it in sentences(seen.text, "en") if step.answer.casefold() in it.casefold()]:
            return tool_call("escribir_seccion", {"contenido": f"{escape_line(telling[0])} [{seen.id}]"})
    untried = _moves(query, question, prompt) if query else []
    if untried and turns_left(body):
        return tool_call(*untried[0])
    return tool_call("escribir_seccion", {"contenido": "GAP: This step was not answered."})


def _with_answers(step: Step, question: Question, prompt: Prompt) -> str | None:
    """A step's question with the earlier answers filled in, if the prompt shows them."""
    finished = {section["title"]: section["text"] for section in prompt.task.get("finished_sections", [])}
    query = step.question.replace(">>", "")
    for number in _REFERENCE.findall(query):
        answer = question.steps[int(number) - 1].answer
        if answer.casefold() not in finished.get(f"Step {number}", "").replace("\\", "").casefold():
            return None
        query = query.replace(f"#{number}", answer)
    return query


def _shown_of(doc: str, prompt: Prompt) -> Iterator[Seen]:
    for result in (call.result or {} for turn in prompt.turns for call in turn.calls):
        for holder in [result, *result.get("hits", [])]:
            if holder.get("file") == f"{doc}.md":
                yield from (Seen(passage["id"], passage["text"]) for passage in holder["passages"])


def _moves(query: str, question: Question, prompt: Prompt) -> list[tuple[str, Json]]:
    """Search for the step, open its first hits, and search again with the brief. It cannot tell the right hit."""
    made = [call for turn in prompt.turns for call in turn.calls]
    hits = (made[0].result or {}).get("hits", []) if made else []
    moves: list[tuple[str, Json]] = [
        ("buscar", {"query": query}),
        *(("leer", {"doc_id": hit["doc_id"], "query": query}) for hit in hits[:2]),
        ("buscar", {"query": f"{query} {question.question}"}),
    ]
    return moves[len(made) :]


def measure(data: Path, limit: int | None, embeddings: str) -> Json:
    lines = (data / "musique" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [Question.model_validate_json(line) for line in lines[:limit]]
    chains = steps = 0
    with postgres() as server, ModelServer(extractive_brain) as model, sandbox(server, model.env) as box:
        folder = _write_paragraphs(data / "musique" / "docs.jsonl", box.folder / "paragraphs")
        user = LabUser(box, model, "default", "default", embeddings)
        with open_workspace(user.settings, box.folder) as workspace:
            for question in questions:
                model.brain = partial(reply, question)
                spec = spec_for(question.question, [folder], _MODEL, box.folder)
                run = Runner(workspace, ProcessOptions()).run(spec, SpecChanges(memory=False))
                with user.connect() as db:
                    report = publishing.latest(db, run.thread_id)
                assert report, run.reason
                cited = {Path(citation.source).stem for section in report.sections for citation in section.cited}
                chains += all(step.doc in cited for step in question.steps)
                steps += sum(step.doc in cited for step in question.steps)
    total = sum(len(question.steps) for question in questions)
    return {"questions": len(questions), "whole_chain": chains, "steps": total, "steps_cited": steps}


def _write_paragraphs(docs: Path, folder: Path) -> Path:
    folder.mkdir()
    for row in map(json.loads, docs.read_text(encoding="utf-8").splitlines()):
        (folder / f"{row['id']}.md").write_text(f"# {row['title']}\n\n{row['text']}\n", encoding="utf-8")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hops", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds musique/")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N questions")
    parser.add_argument("--embeddings", default="local", choices=["local", "none"])
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    show([measure(args.data, args.limit, args.embeddings)], args.json)


if __name__ == "__main__":
    main()
