// Printing and parsing numbers, strings, dtypes and tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/io/base64.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/token_values.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace reflir::detail::text {

/// Returns the token that null, a bool or a number is written as.
inline TokenId TokenOf(const Any& value) {
  const bool is_negative = (value.bits() & kSignBit) != 0;
  switch (value.kind()) {
    case Any::Kind::kBool: return value.bits() != 0 ? kTrue : kFalse;
    case Any::Kind::kInt: return is_negative ? kNegativeInteger : kInteger;
    case Any::Kind::kUInt: return kInteger;
    case Any::Kind::kFloat:
      if (IsNan(value.cast<double>()) && !is_negative) return kNan;
      return is_negative ? kNegativeFloat : (value.bits() == kInfinityBits ? kInf : kFloat);
    default: return kNull;
  }
}

/// Returns the text of a scalar. `single` says that a float has 32 bits, and so needs fewer digits.
inline std::string SpellScalar(const Any& value, bool single) {
  return value.kind() == Any::Kind::kFloat ? SpellFloat(value.cast<double>(), single) : Brief(value);
}

/// Returns the text of a number for a Lexicon. If the Lexicon's numbers have no exponent, the digits are written out.
/// The result is empty for a float that is not finite.
inline std::string SpellNumber(const Any& value, bool single, const Vocabulary& vocabulary) {
  if (value.kind() != Any::Kind::kFloat) return Brief(value);
  if (!IsFinite(value.cast<double>())) return {};
  std::string text = SpellScalar(value, single);
  const std::size_t e = text.find('e');
  if (e == std::string::npos || vocabulary.Classify(text) != kOther) return text;
  const std::size_t sign = text[0] == '-' ? 1 : 0;
  const int exponent = std::atoi(text.c_str() + e + 1);  // NOLINT(cert-err34-c): the digits are our own.
  std::string digits = text.substr(sign, 1) + (e > sign + 1 ? text.substr(sign + 2, e - sign - 2) : "");
  if (exponent < 0) digits.insert(0, static_cast<std::size_t>(-exponent), '0');
  const std::size_t point = exponent < 0 ? 1 : static_cast<std::size_t>(exponent) + 1;
  digits.resize(Max(digits.size(), point + 1), '0');
  return text.substr(0, sign) + digits.insert(point, ".");
}

/// Returns `text` as a string or a character token of a Lexicon, or an empty string if the Lexicon cannot spell it.
inline std::string InQuotes(std::string_view text, TokenId id, const Lexicon& lexicon) {
  const char quote = id == kString ? lexicon.string_quote : lexicon.character_quote;
  if (quote == 0) return {};
  if (lexicon.escapes == Escapes::kBackslash) return Enquoted(text, quote);
  std::string quoted(1, quote);
  for (const char c : text) {
    if (lexicon.escapes == Escapes::kHex && (c < ' ' || c > '~' || c == quote || c == '\\')) {
      AppendHex(quoted += '\\', static_cast<unsigned char>(c), 2);
      continue;
    }
    if (c == quote ? lexicon.escapes == Escapes::kNone : (c == '\n' || c == '\r') && !lexicon.multiline_strings)
      return {};
    quoted.append(c == quote ? 2 : 1, c);
  }
  return quoted + quote;
}

/// Reads a number, a bool or a string. For any other token, the error says that `expected` was expected.
inline Any ReadLiteral(Lexer& lexer, bool as_float, std::string_view expected) {
  const Token token = lexer.token();
  std::string buffer;
  Any value = token.id == kTrue;
  if (token.is_number()) {
    value = NumberOf(lexer, token, as_float);
  } else if (token.id == kString) {
    value = TokenText(lexer, token.text, token.at, buffer);
  } else if (token.id != kTrue && token.id != kFalse) {
    lexer.Expected(expected);
  }
  lexer.Advance();
  return value;
}

inline DataType ReadDataType(Lexer& lexer) {
  const Token token = lexer.token();
  if (!token.is_word()) lexer.Expected("a dtype");
  lexer.Advance();
  return lexer.At(token.at, [&] { return DataType::Parse(token.text); });
}

/// Calls `visit` with a value of the C++ type for `dtype`. Returns false if text cannot list elements of that dtype.
template <class Visit>
bool WithElementType(DataType dtype, Visit visit) {
  const auto visit_if_same = [&]<class T>(const T& sample) {
    if (dtype != DataType::Of<T>()) return false;
    visit(sample);
    return true;
  };
  return [&](const auto&... sample) {
    return (visit_if_same(sample) || ...);
  }(0.0F, 0.0, false, std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, std::int32_t{}, std::uint32_t{},
         std::int64_t{}, std::uint64_t{}, String());
}

/// Returns the text of a tensor, such as `float32[2] [0.5, 1.0]`. A long tensor has its bytes in base64 instead, and so
/// has one with a NaN, whose exact bits may matter.
inline std::string SpellTensor(const NDArrayNode& array, std::size_t max_elements) {
  constexpr std::size_t kMostListed = 64;
  const std::string head = StrCat(array.dtype().name(), '[', StrJoin(array.shape()), "] ");
  if (array.size() > max_elements) return head + "...";
  std::string listed;
  bool is_exact = array.size() <= kMostListed || array.dtype().is_string();
  const char* separator = "";
  const auto add = [&](const Any& value, bool single) {
    is_exact = is_exact && !(value.is<double>() && IsNan(value.cast<double>()));
    AppendPieces(listed, {Exchange(separator, ", "), value.is<String>() ? Enquoted(value.cast<std::string_view>(), '"')
                                                                        : SpellScalar(value, single)});
  };
  const auto list = [&]<class T>(const T& /*sample*/) {
    const auto* elements = static_cast<const T*>(array.data());
    for (std::size_t i = 0; i < array.size(); ++i) add(elements[i], std::is_same_v<T, float>);
  };
  if (is_exact && WithElementType(array.dtype(), list) && is_exact) return StrCat(head, '[', listed, ']');
  return StrCat(head, '"', ToBase64(array.bytes()), '"');
}

/// Reads `[a, b]`, and calls `read_item()` for each item. A comma may trail.
template <class ReadItem>
void ReadBracketed(Lexer& lexer, ReadItem read_item) {
  lexer.Expect("[");
  while (!lexer.Accept("]")) {
    read_item();
    if (!lexer.Accept(",") && lexer.token().id != kCloseBracket) lexer.Expected("',' or ']'");
  }
}

template <class T>
void AppendElement(std::string& bytes, const Any& value) {
  const T element = value.cast<T>();
  bytes.append(reinterpret_cast<const char*>(&element), sizeof element);
}

/// Reads what SpellTensor writes.
inline NDArray ReadTensor(Lexer& lexer) {
  Position at = lexer.token().at;
  return lexer.At(at, [&] {
    const DataType dtype = ReadDataType(lexer);
    std::vector<std::int64_t> shape;
    ReadBracketed(lexer, [&] { shape.push_back(ReadLiteral(lexer, false, "a size").cast<std::int64_t>()); });
    const Token data = lexer.token();
    if (lexer.Accept("..."))
      lexer.Fail(data.at, "this tensor's elements were left out, so the text is only for reading");
    if (data.id == kString) {
      lexer.Advance();
      return NDArray::FromBytes(shape, dtype, FromBase64(data.text.substr(1, data.text.size() - 2)));
    }
    std::string bytes;
    std::vector<String> strings;
    void (*append)(std::string&, const Any&) = nullptr;
    const auto choose = [&]<class T>(const T& /*sample*/) {
      if constexpr (!std::is_same_v<T, String>) append = &AppendElement<T>;
    };
    if (!WithElementType(dtype, choose)) lexer.Expected(StrCat("the bytes of ", dtype.name(), " elements in base64"));
    ReadBracketed(lexer, [&] {
      at = lexer.token().at;
      const Any value = ReadLiteral(lexer, dtype.is_float(), "an element");
      append != nullptr ? append(bytes, value) : strings.push_back(value.cast<String>());
    });
    at = data.at;
    if (append == nullptr) return NDArray::FromValues(shape, strings);
    return NDArray::FromBytes(shape, dtype, bytes);
  });
}

}  // namespace reflir::detail::text
