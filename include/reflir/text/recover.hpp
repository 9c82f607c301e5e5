// Reading a text that may have syntax errors.
#pragma once

#include <reflir/source/diagnostics.hpp>
#include <reflir/text/parse.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// What ParseWithRecovery could read.
template <class T>
struct Recovered {
  /// It lacks the statements and declarations that have errors. It is null if the root itself could not be read.
  Ref<T> root;
  std::vector<Diagnostic> errors;
};

/// As ParseText, but after a syntax error it skips to the next item of a list of statements or declarations, and goes
/// on. That is a list with an item on each line, or with `;` between them. An error that only follows from an earlier
/// one is left out.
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
