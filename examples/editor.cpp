// Recovery, the formatter and an editor's questions, on the loop language.
#include <exception>
#include <iostream>
#include <reflir/text.hpp>
#include <reflir/text/document.hpp>

#include "loops.hpp"

int main() try {
  using namespace reflir;

  const auto [root, errors] = ParseWithRecovery<loops::Func>(
      "func f(a) {\n"
      "  a[0] = ;\n"
      "  a[1] = 1;\n"
      "  a[2] 2;\n"
      "}",
      {.source = "f.loops"});
  for (const Diagnostic& error : errors) std::cout << FormatDiagnostic(error) << '\n';
  std::cout << ToText(root) << '\n';

  std::cout << FormatText<loops::Func>("func f(a){a[0]=(01+2); // One.\n\n\na[1]=2;}");

  Document document("func f(a, n) { for i in 0..n { a[i] = i; } }", TypeInfoOf<loops::Func>());
  for (const TextRange& use : document.Rename({.line = 0, .column = 19}, "row")) std::cout << use.start.column << ' ';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
