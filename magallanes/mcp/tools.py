"""The tools. Their docstrings and the descriptions of their arguments are all that an agent knows of them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from magallanes.depth import Depth
from magallanes.errors import InputError
from magallanes.events import Status
from magallanes.mcp.calls import Calls
from magallanes.mcp.pages import paginate
from magallanes.mcp.results import Listed, Listing, Reply, ReportPage, Research
from magallanes.mcp.worker import summon
from magallanes.service.app import Magallanes
from magallanes.service.base import RunRef
from magallanes.service.reports import ShowRequest
from magallanes.service.run_requests import AskRequest, Limits, RunRequest
from magallanes.service.runs import ListRequest, SteerRequest
from magallanes.text import counted

_LONGEST_WAIT = 50  # seconds; many clients give up on a call after a minute
_SOURCES = (
    'Where to look. Each is a folder or file inside the root ("." is all of it), a public URL, or a search service: '
    '"wikipedia" (or "wikipedia:es"), "arxiv", "openalex", "pubmed", "searxng:URL", and, if the server has their keys, '
    '"tavily" or "brave" for the whole web.'
)
_OUT = (
    "The report's file, inside the root: .md, .html, .json, .docx or .pdf. It can replace only an earlier report. "
    "Default: a Markdown file in the root, named after the title."
)

ThreadId = Annotated[str, Field(description="The run's id, from start_research or list_research.")]


class Tools:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    async def start_research(
        self,
        brief: Annotated[str, Field(description="The question, or a full brief with what the report must cover.")],
        sources: Annotated[list[str], Field(description=_SOURCES)],
        depth: Annotated[Depth, Field(description="Deeper takes longer and costs more.")] = "standard",
        words: Annotated[int | None, Field(description="About how long the report is, from 50 to 50,000.")] = None,
        out: Annotated[str | None, Field(description=_OUT)] = None,
        max_cost: Annotated[float | None, Field(description="Pause at this many US dollars.")] = None,
        max_tokens: Annotated[int | None, Field(description="Pause at this many tokens.")] = None,
        fresh: Annotated[bool, Field(description="Discard this run's earlier work, and pay for it again.")] = False,
    ) -> Research:
        """Start researching a brief for a cited report, and get the run's thread_id at once. The run goes on in the
        background, also after you disconnect; follow it with check_research. The same brief, sources, depth and words
        give the same run, so it is safe to repeat: a run at work is left as it is, a stopped one continues, and a
        finished one catches up with any changes to its files.
        """

        def start(service: Magallanes) -> Research:
            limits = Limits(out=Path(out) if out else None, max_cost=max_cost, max_tokens=max_tokens)
            request = RunRequest(brief=brief, sources=sources, depth=depth, words=words, fresh=fresh, limits=limits)
            run = service.research.submit(request)
            if run.status == "queued":  # it gets a worker of its own, to run beside any others
                self._summon()
            return self._standing(service, run.thread_id)

        return await self._calls.make(start)

    async def check_research(
        self,
        thread_id: ThreadId,
        wait_seconds: Annotated[
            float, Field(ge=0, description=f"Wait this long for the run to end, up to {_LONGEST_WAIT}.")
        ] = 0,
    ) -> Research:
        """Get a run's status, its progress through its sections, its cost and the next step. To wait for a run, repeat
        this with wait_seconds, which returns as soon as the run is done or has stopped.
        """

        def check(service: Magallanes) -> Research:
            run = RunRef(thread_id=thread_id)
            if service.workers.is_unattended(run):  # as after a restart of the machine
                self._summon()
            return Research.of(service.watching.wait(run, min(wait_seconds, _LONGEST_WAIT)))

        return await self._calls.make(check)

    async def get_report(self, thread_id: ThreadId, page: Annotated[int, Field(ge=1)] = 1) -> ReportPage:
        """Get a run's report as Markdown. A long one comes in pages of about 5,000 tokens, each with the footnotes that
        it cites; `pages` says how many there are. To find one thing in a long report, use ask_report.
        """

        def get(service: Magallanes) -> ReportPage:
            shown = service.reports.show(ShowRequest(thread_id=thread_id))
            pages = paginate(shown.markdown)
            if page > len(pages):
                raise InputError(f"The report has {counted(len(pages), 'page')}.", code="bad_option", option="page")
            return ReportPage(
                thread_id=shown.thread_id, status=shown.status, page=page, pages=len(pages), markdown=pages[page - 1]
            )

        return await self._calls.make(get)

    async def ask_report(
        self, thread_id: ThreadId, question: Annotated[str, Field(description="Up to 1,000 characters.")]
    ) -> Reply:
        """Ask a question about a finished report, and get a cited answer from the run's sources. It remembers earlier
        questions, so you can follow up. If the call times out, ask the same again: the work so far is kept.
        """

        def ask(service: Magallanes) -> Reply:
            return Reply.of(service.research.ask(AskRequest(thread_id=thread_id, question=question)))

        return await self._calls.make(ask)

    async def list_research(
        self,
        search: Annotated[str, Field(description="Words in its title, brief or sources, or else in its report.")] = "",
        status: Status | None = None,
        limit: Annotated[int, Field(ge=1, le=100)] = 20,
    ) -> Listing:
        """List the user's runs, newest first, also those from earlier conversations and from the command line."""

        def list_runs(service: Magallanes) -> Listing:
            runs = service.runs.all(ListRequest(state=status, search=search, limit=limit + 1))
            return Listing(runs=[Listed.of(run) for run in reversed(runs[-limit:])], more=len(runs) > limit)

        return await self._calls.make(list_runs)

    async def steer_research(
        self,
        thread_id: ThreadId,
        guidance: Annotated[str, Field(description="What to add, drop or stress, in up to 2,000 characters.")],
    ) -> Research:
        """Give guidance to a run that is not finished. It applies from the run's next section or review on."""

        def steer(service: Magallanes) -> Research:
            run = service.runs.steer(SteerRequest(thread_id=thread_id, guidance=guidance))
            return self._standing(service, run.thread_id)

        return await self._calls.make(steer)

    async def cancel_research(self, thread_id: ThreadId) -> Research:
        """Stop a run for good, and take back its report file and what it wrote to memory. On a finished run, this
        removes the report. There is no need to cancel a run before you disconnect.
        """

        def cancel(service: Magallanes) -> Research:
            run = service.runs.cancel(RunRef(thread_id=thread_id))
            return self._standing(service, run.thread_id)

        return await self._calls.make(cancel)

    def _summon(self) -> None:
        summon(self._calls.root, self._calls.settings.home)

    def _standing(self, service: Magallanes, thread_id: str) -> Research:
        return Research.of(service.watching.overview(RunRef(thread_id=thread_id)))
