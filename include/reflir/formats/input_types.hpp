// The types of a model's inputs, from JSON.
#pragma once

#include <filesystem>
#include <reflir/ir/type.hpp>
#include <reflir/serial/file.hpp>
#include <string_view>

namespace reflir {

/// The types of a model's inputs, by name.
using InputTypes = Map<String, Type>;

/// Reads `{"x": {"dtype": "float32", "shape": [1, "n"]}, ...}`, keeping the order. A string is a named size, and a
/// null shape an unknown rank.
[[nodiscard]] REFLIR_TENSOR_API InputTypes ParseInputTypes(std::string_view text);

/// ParseInputTypes of a file.
[[nodiscard]] REFLIR_TENSOR_API InputTypes LoadInputTypes(const std::filesystem::path& path);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/formats/input_types.ipp>
#endif
