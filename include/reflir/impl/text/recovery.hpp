// Going on after a syntax error, at the next item of a list of statements or declarations.
//
// Where the item ends is a guess. A `;` or a `}` ends it, but the mistake may be one of those, so indentation counts
// first: a line that is indented further than the list's items belongs to the broken one, and a line that is indented
// less ends the list, whose closing token is then taken to be missing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/text/form_reader.hpp>
#include <reflir/impl/text/token_log.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <vector>

namespace reflir::detail::text {

/// Whether the items of this element are statements or declarations.
inline bool IsStatementList(const Form& form, const Element& element) {
  if (!element.is_item || element.kind != Element::kTerm) return false;
  return element.on_lines || (element.has_separator ? (&element)[1].literals[0].id == kSemicolon : form.start() == 1);
}

template <class Late>
class Recovery {
  using Frame = Reader::Frame;

 public:
  /// With `salvages`, what has been read of a broken item stays in the terms. Those can then be resolved, but not
  /// built.
  Recovery(FormReader& reader, TokenLog<Late>& log, bool salvages)
      : reader_(reader), lexer_(reader.lexer_), grammar_(reader.grammar_), log_(log), salvages_(salvages) {}

  LateVector<Diagnostic, Late> errors;
  /// A name that stands for the cursor, to be put among the terms when the parser fails there.
  std::optional<Term> marker;
  /// The list in whose skipped text the cursor lies.
  State* list_at_cursor = nullptr;

  // As for a Listener.

  void Start(Slot& slot) {
    if (reader_.frames_.size() != 1) return;
    root_ = reader_.frames_[0];
    if (const Item* list = ListIn(*slot.start)) Mark({.state = &grammar_.StateOf(*list), .is_before_root = true});
  }

  REFLIR_INLINE void Step(State& state) {
    const std::size_t frame = reader_.frames_.size() - 1;
    const Kind kind = KindOf(state);
    if (kind == Kind::kOther) {
      if (!checkpoints_.empty() && checkpoints_.back().frame >= frame) Leave(frame);
      return;
    }
    const bool keeps_state =
        kind == Kind::kAfterSeparator && !checkpoints_.empty() && checkpoints_.back().frame == frame;
    Mark({frame, keeps_state ? checkpoints_.back().state : &state,
          keeps_state ? checkpoints_.back().captures : reader_.captures_.size()});
    // The root would end here, and the error come too late.
    if (frame == 0 && state.complete != nullptr && token().id != kEnd && !Takes(state, token().id)) {
      Expectations expected;
      expected.Add(state);
      expected.Add(lexer_.Ending());
      expected.Fail(lexer_);
    }
  }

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
    // The list would end here, and the error come too late.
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

  bool Recover(const ParseError& error, std::size_t depth) {
    const bool is_at_cursor = log_.IsAtCursor(lexer_);
    if (!is_at_cursor) Report(log_.Unclosed(lexer_) != nullptr ? *log_.Unclosed(lexer_) : error);
    // What a label stands for is resolved where it is used, so the cursor is put in the form around the list.
    while (!checkpoints_.empty() && (checkpoints_.back().frame >= reader_.frames_.size() ||
                                     (is_at_cursor && checkpoints_.back().state == nullptr)))
      checkpoints_.pop_back();
    if (checkpoints_.empty() || checkpoints_.back().frame < depth || IsStuck()) return false;
    // Looking for the `=` of the next definition has failed.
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
      const bool is_sure =
          is_definition && !log_.tokens.empty() && log_.Next(lexer_).starts_line && log_.tokens.back().text == ";";
      resumed_ = is_sure ? SIZE_MAX : log_.tokens.size();
      if (goes_on) return true;
    }
    return false;
  }

  /// After an error from which the parser could not go on: what is left of the root, if that is of any use.
  std::optional<Term> Remains() {
    if (reader_.frames_.empty() && reader_.captures_.size() == 1) return reader_.captures_[0].term;
    return salvages_ ? Salvaged(0, log_.IsAtCursor(lexer_) ? PassCursor() : std::nullopt) : std::nullopt;
  }

 private:
  static constexpr std::size_t kMostReread = 64;
  enum class Kind : std::uint8_t { kUnknown, kOther, kInList, kAfterSeparator };

  /// Where a list was before its present item.
  struct Checkpoint {
    std::size_t frame = 0;
    State* state = nullptr;  ///< Null for a list of definitions.
    std::size_t captures = 0;
    /// The root's first item is read as if it were the whole root. `state` is then the list's after an item.
    bool is_before_root = false;
    bool is_broken = false;
    std::size_t token = 0;  ///< Where the item begins.
    const Language* language = nullptr;
    std::uint32_t outer_indent = 0;  ///< Of the line in which the list begins, or 0 for the root.
    std::uint32_t indent = 0;        ///< The most that a good item has had at the start of a line.
  };

  [[nodiscard]] const Token& token() const { return lexer_.token(); }
  bool Takes(State& state, TokenId id) { return state.goes_on && grammar_.Step(state, id).action != Edge::kNone; }
  [[nodiscard]] LoggedToken TokenAt(std::size_t index) const {
    return index < log_.tokens.size() ? log_.tokens[index] : log_.Next(lexer_);
  }

  /// An item of the state after which a statement may come, as that statement would leave it.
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

  /// The root's first item has the root's frame, and may have a list of its own.
  static bool IsSameList(const Checkpoint& before, const Checkpoint& point) {
    if (before.frame != point.frame || !before.is_before_root) return before.frame == point.frame;
    return point.state != nullptr && point.state->Find(*before.state->items[0].form) != nullptr;
  }

  void Mark(Checkpoint point) {
    point.token = log_.tokens.size();
    point.language = reader_.language_;
    while (!checkpoints_.empty() && checkpoints_.back().frame > point.frame) checkpoints_.pop_back();
    if (!checkpoints_.empty() && IsSameList(checkpoints_.back(), point)) {
      const Checkpoint before = checkpoints_.Pop();
      const LoggedToken first = TokenAt(before.token);
      const bool counts = first.starts_line && !before.is_broken && before.token != point.token;
      point.outer_indent = before.outer_indent;
      point.indent = std::max(before.indent, counts ? first.indent : 0);
    } else if (!log_.tokens.empty() && (point.frame != 0 || point.state == nullptr || !point.state->complete)) {
      point.outer_indent = log_.tokens.back().indent;
    }
    checkpoints_.push_back(point);
  }

  void Leave(std::size_t frame) {
    while (!checkpoints_.empty() && checkpoints_.back().frame >= frame && !checkpoints_.back().is_before_root)
      checkpoints_.pop_back();
  }

  /// An error that an earlier one explains is left out.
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

  /// Without getting further in the text, it may only close the open lists, and read a few tokens again.
  bool IsStuck() {
    if (log_.tokens.size() >= furthest_) {
      furthest_ = log_.tokens.size() + 1;
      tries_ = 2 * (checkpoints_.size() + kMostReread);
    }
    return tries_ == 0 || --tries_ == 0;
  }

  std::optional<Term> PassCursor() {
    log_.cursor = nullptr;
    lexer_.Skip(0);
    return marker;
  }

  /// The frames from `first` on as one term, each with the fields that it has so far, and with `inner` in the last.
  std::optional<Term> Salvaged(std::size_t first, std::optional<Term> inner) {
    for (; reader_.frames_.size() > first; reader_.frames_.Drop(1)) {
      const Frame& frame = reader_.frames_.back();
      Stack<Capture>& captures = reader_.captures_;
      // One without a state is a whole term, which no form has taken yet.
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
          // It is broken in another way too.
        }
      }
      captures.PopTo(frame.first);
    }
    return inner;
  }

  /// As the next operand of the innermost form, whatever its type.
  bool Add(State& state, const Term& term) {
    State& after = grammar_.AfterTerm(state, nullptr);
    if (!after.items.empty()) reader_.captures_.push_back({&after, term});
    return !after.items.empty();
  }

  /// As its last operand, which is likely to be within all its scopes.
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

  /// As if the text had this literal before the next token.
  State* InsertMissingToken(State& state, TokenId id) {
    State* const next = grammar_.Step(state, id).next;
    reader_.job_.listener->Step(state);
    reader_.captures_.push_back({next, {.detail = id, .at = token().at}});
    return next;
  }

  /// The literal that may come next in the list, which is its separator or else its end. It is kEnd for none.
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

  /// Goes on with an item.
  bool Resume(const Checkpoint& point) {
    const TokenId separator = point.state != nullptr && !point.is_before_root ? LiteralAfter(*point.state, true) : kEnd;
    if (separator != kEnd) reader_.frames_.back().state = InsertMissingToken(*point.state, separator);
    return true;
  }

  /// Ends the list before the next token. False if it cannot end yet.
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

  /// If the broken item is indented as one of the list around this one, it is read again as that.
  bool EndsBefore(const Checkpoint& point) {
    const LoggedToken first = TokenAt(point.token);
    if (!first.starts_line || first.indent > point.outer_indent || point.indent <= point.outer_indent) return false;
    if (point.state == nullptr || point.state->complete != nullptr || LiteralAfter(*point.state, false) == kEnd)
      return false;
    if (log_.tokens.size() > point.token + kMostReread || !BeginsOuterItem(first.id)) return false;
    if (point.token != log_.tokens.size()) log_.Rewind(lexer_, point.token);
    return Close(point);
  }

  /// How many brackets are open that the tokens from this one on have opened.
  std::pair<std::int64_t, std::int64_t> OpenSince(std::size_t first) {
    depths_.PopTo(std::min(depths_.size(), std::min(first, log_.tokens.size()) + 1));
    while (depths_.size() <= log_.tokens.size()) {
      const std::string_view text = log_.tokens[depths_.size() - 1].text;
      depths_.push_back({depths_.back().first + BraceOf(text), depths_.back().second + ParenOf(text)});
    }
    return {depths_.back().first - depths_[first].first, depths_.back().second - depths_[first].second};
  }

  /// False if the list can neither go on nor end.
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
        if (has_moved && ((is_after_item && last == ";") || (is_level && next.id == kLabel) || is_outside))
          return goes_on(true);
      } else if (!point.is_before_root && has_moved && grammar_.Step(*point.state, next.id).action == Edge::kShift &&
                 next.id != LiteralAfter(*point.state, true)) {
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
  LeanVector<Checkpoint> checkpoints_;  ///< The innermost last.
  Frame root_{Frame::kTerm};
  PointerMap<Kind> kinds_;
  Item found_{};
  /// Before each token, the numbers of open braces and of other brackets.
  LeanVector<std::pair<std::int64_t, std::int64_t>> depths_{{0, 0}};
  /// Of the last error.
  std::uint32_t line_ = 0;
  std::size_t resumed_ = 0;
  bool may_lack_brace_ = false;
  std::size_t furthest_ = 0;
  std::size_t tries_ = 0;
};

}  // namespace reflir::detail::text
