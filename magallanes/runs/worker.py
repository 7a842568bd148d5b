"""A worker: Procrastinate's, with one task. It takes one run at a time, so that a crash takes no other along."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import psycopg
from procrastinate import App, JobContext, RetryStrategy
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.worker import Worker as ProcrastinateWorker

from magallanes.errors import BusyError, ServiceError
from magallanes.runs.job import RunJob
from magallanes.runs.queue import JobArguments
from magallanes.runs.reconnection import DISCONNECTED, Reconnection
from magallanes.runs.workspace import Workspace
from magallanes.storage.failures import cause_of
from magallanes.storage.jobs import TASK, Jobs, backlog_of, worker_app
from magallanes.storage.lease import NO_ANSWER, SLOW
from magallanes.storage.runs import Run

_POLL = 0.5  # seconds
_HEARTBEAT, _SILENCE = 1.0, 3.0  # seconds. A silent worker's job is only taken over once its run's lock is free too.
_RECONNECT_FOR = 300  # seconds
_MOST_FRUITLESS = 8  # new connections in a row, which takes about two minutes


class Worker:
    def __init__(self, workspace: Workspace, rested: Callable[[Run], None], queue: str | None = None) -> None:
        """`rested` gets each run that this worker brings to rest. It serves every queue, unless one is named."""
        self._workspace, self._rested, self._queue = workspace, rested, queue
        self._stopping = workspace.shutdown.requested
        self._steps = 0  # jobs that were concluded, and looks that found none to take
        self._awaited: set[int | None] = set()  # jobs whose run someone else was found to hold

    def work(self, until_empty: bool) -> None:
        """Serve the queue until a shutdown, or until it is empty. A lost database is waited for, but not for ever."""
        with self._workspace.connect() as db:
            Jobs(db).install()
            began = db.now()
        self._workspace.progress.notice("Waiting for runs.")
        reconnection = Reconnection(self._workspace, _RECONNECT_FOR, _MOST_FRUITLESS, lambda _: self._steps)
        while not self._stopping.is_set():
            try:
                asyncio.run(self._serve(db.schema, began, until_empty))
                return
            except (*DISCONNECTED, ConnectorException) as error:
                cause = _cause_if_passing(error)
            try:
                reconnection.after_loss(cause).close()
            except ServiceError:
                if not self._stopping.is_set():
                    raise

    async def _serve(self, schema: str, began: datetime, until_empty: bool) -> None:
        asyncio.get_running_loop().set_exception_handler(_ignore_unfinishable_jobs)
        app = worker_app(self._workspace.postgres.url(), schema)
        # A run's own failures never reach Procrastinate. Whatever does has left the job unconcluded, so it is kept.
        app.task(name=TASK, pass_context=True, retry=RetryStrategy(wait=1))(self._perform)
        async with app.open_async():
            while not self._stopping.is_set():
                with self._telling_if_slow():
                    await self._take_over_stalled_jobs(app)
                    backlog = await backlog_of(app, self._queue, began)
                if until_empty and backlog.is_empty:
                    return
                if not backlog.has_due:  # so an idle worker writes nothing
                    self._steps += 1
                if not (backlog.has_due and await self._work_on_one_job(app)):
                    await asyncio.to_thread(self._stopping.wait, _POLL)

    @contextmanager
    def _telling_if_slow(self) -> Iterator[None]:
        timer = asyncio.get_running_loop().call_later(SLOW, self._workspace.progress.notice, NO_ANSWER)
        try:
            yield
        finally:
            timer.cancel()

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
            queues=[self._queue] if self._queue else None,  # type: ignore[arg-type]
            wait=False,
            listen_notify=False,
            install_signal_handlers=False,
            delete_jobs="always",
            update_heartbeat_interval=_HEARTBEAT,
            task_middleware=[then_stop],
        )
        if errors and not isinstance(errors[0], BusyError):
            raise errors[0]  # every other job would meet it too
        return bool(taken)

    async def _take_over_stalled_jobs(self, app: App) -> None:
        for job in await app.job_manager.get_stalled_jobs(queue=self._queue, seconds_since_heartbeat=_SILENCE):
            try:
                await asyncio.to_thread(self._run_job(job).take_over)
            except BusyError:
                continue
            with suppress(ConnectorException):  # another worker may have been quicker
                await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)

    def _perform(self, context: JobContext, /, **arguments: object) -> None:
        try:
            self._run_job(context.job).perform()
        except BusyError as error:
            if context.job.id not in self._awaited:
                self._awaited.add(context.job.id)
                self._workspace.progress.notice(f"Run {arguments['thread_id']} has to wait. {error}")
            raise
        self._steps += 1

    def _run_job(self, job: Job) -> RunJob:
        assert job.id is not None
        return RunJob(self._workspace, job.id, JobArguments.model_validate(job.task_kwargs), self._rested)


def _cause_if_passing(error: Exception) -> str:
    """Name a lost connection, or Procrastinate's own row pruned while this process froze. Raise anything else."""
    cause = (error.__cause__ or error) if isinstance(error, ConnectorException) else error
    may_pass = (*DISCONNECTED, ConnectorException, psycopg.errors.ForeignKeyViolation)
    if isinstance(cause, psycopg.errors.DiskFull) or not isinstance(cause, may_pass):
        raise cause
    return cause_of(cause)


def _ignore_unfinishable_jobs(loop: asyncio.AbstractEventLoop, problem: dict[str, Any]) -> None:
    """Stay quiet when Procrastinate cannot finish a job: another worker took it over, or soon will."""
    if not isinstance(problem.get("exception"), ConnectorException):
        loop.default_exception_handler(problem)
