// An ONNX node on its way to the file.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/onnx/export/message.hpp>
#include <reflir/reflect/attrs.hpp>
#include <reflir/serial/json.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// An input or an output of a node. An absent one has an empty name.
struct Value {
  String name{};
  Type type{};
  NDArray constant{};
  /// True if ONNX's own shape inference may find other dimensions than `type` has, so the file must not state them.
  /// Every value that is computed from such a value has the flag too.
  bool has_ambiguous_shape = false;

  /// Null unless the rank is known.
  [[nodiscard]] const Array<Dim>* shape() const {
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    return tensor != nullptr && tensor->ranked ? &tensor->shape : nullptr;
  }
  /// Negative if it is unknown.
  [[nodiscard]] std::int64_t rank() const { return shape() != nullptr ? std::ssize(*shape()) : -1; }
  [[nodiscard]] DataType dtype() const {
    return type.as<TensorTypeNode>() != nullptr ? type.as<TensorTypeNode>()->dtype : DataType();
  }
};

struct OnnxNode {
  String op_type;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  /// An attribute at its default is left out.
  Map<String, Any> attrs{};
  String domain{};
  String name{};
  /// See OpaqueAttrs.
  Map<String, std::int64_t> attr_types{};
  std::map<String, std::vector<const Message*>> subgraphs{};
  /// More fields of the NodeProto, encoded.
  String notes{};
  Map<String, String> attribute_notes{};
  /// Attributes that are at their defaults but have a doc string. They are written if the opset has them.
  Map<String, Any> annotated_attrs{};
  /// See SourceNotes::even_splits.
  bool splits_evenly = false;

  [[nodiscard]] bool has_input(std::size_t index) const { return index < inputs.size() && !inputs[index].name.empty(); }
  template <class T>
  [[nodiscard]] T Attr(const char* key, T fallback) const {
    return AttrOr(attrs, key, std::move(fallback));
  }
};

enum class Defaults : bool { kKnownToReader, kStated };

/// Returns the fields of an attribute struct that must be written. With Defaults::kStated that includes those at their
/// defaults, except for an empty list, whose type is not known.
inline Map<String, Any> StatedAttrs(const ObjectRef& attrs, Defaults defaults = Defaults::kKnownToReader) {
  Map<String, Any> stated;
  if (!attrs.defined()) return stated;
  const FieldTable& fields = FieldsOf(attrs->GetTypeInfo());
  for (const FieldInfo& field : fields.stored()) {
    const Any value = field.type->get(field.In(attrs.get()));
    const Any usual = fields.DefaultOf(field);
    const bool lists = value.is<Array<Any>>() && usual.is<Array<Any>>();
    const bool same = lists ? value.cast<Array<Any>>() == usual.cast<Array<Any>>() : value == usual;
    const bool wanted = defaults == Defaults::kStated && !(lists && value.cast<Array<Any>>().empty());
    if (value.defined() && (field.options.required || !same || wanted)) stated.Set(field.name, value);
  }
  return stated;
}

/// AttributeProto's type number and field number, for one value and for a list.
struct AttributeKind {
  std::int64_t type;
  std::uint32_t field;
  std::int64_t list_type;
  std::uint32_t list_field;
};
inline constexpr AttributeKind kFloatAttribute{1, 2, 6, 7};
inline constexpr AttributeKind kIntAttribute{2, 3, 7, 8};
inline constexpr AttributeKind kStringAttribute{3, 4, 8, 9};
inline constexpr AttributeKind kTensorAttribute{4, 5, 9, 10};
inline constexpr AttributeKind kGraphAttribute{5, 6, 10, 11};
inline constexpr AttributeKind kSparseAttribute{11, 22, 12, 23};
inline constexpr AttributeKind kTypeAttribute{13, 14, 14, 15};

/// `declared` is the type number that the source file gave, or 0.
inline const AttributeKind& KindOf(const Any& value, std::int64_t declared = 0) {
  if (value.kind() == Any::Kind::kFloat) return kFloatAttribute;
  if (value.defined() && value.object() == nullptr) return kIntAttribute;
  const bool sparse = declared == kSparseAttribute.type || declared == kSparseAttribute.list_type;
  if (value.as<NDArrayNode>() != nullptr) return sparse ? kSparseAttribute : kTensorAttribute;
  return value.as<TypeNode>() != nullptr ? kTypeAttribute : kStringAttribute;
}

/// A value for which ONNX has no form, such as a nested Caffe2 net, becomes a string in our JSON format.
inline void AddAttributeValue(Message& message, std::uint32_t field, const AttributeKind& kind, const Any& value) {
  if (&kind == &kFloatAttribute) {
    message.Float(field, value.cast<float>());
  } else if (&kind == &kIntAttribute) {
    message.Int(
        field, value.is<DataType>() ? DataTypeToOnnx(value.cast<DataType>()) : static_cast<std::int64_t>(value.bits()));
  } else if (&kind == &kTensorAttribute) {
    message.Child(field, TensorMessage(value.cast<NDArray>()));
  } else if (&kind == &kSparseAttribute) {
    message.Child(field, SparseTensorMessage(value.cast<NDArray>()));
  } else if (&kind == &kTypeAttribute) {
    message.Child(field, TypeMessage(value.cast<Type>()));
  } else {
    message.Text(field, value.is<String>() ? value.cast<std::string>() : SaveJSON(value.cast<ObjectRef>()));
  }
}

inline Message AttributeMessage(const String& name, const Any& value, std::int64_t declared) {
  Message message;
  message.Text(1, name);
  const ArrayNode* list = value.as<ArrayNode>();
  if (list == nullptr) {
    const AttributeKind& kind = KindOf(value, declared);
    AddAttributeValue(message, kind.field, kind, value);
    return std::move(message.Int(20, kind.type));
  }
  if (list->items.empty()) return std::move(message.Int(20, declared != 0 ? declared : kIntAttribute.list_type));
  const AttributeKind* kind = &KindOf(list->items[0], declared);
  for (const Any& item : list->items) {
    if (kind == &kIntAttribute && &KindOf(item) == &kFloatAttribute) kind = &kFloatAttribute;
    if (kind != &KindOf(item, declared) && (kind != &kFloatAttribute || &KindOf(item) != &kIntAttribute)) {
      throw TypeError("the attribute ", Quoted(name), " mixes values of different types");
    }
  }
  for (const Any& item : list->items) AddAttributeValue(message, kind->list_field, *kind, item);
  return std::move(message.Int(20, kind->list_type));
}

inline Message NodeMessage(const OnnxNode& node) {
  Message message;
  for (const Value& input : node.inputs) message.Text(1, input.name);
  for (const Value& output : node.outputs) message.Text(2, output.name);
  if (!node.name.empty()) message.Text(3, node.name);
  message.Text(4, node.op_type);
  const auto add = [&](const String& name, Message attribute) {
    if (node.attribute_notes.contains(name)) attribute.Text(13, node.attribute_notes[name]);
    message.Child(5, attribute);
  };
  for (const auto& [name, value] : node.attrs) {
    add(name, AttributeMessage(name, value, node.attr_types.Get(name).value_or(0)));
  }
  for (const auto& [name, graphs] : node.subgraphs) {
    const bool list = graphs.size() != 1 || node.attr_types.Get(name) == kGraphAttribute.list_type;
    Message attribute;
    attribute.Text(1, name).Int(20, list ? kGraphAttribute.list_type : kGraphAttribute.type);
    for (const Message* graph : graphs)
      attribute.Child(list ? kGraphAttribute.list_field : kGraphAttribute.field, *graph);
    add(name, std::move(attribute));
  }
  if (!node.domain.empty()) message.Text(7, node.domain);
  return std::move(message.Encoded(node.notes));
}

}  // namespace reflir::detail::onnx_export
