// The types of a model's inputs, from JSON.
#pragma once

#include <filesystem>
#include <reflir/ir/type.hpp>
#include <reflir/serial/file.hpp>
#include <string_view>

namespace reflir {

/// The types of a model's inputs, by name.
using InputTypes = Map<String, Type>;

/// Parses JSON of the form `{"x": {"dtype": "float32", "shape": [1, "n"]}, ...}`, and keeps the order of the inputs. A
/// string in a shape is a named dimension, and a null shape means an unknown rank.
[[nodiscard]] REFLIR_TENSOR_API InputTypes ParseInputTypes(std::string_view text);

/// Reads a file and parses it with ParseInputTypes.
[[nodiscard]] REFLIR_TENSOR_API InputTypes LoadInputTypes(const std::filesystem::path& path);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(graph);
#else
#include <reflir/impl/tensor/formats/input_types.ipp>
#endif
