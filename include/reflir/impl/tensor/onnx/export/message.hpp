// Writing ONNX's protobuf messages. A tensor's elements stay where they are until the file is written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <reflir/algo/walk.hpp>
#include <reflir/ir/expr.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_export {

/// Each method appends one field, by its number in onnx.proto.
class Message {
 public:
  Message& Int(std::uint32_t field, std::int64_t value) {
    protozero::pbf_writer(text_).add_int64(field, value);
    return *this;
  }
  Message& Float(std::uint32_t field, float value) {
    protozero::pbf_writer(text_).add_float(field, value);
    return *this;
  }
  Message& Text(std::uint32_t field, std::string_view value) { return Header(field, value.size()).Encoded(value); }
  Message& Child(std::uint32_t field, const Message& child) { return Header(field, child.size()).Append(child); }
  Message& Elements(std::uint32_t field, const NDArray& tensor) {
    return Header(field, tensor->nbytes()).Encoded(tensor);
  }
  /// A StringStringEntryProto for each.
  Message& Entries(std::uint32_t field, const Map<String, String>& entries) {
    for (const auto& [key, value] : entries) Child(field, Message().Text(1, key).Text(2, value));
    return *this;
  }

  /// These append bytes as they are.
  Message& Encoded(std::string_view bytes) {
    text_ += bytes;
    return *this;
  }
  Message& Encoded(const NDArray& tensor) {
    tensors_.emplace_back(text_.size(), tensor);
    tensor_bytes_ += tensor->nbytes();
    return *this;
  }
  Message& Append(const Message& other) {
    for (const auto& [position, tensor] : other.tensors_) tensors_.emplace_back(text_.size() + position, tensor);
    tensor_bytes_ += other.tensor_bytes_;
    return Encoded(other.text_);
  }

  [[nodiscard]] std::size_t size() const { return text_.size() + tensor_bytes_; }

  [[nodiscard]] std::vector<std::string_view> chunks() const {
    std::vector<std::string_view> chunks;
    std::size_t done = 0;
    for (const auto& [position, tensor] : tensors_) {
      chunks.push_back(std::string_view(text_).substr(done, position - done));
      chunks.push_back(tensor->bytes());
      done = position;
    }
    chunks.push_back(std::string_view(text_).substr(done));
    return chunks;
  }

 private:
  Message& Header(std::uint32_t field, std::size_t length) {
    protozero::add_varint_to_buffer(&text_, field << 3 | 2);
    protozero::add_varint_to_buffer(&text_, length);
    return *this;
  }

  std::string text_;
  /// The tensors whose bytes are not copied, each with the offset in `text_` at which it is inserted.
  std::vector<std::pair<std::size_t, NDArray>> tensors_;  ///< Each with its place in the text.
  std::size_t tensor_bytes_ = 0;
};

/// The file beside a model that holds its larger initializers.
struct DataFile {
  std::string name;
  Message content{};
};

/// ONNX packs elements narrower than a byte, from the low bits up.
inline NDArray Packed(const NDArray& tensor) {
  const auto bits = static_cast<std::size_t>(tensor->dtype().bits());
  if (bits >= 8) return tensor;
  std::vector<std::uint8_t> bytes((tensor->size() * bits + 7) / 8);
  for (std::size_t i = 0; i < tensor->size(); ++i) {
    bytes[i * bits / 8] |= (static_cast<unsigned char>(tensor->bytes()[i]) & ((1U << bits) - 1)) << (i * bits % 8);
  }
  return NDArray::FromValues({std::ssize(bytes)}, bytes);
}

/// Small tensors stay in the model, where shape inference can read them.
inline constexpr std::size_t kLeastExternal = 1024;

/// Writes a TensorProto. If `external` is given, elements of at least `least` bytes go to that file.
inline Message TensorMessage(const NDArray& tensor, std::string_view name = {}, DataFile* external = nullptr,
                             std::size_t least = kLeastExternal) {
  Message message;
  for (const std::int64_t size : tensor->shape()) message.Int(1, size);
  message.Int(2, DataTypeToOnnx(tensor->dtype()));
  if (!name.empty()) message.Text(8, name);
  if (tensor->dtype().is_string()) {
    for (const String& text : tensor->values<String>()) message.Text(6, text);
    return message;
  }
  const NDArray packed = Packed(tensor);
  if (external == nullptr || packed->nbytes() < least) return std::move(message.Elements(9, packed));
  // A reader can map a tensor that starts on a page.
  const std::size_t alignment = packed->nbytes() < (1U << 20) ? NDArrayNode::kAlignment : 4096;
  external->content.Encoded(std::string(-external->content.size() % alignment, '\0'));
  message.Entries(13, {{"location", external->name},
                       {"offset", StrCat(external->content.size())},
                       {"length", StrCat(packed->nbytes())}});
  external->content.Encoded(packed);
  return std::move(message.Int(14, 1));
}

/// Writes a SparseTensorProto from the dense tensor that import made. It lists the elements that are not zero or empty.
inline Message SparseTensorMessage(const NDArray& tensor, std::string_view name = {}, std::string_view notes = {}) {
  const DataType dtype = tensor->dtype();
  std::vector<std::int64_t> indices;
  std::vector<String> strings;
  std::string numbers;
  for (std::size_t i = 0; i < tensor->size(); ++i) {
    const std::string_view bytes = tensor->bytes().substr(i * dtype.bytes(), dtype.bytes());
    if (dtype.is_string() ? tensor->values<String>()[i].empty()
                          : bytes.find_first_not_of('\0') == std::string_view::npos)
      continue;
    indices.push_back(static_cast<std::int64_t>(i));
    if (dtype.is_string()) {
      strings.push_back(tensor->values<String>()[i]);
    } else {
      numbers += bytes;
    }
  }
  const std::vector<std::int64_t> shape{std::ssize(indices)};
  Message message;
  message.Child(
      1, TensorMessage(
             dtype.is_string() ? NDArray::FromValues(shape, strings) : NDArray::FromBytes(shape, dtype, numbers), name)
             .Encoded(notes));
  message.Child(2, TensorMessage(NDArray::FromValues({std::ssize(indices)}, indices)));
  for (const std::int64_t size : tensor->shape()) message.Int(3, size);
  return message;
}

/// Writes one dimension. It is left unnamed unless it is a number, or a short expression in the model's own names.
inline Message DimMessage(const Dim& dim) {
  Message message;
  if (const std::int64_t* size = as_const_int(dim)) return std::move(message.Int(1, *size));
  int parts = 0;
  const bool nameable = Walk(dim, [&](const ObjectRef& part) {
    return IsFreshDim(part) || ++parts > 32 ? WalkAction::kStop : WalkAction::kContinue;
  });
  const DimVarNode* var = dim.as<DimVarNode>();
  if (nameable) message.Text(2, var != nullptr ? var->name.str() : Repr(dim));
  return message;
}

/// A TypeProto, which is empty if nothing is known.
inline Message TypeMessage(const Type& type) {
  Message message;
  if (const OpaqueTypeNode* opaque = type.as<OpaqueTypeNode>()) message.Encoded(opaque->encoded);
  if (const TensorTypeNode* tensor = type.as<TensorTypeNode>(); tensor != nullptr && !tensor->dtype.is_void()) {
    Message shape;
    for (const Dim& dim : tensor->shape) shape.Child(1, DimMessage(dim));
    Message fields;
    fields.Int(1, DataTypeToOnnx(tensor->dtype));
    message.Child(1, tensor->ranked ? fields.Child(2, shape) : fields);
  }
  return message;
}

}  // namespace reflir::detail::onnx_export
