"""What each provider requires, with the stand-in playing it: its rules, and its errors in their own shapes.

The wordings come from the providers' documents and from their users' reports. No real service is called.
"""

import json
import re
import sys
import threading
import time

import pytest

import magallanes
from labs.stand_ins.brain import extractive_brain, tool_call
from labs.stand_ins.model_requests import tokens
from labs.stand_ins.model_rules import reply_cap
from labs.stand_ins.model_server import HANG, Fault, Raw
from tests.models.brains import first, in_section

pytestmark = pytest.mark.usefixtures("waits")

BRIEF = "Who commanded the Victoria on the voyage home?"
ANSWER = "Elcano commanded the Victoria"
SMALL_CONTEXT = 1700  # tokens; less than the first prompt, and enough for a shortened one
THOUGHT = "Hmm. " * 8000  # far more than the 6,000 tokens that a prompt is given


@pytest.fixture
def run(server, corpus, monkeypatch):
    """Researches the brief with a model, and with settings given by their names in lower case."""
    monkeypatch.setenv("MAGALLANES_RELAY", "false")

    def research(model="stand-in", brief=BRIEF, **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"MAGALLANES_{name.upper()}", value if isinstance(value, str) else json.dumps(value))
        return magallanes.research(brief, [corpus], model=model, depth="quick")

    return research


@pytest.fixture
def spending(cli):
    return lambda result: json.loads(cli("status", result.thread_id, "--json").stdout)


def table(names, rows):
    return pytest.mark.parametrize(names, rows.values(), ids=rows)


def assert_answered(result):
    """The model itself wrote the report."""
    assert result.status == "done", result.reason
    report = result.report.read_text()
    assert ANSWER in report and "extractive" not in report


def refused(server):
    return [request for request in server.requests if request.status != 200]


def said_by_model(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def hasty_brain(body):
    """Searches for the brief and quotes the first hit. Unlike the extractive brain, it needs no older turn."""
    if not in_section(body):
        return extractive_brain(body)
    if not any(BRIEF in json.dumps(said) for said in said_by_model(body)[-1:]):
        return tool_call("buscar", {"query": BRIEF})
    passage = json.loads(body["messages"][-1]["content"])["hits"][0]["passages"][0]
    return tool_call("escribir_seccion", {"contenido": f"{passage['text']} [{passage['id']}]"})


def adding(**fields):
    return lambda body: extractive_brain(body) | fields


# The shapes of errors.


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


def gemini(status, name, message, *details):
    return Raw(status, [{"error": {"code": status, "message": message, "status": name, "details": list(details)}}])


def gemini_quota(period, delay):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier", "quotaValue": "10"}
    return gemini(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    )


def flat(status, message):
    """The shape that Mistral and vLLM use, with no `error` around it."""
    return Raw(status, {"object": "error", "message": message, "type": "invalid_request_error", "param": None})


def mistral_forbids(*places):
    problem = {"type": "extra_forbidden", "msg": "Extra inputs are not permitted"}
    return flat(422, {"detail": [problem | {"loc": ["body", *place]} for place in places]})


def openrouter(status, code, message, **metadata):
    return error(status, message, code=code, metadata=metadata)


def openrouter_broke_off(code, message):
    failure = {"code": code, "message": message}
    choice = {"index": 0, "finish_reason": "error", "error": failure, "message": {"role": "assistant", "content": ""}}
    return Raw(200, {"id": "gen-1", "object": "chat.completion", "choices": [choice]})


# Parameters: each function is a provider's own objection to a request.


def effort_with_tools(request):
    if request.is_chat:
        text = (
            f"Function tools with reasoning_effort are not supported for {request.body['model']} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
        return Fault(400, text, param="reasoning_effort")
    return None


def gpt_5_4(request):
    return effort_with_tools(request) if "reasoning_effort" in request.sent else None


def gpt_6_sol(request):
    return effort_with_tools(request) if request.sent.get("reasoning_effort") != "none" else None


def gpt_6_astra(request):
    if request.body.get("reasoning_effort") == "none":
        text = "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        return Fault(400, text, "unsupported_value", param="reasoning_effort")
    return effort_with_tools(request)


def no_max_tokens(request):
    text = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    return Fault(400, text, "unsupported_parameter", param="max_tokens") if "max_tokens" in request.sent else None


def gemini_fields(request):
    for name in request.sent.keys() & {"seed", "store", "prompt_cache_key", "metadata"}:
        text = f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
        return gemini(400, "INVALID_ARGUMENT", text)
    return None


def kimi_temperature(request):
    if request.sent.get("temperature", 1) != 1:
        return error(400, "invalid temperature: only 1 is allowed for this model", type="invalid_request_error")
    return None


def mistral(request):
    known = {"model", "messages", "tools", "tool_choice", "max_tokens", "temperature", "random_seed"}
    if unknown := request.sent.keys() - known:
        return mistral_forbids(*([name] for name in unknown))
    messages = request.sent["messages"]
    for call in (call for message in messages for call in message.get("tool_calls", ())):
        if not re.fullmatch("[a-zA-Z0-9]{9}", call["id"]):
            return flat(400, f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.")
    if "tool user" in " ".join(message["role"] for message in messages):
        return flat(400, "Unexpected role 'user' after role 'tool'")
    return None


def no_forced_tool(refusal):
    return lambda request: refusal if request.sent.get("tool_choice", "auto") != "auto" else None


@table(
    ("model", "screen", "most_refusals"),
    {
        "openai-gpt-5.4-mini": ("gpt-5.4-mini", gpt_5_4, 1),
        "azure-deployment-of-a-reasoning-model": ("my-deployment", no_max_tokens, 1),
        "gemini-seed": ("gemini-3-flash", gemini_fields, 0),
        "kimi-temperature": ("kimi-k2.5", kimi_temperature, 0),
        "deepseek-forced-tool": (
            "deepseek-v4-pro",
            no_forced_tool(error(400, "Thinking mode does not support this tool_choice", code="invalid_request_error")),
            1,
        ),
        "openrouter-forced-tool": (
            "qwen/qwen3-32b",
            no_forced_tool(error(404, "No endpoints found that support the provided 'tool_choice' value.", code=404)),
            1,
        ),
        "forced-tool-as-422": ("stand-in", no_forced_tool(mistral_forbids(["tool_choice"])), 1),
    },
)
def test_requests_are_made_to_suit_and_each_refusal_is_heard_once(run, server, model, screen, most_refusals):
    server.screen = screen
    assert_answered(run(model))
    assert len(refused(server)) <= most_refusals
    assert all(request.is_chat and reply_cap(request.body) for request in server.requests)


@table(
    ("model", "screen", "settings"),
    {
        "gpt-5.4-mini-with-an-effort": ("gpt-5.4-mini", gpt_5_4, {"reasoning_effort": "high"}),
        "gpt-5.6": ("gpt-5.6-luna", gpt_6_sol, {}),
        "gpt-6-sol": ("gpt-6-sol", gpt_6_sol, {}),
        "gpt-6-astra": ("gpt-6-astra", gpt_6_astra, {}),
    },
)
def test_a_model_that_takes_tools_only_on_responses_is_asked_there(run, server, model, screen, settings):
    server.screen = screen
    assert_answered(run(model, **settings))
    refusal, *others = server.requests
    assert refusal.is_chat and refused(server) == [refusal]
    assert not any(request.is_chat for request in others)
    assert {request.body.get("reasoning_effort") for request in others} == {settings.get("reasoning_effort")}


def test_the_api_that_was_chosen_is_kept(run, server):
    server.screen = gpt_6_astra
    assert "/v1/responses" in run("gpt-6-astra", api="chat").reason
    assert all(request.is_chat for request in server.requests)


@pytest.mark.parametrize(("api", "cap"), [("chat", "max_tokens"), ("responses", "max_output_tokens")])
def test_a_request_has_a_cap_and_no_seed_temperature_or_strict_tool(run, server, api, cap):
    assert_answered(run(api=api))
    assert not refused(server)
    for sent in (request.sent for request in server.requests):
        assert sent[cap] == 32_000
        assert not sent.keys() & {"seed", "temperature", "reasoning", "reasoning_effort"}
        strictness = [tool.get("function", tool).get("strict") for tool in sent["tools"]]
        assert set(strictness) == {None if api == "chat" else False}


def test_mistral_gets_only_its_fields_its_ids_and_its_order_of_roles(run, server):
    def brain(body):
        reply = mistakes(body)
        for call in reply.get("tool_calls", ()):
            call["id"] = "D681PevKs"  # the same each time, so the later calls need ids made for them
        return reply

    mistakes = first([tool_call("buscar", {"query": "Victoria"}), {"content": "Let me think."}], in_section)
    server.screen, server.brain = mistral, brain
    assert_answered(run("mistral-large-latest"))
    assert not refused(server)


def test_anthropic_gets_its_workspace_header_and_extra_fields(run, server):
    missing = error(400, "anthropic-workspace-id is required with this key.", type="invalid_request_error")
    server.screen = lambda request: None if request.headers["anthropic-workspace-id"] == "wrkspc_1" else missing
    server.extra_parameters = {"thinking"}
    assert "anthropic-workspace-id" in run("claude-sonnet-5").reason

    thinking = {"type": "enabled", "budget_tokens": 2000}
    extras = {"extra_headers": {"anthropic-workspace-id": "wrkspc_1"}, "extra_body": {"thinking": thinking}}
    assert_answered(run("claude-sonnet-5", **extras))
    assert all(request.sent["thinking"] == thinking for request in server.requests[1:])


@pytest.mark.parametrize(("api", "path"), [("chat", "chat/completions"), ("responses", "responses")])
def test_azures_api_version_stays_in_the_address(run, server, monkeypatch, api, path):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/?api-version=preview")
    assert_answered(run("my-deployment", api=api))
    assert {request.path for request in server.requests} == {f"/v1/{path}?api-version=preview"}


@table(
    ("most", "status", "wording"),
    {
        "openrouter": (
            4321,
            402,
            "This request requires more credits, or fewer max_tokens. You requested up to {asked} tokens, but can "
            "only afford {most}. To increase, visit https://openrouter.ai/settings/credits",
        ),
        "openai": (
            16_384,
            400,
            "max_tokens is too large: {asked}. This model supports at most {most} completion tokens, whereas you "
            "provided {asked}.",
        ),
        "deepseek": (8192, 400, "Invalid max_tokens value, the valid range of max_tokens is [1, {most}]"),
    },
)
def test_a_cap_that_is_too_large_is_lowered_for_good(run, server, most, status, wording):
    def screen(request):
        asked = reply_cap(request.body) or 65_536  # without a cap, the longest possible reply is assumed
        return error(status, wording.format(asked=asked, most=most)) if asked > most else None

    server.screen = screen
    assert_answered(run())
    assert {request.key for request in refused(server)} == {server.requests[0].key}
    assert reply_cap(server.requests[-1].body) > most // 2


def test_a_cap_that_overflows_the_context_is_lowered_and_the_prompt_kept(run, server):
    server.context_tokens = 16_384
    assert_answered(run())
    accepted = next(request for request in server.requests if request.status == 200)
    assert {request.key for request in refused(server)} == {accepted.key}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_qwen_repeating_itself_is_stopped_by_the_cap(run, server, api):
    server.brain = first([tool_call("buscar", {"query": "Victoria " * 5000})], in_section)
    assert_answered(run("qwen3:8b", api=api, reply_tokens=1000))
    assert max(request.billed - request.prompt_tokens for request in server.requests) == 1000
    assert "cut off" in server.requests[2].body["messages"][-1]["content"]


# What came with a reply goes back with it.

SIGNATURE = {"google": {"thought_signature": THOUGHT}}
THINKING_PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}]},
    {"type": "text", "text": "So."},
]


@table(
    ("on_message", "on_call", "refusal"),
    {
        "gemini": (
            {},
            {"extra_content": SIGNATURE},
            gemini(400, "INVALID_ARGUMENT", "Function call is missing a thought_signature in functionCall parts."),
        ),
        "deepseek": (
            {"reasoning_content": THOUGHT},
            {},
            error(400, "The `reasoning_content` in the thinking mode must be passed back to the API."),
        ),
        "kimi": (
            {"reasoning_content": THOUGHT},
            {},
            error(400, "thinking is enabled but reasoning_content is missing in assistant tool call message"),
        ),
        "mistral": ({"content": THINKING_PARTS}, {}, flat(400, "The thinking parts were changed.")),
    },
)
def test_reasoning_goes_back_unchanged_also_after_a_pause(run, server, on_message, on_call, refusal):
    def is_whole(said):
        return on_message.items() <= said.items() and on_call.items() <= said["tool_calls"][0].items()

    def brain(body):
        if len(server.requests) == 3:
            return Fault(401)
        if not all(map(is_whole, said_by_model(body))):
            return refusal
        plain = [message | {"content": None} if message.get("tool_calls") else message for message in body["messages"]]
        [call] = extractive_brain(body | {"messages": plain})["tool_calls"]
        return {"tool_calls": [call | on_call]} | on_message

    server.brain = brain
    assert run(prompt_tokens=6000).status == "paused"
    assert_answered(run())
    assert [request.status for request in refused(server)] == [401]
    assert json.loads(server.requests[3].body["messages"][3]["content"])["hits"]


@pytest.mark.parametrize("background", [True, False], ids=["background", "foreground"])
def test_openais_reasoning_items_go_back_also_after_a_pause(run, server, background):
    server.brain = adding(reasoning_content=THOUGHT)
    server.screen = lambda request: Fault(401) if len(server.requests) == 3 else None
    assert run("gpt-6-sol", api="responses", background=background, prompt_tokens=6000).status == "paused"
    assert_answered(run("gpt-6-sol"))
    assert [request.status for request in refused(server)] == [401]
    *_, reasoning, call, output = server.requests[3].sent["input"]
    assert (reasoning["type"], call["type"]) == ("reasoning", "function_call")
    assert ("encrypted_content" in reasoning) != background
    assert json.loads(output["output"])["hits"]
    for sent in (request.sent for request in server.requests):
        assert (sent.get("background", False), sent["store"]) == (background, background)


def test_reasoning_that_openai_no_longer_has_does_not_hold_up_the_run(run, server):
    server.screen = lambda request: Fault(401) if len(server.requests) == 3 else None
    assert run("gpt-6-sol", api="responses").status == "paused"
    server.stored.clear()
    assert_answered(run("gpt-6-sol"))
    assert [request.status for request in refused(server)] == [401, 404]


def test_reasoning_that_used_up_the_cap_is_not_sent_back_without_a_call(run, server):
    usage = {"completion_tokens": 40_000, "completion_tokens_details": {"reasoning_tokens": 39_990}}
    server.brain = first([tool_call("buscar", {"query": "Victoria"}) | {"usage": usage}], in_section)
    assert_answered(run("gpt-6-sol", api="responses"))
    assert not refused(server)


# Errors, by what can be done about them.


def test_a_header_can_be_taken_out_and_a_cache_key_is_no_secret(run, server):
    server.extra_parameters = {"prompt_cache_key"}
    assert_answered(run(extra_headers={"user-agent": None}, extra_body={"prompt_cache_key": "Victoria"}))
    assert all(request.headers["user-agent"] != "Magallanes" for request in server.requests)


def test_a_key_at_the_end_of_a_shortened_error_is_not_stored_in_part(run, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "Zq81LmNo72PqRs63TuVw54XyAb45CdEf")
    server.brain = lambda body: error(401, f"{'no ' * 92}{key} is not known")
    reason = run().reason
    assert "no no…" in reason and key[:8] not in reason


SPENT = ("access_refused", "quota is spent")
BAD_KEY = ("access_refused", "refused the key")
SPEND_LIMITS = [f"{whose}_spend_limit_exceeded" for whose in ("organization", "project", "api_key")]


@table(
    ("answer", "code", "advice", "cause"),
    {
        **{
            f"openai-{code}": (error(429, "Raise the limit to go on.", type=None, code=code), *SPENT, "Raise the limit")
            for code in ("credit_balance_exhausted", "organization_usage_limit_exceeded", *SPEND_LIMITS)
        },
        "openai-insufficient_quota": (Fault(429, "Check your plan.", "insufficient_quota"), *SPENT, "Check your plan"),
        "gemini-per-day": (gemini_quota("Day", "21s"), *SPENT, "You exceeded your current quota"),
        "anthropic-no-credit": (
            error(400, "Your credit balance is too low to access the Anthropic API.", type="invalid_request_error"),
            *SPENT,
            "credit balance is too low",
        ),
        "openrouter-no-credit-in-200": (openrouter(200, 402, "Insufficient credits"), *SPENT, "Insufficient credits"),
        "gemini-bad-key": (
            gemini(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
            *BAD_KEY,
            "API key not valid",
        ),
        "suspended-account": (error(403, "Your account has been flagged and is suspended."), *BAD_KEY, "suspended"),
        "openai-shut-down-model": (
            Fault(404, "The model `gpt-5` has been deprecated.", "model_not_found"),
            "unknown_model",
            "does not know the model",
            "has been deprecated",
        ),
    },
)
def test_what_only_a_person_can_mend_pauses_after_one_request(run, server, answer, code, advice, cause):
    server.brain = lambda body: answer
    paused = run()
    assert (paused.status, paused.code, len(server.requests)) == ("paused", code, 1)
    assert advice in paused.reason and cause in paused.reason


@table(
    ("answer", "cause"),
    {
        "list": (gemini(400, "FAILED_PRECONDITION", "User location is not supported."), "location is not supported"),
        "message-is-no-string": (mistral_forbids(["top_k"]), "top_k"),
        "error-is-a-string": (Raw(400, {"error": "This template has no tools."}), "template has no tools"),
        "openrouter-metadata": (
            openrouter(400, 400, "Provider returned error", raw='{"error": {"message": "This region is closed."}}'),
            "This region is closed",
        ),
        "vllm-without-a-parser": (
            flat(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
            "--tool-call-parser",
        ),
    },
)
def test_the_cause_of_a_refusal_is_read_from_its_body(run, server, answer, cause):
    server.brain = lambda body: answer
    paused = run()
    assert (paused.status, paused.code) == ("paused", "request_refused")
    assert cause in paused.reason


@table(
    "wording",
    {
        "openai": lambda size: Fault(400, "Your input exceeds the context window.", "context_length_exceeded"),
        "gemini": lambda size: gemini(
            400,
            "INVALID_ARGUMENT",
            f"The input token count ({size}) exceeds the maximum number of tokens allowed ({SMALL_CONTEXT}).",
        ),
        "kimi": lambda size: error(
            400, f"Invalid request: Your request exceeded model token limit: {SMALL_CONTEXT} (requested: {size})"
        ),
        "llama.cpp": lambda size: error(
            400, "the request exceeds the available context size, try increasing it", type="exceed_context_size_error"
        ),
        "vllm": lambda size: flat(
            400,
            f"The decoder prompt (length {size}) is longer than the maximum model length of {SMALL_CONTEXT}. "
            "Make sure that `max_model_len` is no smaller than the number of text tokens.",
        ),
        "groq": lambda size: error(
            413,
            f"Request too large for model `llama` on tokens per minute (TPM): Limit {SMALL_CONTEXT}, Requested {size}, "
            "please reduce your message size and try again. Need more tokens? Upgrade to Dev Tier today at "
            "https://console.groq.com/settings/billing",
            type="tokens",
            code="rate_limit_exceeded",
        ),
        "ollama-renderer": lambda size: error(500, "no user query found in messages", type="api_error"),
        "openrouter-in-200": lambda size: openrouter(
            200, 400, f"This endpoint's maximum context length is {SMALL_CONTEXT} tokens."
        ),
    },
)
def test_a_prompt_that_overflows_shrinks(run, server, waits, wording):
    server.brain = hasty_brain
    server.screen = lambda request: wording(request.prompt_tokens) if request.prompt_tokens > SMALL_CONTEXT else None
    assert_answered(run())
    assert server.requests[0].prompt_tokens > SMALL_CONTEXT >= server.requests[-1].prompt_tokens
    assert not waits


@table(
    "answer",
    {
        "groq-bad-call": error(
            400,
            "Failed to call a function. Please adjust your prompt. See 'failed_generation' for more details.",
            code="tool_use_failed",
            failed_generation='<function=buscar>{"query": "insufficient credit for the voyage"',
        ),
        "ollama-bad-call": error(500, "error parsing tool call: raw='{\"query\": ', err=unexpected end of JSON input"),
        "azure-filtered-prompt": error(
            400,
            "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.",
            code="content_filter",
            param="prompt",
            innererror={"code": "ResponsibleAIPolicyViolation"},
        ),
        "azure-filtered-reply": {"content": None, "finish_reason": "content_filter"},
        "openrouter-moderation": openrouter(
            403,
            403,
            'meta-llama/llama-4 requires moderation on OpenAI. Your input was flagged for "violence".',
            reasons=["violence"],
            flagged_input="Magellan was killed at Mactan",
        ),
    },
)
def test_a_failed_turn_is_not_sent_again_unchanged(run, server, waits, answer):
    server.brain = first([answer], then=first([answer], in_section))  # once in the plan, and once in a section
    assert_answered(run())
    assert len({request.key for request in server.requests}) == len(server.requests)
    assert not waits


def test_geminis_limit_for_a_minute_is_waited_out(run, server, waits):
    server.brain = first([gemini_quota("Minute", "37s")] * 3)
    assert_answered(run(retries=1))
    assert len({request.key for request in server.requests[:4]}) == 1
    assert len(waits) == 3 and all(37 <= seconds < 45 for seconds in waits)


@table(
    ("api", "answer"),
    {
        "openrouter-in-the-choice": ("chat", openrouter_broke_off(502, "Upstream is overloaded")),
        "openrouter-at-the-top": (
            "chat",
            openrouter(200, 502, "Provider returned error", raw="Upstream is overloaded"),
        ),
        "failed-background-response": ("responses", Fault(500, "Upstream is overloaded")),
    },
)
def test_an_error_inside_a_200_is_an_outage(run, server, api, answer):
    server.brain = lambda body: answer
    paused = run(api=api, retries=3)
    assert (paused.status, len(server.requests)) == ("paused", 4)
    assert "Upstream is overloaded" in paused.reason and "OPENAI_BASE_URL" not in paused.reason

    server.brain = first([answer])
    assert_answered(run())
    assert len({request.key for request in server.requests[:6]}) == 1


# Ollama.


def as_ollama_cuts(body, context):
    """The size of what is left when the oldest messages, but for the system's and the last, are dropped to fit."""
    system, *rest = body["messages"]
    while (size := tokens([[system, *rest], body["tools"]])) > context and len(rest) > 1:
        rest.pop(0)
    return min(size, context)


@pytest.mark.parametrize(("context", "prompt_tokens", "late"), [(2048, 16_000, 0), (4096, 16_000, 1), (4096, "", 1)])
def test_a_prompt_that_ollama_cut_in_silence_is_noticed(run, server, context, prompt_tokens, late):
    """A cut that drops only the task is small beside a window of 4,096, and shows in the next turn's count."""
    topics = [
        "mutiny at San Julián",
        "cloves of the Moluccas",
        "scurvy and hunger on the crossing of the Pacific",
        "Enrique",
        "Mactan",
        "the strait",
    ]
    digging = first([tool_call("buscar", {"query": topic}) for topic in topics], in_section, hasty_brain)

    def brain(body):
        if tokens([body["messages"], body["tools"]]) <= context:
            return digging(body)
        usage = {"prompt_tokens": as_ollama_cuts(body, context)}
        return tool_call("buscar", {"query": "What was the task?"}) | {"usage": usage}

    server.brain, server.context_tokens = brain, sys.maxsize
    result = run("qwen3:8b", prompt_tokens=prompt_tokens, section_turns=10)
    assert max(json.dumps(said_by_model(r.body)).count("What was the task?") for r in server.requests) <= late
    assert_answered(result)
    assert 1 <= sum(request.prompt_tokens > context for request in server.requests) <= 3


def test_ollama_ignoring_tool_choice_is_reminded(run, server):
    server.brain = first([{"content": "I believe it was Elcano."}], in_section)
    assert_answered(run("qwen3:8b"))
    assert "held no tool call" in server.requests[2].body["messages"][-1]["content"]


def test_sections_that_queue_at_ollama_are_not_sent_again(run, server):
    one_at_a_time, waited = threading.Lock(), []

    def brain(body):
        arrived = time.monotonic()
        with one_at_a_time:
            time.sleep(0.2 if in_section(body) and not said_by_model(body) else 0)
            waited.append(time.monotonic() - arrived)
            return extractive_brain(body)

    server.brain = brain
    others = ["Who was Enrique?", "Where did the mutiny happen?", "What grew in the Moluccas?"]
    assert_answered(run("qwen3:8b", "\n".join(f"- {it}" for it in [BRIEF, *others]), call_timeout=0.3, retries=20))
    assert max(waited) > 0.3
    assert len({request.key for request in server.requests}) == len(server.requests)


# Servers that have the Responses API and no background responses.


@table(
    ("field", "refusal"),
    {
        "vllm": (
            "background",
            flat(
                400,
                "This vLLM engine does not support `store=True` and therefore does not support the background mode. "
                "To enable these features, set the environment variable `VLLM_ENABLE_RESPONSES_API_STORE=1` when "
                "launching the vLLM server.",
            ),
        ),
        "openrouter": ("store", error(400, "Invalid input: expected false for 'store'", code="invalid_prompt")),
    },
)
def test_background_is_dropped_where_it_is_refused(run, server, field, refusal):
    server.keeps_responses = False
    server.screen = lambda request: refusal if request.sent.get(field) else None
    assert_answered(run(api="responses"))
    assert refused(server) == server.requests[:1]
    assert not any(request.sent.get("background") or request.sent.get("store") for request in server.requests[1:])


def test_a_background_response_that_is_stuck_is_given_up(run, server):
    server.brain = first([HANG])
    assert_answered(run(api="responses", call_timeout=1, retries=1))
    assert server.requests[0].key == server.requests[1].key and len(server.stored) == len(server.requests) - 1


def test_ollama_echoing_background_is_read_in_the_foreground(run, server, waits):
    server.keeps_responses = False
    assert_answered(run("qwen3:8b", api="responses"))
    assert not refused(server) and not waits


# Usage.

OUTPUT = 740  # tokens in each reply, with its reasoning
REASONED = {"completion_tokens": OUTPUT, "completion_tokens_details": {"reasoning_tokens": 620}}


@table(
    ("api", "usage"),
    {
        "gemini": ("chat", {"completion_tokens": 120}),
        "openai-chat": ("chat", REASONED),
        "openai-responses": ("responses", REASONED),
    },
)
def test_reasoning_is_counted_once_and_cached_tokens_cost_less(run, server, spending, api, usage):
    def brain(body):
        total = tokens([body["messages"], body["tools"]]) + OUTPUT
        cache = {"prompt_tokens_details": {"cached_tokens": 400}}
        return extractive_brain(body) | {"usage": usage | cache | {"total_tokens": total}}

    server.brain = brain
    spent = spending(run(api=api, price_input=10, price_output=50, price_cached=1))
    calls, sent = len(server.requests), sum(request.prompt_tokens for request in server.requests)
    assert spent["tokens"] == sent + calls * OUTPUT == sum(request.billed for request in server.requests)
    assert spent["cached_tokens"] == calls * 400
    assert spent["cache_saving"] == pytest.approx(calls * 400 * 9 / 1e6)
    assert spent["cost"] == pytest.approx((sent * 10 + calls * OUTPUT * 50) / 1e6 - spent["cache_saving"])


def test_openais_cache_is_dearer_to_write_and_cheaper_to_read(run, server, spending):
    server.brain = adding(usage={"prompt_tokens_details": {"cached_tokens": 200, "cache_write_tokens": 100}})
    spent = spending(run("gpt-6-sol", api="responses"))
    calls, sent = len(server.requests), sum(request.prompt_tokens for request in server.requests)
    per_sent, per_received = 2 / 1e6, 10 / 1e6  # as genai-prices lists this model
    at_full_price = sent * per_sent + (spent["tokens"] - sent) * per_received
    assert spent["cost"] == pytest.approx(at_full_price + calls * (100 * 0.25 - 200 * 0.9) * per_sent, abs=1e-6)
