"""The words and formulas of TeX as one line of plain text, such as (1+x)ⁿ = 1 + nx/1!."""

import re
from collections.abc import Callable
from functools import cache

from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

from magallanes.sources.formats.tex.tokens import CODE, PARAGRAPH, WORDS, Stream, tokenize
from magallanes.text import one_line

_RAISED = dict(zip("0123456789+-−=()nik∘′*†", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿⁱᵏ°′*†", strict=True))
_LOWERED = dict(zip("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋", strict=True))
_SIGNS = {
    **dict.fromkeys(["~", "&", "\\\\", "\\ ", "\\\n", "\\,", "\\;", "\\:", "\\newline", PARAGRAPH], " "),
    **dict.fromkeys(["$", "$$", "\\(", "\\)", "\\[", "\\]", "}", "\\!", "\\-", "\\/", "\\today", "\\maketitle"], ""),
    **{"--": "–", "---": "—", "``": "“", "''": "”", "`": "‘", "\\%": "%", "\\|": "‖", "\\xspace": " ", "\\and": ", "},
    **{"\\oiint": "∯", "\\oiiint": "∰", "\\bmod": " mod ", "\\mid": "|", "\\lt": "<", "\\gt": ">"},
    **{"\\LaTeX": "LaTeX", "\\LaTeXe": "LaTeX2e", "\\TeX": "TeX", "\\not": "¬", "\\ne": " ≠ "},
    **{"\\atop": " atop ", "\\percent": "%", "\\le": " ≤ ", "\\ge": " ≥ "},
}
# Commands whose first so many arguments are not text.
_SILENT = {
    **dict.fromkeys(["label", "index", "vspace", "hspace", "includegraphics", "input", "include", "thanks"], 1),
    **dict.fromkeys(["usepackage", "documentclass", "bibliography", "bibliographystyle", "nocite", "inst"], 1),
    **dict.fromkeys(["color", "textcolor", "colorbox", "rowcolor", "cellcolor", "phantom", "hphantom", "todo"], 1),
    **dict.fromkeys(["hypertarget", "hyperlink", "pagestyle", "thispagestyle", "pagenumbering", "hypersetup"], 1),
    **dict.fromkeys(["graphicspath", "orcid", "ccsdesc", "authornote", "markright"], 1),
    **dict.fromkeys(["scalebox", "rotatebox", "raisebox", "parbox", "vphantom", "lstinputlisting"], 1),
    **dict.fromkeys(["sout", "xout", "st"], 1),  # struck through
    **dict.fromkeys(["setlength", "addtolength", "setcounter", "addtocounter", "resizebox", "rule", "fontsize"], 2),
    **dict.fromkeys(["markboth", "newtheorem", "multicolumn", "multirow", "pdfbookmark"], 2),
    **dict.fromkeys(["addcontentsline", "definecolor"], 3),
    **dict.fromkeys(["begin{array}", "begin{tabular}", "begin{minipage}", "begin{multicols}", "begin{column}"], 1),
    **dict.fromkeys(["begin{subfigure}", "begin{subtable}", "begin{alignat}", "begin{adjustbox}"], 1),
    **dict.fromkeys(["begin{wrapfigure}", "begin{wraptable}", "begin{list}"], 2),
}
_ACCENTS = {*"'`^\"~=.cvuHkrdb", "hat", "bar", "vec", "dot", "ddot", "tilde", "mathbb", "mathcal"}
_FUNCTION = re.compile(r"(?:arc)?(?:sin|cos|tan|cot)h?|log|ln|exp|lim|max|min|sup|inf|det|arg|Pr")
_REFERENCE = re.compile(r"[a-z]*[cC]ite[a-z]*|(?:auto|eq|page|name|[cCv])?ref")
_TAKES_LENGTH = re.compile(r"(?:v|h|par|baseline)skip|kern|parindent|(?:item|tabcol|arraycol)sep")
_SIZES = re.compile(r"left|right|[bB]igg?[lr]?")
_OPERATORS = set("×·±∓≤≥≠≈≡→←⇒⇔∈∉⊂⊆∪∩")
_LENGTH = re.compile(r"[-=. ]|\d*(?:pt|mm|cm|in|em|ex)?")
_ONE_TERM = re.compile(r"[\w.!′]*|\([^()]*\)")


def formula(source: str) -> str:
    """An equation that is written in TeX."""
    return plain(list(tokenize(source)))


def plain(tokens: list[str]) -> str:
    """The text that these tokens print. A command that is not known prints its arguments."""
    return one_line(_text(tokens))


def _text(tokens: list[str]) -> str:
    stream = Stream(tokens)
    parts: list[str] = []
    while token := stream.take():
        if token in ("\\over", "\\choose"):
            join = _fraction if token == "\\over" else _binomial
            return join("".join(parts).strip(), plain(stream.until("")))
        parts.append(_printed(token, stream))
    return "".join(parts)


def _printed(token: str, stream: Stream) -> str:
    if token == "\\\\":
        stream.option()
    if token in _SIGNS:
        return _SIGNS[token]
    if token == "{":
        return _text(stream.until("}", "{"))
    if token in ("^", "\\textsuperscript"):
        return _script(plain(stream.argument()), _RAISED, "^")
    if token in ("_", "\\textsubscript"):
        return _script(plain(stream.argument()), _LOWERED, "_")
    if token.startswith((CODE, WORDS)):
        return token.removeprefix(CODE).removeprefix(WORDS)
    return _command(token[1:], stream) if token.startswith("\\") else token


def _command(name: str, stream: Stream) -> str:
    """What a command prints. It takes its arguments from the stream."""
    if name in _SILENT:
        stream.skip(_SILENT[name])
        return ""
    if name in _OF_TWO:
        return _OF_TWO[name](plain(stream.argument()), plain(stream.argument()))
    if name in ("SI", "qty", "si", "unit"):  # siunitx names a unit by commands, as in \kilo\gram
        stream.option()
        number = plain(stream.argument()) if name in ("SI", "qty") else ""
        return f"{number} {plain([_unit(token) for token in stream.argument()])}"
    if name in _ACCENTS:
        return _accented(name, plain(stream.argument()))
    if name == "sqrt":
        return f"{_script(plain(stream.option() or []), _RAISED, '^')}√{_term(plain(stream.argument()))}"
    if name == "footnote":
        stream.option()
        return f" ({plain(stream.argument())})"
    if _REFERENCE.fullmatch(name):
        stream.skip_options()
        return f"[{''.join(stream.argument())}]"
    if _FUNCTION.fullmatch(name):
        return f" {name}" if stream.peek() in ("_", "^", "(") else f" {name} "
    if _TAKES_LENGTH.fullmatch(name):
        while stream and _LENGTH.fullmatch(stream.peek()):
            stream.take()
        return " "
    if name in ("left", "right") and stream.peek() == ".":
        stream.take()
    symbol = _symbol(name)
    option = None if symbol or _SIZES.fullmatch(name) else stream.option()
    if option is not None and stream.peek() != "{":
        stream.put_back(["[", *option, "]"])  # with no argument after them, the brackets are text
    return f" {symbol} " if symbol in _OPERATORS and stream.peek() not in ("_", "^") else symbol


@cache
def _symbol(name: str) -> str:
    """What pylatexenc knows a command to print, such as a Greek letter."""
    if name.startswith(("begin{", "end{")):
        return " "
    known = _CONTEXT.get_macro_spec(name)
    printed = known.simplify_repl if known else ""
    return printed if isinstance(printed, str) and "%" not in printed else ""


def _accented(accent: str, letters: str) -> str:
    if not letters.isalpha() or len(letters) > 3:
        return letters or (accent if accent in "^~" else "")
    return str(LatexNodes2Text(_CONTEXT).latex_to_text(f"\\{accent}{{{letters.replace('ı', 'i')}}}"))


def _script(text: str, shifted: dict[str, str], sign: str) -> str:
    """Raised or lowered text: in the characters that Unicode has for it, or else after its sign."""
    if text in ("st", "nd", "rd", "th"):
        return text
    compact = text.replace(" ", "")
    if all(character in shifted for character in compact):
        return "".join(shifted[character] for character in compact)
    return f"{sign}{text}" if len(text) == 1 else f"{sign}({text})"


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _fraction(above: str, below: str) -> str:
    """A fraction in brackets, so that neither 2½ nor ½x can be misread."""
    is_single = len(below) == 1 or below.rstrip("!").isdecimal()
    return f"({_term(above)}/{below if is_single else f'({below})'})"


def _binomial(above: str, below: str) -> str:
    return f"C({above}, {below})"


def _unit(token: str) -> str:
    if not token[1:].isalpha() or not token.startswith("\\") or token in _SIGNS or _symbol(token[1:]):
        return token
    return f" {token[1:]} " if token in ("\\per", "\\square", "\\cubic", "\\squared", "\\cubed") else token[1:]


_CONTEXT = get_default_latex_context_db()
_OF_TWO: dict[str, Callable[[str, str], str]] = {
    **dict.fromkeys(["frac", "dfrac", "tfrac", "cfrac", "nicefrac"], _fraction),
    **{"binom": _binomial, "texorpdfstring": lambda typeset, _: typeset},
}
