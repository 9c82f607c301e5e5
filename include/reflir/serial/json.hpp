// Saving and loading any graph as JSON. docs/reference/file-formats.md specifies it.
#pragma once

#include <filesystem>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/file.hpp>
#include <reflir/serial/load_options.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// A flat table with a line for each distinct node. The same graph always gives the same text. Caches are left out.
/// Throws a ValueError for a field outside its bounds, which no loader would accept.
REFLIR_API [[nodiscard]] std::string SaveJSON(const ObjectRef& root);

/// Every type in the text must be registered. Errors name the node, its line and the field.
REFLIR_API [[nodiscard]] ObjectRef LoadJSON(std::string_view text, const LoadOptions& options = {});

/// Replaces the file atomically. It throws, and leaves the file alone, for a node that its creator would refuse.
REFLIR_API void SaveJSONFile(const ObjectRef& root, const std::filesystem::path& path);

/// LoadJSON of a file, whose path an error names.
REFLIR_API [[nodiscard]] ObjectRef LoadJSONFile(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/json.ipp>
#endif
