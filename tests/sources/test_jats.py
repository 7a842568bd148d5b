"""Journal articles in JATS."""

from pathlib import Path

import pytest

from magallanes.search.passages import Details
from magallanes.sources.readers import parse, read

ARTICLE = """<!DOCTYPE article SYSTEM "JATS-archivearticle1.dtd" [<!ENTITY aside SYSTEM "aside.txt">]>
<article xmlns:mml="http://www.w3.org/1998/Math/MathML"><front><article-meta>
<article-id pub-id-type="doi">10.5555/kelp</article-id>
<title-group><article-title>Kelp and <italic>Acropora</italic></article-title></title-group>
<contrib-group>
<contrib contrib-type="author"><name><surname>Roca</surname><given-names>Inés</given-names></name></contrib>
<contrib contrib-type="author"><collab>Reef Group</collab></contrib>
<contrib contrib-type="editor"><name><surname>Ude</surname></name></contrib></contrib-group>
<pub-date pub-type="collection"><year>2021</year></pub-date>
<pub-date pub-type="epub"><day>5</day><month>3</month><year>2021</year></pub-date>
<related-article related-article-type="retraction-forward"/>
<abstract><p>Kelp heals.&aside;</p></abstract></article-meta></front>
<body><sec><title>Results</title><sec><title>Doses</title>
<p>Tanks held 10<sup>6</sup> cells [<xref ref-type="bibr">3</xref>,<xref ref-type="bibr">4</xref>] at 5 &mu;M
<table-wrap><label>Table 1</label><caption><p>Days to heal</p></caption><table>
<thead><tr><td rowspan="2">Dose</td><td colspan="2">Reef</td></tr><tr><td>North</td><td>South</td></tr></thead>
<tbody><tr><td>Low</td><td>19<xref ref-type="table-fn">2</xref></td><td>23</td></tr></tbody></table></table-wrap>
in 2020.<sup><xref ref-type="bibr">7</xref></sup></p></sec>
<p>Growth was <inline-formula><alternatives><tex-math>(1+x)^n</tex-math><mml:math><mml:msup><mml:mrow><mml:mn>1</mml:mn>
<mml:mo>+</mml:mo><mml:mi>x</mml:mi></mml:mrow><mml:mi>n</mml:mi></mml:msup></mml:math></alternatives></inline-formula>.
</p></sec></body>
<back><ref-list><ref><mixed-citation>Ude T. Kelp kills.</mixed-citation></ref></ref-list></back></article>
"""


@pytest.mark.parametrize("name", ["kelp.nxml", "kelp.xml"])
def test_an_article_keeps_its_details_sections_and_tables(name):
    Path("aside.txt").write_text("This file is never read.")
    document = read(name, ARTICLE.encode())
    assert document.title == "Kelp and Acropora"
    assert document.details == Details(("Inés Roca", "Reef Group"), "2021-03-05", "10.5555/kelp", retracted=True)
    lines = {
        line: (passage.heading, passage.kind) for passage in document.passages for line in passage.text.split("\n")
    }
    assert {
        "Kelp heals.": ("Abstract", "paragraph"),
        "Tanks held 10⁶ cells at 5 μM in 2020.": ("Results › Doses", "paragraph"),
        "Dose: Low; Reef › North: 19 [2]; Reef › South: 23": ("Results › Doses › Table 1. Days to heal", "table"),
        "Growth was (1+x)^n.": ("Results", "paragraph"),
        "Ude T. Kelp kills.": ("References", "references"),
    }.items() <= lines.items()


@pytest.mark.parametrize(
    ("year", "month", "day", "kept"),
    [(2021, 2, 31, "2021-02"), (2021, 13, 5, "2021"), (2021, 0, 0, "2021"), (21, 3, 5, "")],
)
def test_a_date_is_kept_as_far_as_it_is_on_the_calendar(year, month, day, kept):
    date = f"<pub-date><day>{day}</day><month>{month}</month><year>{year}</year></pub-date>"
    article = f"<article><front><article-meta>{date}</article-meta></front><body><p>Kelp heals.</p></body></article>"
    assert parse("a.nxml", article.encode()).details.date == kept
