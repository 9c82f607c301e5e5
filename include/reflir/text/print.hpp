// Writing any graph as text. docs/guides/text.md describes it.
#pragma once

#include <filesystem>
#include <reflir/algo/equal.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/source/format.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/options.hpp>
#include <string>

namespace reflir {

/// Prints a graph as text in the language of `type`. Given the same type, ParseText makes an equal graph from the text,
/// and that graph prints as the same text. Throws a TypeError if the language has two forms that cannot be told apart,
/// or for a node that could not be saved either.
REFLIR_API [[nodiscard]] std::string ToText(const ObjectRef& root, const TypeInfo& type,
                                            const TextOptions& options = {});

/// Prints a graph whose handle does not tell its language, such as an ObjectRef or a container. The text then names the
/// language itself, as in `#as("loops.Expr", a + b)`.
REFLIR_API [[nodiscard]] std::string ToText(const ObjectRef& root, const TextOptions& options = {});

/// Prints a graph in the language of T.
///
///     ToText(ParseText<Expr>("((x+1))*2"));  // "(x + 1) * 2"
template <class T>
[[nodiscard]] std::string ToText(const Ref<T>& root, const TextOptions& options = {}) {
  return ToText(root, TypeInfoOf<T>(), options);
}

/// Writes a graph to a text file, which it replaces atomically. The text has a header, and keeps the name of every
/// variable.
REFLIR_API void SaveTextFile(const ObjectRef& root, const std::filesystem::path& path);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/print.ipp>
#endif
