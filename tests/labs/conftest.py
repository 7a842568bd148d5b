import pytest

from labs import harness
from labs.launcher import Command


@pytest.fixture(scope="module")
def forked(launcher):
    """A sandbox's processes are forked from one that has done the imports, which take longer than their work."""

    def spawn(module, args, folder, env, streams):
        return launcher.start(Command(args, str(folder), env, module=module, own_group=True), *streams)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "spawn", spawn)
        yield
