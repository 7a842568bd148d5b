import time
from collections.abc import Iterator
from typing import Any

import openai
import pytest

from labs.stand_ins.model_server import HANG, Fault, Json, ModelServer

USER = {"role": "user", "content": "Who came home?"}


def tool(name: str) -> Json:
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}


def calls(*ids: str) -> Json:
    function = {"name": "buscar", "arguments": "{}"}
    tool_calls = [{"id": call_id, "type": "function", "function": function} for call_id in ids]
    return {"role": "assistant", "content": None, "tool_calls": tool_calls}


def result(call_id: str) -> Json:
    return {"role": "tool", "tool_call_id": call_id, "content": "Elcano"}


def ask(server: ModelServer, api_key: str = "secret", **options: Any) -> Any:
    with openai.OpenAI(base_url=server.url, api_key=api_key, max_retries=0) as client:
        return client.chat.completions.create(**{"model": "gpt-4o-mini", "messages": [USER], **options})


@pytest.fixture
def server() -> Iterator[ModelServer]:
    with ModelServer(lambda body: calls("next"), context_tokens=1000, api_key="secret") as server:
        yield server


def test_a_sound_conversation_is_answered_and_recorded(server: ModelServer) -> None:
    reply = ask(server, messages=[USER, calls("a", "b"), result("b"), result("a")], tools=[tool("buscar")])
    ask(server)
    ask(server, temperature=0)

    first, second, third = server.requests
    assert reply.choices[0].finish_reason == "tool_calls"
    assert reply.choices[0].message.tool_calls[0].id == "next"
    assert reply.usage.prompt_tokens == first.prompt_tokens > second.prompt_tokens
    assert first.status == 200
    assert first.answered and first.answered >= first.received
    assert first.key != second.key == third.key


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"messages": [USER, calls("a", "b"), result("a"), USER]}, "did not have response messages: b"),
        ({"messages": [USER, result("a")]}, "must be a response"),
        ({"messages": [USER, calls("a", "a"), result("a"), result("a")]}, "duplicate"),
        ({"messages": [USER, calls("a" * 41), result("a" * 41)]}, "string_above_max_length"),
        ({"messages": [USER, calls()]}, "empty_array"),
        ({"messages": [USER, {"role": "assistant", "content": None}]}, "got null"),
        ({"messages": [{"content": "No role"}]}, "missing_required_parameter"),
        ({"messages": [USER] * 200}, "context_length_exceeded"),
        ({"tools": []}, "empty_array"),
        ({"tools": [tool("escribir sección")]}, "does not match pattern"),
        ({"tool_choice": "required"}, "only allowed when"),
        ({"tools": [tool("buscar")], "tool_choice": tool("leer")}, "no function named"),
        ({"extra_body": {"top_k": 5}}, "unknown_parameter"),
        ({"model": "o3-mini", "temperature": 0}, "unsupported_value"),
    ],
)
def test_it_refuses_what_openai_refuses(server: ModelServer, options: Json, complaint: str) -> None:
    with pytest.raises(openai.BadRequestError) as caught:
        ask(server, **options)
    assert complaint in caught.value.response.text


def test_the_key_and_the_brain_can_change_while_it_runs(server: ModelServer) -> None:
    server.api_key = "rotated"
    server.brain = lambda body: Fault(429, retry_after=2)
    with pytest.raises(openai.AuthenticationError):
        ask(server)
    with pytest.raises(openai.RateLimitError) as caught:
        ask(server, api_key=server.env["OPENAI_API_KEY"])
    assert caught.value.response.headers["Retry-After"] == "2"


@pytest.mark.parametrize("reply", [HANG, {"content": "Too late"}])
def test_a_client_that_left_is_never_answered(reply: Any, capfd: pytest.CaptureFixture[str]) -> None:
    with ModelServer(lambda body: reply, latency=0.5) as server:
        with pytest.raises(openai.APITimeoutError):
            ask(server, timeout=0.1)
        time.sleep(0.6)
    assert [request.answered for request in server.requests] == [None]
    assert capfd.readouterr().err == ""
