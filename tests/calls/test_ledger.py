"""The ledger, which every call goes through."""

import threading

import pytest

from magallanes.calls import ledger
from magallanes.calls.call import Call, Meter
from magallanes.calls.ledger import Ledger
from magallanes.calls.stop import StopSignal
from magallanes.errors import TransientError


def test_the_ledger_records_results_and_not_failures(db, bare_run):
    ledger = Ledger(bare_run(db), StopSignal(), 0, Meter())
    call, result = Call("tool", "buscar", {"query": "clavo"}), {"text": "ñ" * 500}
    with pytest.raises(ZeroDivisionError):
        ledger.call(call, lambda: 1 / 0)
    assert ledger.call(call, lambda: result) == result
    assert ledger.call(call, lambda: 1 / 0) == result


def test_any_call_that_hangs_is_given_up(db, bare_run, monkeypatch):
    monkeypatch.setitem(ledger._SLACK, "tool", 0)
    calls, never = Ledger(bare_run(db), StopSignal(), 0, Meter(0.1)), threading.Event()
    with pytest.raises(TransientError, match="mine did not end in time"):
        calls.call(Call("tool", "mine", {}), never.wait)
    never.set()
