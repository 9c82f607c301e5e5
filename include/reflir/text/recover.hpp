// Reading a text that may have syntax errors.
#pragma once

#include <reflir/source/diagnostics.hpp>
#include <reflir/text/parse.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// The result of ParseWithRecovery: the graph that could be read, and the errors.
template <class T>
struct Recovered {
  /// The graph without the statements and declarations that have errors. It is null if the root itself could not be
  /// read.
  Ref<T> root;
  std::vector<Diagnostic> errors;
};

/// Parses as ParseText does, but collects syntax errors in place of throwing at the first.
///
///     const auto [root, errors] = ParseWithRecovery<loops::Func>("func f(a) { a[0] = ; a[1] = 1; }");
///     // `errors` has one item, and the body of `root` is `a[1] = 1;`.
///
/// After an error it skips to the next item of a list of statements or declarations. That is a list with an item on
/// each line, or with `;` between the items. An error that only follows from an earlier one is left out.
REFLIR_API [[nodiscard]] Recovered<Object> ParseWithRecovery(std::string_view text, const TypeInfo& type,
                                                             const ParseOptions& options = {});

template <class T = Object>
[[nodiscard]] Recovered<T> ParseWithRecovery(std::string_view text, const ParseOptions& options = {}) {
  Recovered<Object> read = ParseWithRecovery(text, TypeInfoOf<T>(), options);
  return {Downcast<T>(std::move(read.root)), std::move(read.errors)};
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/recover.ipp>
#endif
