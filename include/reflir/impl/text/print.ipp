// Defines what <reflir/text/print.hpp> declares.
#pragma once

#include <filesystem>
#include <reflir/impl/text/printer.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/text/print.hpp>
#include <string>

namespace reflir {

REFLIR_ENGINE std::string ToText(const ObjectRef& root, const TypeInfo& type, const TextOptions& options) {
  if (root.defined() && !root->GetTypeInfo().IsSubtypeOf(type)) detail::ThrowWrongNode(type.key, root.get());
  return detail::text::Grammar::Guarded([&] { return detail::text::Print(root, type, options); });
}

REFLIR_ENGINE std::string ToText(const ObjectRef& root, const TextOptions& options) {
  return ToText(root, TypeInfoOf<Object>(), options);
}

REFLIR_ENGINE void SaveTextFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, ToText(root, {.keep_names = true, .header = true}));
}

}  // namespace reflir
