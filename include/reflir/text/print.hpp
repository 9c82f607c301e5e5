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

/// Text from which ParseText, given this type, makes an equal graph, and which that graph prints as again. Throws a
/// TypeError if the language has two forms that cannot be told apart, or for a node that could not be saved either.
REFLIR_API [[nodiscard]] std::string ToText(const ObjectRef& root, const TypeInfo& type,
                                            const TextOptions& options = {});

/// An ObjectRef or a container says nothing of its language, so its text does: `#as("loops.Expr", a + b)`.
REFLIR_API [[nodiscard]] std::string ToText(const ObjectRef& root, const TextOptions& options = {});

template <class T>
[[nodiscard]] std::string ToText(const Ref<T>& root, const TextOptions& options = {}) {
  return ToText(root, TypeInfoOf<T>(), options);
}

/// With a header, and with every name. Replaces the file atomically.
REFLIR_API void SaveTextFile(const ObjectRef& root, const std::filesystem::path& path);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/print.ipp>
#endif
