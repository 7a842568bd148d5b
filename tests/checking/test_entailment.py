"""The real entailment model in the citation check: what it decides, whom it spares, and when it is fetched."""

import logging

import pytest

import magallanes
from magallanes.checking import checker
from magallanes.checking.checker import LocalRanker
from magallanes.checking.rules import check
from magallanes.progress import Progress
from magallanes.report.citations import Evidence
from magallanes.report.model import Citation
from magallanes.search import encoders
from magallanes.search.index import Index
from magallanes.search.model_files import ModelUnavailableError
from magallanes.settings import load_settings
from magallanes.tools.draft_check import CheckedDraft, DraftChecker

MILL = "Rosa Vidal built the paper mill in 1911. Its exports rose and its debts fell. The canal is 40 km long."
REWORDED = "Rosa Vidal constructed the paper mill in 1911."
PASSAGE = Citation(passage="0123456789ab#1", source="mill.md", title="", quote=MILL, sha256="0", retrieved="")


@pytest.fixture(autouse=True)
def local_models(isolated, monkeypatch):
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "local")


@pytest.fixture
def failed_fetches(monkeypatch):
    """Cuts the entailment model off, and lists the tries at fetching it."""
    tries = []

    def fetch(progress):
        tries.append(progress)
        raise ModelUnavailableError("The model is out of reach")

    monkeypatch.setattr(encoders.entailer(), "fetch", fetch)
    monkeypatch.setattr(checker, "_installed", {})
    return tries


@pytest.mark.parametrize(
    ("claim", "is_supported"),
    [
        (REWORDED, True),
        ("The paper mill was erected by Rosa Vidal.", True),
        ("Rosa Vidal destroyed the paper mill in 1911.", False),
        ("The paper mill was torn down by Rosa Vidal.", False),
        ("Its exports fell and its debts rose.", False),
        ("The canal is 40 miles long.", False),
        ("Rosa Vidal built the paper mill to spite her jealous brother.", False),
    ],
)
def test_meaning_decides_where_words_mislead(claim, is_supported):
    assert magallanes.supports(claim, MILL) is is_supported


def test_exchanged_words_are_refused_unless_the_claim_still_follows():
    evidence = "Patients who took the drug recovered faster than those who received a placebo."
    assert not magallanes.supports("Patients on the placebo recovered faster than those on the drug.", evidence)
    assert magallanes.supports("The auditor was dismissed by the board.", "The board dismissed the auditor.")


def test_a_replaced_word_is_caught_in_a_language_that_the_model_cannot_read():
    evidence = "La empresa compró la fábrica de papel en 1911."
    assert magallanes.supports(evidence.replace("compró", "adquirió"), evidence)
    assert not magallanes.supports(evidence.replace("compró", "derribó"), evidence)
    assert not magallanes.supports(evidence.replace("compró la", "vendió su"), evidence)
    assert magallanes.supports("Las ventas crecieron durante la guerra.", "Las ventas aumentaron durante la guerra.")


def test_beside_a_judge_the_model_refuses_nothing_for_mere_doubt():
    claim, ranker = "Rosa Vidal built the paper mill to spite her jealous brother.", LocalRanker(Progress())
    assert not check(claim, MILL, ranker, "decide").supported
    assert check(claim, MILL, ranker, "assist") == check(claim, MILL, ranker, "none")


def judged(ranker, sentence):
    """The sentences of a draft that go to the judge."""
    asked = []

    def judge(task):
        asked.extend(sentence.text for sentence in task.sentences)
        return []

    drafts = DraftChecker(Evidence({PASSAGE.passage: PASSAGE}, ranker), [], judge, CheckedDraft(), False)
    drafts.consult_judge(f"{sentence} [{PASSAGE.passage}]", [])
    return asked


def ranker_of(db, run):
    return Index.open(db, load_settings(), Progress(), run).ranker


def test_a_run_spares_its_judge_unless_it_began_without_the_model(db, failed_fetches, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "magallanes")
    ranker = ranker_of(db, "cut off")
    assert judged(ranker, REWORDED) == judged(ranker, REWORDED) == [REWORDED]
    assert caplog.text.count("out of reach") == 1

    assert judged(ranker_of(db, "cut off"), REWORDED) == [REWORDED]
    assert len(failed_fetches) == 1

    monkeypatch.delattr(encoders.entailer(), "fetch")
    assert judged(ranker_of(db, "cut off"), REWORDED) == [REWORDED]
    assert judged(ranker_of(db, "later"), REWORDED) == []


def test_neither_a_quotation_nor_a_keyless_draft_fetches_the_model(failed_fetches):
    ranker, quotation = LocalRanker(Progress()), "The canal is 40 km long."
    assert magallanes.supports(quotation, MILL)
    assert judged(ranker, quotation) == []
    keyless = DraftChecker(Evidence({PASSAGE.passage: PASSAGE}, ranker), [], None, CheckedDraft(), False)
    assert keyless.check(f"Rosa Vidal built the mill. [{PASSAGE.passage}]", []).refusal is None
    assert not failed_fetches


def test_without_the_model_supports_says_so_once_and_checks_the_rest(failed_fetches, caplog):
    caplog.set_level(logging.INFO, "magallanes")
    assert magallanes.supports("The mill was built by Rosa Vidal.", MILL)
    assert not magallanes.supports("Rosa Vidal destroyed the paper mill.", MILL)
    assert caplog.text.count("out of reach") == 1
