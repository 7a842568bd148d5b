import json

from benchmarks.waiting import sources
from benchmarks.waiting.__main__ import is_cited
from benchmarks.waiting.command import _steps


def test_an_answer_counts_only_if_a_footnote_quotes_it_from_the_right_place():
    question = sources.Question("Who led them?", "Rollo", "/The_Normans.")
    assert is_cited(question, "Rollo did.[^1]\n\n[^1]: notes/The\\_Normans.md (sha256 1): “Rollo did.”")
    assert not is_cited(question, "Rollo did.[^1]\n\n[^1]: notes/Vikings.md (sha256 1): “Rollo did.”")
    assert not is_cited(question, "Rollo did.[^1]\n\n[^1]: notes/The_Normans.md (sha256 1): “They came.”")


def test_a_step_that_the_command_does_not_announce_took_no_time():
    lines = [(2.0, "Run 1, attempt 1."), (5.0, "Planned 3 sections."), (8.0, "Done.")]
    assert _steps(lines, 9.0) == {"start_up": 2, "reading": 0, "planning": 3, "sections": 4}


def test_no_paragraph_comes_twice_before_each_has_come_once(tmp_path):
    for name in ("musique/docs.jsonl", "cranfield/docs.jsonl", "clapnq/questions.jsonl"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("\n".join(json.dumps({"text": f"{name} {number}"}) for number in range(4)))
    paragraphs = [text for article in sources._drawn_articles(tmp_path, 5) for text in article.paragraphs]
    assert len(paragraphs) == 20
    assert len(set(paragraphs[:12])) == 12
