// Writing tokens so that the parser cuts and groups them as they were meant.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <reflir/impl/io/output.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/grammar.hpp>
#include <reflir/impl/text/terms.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// Indentation stops growing at this depth, and deeper blocks define no labels of their own.
inline constexpr std::uint32_t kDeepest = 20;

/// A language that has a Lexicon has no text for something.
struct Unspellable : ValueError {
  Unspellable(std::string_view key, std::string_view why)
      : ValueError("this ", key, " cannot be written in its language: ", why) {}
};

/// Whether two tokens need a space between them. `earlier` is the byte before the last of `before`, or 0.
REFLIR_INLINE inline bool WouldJoin(const Vocabulary& vocabulary, std::string_view before, std::string_view text,
                                    char earlier) {
  const char first = text[0];
  if (vocabulary.lexicon() != nullptr) return vocabulary.Joins(before, first);
  const char last = before.back();
  if (IsWordChar(last)) return IsWordChar(first);
  if (last == '#') return IsWordChar(first) || first == '(' || first == '{' || first == '"';
  if (!IsOperatorChar(last)) return false;
  if (last == '-' && (IsDigit(first) || text == "inf" || text == "nan")) return true;
  if (last == '.' && IsDigit(first) && IsDigit(earlier)) return true;
  return IsOperatorChar(first) && vocabulary.Joins(last, first);
}

/// The parser is greedy. In `if a then if b then x else y` it would give the `else` to the inner `if`, even where that
/// has none. So this keeps the places where the parser could still go on, tries the next token on each, and closes the
/// node that would take it in `#(` and `)`. With a Lexicon it only lists that node.
class TokenWriter {
 public:
  /// Where the parser could go on after the last token.
  struct DanglingEnd {
    /// In this state, or with this token if it is null.
    State* state = nullptr;
    std::string_view token{};
    /// If it has a slot, the state is that after an operand, and this says which operators count.
    Context context{};
    /// Where the node begins that has to be closed. Unknown while that is not complete.
    std::size_t start = kUnknown;
    std::uint32_t entry = 0;  ///< Of that node.
  };
  /// A node that would take in this token.
  struct Unclosed {
    std::uint32_t entry;
    std::string token;
  };
  /// Literals in a row, or without a size the place of a leaf.
  struct Run {
    static constexpr std::size_t kMostBytes = 16;

    std::array<char, kMostBytes> text{};
    std::uint8_t size = 0;
    std::uint8_t last_size = 0;  ///< Of its last token.
    bool space_before = false;

    [[nodiscard]] std::string_view view() const { return {text.data(), size}; }
    /// False if there is no room.
    bool Add(std::string_view more) {
      if (size + more.size() > kMostBytes) return false;
      size += more.copy(text.data() + size, more.size());
      return true;
    }
  };
  static constexpr std::size_t kUnknown = SIZE_MAX;

  explicit TokenWriter(Grammar& grammar) : grammar_(&grammar), language_(&grammar.no_language()) {}

  [[nodiscard]] const Language& language() const { return *language_; }
  void SetLanguage(const Language& language) { language_ = &language; }
  [[nodiscard]] REFLIR_INLINE std::size_t size() const { return out_.size(); }
  void Expect(std::size_t size) { out_.Expect(size); }

  void Space() { wants_space_ = true; }
  void Line() { wants_line_ = true; }
  void Indent(int levels) { depth_ += levels; }
  /// For the end of a block. An empty one is `{}`.
  void Dedent() {
    --depth_;
    wants_line_ = last_ != '{';
    wants_space_ = false;
  }

  /// The line has to end after it.
  void Comment(std::string_view text) { out_.Put(StrCat("  // ", Printable(text))); }

  REFLIR_INLINE void Put(std::string_view text, TokenId id, bool space_before = false) {
    if (!dangling_.empty()) CloseDangling(text, id);
    before_term_ = nullptr;
    if (wants_line_) {
      BreakLine();
    } else if (size() != 0 && (space_before || wants_space_ || WouldJoin(Last(last_size_), text))) {
      out_.Put(' ');
    }
    Append(text);
    last_size_ = text.size();
    last_ = text.back();
    wants_space_ = wants_line_ = false;
  }

  /// Writes tokens between which nothing is loose. `first` begins them. `ends` gets the size before, and after each
  /// run.
  REFLIR_INLINE void PutRuns(TokenId first, LeanSpan<const Run> runs, const std::string_view* leaves,
                             std::size_t leaf_bytes, std::size_t* ends) {
    *ends++ = size();
    Put(runs[0].size != 0 ? runs[0].view() : *leaves++, first, runs[0].space_before);
    const std::size_t before = *ends++ = size();
    char* const start = out_.Reserve(leaf_bytes + (Run::kMostBytes + 1) * runs.size());
    char* next = start;
    std::size_t last_size = last_size_;
    for (const Run& run : runs.From(1)) {
      const std::string_view text = run.size != 0 ? run.view() : *leaves++;
      if (run.space_before || WouldJoin({next - last_size, last_size}, text)) *next++ = ' ';
      if (run.size != 0) {
        std::memcpy(next, run.text.data(), Run::kMostBytes);
      } else {
        CopyText(next, text);
      }
      next += text.size();
      last_size = run.size != 0 ? run.last_size : text.size();
      *ends++ = before + (next - start);
    }
    out_.AdvanceTo(next);
    last_size_ = last_size;
    last_ = next[-1];
  }

  [[nodiscard]] const LeanVector<Unclosed>& unclosed() const { return unclosed_; }
  [[nodiscard]] LeanSpan<const DanglingEnd> dangling() const { return {dangling_.begin(), dangling_.end()}; }
  [[nodiscard]] bool wants_space() const { return wants_space_; }
  /// It grows whenever a token has more effect than to be written.
  [[nodiscard]] std::size_t fixups() const { return closed_.size() + fragile_.size() + unclosed_.size(); }
  /// The last bytes that have been written.
  std::string_view Last(std::size_t count) { return {out_.Reserve(0) - count, count}; }

  void AddDangling(const DanglingEnd& dangling) { dangling_.push_back(dangling); }

  /// A node that began at `start` is complete, and closing it ends whatever is loose at its end.
  void EndNode(std::size_t start, std::uint32_t entry) {
    for (std::size_t i = dangling_.size(); i-- > 0 && dangling_[i].start == kUnknown;) {
      dangling_[i].start = start;
      dangling_[i].entry = entry;
    }
  }

  /// The next token starts a term in this state. `enclosing` counts if the state is that after an operand.
  void ExpectTerm(State& state, State* enclosing) {
    before_term_ = &state;
    before_term_enclosing_ = enclosing;
  }

  /// Whether a term that started with this token would be read as something else. `#` never is.
  REFLIR_INLINE bool Blocks(TokenId id) {
    if (before_term_ == nullptr && (id == kCloseBracket || id == kCloseBrace)) return true;
    if (before_term_ != nullptr) {
      if (grammar_->Step(*before_term_, id).action != Edge::kTerm) return true;
      if (before_term_->is_after_operand &&
          !grammar_->Continues({.enclosing = before_term_enclosing_}, *before_term_, id))
        return true;
    }
    for (std::size_t i = dangling_.size(); i-- > 0 && dangling_[i].start == kUnknown;) {
      if (Takes(dangling_[i], {}, id)) return true;
    }
    return false;
  }

  std::string Take() {
    std::string text = out_.Take();
    if (closed_.empty()) return text;
    // A node's start was noted before the space and the brackets that precede its first token.
    const auto first_token = [&](std::size_t start) { return text.find_first_not_of(" \n)", start); };
    for (Fragile& node : fragile_) node.next = first_token(node.end);
    Sort(fragile_, [](const Fragile& a, const Fragile& b) { return a.next < b.next; });
    LeanVector<std::size_t> brackets;  // Twice the position, plus 1 if it opens.
    while (!closed_.empty()) {
      const std::size_t start = first_token(closed_.Pop());
      brackets.push_back(2 * start + 1);
      Fragile* before =
          fragile_.begin() + CountBefore(fragile_, [&](const Fragile& node) { return node.next < start; });
      for (; before != fragile_.end() && before->next == start && !Exchange(before->is_closed, true); ++before) {
        brackets.push_back(2 * before->end);
        closed_.push_back(before->start);
      }
    }
    Sort(brackets);
    std::string whole;
    std::size_t done = 0;
    for (const std::size_t bracket : brackets) {
      const std::size_t position = bracket / 2;
      whole.append(text, done, position - done).append(bracket % 2 != 0 ? "#(" : ")");
      done = position;
    }
    return whole.append(text, done);
  }

 private:
  /// A node that does not take the next term as that begins now, but would if it came to begin with `#(`.
  struct Fragile {
    std::size_t start;
    std::size_t end;
    std::size_t next = 0;  ///< Where the token after it starts.
    bool is_closed = false;
  };

  REFLIR_INLINE void Append(std::string_view text) { out_.AdvanceTo(CopyText(out_.Reserve(text.size()), text)); }

  bool Takes(const DanglingEnd& dangling, std::string_view text, TokenId id) {
    if (dangling.state == nullptr) return text.starts_with(dangling.token);
    if (dangling.context.slot != nullptr) return grammar_->Continues(dangling.context, *dangling.state, id);
    return grammar_->Step(*dangling.state, id).action != Edge::kNone;
  }

  void CloseDangling(std::string_view text, TokenId id) {
    std::size_t closed = kUnknown;
    const std::size_t known = fragile_.size();
    for (const DanglingEnd& dangling : dangling_) {
      if (dangling.start == kUnknown || dangling.start == closed) continue;
      if (Takes(dangling, text, id)) {
        closed = dangling.start;
        if (grammar_->lexicon() != nullptr) {
          unclosed_.push_back({dangling.entry, std::string(text)});
          continue;
        }
        closed_.push_back(closed);
        out_.Put(last_ = ')');
        fragile_.resize(known);
      } else if (before_term_ != nullptr && grammar_->lexicon() == nullptr && Takes(dangling, "#(", kGroup)) {
        if (fragile_.size() == known || fragile_.back().start != dangling.start)
          fragile_.push_back({dangling.start, size()});
      }
    }
    dangling_.PopTo(0);
  }

  void BreakLine() {
    constexpr std::string_view kIndented = "\n                                        ";
    static_assert(kIndented.size() == 1 + 2 * kDeepest);
    if (size() != 0) Append(kIndented.substr(0, 1 + 2 * std::clamp<std::int64_t>(depth_, 0, kDeepest)));
  }

  REFLIR_INLINE bool WouldJoin(std::string_view before, std::string_view text) {
    const bool is_dot = before.back() == '.' && &before.back() != Last(size()).data();
    return text::WouldJoin(language_->vocabulary, before, text, is_dot ? (&before.back())[-1] : '\0');
  }

  Grammar* grammar_;
  const Language* language_;
  Output out_;
  Stack<DanglingEnd> dangling_;     ///< The innermost first.
  LeanVector<std::size_t> closed_;  ///< The starts of nodes that have their `)`.
  LeanVector<Fragile> fragile_;
  LeanVector<Unclosed> unclosed_;
  State* before_term_ = nullptr;
  State* before_term_enclosing_ = nullptr;
  std::int64_t depth_ = 0;
  std::size_t last_size_ = 0;  ///< Of the last token.
  char last_ = '\0';
  bool wants_space_ = false;
  bool wants_line_ = false;
};

}  // namespace reflir::detail::text
