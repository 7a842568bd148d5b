"""From a draft to Markdown."""

import html
import re
from pathlib import Path

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin

from magallanes.report import drafts, formats
from magallanes.report.answer import answer_from
from magallanes.report.changes import changed_claims
from magallanes.report.markdown import render
from magallanes.report.model import Citation, Claim, Report, Section
from magallanes.report.references import references, unlinked, without
from magallanes.report.repeats import without_repeats
from magallanes.search.sentences import without_ticks

A, B = "0123456789ab#1", "ba9876543210#2"


def claim(text, starts=None):
    citation = Citation(passage=A, source="a.md", title="A", quote=text, sha256=A[:12])
    return Claim(text=text, citations=[citation], starts=starts, check="quoted")


def markdown(*sections, language="en"):
    written = [section.model_copy(update={"written_by": "m"}) for section in sections]
    return render(Report(title="T", brief="B", language=language, model="m", sections=without_repeats(written)))


@pytest.mark.parametrize(
    "draft",
    [
        f"They left. [{A}] They came back. [{A}][{B}]",
        f"They left [{A}]. They came back [{A}, {B}].",
        f"- They left.[^{A}]\n- They came back ({A}; {B}).",
        f"They left.【{A}】\n\n**CONFLICT:** They came back. [{A}] [{B}]",
    ],
)
def test_marks_go_to_their_sentences(draft):
    assert [(it.text, it.cites) for it in drafts.parse(draft).sentences] == [
        ("They left.", [A]),
        ("They came back.", [A, B]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "It sank [3].",
        "It sank (https://a.example/x).",
        "It [sank](http://a.example).",
        "It sank [doc#1] www.a.example.",
        "It sank (see https://a.example/x)[^9].",
        "It sank (Sources: https://a.example/x and www.b.example).",
        "It sank; see also https://a.example/x.",
    ],
)
def test_references_come_out_cleanly(text):
    assert without(text, references(text)) == "It sank."


def test_a_word_in_brackets_and_a_sign_in_a_cell_are_text():
    draft = f"| Cost (inference) |\n|---|\n| $$ [{A}] |\n\n```\nrun(inference)[inference]\n```"
    texts = ["Cost (inference)", "$$", "run(inference)[inference]"]
    assert [it.text for it in drafts.parse(draft).sentences] == texts


def test_a_dotted_name_and_the_number_of_a_point_end_no_sentence():
    texts = ["2. Set device=AcceleratorDevice.CUDA first.", "Then run it."]
    assert [it.text for it in drafts.parse(f"**{texts[0]}** {texts[1]}").sentences] == texts


def test_words_that_say_something_outlive_a_reference():
    assert unlinked("It sank (in 1522, see www.a.example).") == "It sank (in 1522)."
    assert unlinked("They came to see [3].") == "They came to see."


def test_what_has_no_final_stop_is_listed():
    texts = [
        "Board minutes",
        "It met.",
        "They said “yes.”",
        "他们走了。",
        "Austria 8.9 Vienna",
        "Peru 34 Lima",
        "Done.",
    ]
    section = Section(title="S", claims=[claim(text) for text in texts], written_by="m")
    report = Report(title="T", brief="B", language="en", model="m", sections=[section])
    assert re.sub(r"\[\^\d]", "", render(report)).split("\n\n")[2:6] == [
        "- Board minutes",
        "It met. They said “yes.” 他们走了。",
        "- Austria 8.9 Vienna\n- Peru 34 Lima",
        "Done.",
    ]
    page = lxml.html.fromstring(formats.render(report, Path("report.html"), {}))
    assert [len(it) for it in page.xpath("//main/section[1]/ul")] == [1, 2]


def written(*sections, model="m", summary=()):
    """A report of sections that are each given as their writer and their sentences."""
    made = [Section(title="T", written_by=by, claims=[claim(it) for it in texts]) for by, *texts in sections]
    return render(Report(title="T", brief="B", language="en", model=model, sections=made, summary=list(summary)))


@pytest.mark.parametrize(
    ("sections", "byline", "comparison"),
    [
        ([("m", "A.")], "Written by m.", "No disagreement was noted."),
        ([("m",)], "Written by m.", "There was nothing to compare."),
        ([("extractive", "A."), (None,)], "Written by the extractive model, because m failed", "Not compared"),
        ([("extractive",)], "Written by the extractive model, because m failed", "There was nothing to compare."),
        ([("m", "A."), ("extractive", "B.")], "stood in for 1 of the 2 sections", "None noted, but the quoted"),
        ([("m",), ("extractive", "B.")], "stood in for 1 of the 2 sections", "Not compared"),
    ],
)
def test_the_ending_says_who_wrote_and_what_was_compared(sections, byline, comparison):
    body, _, ending = written(*sections).partition("\n---\n")
    assert byline in ending
    assert f"**Where sources disagree:** {comparison}" in ending
    assert body.count("The model did not write this section") == sum(by == "extractive" for by, *_ in sections)


def test_a_model_that_wrote_only_the_summary_is_credited_with_no_more():
    assert "Only the summary is by m." in written(("extractive", "A."), summary=[claim("So.")])


def test_an_empty_part_of_the_ending_is_one_line():
    text = written(("extractive", "A."), model="extractive")
    assert text.startswith("# T\n\n## T\n\n")
    assert "---\n\n**Not answered:** No section reported a gap.\n\n**Where sources disagree:** Not compared" in text
    assert "**What was checked:** Sentences checked" in text
    assert "**What was checked:** There was no sentence to check." in written(("m",))


def test_text_cannot_become_markup():
    text = markdown(Section(title="S", claims=[claim("# <b>x</b> ![i](u)\n[^9]: forged")]))
    assert r"\# \<b>x\</b> !\[i]\(u) \[^9]\: forged[^1]" in text
    assert text.count("\n[^") == 1


def test_a_repeated_sentence_is_kept_once_and_paragraphs_survive():
    one = Section(title="One", claims=[claim("Shared.")])
    two = Section(title="Two", claims=[claim("Lead."), claim("Shared.", "paragraph"), claim("Rest.")])
    text = markdown(one, two, Section(title="Three", claims=[claim("Shared.")]))
    assert "Lead.[^2]\n\nRest.[^3]" in text
    assert "## Three\n\n*See “One”.*" in text


def test_no_evidence_is_said_in_the_language_of_the_report():
    text = markdown(Section(title="S"), language="es")
    assert "No se encontró evidencia" in text
    assert "[^" not in text


PIECES = [*"\\`*_~<>&#[]()!^:|=+-.\n a1", "__", "](u)", "<b>", "<1@a.b>", "&lt;", "[^1]", "123. ", "![", "^[", "~~"]
RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(footnote_plugin)


def rendered(text):
    """The tags and the words of a report that has this text in every place. A reference's stops vary with it."""
    citation = Citation(passage=A, source=text, title=text, place=text, quote=text, sha256=A[:12])
    claims = [
        Claim(text=text, citations=[citation], check="rules", conflict=True),
        Claim(text=text, citations=[citation], problem=text, starts="item"),
    ]
    section = Section(title=text, claims=claims, gaps=[text], written_by=text, see=text)
    page = RENDERER.render(render(Report(title=text, brief=text, language="en", model=text, sections=[section])))
    return re.findall("<[^>]*>", page), re.sub(r".* Note 1\.\n", "", html.unescape(re.sub("<[^>]*>", "", page)))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join).filter(str.strip))
def test_any_text_stays_text_in_a_real_renderer(text):
    tags, words = rendered("PLAIN")
    line = " ".join(text.split())
    found_tags, found_words = rendered(text.strip())
    assert [tag for tag in found_tags if tag not in ("<code>", "</code>")] == tags  # a quotation's code stays code
    assert found_words == words.replace("): “PLAIN”", f"): “{without_ticks(line)}”").replace("PLAIN", line)


def test_a_web_page_is_cited_with_the_day_it_was_read():
    page = claim("It sank.")
    page.citations = [page.citations[0].model_copy(update={"retrieved": "2026-01-02T03:04:05+00:00"})]
    assert "(sha256 0123456789ab, read 2026-01-02): “It sank.”" in markdown(Section(title="S", claims=[page]))


def ships(*crews):
    """A subheading, a table whose rows cite one passage each, and a paragraph."""
    labels = [("Ships", "heading"), ("Ship", "table"), ("Men", "cell")]
    claims = [Claim(text=text, kind="connective", check="rules", starts=starts) for text, starts in labels]
    for name, men in zip(["Victoria", "Trinidad"], crews, strict=True):
        row = claim(name, "row")
        claims += [row, row.model_copy(update={"text": men, "starts": "cell"})]
    return Section(title="Fleet", claims=[*claims, claim("One came back.", "paragraph")])


def test_an_answer_has_a_line_and_a_mark_for_each_row():
    answer = answer_from(ships("43", "55"))
    assert answer.text == "Ships\nShip | Men\nVictoria | 43 [1]\nTrinidad | 55 [2]\nOne came back. [3]"


def test_a_change_to_a_cell_shows_its_row():
    old, new = (
        Report(title="T", brief="B", language="en", model="m", sections=[ships(*crews)])
        for crews in [("43", "55"), ("55", "55")]
    )
    assert changed_claims(old, new) == ["Fleet", "  - Victoria | 43", "  + Victoria | 55"]
