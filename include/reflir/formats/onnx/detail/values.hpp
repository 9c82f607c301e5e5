// Decoding ONNX's types and attribute values, and moving attributes into an operator's struct by reflection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/formats/onnx/detail/tensors.hpp>
#include <reflir/ir/op.hpp>
#include <reflir/reflect/attrs.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_import {

struct TypeOptions {
  /// Unnamed sizes are named after this value.
  std::string_view owner;
  /// Takes a negative size as an unnamed one, where the type is only a hint.
  bool lenient = false;
  std::size_t depth = 0;
};

inline Dim ReadDimension(std::string_view encoded, std::size_t axis, const TypeOptions& options) {
  for (Fields field(encoded, "a shape"); field.Next();) {
    if (field.tag() == 2 && !field.Bytes().empty() && field.Bytes() != "?") {
      CheckLimit(&Limits::max_size_name_bytes, field.Bytes().size(), "the name of a size is too long");
      return String(field.Bytes());
    }
    if (field.tag() != 1) continue;
    if (field.Integer() >= 0) return field.Integer();
    if (!options.lenient) {
      throw ValueError("axis ", axis, " has the negative size ", field.Integer(),
                       "; if it is dynamic, give the input's type in `inputs`");
    }
  }
  return FreshDim(options.owner, axis);
}

inline Type ReadTensorType(std::string_view encoded, const TypeOptions& options) {
  DataType dtype;
  std::optional<Array<Dim>> shape;
  std::vector<std::int64_t> sizes;
  for (Fields field(encoded, "a type"); field.Next();) {
    if (field.tag() == 1) dtype = DataTypeFromOnnx(field.Integer());
    if (field.tag() != 2) continue;
    shape.emplace();
    for (Fields dim(field.Bytes(), "a shape"); dim.Next();) {
      if (dim.tag() != 1) continue;
      CheckRank(shape->size() + 1);
      SpendSteps(1);
      const Dim size = ReadDimension(dim.Bytes(), shape->size(), options);
      if (const std::int64_t* number = as_const_int(size)) sizes.push_back(*number);
      shape->push_back(size);
    }
  }
  if (!shape) return dtype.is_void() ? nullptr : MakeUnrankedType(dtype);
  NDArrayNode::CountElements(sizes, DataType::UInt(8));  // It throws if their product overflows.
  return MakeTensorType(*shape, dtype);
}

/// Null for a type that says nothing.
inline Type ReadType(std::string_view encoded, TypeOptions options) {
  CheckLimit(&Limits::max_nesting, ++options.depth, "a type is nested too deep");
  for (Fields field(encoded, "a type"); field.Next();) {
    const auto inner = [&](std::uint32_t tag) {
      const Type type = ReadType(BytesField(field.Bytes(), tag, "a type"), {"", true, options.depth});
      return type.defined() ? Repr(type) : "unknown";
    };
    std::string name;
    switch (field.tag()) {
      case 1: return ReadTensorType(field.Bytes(), options);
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
      items.push_back(ReadType(field.Bytes(), {attribute.name, true}));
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

/// The operator's attribute struct with these fields, or null if the defaults will do.
inline ObjectRef MakeAttrs(const OpNode& op, std::span<const NamedValue> values) {
  if (op.attrs_type == nullptr) {
    if (values.empty()) return nullptr;
    throw AttributeError(op.name, " has no attribute ", Quoted(values[0].name));
  }
  NodeBuilder builder = NodeBuilder::Blank(*op.attrs_type);
  for (const NamedValue& named : values) {
    const FieldInfo& field = builder.table().Get(named.name);
    const bool flag = field.type->kind == FieldKind::kBool && named.value.kind() == Any::Kind::kInt;
    builder.Set(field, flag ? Any(named.value.bits() != 0) : named.value);
  }
  builder.CheckRequiredGiven();
  return builder.Finish();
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
