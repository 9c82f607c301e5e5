// Defines what <reflir/formats/input_types.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <reflir/formats/input_types.hpp>
#include <reflir/impl/io/json_reader.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <string_view>
#include <utility>

namespace reflir {
namespace detail {

inline Dim ReadInputDim(JsonReader& json) {
  const std::size_t start = json.position();
  if (json.Peek() == JsonReader::Kind::kString) {
    const std::string_view name = json.ReadString();
    if (name.find_first_not_of("+-.0123456789 ") == std::string_view::npos) {
      json.FailAt(start, Quoted(name), " is no name for a size; write a number without quotes");
    }
    return String(name);
  }
  const std::int64_t size = json.Peek() == JsonReader::Kind::kNumber ? json.ReadInteger() : -1;
  if (size < 0) json.FailAt(start, "a size is a number from 0 up, or a name such as \"batch\"");
  return size;
}

inline Type ReadInputType(JsonReader& json) {
  const std::size_t start = json.position();
  std::optional<DataType> dtype;
  std::optional<Array<Dim>> shape;
  bool has_shape = false;
  json.ReadObject([&](std::string_view key) {
    const std::size_t value = json.position();
    if (key != "dtype" && key != "shape")
      json.FailAt(value, "unknown key ", Quoted(key), "; the keys are dtype and shape");
    if (key == "dtype" ? dtype.has_value() : std::exchange(has_shape, true))
      json.FailAt(value, "the key ", Quoted(key), " occurs twice");
    if (key == "dtype") {
      const std::string_view name = json.ReadString();
      try {
        dtype = DataType::Parse(name);
      } catch (const ValueError& error) {
        json.FailAt(value, error.what());
      }
    } else if (json.Peek() == JsonReader::Kind::kNull) {
      json.ReadNull();
    } else {
      shape.emplace();
      json.ReadArray([&] { shape->push_back(ReadInputDim(json)); });
    }
  });
  if (!dtype || !has_shape) json.FailAt(start, "it lacks its ", dtype ? "shape" : "dtype");
  return shape ? MakeTensorType(*shape, *dtype) : MakeUnrankedType(*dtype);
}

}  // namespace detail

REFLIR_TENSOR_API InputTypes ParseInputTypes(std::string_view text) {
  detail::JsonReader json(text);
  InputTypes types;
  json.ReadObject([&](std::string_view name) {
    if (types.contains(name)) json.FailAt(json.position(), "the input ", detail::Quoted(name), " occurs twice");
    try {
      types.Set(name, detail::ReadInputType(json));
    } catch (Error& error) {
      error.AddContext("input ", detail::Quoted(name));
      throw;
    }
  });
  json.ExpectEnd();
  return types;
}

REFLIR_TENSOR_API InputTypes LoadInputTypes(const std::filesystem::path& path) {
  return detail::InFile(path, [&] { return ParseInputTypes(ReadFile(path).bytes); });
}

}  // namespace reflir
