"""Questions of two to four hops, from MuSiQue: how often does a report cite the whole chain?

With `--keyless`, the extractive model gets only the question, and the first 200 words of its report are read.

Otherwise the model is a script. It knows a question's steps and plans a section for each, which needs those that it
refers to. It can tell a step's answer when a passage of the right paragraph shows it, and it learns an earlier answer
only from the finished sections in its prompt. So that measures what the plan, the tools and the prompts carry, not
reasoning.
"""

import argparse
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean

from pydantic import BaseModel

from benchmarks.keyless import OURS, SIMPLE, Written, keep, keyless, options, rows
from benchmarks.simple import Passages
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
_WORDS = 200  # that are read of a keyless report
_REFERENCE = re.compile(r"#(\d)")


class Step(BaseModel):
    question: str  # "#2" stands for the answer to step 2
    answer: str
    doc: str


class Question(BaseModel):
    question: str
    answers: list[str]  # spellings of one answer
    steps: list[Step]

    def is_answered(self, report: Written) -> bool:
        body = report.body(_WORDS).replace("\\", "").casefold()
        return any(answer.casefold() in body for answer in self.answers)

    def is_traced(self, report: Written) -> bool:
        cited = {Path(quotation.file).stem for quotation in report.cited(_WORDS)}
        return all(step.doc in cited for step in self.steps)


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


def measure_scripted(questions: list[Question], docs: Path, embeddings: str) -> Json:
    chains = steps = 0
    with postgres() as server, ModelServer(extractive_brain) as model, sandbox(server, model.env) as box:
        folder = _write_paragraphs(docs, box.folder / "paragraphs")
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


def measure_keyless(questions: list[Question], docs: Path, args: argparse.Namespace) -> list[Json]:
    reports: dict[str, list[Written]] = defaultdict(list)
    with keyless(args) as ours:
        folder = _write_paragraphs(docs, ours.settings.home / "musique")
        passages = None if args.no_simple else Passages(folder)
        for number, question in enumerate(questions, 1):
            reports[OURS].append(ours.write(question.question, folder))
            keep(reports[OURS][-1], args.keep, number)
            if passages:
                reports[SIMPLE].append(passages.two_hops(question.question))
            for method, [*_, report] in reports.items():
                marks = f"answer {question.is_answered(report)!s:5}  chain {question.is_traced(report)}"
                print(f"{number:3}  {len(question.steps)} hops  {method:18} {marks}", file=sys.stderr)
    return [
        {
            "method": method,
            "questions": len(questions),
            "answer_found": sum(map(Question.is_answered, questions, written)),
            "whole_chain": sum(map(Question.is_traced, questions, written)),
            "seconds": round(mean(report.seconds for report in written), 1),
        }
        for method, written in reports.items()
    ]


def _write_paragraphs(docs: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for row in map(json.loads, docs.read_text(encoding="utf-8").splitlines()):
        (folder / f"{row['id']}.md").write_text(f"# {row['title']}\n\n{row['text']}\n", encoding="utf-8")
    return folder


def main() -> None:
    parser = options("hops", __doc__, "musique")
    parser.add_argument("--keyless", action="store_true", help="the extractive model, in place of the script")
    args = parser.parse_args()
    questions = rows(args.data / "musique" / "questions.jsonl", Question)[: args.limit]
    docs = args.data / "musique" / "docs.jsonl"
    if args.keyless:
        show(measure_keyless(questions, docs, args), args.json)
    else:
        show([measure_scripted(questions, docs, args.embeddings)], args.json)


if __name__ == "__main__":
    main()
