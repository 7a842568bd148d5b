"""HTML, Markdown and plain text keep their structure, and every format's blocks are known for what they are."""

import pytest

from magallanes.search.language import detect
from magallanes.search.passages import Details, Document, Passage, sentences
from magallanes.search.rows import Row
from magallanes.sources.readers import read

GUIDE = {
    "a.md": "# Guide\n## Rigging\n### Sails\nHoist them so:\n\n3. Free the `main_sheet`.\n4. Pull.\n\n"
    "```\nif wind:\n    hoist()\n```\n## Food\nBiscuit.",
    "a.html": "<h1>Guide</h1><h2>Rigging</h2><h3>Sails</h3><p>Hoist them so:<ol start=3><li>Free the "
    "<code>main_sheet</code>.<li><p>Pull.</ol><pre>if wind:\n    <b>hoist</b>()</pre><h2>Food</h2>Biscuit.",
    "a.txt": "Guide\n=====\n\nRigging\n-------\n\nSails\n~~~~~\nHoist them so:\n3. Free the\n   `main_sheet`.\n"
    "4. Pull.\n\n```\nif wind:\n    hoist()\n```\n\nFood\n----\nBiscuit.",
}
ENTRIES = [
    "Ruiz, A. (2004). Tar keeps worms out of hulls. Ship Review, 3, 10-19.",
    "Berg, O. (1998). Oak and pine. Timber Journal, 7, 1-4.",
    "[3] T. Okoro and L. Diaz. Ropes. In Proceedings of Rigging, 2011.",
]


def passages(name, text):
    return read(name, text.encode()).passages


def lines(name, text):
    return [line for passage in passages(name, text) for line in passage.text.split("\n")]


def kinds(*blocks):
    document = Document.of("id", "Hulls", [Passage(block) if isinstance(block, str) else block for block in blocks])
    return [passage.kind for passage in document.passages for _ in passage.text.split("\n")]


@pytest.mark.parametrize("name", GUIDE)
def test_headings_lists_and_code(name):
    assert read(name, GUIDE[name].encode()).title == "Guide"
    assert passages(name, GUIDE[name]) == [
        Passage("Hoist them so:\n3. Free the `main_sheet`.\n4. Pull.", "Rigging › Sails", kind="list"),
        Passage("if wind:\n    hoist()", "Rigging › Sails", kind="code"),
        Passage("Biscuit.", "Food"),
    ]


def test_each_part_of_a_long_list_or_row_keeps_its_lead():
    parts = passages("a.md", "Never load:\n" + "".join(f"- cargo number {n}, which may shift\n" for n in range(60)))
    assert len(parts) > 1
    assert all(part.text.startswith("Never load:\ncargo") for part in parts)
    parts = passages("a.md", f"|ship|log|tons|\n|-|-|-|\n|Victoria|{'It rained; we sailed. ' * 200}|85|")
    rows = [Row.parse(line) for part in parts for line in part.text.split("\n")]
    assert len(rows) > 1
    assert {row.label for row in rows} == {"Victoria"}
    assert {field.labels for row in rows for field in row.fields} == {("ship",), ("log",), ("tons",)}


STATEMENT = (
    "<table><tr><td><td colspan=2>2021<td><td colspan=2>2020<td>"
    "<tr><td>Result<td>$<td>71<td><td>$<td>(4,208<td>)</table>"
)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", f"<p>(in thousands)</p>{STATEMENT}"),
        ("a.md", f"(in thousands)\n\n{STATEMENT}\n"),
        ("a.txt", "(in thousands)\n\nResult    2021      2020\n------------------------\nResult     $71  $(4,208)"),
    ],
)
def test_figures_stand_under_their_years_with_the_units_above(name, text):
    assert lines(name, text)[-1].endswith("Result; 2021: $71; 2020: $(4,208); (in thousands)")


@pytest.mark.parametrize(
    "form",
    [
        "<div><span class=f-label>Berth</span> <span class=f-value>41</span></div>",
        "<form><label>Berth</label><input value=41><input type=hidden value=secret></form>",
        "<label>Berth:</label> <select><option>40<option selected>41</select>",
        "<dl><dt>Berth<dd>41</dl>",
        "<div><div>Berth</div><div>41</div></div><div><div>Ship</div><div>Victoria</div></div>",
        "<table><tr><td>Ship<td>Victoria<tr><td>Berth<td>41<tr><td>Port<td>Cádiz</table>",
    ],
)
def test_a_field_keeps_its_name(form):
    found = lines("a.html", f"<h1>Mooring</h1><p>The receipt of the harbour office.</p>{form}")
    assert "Berth: 41" in found
    assert "secret" not in str(found)


def test_a_site_loses_its_furniture_and_keeps_its_article_whole():
    menu = "".join(f"<li><a href=/{n}>Page {n}</a>" for n in range(15))
    prose = "".join(
        f"<p>On day {n} the fleet sailed on, and the pilots took soundings along the whole of the coast.</p>"
        for n in range(5)
    )
    article = f"<h1>Log</h1>{prose}<dl><dt>Depth<dd>9 fathoms</dl><div class=share-bar>Tell a friend</div>"
    found = lines("a.html", f"<div><ul>{menu}</ul></div><div>{article}</div><div id=footer>Made in Seville</div>")
    assert found[5:] == ["Depth: 9 fathoms"]


@pytest.mark.parametrize("tag", ["<font size=2>", "<div>", "<b><span>"])
def test_tags_that_are_never_closed(tag):
    page = "".join(f"{tag}Line {n}.<br><br>" for n in range(2500)) + "<table><tr><th>a<th>b<tr><td>1<td>2</table>"
    assert lines("a.html", page)[-2:] == ["Line 2499.", "a: 1; b: 2"]


def test_a_heading_loses_its_picture_and_a_box_needs_no_type():
    text = '# Guide\n\n## Sails ![icon](a.png){: style="height:8px"}\n\n??? "More"\n\n    Hoist them.\n'
    assert [(passage.heading, passage.kind) for passage in passages("a.md", text)] == [("Sails", "paragraph")]


def test_the_marks_of_notes_leave_no_stray_commas():
    text = "It was agreed [1]_, [2]_. In May, [Ruiz]_ it began.\n\n.. [1] One.\n.. [2] Two.\n.. [Ruiz] Three.\n"
    assert passages("a.rst", text)[0].text.startswith("It was agreed. In May, it began.")


def test_boxes_in_markdown_hold_text_and_not_code():
    text = '??? question "Is it deep?"\n\n    ### Is it deep?\n\n    **Yes**.\n\n    === "Shell"\n\n        ```\n'
    text += "        sound\n        !!! twice\n        ```\n\n:::tip\nGo slowly.\n:::\n"
    assert [(passage.heading, passage.kind, passage.text) for passage in passages("a.md", text)] == [
        ("Is it deep?", "paragraph", "Yes.\nShell"),
        ("Is it deep?", "code", "sound\n!!! twice"),
        ("Is it deep?", "paragraph", "Go slowly."),
    ]


@pytest.mark.parametrize(
    "opening", ['1. Cast off.\n\n    !!! note "Tide"\n\n        Wait.', "[^1]: Cast off.", "Tide\n\n:   Cast off."]
)
def test_what_is_indented_under_an_item_a_note_or_a_term_is_text(opening):
    found = passages("a.md", f"{opening}\n\n    Then row.\n\nSo:\n\n    row()\n")
    assert any("Then row." in passage.text for passage in found)
    assert [passage.text.strip() for passage in found if passage.kind == "code"] == ["row()"]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.txt", "INVOICE {0}\nCustomer: {1}\n\n{2}\n\nTotal: {3} EUR\n\n"),
        ("a.txt", "INVOICE\n\nNumber: {0}\nBill to:\n{1}\n\n{2}\n\nTotal: {3} EUR\n----------\n"),
        ("a.md", "# Invoice {0}\n\n**Customer:** {1}\n\n## Items\n\n{2}\n\nThe total is {3} EUR.\n\n"),
        ("a.html", "<h2>Invoice {0}</h2><p>Customer: {1}<br>Terms: 30 days<p>{2}<p>Total: {3} EUR"),
    ],
)
def test_each_invoice_of_a_file_says_whose_it_is(name, form):
    bills = [(701, "Ana Ruiz", 115), (702, "Olof Berg", 230), (703, "Tayo Okoro", 345)]
    goods = "Rope, tar and sailcloth were delivered to the quay as ordered, and signed for there. " * 5
    document = read(name, "".join(form.format(number, who, goods, total) for number, who, total in bills).encode())
    assert "701" not in document.title
    for number, who, total in bills:
        [passage] = [passage for passage in document.passages if f"{total} EUR" in passage.text]
        assert [bill[1] for bill in bills if bill[1] in passage.heading + passage.text] == [who]
        assert str(number) in passage.heading


@pytest.mark.parametrize(
    "parts",
    [
        ["Table 2. Depths by day.", "See Table 2.", "It is short."],
        ["As Fig. 3 and Eq. 4 show, it works on 3.X and on ASP.NET.", "Good."],
        ["2. Call `stop. Now` twice.", "Then wait."],
    ],
)
def test_sentences_stay_whole(parts):
    assert sentences(" ".join(parts), "en") == parts


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sv", "Fyren byggdes av sten och är den äldsta på kusten."),
        ("pl", "Kiedy zbudowano latarnię?"),
        ("id", "Mercusuar itu dibangun dari batu dan masih dipakai."),
        ("uk", "Маяк збудували з каменю, і він досі працює."),
        ("cs", "Maják postavili z kamene před mnoha lety a dodnes svítí všem lodím, které připlouvají do přístavu."),
        ("en", "vitamin D fractures meta-analysis"),
        ("fr", "l'hôpital d'Angers"),
        ("en", "Magellan Elcano Victoria Trinidad"),
    ],
)
def test_languages(language, text):
    assert detect(text) == language


def test_a_review_of_the_literature_is_no_list_of_references():
    review = "Ruiz et al. (2004) find that tar keeps worms out."
    assert kinds(Passage(review, "2. Literature"), Passage(ENTRIES[0], "Sources")) == ["paragraph", "references"]


def test_a_field_keeps_its_number_and_a_file_name_is_no_title():
    field = "<div><div>5</div><span class=label>Berth</span><span class=value>13</span></div>"
    document = read("quay.html", f"<title>tmp-0042.htm</title>{field}".encode())
    assert (document.title, [passage.text for passage in document.passages]) == ("quay", ["5. Berth: 13"])


def test_a_header_straight_after_prose_stays_with_its_table():
    text = "The ships are these:\nShip    Rig     Port\n-----------------------\nAna     Brig    Vigo\n"
    text += "Eva     Sloop   Brest\nIda     Ketch   Cork"
    assert lines("a.txt", text)[:2] == ["The ships are these:", "Ship: Ana; Rig: Brig; Port: Vigo"]


def test_references_are_known_with_or_without_a_heading_and_prose_is_not():
    prose = "A reference is another name for an object, and it cannot be null."
    assert kinds("7 References", *ENTRIES[:2], prose) == ["paragraph", "references", "references", "paragraph"]
    assert kinds(*ENTRIES) == ["references"] * 3
    assert kinds(Passage(prose, "References"), Passage("They came in 1985.", "References")) == ["paragraph"] * 2
    assert kinds("Ruiz, A. (2004) found that tar works.", prose) == ["paragraph"] * 2


def test_contents_and_notices_are_known_and_their_likenesses_are_not():
    assert kinds("Contents", "Tar 3", "Oak 9", "Tar is black.")[1:] == ["contents", "contents", "paragraph"]
    entries = [f"{name} ........ {page}" for page, name in enumerate(["Tar", "Oak", "Rope", "Sail"], 3)]
    assert kinds(*entries, Passage("It is black.", "1 Tar")) == ["contents"] * 4 + ["paragraph"]
    assert kinds(*entries) == ["paragraph"] * 4  # rising prices
    assert kinds(*(f"Rope ........ {price}" for price in (9, 4, 12, 7))) == ["paragraph"] * 4
    assert kinds("Contents", "Two ropes", "One sail") == ["paragraph"] * 3
    terms = ["This work is licensed under CC BY 4.0.", "This work is licensed under these terms, for three ships."]
    assert kinds(*terms) == ["notice", "paragraph"]
    assert kinds("© 2020 Ship Press.", "Copyright lasts seventy years.") == ["notice", "paragraph"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\nauthors:\n  - Ana Ruiz\n  - name: Olof Berg\ndate: 2021-03-05\ndoi: 10.1234/tar\n---\nTar."),
        (
            "a.html",
            "<meta name=citation_author content='Ruiz, Ana'><meta name=citation_author content='Olof Berg'>"
            "<meta name=citation_date content=2021/3/5><meta name=citation_doi content=10.1234/tar><p>Tar.",
        ),
        (
            "a.txt",
            "Tar and worms\n\nAna Ruiz¹, Olof Berg²\n\n¹University of Seville\n\nPublished: 5 March 2021\n\n"
            "https://doi.org/10.1234/tar\n\nAbstract\n\nTar.",
        ),
        ("a.md", "# Tar\n\nBy Ana Ruiz and Olof Berg\n\nMarch 5, 2021\n\nDOI: 10.1234/tar.\n\nTar."),
    ],
)
def test_authors_date_and_doi(name, text):
    document = read(name, text.encode())
    assert document.details == Details(("Ana Ruiz", "Olof Berg"), "2021-03-05", "10.1234/tar")
    assert any(passage.kind == "authors" and "Olof Berg" in passage.text for passage in document.passages)


def test_what_the_text_only_mentions_is_no_detail():
    text = f"By Monday the tar had set.\n\nThe chart was published in 1529.\n\nReferences\n\n{ENTRIES[0]} doi:10.1234/x"
    assert read("a.txt", text.encode()).details == Details()


def test_gaps_in_plain_text_make_no_false_labels():
    assert lines("a.txt", "Read the log.  It is long.\nAsk  Ana.") == ["Read the log. It is long. Ask Ana."]
    assert lines("a.txt", "bow\tthe front\nstern\tthe back") == ["bow; the front", "stern; the back"]


def test_what_a_page_strikes_through_is_left_out():
    assert lines("terms.html", "<p>Pay within <del>sixty</del> <s>forty</s> thirty days.</p>") == [
        "Pay within thirty days."
    ]
