// Saving and loading any graph in a compact, checksummed form. docs/reference/file-formats.md specifies it.
#pragma once

#include <filesystem>
#include <reflir/impl/io/binary_loader.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// The same graph always gives the same bytes. Caches are left out. Throws a ValueError for a field outside its
/// bounds, which no loader would accept.
template <class Late = void>
[[nodiscard]] std::string SaveBinary(const ObjectRef& root) {
  return detail::BinaryWriter<Late>(root.get(), detail::SaveChecks::kFields).Take();
}

/// Copies the tensors. Every type in the bytes must be registered.
template <class Late = void>
[[nodiscard]] ObjectRef LoadBinary(std::string_view bytes, const LoadOptions& options = {}) {
  return detail::BinaryLoader<Late>(bytes, nullptr, options).Run();
}

/// The tensors point into `file`, and keep it alive.
template <class Late = void>
[[nodiscard]] ObjectRef LoadBinary(const FileBytes& file, const LoadOptions& options = {}) {
  return detail::BinaryLoader<Late>(file.bytes, file.owner, options).Run();
}

/// Replaces the file atomically, and writes tensors straight from where they are. It throws, and leaves the file alone,
/// for a node that its creator would refuse.
template <class Late = void>
void SaveBinaryFile(const ObjectRef& root, const std::filesystem::path& path) {
  WriteFile(path, detail::BinaryWriter<Late>(root.get(), detail::SaveChecks::kCreators).chunks());
}

/// Reads the whole file, so nothing that happens to it later changes the graph, unless `options.map_file` is set.
template <class = void>
[[nodiscard]] ObjectRef LoadBinaryFile(const std::filesystem::path& path, const LoadOptions& options = {}) {
  return detail::InFile(path, [&] { return LoadBinary(options.map_file ? MapFile(path) : ReadFile(path), options); });
}

}  // namespace reflir
