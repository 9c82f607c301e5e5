// Defines what <reflir/text/recover.hpp> declares.
#pragma once

#include <reflir/impl/text/syntax_tree.hpp>
#include <reflir/text/recover.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {

/// A text without errors is read only once, by the plain parser. The slower SyntaxTree is built only after an error.
REFLIR_ENGINE Recovered<Object> ParseWithRecovery(std::string_view text, const TypeInfo& type,
                                                  const ParseOptions& options) {
  using Tree = detail::text::SyntaxTree<Late>;
  Diagnostic first;
  try {
    return {ParseText(text, type, options), {}};
  } catch (const ParseError& error) {
    first = {Severity::kError, std::string(error.problem()), error.span()};
  }
  return detail::text::Grammar::Guarded([&] {
    const detail::TextSource source(text);
    Tree tree(source.text(), type, options, Tree::kErrors);
    if (tree.errors().empty()) tree.errors().push_back(std::move(first));
    return Recovered<Object>{tree.root, std::move(tree.errors())};
  });
}

}  // namespace reflir
