// A reader of Protocol Buffers' text format that needs no schema.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/tensor/formats/encoded_floats.hpp>
#include <reflir/ir/limits.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// A pull parser: the reader finds each field, and the caller's callback says what type the field has by the method
/// that it calls. The callback must consume exactly one value, if only with Skip. This reads `input: "x" type: "Relu"`:
///
///     in.ReadFile([&] {
///       if (in.Is("input", 1)) return op.inputs.push_back(in.ReadString());
///       if (in.Is("arg", 5)) return in.ReadMessage([&] { ... });
///       in.Skip();  // Called for `type`.
///     });
///
/// WireProtoReader has the same interface, so one template reads both formats. This reader scans characters directly,
/// without tokens, and recurses for nested messages up to max_nesting. Errors give the line and column.
class TextProtoReader {
 public:
  explicit TextProtoReader(std::string_view bytes) : source_(bytes), text_(source_.text()) {}

  /// Calls `read_value()` for each value of each top-level field. A list such as `ints: [1, 2]` counts as the field
  /// repeated.
  template <class ReadValue>
  void ReadFile(ReadValue read_value) {
    ReadFields(kEnd, read_value);
  }

  /// Like ReadFile, for the fields of the current value, which must be a message.
  template <class ReadValue>
  void ReadMessage(ReadValue read_value) {
    const char open = Next();
    if (open != '{' && open != '<') Unexpected("'{'");
    if (++depth_ > ValueOfLimit(&Limits::max_nesting))
      ThrowBeyond(&Limits::max_nesting, StrCat(source_.LineAndColumn(position_), ": messages are nested too deep"));
    ++position_;
    ReadFields(open == '{' ? '}' : '>', read_value);
    ++position_;
    --depth_;
  }

  /// Whether the current field has this name. The number is for WireProtoReader.
  [[nodiscard]] bool Is(std::string_view name, int /*number*/) const { return field_ == name; }

  /// The line of the current value. Lines are counted on from the previous call, so the total cost is linear.
  std::int32_t line() {
    for (; counted_ < position_; ++counted_) line_ += source_.EndsLine(counted_) ? 1 : 0;
    return line_;
  }

  std::string ReadString() {
    if (!IsQuote(Next())) Unexpected("a quoted string");
    std::string text;
    while (IsQuote(Next())) {  // Adjacent string literals are concatenated.
      const std::size_t start = position_;
      for (const char quote = text_[position_++]; Current() != quote;) {
        if (AtEnd() || source_.EndsLine(position_)) FailAt(start, "this string has no closing quote");
        if (Current() == '\\') {
          ReadEscape(text);
        } else {
          text.push_back(text_[position_++]);
        }
      }
      ++position_;
    }
    return text;
  }

  std::int64_t ReadInteger() {
    const bool negative = ReadSign();
    const std::size_t start = position_;
    std::string_view digits = ReadWord("an integer");
    const bool hex = digits.starts_with("0x") || digits.starts_with("0X");
    const int base = hex ? 16 : (digits[0] == '0' ? 8 : 10);
    digits.remove_prefix(hex ? 2 : 0);
    std::uint64_t magnitude = 0;
    const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, base);
    if (failure != std::errc{} || end != digits.data() + digits.size() || magnitude > kSignBit - (negative ? 0 : 1)) {
      FailAt(start, "expected a 64-bit integer for ", Quoted(field_), " but found ",
             Quoted(text_.substr(start, position_ - start)));
    }
    return static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  }

  float ReadFloat() { return Narrow(ReadDouble()); }

  double ReadDouble() {
    const std::uint64_t sign = ReadSign() ? kSignBit : 0;
    const std::size_t start = position_;
    std::string word(ReadWord("a number"));
    for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    if (word == "nan") return std::bit_cast<double>(kNanBits);
    if (word == "inf" || word == "infinity") return std::bit_cast<double>(sign | kInfinityBits);
    if (word.ends_with('f')) word.pop_back();
    const std::optional<double> value =
        word.find_first_not_of("0123456789.e+-") == std::string::npos ? ParseDouble(word) : std::nullopt;
    if (!value)
      FailAt(start, "expected a number for ", Quoted(field_), " but found ",
             Quoted(text_.substr(start, position_ - start)));
    return std::bit_cast<double>(sign | BitsOf(*value));
  }

  /// Reads an enumerator and returns its number. The text may give the number, or a name, whose index in `names` is
  /// then the number.
  std::int64_t ReadEnum(std::span<const std::string_view> names) {
    if (!IsLetter(Next())) return ReadInteger();
    const std::size_t start = position_;
    const auto name = std::find(names.begin(), names.end(), ReadWord("a name"));
    if (name == names.end())
      FailAt(start, "unknown value ", Quoted(text_.substr(start, position_ - start)), " for ", Quoted(field_));
    return name - names.begin();
  }

  /// Appends the current value of a repeated field. In the binary format, one such call may append many values.
  void Append(std::vector<std::int64_t>& values) { values.push_back(ReadInteger()); }
  void Append(std::vector<float>& values) { values.push_back(ReadFloat()); }
  void Append(std::vector<double>& values) { values.push_back(ReadDouble()); }

  /// Returns an empty run, since floats in a text cannot be used in place.
  static EncodedFloats ReadFloatRun() { return {}; }

  /// Whether the text starts with a field name and then ':', '{' or '<', as this format does. It consumes the name.
  bool StartsWithField() {
    if (!IsLetter(Next())) return false;
    ReadFieldName();
    return Next() == ':' || Next() == '{' || Next() == '<';
  }

  /// Consumes the current value, whatever its type.
  void Skip() {
    if (Next() == '{' || Next() == '<') return ReadMessage([&] { Skip(); });
    if (IsQuote(Next())) return static_cast<void>(ReadString());
    ReadSign();
    ReadWord("a value");
  }

  template <class... Pieces>
  [[noreturn]] void Fail(const Pieces&... pieces) const {
    FailAt(position_, pieces...);
  }

 private:
  static constexpr char kEnd = '\0';  ///< What Current returns at the end of the text.

  static bool IsQuote(char c) { return c == '"' || c == '\''; }
  static bool IsLetter(char c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }
  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }

  [[nodiscard]] bool AtEnd() const { return position_ >= text_.size(); }
  [[nodiscard]] char Current() const { return AtEnd() ? kEnd : text_[position_]; }

  /// Skips white space and comments, and returns the next character without consuming it.
  char Next() {
    for (bool comment = false; !AtEnd(); ++position_) {
      const char c = Current();
      comment = c == '#' || (comment && !source_.EndsLine(position_));
      if (!comment && c != ' ' && (c < '\t' || c > '\r')) break;
    }
    return Current();
  }

  bool Accept(char c) {
    if (Next() != c) return false;
    ++position_;
    return true;
  }

  /// Consumes a minus sign and any space after it. Returns whether there was one.
  bool ReadSign() {
    if (!Accept('-')) return false;
    Next();
    return true;
  }

  /// Reads fields up to the character `close`, which is not consumed.
  template <class ReadValue>
  void ReadFields(char close, ReadValue& read_value) {
    const std::size_t opened = position_;
    while (Next() != close || (close == kEnd && !AtEnd())) {
      if (AtEnd()) FailAt(opened - 1, "this message is never closed; the file may be truncated");
      const std::string_view name = ReadFieldName();
      if (!Accept(':') && Next() != '{' && Next() != '<' && Next() != '[')
        Unexpected(StrCat("':' after ", Quoted(name)));
      const auto read = [&] {
        field_ = name;
        Next();
        read_value();
      };
      if (!Accept('[')) {
        read();
      } else if (!Accept(']')) {
        for (read(); Accept(',');) read();
        if (!Accept(']')) Unexpected("',' or ']'");
      }
      if (!Accept(';')) Accept(',');
    }
  }

  std::string_view ReadFieldName() {
    const std::size_t start = position_;
    if (Accept('[')) {  // An extension.
      position_ = std::min(text_.find(']', start), text_.size());
      if (!Accept(']')) Unexpected("']'");
    } else {
      // A name may be all digits, since protobuf prints an unknown field by its number.
      while (IsLetter(Current()) || IsDigit(Current())) ++position_;
      if (position_ == start) Unexpected("a field name");
    }
    return text_.substr(start, position_ - start);
  }

  /// Consumes a number or an identifier. If there is none, the error says that `expected` was expected.
  std::string_view ReadWord(std::string_view expected) {
    const std::size_t start = position_;
    const auto is_exponent_sign = [&] {
      return (Current() == '-' || Current() == '+') && position_ > start && (text_[position_ - 1] | 0x20) == 'e';
    };
    while (IsLetter(Current()) || IsDigit(Current()) || Current() == '.' || is_exponent_sign()) ++position_;
    if (position_ == start) Unexpected(StrCat(expected, " for ", Quoted(field_)));
    return text_.substr(start, position_ - start);
  }

  void ReadEscape(std::string& out) {
    const std::size_t start = position_++;
    const auto number = [&](std::size_t least, std::size_t most, int base) {
      const std::string_view digits = text_.substr(position_, most);
      std::uint32_t value = 0;
      const std::size_t length =
          std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr - digits.data();
      if (length < least) FailAt(start, "malformed escape ", Quoted(text_.substr(start, 2 + length)));
      position_ += length;
      return value;
    };
    const char kind = Current();
    if (const std::size_t simple = std::string_view("abfnrtv\\'\"?").find(kind); simple != std::string_view::npos) {
      out += "\a\b\f\n\r\t\v\\'\"?"[simple];
      ++position_;
    } else if (kind == 'x' || kind == 'X') {
      ++position_;
      out += static_cast<char>(number(1, 2, 16));
    } else if (kind == 'u' || kind == 'U') {
      ++position_;
      std::uint32_t code = kind == 'u' ? number(4, 4, 16) : number(8, 8, 16);
      if (IsSurrogate(code) && text_.substr(position_).starts_with("\\u")) {
        position_ += 2;
        if (const std::uint32_t joined = JoinSurrogates(code, number(4, 4, 16))) code = joined;
      }
      if (IsSurrogate(code) || code > 0x10FFFF) FailAt(start, "this escape is no Unicode character");
      AppendUtf8(out, code);
    } else {
      out += static_cast<char>(number(1, 3, 8));
    }
  }

  [[noreturn]] void Unexpected(std::string_view expected) const {
    Fail("expected ", expected, " but found ", source_.Found(position_), AtEnd() ? "; it may be truncated" : "");
  }

  template <class... Pieces>
  [[noreturn]] void FailAt(std::size_t position, const Pieces&... pieces) const {
    throw ValueError(source_.LineAndColumn(position), ": ", pieces...);
  }

  TextSource source_;
  std::string_view text_;
  std::size_t position_ = 0;
  std::string_view field_;  ///< The name of the current field.
  std::size_t depth_ = 0;
  std::size_t counted_ = 0;  ///< The position up to which `line_` has been counted.
  std::int32_t line_ = 1;
};

}  // namespace reflir::detail
