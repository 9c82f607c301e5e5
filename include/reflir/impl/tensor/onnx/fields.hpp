// Reading the fields of a protobuf message, with errors that say where the damage is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>
#include <reflir/core/error.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_import {

/// The fields of one message, in order. Damage throws a ValueError.
class Fields {
 public:
  Fields(std::string_view bytes, const char* message) : reader_(bytes.data(), bytes.size()), message_(message) {}

  bool Next() {
    try {
      start_ = reader_.data().data();
      if (!reader_.next()) return false;
      tag_ = reader_.tag();
      wire_ = reader_.wire_type();
      switch (wire_) {
        case protozero::pbf_wire_type::varint: number_ = reader_.get_uint64(); return true;
        case protozero::pbf_wire_type::length_delimited: {
          const protozero::data_view view = reader_.get_view();
          payload_ = {view.data(), view.size()};
          return true;
        }
        default: {
          const char* first = reader_.data().data();
          reader_.skip();
          payload_ = {first, reader_.data().data()};
          return true;
        }
      }
    } catch (const protozero::exception&) {
      Fail();
    }
  }

  [[nodiscard]] std::uint32_t tag() const { return tag_; }
  /// The whole field, with its tag.
  [[nodiscard]] std::string_view encoded() const { return {start_, reader_.data().data()}; }

  [[nodiscard]] std::int64_t Integer() const {
    if (wire_ != protozero::pbf_wire_type::varint) Fail();
    return static_cast<std::int64_t>(number_);
  }

  [[nodiscard]] std::string_view Bytes() const {
    if (wire_ != protozero::pbf_wire_type::length_delimited) Fail();
    return payload_;
  }

  /// The bytes of one fixed-width number, or of a packed list of them.
  [[nodiscard]] std::string_view Fixed(std::size_t width) const {
    if (wire_ == protozero::pbf_wire_type::varint || payload_.size() % width != 0) Fail();
    return payload_;
  }

  /// Appends one integer, or a packed list of them.
  void AddIntegers(std::vector<std::int64_t>& list) const {
    if (wire_ == protozero::pbf_wire_type::varint) return list.push_back(Integer());
    const char* end = Bytes().data() + Bytes().size();
    try {
      for (const char* next = payload_.data(); next != end;) {
        list.push_back(static_cast<std::int64_t>(protozero::decode_varint(&next, end)));
      }
    } catch (const protozero::exception&) {
      Fail();
    }
  }

 private:
  [[noreturn]] void Fail() const { throw ValueError("the file is truncated or damaged, inside ", message_); }

  protozero::pbf_reader reader_;
  const char* message_;
  const char* start_ = nullptr;
  std::uint32_t tag_ = 0;
  protozero::pbf_wire_type wire_ = protozero::pbf_wire_type::unknown;
  std::uint64_t number_ = 0;
  std::string_view payload_;
};

/// The last field with this tag, which is empty if there is none.
inline std::string_view BytesField(std::string_view encoded, std::uint32_t tag, const char* message) {
  std::string_view found;
  for (Fields field(encoded, message); field.Next();) {
    if (field.tag() == tag) found = field.Bytes();
  }
  return found;
}

}  // namespace reflir::detail::onnx_import
