"""The numbers, months and names in a text, freed from how a language spells them."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

import regex

from magallanes.search.language import STOPWORDS
from magallanes.search.terms import fold


def _table(rows: str, values: list[int]) -> dict[str, int]:
    """Give each row's words, which slashes separate, the value in the same position."""
    return {word: value for row, value in zip(rows.split(), values, strict=True) for word in row.split("/")}


_COUNTS = _table(
    """zero/cero one/un/uno/una/first/primer/primero/primera two/dos/twice/second/segundo/segunda/both/ambos/ambas
    three/tres/third/tercer/tercero/tercera/tercio/tercios/thirds four/cuatro/fourth/cuarto/cuarta/quarter
    five/cinco/fifth/quinto/quinta six/seis/sixth/sexto/sexta seven/siete/seventh/septimo/septima
    eight/ocho/eighth/octavo/octava nine/nueve/ninth/noveno/novena ten/diez/tenth/decimo/decima
    eleven/once/eleventh/undecimo/undecima twelve/doce/twelfth/dozen/docena/duodecimo/duodecima
    thirteen/trece/thirteenth fourteen/catorce/fourteenth fifteen/quince/fifteenth
    sixteen/dieciseis/sixteenth seventeen/diecisiete/seventeenth eighteen/dieciocho/eighteenth
    nineteen/diecinueve/nineteenth twenty/veinte/twentieth veintiun/veintiuno veintidos veintitres veinticuatro
    veinticinco veintiseis veintisiete veintiocho veintinueve thirty/treinta forty/cuarenta fifty/cincuenta
    sixty/sesenta seventy/setenta eighty/ochenta ninety/noventa cien doscientos trescientos cuatrocientos quinientos""",
    [*range(30), *range(30, 100, 10), *range(100, 600, 100)],
)
_SCALES = _table(
    "hundred thousand/mil/k million/millon/millones/m billion/bn/b trillion/billon/billones",
    [10**2, 10**3, 10**6, 10**9, 10**12],
)
_TENS = range(20, 100, 10)
_MOST_COUNTED = 10
_MEASURES = frozenset({"times", "fold", "percent", "per", "veces", "por"})  # after these, a number counts nothing
# These have other uses, so they can confirm a number but do not assert one.
_VAGUE = frozenset(
    {"one", "un", "uno", "una", "once", "first", "primer", "primero", "primera", "second", "segundo"}
    | {"both", "ambos", "ambas", "quarter"}
)
MONTHS = _table(
    """january/jan/enero/janvier/januar/janeiro february/feb/febrero/fevrier/februar/fevereiro
    march/mar/marzo/marz april/apr/abril/avril may/mayo/mai/maio june/jun/junio/juin/juni/junho
    july/jul/julio/juillet/juli/julho august/aug/agosto/aout september/sep/sept/septiembre/septembre/setembro
    october/oct/octubre/octobre/oktober/outubro november/nov/noviembre/novembre/novembro
    december/dec/diciembre/decembre/dezember/dezembro""",
    [*range(1, 13)],
)
_MONTH_NAMES = [next(name for name in MONTHS if MONTHS[name] == at).title() for at in range(1, 13)]
_ROMAN = _table("i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx xxi", [*range(1, 22)])
# Titles, and a few adverbs: they may stand capitalised before a surname, and are no first name.
_TITLES = """mr mrs ms miss dr doctor prof professor sir dame lord lady saint st king queen prince princess emperor pope
    president chancellor minister senator governor mayor judge general admiral captain director chairman chair manager
    later afterwards meanwhile today yesterday sr sra senor senora don dona dra doctora profesor profesora san santa rey
    reina papa presidente presidenta ministro ministra capitan directora luego despues hoy ayer"""
TITLES = frozenset(_TITLES.split())
_TOKEN = regex.compile(
    r"\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)|\d+(?:[.,]\d+)*|(?:\p{Lu}\.){2,}|\p{L}[\p{L}\p{M}]*(?:['’]t\b)?"
)
_SUFFIX = regex.compile(r"(?<=\d)\p{No}")  # or 5½ would become 51/2
_GROUPED = regex.compile(r"[1-9]\d{0,2}([., ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_ISO_DATE = regex.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?!\d)")
_NUMERIC_DATE = regex.compile(r"\b(\d\d?)[/.](\d\d?)[/.]\d{2,4}\b")
_OPENING = regex.compile(r"[.!?:\n\"“«¿¡|]")
_POINT_IS_DECIMAL = frozenset({"en", "zh", "ja", "ko", "th", "hi"})


@dataclass(frozen=True)
class Token:
    """A word or a number."""

    text: str
    key: str  # without case or accents
    gap: str  # what stands between it and the token before


@dataclass(frozen=True)
class Figure:
    """A number or a month, with every value that its spelling allows."""

    text: str
    values: frozenset[Decimal | str]
    asserted: bool = True  # False if the word has other uses: it can confirm a figure, but claims none
    is_count: bool = False  # a small number in words, which a writer may get by counting what a text lists
    digits: frozenset[Decimal] = frozenset()  # as it is written in digits, without its sign or its scale
    scale: int = 1  # a million, for "4.4 million"
    next_word: str = ""  # often what it counts
    scale_is_stated: bool = False  # by the table that it stands in

    @property
    def kind(self) -> str:
        if any(isinstance(value, str) for value in self.values):
            return "month"
        return "year" if regex.fullmatch(r"1\d{3}|20\d\d", self.text) else "number"


def tokenize(text: str) -> list[Token]:
    """A text's words and numbers. The first one's gap starts with a line break, so that it opens a sentence."""
    text = unicodedata.normalize("NFKC", _SUFFIX.sub(r" \g<0>", text))
    found = []
    end = 0
    for match in _TOKEN.finditer(text):
        word = match[0]
        key = word if word[0].isdigit() else fold(word.casefold()).replace(".", "").replace("’", "'")
        found.append(Token(word, key, text[end : match.start()] if end else "\n" + text[: match.start()]))
        end = match.end()
    return found


def spelled(tokens: list[Token]) -> str:
    """Tokens as they were written, with a space between each two."""
    return " ".join(token.text for token in tokens)


def figures(text: str, language: str) -> list[Figure]:
    """The numbers in a text, and then its months."""
    tokens = tokenize(_ISO_DATE.sub(_date_in_words, text))
    found = [*_numbers(tokens, language), *_months(tokens, language)]
    for date in _NUMERIC_DATE.finditer(text):  # either of its first two numbers may be the month
        found.append(Figure(date[0], frozenset(f"month {int(number)}" for number in date.groups()), asserted=False))
    return found


def figure_values(text: str, language: str) -> set[Decimal | str]:
    """Every value that any figure in a text may have."""
    return {value for figure in figures(text, language) for value in figure.values}


def _date_in_words(iso_date: regex.Match[str]) -> str:
    year, month, day = iso_date.groups()
    return f"{day} {_MONTH_NAMES[int(month) - 1]} {year}"


def _months(tokens: list[Token], language: str) -> Iterator[Figure]:
    """The words that may be months. One is asserted only if a number beside it, or its spelling, shows that it is."""
    for at, token in enumerate(tokens):
        if token.key not in MONTHS:
            continue
        dated = any(near.key[0].isdigit() for near in tokens[max(at - 1, 0) : at + 3])
        proper = token.text.istitle() and not _OPENING.search(token.gap)
        if dated or proper or len(token.key) > 3:
            full = len(token.key) > 3 or token.key == "may"
            asserted = (dated and token.text.istitle()) or (full and (proper or language != "en"))
            yield Figure(token.text, frozenset({f"month {MONTHS[token.key]}"}), asserted)


def _numbers(tokens: list[Token], language: str) -> Iterator[Figure]:
    """The numbers, in digits or in words. One may take several tokens."""
    start = 0
    while start < len(tokens):
        values, end = _read_number(tokens, start, language)
        if values:
            yield _number(values, tokens, start, end, language)
        start = end


def _number(values: set[Decimal], tokens: list[Token], start: int, end: int, language: str) -> Figure:
    """The figure that the tokens from `start` to `end` spell."""
    first, *rest = tokens[start:end]
    after = tokens[end] if end < len(tokens) else None
    next_word = after.key if after else ""
    is_one_word = not rest and first.key in _COUNTS
    numbers_a_point = after is not None and _numbers_a_point(first, after, start)
    written = _values_of_digits(first, "", language) if first.key[0].isdecimal() else set()
    return Figure(
        text=first.text + "".join(token.gap + token.text for token in rest),
        values=frozenset(_with_implied_values(values, tokens, start, end)),
        asserted=not (numbers_a_point or (is_one_word and first.key in _VAGUE)),
        is_count=is_one_word and _COUNTS[first.key] <= _MOST_COUNTED and next_word not in _MEASURES,
        digits=frozenset(map(abs, written)),
        scale=math.prod(_SCALES.get(token.key, 1) for token in rest),
        next_word=next_word,
    )


def _numbers_a_point(number: Token, after: Token, position: int) -> bool:
    """Whether a number only counts the writer's own points: "Third, …", or "3. …" at the very start."""
    if number.key in _COUNTS:
        return opens_sentence(number) and after.gap.startswith(",")
    return position == 0 and len(number.key) <= 2 and after.gap in (". ", ") ")


def _read_number(tokens: list[Token], start: int, language: str) -> tuple[set[Decimal], int]:
    """The possible values of the number that begins at `start`, if one does, and the position after it."""
    token, end = tokens[start], start + 1
    values = _values(token, tokens[start - 1].key if start else "", language)
    if _COUNTS.get(token.key) in _TENS:  # twenty-one, treinta y dos
        unit = end + 1 if end < len(tokens) and tokens[end].key == "y" else end
        if unit < len(tokens) and tokens[unit].gap in (" ", "-") and 0 < _COUNTS.get(tokens[unit].key, 0) < 10:
            values = {value + _COUNTS[tokens[unit].key] for value in values}
            end = unit + 1
    while values and end < len(tokens) and tokens[end].key in _SCALES and tokens[end].gap in ("", " ", "-"):
        scaled = {value * _SCALES[tokens[end].key] for value in values}
        values = scaled | values if len(tokens[end].key) == 1 else scaled  # 5m may be metres
        end += 1
    return values, end


def _with_implied_values(values: set[Decimal], tokens: list[Token], start: int, end: int) -> set[Decimal]:
    """A number's values, and those that the words around it imply."""
    before = [token.key for token in tokens[max(start - 3, 0) : start]]
    after = [token.key for token in tokens[end : end + 3]]
    if len(after) == 3 and after[0] in ("to", "and", "a", "y") and after[2] in _SCALES:  # 30 to 50 thousand
        values = values | {value * _SCALES[after[2]] for value in values}
    if after[:1] == ["s"]:  # the 1960s
        return values | {value - 1900 for value in values if 1920 <= value < 2000}
    if before[-1:] == ["fy"]:  # FY21
        return values | {value + 2000 for value in values if value < 100}
    if "anos" in before:  # los años 60
        return values | {value + 1900 for value in values if value in _TENS}
    return values


def _values(token: Token, before: str, language: str) -> set[Decimal]:
    """The numbers that one token may stand for. `before` is the key of the token before it."""
    if token.key[0].isdecimal():
        return _values_of_digits(token, before, language)
    value = _value_of_word(token, before)
    return set() if value is None else {Decimal(value)}


def _value_of_word(token: Token, before: str) -> int | None:
    if token.key in _ROMAN and (before in ("siglo", "siglos") or token.text[1:].isupper()):
        return _ROMAN[token.key]
    if token.key in ("hundred", "thousand", "mil"):
        return _SCALES[token.key]
    return _COUNTS.get(token.key)


def _values_of_digits(token: Token, before: str, language: str) -> set[Decimal]:
    """The readings of a number in digits, whose points and commas may group thousands or start decimals."""
    key = token.key
    parts = regex.split("[., ]", key)
    if grouped := _GROUPED.fullmatch(key):
        whole = Decimal(f"{''.join(parts[:-1])}.{parts[-1]}" if grouped[2] else "".join(parts))
        if len(parts) == 2 and grouped[1] == ("." if language in _POINT_IS_DECIMAL else ","):
            return {whole, Decimal(".".join(parts))}
        values = {whole}
    elif len(parts) > 2:  # a version or a date
        return {Decimal("".join(parts)), *map(Decimal, parts)} if len(parts[-1]) == 4 else {Decimal("".join(parts))}
    else:
        values = {Decimal(".".join(parts))}
    if regex.search(r"[\s(][-−][$€£]?$", token.gap) and not before[:1].isdigit():
        return {-value for value in values}
    if len(key) == 2 and len(before) == 4 and before.isdecimal() and token.gap in ("-", "–", "/"):  # 1973–74
        values.add(Decimal(before[:2] + key))
    return values


def names(tokens: list[Token], language: str) -> list[list[Token]]:
    """The runs of capitalised words. One alone at the start of a sentence may be an ordinary word."""
    runs: list[list[Token]] = []
    joined = False
    for token in tokens:
        common = token.text.lower() in STOPWORDS.get(language, ()) and not token.text[1:].isupper()
        figure = token.key in MONTHS or token.key in _COUNTS or token.key in _ROMAN or token.key == "fy"
        named = token.text[0].isupper() and len(token.key) > 1 and not common and not figure
        if named and joined and token.gap in (" ", "-"):
            runs[-1].append(token)
        elif named:
            runs.append([token])
        joined = named
    return runs


def opens_sentence(token: Token) -> bool:
    """Whether a word's capital may be due only to its place at the start of a sentence."""
    return bool(_OPENING.search(token.gap)) and token.text.istitle()
