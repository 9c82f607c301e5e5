"""S-expressions as SMT-LIB, egglog and WebAssembly's text have them. `python sexpr.py FILE` prints the file."""

import sys
from pathlib import Path

import reflir

# The three escape a quote in different ways, so a string keeps its spelling. SMT-LIB's `""` joins two into one.
STRING = r'("([^"\\]|\\.)*")+'
LEXICON = reflir.Lexicon(
    line_comment=";",
    comment_start="(;",
    comment_end=";)",
    nested_comments=True,
    name="",
    integer="",
    real="",
    tokens={"atom": rf'\|[^|]*\||{STRING}|[^[:space:]()";]+'},
    string_quote="",
    parentheses=False,
    generic_forms=False,
)


@reflir.node("sexpr.Node", lexicon=LEXICON)
class Node(reflir.Object):
    pass


@reflir.node("sexpr.Term")
class Term(Node):
    pass


@reflir.node("sexpr.Atom", syntax="$spelling", token="atom")
class Atom(Term):
    spelling: str


@reflir.node("sexpr.List", syntax='($items*" ")')
class List(Term):
    items: list[Term]


@reflir.node("sexpr.File", syntax="\n$terms")
class File(Node):
    terms: list[Term]


def main() -> int:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        file = reflir.parse_text(Path(sys.argv[1]).read_bytes(), File, source=sys.argv[1])
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 1
    sys.stdout.buffer.write(f"{reflir.to_text(file, width=100)}\n".encode(errors="surrogateescape"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
