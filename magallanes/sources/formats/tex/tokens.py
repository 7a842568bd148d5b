"""TeX as a stream of tokens, with the author's own macros expanded."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from magallanes.sources.formats import UnreadableError

PARAGRAPH = "\\par"
CODE, WORDS = "\0code", "\0words"  # each starts a token that holds verbatim text: a block, or part of a line

_TOKEN = re.compile(
    r"""
      \\begin\ *\{(?P<block>[vV]erbatim\*?|lstlisting|minted|alltt|comment|filecontents\*?)\}
        (?:\[[^\]\n]*\])?(?:\{[^}\n]*\})?(?P<code>.*?)(?:\\end\ *\{(?P=block)\}|\Z)
    | \\(?:verb\*?|lstinline)(?P<mark>[^\w\s{\[])(?P<words>[^\n]{0,500}?)(?P=mark)
    | \\(?:url|path|nolinkurl|href)\{(?P<address>[^{}\s]*+)\}
    | (?P<comment>%[^\n]*(?:\n[ \t]*(?![ \t\n]))?)
    | \\(?P<edge>begin|end)\ *\{(?P<environment>[\w@]+)\*?\}
    | (?P<command>\\[a-zA-Z@]+)\*?[ \t]*(?:\n[ \t]*(?![ \t\n]))?
    | (?P<space>\s+)
    | \\. | \#\d | [^\W_]+ | -{1,3} | `` | '' | \$\$ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_NEW_COMMANDS = {"\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand"}
_DEFS = {"\\def", "\\gdef", "\\edef", "\\xdef"}
# How many arguments the definitions take that are passed over.
_OTHER_DEFINITIONS = {"\\newenvironment": 3, "\\renewenvironment": 3, "\\NewDocumentCommand": 3, "\\newcolumntype": 2}
# An author restyles these, and they still mean what they did.
_STRUCTURE = re.compile(r"\\(?:(?:sub)*(?:section|paragraph)|chapter|part|title|author|date|item|caption|footnote)$")
_LONGEST_OPTION = 300  # tokens
_DEEPEST = 40  # macros within macros
_DEEPEST_GROUP = 255
_GROWTH = 10  # tokens that macros may add for each in the source


def tokenize(source: str) -> Iterator[str]:
    """Commands, words, spaces and single signs. `\\begin{name}` is one token, and comments are left out."""
    for match in _TOKEN.finditer(source):
        if match["block"]:
            if not match["block"].startswith(("comment", "filecontents")):
                yield CODE + match["code"]
        elif match["mark"]:
            yield WORDS + match["words"]
        elif match["address"] is not None:
            yield WORDS + ("" if match[0].startswith("\\href") else match["address"])
        elif match["edge"]:
            yield f"\\{match['edge']}{{{match['environment']}}}"
        elif match["space"]:
            follows_comment = match[0].count("\n") == 1 and source[match.start() - 1 : match.start()] == "\n"
            yield PARAGRAPH if match[0].count("\n") > 1 or follows_comment else " "
        elif not match["comment"]:
            yield match["command"] or match[0]


class Stream:
    """Tokens that are taken from the front. Whatever is left unclosed ends with the stream."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self._rest = list(tokens)[::-1]

    def __len__(self) -> int:
        return len(self._rest)

    def take(self) -> str:
        return self._rest.pop() if self._rest else ""

    def peek(self) -> str:
        return self._rest[-1] if self._rest else ""

    def put_back(self, tokens: list[str]) -> None:
        self._rest += reversed(tokens)

    def skip_spaces(self) -> None:
        while self.peek() == " ":
            self.take()

    def until(self, closer: str, opener: str = "") -> list[str]:
        """Take the tokens before `closer`, and drop it. Each further `opener` needs its own."""
        tokens, depth = [], 1
        while token := self.take():
            depth += (token == opener) - (token == closer)
            if not depth:
                break
            tokens.append(token)
        return tokens

    def argument(self) -> list[str]:
        """Take a group without its braces, or else one command or character."""
        self.skip_spaces()
        token = self.take()
        if token == "{":
            return self.until("}", "{")
        if token.isalnum() and len(token) > 1:
            self.put_back([token[1:]])
            return [token[0]]
        return [token] if token else []

    def option(self, brackets: str = "[]") -> list[str] | None:
        """Take an argument in square brackets, if one follows and soon closes. An interval such as [0, 1) does not."""
        if self.peek() != brackets[0]:
            return None
        ahead = self._rest[-_LONGEST_OPTION:][::-1]
        depths = accumulate((token == brackets[0]) - (token == brackets[1]) for token in ahead)
        end = next((place for place, depth in enumerate(depths) if not depth), 0)
        if not end or PARAGRAPH in ahead[:end]:
            return None
        del self._rest[-end - 1 :]
        return ahead[1:end]

    def skip_options(self) -> None:
        while self.option() is not None:
            continue

    def skip(self, arguments: int) -> None:
        """Drop so many arguments, and the options before each."""
        for _ in range(arguments):
            self.skip_options()
            self.argument()


@dataclass(frozen=True)
class _Macro:
    body: list[str]
    arguments: int = 0
    default: list[str] | None = None  # of a first argument that is optional

    def applied(self, stream: Stream) -> list[str]:
        values = []
        if self.default is not None:
            given = stream.option()
            values.append(self.default if given is None else given)
        while len(values) < self.arguments:
            values.append(stream.argument())
        by_mark = {f"#{number}": value for number, value in enumerate(values, 1)}
        return [token for part in self.body for token in by_mark.get(part, [part])]


def expanded(source: str) -> list[str]:
    """A document's tokens without definitions and `\\iffalse` parts. A macro that calls itself is expanded once."""
    stream = Stream(tokenize(source))
    allowance = _GROWTH * len(stream) + 100_000
    macros: dict[str, _Macro] = {}
    active: list[tuple[str, int]] = []  # the macros being expanded, each with the length of the stream behind it
    tokens = []
    while stream:
        while active and len(stream) <= active[-1][1]:
            active.pop()
        token = stream.take()
        if token in macros:
            if sum(name == token for name, _ in active) > _nesting(macros[token], token) or len(active) > _DEEPEST:
                continue
            body = macros[token].applied(stream)
            allowance -= len(body) + 1
            if allowance < 0:
                raise UnreadableError("its macros expand without end; use the PDF that it makes")
            active.append((token, len(stream)))
            stream.put_back(body)
        elif token == "\\iffalse":
            _skip_branch(stream)
        elif not _define(token, stream, macros):
            tokens.append(token)
    _check_depth(tokens)
    return tokens


def _check_depth(tokens: list[str]) -> None:
    """Each level of groups is walked again, so depth costs time. TeX itself stops at 255."""
    steps = (token.startswith(("{", "\\begin{")) - token.startswith(("}", "\\end{")) for token in tokens)
    if max(accumulate(steps), default=0) > _DEEPEST_GROUP:
        raise UnreadableError("it is damaged, or nested too deeply")


def _nesting(macro: _Macro, name: str) -> int:
    """How often a macro may stand within itself: in its argument, as in `\\abs{\\abs{x}}`, but not in its body."""
    return 0 if name in macro.body else 4


def _define(token: str, stream: Stream, macros: dict[str, _Macro]) -> bool:
    """If this token starts a definition, take it from the stream."""
    if token in _OTHER_DEFINITIONS:
        stream.skip(_OTHER_DEFINITIONS[token])
        return True
    if token in _NEW_COMMANDS or token == "\\DeclareMathOperator":
        name = "".join(stream.argument()).strip()
        stream.skip_spaces()
        count, default = "".join(stream.option() or "0").strip(), stream.option()
        macro = _Macro(stream.argument(), int(count[0]) if count.isdecimal() else 0, default)
    elif token in _DEFS:
        name, marks = stream.take(), stream.until("{")
        macro = _Macro(stream.until("}", "{"), sum(mark.startswith("#") for mark in marks))
    elif token == "\\let":
        name, meaning = stream.take(), stream.argument()
        meaning = stream.argument() if meaning == ["="] else meaning
        macro = _Macro([] if meaning == ["\\iffalse"] else meaning)
    else:
        return False
    if name.startswith("\\") and not _STRUCTURE.match(name) and name != PARAGRAPH:
        macros[name] = macro
    return True


def _skip_branch(stream: Stream) -> None:
    """Drop all up to the `\\else` or the `\\fi` of the condition that was just taken."""
    depth = 1
    while depth and (token := stream.take()):
        if token.startswith("\\if") and token not in ("\\iff", "\\ifthenelse"):
            depth += 1
        elif token == "\\fi" or (token == "\\else" and depth == 1):
            depth -= 1
