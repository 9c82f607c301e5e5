"""`reflir lsp`, through a real client."""

import json
import random
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, client_capabilities

from compiling import COMPILED, GCC, build, engines
from shared_data import ROOT

pytestmark = pytest.mark.asyncio

COMMAND = [sys.executable, "-m", "reflir", "lsp"]
TINY = ["--plugin", str(ROOT / "examples/tiny.py"), "--root", "tiny.Program"]
URI = "file:///a%20file"
DOCUMENT = types.TextDocumentIdentifier(URI)
TEXT = "fn f(a) {\n  let b = a + g(a);\n  return b;\n}\nfn g(a) {\n  return a;\n}\n"


def flat(at):
    return at.start.line, at.start.character, at.end.line, at.end.character


class Editor:
    def __init__(self, client, capabilities):
        self.client, self.capabilities, self.version = client, capabilities, 0

    async def type(self, text):
        """Return the range and the message of each diagnostic."""
        self.version += 1
        if self.version == 1:
            item = types.TextDocumentItem(URI, "any", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            document = types.VersionedTextDocumentIdentifier(self.version, URI)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))
        found = await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        assert found.version == self.version
        return [(flat(one.range), one.message) for one in found.diagnostics]

    async def ask(self, method, *place, **more):
        more |= {"position": types.Position(*place)} if place else {}
        params = types.METHOD_TO_TYPES[f"textDocument/{method}"][2](text_document=DOCUMENT, **more)
        return await self.client.protocol.send_request_async(f"textDocument/{method}", params)

    async def labels(self, *place):
        return [one.label for one in await self.ask("completion", *place)]

    async def format(self):
        return await self.ask("formatting", options=types.FormattingOptions(4, True))

    async def colours(self):
        data, kinds = (await self.ask("semanticTokens/full")).data, self.capabilities.semantic_tokens_provider
        return [(*data[i : i + 3], kinds.legend.token_types[data[i + 3]]) for i in range(0, len(data), 5)]


@asynccontextmanager
async def serving(*options, program="visual-studio-code", encodings=None):
    client = await ClientServerConfig(server_command=[*COMMAND, *map(str, options)]).start()
    capabilities = client_capabilities(program)
    if encodings is not None:
        capabilities.general = types.GeneralClientCapabilities(position_encodings=encodings)
    result = await client.initialize_session(types.InitializeParams(capabilities))
    try:
        yield Editor(client, result.capabilities)
    finally:
        await client.shutdown_session()
        await client.stop()


async def test_a_language_from_python():
    async with serving(*TINY, "--stdio") as editor:
        assert await editor.type(TEXT) == []
        assert flat((await editor.ask("definition", 1, 14)).range) == (4, 3, 4, 4)
        for with_definition, lines in ((True, [0, 1, 1]), (False, [1, 1])):
            found = await editor.ask("references", 1, 10, context=types.ReferenceContext(with_definition))
            assert [one.range.start.line for one in found] == lines
        edits = (await editor.ask("rename", 1, 6, new_name="sum")).changes[URI]
        assert [(flat(one.range), one.new_text) for one in edits] == [((1, 6, 1, 7), "sum"), ((2, 9, 2, 10), "sum")]
        with pytest.raises(JsonRpcException, match="'g' is taken"):
            await editor.ask("rename", 0, 5, new_name="g")
        outline = await editor.ask("documentSymbol")
        assert [(one.name, [inner.name for inner in one.children]) for one in outline] == [("f", ["b"]), ("g", [])]
        assert (await editor.ask("hover", 2, 9)).contents.value.startswith("```\nlet b = a + g(a);\n```\ntiny.Name")
        assert len(await editor.format()) == 0

        scopes, verified = sorted(await editor.type(TEXT.replace("a + g(a)", "c + g()")))
        assert scopes[0] == (1, 10, 1, 11) and "'c'" in scopes[1]
        assert verified == ((1, 14, 1, 17), "this call has 0 of 1 arguments")
        notes = [note for one in editor.client.diagnostics[URI] for note in one.related_information or []]
        assert [(note.message, note.location.range.start.line) for note in notes] == [("the function is here", 4)]

        broken = await editor.type(TEXT.replace("let b", "let").replace("return a;", "return a + "))
        assert [at[0] for at, _ in broken] == [1, 6]
        assert await editor.labels(5, 13) == ["a", "f", "g"]
        assert await editor.labels(5, 2) == ["let", "return"]
        assert await editor.format() is None

        editor.client.text_document_did_close(types.DidCloseTextDocumentParams(DOCUMENT))
        assert not (await editor.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)).diagnostics
        with pytest.raises(JsonRpcException, match="is not open"):
            await editor.ask("hover", 0, 0)


@pytest.fixture(scope="module")
def lox(tmp_path_factory):
    output = tmp_path_factory.mktemp("lox") / "liblox.so"
    build(GCC, [ROOT / "examples/lox/plugin.cpp"], output, "-fPIC", COMPILED, link=["-shared", *engines(GCC)])
    return ["--plugin", output, "--root", "lox.Program"]


@pytest.mark.slow
@pytest.mark.xdist_group("lox")
async def test_lox_from_a_plugin(lox):
    async with serving(*lox, program="neovim") as editor:
        assert await editor.type((ROOT / "examples/lox/sample.lox").read_text()) == []
        assert [one.name for one in await editor.ask("documentSymbol")] == ["Counter", "counter"]
        assert [at for at, _ in await editor.type("var = 1;\nprint 2;\nprint 1 + ;")] == [(0, 4, 0, 5), (2, 10, 2, 11)]
        assert await editor.labels(2, 10) == ["false", "nil", "super", "this", "true"]
        await editor.type("fun f(){// c\r\nprint(1);}")
        [edit] = await editor.format()
        assert (flat(edit.range), edit.new_text) == ((0, 0, 1, 10), "fun f() {  // c\r\n  print (1);\r\n}\r\n")
        assert await editor.colours() == [
            (0, 0, 3, "keyword"),
            (0, 4, 1, "function"),
            (0, 4, 4, "comment"),
            (1, 0, 5, "keyword"),
            (0, 6, 1, "number"),
        ]


@pytest.mark.slow
@pytest.mark.xdist_group("lox")
@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 16), ("utf-8", 21), ("utf-32", 15)])
async def test_positions(lox, encoding, column):
    async with serving(*lox, encodings=[encoding]) as editor:
        [(at, _)] = await editor.type('print "\f";\r\n\tprint "é😀\u2028x"  bad;')
        assert at == (1, column, 1, column + 3)


async def test_with_no_option_it_serves_rir():
    async with serving() as editor:
        assert await editor.type((ROOT / "tests/released/cde8795/onnx.rir").read_text()) == []
        text = "fn(%`a*_[x](y)<b>`: float32[2]) {\n  $r = Relu(%`a*_[x](y)<b>`);  // ```\n  return $r\n}"
        assert await editor.type(text) == []
        hover = (await editor.ask("hover", 2, 10)).contents.value
        assert hover == f"````\n{text.splitlines()[1].strip()}\n````\na label, in Function.body"
        assert [at[0] for at, _ in await editor.type("module {\n  +\n}")] == [1]


async def test_a_fields_doc_stays_text_in_a_hover(tmp_path):
    doc = 'value: int = field(doc="*a* <b> [c](d)\\n# www.e http://f")'
    (tmp_path / "doc.py").write_text((ROOT / "examples/tiny.py").read_text().replace("value: int", doc))
    async with serving("--plugin", tmp_path / "doc.py", "--root", "tiny.Expr") as editor:
        await editor.type("1")
        hover = (await editor.ask("hover", 0, 0)).contents.value
        assert hover == r"tiny.Number.value: \*a\* \<b\> \[c\]\(d\) \# www\.e http\:\/\/f"


async def test_no_text_ends_the_server():
    draw = random.Random(1)
    pieces = [*TEXT.split(" "), "\0", "\ud800", "\ufeff", "\r", '"', "`", "😀", "#", "$", "9" * 30, "\x85"]
    deep = "fn f() { return " + "(" * 100_000
    async with serving(*TINY) as editor:
        for text in ["", deep, *(" ".join(draw.choices(pieces, k=12)) for _ in range(40))]:
            await editor.type(text)
            place = draw.randrange(3), draw.randrange(20)
            for method in ("completion", "hover", "definition"):
                await editor.ask(method, *place)
            await editor.ask("documentSymbol"), await editor.colours(), await editor.format()
        assert await editor.type(TEXT) == []


@pytest.mark.slow
@pytest.mark.xdist_group("lox")
async def test_a_deep_outline_is_whole(lox):
    async with serving(*lox) as editor:
        await editor.type("fun f() {" * 2000 + "}" * 2000)
        count, pending = 0, list(await editor.ask("documentSymbol"))
        while pending:
            count, pending = count + 1, [*pending[1:], *pending[0].children]
        assert count == 2000


@pytest.mark.parametrize("action", ["1 / 0", "exit(3)"])
async def test_a_verifier_may_raise_and_print(tmp_path, action):
    source = (ROOT / "examples/tiny.py").read_text()
    line = "function = diagnostics.definition_of(self.callee)"
    (tmp_path / "loud.py").write_text(source.replace(line, f"print('a'); {action}") + "\nprint('b', flush=True)")
    async with serving("--plugin", tmp_path / "loud.py", "--root", "tiny.Program") as editor:
        raised, unbound = await editor.type(TEXT.replace("return b", "return c"))
        assert ("ZeroDivisionError" in raised[1] or "SystemExit" in raised[1]) and unbound[0] == (2, 9, 2, 10)
        assert (await editor.ask("definition", 1, 14)).range.start.line == 4


async def test_the_process():
    unknown = subprocess.run([*COMMAND, *TINY[:-1], "tiny.Progam"], capture_output=True, text=True, input="")
    assert unknown.returncode == 1 and "tiny.Program" in unknown.stderr
    assert subprocess.run(COMMAND, input=b"Content-Length: 1\r\n\r\n{", capture_output=True).returncode == 0
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}})
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        server.terminate()
        assert server.wait() == 128 + signal.SIGTERM
