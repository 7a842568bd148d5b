import threading
import time
from collections.abc import Iterator
from typing import Any

import openai
import pytest
from openai.types import responses
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.responses.response_input_param import FunctionCallOutput

from labs.stand_ins import model_rules, responses_rules
from labs.stand_ins.model_server import HANG, Fault, Json, ModelServer, Raw

USER = {"role": "user", "content": "Who came home?"}
FLAT_TOOL = {"type": "function", "name": "buscar", "parameters": {"type": "object"}, "strict": False}
CALL = {"type": "function_call", "call_id": "a", "name": "buscar", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "Elcano"}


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


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=server.url, api_key="secret", max_retries=0) as client:
        yield client


@pytest.fixture
def gate(server):
    """The brain answers once this is set."""
    opened = threading.Event()
    server.brain = lambda body: opened.wait(10) and calls("next")
    yield opened
    opened.set()


def respond(client, **options):
    return client.responses.create(**{"model": "gpt-6-sol", "input": [USER], "tools": [FLAT_TOOL], **options})


def collect(client, response):
    while response.status in ("queued", "in_progress"):
        time.sleep(0.01)
        response = client.responses.retrieve(response.id)
    return response


def continued(response):
    """The input of the turn after this response."""
    output = [item.to_dict() for item in response.output]
    return [USER, *output, OUTPUT | {"call_id": output[-1]["call_id"]}]


@pytest.mark.parametrize(
    ("listed", "declared"),
    [
        (model_rules.PARAMETERS, CompletionCreateParamsStreaming),
        (responses_rules.PARAMETERS, ResponseCreateParamsStreaming),
        (responses_rules.TOOL_FIELDS, responses.FunctionToolParam),
        (responses_rules.ITEM_FIELDS["message"], responses.ResponseOutputMessageParam),
        (responses_rules.ITEM_FIELDS["reasoning"], responses.ResponseReasoningItemParam),
        (responses_rules.ITEM_FIELDS["function_call"], responses.ResponseFunctionToolCallParam),
        (responses_rules.ITEM_FIELDS["function_call_output"], FunctionCallOutput),
    ],
)
def test_it_knows_the_parameters_that_the_sdk_knows(listed, declared):
    assert listed == set(declared.__annotations__)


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
        ({"model": "gpt-6-sol", "max_tokens": 50}, "Use 'max_completion_tokens' instead"),
        ({"max_tokens": 999}, "1012 tokens (13 in the messages, 999 in the completion)"),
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
    assert bool(server.requests[0].billed) == (reply is not HANG)
    assert capfd.readouterr().err == ""


def test_a_brain_may_state_the_usage_or_give_any_answer(server, client):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}
    server.brain = lambda body: {"content": "Elcano", "usage": usage | {"prompt_tokens_details": {"cached_tokens": 9}}}
    assert ask(server).usage.total_tokens == 109
    assert respond(client).usage.input_tokens_details.cached_tokens == 9
    server.brain = lambda body: Raw(400, [{"error": {"message": "No."}}])
    with pytest.raises(openai.BadRequestError) as caught:
        ask(server)
    assert caught.value.response.json() == [{"error": {"message": "No."}}]
    assert [request.billed for request in server.requests] == [109, 109, 0]


def test_it_can_play_another_provider(server, client):
    server.extra_parameters, server.keeps_responses = {"top_k"}, False
    server.screen = lambda request: None if request.headers["x-team"] else Raw(422, b"Which team?")
    with pytest.raises(openai.UnprocessableEntityError):
        respond(client)
    extras = {"extra_body": {"top_k": 5}, "extra_headers": {"X-Team": "a"}, "extra_query": {"api-version": "1"}}
    response = respond(client, background=True, **extras)
    assert (response.background, response.status, server.stored) == (True, "completed", {})
    assert server.requests[-1].path == "/v1/responses?api-version=1"


def test_a_reply_is_cut_at_the_cap(server, client):
    server.brain = lambda body: {"content": "Elcano. " * 100}
    reply, response = ask(server, max_tokens=20), respond(client, max_output_tokens=20)
    assert (reply.choices[0].finish_reason, reply.usage.completion_tokens) == ("length", 20)
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert response.output_text == reply.choices[0].message.content
    assert 0 < len(response.output_text) <= 80
    assert server.requests[1].billed == response.usage.input_tokens + 20


def test_reasoning_uses_up_the_cap_first(server, client):
    usage = {"completion_tokens": 500, "completion_tokens_details": {"reasoning_tokens": 470}}
    server.brain = lambda body: calls("next") | {"usage": usage}
    response = respond(client, max_output_tokens=100)
    assert [item.type for item in response.output] == ["reasoning"]
    assert response.usage.output_tokens == response.usage.output_tokens_details.reasoning_tokens == 100


def test_a_response_is_translated_both_ways(server, client):
    server.brain = lambda body: calls("next") | {"content": "I will look."}
    options = {"instructions": "Be brief.", "store": False, "reasoning": {"effort": "low"}, "max_output_tokens": 99}
    first, again = respond(client, **options), respond(client, **options)
    responses.Response.model_validate(first.to_dict())
    assert [item.type for item in first.output] == ["reasoning", "message", "function_call"]
    assert first.output[0].encrypted_content != again.output[0].encrypted_content
    respond(client, input=continued(first), **options)
    respond(client, input=continued(again), **options)
    call_id, system = first.output[-1].call_id, {"role": "system", "content": "Be brief."}
    messages = [system, USER, calls(call_id) | {"content": "I will look."}, result(call_id)]
    ask(server, messages=[*messages[:2], calls("b") | {"content": "I will look."}, result("b")], tools=[tool("buscar")])

    opening, _, second, repeated, as_chat = server.requests
    chat = {"model": "gpt-6-sol", "reasoning_effort": "low", "max_completion_tokens": 99}
    assert second.body == chat | {"messages": messages, "tools": [tool("buscar")]}
    assert second.sent["input"] == continued(first)
    assert opening.key != second.key == repeated.key == as_chat.key
    assert server.stored == {}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"extra_body": {"seed": 1}}, "Unknown parameter: 'seed'"),
        ({"extra_body": {"messages": [USER]}}, "Unknown parameter: 'messages'"),
        ({"extra_body": {"max_tokens": 50}}, "Unknown parameter: 'max_tokens'"),
        ({"tools": [tool("buscar")]}, "Missing required parameter: 'tools[0].name'"),
        ({"tool_choice": {"type": "function", "name": "leer"}}, "no function named"),
        ({"input": [USER, CALL]}, "No tool output found for function call a"),
        ({"input": [USER, OUTPUT]}, "No tool call found"),
        ({"input": [USER, calls("a"), result("a")]}, "Unknown parameter: 'input[1].tool_calls'"),
        ({"input": [USER, CALL | {"arguments": {}}, OUTPUT]}, "expected a string"),
        ({"input": [{"role": "user", "content": [{"type": "text", "text": "Who?"}]}]}, "input_text"),
        ({"input": [{"content": "No role"}]}, "missing_required_parameter"),
        ({"input": [USER] * 200}, "context_length_exceeded"),
        ({"max_output_tokens": 1000}, "1000 in the completion"),
        ({"max_output_tokens": 15}, "integer_below_min_value"),
        ({"temperature": 0}, "unsupported_value"),
        ({"background": True, "store": False}, "requires 'store'"),
    ],
)
def test_it_refuses_the_responses_that_openai_refuses(client, options, complaint):
    with pytest.raises(openai.BadRequestError) as caught:
        respond(client, **options)
    assert complaint in caught.value.response.text


def test_reasoning_goes_back_whole_and_with_its_call(client):
    user, reasoning, call, output = continued(respond(client, store=False))
    bare = {name: reasoning[name] for name in ("type", "id", "summary")}
    altered = reasoning | {"encrypted_content": reasoning["encrypted_content"] + "A"}
    for items, complaint in [
        ([call, output], "without its required 'reasoning' item"),
        ([reasoning, user], "without its required following item"),
        ([altered, call, output], "could not be verified"),
        ([bare, call, output], "Items are not persisted"),
        ([reasoning, call, output] * 2, "Duplicate item"),
    ]:
        with pytest.raises(openai.APIStatusError, match=complaint):
            respond(client, input=[user, *items])
    assert respond(client, input=[user, CALL, OUTPUT]).status == "completed"


def test_a_background_response_is_collected_later_and_can_be_deleted(server, client, gate):
    queued = respond(client, background=True, store=True)
    [request] = server.requests
    assert (queued.status, client.responses.retrieve(queued.id).status) == ("queued", "in_progress")
    gate.set()
    while server.stored[queued.id]["status"] == "in_progress":
        time.sleep(0.01)
    assert request.billed and (request.status, request.answered) == (None, None)

    response = client.responses.retrieve(queued.id)
    assert (response.status, response.output[0].encrypted_content, request.status) == ("completed", None, 200)
    with pytest.raises(openai.BadRequestError, match="encrypted content"):
        client.responses.retrieve(queued.id, include=["reasoning.encrypted_content"])
    answered = request.answered
    client.responses.retrieve(queued.id)
    assert server.requests == [request] and request.answered == answered is not None

    respond(client, input=continued(response))
    client.responses.delete(queued.id)
    with pytest.raises(openai.NotFoundError, match="Item with id"):
        respond(client, input=continued(response))
    for act in (client.responses.retrieve, client.responses.cancel, client.responses.delete):
        with pytest.raises(openai.NotFoundError):
            act(queued.id)


def test_a_background_response_goes_on_without_its_client(server, client):
    server.latency = 1
    with pytest.raises(openai.APITimeoutError):
        respond(client, background=True, timeout=0.02)
    time.sleep(1.3)
    assert [response["status"] for response in server.stored.values()] == ["completed"]


def test_a_background_response_can_fail(server, client):
    server.brain = lambda body: Fault(503, "Overloaded.")
    response = collect(client, respond(client, background=True))
    assert (response.status, response.error.code, response.error.message) == ("failed", "server_error", "Overloaded.")
    assert (server.requests[0].status, server.requests[0].billed) == (503, 0)


def test_a_cancelled_response_stays_cancelled_and_only_the_key_reaches_it(server, client, gate):
    queued = respond(client, background=True)
    stranger = client.with_options(api_key="another").responses
    for act in (stranger.retrieve, stranger.cancel, stranger.delete):
        with pytest.raises(openai.AuthenticationError):
            act(queued.id)
    assert [client.responses.cancel(queued.id).status for _ in range(2)] == ["cancelled"] * 2
    gate.set()
    with pytest.raises(openai.BadRequestError, match="background"):
        client.responses.cancel(respond(client).id)
    assert client.responses.retrieve(queued.id).status == "cancelled"
    assert server.requests[0].status is None
