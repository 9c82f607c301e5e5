"""A small language with functions and scopes. `python tiny.py FILE --format` is a tool for it, and

    reflir lsp --plugin tiny.py --root tiny.Program

its language server.
"""

import sys

import reflir
from reflir import field, node


@node("tiny.Node", lexicon=reflir.Lexicon(line_comment="#", generic_forms=False))
class Node(reflir.Object):
    span: reflir.ir.Span | None = field(default=None, ignored=True, kw_only=True)


@node("tiny.Expr")
class Expr(Node):
    pass


@node("tiny.Name", kind="variable", syntax="$name")
class Name(Expr):
    name: str = field(ignored=True)


@node("tiny.Number", syntax="$value")
class Number(Expr):
    value: int


@node("tiny.Add", syntax="$a + $b", precedence=1)
class Add(Expr):
    a: Expr
    b: Expr


@node("tiny.Multiply", syntax="$a * $b", precedence=2)
class Multiply(Expr):
    a: Expr
    b: Expr


@node("tiny.Call", syntax="$callee($arguments)")
class Call(Expr):
    callee: Name
    arguments: list[Expr]

    def verify(self, diagnostics: reflir.Diagnostics) -> None:
        function = diagnostics.definition_of(self.callee)
        if isinstance(function, Function) and len(function.parameters) != len(self.arguments):
            message = f"this call has {len(self.arguments)} of {len(function.parameters)} arguments"
            diagnostics.error(message, notes=[("the function is here", function)])


@node("tiny.Statement")
class Statement(Node):
    pass


@node("tiny.Let", syntax="let $variable = $value;")
class Let(Statement):
    variable: Name = field(definition=True, reach="onwards")
    value: Expr


@node("tiny.Return", syntax="return $value;")
class Return(Statement):
    value: Expr


@node("tiny.Function", syntax="fn $name($parameters) { $body }")
class Function(Node):
    name: Name = field(symbol=True)
    parameters: list[Name] = field(definition=True, scope="body")
    body: list[Statement]


@node("tiny.Program", syntax="\n$functions")
class Program(Node):
    functions: list[Function]


if __name__ == "__main__":
    sys.exit(reflir.opt_main(Program))
