// POSIX extended regular expressions over bytes, for a Lexicon and for `expected-error-re`. <regex> would take seconds
// to compile in each user's tool, and recurses on the length of the text.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/format_reader.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail {

/// Compiles an expression to an NFA by Thompson's construction. A search follows all states of the NFA at once, and so
/// takes time linear in the text. The NFA is a list of steps, which for `ab*` is:
///
///     0  kByte a
///     1  kFork +3   Goes on both at 2 and at 4.
///     2  kByte b
///     3  kJump -2
///     4             The end of the code, which is a match.
REFLIR_LAZY
class Regex {
 public:
  enum Kind : unsigned char { kByte, kFork, kJump, kStart, kEnd };  ///< kStart is `^`, and kEnd is `$`.
  using Bytes = std::bitset<256>;
  struct Step {
    Kind kind;
    std::ptrdiff_t offset = 0;  ///< The target of a fork or a jump. It is relative, so that code can be copied.
    Bytes bytes{};              ///< The bytes that a kByte step consumes.
  };
  using Code = LeanVector<Step>;

  /// Throws a ValueError that says what is wrong with the expression.
  explicit Regex(std::string_view expression) : rest_(expression) {
    code_ = Alternatives(0);
    if (!rest_.empty()) throw ValueError("a ')' has no '('");
    rest_ = {};
  }

  /// Returns the NFA. A text has matched when control runs past the last step.
  [[nodiscard]] const Code& code() const { return code_; }

  /// Whether the expression matches somewhere in `text`.
  [[nodiscard]] bool IsIn(std::string_view text) const {
    LateVector<std::size_t, Late> seen_at(code_.size(), text.size() + 1);
    LateVector<std::size_t, Late> states;
    LateVector<std::size_t, Late> next;
    for (std::size_t at = 0; at <= text.size(); ++at, states.swap(next)) {
      for (states.push_back(0); !states.empty();) {
        const std::size_t state = states.back();
        states.pop_back();
        if (state == code_.size()) return true;
        if (Exchange(seen_at[state], at) == at) continue;
        const Step& step = code_[state];
        if (step.kind == kFork || step.kind == kJump) states.push_back(state + static_cast<std::size_t>(step.offset));
        if (step.kind == kFork || (step.kind == kStart && at == 0) || (step.kind == kEnd && at == text.size())) {
          states.push_back(state + 1);
        }
        if (at < text.size() && step.bytes[Byte(text[at])]) next.push_back(state + 1);
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t kMostSteps = 100'000;
  static constexpr int kMostNesting = 100;
  static constexpr int kMostRepeats = 255;
  static constexpr int kUnbounded = -1;

  static std::size_t Byte(char c) { return static_cast<unsigned char>(c); }

  static void Append(Code& code, const Code& more) {
    if (code.size() + more.size() > kMostSteps) throw ValueError("it is too large");
    code.Append(more.begin(), more.end());
  }

  /// Skips `text` if the rest of the expression starts with it.
  bool Take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  /// Takes the next character of the expression. At its end, throws a ValueError with the message `otherwise`.
  char Next(std::string_view otherwise) {
    if (rest_.empty()) throw ValueError(otherwise);
    return Exchange(rest_, rest_.substr(1))[0];
  }

  /// Compiles `a|b|c`, up to a `)` or the end. This is the entry of a recursive-descent parser.
  Code Alternatives(int depth) {
    if (depth > kMostNesting) throw ValueError("it is nested more than ", kMostNesting, " deep");
    Code code;
    LateVector<std::size_t, Late> exits;
    for (Code branch;;) {
      if (Take("|")) {
        code.push_back({kFork, std::ssize(branch) + 2});
        Append(code, Exchange(branch, {}));
        exits.push_back(code.size());
        code.push_back({kJump});
      } else if (rest_.empty() || rest_[0] == ')') {
        Append(code, branch);
        for (const std::size_t exit : exits) code[exit].offset = static_cast<std::ptrdiff_t>(code.size() - exit);
        return code;
      } else {
        Append(branch, WithRepeats(Atom(depth)));
      }
    }
  }

  Code Atom(int depth) {
    switch (const char c = Next("it ends too early")) {
      case '(': {
        Code inner = Alternatives(depth + 1);
        if (!Take(")")) throw ValueError("a '(' has no ')'");
        return inner;
      }
      case '[': return {{kByte, 0, Bracket()}};
      case '.': return {{kByte, 0, Bytes().set()}};
      case '^': return {{kStart}};
      case '$': return {{kEnd}};
      case '*':
      case '+':
      case '?': throw ValueError("a '", c, "' has nothing to repeat");
      case '\\': {
        const char escaped = Next("it ends in a backslash");
        if (IsAsciiWordChar(escaped)) throw ValueError("there is no \\", escaped, "; use a class such as [0-9]");
        return {{kByte, 0, Bytes().set(Byte(escaped))}};
      }
      default: return {{kByte, 0, Bytes().set(Byte(c))}};
    }
  }

  [[nodiscard]] bool IsAtDigit(std::size_t ahead = 0) const {
    return ahead < rest_.size() && rest_[ahead] >= '0' && rest_[ahead] <= '9';
  }

  int Count() {
    int count = 0;
    for (; IsAtDigit() && count <= kMostRepeats; rest_.remove_prefix(1)) count = 10 * count + (rest_[0] - '0');
    if (count > kMostRepeats) throw ValueError("a count is over ", kMostRepeats);
    return count;
  }

  /// Applies each `*`, `+`, `?` and `{m,n}` that comes next to `code`.
  Code WithRepeats(Code code) {
    for (;;) {
      if (Take("*")) {
        code = Repeated(code, 0, kUnbounded);
      } else if (Take("+")) {
        code = Repeated(code, 1, kUnbounded);
      } else if (Take("?")) {
        code = Repeated(code, 0, 1);
      } else if (IsAtDigit(1) && Take("{")) {
        const int least = Count();
        const int most = !Take(",") ? least : (IsAtDigit() ? Count() : kUnbounded);
        if (!Take("}") || (most != kUnbounded && most < least)) throw ValueError("write a count as {2}, {2,} or {2,5}");
        code = Repeated(code, least, most);
      } else {
        return code;
      }
    }
  }

  /// Returns `least` copies of `once`, followed by optional copies up to `most`, or by a loop if `most` is kUnbounded.
  static Code Repeated(const Code& once, int least, int most) {
    Code code;
    for (int i = 0; i < (most == kUnbounded ? least + 1 : most); ++i) {
      if (i >= least) code.push_back({kFork, std::ssize(once) + (most == kUnbounded ? 2 : 1)});
      Append(code, once);
    }
    if (most == kUnbounded) code.push_back({kJump, -std::ssize(once) - 1});
    return code;
  }

  static void AddRange(Bytes& bytes, char first, char last) {
    if (Byte(last) < Byte(first)) throw ValueError("a range runs backwards");
    for (std::size_t byte = Byte(first); byte <= Byte(last); ++byte) bytes.set(byte);
  }

  /// Reads a class such as `[:digit:]`, after its `[:`. The table gives each class as the ends of its ranges.
  void AddClass(Bytes& bytes) {
    using namespace std::string_view_literals;
    constexpr std::array<std::array<std::string_view, 2>, 12> kClasses{{{"alnum:]", "09AZaz"},
                                                                        {"alpha:]", "AZaz"},
                                                                        {"blank:]", "\t\t  "},
                                                                        {"cntrl:]", "\0\x1F\x7F\x7F"sv},
                                                                        {"digit:]", "09"},
                                                                        {"graph:]", "!~"},
                                                                        {"lower:]", "az"},
                                                                        {"print:]", " ~"},
                                                                        {"punct:]", "!/:@[`{~"},
                                                                        {"space:]", "\t\r  "},
                                                                        {"upper:]", "AZ"},
                                                                        {"xdigit:]", "09AFaf"}}};
    for (const auto& [name, ends] : kClasses) {
      if (!Take(name)) continue;
      for (std::size_t i = 0; i < ends.size(); i += 2) AddRange(bytes, ends[i], ends[i + 1]);
      return;
    }
    throw ValueError("a '[:' starts no class such as [:digit:]");
  }

  /// Reads a bracket expression such as `[a-z_]`, after its `[`.
  Bytes Bracket() {
    constexpr std::string_view kOpen = "a '[' has no ']'";
    const bool is_negated = Take("^");
    Bytes bytes;
    do {
      if (Take("[:")) {
        AddClass(bytes);
      } else {
        const char first = Next(kOpen);
        AddRange(bytes, first, !rest_.starts_with("-]") && Take("-") ? Next(kOpen) : first);
      }
    } while (!Take("]"));
    return is_negated ? ~bytes : bytes;
  }

  std::string_view rest_;  ///< The part of the expression that is still to be compiled.
  Code code_;
};

}  // namespace reflir::detail
