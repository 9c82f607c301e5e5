// Reading any graph from text. docs/guides/text.md describes it.
#pragma once

#include <filesystem>
#include <reflir/algo/equal.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/source/format.hpp>
#include <reflir/text/custom.hpp>
#include <reflir/text/options.hpp>
#include <string_view>

namespace reflir {

/// Parses `text` as a node of this type or of a subtype. Throws a ParseError for an error in the text, a LimitError for
/// text beyond the options' limits, or a TypeError if the language has two forms that cannot be told apart.
REFLIR_API [[nodiscard]] ObjectRef ParseText(std::string_view text, const TypeInfo& type,
                                             const ParseOptions& options = {});

/// Parses `text` as a T.
///
///     const Ref<Expr> sum = ParseText<Expr>("x + 1", {.source = "sum.loops"});
///
/// If T is Object, the text has to name its own type. Text with a header does, and so does that from ToText of an
/// ObjectRef.
template <class T = Object>
[[nodiscard]] Ref<T> ParseText(std::string_view text, const ParseOptions& options = {}) {
  return Downcast<T>(ParseText(text, TypeInfoOf<T>(), options));
}

/// Reads a file and parses it as ParseText does. Spans and errors have the file's name, unless `options.source` gives
/// another.
template <class T = Object>
[[nodiscard]] Ref<T> LoadTextFile(const std::filesystem::path& path, ParseOptions options = {}) {
  if (options.source.empty()) options.source = path.string();
  return ParseText<T>(ReadFile(path).bytes, options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/parse.ipp>
#endif
