"""The tokens of a language that has its own."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

_CHOICES = {"escapes": ("backslash", "doubled", "none", "hex"), "keywords": ("reserved", "where_they_fit")}


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    """Defines the comments, names, numbers and strings of a language. The fields are those of C++'s `Lexicon`.

    Pass it to `node` for a base class that all the language's types share.

    `name`, `integer`, `real` and the values of `tokens` are POSIX extended regular expressions over bytes. For the
    first three, `None` keeps the default. An empty string means that the language has no such token, comment or quote.
    """

    line_comment: str = "//"
    comment_start: str = ""
    comment_end: str = ""
    nested_comments: bool = False
    name: str | None = None
    integer: str | None = None
    real: str | None = None
    tokens: Mapping[str, str] = field(default_factory=dict)
    string_quote: str = '"'
    character_quote: str = ""
    escapes: Literal["backslash", "doubled", "none", "hex"] = "backslash"
    multiline_strings: bool = False
    keywords: Literal["reserved", "where_they_fit"] = "reserved"
    parentheses: bool = True
    generic_forms: bool = True
    shadowing: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} is one of {', '.join(map(repr, choices))}, not {getattr(self, name)!r}")
        for quote in (self.string_quote, self.character_quote):
            if len(quote.encode()) > 1:
                raise ValueError(f"a quote is one ASCII character or none, not {quote!r}")


def described(lexicon: Lexicon | None) -> dict[str, object]:
    """Return what `_core.define_type` takes."""
    if lexicon is None:
        return {}
    return asdict(lexicon) | {name: choices.index(getattr(lexicon, name)) for name, choices in _CHOICES.items()}
