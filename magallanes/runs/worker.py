"""A worker: Procrastinate's, with one task. It takes one run at a time, so that a crash takes no other along."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from procrastinate import App, JobContext, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.worker import Worker as ProcrastinateWorker

from magallanes.errors import BusyError
from magallanes.runs.job import RunJob
from magallanes.runs.queue import JobArguments
from magallanes.runs.workspace import Workspace
from magallanes.storage.database import UnreachableError
from magallanes.storage.jobs import QUEUE, TASK, Jobs, worker_app
from magallanes.storage.runs import Run

_POLL = 0.5  # seconds
_HEARTBEAT, _SILENCE = 1.0, 3.0  # seconds. A silent worker's job is only taken over once its run's lock is free too.
_DISCONNECTED = (UnreachableError, psycopg.OperationalError, psycopg.errors.IdleInTransactionSessionTimeout)


class Worker:
    def __init__(self, workspace: Workspace, rested: Callable[[Run], None]) -> None:
        """`rested` gets each run that this worker brings to rest."""
        self._workspace, self._rested = workspace, rested
        self._stopping = workspace.shutdown.requested

    def work(self, until_empty: bool) -> None:
        """Serve the queue until a shutdown, or until it is empty. A lost database is waited for."""
        with self._workspace.connect() as db:
            Jobs(db).install()
        self._workspace.progress.notice("Waiting for runs.")
        while not self._stopping.is_set():
            try:
                asyncio.run(self._serve(until_empty))
                return
            except (*_DISCONNECTED, ConnectorException) as error:
                _raise_unless_passing(error)
                self._workspace.progress.notice("Lost the connection to the queue. Reconnecting.")
                self._wait_for_database()

    async def _serve(self, until_empty: bool) -> None:
        asyncio.get_running_loop().set_exception_handler(_ignore_unfinishable_jobs)
        app = worker_app(self._workspace.postgres.url())
        # A run's own failures never reach Procrastinate. Whatever does has left the job unconcluded, so it is kept.
        app.task(name=TASK, queue=QUEUE, pass_context=True, retry=RetryStrategy(wait=1))(self._perform)
        async with app.open_async():
            is_busy = False
            while not self._stopping.is_set():
                await self._take_over_stalled_jobs(app)
                if is_busy or await _has_jobs(app, "todo"):  # so an idle worker writes nothing
                    is_busy = await self._work_on_one_job(app)
                if not is_busy:
                    if until_empty and not await _has_jobs(app):
                        return
                    await asyncio.to_thread(self._stopping.wait, _POLL)

    async def _work_on_one_job(self, app: App) -> bool:
        """Run Procrastinate's worker for the next job that is due, and say whether there was one.

        It signs off afterwards, so a job that it could not mark as finished counts as stalled and is never stuck.
        """
        taken, errors = [], list[Exception]()

        def then_stop(call_task: Callable[[], Any], context: JobContext, worker: ProcrastinateWorker) -> Any:
            taken.append(context.job)
            try:
                return call_task()
            except Exception as error:
                errors.append(error)
                raise
            finally:
                worker.stop()  # type: ignore[no-untyped-call]

        await app.run_worker_async(
            queues=[QUEUE],
            wait=False,
            listen_notify=False,
            install_signal_handlers=False,
            delete_jobs="always",
            update_heartbeat_interval=_HEARTBEAT,
            task_middleware=[then_stop],
        )
        if errors and not isinstance(errors[0], (BusyError, *_DISCONNECTED)):
            raise errors[0]  # every other job would meet it too
        return bool(taken)

    async def _take_over_stalled_jobs(self, app: App) -> None:
        for job in await app.job_manager.get_stalled_jobs(queue=QUEUE, seconds_since_heartbeat=_SILENCE):
            try:
                await asyncio.to_thread(self._run_job(job).take_over)
            except BusyError:
                continue
            with suppress(ConnectorException):  # another worker may have been quicker
                await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)

    def _perform(self, context: JobContext, /, **arguments: object) -> None:
        self._run_job(context.job).perform()

    def _run_job(self, job: Job) -> RunJob:
        assert job.id is not None
        return RunJob(self._workspace, job.id, JobArguments.model_validate(job.task_kwargs), self._rested)

    def _wait_for_database(self) -> None:
        while not self._stopping.wait(_POLL):
            with suppress(*_DISCONNECTED), self._workspace.connect():
                return


async def _has_jobs(app: App, status: str | None = None) -> bool:
    return any(await app.job_manager.list_jobs_async(queue=QUEUE, status=status))


def _raise_unless_passing(error: Exception) -> None:
    """Raise what Procrastinate met, unless it is a lost connection, or its own row pruned while this process froze."""
    cause = error.__cause__ if isinstance(error, ConnectorException) else error
    if cause and not isinstance(cause, (*_DISCONNECTED, psycopg.errors.ForeignKeyViolation)):
        raise cause


def _ignore_unfinishable_jobs(loop: asyncio.AbstractEventLoop, problem: dict[str, Any]) -> None:
    """Stay quiet when Procrastinate cannot finish a job: another worker took it over, or soon will."""
    if not isinstance(problem.get("exception"), ConnectorException):
        loop.default_exception_handler(problem)
