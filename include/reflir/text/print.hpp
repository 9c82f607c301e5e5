// Writing any graph as text. docs/guides/text.md describes it.
#pragma once

#include <filesystem>
#include <reflir/impl/text/form_writer.hpp>
#include <reflir/serial/file.hpp>
#include <string>

namespace reflir {

/// Text from which ParseText, given this type, makes an equal graph, and which that graph prints as again. Throws a
/// TypeError if the language has two forms that cannot be told apart, or for a node that could not be saved either.
[[nodiscard]] inline std::string ToText(const ObjectRef& root, const TypeInfo& type, const TextOptions& options = {}) {
  if (root.defined() && !root->GetTypeInfo().IsSubtypeOf(type)) detail::ThrowWrongNode(type.key, root.get());
  return detail::text::Grammar::Guarded([&] { return detail::text::Print(root, type, options); });
}

/// An ObjectRef or a container says nothing of its language, so its text does: `#as("loops.Expr", a + b)`.
[[nodiscard]] inline std::string ToText(const ObjectRef& root, const TextOptions& options = {}) {
  return ToText(root, TypeInfoOf<Object>(), options);
}

template <class T>
[[nodiscard]] std::string ToText(const Ref<T>& root, const TextOptions& options = {}) {
  return ToText(root, TypeInfoOf<T>(), options);
}

/// With a header, and with every name. Replaces the file atomically.
inline void SaveTextFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, ToText(root, {.keep_names = true, .header = true}));
}

}  // namespace reflir
