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

/// Returns the graph under `root` in the binary format. The same graph always gives the same bytes. Caches are left
/// out. Throws a ValueError for a field outside its bounds, which no loader would accept.
///
///     const std::string bytes = SaveBinary(term);
///     const Ref<Term> copy = Downcast<Term>(LoadBinary(bytes));
REFLIR_API [[nodiscard]] std::string SaveBinary(const ObjectRef& root);

/// Loads a graph that SaveBinary wrote, and copies its tensors out of `bytes`. Every type in it must be registered.
REFLIR_API [[nodiscard]] ObjectRef LoadBinary(std::string_view bytes, const LoadOptions& options = {});

/// Loads a graph without copying its tensors: they point into `file`, and keep it alive.
REFLIR_API [[nodiscard]] ObjectRef LoadBinary(const FileBytes& file, const LoadOptions& options = {});

/// Saves the graph to a file, which is replaced atomically. Tensors are written straight from their own memory. If a
/// type's creator would refuse one of the nodes, this throws and leaves the file alone.
REFLIR_API void SaveBinaryFile(const ObjectRef& root, const std::filesystem::path& path);

/// Loads a graph from a file. Unless `options.map_file` is set, the whole file is read, so nothing that happens to it
/// later changes the graph.
REFLIR_API [[nodiscard]] ObjectRef LoadBinaryFile(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/binary.ipp>
#endif
