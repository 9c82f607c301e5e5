// Panic-mode error recovery: after a syntax error, going on at the next item of a list of statements or declarations.
//
// While the text is read, each open list of statements has a checkpoint, which records the parser's stacks before the
// list's current item. After an error, the parser returns to the innermost checkpoint, and tokens are skipped until the
// broken item seems to have ended. If that list can neither go on nor end, the next list further out is tried.
//
// Where the item ends is a guess. A `;` or a `}` ends it, but the mistake may be one of those, so indentation counts
// first. A line that is indented further than the list's items belongs to the broken item. A line that is indented less
// ends the list, whose closing token is then taken to be missing.
//
//     func f(a) {     The list of the body gets a checkpoint after `{`.
//       a[0] = ;      The error is at `;`. The frames and captures of this statement are dropped, and `;` is skipped.
//       a[1] = 1;     `a` starts a line at the items' indentation and can begin a statement, so parsing resumes.
//     }
//
// A series of `$label = ...;` counts as a list too. Completion uses the same machinery: the parser is made to fail at
// the cursor, and a marker is put into the terms there. SyntaxTree passes the parser's events on to this class.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/parser.hpp>
#include <reflir/impl/text/token_log.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <vector>

namespace reflir::detail::text {

/// Whether the element is a list of statements or declarations. That is a list of terms with an item on each line, or
/// with `;` between them, or without a separator if the list is the whole form.
inline bool IsStatementList(const Form& form, const Element& element) {
  if (!element.is_item || element.kind != Element::kTerm) return false;
  return element.on_lines || (element.has_separator ? (&element)[1].literals[0].id == kSemicolon : form.start() == 1);
}

template <class Late>
class Recovery {
  using Frame = Reader::Frame;

 public:
  /// With `salvages`, what has been read of a broken item stays in the terms. The names in such terms can be resolved,
  /// but no nodes can be made from them.
  Recovery(FormReader& reader, TokenLog<Late>& log, bool salvages)
      : reader_(reader), lexer_(reader.lexer_), grammar_(reader.grammar_), log_(log), salvages_(salvages) {}

  LateVector<Diagnostic, Late> errors;
  /// A made-up name that stands for the cursor. It is put among the terms when the parser fails there.
  std::optional<Term> marker;
  /// If the cursor lies in skipped text, the state of the list that was being recovered.
  State* list_at_cursor = nullptr;

  // The functions from here to Recover get the Listener's events of the same names.

  /// If the root may be a list of statements, sets a checkpoint before its first item.
  void Start(Slot& slot) {
    if (reader_.frames_.size() != 1) return;
    root_ = reader_.frames_[0];
    if (const Item* list = ListIn(*slot.start)) Mark({.state = &grammar_.StateOf(*list), .is_before_root = true});
  }

  /// Moves the checkpoint of the top frame forward if its form is in a list of statements, and otherwise drops it.
  REFLIR_INLINE void Step(State& state) {
    const std::size_t frame = reader_.frames_.size() - 1;
    const Kind kind = KindOf(state);
    if (kind == Kind::kOther) {
      if (!checkpoints_.empty() && checkpoints_.back().frame >= frame) Leave(frame);
      return;
    }
    // After a separator, the checkpoint keeps the state and the captures from before the separator.
    const bool keeps_state =
        kind == Kind::kAfterSeparator && !checkpoints_.empty() && checkpoints_.back().frame == frame;
    Mark({frame, keeps_state ? checkpoints_.back().state : &state,
          keeps_state ? checkpoints_.back().captures : reader_.captures_.size()});
    // The root's list would end at this token, and the error would come after its checkpoint is gone. So fail now.
    if (frame == 0 && state.complete != nullptr && token().id != kEnd && !Takes(state, token().id)) {
      Expectations expected;
      expected.Add(state);
      expected.Add(lexer_.Ending());
      expected.Fail(lexer_);
    }
  }

  /// If the root's first term turns out to be the first item of a list, treats it as a step in that list.
  void Operand(State& after) {
    if (reader_.frames_.size() != 1 || KindOf(after) == Kind::kOther) return;
    reader_.captures_.back().state = &after;
    Step(after);
  }

  void Reduce(const Form& form) {
    const std::size_t frame = reader_.frames_.size() - 1;
    Leave(frame);
    if (frame == 0 && !checkpoints_.empty() && checkpoints_.back().state->Find(form) != nullptr) checkpoints_.clear();
  }

  void Definitions(bool goes_on) {
    const std::size_t frame = reader_.frames_.size() - 1;
    // If the enclosing form cannot take this token either, the definitions would end here and the error would come
    // after their checkpoint is gone. So fail now.
    State* const outer = frame != 0 && resumed_ != log_.tokens.size() ? reader_.frames_[frame - 1].state : nullptr;
    const bool is_wrong = !goes_on && outer != nullptr && outer->complete == nullptr && token().id != kEnd &&
                          reader_.frames_[frame - 1].kind == Frame::kTerm && !Takes(*outer, token().id) &&
                          !log_.IsAtCursor(lexer_);
    goes_on || is_wrong ? Mark({frame, nullptr, reader_.captures_.size()}) : Leave(frame);
    if (!is_wrong) return;
    Expectations expected;
    expected.Add(*outer);
    expected.Fail(lexer_);
  }

  /// Reports the error, and puts the parser into a state from which it can go on, with its first `depth` frames kept.
  /// Returns false if there is none.
  bool Recover(const ParseError& error, std::size_t depth) {
    const bool is_at_cursor = log_.IsAtCursor(lexer_);
    if (!is_at_cursor) Report(log_.Unclosed(lexer_) != nullptr ? *log_.Unclosed(lexer_) : error);
    // Drop the checkpoints of frames that have ended. At the cursor, also drop those of definitions: a label's value is
    // resolved only where the label is used, so the marker has to go into the form around them.
    while (!checkpoints_.empty() && (checkpoints_.back().frame >= reader_.frames_.size() ||
                                     (is_at_cursor && checkpoints_.back().state == nullptr)))
      checkpoints_.pop_back();
    if (checkpoints_.empty() || checkpoints_.back().frame < depth || IsStuck()) return false;
    // The error came between definitions, while looking for the `=` of the next, so the broken item begins here.
    if (checkpoints_.back().state == nullptr && reader_.frames_[checkpoints_.back().frame].phase != Frame::kValue)
      checkpoints_.back().token = log_.tokens.size();
    std::optional<Term> salvaged = is_at_cursor ? PassCursor() : std::nullopt;
    for (; !checkpoints_.empty() && checkpoints_.back().frame >= depth; checkpoints_.pop_back()) {
      Checkpoint& point = checkpoints_.back();
      const bool is_definition = point.state == nullptr;
      point.is_broken = true;
      if (salvages_) salvaged = Salvaged(point.frame + (point.is_before_root ? 0 : 1), salvaged);
      ReturnTo(point, Exchange(salvaged, std::nullopt));
      const bool goes_on = EndsBefore(point) || Skip(point);
      // A second error at the token where parsing resumes is not reported, unless a definition has clearly ended before
      // it.
      const bool is_sure =
          is_definition && !log_.tokens.empty() && log_.Next(lexer_).starts_line && log_.tokens.back().text == ";";
      resumed_ = is_sure ? SIZE_MAX : log_.tokens.size();
      if (goes_on) return true;
    }
    return false;
  }

  /// After an error from which the parser could not recover, returns what is left of the root, if that is of any use.
  std::optional<Term> Remains() {
    if (reader_.frames_.empty() && reader_.captures_.size() == 1) return reader_.captures_[0].term;
    return salvages_ ? Salvaged(0, log_.IsAtCursor(lexer_) ? PassCursor() : std::nullopt) : std::nullopt;
  }

 private:
  /// The most tokens of a broken item that may be read again as an item of the enclosing list.
  static constexpr std::size_t kMostReread = 64;
  /// Whether a state lies in a list of statements, and if so, whether directly after a separator.
  enum class Kind : std::uint8_t { kUnknown, kOther, kInList, kAfterSeparator };

  /// The parser's state in one open list, before the list's current item.
  struct Checkpoint {
    std::size_t frame = 0;     ///< The index of the frame that reads the list.
    State* state = nullptr;    ///< Null for a list of definitions.
    std::size_t captures = 0;  ///< The size of the stack of captures.
    /// Whether this is the start of a root that may be a list. The first item is read as if it were the whole root, so
    /// no frame is in the list yet. `state` is then the list's state after an item.
    bool is_before_root = false;
    bool is_broken = false;  ///< The current item has had an error.
    std::size_t token = 0;   ///< The index in the log of the item's first token.
    const Language* language = nullptr;
    std::uint32_t outer_indent = 0;  ///< The indentation of the line in which the list begins, or 0 for the root.
    std::uint32_t indent = 0;        ///< The greatest indentation of a good item that started a line, or 0.
  };

  [[nodiscard]] const Token& token() const { return lexer_.token(); }
  bool Takes(State& state, TokenId id) { return state.goes_on && grammar_.Step(state, id).action != Edge::kNone; }
  [[nodiscard]] LoggedToken TokenAt(std::size_t index) const {
    return index < log_.tokens.size() ? log_.tokens[index] : log_.Next(lexer_);
  }

  /// If a statement may come next in `state`, returns the item that the automaton would have after that statement.
  /// Otherwise null. The result is valid until the next call.
  const Item* ListIn(const State& state) {
    for (const Item& item : state.items) {
      for (const std::uint32_t next : item.element().next) {
        if (IsStatementList(*item.form, item.form->elements[next])) return &(found_ = {item.form, next, 1});
      }
    }
    return nullptr;
  }

  REFLIR_INLINE Kind KindOf(State& state) {
    Kind& kind = kinds_[&state];
    if (kind != Kind::kUnknown) return kind;
    const auto is_item = [](const Item& item) { return IsStatementList(*item.form, item.element()); };
    const auto is_separator = [](const Item& item) {
      return item.at != 0 && item.form->elements[item.at - 1].has_separator;
    };
    if (state.is_start || (!AnyOf(state.items, is_item) && ListIn(state) == nullptr)) return kind = Kind::kOther;
    return kind = AllOf(state.items, is_separator) ? Kind::kAfterSeparator : Kind::kInList;
  }

  /// Whether two checkpoints belong to one list. The frame usually tells, but the root's first item shares the root's
  /// frame and may have a list of its own.
  static bool IsSameList(const Checkpoint& before, const Checkpoint& point) {
    if (before.frame != point.frame || !before.is_before_root) return before.frame == point.frame;
    return point.state != nullptr && point.state->Find(*before.state->items[0].form) != nullptr;
  }

  /// Sets a checkpoint at the current token. It replaces the list's earlier one, and inherits what that knew of the
  /// indentation.
  void Mark(Checkpoint point) {
    point.token = log_.tokens.size();
    point.language = reader_.language_;
    while (!checkpoints_.empty() && checkpoints_.back().frame > point.frame) checkpoints_.pop_back();
    if (!checkpoints_.empty() && IsSameList(checkpoints_.back(), point)) {
      const Checkpoint before = checkpoints_.Pop();
      const LoggedToken first = TokenAt(before.token);
      const bool counts = first.starts_line && !before.is_broken && before.token != point.token;
      point.outer_indent = before.outer_indent;
      point.indent = Max(before.indent, counts ? first.indent : 0);
    } else if (!log_.tokens.empty() && (point.frame != 0 || point.state == nullptr || !point.state->complete)) {
      point.outer_indent = log_.tokens.back().indent;
    }
    checkpoints_.push_back(point);
  }

  /// Drops the checkpoints of this frame and of those above it, but not the one before the root.
  void Leave(std::size_t frame) {
    while (!checkpoints_.empty() && checkpoints_.back().frame >= frame && !checkpoints_.back().is_before_root)
      checkpoints_.pop_back();
  }

  /// Adds the error, unless an earlier one probably caused it. That is assumed at the token where parsing resumed, at a
  /// bracket in the line of the last error, and at a `}` or the end of the text once a brace may be missing.
  void Report(const ParseError& error) {
    const std::string_view text = token().text;
    const bool is_bracket = BraceOf(text) != 0 || ParenOf(text) != 0;
    const bool follows =
        !errors.empty() && (resumed_ == log_.tokens.size() || (is_bracket && token().at.line == line_) ||
                            (may_lack_brace_ && (token().id == kEnd || text == "}")));
    may_lack_brace_ = may_lack_brace_ || BraceOf(text) != 0 || error.problem().find("'{'") != std::string_view::npos;
    line_ = token().at.line;
    resumed_ = log_.tokens.size();
    if (!follows) errors.push_back({Severity::kError, std::string(error.problem()), error.span()});
  }

  /// Bounds the recoveries that get no further in the text, so that recovery ends. The budget is enough to close the
  /// open lists and to read a few tokens again.
  bool IsStuck() {
    if (log_.tokens.size() >= furthest_) {
      furthest_ = log_.tokens.size() + 1;
      tries_ = 2 * (checkpoints_.size() + kMostReread);
    }
    return tries_ == 0 || --tries_ == 0;
  }

  /// Removes the cursor, so that its token is read normally from now on, and returns the marker.
  std::optional<Term> PassCursor() {
    log_.cursor = nullptr;
    lexer_.Skip(0);
    return marker;
  }

  /// Pops the frames from `first` on, and returns them as one term. Each unfinished form becomes a node with the fields
  /// that it has so far, and with the term of the frame above it as an operand. `inner` goes into the top frame.
  std::optional<Term> Salvaged(std::size_t first, std::optional<Term> inner) {
    for (; reader_.frames_.size() > first; reader_.frames_.Drop(1)) {
      const Frame& frame = reader_.frames_.back();
      Stack<Capture>& captures = reader_.captures_;
      // A capture without a state is a whole term, which no form has taken yet.
      if (captures.size() > frame.first && captures.back().state == nullptr)
        inner = inner.value_or(captures.Pop().term);
      if (frame.kind == Frame::kTerm && captures.size() > frame.first && captures.back().state != nullptr) {
        State& state = *const_cast<State*>(captures.back().state);
        const bool has_room = inner && (Add(state, *inner) || (marker && AddAsLast(state, *inner)));
        const Form& form = *captures.back().state->items[0].form;
        try {
          if (form.type != nullptr && !form.type->is_variable && (has_room || !inner))
            inner = reader_.job_.NodeOf(form, frame.at, reader_.CapturesOf(frame));
        } catch (const ParseError&) {
          // The form has a second error, such as a bad number, so it is dropped.
        }
      }
      captures.PopTo(frame.first);
    }
    return inner;
  }

  /// Adds `term`, whatever its type, as the next operand of the form in `state`. Returns false if no operand may come
  /// next.
  bool Add(State& state, const Term& term) {
    State& after = grammar_.AfterTerm(state, nullptr);
    if (!after.items.empty()) reader_.captures_.push_back({&after, term});
    return !after.items.empty();
  }

  /// Adds `term` as the last operand of the form, which is likely to lie within all the form's scopes. Returns false if
  /// no operand is left.
  bool AddAsLast(const State& state, const Term& term) {
    const Item& item = state.items[0];
    for (auto at = static_cast<std::uint32_t>(item.form->steps().size()); at-- > item.at + 1;) {
      if (item.form->elements[at].kind == Element::kTerm) {
        reader_.captures_.push_back({&grammar_.StateOf({item.form, at, 1}), term});
        return true;
      }
    }
    return false;
  }

  /// Shifts a literal that the text lacks, as if it came before the current token. Returns the next state.
  State* InsertMissingToken(State& state, TokenId id) {
    State* const next = grammar_.Step(state, id).next;
    reader_.job_.listener->Step(state);
    reader_.captures_.push_back({next, {.detail = id, .at = token().at}});
    return next;
  }

  /// Returns the list's separator if `is_separator`, and otherwise the literal that ends the list. Returns kEnd if no
  /// such literal may come next in `state`.
  [[nodiscard]] static TokenId LiteralAfter(const State& state, bool is_separator) {
    for (const Item& item : state.items) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        const bool separates = next != 0 && item.form->elements[next - 1].has_separator;
        if (element.kind == Element::kLiteral && separates == is_separator) return element.literals[0].id;
      }
    }
    return kEnd;
  }

  /// Cuts the parser's stacks back to the checkpoint. A salvaged `item` is then added to the list.
  void ReturnTo(Checkpoint& point, const std::optional<Term>& item) {
    if (reader_.frames_.size() <= point.frame) reader_.frames_.push_back(root_);
    reader_.frames_.PopTo(point.frame + 1);
    reader_.captures_.PopTo(point.captures);
    reader_.SetLanguage(*point.language);
    Frame& frame = reader_.frames_.back();
    if (point.state == nullptr) return reader_.DropDefinition(frame);
    frame.phase = point.is_before_root ? Frame::kStart : Frame::kForm;
    frame.state = point.is_before_root ? nullptr : point.state;
    if (item) AddItem(point, *item);
  }

  /// Appends a term to the list, after a separator if the list has those, and moves the checkpoint past it.
  void AddItem(Checkpoint& point, const Term& item) {
    Frame& frame = reader_.frames_.back();
    if (Exchange(point.is_before_root, false)) {
      reader_.captures_.push_back({point.state, item});
    } else if (const TokenId separator = LiteralAfter(*point.state, true); separator != kEnd) {
      State* const next = grammar_.Step(*point.state, separator).next;
      reader_.captures_.push_back({next, {.detail = separator}});
      Add(*next, item);
    } else if (!Add(*point.state, item)) {
      return;
    }
    frame.phase = Frame::kForm;
    frame.state = point.state = const_cast<State*>(reader_.captures_.back().state);
    point.captures = reader_.captures_.size();
  }

  bool BeginsItem(const Checkpoint& point, TokenId id) {
    if (point.state == nullptr) return id == kLabel;
    const TokenId separator = LiteralAfter(*point.state, true);
    State& before = separator != kEnd ? *grammar_.Step(*point.state, separator).next : *point.state;
    return grammar_.Step(before, id).action == Edge::kTerm;
  }

  bool BeginsOuterItem(TokenId id) { return checkpoints_.size() > 1 && BeginsItem(checkpoints_.end()[-2], id); }

  /// Prepares the list to read its next item, by inserting a separator if one is due. Always returns true.
  bool Resume(const Checkpoint& point) {
    const TokenId separator = point.state != nullptr && !point.is_before_root ? LiteralAfter(*point.state, true) : kEnd;
    if (separator != kEnd) reader_.frames_.back().state = InsertMissingToken(*point.state, separator);
    return true;
  }

  /// Ends the list before the current token, by inserting its closing literal if one is due. Returns false if the list
  /// cannot end yet.
  bool Close(Checkpoint point) {
    Frame& frame = reader_.frames_.back();
    if (point.state == nullptr) return true;
    if (point.is_before_root) {
      const Form* empty = Grammar::EmptyFormIn(*frame.context.slot);
      if (empty == nullptr) return false;
      reader_.frames_.Drop(1);
      reader_.Give(reader_.job_.NodeOf(*empty, token().at, {}));
      return true;
    }
    if (point.state->complete != nullptr) return true;
    const TokenId closer = LiteralAfter(*point.state, false);
    if (closer == kEnd) return false;
    frame.state = InsertMissingToken(*point.state, closer);
    checkpoints_.pop_back();
    return true;
  }

  /// Handles a broken item that is indented like an item of the enclosing list. This list probably lacks its closing
  /// token, so it is closed, and the item is read again in the enclosing list. Returns whether that was done.
  bool EndsBefore(const Checkpoint& point) {
    const LoggedToken first = TokenAt(point.token);
    if (!first.starts_line || first.indent > point.outer_indent || point.indent <= point.outer_indent) return false;
    if (point.state == nullptr || point.state->complete != nullptr || LiteralAfter(*point.state, false) == kEnd)
      return false;
    if (log_.tokens.size() > point.token + kMostReread || !BeginsOuterItem(first.id)) return false;
    if (point.token != log_.tokens.size()) log_.Rewind(lexer_, point.token);
    return Close(point);
  }

  /// Returns how many more braces, and how many more other brackets, have been opened than closed from the token
  /// `first` on.
  Pair<std::int64_t, std::int64_t> OpenSince(std::size_t first) {
    depths_.PopTo(Min(depths_.size(), Min(first, log_.tokens.size()) + 1));
    while (depths_.size() <= log_.tokens.size()) {
      const std::string_view text = log_.tokens[depths_.size() - 1].text;
      depths_.push_back({depths_.back().first + BraceOf(text), depths_.back().second + ParenOf(text)});
    }
    return {depths_.back().first - depths_[first].first, depths_.back().second - depths_[first].second};
  }

  /// Skips the rest of the broken item, up to where the list goes on or ends. Returns false if it can do neither.
  bool Skip(Checkpoint& point) {
    const LoggedToken first = TokenAt(point.token);
    const std::uint32_t indent = point.indent != 0 ? point.indent : first.indent;
    const bool is_indented = indent > point.outer_indent && (point.indent != 0 || first.starts_line);
    auto [braces, parens] = OpenSince(point.token);
    for (;; lexer_.Advance()) {
      if (log_.IsAtCursor(lexer_)) {
        list_at_cursor = point.state;
        if (const std::optional<Term> own = PassCursor(); own && point.state != nullptr) AddItem(point, *own);
      }
      const LoggedToken next = log_.Next(lexer_);
      const bool has_moved = log_.tokens.size() > point.token;
      const std::string_view last = has_moved ? log_.tokens.back().text : "";
      // is_after_item: a `;` or a `}` has just ended the item. is_outside: the next token starts a line that is
      // indented no further than the list's first line. is_level: the next token is placed as a new item would be.
      const bool is_after_item = (last == ";" || last == "}") && braces <= 0 && parens <= 0;
      const bool is_outside = next.starts_line && is_indented && next.indent <= point.outer_indent;
      const bool is_level = next.starts_line ? next.indent <= indent && (is_after_item || next.text != "{")
                                             : is_after_item && next.text != "{";
      const auto goes_on = [&, open = braces](bool result) {
        may_lack_brace_ |= open != 0;
        return result;
      };
      if (next.id == kEnd) return goes_on(Close(point));
      if (point.state == nullptr) {
        // A definition ends after its `;`, or before the next label or a line further out.
        if (has_moved && ((is_after_item && last == ";") || (is_level && next.id == kLabel) || is_outside))
          return goes_on(true);
      } else if (!point.is_before_root && has_moved && grammar_.Step(*point.state, next.id).action == Edge::kShift &&
                 next.id != LiteralAfter(*point.state, true)) {
        // The list takes this token as its end. That is believed only if the indentation, or else the braces, agree.
        if (is_indented ? next.starts_line && next.indent < indent : braces <= 0) return goes_on(true);
      } else if (is_outside && (braces < 0 || !BeginsItem(point, next.id)) && BeginsOuterItem(next.id) && has_moved) {
        return goes_on(Close(point));
      } else if (has_moved && is_level && BeginsItem(point, next.id)) {
        return goes_on(Resume(point));
      }
      braces += BraceOf(next.text);
      parens += ParenOf(next.text);
    }
  }

  FormReader& reader_;
  Lexer& lexer_;
  Grammar& grammar_;
  TokenLog<Late>& log_;
  bool salvages_;
  LeanVector<Checkpoint> checkpoints_;  ///< One for each open list, the innermost last.
  Frame root_{Frame::kTerm};            ///< A copy of the root's frame at its start, for when that has been popped.
  PointerMap<Kind> kinds_;              ///< The cache of KindOf.
  Item found_{};                        ///< The result of ListIn.
  /// Before each token, the numbers of open braces and of other open brackets. OpenSince extends it on demand.
  LeanVector<Pair<std::int64_t, std::int64_t>> depths_{{0, 0}};
  /// The line of the last error.
  std::uint32_t line_ = 0;
  std::size_t resumed_ = 0;      ///< The index of the token at which parsing last resumed.
  bool may_lack_brace_ = false;  ///< An earlier error may have left the braces unbalanced.
  std::size_t furthest_ = 0;     ///< One more than the index of the furthest token with an error, for IsStuck.
  std::size_t tries_ = 0;        ///< How many more recoveries are allowed before that token is passed.
};

}  // namespace reflir::detail::text
