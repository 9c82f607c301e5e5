"""`reflir lsp`: the Language Server Protocol around reflir.editor."""

import logging
import re
import threading
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, Literal, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.io_ import StdoutWriter, run
from pygls.lsp.server import LanguageServer

from . import _core, format_text, get_class
from ._object import Object
from .editor import Document, Problem, Range, Symbol

_Handler = TypeVar("_Handler", bound=Callable[..., object])
_HANDLERS: list[tuple[str, object, Callable[..., object]]] = []
_COLUMNS: dict[object, Literal["characters", "utf16", "bytes"]] = {"utf-8": "bytes", "utf-32": "characters"}
_TOKEN_TYPES = ["comment", "keyword", "operator", "number", "string", "type", "variable", "function"]
_TOKEN_NUMBERS = {kind: i for i, kind in enumerate(_TOKEN_TYPES)} | {"name": _TOKEN_TYPES.index("variable")}
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_COMPLETION_KINDS = {"keyword": types.CompletionItemKind.Keyword, "function": types.CompletionItemKind.Function}
# Some editors show an escape, so a comma, and a dot or a colon that can begin no list and no link, go without.
_MARKUP = re.compile(r"[!-+\-/;-@\[-`{-~]|(?<=\d)\.|(?<=www)\.|:(?! )", re.IGNORECASE)
_DEEPEST_SYMBOL = 32  # Readers and writers of JSON recurse.


def _valid(text: str) -> str:
    """Replace each lone surrogate, which is no Unicode, by a character of the same width in every encoding."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def _range(at: Range) -> types.Range:
    return types.Range(types.Position(at.line, at.column), types.Position(at.end_line, at.end_column))


def _refusal(message: object) -> JsonRpcException:
    return JsonRpcException(_valid(str(message)), code=types.LSPErrorCodes.RequestFailed)


def _is_no_refusal(record: logging.LogRecord) -> bool:
    return not (record.exc_info and type(record.exc_info[1]) is JsonRpcException)


class _Server(LanguageServer):
    def __init__(self, root: type[Object] | None, allow_free_variables: bool, width: int) -> None:
        # The whole text is sent, because pygls would also count a form feed or U+2028 as the end of a line.
        super().__init__("reflir", _core.version, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.root, self.allow_free_variables, self.width = root, allow_free_variables, width
        self.texts: dict[str, str] = {}
        self.documents: dict[str, Document] = {}
        for method, options, handler in _HANDLERS:
            self.feature(method, options)(lambda params, handler=handler: self._answer(handler, params))

    def _answer(self, handler: Callable[..., object], params: object) -> object:
        try:
            return handler(self, params)
        except SystemExit as error:  # The language's own code must not end the server.
            raise _refusal(repr(error)) from error

    def root_of(self, text: str) -> type[Object]:
        return self.root or get_class(_core.root_key_of_text(text))

    def read(self, uri: str, only_scopes: bool = False) -> Document:
        if uri not in self.texts:
            raise _refusal(f"{uri} is not open")
        text = _valid(self.texts[uri])
        return Document(
            text,
            self.root_of(text),
            source=self.workspace.get_text_document(uri).path,
            columns=_COLUMNS.get(self.workspace.position_encoding, "utf16"),
            allow_free_variables=self.allow_free_variables,
            only_scopes=only_scopes,
        )

    def document(self, uri: str) -> Document:
        if uri not in self.documents:
            self.documents[uri] = self.read(uri)
        return self.documents[uri]

    def supports(self, *path: str) -> Any:
        found: object = self.client_capabilities.text_document
        for name in path:
            found = getattr(found, name, None)
        return found


def _handles(method: str, options: object = None) -> Callable[[_Handler], _Handler]:
    def note(handler: _Handler) -> _Handler:
        _HANDLERS.append((method, options, handler))
        return handler

    return note


def _diagnostic(problem: Problem, uri: str, has_related: bool) -> types.Diagnostic:
    messages = [_valid(note) for note, _ in problem.diagnostic.notes]
    related = [
        types.DiagnosticRelatedInformation(types.Location(uri, _range(at)), message)
        for message, at in zip(messages, problem.notes, strict=True)
    ]
    return types.Diagnostic(
        _range(problem.range),
        "\nnote: ".join([_valid(problem.diagnostic.message), *([] if has_related else messages)]),
        severity=_SEVERITIES[problem.diagnostic.severity],
        source="reflir",
        related_information=related if has_related and related else None,
    )


def _diagnostics(server: _Server, uri: str) -> list[types.Diagnostic]:
    """If a verifier raises, that is one diagnostic, and the scopes are still checked."""
    failures: dict[str, types.Diagnostic] = {}
    problems: list[Problem] = []
    for read in (server.document, lambda uri: server.read(uri, only_scopes=True)):
        try:
            problems = read(uri).problems()
            break
        except (Exception, SystemExit) as error:
            message = _valid(f"the language's own code raised {type(error).__name__}: {error}")
            failures[message] = types.Diagnostic(
                _range(Range(0, 0, 0, 0)), message, severity=_SEVERITIES["error"], source="reflir"
            )
    has_related = bool(server.supports("publish_diagnostics", "related_information"))
    return [*failures.values(), *(_diagnostic(one, uri, has_related) for one in problems)]


@_handles(types.TEXT_DOCUMENT_DID_OPEN)
@_handles(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(server: _Server, params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.texts[uri] = server.workspace.get_text_document(uri).source
    server.documents.pop(uri, None)
    found = types.PublishDiagnosticsParams(uri, _diagnostics(server, uri), params.text_document.version)
    server.text_document_publish_diagnostics(found)


@_handles(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(server: _Server, params: types.DidCloseTextDocumentParams) -> None:
    server.texts.pop(params.text_document.uri, None)
    server.documents.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


def _asked(server: _Server, params: Any) -> tuple[Document, int, int]:
    return server.document(params.text_document.uri), params.position.line, params.position.character


@_handles(types.TEXT_DOCUMENT_DEFINITION)
def _definition(server: _Server, params: types.DefinitionParams) -> types.Location | None:
    found = Document.definition_at(*_asked(server, params))
    return None if found is None else types.Location(params.text_document.uri, _range(found))


@_handles(types.TEXT_DOCUMENT_REFERENCES)
def _references(server: _Server, params: types.ReferenceParams) -> list[types.Location]:
    place = _asked(server, params)
    left_out = None if params.context.include_declaration else Document.definition_at(*place)
    found = Document.references_at(*place)
    return [types.Location(params.text_document.uri, _range(at)) for at in found if at != left_out]


@_handles(types.TEXT_DOCUMENT_RENAME)
def _rename(server: _Server, params: types.RenameParams) -> types.WorkspaceEdit:
    try:
        found = Document.rename(*_asked(server, params), params.new_name)
    except ValueError as error:
        raise _refusal(error) from None
    return types.WorkspaceEdit(
        {params.text_document.uri: [types.TextEdit(_range(at), params.new_name) for at in found]}
    )


@_handles(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["$", "%", "@"]))
def _completion(server: _Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    return [
        types.CompletionItem(
            label,
            kind=_COMPLETION_KINDS.get(kind, types.CompletionItemKind.Variable),
            text_edit=types.TextEdit(_range(at), label),
        )
        for label, kind, at in Document.complete(*_asked(server, params))
    ]


def _markdown(code: str, text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return f"{fence}\n{code}\n{fence}\n{escaped}" if code else escaped


@_handles(types.TEXT_DOCUMENT_HOVER)
def _hover(server: _Server, params: types.HoverParams) -> types.Hover | None:
    if (found := Document.hover_at(*_asked(server, params))) is None:
        return None
    content = types.MarkupContent(types.MarkupKind.Markdown, _markdown(found.code, found.text))
    if content.kind not in (server.supports("hover", "content_format") or [content.kind]):
        content = types.MarkupContent(types.MarkupKind.PlainText, f"{found.code}\n{found.text}".strip())
    return types.Hover(content, _range(found.range))


def _kind_of(symbol: Symbol) -> types.SymbolKind:
    return types.SymbolKind.Function if symbol.has_body else types.SymbolKind.Variable


def _nested(symbols: Iterable[Symbol]) -> list[types.DocumentSymbol]:
    levels: list[list[types.DocumentSymbol]] = [[]]
    for one in symbols:
        del levels[min(one.depth, _DEEPEST_SYMBOL) + 1 :]
        children: list[types.DocumentSymbol] = []
        at, name_at = _range(one.range), _range(one.name_range)
        levels[-1].append(types.DocumentSymbol(one.name, _kind_of(one), at, name_at, one.type_key, children=children))
        levels.append(children)
    return levels[0]


@_handles(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(
    server: _Server, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
    uri = params.text_document.uri
    symbols = server.document(uri).outline()
    if server.supports("document_symbol", "hierarchical_document_symbol_support"):
        return _nested(symbols)
    return [types.SymbolInformation(types.Location(uri, _range(one.range)), one.name, _kind_of(one)) for one in symbols]


@_handles(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(_TOKEN_TYPES, ["definition"]))
def _tokens(server: _Server, params: types.SemanticTokensParams) -> types.SemanticTokens:
    data: list[int] = []
    last_line = last_column = 0
    for (line, column, _, end), kind, is_definition in server.document(params.text_document.uri).tokens():
        step = column - last_column if line == last_line else column
        data += (line - last_line, step, end - column, _TOKEN_NUMBERS[kind], int(is_definition))
        last_line, last_column = line, column
    return types.SemanticTokens(data)


@_handles(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(server: _Server, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    """A syntax error is on show already, and a refusal would interrupt each save."""
    whole, text = server.document(params.text_document.uri).range, server.texts[params.text_document.uri]
    try:
        new = format_text(text, server.root_of(text), width=server.width) if _valid(text) == text else None
    except ValueError:
        return None
    return [] if new is None or new == text else [types.TextEdit(_range(whole), new)]


def serve(
    requests: BinaryIO, responses: BinaryIO, root: type[Object] | None, allow_free_variables: bool, width: int
) -> None:
    """Serve on this thread until the client says `exit`, which raises SystemExit, or closes the stream."""
    server = _Server(root, allow_free_variables, width)
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    server.protocol.set_writer(StdoutWriter(responses))
    run(threading.Event(), requests, server.protocol, error_handler=server.report_server_error)
