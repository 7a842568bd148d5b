"""What is unambiguous in a model's reply or a person's feedback is read."""

from langchain_core.messages import AIMessage

from magallanes.graph.prompts import FORMS, PlanForm
from magallanes.models.extractive.revise import revision
from magallanes.models.replies import read_reply


def test_a_quoted_list_is_read_and_uncounted_tokens_are_estimated():
    call = {"name": "submit_plan", "args": {"title": "[1]", "sections": '[{"title": "A"}]'}, "id": "1"}
    nothing = dict.fromkeys(["input_tokens", "output_tokens", "total_tokens"], 0)
    reply = read_reply(AIMessage("", tool_calls=[call], usage_metadata=nothing), {"tools": [FORMS[PlanForm]]})
    assert reply["calls"][0]["args"] == {"title": "[1]", "sections": [{"title": "A"}]}
    assert reply["usage"]["input"] > 0 and reply["usage"]["output"] > 0


def test_one_sentence_of_feedback_can_drop_and_add():
    titles = ["Who directs the Warsaw office?", "When did Tesla die?"]
    sections = [{"number": number, "title": it, "goal": it} for number, it in enumerate(titles, 1)]
    feedback = "Drop the Tesla section and add one on the Warsaw stock exchange"
    revised = revision({"brief": " ".join(titles), "sections": sections, "feedback": feedback})
    assert revised == {"change": [], "drop": [2], "add": [{"title": "The Warsaw stock exchange"}]}
