// Writing tokens so that the parser splits and groups them as intended. printer.hpp describes the whole printer.
//
// The writer puts a space between two tokens that the lexer would read as one. It also solves the dangling-else
// problem, in general. The parser is greedy: a form that could go on with the next token does. A dangling end is a way
// in which the parser could go on after the last token that was written, such as an optional group that was left out.
// The FormWriter reports each, and Put tries the next token on all of them. With "if $c then $t $(else $e)?", and an
// inner `if` that has no `else`:
//
//     Written                          What happens
//     if a then if b then x            The inner `if` ends, with a dangling end that would take `else`.
//     if a then if b then x) else y    Put sees that it takes this `else`, and closes the node with `)`.
//     if a then #(if b then x) else y  Take inserts the `#(` where the node began.
//
// A Lexicon has no `#( )`. There the writer only lists the node in unclosed(), and the Printer prints again.
#pragma once

#include <algorithm>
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

/// Indentation stops growing at this level, and deeper blocks define no labels of their own.
inline constexpr std::uint32_t kDeepest = 20;

/// Thrown when a language with a Lexicon has no text for some node.
struct Unspellable : ValueError {
  Unspellable(std::string_view key, std::string_view why)
      : ValueError("this ", key, " cannot be written in its language: ", why) {}
};

/// Whether the lexer would merge the token `before` with the token `text` if no space were between them. `earlier` is
/// the byte before the last byte of `before`, or 0. It catches a `1` and a `.` that a digit would turn into a float.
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

/// Collects the text. Spaces and line breaks are only requested, and are written with the next token.
class TokenWriter {
 public:
  /// A way in which the parser could go on after the last token.
  struct DanglingEnd {
    /// The parser would go on with any token that this state takes. If it is null, only with `token`.
    State* state = nullptr;
    std::string_view token{};
    /// If this has a slot, then `state` is the state after a left operand, and the context says which operators count.
    Context context{};
    /// The offset in the text of the node that would have to be closed. It is kUnknown until EndNode is called.
    std::size_t start = kUnknown;
    std::uint32_t entry = 0;  ///< The entry of that node.
  };
  /// A node that would take in the token after it.
  struct Unclosed {
    std::uint32_t entry;
    std::string token;
  };
  static constexpr std::size_t kUnknown = SIZE_MAX;

  explicit TokenWriter(Grammar& grammar) : grammar_(&grammar), language_(&grammar.no_language()) {}

  [[nodiscard]] const Language& language() const { return *language_; }
  void SetLanguage(const Language& language) { language_ = &language; }
  [[nodiscard]] REFLIR_INLINE std::size_t size() const { return out_.size(); }
  /// Reserves room for a text of about this size.
  void Expect(std::size_t size) { out_.Expect(size); }

  void Space() { wants_space_ = true; }
  void Line() { wants_line_ = true; }
  void Indent(int levels) { depth_ += levels; }
  /// Ends the indentation of a block, before its closing token. An empty block stays on one line, as `{}`.
  void Dedent() {
    --depth_;
    wants_line_ = last_ != '{';
    wants_space_ = false;
  }

  /// Writes a line comment. The caller must then call Line.
  void Comment(std::string_view text) { out_.Put(StrCat("  // ", Printable(text))); }

  /// Writes one token. It first closes each node that would take the token in, and writes the pending white space.
  REFLIR_INLINE void Put(std::string_view text, TokenId id, bool space_before = false) {
    PutTokens(text, {text, id}, text.size(), space_before);
  }

  /// Does what Put does for several tokens, between which nothing has to be closed or added.
  REFLIR_INLINE void PutTokens(std::string_view text, Literal first, std::size_t last_size, bool space_before = false) {
    if (!dangling_.empty()) CloseDangling(first.text, first.id);
    before_term_ = nullptr;
    if (wants_line_) {
      BreakLine();
    } else if (size() != 0 && (space_before || wants_space_ || WouldJoin(Last(last_size_), first.text))) {
      out_.Put(' ');
    }
    Append(text);
    last_size_ = last_size;
    last_ = text.back();
    wants_space_ = wants_line_ = false;
  }

  [[nodiscard]] const LeanVector<Unclosed>& unclosed() const { return unclosed_; }
  [[nodiscard]] LeanSpan<const DanglingEnd> dangling() const { return {dangling_.begin(), dangling_.end()}; }
  /// Returns a count that grows whenever writing a token closes a node, or notes one that may have to be closed.
  [[nodiscard]] std::size_t fixups() const { return closed_.size() + fragile_.size() + unclosed_.size(); }
  /// Returns the last `count` bytes of the text.
  std::string_view Last(std::size_t count) { return {out_.Reserve(0) - count, count}; }

  void AddDangling(const DanglingEnd& dangling) { dangling_.push_back(dangling); }

  /// Says that the node that began at `start` is complete. The dangling ends that have no node yet get this one, since
  /// closing it would remove them.
  void EndNode(std::size_t start, std::uint32_t entry) {
    for (std::size_t i = dangling_.size(); i-- > 0 && dangling_[i].start == kUnknown;) {
      dangling_[i].start = start;
      dangling_[i].entry = entry;
    }
  }

  /// Says that the next token must begin an operand in `state`. `enclosing` matters only if the state is that after a
  /// left operand.
  void ExpectTerm(State& state, State* enclosing) {
    before_term_ = &state;
    before_term_enclosing_ = enclosing;
  }

  /// Whether a term that started with this token would be misread here: the parser would not begin a term with it, or a
  /// dangling end that cannot be closed would take it. `#(` and the generic form are never misread.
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

  /// Returns the finished text, with a `#(` at the start of each node that was closed. Inserting one may force the node
  /// before it to be closed too. See Fragile.
  std::string Take() {
    std::string text = out_.Take();
    if (closed_.empty()) return text;
    // A node's start was noted before the white space and the closing brackets that precede its first token.
    const auto first_token = [&](std::size_t start) { return text.find_first_not_of(" \n)", start); };
    for (Fragile& node : fragile_) node.next = first_token(node.end);
    Sort(fragile_, [](const Fragile& a, const Fragile& b) { return a.next < b.next; });
    LeanVector<std::size_t> brackets;  // Each is twice a bracket's offset, plus 1 for an opening one.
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
  /// A node that does not take in the term after it as that term begins now, but would if a `#(` were inserted there.
  struct Fragile {
    std::size_t start;
    std::size_t end;
    std::size_t next = 0;  ///< The offset of the token after the node.
    bool is_closed = false;
  };

  REFLIR_INLINE void Append(std::string_view text) { out_.AdvanceTo(CopyText(out_.Reserve(text.size()), text)); }

  /// Whether the parser would go on from this dangling end with the token.
  bool Takes(const DanglingEnd& dangling, std::string_view text, TokenId id) {
    if (dangling.state == nullptr) return text.starts_with(dangling.token);
    if (dangling.context.slot != nullptr) return grammar_->Continues(dangling.context, *dangling.state, id);
    return grammar_->Step(*dangling.state, id).action != Edge::kNone;
  }

  /// Tries the next token on each dangling end, closes the nodes that would take it, and forgets all the ends.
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
    if (size() == 0) return;
    char* const next = out_.Reserve(kIndented.size());
    std::memcpy(next, kIndented.data(), kIndented.size());
    out_.AdvanceTo(next + 1 + 2 * std::clamp<std::int64_t>(depth_, 0, kDeepest));
  }

  REFLIR_INLINE bool WouldJoin(std::string_view before, std::string_view text) {
    const bool is_dot = before.back() == '.' && &before.back() != Last(size()).data();
    return text::WouldJoin(language_->vocabulary, before, text, is_dot ? (&before.back())[-1] : '\0');
  }

  Grammar* grammar_;
  const Language* language_;
  Output out_;
  Stack<DanglingEnd> dangling_;     ///< The dangling ends after the last token, the innermost first.
  LeanVector<std::size_t> closed_;  ///< The starts of the nodes that have their `)` and still need their `#(`.
  LeanVector<Fragile> fragile_;
  LeanVector<Unclosed> unclosed_;
  State* before_term_ = nullptr;  ///< The arguments of ExpectTerm, until the next token is written.
  State* before_term_enclosing_ = nullptr;
  std::int64_t depth_ = 0;     ///< The level of indentation.
  std::size_t last_size_ = 0;  ///< The length of the last token.
  char last_ = '\0';
  bool wants_space_ = false;
  bool wants_line_ = false;
};

}  // namespace reflir::detail::text
