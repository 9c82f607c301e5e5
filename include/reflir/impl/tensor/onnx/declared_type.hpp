// A TypeProto as its file wrote it.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ir/declared_types.hpp>
#include <reflir/impl/tensor/onnx/fields.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_import {

struct DeclaredType {
  struct Axis {
    std::optional<std::int64_t> size;
    std::string_view name;
    std::string_view denotation;

    explicit Axis(std::string_view encoded) {
      for (Fields field(encoded, "a shape"); field.Next();) {
        if (field.tag() == 1) size = field.Integer();
        if (field.tag() == 2) name = field.Bytes();
        if (field.tag() == 3) denotation = field.Bytes();
      }
    }

    /// Whether the dimension is written as -1, "None" or the like, which means that it is unknown.
    [[nodiscard]] bool is_placeholder() const { return size ? *size < 0 : !name.empty() && IsPlaceholderName(name); }
  };

  std::string_view denotation;
  /// The members below are set only for a tensor type.
  bool is_tensor = false;
  std::int64_t dtype = 0;
  bool ranked = false;
  std::vector<Axis> axes;

  explicit DeclaredType(std::string_view encoded) {
    for (Fields kind(encoded, "a type"); kind.Next();) {
      if (kind.tag() == 6) denotation = kind.Bytes();
      if (kind.tag() != 1) continue;
      is_tensor = true;
      for (Fields field(kind.Bytes(), "a type"); field.Next();) {
        if (field.tag() == 1) dtype = field.Integer();
        if (field.tag() == 2) ReadShape(field.Bytes());
      }
    }
  }

 private:
  void ReadShape(std::string_view encoded) {
    ranked = true;
    for (Fields dim(encoded, "a shape"); dim.Next();) {
      if (dim.tag() != 1) continue;
      CheckRank(axes.size() + 1);
      axes.emplace_back(dim.Bytes());
    }
  }
};

}  // namespace reflir::detail::onnx_import
