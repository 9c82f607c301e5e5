// Printing and parsing the loop language, and a form with functions of its own.
#include <iostream>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>

#include "loops.hpp"

using namespace reflir;

namespace loops {

/// A bit pattern, such as `bits(x_x)` for 5.
struct Bits {
  std::uint32_t value = 0;
  REFLIR_DECLARE_NODE(Bits, "loops.Bits", Expr);
};

void PrintBits(const Bits& bits, TextPrinter& printer) {
  std::string digits;
  for (std::uint32_t rest = bits.value; rest != 0; rest /= 2) digits.insert(0, rest % 2 != 0 ? "x" : "_");
  printer.Text(digits + ")");
  printer.Cover("value");
}

void ParseBits(TextParser& parser) {
  std::uint32_t value = 0;
  if (!parser.Accept(")")) {
    for (const char digit : parser.Word()) value = 2 * value + (digit == 'x' ? 1 : 0);
    parser.Expect(")");
  }
  parser.Set("value", value);
}

REFLIR_REGISTER_SYNTAX(Bits, {{.syntax = {"bits("}, .print = &PrintBits, .parse = &ParseBits}});

}  // namespace loops

namespace {

void Expect(bool holds) {
  if (!holds) throw Error("an expectation failed");
}

void Run() {
  using namespace loops;
  const Ref<Stmt> loop = ParseText<Stmt>("for i in 0..n{b[i]=((a[i]+1))*2;}", {.source = "scale.loops"});
  Expect(ToText(loop) == "for i in 0..n {\n  b[i] = (a[i] + 1) * 2;\n}");
  std::cout << ToText(WithAttrs(loop, {{"parallel", true}})) << '\n';

  const Ref<Var> x = Make<Var>("x");
  const Ref<Expr> sum = ParseText<Expr>("x + bits(x_x)", {.variables = {{"x", x}}});
  Expect(StructuralEqual(sum, Make<Add>(x, Make<Bits>(5U))) && ToText(sum) == "x + bits(x_x)");

  try {
    static_cast<void>(ParseText<Stmt>("a[0] = 1 + ;", {.source = "bad.loops"}));
    Expect(false);
  } catch (const ParseError& error) {
    std::cout << error.what() << '\n';
  }
}

}  // namespace

int main() try { Run(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
