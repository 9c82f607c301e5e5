// Decoding ONNX's tensors: raw, typed, packed, sparse and external.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/tensor/ir/allowance.hpp>
#include <reflir/impl/tensor/onnx/external.hpp>
#include <reflir/impl/tensor/onnx/proto.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/serial/file.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

static_assert(std::endian::native == std::endian::little, "reflir: ONNX import needs a little-endian machine");

class TensorReader {
 public:
  /// External data is looked for beside `model`, which is empty for a model that is not a file. If `content` has an
  /// owner, large tensors stay in it.
  TensorReader(std::filesystem::path model, const FileBytes& content, bool map_files)
      : model_(std::move(model)), owner_(content.owner), map_files_(map_files) {
    room_.Grant(kRoomPerByte * content.bytes.size());
  }

  /// The allowance for the bytes that the model may still expand to.
  [[nodiscard]] Allowance& room() { return room_; }

  /// Reads an initializer. Short ones that differ only in their names are decoded once. `name` must point into
  /// `encoded`.
  NDArray ReadInitializer(std::string_view encoded, std::string_view name) {
    if (encoded.size() - name.size() > kSmall) return Read(encoded);
    // The byte before the name is its length, or the end of that.
    key_.assign(encoded.data(), name.data() - 1).append(name.data() + name.size(), encoded.data() + encoded.size());
    key_ += static_cast<char>(name.data() - encoded.data());
    NDArray& known = short_initializers_[key_];
    if (!known.defined()) known = Read(encoded);
    return known;
  }

  NDArray Read(std::string_view encoded) {
    Tensor tensor = Parse(encoded);
    const DataType dtype = tensor.dtype;
    const std::size_t count = NDArrayNode::CountElements(tensor.shape, dtype);
    if (dtype.is_string()) {
      room_.Spend(kBytesPerString * tensor.strings.size());
      CheckLength(tensor, tensor.strings.size(), count, "strings");
      return NDArray::FromValues(std::move(tensor.shape), tensor.strings);
    }
    const std::size_t per_byte = dtype.bits() < 8 ? 8 / dtype.bits() : 1;
    const std::size_t length = (count * dtype.bytes() + per_byte - 1) / per_byte;
    FileBytes data{tensor.raw.empty() ? tensor.packed : tensor.raw, length >= kLeastBorrowed ? owner_ : nullptr};
    if (tensor.is_external) {
      data = External(tensor.external, length);
    } else if (data.bytes.empty()) {
      // Each integer holds one element's bits, or one byte of packed ones.
      for (const std::int64_t integer : tensor.integers) {
        const std::int64_t bits = dtype.is_bool() && integer != 0 ? 1 : integer;
        tensor.typed.append(reinterpret_cast<const char*>(&bits), std::min(dtype.bytes(), sizeof bits));
      }
      data = {tensor.typed, nullptr};
    }
    CheckLength(tensor, data.bytes.size(), length, "bytes");
    room_.Spend(count * dtype.bytes());
    if (per_byte > 1) return Unpack(std::move(tensor.shape), dtype, data);
    return data.owner ? NDArray::Borrow(std::move(tensor.shape), dtype, data.bytes, data.owner)
                      : Copy(std::move(tensor.shape), dtype, data.bytes);
  }

  /// Copies the bytes into a tensor. Small tensors share blocks of memory, since a model may have thousands of them.
  NDArray Copy(std::vector<std::int64_t> shape, DataType dtype, std::string_view bytes) {
    if (bytes.size() > kSmall) return NDArray::FromBytes(std::move(shape), dtype, bytes);
    const FileBytes copy = Pooled(bytes);
    return NDArray::Borrow(std::move(shape), dtype, copy.bytes, copy.owner);
  }

  /// Reads a SparseTensorProto as a dense tensor.
  NDArray ReadSparse(std::string_view encoded) {
    std::vector<std::int64_t> shape;
    for (Fields field(encoded, "a sparse tensor"); field.Next();) {
      if (field.tag() == 3) field.AddIntegers(shape);
    }
    CheckRank(shape.size());
    const NDArray values = Read(BytesField(encoded, 1, "a sparse tensor"));
    const DataType dtype = values->dtype();
    const std::size_t count = NDArrayNode::CountElements(shape, dtype);
    room_.Spend(count * dtype.bytes());
    NDArray dense = NDArray::Zeros(shape, dtype);
    if (values->size() == 0) return dense;
    const NDArray indices = Read(BytesField(encoded, 2, "a sparse tensor"));
    if (indices->ndim() == 1) shape = {static_cast<std::int64_t>(count)};
    if (indices->size() != values->size() * shape.size()) {
      throw ValueError("a sparse tensor has ", values->size(), " values but indices of shape [",
                       StrJoin(indices->shape()), "]");
    }
    auto index = indices->values<std::int64_t>().begin();
    for (std::size_t i = 0; i < values->size(); ++i) {
      std::size_t position = 0;
      for (const std::int64_t size : shape) {
        if (*index < 0 || *index >= size)
          throw ValueError("the sparse index ", *index, " is out of range for the size ", size);
        position = position * size + *index++;
      }
      if (dtype.is_string()) {
        dense.mutable_values<String>()[position] = values->values<String>()[i];
      } else {
        values->bytes().copy(static_cast<char*>(dense.mutable_data()) + position * dtype.bytes(), dtype.bytes(),
                             i * dtype.bytes());
      }
    }
    return dense;
  }

 private:
  static constexpr std::size_t kSmall = 64;
  static constexpr std::size_t kLeastBorrowed = 1024;
  static constexpr std::size_t kRoomPerByte = 64;
  static constexpr std::size_t kBytesPerString = 32;

  struct Tensor {
    std::vector<std::int64_t> shape;
    DataType dtype;
    std::string_view raw;
    /// Floats are in `packed` if one field holds them all, and otherwise in `typed`.
    std::string_view packed;
    std::string typed;
    std::vector<std::int64_t> integers;
    std::vector<String> strings;
    Properties external;
    bool is_external = false;
  };

  static Tensor Parse(std::string_view encoded) {
    Tensor tensor;
    std::uint32_t list = 0;
    for (Fields field(encoded, "a tensor"); field.Next();) {
      switch (field.tag()) {
        case 1: field.AddIntegers(tensor.shape); break;
        case 2: tensor.dtype = DataTypeFromOnnx(field.Integer()); break;
        case 3: throw ValueError("a tensor in segments is not supported");
        case 4:
        case 10: tensor.typed += std::exchange(tensor.packed, field.Fixed((list = field.tag()) == 4 ? 4 : 8)); break;
        case 5:
        case 7:
        case 11:
          list = field.tag();
          field.AddIntegers(tensor.integers);
          break;
        case 6: tensor.strings.emplace_back(field.Bytes()); break;
        case 9: tensor.raw = field.Bytes(); break;
        case 13: tensor.external.push_back(ParseProperty(field.Bytes())); break;
        case 14: tensor.is_external = field.Integer() == 1; break;
        default: break;
      }
    }
    CheckRank(tensor.shape.size());
    if (!tensor.typed.empty() || !tensor.integers.empty()) tensor.typed += std::exchange(tensor.packed, {});
    const DataType dtype = tensor.dtype;
    const bool floats = dtype == DataType::Float(32) || dtype == DataType::Complex(64);
    const bool doubles = dtype == DataType::Float(64) || dtype == DataType::Complex(128);
    if (list != 0 && tensor.raw.empty() && (floats != (list == 4) || doubles != (list == 10))) {
      throw ValueError("a tensor of ", dtype.name(), " has its elements in the field for another dtype");
    }
    return tensor;
  }

  static void CheckLength(const Tensor& tensor, std::size_t found, std::size_t needed, std::string_view unit) {
    if (found == needed) return;
    throw ValueError("a ", tensor.dtype.name(), " tensor of shape [", StrJoin(tensor.shape), "] needs ", needed, ' ',
                     unit, " but has ", found);
  }

  FileBytes Pooled(std::string_view bytes) {
    if (!pool_ || pool_used_ + kSmall / 8 > pool_->size()) {
      pool_ = std::make_shared<Pool>();
      pool_used_ = 0;
    }
    char* copy = reinterpret_cast<char*>(pool_->data() + pool_used_);
    pool_used_ += (bytes.copy(copy, bytes.size()) + 7) / 8;
    return {{copy, bytes.size()}, pool_};
  }

  /// Unpacks elements narrower than a byte into the low bits of one byte each. If the data has an owner that keeps it
  /// alive, this is deferred until the tensor is first used.
  static NDArray Unpack(std::vector<std::int64_t> shape, DataType dtype, const FileBytes& packed) {
    const auto bits = static_cast<std::size_t>(dtype.bits());
    const auto unpack = [packed, bits, count = NDArrayNode::CountElements(shape, dtype)](void* elements) {
      for (std::size_t i = 0; i < count; ++i) {
        static_cast<unsigned char*>(elements)[i] =
            (static_cast<unsigned char>(packed.bytes[i * bits / 8]) >> (i * bits % 8)) & ((1U << bits) - 1);
      }
    };
    if (packed.owner != nullptr) return NDArray::Deferred(std::move(shape), dtype, unpack);
    NDArray array = NDArray::Empty(std::move(shape), dtype);
    unpack(array.mutable_data());
    return array;
  }

  FileBytes External(const Properties& properties, std::size_t needed) {
    std::string_view location;
    std::size_t offset = 0;
    std::size_t length = needed;
    for (const auto& [key, text] : properties) {
      if (key == "location") location = text;
      if (key != "offset" && key != "length") continue;
      const char* end = text.data() + text.size();
      const auto result = std::from_chars(text.data(), end, key == "offset" ? offset : length);
      if (result.ec != std::errc() || result.ptr != end) {
        throw ValueError("the external data's ", key, " is ", Quoted(text), ", not a number of bytes");
      }
    }
    if (location.empty()) throw ValueError("the external data has no location");
    auto file = files_.find(location);
    if (file == files_.end()) file = files_.emplace(location, Opened(FindExternalData(model_, location))).first;
    const std::string_view all = file->second.bytes;
    if (offset > all.size() || length > all.size() - offset) {
      throw ValueError("the external data is ", length, " bytes from offset ", offset, ", but ", Quoted(location),
                       " has only ", all.size());
    }
    return {all.substr(offset, length), file->second.owner};
  }

  /// Opens a file of external data once. Many locations can name one file, which must add to the allowance only once.
  FileBytes Opened(const std::filesystem::path& path) {
    FileBytes& file = opened_[path];
    if (file.owner == nullptr) {
      file = map_files_ ? MapFile(path) : ReadFile(path);
      InFile(path, [&] { TextSource::RefuseLfsPointer(file.bytes); });
      room_.Grant(kRoomPerByte * file.bytes.size());
    }
    return file;
  }

  using Pool = std::array<std::uint64_t, 512>;

  std::filesystem::path model_;
  std::shared_ptr<const void> owner_;
  bool map_files_;
  std::shared_ptr<Pool> pool_;
  std::size_t pool_used_ = 0;
  std::unordered_map<std::string, NDArray> short_initializers_;
  std::string key_;
  std::map<std::string_view, FileBytes> files_;
  std::map<std::filesystem::path, FileBytes> opened_;
  Allowance room_{&Limits::max_expanded_bytes, "the model's sparse tensors, functions and loops are too large"};
};

}  // namespace reflir::detail::onnx_import
