"""Every test gets its own database on one real Postgres, and no variable that points at a live service."""

import gc
import os
import shutil
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import labs.harness
import labs.launcher
from labs import CORPUS
from labs.harness import SETTING_PREFIXES
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import ModelServer
from magallanes.progress import Progress
from magallanes.service.app import Magallanes
from magallanes.settings import load_settings
from magallanes.storage.database import Database
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs
from magallanes.storage.server.launcher import EmbeddedServer
from magallanes.storage.spec import Spec

gc.set_threshold(100_000)  # as the command does

SHARED_MEMORY = Path("/dev/shm")


def pytest_collection_modifyitems(items):
    """Mark the tests that need Postgres, which is another process too."""
    for item in items:
        if "postgres" in item.fixturenames:
            item.add_marker(pytest.mark.process)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MAGALLANES_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "none")
    monkeypatch.setenv("MAGALLANES_RELAY", "false")  # it takes half a second to start, and has tests of its own
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgres():
    """Copying and dropping a database for each test is four times quicker in memory, where there is room."""
    in_memory = SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free > 2 * 10**9
    with TemporaryDirectory(dir=SHARED_MEMORY if in_memory else None) as home, EmbeddedServer(Path(home)) as server:
        with psycopg.connect(server.url(), autocommit=True) as admin:
            admin.execute("ALTER SYSTEM SET fsync = off")  # this server is never killed, only its clients
            admin.execute("SELECT pg_reload_conf()")
        yield server.url()


@pytest.fixture(scope="session")
def migrated(postgres):
    """Copying a database is quicker than migrating one."""
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute("CREATE DATABASE migrated")
    Database(make_conninfo(postgres, dbname="migrated"), "default", "default").close()
    return "migrated"


@pytest.fixture
def database_url(postgres, migrated, isolated, monkeypatch, request):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres, autocommit=True) as admin:
        template = "template0" if request.node.get_closest_marker("empty_database") else migrated
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    url = make_conninfo(postgres, dbname=name)
    monkeypatch.setenv("MAGALLANES_DATABASE_URL", url)
    yield url
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(database_url):
    with Database(database_url, "default", "default") as db:
        yield db


@pytest.fixture
def service(database_url):
    """Makes the service for the present environment and folder, with these settings on top."""

    def make(**flags):
        settings = load_settings(**flags)
        return Magallanes(settings, settings.owner, Path.cwd(), Progress())

    return make


@pytest.fixture
def bare_run():
    """Stores a run that has no sources, and returns its log."""

    def create(db, thread_id="t", assignment="a", brief=""):
        Runs(db).create(thread_id, assignment, Spec(brief=brief, model="m", directory="."))
        return EventLog(db, thread_id, assignment)

    return create


@pytest.fixture(scope="session")
def launcher():
    with labs.launcher.launcher() as started:
        yield started


@pytest.fixture(scope="module")
def forked(launcher):
    """A sandbox's processes are forked from one that has done the imports, which take longer than their work."""

    def spawn(module, args, folder, env, streams):
        return launcher.start(labs.launcher.Command(args, str(folder), env, module=module, own_group=True), *streams)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(labs.harness, "spawn", spawn)
        yield


@pytest.fixture
def cli(database_url, launcher):
    """Runs the real command in a real process. It is forked from one that has done the imports, which take a second."""

    def run(*args, **env):
        return launcher.run(labs.launcher.Command(list(map(str, args)), str(Path.cwd()), os.environ | env))

    return run


@pytest.fixture
def start(database_url, launcher):
    """As `cli`, but returns the process at work, in a group of its own and with pipes for its streams."""
    processes = []

    def start(*args, **env):
        command = labs.launcher.Command(list(map(str, args)), str(Path.cwd()), os.environ | env, own_group=True)
        processes.append(launcher.start_piped(command))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()
        process.stderr.close()


@pytest.fixture
def server(database_url, monkeypatch):
    """The chat-completions client talks to this. Set `server.brain` to script it."""
    with ModelServer(extractive_brain) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def langfuse(database_url, monkeypatch):
    """Runs send their traces to this."""
    from labs.stand_ins.langfuse_server import LangfuseServer  # most tests can do without importing protobuf

    with LangfuseServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def corpus():
    return CORPUS
