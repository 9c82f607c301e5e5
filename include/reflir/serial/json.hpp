// Saving and loading any graph as JSON. docs/reference/file-formats.md specifies it.
#pragma once

#include <filesystem>
#include <reflir/impl/io/json_loader.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// A flat table with a line for each distinct node. The same graph always gives the same text. Caches are left out.
/// Throws a ValueError for a field outside its bounds, which no loader would accept.
template <class Late = void>
[[nodiscard]] std::string SaveJSON(const ObjectRef& root) {
  return detail::JsonWriter<Late>().Run(root.get(), detail::SaveChecks::kFields);
}

/// Every type in the text must be registered. Errors name the node, its line and the field.
template <class Late = void>
[[nodiscard]] ObjectRef LoadJSON(std::string_view text, const LoadOptions& options = {}) {
  if (text.starts_with("\x89RFL")) throw ValueError("this is a binary reflir file; read it with LoadBinary");
  return detail::JsonLoader<Late>(text, options).Run();
}

/// Replaces the file atomically. It throws, and leaves the file alone, for a node that its creator would refuse.
template <class Late = void>
void SaveJSONFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, detail::JsonWriter<Late>().Run(root.get(), detail::SaveChecks::kCreators));
}

/// LoadJSON of a file, whose path an error names.
template <class = void>
[[nodiscard]] ObjectRef LoadJSONFile(const std::filesystem::path& path, const LoadOptions& options = {}) {
  return detail::InFile(path, [&] { return LoadJSON(ReadFile(path).bytes, options); });
}

}  // namespace reflir
