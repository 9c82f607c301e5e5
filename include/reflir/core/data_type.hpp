// The element type of a tensor or a scalar.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <reflir/core/error.hpp>
#include <reflir/fwd.hpp>
#include <string>
#include <string_view>

namespace reflir {

/// A kind of number, its width in bits, and a count of vector lanes. Names are those of NumPy and ml_dtypes, such as
/// "float32" and "float8_e4m3fn", with "x4" appended for four lanes. The default is "void": no type, or an unknown one.
///
///     DataType::Parse("int8x4") == DataType::Int(8, 4);  // True.
///     DataType::Of<float>().name();                      // "float32"
class DataType {
 public:
  /// The numbers below kString are DLPack's.
  enum class Code : std::uint8_t {
    kInt = 0,
    kUInt = 1,
    kFloat = 2,
    kHandle = 3,
    kBFloat = 4,
    kComplex = 5,
    kBool = 6,
    kFloat8E4M3FN = 10,
    kFloat8E4M3FNUZ = 11,
    kFloat8E5M2 = 12,
    kFloat8E5M2FNUZ = 13,
    kFloat8E8M0FNU = 14,
    kFloat4E2M1FN = 17,
    kString = 254,
    kVoid = 255,
  };

  constexpr DataType() = default;

  /// Throws a ValueError for a width that the code does not have.
  constexpr DataType(Code code, int bits, int lanes = 1)
      : code_(code), bits_(static_cast<std::uint8_t>(bits)), lanes_(static_cast<std::uint16_t>(lanes)) {
    const bool any_width = (code == Code::kInt || code == Code::kUInt) && bits >= 1 && bits <= 64;
    if (bits != bits_ || lanes != lanes_ || lanes < 1 || (!any_width && FixedName().empty())) {
      ThrowInvalid(code, bits, lanes);
    }
  }

  /// These make a type of one kind. Each throws a ValueError for a width that its kind does not have.
  static constexpr DataType Int(int bits, int lanes = 1) { return {Code::kInt, bits, lanes}; }
  static constexpr DataType UInt(int bits, int lanes = 1) { return {Code::kUInt, bits, lanes}; }
  static constexpr DataType Float(int bits, int lanes = 1) { return {Code::kFloat, bits, lanes}; }
  static constexpr DataType BFloat(int bits = 16, int lanes = 1) { return {Code::kBFloat, bits, lanes}; }
  static constexpr DataType Complex(int bits) { return {Code::kComplex, bits}; }
  static constexpr DataType Bool(int lanes = 1) { return {Code::kBool, 8, lanes}; }
  static constexpr DataType Handle() { return {Code::kHandle, 64}; }
  /// The type of a tensor whose elements are each a reflir::String.
  static constexpr DataType String() { return {Code::kString, 8 * sizeof(void*)}; }
  /// No type, or an unknown one.
  static constexpr DataType Void() { return {}; }

  /// The type whose elements are the C++ type T.
  template <class T>
  static constexpr DataType Of() {
    if constexpr (std::same_as<T, bool>) {
      return Bool();
    } else if constexpr (std::same_as<T, reflir::String>) {
      return String();
    } else if constexpr (std::is_integral_v<T>) {
      return {std::is_signed_v<T> ? Code::kInt : Code::kUInt, 8 * sizeof(T)};
    } else {
      static_assert(std::same_as<T, float> || std::same_as<T, double>,
                    "reflir: tensor elements are bool, integers, float, double or reflir::String");
      return Float(8 * sizeof(T));
    }
  }

  /// The inverse of `name()`. Throws a ValueError that suggests the nearest name.
  REFLIR_API static DataType Parse(std::string_view name);

  /// Returns the type's name, such as "float32" or "int8x4".
  REFLIR_API [[nodiscard]] std::string name() const;

  /// The kind, the width of one lane, and the number of lanes.
  [[nodiscard]] constexpr Code code() const { return code_; }
  [[nodiscard]] constexpr int bits() const { return bits_; }
  [[nodiscard]] constexpr int lanes() const { return lanes_; }
  /// The number of bytes that one element takes in a tensor. A lane narrower than a byte takes a whole byte.
  [[nodiscard]] constexpr std::size_t bytes() const { return (std::size_t{bits_} + 7) / 8 * lanes_; }

  /// These ask about the kind alone, whatever the width and lanes.
  [[nodiscard]] constexpr bool is_void() const { return code_ == Code::kVoid; }
  [[nodiscard]] constexpr bool is_bool() const { return code_ == Code::kBool; }
  [[nodiscard]] constexpr bool is_string() const { return code_ == Code::kString; }
  [[nodiscard]] constexpr bool is_int() const { return code_ == Code::kInt; }
  [[nodiscard]] constexpr bool is_uint() const { return code_ == Code::kUInt; }
  [[nodiscard]] constexpr bool is_integer() const { return is_int() || is_uint(); }
  /// Any real floating-point format.
  [[nodiscard]] constexpr bool is_float() const {
    return code_ == Code::kFloat || code_ == Code::kBFloat || (code_ > Code::kBool && code_ < Code::kString);
  }

  friend constexpr bool operator==(DataType, DataType) = default;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, DataType type) {
    return out << type.name();
  }

 private:
  struct Named {
    std::string_view name;
    Code code;
    int bits;
  };
  static constexpr std::array<Named, 16> kNamed{{
      {"float32", Code::kFloat, 32},
      {"float64", Code::kFloat, 64},
      {"float16", Code::kFloat, 16},
      {"bool", Code::kBool, 8},
      {"bfloat16", Code::kBFloat, 16},
      {"complex64", Code::kComplex, 64},
      {"complex128", Code::kComplex, 128},
      {"float8_e4m3fn", Code::kFloat8E4M3FN, 8},
      {"float8_e4m3fnuz", Code::kFloat8E4M3FNUZ, 8},
      {"float8_e5m2", Code::kFloat8E5M2, 8},
      {"float8_e5m2fnuz", Code::kFloat8E5M2FNUZ, 8},
      {"float8_e8m0fnu", Code::kFloat8E8M0FNU, 8},
      {"float4_e2m1fn", Code::kFloat4E2M1FN, 4},
      {"handle", Code::kHandle, 64},
      {"string", Code::kString, 8 * sizeof(void*)},
      {"void", Code::kVoid, 0},
  }};

  /// The name in kNamed, or "" for an integer type and for a width that the code does not have.
  [[nodiscard]] constexpr std::string_view FixedName() const {
    for (const Named& named : kNamed) {
      if (named.code == code_ && named.bits == bits_) return named.name;
    }
    return {};
  }

  /// Parses a decimal number. Returns 0 unless the whole text is one.
  static int Number(std::string_view text) {
    int number = 0;
    const char* end = text.data() + text.size();
    return std::from_chars(text.data(), end, number).ptr == end ? number : 0;
  }

  [[noreturn]] static void ThrowInvalid(Code code, int bits, int lanes) {
    throw ValueError("no dtype has code ", static_cast<int>(code), ", ", bits, " bits and ", lanes, " lanes");
  }

  Code code_ = Code::kVoid;
  std::uint8_t bits_ = 0;
  std::uint16_t lanes_ = 1;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/data_type.ipp>
#endif
