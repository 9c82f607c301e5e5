// Saving and loading any graph in a compact, checksummed form. docs/reference/file-formats.md specifies it.
#pragma once

#include <filesystem>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// The same graph always gives the same bytes. Caches are left out. Throws a ValueError for a field outside its
/// bounds, which no loader would accept.
REFLIR_API [[nodiscard]] std::string SaveBinary(const ObjectRef& root);

/// Copies the tensors. Every type in the bytes must be registered.
REFLIR_API [[nodiscard]] ObjectRef LoadBinary(std::string_view bytes, const LoadOptions& options = {});

/// The tensors point into `file`, and keep it alive.
REFLIR_API [[nodiscard]] ObjectRef LoadBinary(const FileBytes& file, const LoadOptions& options = {});

/// Replaces the file atomically, and writes tensors straight from where they are. It throws, and leaves the file alone,
/// for a node that its creator would refuse.
REFLIR_API void SaveBinaryFile(const ObjectRef& root, const std::filesystem::path& path);

/// Reads the whole file, so nothing that happens to it later changes the graph, unless `options.map_file` is set.
REFLIR_API [[nodiscard]] ObjectRef LoadBinaryFile(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/binary.ipp>
#endif
