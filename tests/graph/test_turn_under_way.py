"""A section's loop has no checkpoints, so the notes and the ledger must bring back the turn that was under way."""

import pytest

import magallanes
from labs.lab_user import offered
from labs.stand_ins.brain import extractive_brain, tool_call
from magallanes import InputError


@pytest.fixture
def research(server, tmp_path):
    """The first turn calls `order`, and then a tool that stops the attempt, once."""
    (tmp_path / "elcano.md").write_text("# Elcano\n\nElcano commanded the Victoria.")
    stops = [InputError("Stopped here.")]

    def stop_once() -> str:
        """Stop, as a kill would."""
        if stops:
            raise stops.pop()
        return "ok"

    def brain(body):
        if not is_first_turn(body):
            return extractive_brain(body)
        calls = [tool_call("order", {"what": {"$value": "cloves"}}), tool_call("stop_once", {})]
        return {"tool_calls": [call["tool_calls"][0] | {"id": f"call_{n}"} for n, call in enumerate(calls)]}

    server.brain = brain
    usual = {"model": "mock", "concurrency": 1, "memory": False}
    return lambda order: magallanes.research(
        "Who commanded the Victoria?", [tmp_path / "elcano.md"], tools=[order, stop_once], **usual
    )


def is_first_turn(body):
    return "buscar" in offered(body) and len(body["messages"]) == 2


@pytest.mark.parametrize("fails", [False, True])
def test_neither_a_reply_nor_a_finished_call_is_repeated_when_the_prompt_has_changed(
    research, server, monkeypatch, fails
):
    orders = []

    def order(what: dict) -> str:
        """Have an effect."""
        orders.append(what)
        if fails:
            raise ValueError("Charged, but not delivered.")
        return "ok"

    with pytest.raises(InputError, match="Stopped here"):
        research(order)
    monkeypatch.setenv("MAGALLANES_SECTION_TURNS", "9")

    assert research(order).status == "done"
    assert orders == [{"$value": "cloves"}]
    assert sum(is_first_turn(request.body) for request in server.requests) == 1
