// A reader of Protocol Buffers' binary format, with the interface of TextProtoReader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <reflir/core/error.hpp>
#include <reflir/impl/tensor/formats/encoded_floats.hpp>
#include <reflir/ir/limits.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Wraps protozero in the interface that TextProtoReader describes. A field is a tag, which holds its number and its
/// wire type, and then a value. So the bytes 0A 01 78 are field 1, length-delimited, with the one byte "x".
///
/// This class checks each field's wire type, which protozero only asserts, and turns protozero's exceptions into
/// ValueErrors that give the byte offset.
class WireProtoReader {
 public:
  explicit WireProtoReader(std::string_view bytes)
      : start_(bytes.data()), field_(start_), in_(bytes.data(), bytes.size()) {}

  template <class ReadValue>
  void ReadFile(ReadValue read_value) {
    try {
      ReadFields(read_value);
    } catch (const protozero::end_of_buffer_exception&) {
      Fail(depth_ == 0 ? "this field runs past the end of the file, which may be truncated"
                       : "this field runs past the end of its message; the file is damaged");
    } catch (const protozero::exception& error) {
      Fail("the file is damaged: ", error.what());
    }
  }

  template <class ReadValue>
  void ReadMessage(ReadValue read_value) {
    Expect(Wire::length_delimited, "a message");
    const protozero::pbf_reader inner = in_.get_message();
    if (++depth_ > ValueOfLimit(&Limits::max_nesting))
      ThrowBeyond(&Limits::max_nesting, StrCat("byte ", field_ - start_, ": messages are nested too deep"));
    const protozero::pbf_reader outer = std::exchange(in_, inner);
    ReadFields(read_value);
    in_ = outer;
    --depth_;
  }

  [[nodiscard]] bool Is(std::string_view /*name*/, int number) const { return std::cmp_equal(in_.tag(), number); }
  [[nodiscard]] static std::int32_t line() { return 0; }

  std::string ReadString() { return Expect(Wire::length_delimited, "a string").get_string(); }
  std::int64_t ReadInteger() { return Expect(Wire::varint, "an integer").get_int64(); }
  std::int64_t ReadEnum(std::span<const std::string_view> /*names*/) { return ReadInteger(); }
  float ReadFloat() { return Expect(Wire::fixed32, "a float").get_float(); }
  double ReadDouble() { return Expect(Wire::fixed64, "a double").get_double(); }

  /// Appends the values of a repeated field, which may be packed into one field or written one to a field.
  void Append(std::vector<std::int64_t>& values) {
    if (IsPacked()) {
      AppendAll(values, in_.get_packed_int64());
    } else {
      values.push_back(ReadInteger());
    }
  }
  void Append(std::vector<float>& values) {
    if (IsPacked()) {
      AppendAll(values, in_.get_packed_float());
    } else {
      values.push_back(ReadFloat());
    }
  }
  void Append(std::vector<double>& values) {
    if (IsPacked()) {
      AppendAll(values, in_.get_packed_double());
    } else {
      values.push_back(ReadDouble());
    }
  }

  /// Consumes a run of at least 256 floats without copying it, and returns where it is. If the current field starts no
  /// such run, nothing is consumed and the count is 0. A run has one of two layouts:
  ///
  ///     tag length f f f ...     Packed in one field. The stride is 4.
  ///     tag f tag f tag f ...    One field for each float, with a tag of one byte. The stride is 5.
  EncodedFloats ReadFloatRun() {
    constexpr std::size_t kLeast = 256;
    protozero::pbf_reader ahead = in_;
    const protozero::data_view rest = IsPacked() ? ahead.get_view() : in_.data();
    EncodedFloats run{rest.data(), 0, sizeof(float)};
    if (IsPacked() && rest.size() % sizeof(float) == 0) {
      run.count = rest.size() / sizeof(float);
    } else if (in_.wire_type() == Wire::fixed32 && rest.data() == field_ + 1) {
      run.stride = 1 + sizeof(float);  // Each float has a tag of one byte before it.
      const std::size_t most = (rest.size() + 1) / run.stride;
      while (run.count < most && field_[run.count * run.stride] == *field_) ++run.count;
      const std::size_t length = run.count == 0 ? 0 : run.count * run.stride - 1;
      ahead = protozero::pbf_reader(rest.data() + length, rest.size() - length);
    }
    if (run.count < kLeast) return {};
    in_ = ahead;
    return run;
  }

  void Skip() { in_.skip(); }

  template <class... Pieces>
  [[noreturn]] void Fail(const Pieces&... pieces) const {
    throw ValueError("byte ", field_ - start_, ": ", pieces...);
  }

 private:
  using Wire = protozero::pbf_wire_type;

  template <class ReadValue>
  void ReadFields(ReadValue& read_value) {
    for (field_ = in_.data().data(); in_.next(); field_ = in_.data().data()) read_value();
  }

  protozero::pbf_reader& Expect(Wire wire, const char* what) {
    if (in_.wire_type() != wire) Fail("field ", in_.tag(), " should hold ", what, "; the file is damaged or foreign");
    return in_;
  }

  [[nodiscard]] bool IsPacked() const { return in_.wire_type() == Wire::length_delimited; }

  template <class T, class Range>
  static void AppendAll(std::vector<T>& values, const Range& packed) {
    for (const T value : packed) values.push_back(value);
  }

  const char* start_;         ///< The start of the file.
  const char* field_;         ///< The tag of the current field.
  protozero::pbf_reader in_;  ///< The unread part of the innermost open message.
  std::size_t depth_ = 0;
};

}  // namespace reflir::detail
