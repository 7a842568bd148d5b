"""A real model's unscripted replies. Opt in with SMALL_MODEL=1: it takes minutes, and downloads 720 MB once."""

import os

import httpx
import pytest

import magallanes
from magallanes.tools.notes import TRIES

SECTION_TURNS = 2


@pytest.mark.skipif(os.environ.get("SMALL_MODEL") != "1", reason="set SMALL_MODEL=1 to run a real model")
def test_a_real_small_model_keeps_to_the_protocol_and_the_run_ends(server, corpus, monkeypatch):
    from labs.stand_ins.small_model import small_model

    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", str(SECTION_TURNS))
    monkeypatch.setenv("MAGALLANES_PROMPT_TOKENS", "2500")
    monkeypatch.setenv("MAGALLANES_CALL_TIMEOUT", "600")
    replies = []

    def relay(body):
        """The strict server stands in front, so that a request that OpenAI would refuse fails here too."""
        [choice] = httpx.post(f"{url}/chat/completions", json=body, timeout=600).raise_for_status().json()["choices"]
        replies.append(choice["message"] | {"finish_reason": choice["finish_reason"]})
        print(replies[-1], flush=True)
        return replies[-1]

    server.brain = relay
    with small_model() as url:
        result = magallanes.research("Who commanded the Victoria on her return?", [corpus], model="smollm2")

    assert result.status == "done", result.reason
    print(report := result.report.read_text())
    assert {request.status for request in server.requests} == {200}
    assert any(reply.get("tool_calls") for reply in replies)
    assert len(replies) <= 2 * TRIES + report.count("\n## ") * (SECTION_TURNS + TRIES)
