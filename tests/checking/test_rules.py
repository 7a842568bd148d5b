"""The keyless check: facts across spellings and languages, negation, roles and bad input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import magallanes
from magallanes.checking.rules import Support, check

DAM = (
    "Ana Ruiz opened the Tavira dam on 3 March 1998. It cost 2.5 million euros and employs 1,000 people. "
    "Output rose by 12% in 2004. The dam does not supply drinking water. Norvik acquired Belmar in 2010."
)


@pytest.mark.parametrize(
    "claim",
    [
        "The Tavira dam was opened by Ana Ruiz in March 1998.",
        "The dam employs 1.000 people.",
        "The dam employs a thousand people.",
        "Ana Ruiz opened the Tavira dam on 1998-03-03.",
        "The dam cost 2,500,000 euros.",
        "In 2004 output rose by twelve percent.",
        "The dam doesn't supply drinking water.",
        "Belmar was acquired by Norvik in 2010.",
        "The dam ´ employs 1,000 people.",
        "Opened in 1998, the dam cost 2.5 million euros.",
    ],
)
def test_a_faithful_sentence_passes(claim):
    assert check(claim, DAM).supported
    assert magallanes.supports(claim, DAM.split(". ")) is True


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("The dam employs 1,200 people.", "1,200"),
        ("The dam cost 25 million euros.", "25 million"),
        ("The dam cost 2.5 billion euros.", "2.5 billion"),
        ("Ana Ruiz opened the Tavira dam in April 1998.", "April"),
        ("Ana Ruiz opened the Tavira dam on 3 March 2004.", "1998"),
        ("Eva Ruiz opened the Tavira dam.", "Eva Ruiz"),
        ("Ana Ruiz opened the Alqueva dam.", "Alqueva"),
        ("In 2010 Belmar was acquired by Siemens.", "Siemens"),
        ("Zentra acquired Belmar in 2010.", "Zentra"),
        ("Tesco opened the dam on 3 March 1998.", "Tesco"),
        ("The dam cost 2.5 million dollars.", "euros"),
        ("Ana Ruiz demolished the Tavira dam.", "opened"),
        ("Output fell by 12% in 2004.", "rose"),
        ("The dam supplies drinking water.", "negation"),
        ("Ana Ruiz never opened the Tavira dam.", "negation"),
        ("Belmar acquired Norvik in 2010.", "other way round"),
        ("Norvik was acquired by Belmar in 2010.", "other way round"),
        ("The dam ruined the local fishing trade.", "does not say this"),
    ],
)
def test_an_altered_sentence_fails_with_its_reason(claim, reason):
    verdict = check(claim, DAM)
    assert not verdict.supported
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("claim", "is_open"),
    [
        ("Sales were $4,430 million.", True),
        ("Sales were about $4.4 billion.", True),
        ("Members numbered 58.1 million.", True),
        ("There were 107 shops.", True),
        ("The charge was $0.3 billion.", True),
        ("Sales were $4.5 billion.", False),
        ("The charge was $298 billion.", False),
        ("Sales were 4,430,000.", False),
    ],
)
def test_a_figure_that_may_restate_a_table_is_left_to_a_judge(claim, is_open):
    support = check(claim, "Sales: 4,430. Members: 58,100. Shops: 578 107. The charge was $298 million.")
    assert (support.supported, support.doubtful) == (False, is_open)


def test_only_what_adds_words_is_doubtful():
    assert check("Output rose by 12% in 2004.", DAM) == Support(True)
    assert check("Output rose sharply by 12% in 2004.", DAM) == Support(True, doubtful=True)


def test_a_changed_first_name_is_beyond_doubt_but_a_title_is_not():
    assert not check("Eva Ruiz formally opened the Tavira dam in 1998.", DAM).doubtful
    for start in ("Ms Ruiz", "President Ruiz", "Later Ruiz", "Finally Ruiz"):
        verdict = check(f"{start} opened the Tavira dam.", DAM)
        assert verdict.supported or verdict.doubtful, start


def test_a_claim_is_checked_across_languages(monkeypatch):
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "local")
    evidence = "La fábrica de Alemania contrató a 1.500 trabajadores en marzo de 2019."
    claim = "The factory in Germany hired 1,500 workers in March 2019."
    assert magallanes.supports(claim, evidence)
    assert magallanes.supports(claim, ["Alemania", evidence.replace(" de Alemania", "")])
    for old, new in (("Germany", "Japan"), ("1,500", "150"), ("March", "June"), ("hired", "did not hire")):
        assert not magallanes.supports(claim.replace(old, new), evidence), new

    evidence = "Según la OTAN, el Consejo Europeo y la Iglesia Metodista Unida apoyaron ambos la protesta no violenta."
    claim = "According to NATO, the European Council and the United Methodist Church backed the nonviolent protest."
    assert magallanes.supports(claim, evidence)
    for old, new in (("NATO", "OPEC"), ("European", "Kentucky"), ("United", "Roosevelt")):
        assert not magallanes.supports(claim.replace(old, new), evidence), new


@pytest.mark.parametrize(
    "claim",
    [
        "Fourth, the charter draws on two earlier bylaws.",
        "The harbour charter draws on two other bylaws.",
        "The harbour charter draws on two of the bylaws.",
        "En cuarto lugar, la carta se basa en dos ordenanzas.",
    ],
)
def test_a_number_that_the_writer_may_have_counted_is_no_wrong_figure(claim):
    support = check(claim, "The harbour charter draws on Bylaw 311 and Bylaw 340. It repeals 60 of the old rules.")
    assert support.supported or support.doubtful


def test_a_count_of_what_the_evidence_counts_is_a_figure():
    support = check("The port has two cranes.", "The port has nine cranes.")
    assert (support.supported, support.doubtful) == (False, False)


def test_a_claim_may_say_that_its_evidence_says_it():
    for claim in ("According to the text, output rose by 12% in 2004.", "The passage says that output rose by 12%."):
        assert check(claim, DAM) == Support(True)


def test_a_sentence_that_may_swap_roles_is_left_to_the_judge():
    evidence = "The board dismissed the auditor in 2016."
    assert check("In 2016 the board dismissed the auditor.", evidence) == Support(True)
    assert check("The auditor dismissed the board in 2016.", evidence).doubtful
    assert check("The board was dismissed by the auditor in 2016.", evidence).doubtful


def test_bad_input():
    assert not magallanes.supports("", DAM)
    assert not magallanes.supports("The dam opened.", [])
    with pytest.raises(magallanes.InputError, match="as a str"):
        magallanes.supports("The dam opened.", None)


PIECES = st.sampled_from([*DAM.split(), "1.2.3", "1 000,5", "٣", "5½", "-4", "U.S.", "de la", "\n", "東京", "twenty"])
TEXTS = st.lists(PIECES | st.text(max_size=4), max_size=12).map(" ".join)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS)
def test_any_text_gets_a_verdict_and_a_refusal_has_a_reason(claim, evidence):
    verdict = check(claim, evidence)
    assert verdict.supported != bool(verdict.reason)


@pytest.mark.parametrize(
    ("claim", "is_right"),
    [
        ("Net income was $3,033 in 2016.", False),
        ("Net income was $3,033 in 2017.", True),
        ("Net income was $3,033 in 2015.", True),
        ("Net income rose from $2,371 in 2016 to $3,033 in 2017.", True),
    ],
)
def test_a_figure_keeps_to_its_column(claim, is_right):
    row = "Net income; Year › 2015: $3,033; Year › 2016: $2,371; Year › 2017: $3,033"
    assert check(claim, row).supported == is_right


ACCOUNTS = (
    "Harbour dues; Year to May 2, 2021: $7,415; Year to May 3, 2020: $6,180; Year to May 5, 2019: (905); (in millions)"
)


@pytest.mark.parametrize(
    ("claim", "supported", "doubtful"),
    [
        ("Harbour dues were $7,415 million in 2021.", True, False),
        ("Harbour dues were $7,415,000,000 in 2021.", True, False),
        ("Harbour dues were -$905 million in 2019.", True, True),
        ("Harbour dues were $7,415 million in 2021 and $6,180 million in 2020.", True, True),
        ("Harbour dues were $7.4 billion in 2021.", False, True),
        ("Harbour dues were $7,415 million in FY21.", True, True),
        ("Harbour dues were $7,415 million in FY20.", False, True),
        ("Harbour dues were $7.415 billion in 2020.", False, True),
        ("Harbour dues were $7,415 million in 2020.", False, True),
        ("Harbour dues were $7,415,000,000 in 2020.", False, True),
        ("Harbour dues were -$7,415 million in 2021.", False, True),
        ("Harbour dues were $7,415 billion in 2021.", False, False),
        ("Harbour dues were $7.4 million in 2021.", False, False),
    ],
)
def test_a_row_is_read_with_its_units_signs_and_years(claim, supported, doubtful):
    support = check(claim, ACCOUNTS)
    assert (support.supported, support.doubtful) == (supported, doubtful)


def test_a_figure_that_the_units_may_leave_out_goes_to_a_judge():
    row = "Profit per share; 2021: $4.12; 2020: $3.80; (in millions, except per share)"
    assert check("Profit per share was $4.12 million in 2021.", row).doubtful
