// Decoding ONNX's types and attribute values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/formats/attrs.hpp>
#include <reflir/impl/tensor/onnx/declared_type.hpp>
#include <reflir/impl/tensor/onnx/tensors.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_import {

struct TypeOptions {
  /// Unnamed dimensions are named after this value.
  std::string_view owner;
  std::size_t depth = 0;
};

inline Type ReadTensorType(const DeclaredType& declared, std::string_view owner) {
  const DataType dtype = DataTypeFromOnnx(declared.dtype);
  if (!declared.ranked) return dtype.is_void() ? nullptr : MakeUnrankedType(dtype);
  SpendSteps(declared.axes.size());
  Array<Dim> shape;
  std::vector<std::int64_t> sizes;
  for (const DeclaredType::Axis& axis : declared.axes) {
    CheckLimit(&Limits::max_size_name_bytes, axis.name.size(), "the name of a size is too long");
    if (axis.is_placeholder() || (!axis.size && axis.name.empty())) {
      shape.push_back(FreshDim(owner, shape.size()));
    } else {
      shape.push_back(axis.size ? Dim(sizes.emplace_back(*axis.size)) : Dim(String(axis.name)));
    }
  }
  NDArrayNode::CountElements(sizes, DataType::UInt(8));  // This throws if the count overflows.
  return MakeTensorType(shape, dtype);
}

/// Decodes a TypeProto. Returns null if it gives no information.
inline Type ReadType(std::string_view encoded, TypeOptions options) {
  CheckLimit(&Limits::max_nesting, ++options.depth, "a type is nested too deep");
  for (Fields field(encoded, "a type"); field.Next();) {
    const auto inner = [&](std::uint32_t tag) {
      const Type type = ReadType(BytesField(field.Bytes(), tag, "a type"), {"", options.depth});
      return type.defined() ? Repr(type) : "unknown";
    };
    std::string name;
    switch (field.tag()) {
      case 1: return ReadTensorType(DeclaredType(encoded), options.owner);
      case 4: name = StrCat("sequence<", inner(1), '>'); break;
      case 5: name = StrCat("map<", inner(2), '>'); break;
      case 7: name = "opaque"; break;
      case 8: name = "sparse_tensor"; break;
      case 9: name = StrCat("optional<", inner(1), '>'); break;
      default: continue;
    }
    return Make<OpaqueTypeNode>(name, encoded);
  }
  return nullptr;
}

/// An int64, a double, a String, an NDArray or a Type, or an Array of one of them. Subgraphs are not values.
inline Any ReadAttribute(const Attribute& attribute, TensorReader& tensors) {
  using enum AttributeType;
  const AttributeType type = attribute.type;
  Array<Any> items;
  std::vector<std::int64_t> integers;
  for (Fields field(attribute.encoded, "an attribute"); field.Next();) {
    const auto holds = [&](AttributeType one, std::uint32_t one_tag, AttributeType many, std::uint32_t many_tag) {
      return (type == one && field.tag() == one_tag) || (type == many && field.tag() == many_tag);
    };
    if (holds(kInt, 3, kInts, 8)) {
      field.AddIntegers(integers);
    } else if (holds(kFloat, 2, kFloats, 7)) {
      for (std::string_view rest = field.Fixed(4); !rest.empty(); rest.remove_prefix(4))
        items.push_back(ReadAs<float>(rest.data()));
    } else if (holds(kString, 4, kStrings, 9)) {
      items.push_back(field.Bytes());
    } else if (holds(kTensor, 5, kTensors, 10)) {
      items.push_back(tensors.Read(field.Bytes()));
    } else if (holds(kSparseTensor, 22, kSparseTensors, 23)) {
      items.push_back(tensors.ReadSparse(field.Bytes()));
    } else if (holds(kType, 14, kTypes, 15)) {
      items.push_back(ReadType(field.Bytes(), {attribute.name}));
    }
  }
  constexpr std::size_t kBytesPerItem = 24;
  tensors.room().Spend(attribute.encoded.size() + kBytesPerItem * (items.size() + integers.size()));
  switch (type) {
    case kUndefined: throw ValueError("it has no known type");
    case kInt: return integers.empty() ? 0 : integers.back();
    case kInts: return Array<std::int64_t>(integers);
    case kFloat: return items.empty() ? Any(0.0) : items.back();
    case kString: return items.empty() ? Any("") : items.back();
    case kTensor:
    case kSparseTensor:
    case kType:
      if (items.empty()) throw ValueError("it has no value");
      return items.back();
    default: return items;
  }
}

/// What a Constant node holds, given its one attribute.
inline NDArray ConstantValue(const NamedValue& attribute) {
  const auto& [name, value] = attribute;
  if (name == "value" || name == "sparse_value") return value.cast<NDArray>();
  if (name == "value_int") return NDArray::Scalar(value.cast<std::int64_t>());
  if (name == "value_float") return NDArray::Scalar(value.cast<float>());
  if (name == "value_string") return NDArray::Scalar(value.cast<String>());
  const auto list = []<class T>(const std::vector<T>& items) {
    return NDArray::FromValues({std::ssize(items)}, items);
  };
  if (name == "value_ints") return list(value.cast<std::vector<std::int64_t>>());
  if (name == "value_floats") return list(value.cast<std::vector<float>>());
  if (name == "value_strings") return list(value.cast<std::vector<String>>());
  throw AttributeError("Constant has no attribute ", Quoted(name));
}

}  // namespace reflir::detail::onnx_import
