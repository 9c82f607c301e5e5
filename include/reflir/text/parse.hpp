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

/// The node of this type, or of a subtype, that `text` spells. Throws a ParseError, a LimitError for text beyond the
/// options' limits, or a TypeError if the language has two forms that cannot be told apart.
REFLIR_API [[nodiscard]] ObjectRef ParseText(std::string_view text, const TypeInfo& type,
                                             const ParseOptions& options = {});

/// Text that is to be an Object has to name its type, as that from ToText of an ObjectRef or with a header does.
template <class T = Object>
[[nodiscard]] Ref<T> ParseText(std::string_view text, const ParseOptions& options = {}) {
  return Downcast<T>(ParseText(text, TypeInfoOf<T>(), options));
}

/// The source is the file's name, unless the options give another.
template <class T = Object>
[[nodiscard]] Ref<T> LoadTextFile(const std::filesystem::path& path, ParseOptions options = {}) {
  if (options.source.empty()) options.source = path.string();
  return ParseText<T>(ReadFile(path).bytes, options);
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/parse.ipp>
#endif
