from pathlib import Path

import httpx
import pytest

from magallanes.settings import load_settings
from magallanes.web.server import listen, serving
from magallanes.web.visits import Site

DOCUMENTS = {
    "light.md": "# The Orvane light\n\nShips had long feared the shoal.\n\n## Building\n\n"
    "The Orvane lighthouse was built in 1871 by Ida Brask.\n\n## Later\n\nNobody lives there today.\n",
    "ferry.md": "# The Tessel ferry\n\nThe Tessel ferry carries 240 passengers.\n",
}


@pytest.fixture
def root(database_url):
    """The server's root, with a folder of documents in it."""
    (Path("root") / "docs").mkdir(parents=True)
    for name, text in DOCUMENTS.items():
        Path("root", "docs", name).write_text(text)
    return Path("root").resolve()


@pytest.fixture
def address(root):
    """A server in this process. It has no worker: `work` stands in, so that a test decides when a run moves."""
    with listen("127.0.0.1", 0) as listener, serving(Site(load_settings(), root), listener, "127.0.0.1") as address:
        yield httpx.URL(address)


@pytest.fixture
def client(address):
    headers = {"Authorization": f"Bearer {address.params['token']}"}
    with httpx.Client(base_url=address.copy_with(query=None), headers=headers, timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def work(service):
    def until_empty():
        with service() as worker:
            worker.research.work(until_empty=True, rested=lambda _: None)

    return until_empty
