// Notes the nodes that the FormReader makes from one line, as actions that line_cache.hpp can run on another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/parse_job.hpp>
#include <string_view>

namespace reflir::detail::text {

/// A place in a line: so many bytes after the start of one of the LineCache's steps.
struct LinePlace {
  std::uint8_t step = 0;
  std::uint8_t offset = 0;
};

/// Stores one term. A line has slots, which are captures for the forms of its nodes, and its result goes in slot 0. A
/// node of only names and enumerators needs no captures: those go straight to its children in Terms::all.
struct LineAction {
  enum Kind : std::uint8_t {
    kCopy,    ///< `term` is complete but for its position.
    kName,    ///< It also needs its symbol.
    kParent,  ///< It is a kNode, whose `first` counts from the line's first child.
    kReduce,  ///< The reader makes it, with `form`, from the slots that `first` and `count` give.
  };

  Term term{};
  Kind kind = kCopy;
  bool is_child = false;  ///< `slot` counts the line's children, and not its slots.
  std::uint8_t slot = 0;
  std::uint8_t sigil = 0;  ///< How many bytes after `at` a name begins.
  LinePlace at{};
  LinePlace end{};
  const State* state = nullptr;  ///< As in Capture.
  const Form* form = nullptr;
};

class LineLog {
 public:
  static constexpr std::string_view kBlanks = " \t\r\n";

  /// An action that has no places yet.
  struct Entry {
    LineAction action;
    std::string_view text;  ///< Its token or its node in this line, after any sigil.
    bool is_leaf = false;   ///< The token may be spelt differently in another line.
    bool has_parent = false;
  };

  explicit LineLog(ParseJob& job) : job_(job), lexer_(job.lexer) {}

  /// Starts on the operand at the next token, which the last of `depth` frames is waiting for.
  void Start(std::size_t depth) {
    depth_ = depth;
    first_ = lexer_.token();
    entries.clear();
    slot_count = 1;
    child_count = 0;
  }
  /// Is called for whatever the log cannot hold, such as the generic form.
  void Stop() { depth_ = 0; }
  /// The argument of Start, or 0 if the log has stopped.
  [[nodiscard]] std::size_t depth() const { return depth_; }

  // Until the log stops, the reader reports each variable and each other node before it makes it.

  REFLIR_NOINLINE void AddName(const Form& form, Position at, std::string_view name) {
    if (!Fits(at, 1) || name.data() - At(at) > UINT8_MAX) return Stop();
    const Term term{.kind = Term::kName, .is_open = true, .detail = form.type->index};
    entries.push_back(
        {{term, LineAction::kName, false, 0, static_cast<std::uint8_t>(name.data() - At(at))}, name, true});
  }

  REFLIR_NOINLINE void AddNode(const Form& form, Position at, LeanSpan<const Capture> captures) {
    if (captures.size() == 1 && captures[0].state->ends_name && captures[0].state->complete == &form)
      return AddName(form, at, captures[0].token);
    const TypeText& type = *form.type;
    if (form.callbacks != nullptr || !Fits(at, captures.size() + form.unmentioned.size())) return Stop();
    const bool is_flat = IsFlat(form, captures);
    const auto count = static_cast<std::uint32_t>(is_flat ? type.fields.size() : captures.size());
    const std::uint32_t first = ((is_flat ? child_count : slot_count) += count) - count;
    for (std::size_t i = captures.size(); i-- > 0;) {
      const Element& element = captures[i].state->Find(form)->element();
      Entry* const part =
          element.kind == Element::kTerm ? OperandOf(captures[i]) : AddToken(element, captures[i], is_flat);
      if (part == nullptr || (is_flat && part->action.kind > LineAction::kName)) return Stop();
      part->has_parent = true;
      part->action.is_child = is_flat;
      part->action.slot = static_cast<std::uint8_t>(first + (is_flat ? element.field : i));
      part->action.state = captures[i].state;
    }
    const char* const end = At(lexer_.last_end());
    for (const std::uint32_t field :
         is_flat ? LeanSpan<const std::uint32_t>(form.unmentioned) : LeanSpan<const std::uint32_t>())
      entries.push_back(
          {{.is_child = true, .slot = static_cast<std::uint8_t>(first + field)}, {end, end}, false, true});
    const Term term{
        .kind = Term::kNode, .is_open = IsAnyOpen(captures), .detail = type.index, .first = first, .count = count};
    entries.push_back(
        {{.term = term, .kind = is_flat ? LineAction::kParent : LineAction::kReduce, .form = &form}, {At(at), end}});
  }

  /// Stops the log, and returns whether it has all of this operand, which has just ended. That must be in ASCII, where
  /// columns count bytes, and some white space but no comment must follow it.
  REFLIR_NOINLINE bool Finish(const Term& operand) {
    Stop();
    if (lexer_.last_end().line != first_.at.line || entries.empty() || !IsAt(entries.back(), operand)) return false;
    entries.back().has_parent = true;
    const char* const end = At(lexer_.last_end());
    const std::string_view own(first_.text.data(), end), gap(end, lexer_.token().text.data());
    return LastRoot() == nullptr && AllOf(own, [](char c) { return static_cast<unsigned char>(c) < 0x80; }) &&
           !gap.empty() && gap.find_first_not_of(kBlanks) == std::string_view::npos;
  }

  /// Returns the byte at a position in the line.
  [[nodiscard]] const char* At(Position at) const { return first_.text.data() + (at.column - first_.at.column); }

  LeanVector<Entry> entries;  ///< Each comes before its parent.
  std::uint32_t slot_count = 0;
  std::uint32_t child_count = 0;

 private:
  /// Whether a node from `at` to the last token lies in the line, and there is room for it with `parts` entries more.
  [[nodiscard]] bool Fits(Position at, std::size_t parts) const {
    constexpr std::size_t kMostEntries = 64;
    return at.line == first_.at.line && at.column >= first_.at.column && lexer_.last_end().line == at.line &&
           entries.size() + parts < kMostEntries;
  }

  /// Whether the node is open, and is just bare names and enumerators. Its term then needs no check.
  [[nodiscard]] bool IsFlat(const Form& form, LeanSpan<const Capture> captures) const {
    const auto is_name = [](const Capture& capture) {
      return capture.term.kind == Term::kName && capture.term.count == 0;
    };
    const auto is_simple = [&](const Capture& capture) {
      return is_name(capture) ||
             (capture.term.detail != kHole && capture.state->Find(form)->element().kind == Element::kEnum);
    };
    return form.IsStraight(captures.size()) && form.is_self_contained && form.fixed.empty() &&
           job_.options.nested_types.empty() && AllOf(captures, is_simple) && AnyOf(captures, is_name);
  }

  [[nodiscard]] bool IsAt(const Entry& entry, const Term& term) const {
    return term.at.line == first_.at.line && At(term.at) + entry.action.sigil == entry.text.data();
  }

  /// Returns the last entry that has no parent yet, or null.
  Entry* LastRoot() {
    for (std::size_t i = entries.size(); i-- > 0;) {
      if (!entries[i].has_parent) return &entries[i];
    }
    return nullptr;
  }

  /// Returns null for an operand that was not reported, such as `null`.
  Entry* OperandOf(const Capture& capture) {
    Entry* const last = LastRoot();
    return last != nullptr && IsAt(*last, capture.term) ? last : nullptr;
  }

  /// Returns null for a value in the generic form.
  Entry* AddToken(const Element& element, const Capture& capture, bool decodes) {
    if (element.kind == Element::kValue || element.kind == Element::kRest) return nullptr;
    const Term term = decodes ? job_.terms.Value(job_.ScalarOf(element, capture)) : capture.term;
    return &entries.push_back(
        {{term}, capture.token, element.kind != Element::kLiteral && element.kind != Element::kEnum});
  }

  ParseJob& job_;
  const Lexer& lexer_;
  std::size_t depth_ = 0;
  Token first_;
};

}  // namespace reflir::detail::text
