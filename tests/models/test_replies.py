"""What is unambiguous in a model's reply is read."""

from magallanes.models.chat_completions import Completion, decode
from magallanes.models.messages import Prompt, ToolSchema
from magallanes.plan import ProposedPlan

PROMPT = Prompt("Plan.", {}, [ToolSchema.of(ProposedPlan)], [])


def reply_to(message, **rest):
    return decode(Completion(choices=[{"message": message}], **rest), PROMPT)


def test_a_quoted_list_is_read_and_uncounted_tokens_are_estimated():
    function = {"name": "submit_plan", "arguments": {"title": "[1]", "sections": '[{"title": "A"}]'}}
    reply = reply_to({"tool_calls": [{"function": function}]}, usage={"prompt_tokens": 0, "completion_tokens": 0})
    assert reply.calls[0].args == {"title": "[1]", "sections": [{"title": "A"}]}
    assert reply.usage.input > 0 and reply.usage.output > 0


def test_content_in_parts_is_read_without_its_thinking():
    parts = [{"type": "thinking", "thinking": [{"text": "Hm."}]}, {"type": "text", "text": "No plan."}]
    assert reply_to({"content": parts}).content == "No plan."
