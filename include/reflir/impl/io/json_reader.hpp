// A strict JSON pull parser: the caller steps through the text, and no tree is built.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <reflir/core/any.hpp>
#include <reflir/impl/io/text_source.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/node/utf8.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// Each Read function consumes one value. Errors are ValueErrors that give the line and column.
class JsonReader {
 public:
  struct TooDeep : LimitError {
    using LimitError::LimitError;
  };

  enum class Kind : std::uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  /// `bytes` must outlive the reader.
  explicit JsonReader(std::string_view bytes, std::size_t max_depth = 128)
      : source_(bytes), text_(source_.text()), max_depth_(max_depth) {
    if (Next() == kEnd && position_ == text_.size()) throw ValueError("the file is empty");
  }

  [[nodiscard]] Kind Peek() {
    const char c = Next();
    if (c == '"') return Kind::kString;
    if (c == '{') return Kind::kObject;
    if (c == '[') return Kind::kArray;
    if (c == '-' || IsDigit(c)) return Kind::kNumber;
    if (c == 't' || c == 'f') return Kind::kBool;
    if (c != 'n') Unexpected("a JSON value");
    return Kind::kNull;
  }

  /// Calls `read_value(std::string_view key)`, which must consume one value, for each member.
  template <class ReadValue>
  void ReadObject(ReadValue read_value) {
    ReadList('{', '}', [&] {
      if (Next() != '"') Unexpected("a key in double quotes");
      const std::string_view key = ReadString();
      Expect(':', "':'");
      read_value(key);
    });
  }

  /// Calls `read_item()`, which must consume one value, for each item.
  template <class ReadItem>
  void ReadArray(ReadItem read_item) {
    ReadList('[', ']', read_item);
  }

  /// The result lives as long as the reader.
  std::string_view ReadString() {
    Expect('"', "a string");
    const std::size_t start = position_;
    std::size_t end = start;
    while (end < text_.size() && IsPlain(text_[end])) ++end;
    position_ = end;
    if (Current() == '"') return {text_.data() + start, position_++ - start};
    return ReadUnusualString(start);
  }

  /// Returns an integer if the number's value is one that fits in 64 bits, however it is spelt, as with `1.0` or `1e3`.
  /// Otherwise it returns a float.
  Any ReadNumber() {
    const bool negative = Next() == '-';
    const std::size_t start = position_;
    if (negative) ++position_;
    const std::size_t first_digit = position_;
    std::uint64_t value = 0;
    for (; IsDigit(Current()); ++position_) value = 10 * value + (Current() - '0');
    const std::size_t digits = position_ - first_digit;
    if (digits == 0) Unexpected("a number");
    if (digits > 1 && text_[first_digit] == '0') FailAt(start, "a number cannot start with 0");
    if (digits > 18 || Current() == '.' || (Current() | 0x20) == 'e' || (negative && value == 0))
      return ReadLongNumber(start);
    return negative ? -static_cast<std::int64_t>(value) : static_cast<std::int64_t>(value);
  }

  std::int64_t ReadInteger() {
    const std::size_t start = position();
    const Any number = ReadNumber();
    if (!number.is<std::int64_t>()) FailAt(start, "expected a 64-bit integer but found ", Brief(number));
    return number.cast<std::int64_t>();
  }

  /// Consumes `text` if it comes next, exactly as it is.
  REFLIR_INLINE bool Accept(std::string_view text) {
    if (text.size() > text_.size() - position_ || !SameText({text_.data() + position_, text.size()}, text))
      return false;
    position_ += text.size();
    return true;
  }

  /// Reads a non-negative integer of up to 18 digits, if one comes next and is followed by `}` or `,`. Otherwise, and
  /// near the end of the text, it consumes nothing and returns -1.
  REFLIR_INLINE std::int64_t AcceptDigits() {
    constexpr std::size_t kMost = 18;
    if (text_.size() - position_ <= kMost) return -1;
    const char* const first = text_.data() + position_;
    std::size_t count = 0;
    std::int64_t value = 0;
    for (; count < kMost && IsDigit(first[count]); ++count) value = 10 * value + (first[count] - '0');
    if (count == 0 || (count > 1 && *first == '0') || (first[count] != '}' && first[count] != ',')) return -1;
    position_ += count;
    return value;
  }

  bool ReadBool() {
    const bool value = Next() == 't';
    ExpectWord(value ? "true" : "false");
    return value;
  }

  void ReadNull() { ExpectWord("null"); }

  void Skip() {
    switch (Peek()) {
      case Kind::kNull: return ReadNull();
      case Kind::kBool: ReadBool(); return;
      case Kind::kNumber: ReadNumber(); return;
      case Kind::kString: ReadString(); return;
      case Kind::kArray: return ReadArray([&] { Skip(); });
      case Kind::kObject: return ReadObject([&](std::string_view /*key*/) { Skip(); });
    }
  }

  void ExpectEnd() {
    Next();
    if (position_ != text_.size()) Unexpected("the end of the file");
  }

  /// Where the next value starts.
  [[nodiscard]] std::size_t position() {
    Next();
    return position_;
  }
  void Seek(std::size_t position) { position_ = position; }
  /// The line and column of an offset, for a message.
  [[nodiscard]] std::string LineAndColumn(std::size_t position) const { return source_.LineAndColumn(position); }

  template <class... Pieces>
  [[noreturn]] REFLIR_COLD void FailAt(std::size_t position, const Pieces&... pieces) const {
    throw ValueError(LineAndColumn(position), ": ", pieces...);
  }

 private:
  static constexpr char kEnd = '\0';

  static bool IsDigit(char c) { return c >= '0' && c <= '9'; }
  /// Whether a byte of a string is ASCII that stands for itself.
  static bool IsPlain(char c) { return static_cast<signed char>(c) >= 0x20 && c != '"' && c != '\\'; }

  [[nodiscard]] char Current() const { return position_ < text_.size() ? text_[position_] : kEnd; }

  /// Skips white space, and returns the next character without consuming it.
  char Next() {
    char c = Current();
    for (; c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = Current()) ++position_;
    return c;
  }

  [[noreturn]] REFLIR_COLD void Unexpected(std::string_view expected) const {
    const bool comment = Current() == '/' || Current() == '#';
    FailAt(position_, "expected ", expected, " but found ", source_.Found(position_),
           comment ? "; JSON has no comments" : "");
  }

  [[noreturn]] REFLIR_COLD void ThrowTooDeep() const {
    throw TooDeep(LineAndColumn(position_ - 1), ": values are nested more than ", max_depth_, " deep");
  }

  void Expect(char c, std::string_view expected) {
    if (Next() != c) Unexpected(expected);
    ++position_;
  }

  void ExpectWord(std::string_view word) {
    if (!text_.substr(position()).starts_with(word)) Unexpected(word);
    position_ += word.size();
  }

  template <class ReadItem>
  void ReadList(char open, char close, ReadItem&& read_item) {
    Expect(open, open == '[' ? "'['" : "'{'");
    if (++depth_ > max_depth_) ThrowTooDeep();
    if (Next() != close) {
      for (read_item(); Next() == ','; read_item()) {
        const std::size_t comma = position_++;
        if (Next() == close) FailAt(comma, "JSON allows no comma before '", close, "'");
      }
    }
    Expect(close, close == ']' ? "',' or ']'" : "',' or '}'");
    --depth_;
  }

  /// Finishes a string that has an escape or a non-ASCII character, by decoding it into `unescaped_`.
  std::string_view ReadUnusualString(std::size_t start) {
    std::string& out =
        *unescaped_.push_back(Owned(new std::string(text_.substr(start, position_ - start)))).get<std::string>();
    while (Current() != '"') {
      if (Current() == '\\') {
        ReadEscape(out);
        continue;
      }
      if (static_cast<unsigned char>(Current()) < 0x20) Unexpected("the rest of a string");
      const std::size_t length = Utf8Length(text_.substr(position_));
      if (length == 0)
        FailAt(position_, "the byte ", source_.Found(position_), " is not UTF-8; save the file as UTF-8");
      out += text_.substr(position_, length);
      position_ += length;
    }
    ++position_;
    return out;
  }

  void ReadEscape(std::string& out) {
    const std::size_t start = position_++;
    const std::size_t simple = std::string_view("\"\\/bfnrt").find(Current());
    if (simple != std::string_view::npos) {
      out += "\"\\/\b\f\n\r\t"[simple];
      ++position_;
      return;
    }
    const auto unit = [&](std::size_t offset) {
      const std::string_view escape = text_.substr(offset, 6);
      std::uint32_t value = 0;
      if (escape.size() != 6 || !escape.starts_with("\\u") ||
          std::from_chars(escape.data() + 2, escape.data() + 6, value, 16).ptr != escape.data() + 6) {
        FailAt(start, offset == start ? "unknown escape " : "half a surrogate pair in ",
               Quoted(text_.substr(start, 6)));
      }
      position_ = offset + 6;
      return value;
    };
    std::uint32_t code = unit(start);
    if (IsSurrogate(code)) {
      code = JoinSurrogates(code, unit(position_));
      if (code == 0) FailAt(start, "half a surrogate pair in ", Quoted(text_.substr(start, 6)));
    }
    AppendUtf8(out, code);
  }

  std::string_view ReadDigits() {
    const std::size_t start = position_;
    while (IsDigit(Current())) ++position_;
    if (position_ == start) Unexpected("a digit");
    return text_.substr(start, position_ - start);
  }

  /// The general path of ReadNumber. It decides whether the number is an integer from the digits, since a double would
  /// round.
  Any ReadLongNumber(std::size_t start) {
    const bool negative = text_[start] == '-';
    position_ = start + (negative ? 1 : 0);
    std::string digits(ReadDigits());
    std::int64_t exponent = 0;
    if (Current() == '.') {
      ++position_;
      const std::string_view fraction = ReadDigits();
      digits += fraction;
      exponent = -static_cast<std::int64_t>(fraction.size());
    }
    if ((Current() | 0x20) == 'e') {
      ++position_;
      const int sign = Current() == '-' ? -1 : 1;
      if (Current() == '-' || Current() == '+') ++position_;
      std::int64_t written = 0;
      for (const char c : ReadDigits()) written = Min<std::int64_t>(10 * written + (c - '0'), 1LL << 40);
      exponent += sign * written;
    }
    for (; !digits.empty() && digits.back() == '0'; ++exponent) digits.pop_back();
    if (digits.empty()) return negative ? Any(Adopt{}, Any::Kind::kFloat, kSignBit) : Any(0);
    if (exponent >= 0 && exponent < 20) {
      digits.append(exponent, '0');
      std::uint64_t magnitude = 0;
      if (std::from_chars(digits.data(), digits.data() + digits.size(), magnitude).ec == std::errc{}) {
        if (!negative) return magnitude;
        if (magnitude <= kSignBit) return static_cast<std::int64_t>(0 - magnitude);
      }
    }
    const std::string_view spelling = text_.substr(start, position_ - start);
    const std::optional<double> value = ParseDouble(spelling);
    if (!value) FailAt(start, "the number ", Quoted(spelling), " is too large");
    return *value;
  }

  TextSource source_;
  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t depth_ = 0;
  std::size_t max_depth_;
  LeanVector<Owned> unescaped_;  ///< Owns the decoded strings that ReadString has returned.
};

}  // namespace reflir::detail
