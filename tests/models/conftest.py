import time

import pytest

from magallanes.calls.stop import StopSignal


@pytest.fixture
def waits(monkeypatch):
    """Backoffs are recorded, and barely slept."""
    asked = []
    monkeypatch.setattr(StopSignal, "sleep", lambda _, seconds: asked.append(seconds) or time.sleep(0.002))
    return asked
