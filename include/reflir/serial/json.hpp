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

/// Returns the graph under `root` as JSON: a flat table with a line for each distinct node. The same graph always gives
/// the same text. Caches are left out. Throws a ValueError for a field outside its bounds, which no loader would
/// accept.
///
///     const std::string text = SaveJSON(term);
///     const Ref<Term> copy = Downcast<Term>(LoadJSON(text));
REFLIR_API [[nodiscard]] std::string SaveJSON(const ObjectRef& root);

/// Loads a graph that SaveJSON wrote. Every type in the text must be registered. Errors name the node, its line and the
/// field.
REFLIR_API [[nodiscard]] ObjectRef LoadJSON(std::string_view text, const LoadOptions& options = {});

/// Saves the graph to a file, which is replaced atomically. If a type's creator would refuse one of the nodes, this
/// throws and leaves the file alone.
REFLIR_API void SaveJSONFile(const ObjectRef& root, const std::filesystem::path& path);

/// Reads a file and loads it with LoadJSON. The message of an error includes the path.
REFLIR_API [[nodiscard]] ObjectRef LoadJSONFile(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/io/json.ipp>
#endif
