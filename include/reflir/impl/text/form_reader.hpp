// The parser: reading declared forms with the automaton. parser.hpp runs it on a whole text.
//
// A parse has three stages. FormReader turns the Lexer's tokens into terms (terms.hpp). A NameResolver resolves the
// names of variables in those terms. The Builder then makes the nodes. In a text without a header, a node that contains
// no variable or label is usually made as soon as it is read. forms.hpp defines the words that are used here, and
// reader.hpp has the part for the generic form. A line like an earlier one is read by line_cache.hpp instead.
//
// Terms are read by precedence climbing. Each term that is being read has a frame with a Context, which gives the
// lowest precedence that an operator must have to continue the term. The frame follows the automaton (automaton.hpp)
// until a form is complete, and keeps the form's leaves and operands on the stack of captures. Reduce replaces these
// captures by one node. GoesOn then decides whether that node is the left operand of a further form.
//
// With `+` at precedence 10 and `*` at 20, both left-associative, `1 + 2 * x` is read like this:
//
//     Next  Frame (lowest precedence)  Captures afterwards  What happens
//     1     A (any)                    1                    Shift, and reduce to an Int.
//     +     A (any)                    1                    `+` continues the term. Shift. An operand needs 11.
//     2     B (11)                     1, 2                 The operand gets the frame B.
//     *     B (11)                     1, 2                 20 >= 11, so `*` continues B. An operand needs 21.
//     x     B (11)                     1, 2, x              ReadShort reads this operand without a frame.
//     end   B (11)                     1, Mul               Reduce. B ends, and its term is A's operand.
//     end   A (any)                    Add                  Reduce. A ends.
//
// The parser never backtracks, and its stacks are explicit, so time is linear and nesting is not limited by the
// thread's stack. Only a user's parse function makes it recurse deeply. A function that returns false because it "has
// begun a part" has pushed a frame or a capture. Its caller must return to the loop in FinishFrames, since the push may
// have moved frames_.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/builder.hpp>
#include <reflir/impl/text/custom_parser.hpp>
#include <reflir/impl/text/line_cache.hpp>
#include <reflir/impl/text/reader.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

class FormReader : public Reader {
 public:
  /// With `keeps_terms`, no node is made during the parse, so the result has a term for each.
  FormReader(ParseJob& job, Builder& builder, bool keeps_terms)
      : Reader(job), grammar_(job.grammar), builder_(&builder), keeps_terms_(keeps_terms), lines_(job) {}

  /// Reads the whole text: an optional header, definitions of labels, and the root. Returns the root's term.
  Term Run(const TypeInfo& wanted) {
    const TypeInfo* type = token().id == kGeneric && token().text == "#reflir" ? &ReadHeader() : &wanted;
    const bool is_typed = type->depth != 0 && type->builtin == Builtin::kNone;
    if (is_typed) SetLanguage(grammar_.LanguageFor(*type, *language_));
    BeginDefinitions(is_typed ? &grammar_.WidestSlotFor(*type) : nullptr);
    Finish(0);
    Slot* slot = is_typed ? &grammar_.RootSlotFor(*type) : nullptr;
    if (slot == nullptr) {
      BeginValue(AnyType(), 0);
    } else if (const Form* empty = token().id == kEnd ? Grammar::EmptyFormIn(*slot) : nullptr) {
      Give(job_.NodeOf(*empty, token().at, {}));
    } else {
      BeginTerm(grammar_.RootIn(*slot));
    }
    Finish(0);
    if (token().id != kEnd) {
      Expectations expected;
      expected.Add(lexer_.Ending());
      if (slot != nullptr) FailAfter(captures_.back().term, *slot, expected);
      expected.Fail(lexer_);
    }
    CheckLabelsUsed();
    return captures_.Pop().term;
  }

 private:
  template <class Late>
  friend class Recovery;
  friend class CustomParser<FormReader>;

  /// Reads a header such as `#reflir(2, "Module")`, and returns the root's type. After that type's key come any
  /// versions, as in `"app.Loop" = 2`, and defaults, as in `"app.Loop"(step=1)`.
  const TypeInfo& ReadHeader() {
    lexer_.Advance();
    lexer_.Expect("(");
    if (token().id != kInteger) lexer_.Expected("the format's version");
    if (token().text != "1" && token().text != StrCat(kVersion)) {
      lexer_.Fail(token().at, "the text has format version ", token().text,
                  ", but this release of reflir reads versions 1 to ", kVersion);
    }
    keeps_terms_ = true;  // Upgrades and changed defaults are applied to terms.
    Header header{token().text == "1" ? 1 : kVersion};
    lexer_.UseVersion(header.format);
    lexer_.Advance();
    lexer_.Expect(",");
    const TypeInfo& root = *QuotedType().info;
    while (lexer_.Accept(",")) {
      const std::uint32_t type = QuotedType().index;
      if (lexer_.Accept("(")) {
        ReadDefaults(header.defaults[type]);
        continue;
      }
      lexer_.Expect("=");
      header.versions[type] = lexer_.At(Position(token().at),
                                        [&] { return ReadLiteral(lexer_, false, "a version").cast<std::uint32_t>(); });
    }
    lexer_.Expect(")");
    job_.header = Box(new Header(std::move(header)));
    return root;
  }

  void ReadDefaults(Map<String, Any>& defaults) {
    while (!lexer_.Accept(")")) {
      const Token key = token();
      if (!key.is_word() && key.id != kName) lexer_.Expected("the name of a field");
      const String name = TokenText(lexer_, key.text, key.at, job_.buffer);
      if (defaults.contains(name)) lexer_.Fail(key.at, "the header gives the default of ", Quoted(name), " twice");
      lexer_.Advance();
      lexer_.Expect("=");
      const std::size_t nodes = job_.nodes;
      BeginValue(AnyType(), 0);
      Finish(0);
      const Term value = captures_.Pop().term;
      if (value.is_open || job_.nodes != nodes) lexer_.Fail(value.at, "a default in the header cannot hold a node");
      defaults.Set(name, builder_->Build(value));
      if (!lexer_.Accept(",") && token().id != kCloseParen) lexer_.Expected("',' or ')'");
    }
  }

  /// Runs the frames until only `depth` of them are left. After an error, a listener may repair the stacks and go on.
  void Finish(std::size_t depth) {
    while (job_.listener != nullptr) {
      try {
        return FinishFrames(depth);
      } catch (const ParseError& error) {
        if (!job_.listener->Recover(error, depth)) throw;
        has_recovered_ = true;
      }
    }
    FinishFrames(depth);
  }

  REFLIR_NOINLINE void FinishFrames(std::size_t depth) {
    while (frames_.size() > depth) {
      Frame& frame = frames_.back();
      if (frame.kind == Frame::kTerm) {
        ResumeTerm();
      } else {
        lines_.log.Stop();
        Resume(frame);
      }
    }
  }

  /// Starts to read `#{a=1, b=2}`.
  void BeginRest(const TypeText& type) {
    const Position at = token().at;
    lexer_.Advance();
    BeginFields(type, '}', at);
  }

  /// Goes on with the term in the top frame, until it ends or has begun a part. A term is a first form, followed by any
  /// number of forms that each take all that has been read as their left operand.
  REFLIR_INLINE void ResumeTerm() {
    Frame* frame = &frames_.back();
    if (frame->phase == Frame::kStart && !Start(*frame)) return;
    if (frame->phase == Frame::kOperand) {
      lines_.EndOperand(frames_.size(), captures_.back().term);
      TakeOperand(*frame);
    }
    if (frame->phase == Frame::kValue) captures_.back().state = frame->state;
    // The precedence of the infix form that was reduced last, for the check of associativity.
    Precedence left = INT64_MAX;
    if (frame->phase == Frame::kComplete && frame->state != nullptr) lexer_.Expect(")");
    for (bool is_complete = frame->phase == Frame::kComplete;; is_complete = false) {
      if (!is_complete) {
        if (!Shift(*frame)) return;
        const Form& form = *frame->state->complete;
        left = form.type != nullptr && form.is_infix ? form.syntax.options.precedence : INT64_MAX;
        Reduce(form);
        frame = &frames_.back();
      }
      if (!GoesOn(*frame, left)) break;
    }
    if (!frame->flag) CheckType(captures_.back().term, *frame->context.slot);
    frames_.Drop(1);
  }

  /// Begins a term. Returns true if the next token starts a declared form, and false if it has begun a part instead.
  REFLIR_INLINE bool Start(Frame& frame) {
    const TokenId id = token().id;
    State& start = *frame.context.slot->start;
    if (job_.listener != nullptr) job_.listener->Start(*frame.context.slot);
    if (id != kLabel && id != kGeneric && grammar_.Step(start, id).action != Edge::kNone) {
      frame.phase = Frame::kForm;
      frame.state = &start;
      return true;
    }
    frame.phase = Frame::kComplete;
    if (id == kGroup) {
      frame.state = &start;  // In the phase kComplete, a state tells ResumeTerm that a `)` is due.
      lexer_.Advance();
      BeginTerm(grammar_.GroupIn(*frame.context.slot), true);
    } else if (!BeginUniversal(0)) {
      Expectations expected;
      expected.Add(*frame.context.slot);
      expected.Fail(lexer_);
    }
    return false;
  }

  /// Advances the frame's state over the operand on top of the captures. Fails if no form accepts the operand's type.
  REFLIR_INLINE void TakeOperand(Frame& frame) {
    Capture& operand = captures_.back();
    const TypeText* type = job_.TypeOf(operand.term);
    State& next = grammar_.AfterTerm(*frame.state, type);
    if (next.items.empty() || (type == nullptr && !FitsAnywhere(operand.term)))
      FailType(operand.term, *frame.state->term.slot);
    operand.state = frame.state = &next;
  }

  /// Follows the automaton until a form is complete, and returns true. Returns false if it has begun a part.
  REFLIR_INLINE bool Shift(Frame& frame) {
    Listener* const listener = job_.listener;
    for (State* state = frame.state;;) {
      if (listener != nullptr && !state->is_start) [[unlikely]] {
        listener->Step(*state);
      }
      const Edge* edge = &grammar_.Step(*state, token().id);
      for (; edge->is_plain_shift && listener == nullptr; edge = &grammar_.Step(*state, token().id)) {
        state = edge->next;
        lexer_.Advance();
      }
      if (edge->is_signed) [[unlikely]] {
        edge = &(with_sign_ = WithSign(frame.context, *edge));
      }
      const Edge::Action action = edge->action;
      if (action == Edge::kTerm) {
        frame.state = state;
        frame.phase = Frame::kOperand;
        if (listener != nullptr) {
          BeginTerm(state->term, true);
          return false;
        }
        state = lines_.Applies() ? ReadLines(frame, *state) : ReadShort(frame, *state);
        if (state == nullptr) return false;
        continue;
      }
      if (action != Edge::kShift && action != Edge::kShiftMinus) return Stop(frame, *state, action, edge->next);
      state = edge->next;
      const TokenId id = action == Edge::kShift ? token().id : kMinus;
      if (state->captures || listener != nullptr)
        captures_.Emplace(state, Term{.detail = id, .at = token().at}, token().text);
      if (action == Edge::kShift) {
        lexer_.Advance();
      } else {
        lexer_.Skip(1);
      }
      // A block may start with definitions of labels.
      if (state->opens_block_of != nullptr && token().id == kLabel) {
        frame.state = state;
        frame.phase = Frame::kForm;
        BeginDefinitions(&grammar_.WidestSlotFor(*state->opens_block_of->info));
        return false;
      }
    }
  }

  /// Chooses between reading a negative number whole and reading its sign as an operator. The sign is an operator if
  /// what follows the number binds more tightly than it does, as in `-2 ** 2`.
  REFLIR_NOINLINE Edge WithSign(const Context& context, const Edge number) {
    const Form* literal = number.next->complete;
    Lexer ahead = lexer_;
    ahead.Advance();
    const TokenId next = ahead.token().id;
    if (literal == nullptr || grammar_.Step(*number.next, next).action != Edge::kNone) return number;
    Edge minus = grammar_.Step(*context.slot->start, kMinus);
    const auto goes_on = [&](const Context& in) {
      return grammar_.Continues(in, grammar_.AfterOperand(*in.slot, *literal->type), next);
    };
    minus.action = Edge::kShiftMinus;
    return goes_on(context) && goes_on(minus.next->term) ? minus : number;
  }

  /// Does what ReadShort does, for operands that each begin a line. They take no frame while their shapes are known.
  REFLIR_NOINLINE State* ReadLines(Frame& frame, State& outer) {
    const auto reduce = [&](const LineAction& action, Position at, LeanSpan<Capture> captures, std::size_t place) {
      PutNode(*action.form, at, captures, place, action.term.is_open);
    };
    frame.state = &outer;
    do {
      if (!lines_.Read(*frame.state, frames_.size(), captures_, reduce)) {
        BeginTerm(frame.state->term, true);
        return nullptr;
      }
      TakeOperand(frame);
    } while (lines_.Applies() && grammar_.Step(*frame.state, token().id).action == Edge::kTerm);
    return frame.state;
  }

  /// The fast path for an operand that is one token, perhaps after a sigil such as `%`. Pushes its term without using a
  /// frame, and returns the state that follows `outer`. Any other operand gets a frame that starts from what has been
  /// consumed here, and the result is null.
  REFLIR_INLINE State* ReadShort(Frame& frame, State& outer) {
    const Context& context = outer.term;
    const Position at = token().at;
    const auto go_on = [&](Frame::Phase phase, State* state) {
      frames_.Emplace(Frame::kTerm, phase, '\0', true, static_cast<std::uint32_t>(captures_.size()), 0U, 0U, at,
                      context, state);
    };
    const Edge* edge = &grammar_.Step(*context.slot->start, token().id);
    State* sigil = nullptr;
    if (edge->is_plain_shift) {
      sigil = edge->next;
      lexer_.Advance();
      edge = &grammar_.Step(*sigil, token().id);
    }
    if (edge->action != Edge::kShift || !edge->next->ends_leaf || edge->is_signed) {
      go_on(sigil != nullptr ? Frame::kForm : Frame::kStart, sigil);
      return nullptr;
    }
    State& state = *edge->next;
    // Copying the token whole would stall on the narrower stores that have just written it.
    const TokenId id = token().id;
    const Position name_at = token().at;
    const char* const name = token().text.data();
    const std::size_t size = token().text.size();
    lexer_.Advance();
    if (state.goes_on && grammar_.Step(state, token().id).action != Edge::kNone) {
      go_on(Frame::kForm, &state);
      captures_.push_back({&state, {.detail = id, .at = name_at}, {name, size}});
      return nullptr;
    }
    const TypeText& type = *state.complete->type;
    State* next = &type == outer.closed_type ? outer.after_closed : nullptr;
    State* after = next == nullptr ? &grammar_.AfterOperand(*context.slot, type) : nullptr;
    const bool goes_on = after != nullptr && grammar_.Continues(context, *after, token().id);
    const bool is_whole = !goes_on && (after == nullptr || !Automaton::Wraps(context, *after, type));
    if (!is_whole) go_on(goes_on ? Frame::kForm : Frame::kComplete, goes_on ? after : nullptr);
    if (state.ends_name) {
      if (lines_.log.depth() != 0) lines_.log.AddName(*state.complete, at, {name, size});
      captures_.Emplace(nullptr, job_.Name(type, job_.TextOf({name, size}, name_at), at));
    } else {
      Capture& only = captures_.Emplace(&state, Term{.detail = id, .at = name_at}, std::string_view(name, size));
      PutNode(*state.complete, at, {&only, 1}, captures_.size() - 1);
    }
    captures_.back().state = goes_on ? after : next;
    if (after == nullptr || !is_whole) return next;
    TakeOperand(frame);
    if (!after->goes_on) {
      outer.closed_type = &type;
      outer.after_closed = frame.state;
    }
    return frame.state;
  }

  /// Handles an edge that Shift does not. Returns true if the form ends here, and false if it has begun a value or a
  /// rest.
  REFLIR_INLINE bool Stop(Frame& frame, State& state, Edge::Action action, State* next) {
    frame.state = &state;
    if (action == Edge::kNone) {
      if (state.complete == nullptr) FailIn(state, frame);
      if (!state.tied.empty()) SettleTie(frame);
      return true;
    }
    frame.phase = Frame::kValue;
    frame.state = next;
    const Item& item = next->items[0];
    if (action == Edge::kRest) {
      BeginRest(*item.form->type);
    } else {
      BeginValue(*item.element().type, 0);
    }
    return false;
  }

  /// Moves a frame in which several forms have ended to a state that has only the right one.
  REFLIR_NOINLINE void SettleTie(Frame& frame) {
    const Form* form = grammar_.Settle(*frame.state, *frame.context.slot, token().id);
    if (form == nullptr) FailIn(*frame.state, frame);
    frame.state = &grammar_.StateOf(frame.state->Before(*form));
  }

  /// Replaces the captures of the top frame by the node of `form`, or for parentheses, by the term inside them.
  REFLIR_INLINE void Reduce(const Form& form) {
    const Frame& frame = frames_.back();
    const std::size_t first = frame.first;
    if (form.forks) Resolve(form, CapturesOf(frame));
    const LeanSpan<const Capture> captures = CapturesOf(frame);
    if (job_.listener != nullptr) job_.listener->Reduce(form, captures);
    if (form.type == nullptr) {
      captures_[first].term =
          FindIf(captures, [&](const Capture& capture) { return capture.state->Find(form)->at == 1; })->term;
    } else {
      if (captures.empty()) captures_.Emplace();
      PutNode(form, frame.at, {captures_.begin() + first, captures.size()}, first);
    }
    captures_.PopTo(first + 1);
    captures_.back().state = nullptr;
  }

  /// Stores the node for `captures` as the term of captures_[place], which may be one of them. The real node is made
  /// now if nothing in it needs resolving. Otherwise the result is a kNode or a kName.
  REFLIR_INLINE void PutNode(const Form& form, Position at, LeanSpan<Capture> captures, std::size_t place) {
    if (lines_.log.depth() != 0) lines_.log.AddNode(form, at, captures);
    PutNode(form, at, captures, place, IsAnyOpen(captures));
  }
  REFLIR_INLINE void PutNode(const Form& form, Position at, LeanSpan<Capture> captures, std::size_t place,
                             bool is_open) {
    if (form.is_self_contained && !keeps_terms_ && !is_open) {
      return builder_->MakeNow(form, at, captures, captures_[place].term);
    }
    PutTerms(form, at, captures, place);
  }

  REFLIR_NOINLINE void PutTerms(const Form& form, Position at, LeanSpan<Capture> captures, std::size_t place) {
    Term node = job_.NodeOf(form, at, captures);
    if (form.callbacks != nullptr) node = RunParseFunction(form, node);
    job_.CheckNesting(*form.type, at);
    ::new (&captures_[place].term) Term(job_.Finished(node));
  }

  /// Chooses the path through a form that forks, from the last capture back to the first. Afterwards the first item of
  /// the form in each capture's state is the element that took the capture.
  REFLIR_NOINLINE void Resolve(const Form& form, LeanSpan<Capture> captures) {
    std::uint32_t next = kNoField;
    for (std::size_t i = captures.size(); i-- > 0;) {
      const Item& item = captures[i].state->Before(form, next);
      if (&item != captures[i].state->Find(form)) captures[i].state = &grammar_.StateOf(item);
      next = item.at;
    }
  }

  REFLIR_NOINLINE Term RunParseFunction(const Form& form, const Term& node) {
    CustomParser<FormReader> parser(*this, *form.type, node);
    lexer_.At(token().at, [&] { form.callbacks->parse(parser); });
    return parser.Finish();
  }

  /// Whether the term that has just been read is the left operand of another form. If so, the frame moves to the state
  /// after that operand. A term that ends here is put into a wrapper form if the slot needs one. `left` is the term's
  /// own precedence.
  REFLIR_INLINE bool GoesOn(Frame& frame, Precedence left) {
    Capture& operand = captures_.back();
    const TypeText* type = job_.TypeOf(operand.term);
    if (type == nullptr) return operand.term.kind == Term::kHole && GoesOnAfterHole(frame);
    const Context& context = frame.context;
    State& after = grammar_.AfterOperand(*context.slot, *type);
    if (job_.listener != nullptr) job_.listener->Operand(context, after);
    if (grammar_.Continues(context, after, token().id)) {
      const Edge edge = grammar_.Step(after, token().id);
      if (left == edge.precedence && !edge.associates && left != SyntaxOptions().precedence) {
        lexer_.Fail(token().at, Quoted(token().text), " does not associate, so one side needs parentheses");
      }
      operand.state = frame.state = &after;
      return true;
    }
    if (Automaton::Wraps(context, after, *type)) {
      operand.state = frame.state = &after;
      if (!after.tied.empty()) FailIn(after, frame);
      Reduce(*after.complete);
      return GoesOnAfterWrap();
    }
    return false;
  }

  REFLIR_NOINLINE bool GoesOnAfterHole(Frame& frame) {
    State& after = grammar_.AfterHole(*frame.context.slot);
    if (!grammar_.Continues(frame.context, after, token().id)) return false;
    captures_.back().state = frame.state = &after;
    return true;
  }

  REFLIR_NOINLINE bool GoesOnAfterWrap() { return GoesOn(frames_.back(), INT64_MAX); }

  static bool FitsAnywhere(const Term& term) { return term.is_null() || term.kind == Term::kHole; }

  void CheckType(const Term& term, Slot& slot) {
    const TypeText* type = job_.TypeOf(term);
    if (type != nullptr ? !slot.Accepts(*type->info) : !FitsAnywhere(term)) FailType(term, slot);
  }

  /// Fails for a term whose type the slot does not accept.
  [[noreturn]] REFLIR_COLD void FailType(const Term& term, Slot& slot) {
    const TypeText* type = job_.TypeOf(term);
    Expectations expected;
    if (type != nullptr && grammar_.AfterOperand(slot, *type).goes_on) FailAfter(term, slot, expected);
    expected.Add(slot);
    lexer_.Fail(term.at, "expected ", expected.Text(), " but found ",
                type != nullptr ? StrCat("a ", type->info->key) : "a value that is no node");
  }

  /// Fails at a token that cannot follow `term`. A misspelt keyword is read as a name, and the error shows only at the
  /// next token, so the message suggests a keyword for such a name.
  [[noreturn]] REFLIR_COLD void FailAfter(const Term& term, Slot& slot, Expectations& expected) {
    if (const TypeText* type = job_.TypeOf(term)) {
      State& after = grammar_.AfterOperand(slot, *type);
      if (after.goes_on && grammar_.Step(after, token().id).action != Edge::kNone) {
        lexer_.Fail(token().at, Quoted(token().text), " cannot follow a ", type->info->key,
                    " here without parentheses");
      }
      expected.Add(after);
    }
    if (term.kind != Term::kName) expected.Fail(lexer_);
    expected.AddWords(slot);
    const std::string hint = token().is_word() ? expected.Nearest(job_.symbols.TextOf(term.first)) : "";
    lexer_.Expected(expected.Text(),
                    hint.empty() ? "" : StrCat(" after ", Quoted(job_.symbols.TextOf(term.first)), hint));
  }

  /// Fails in a state where no form is complete, or where two are.
  [[noreturn]] REFLIR_COLD void FailIn(const State& state, const Frame& frame) const {
    if (!state.tied.empty()) {
      lexer_.Fail(frame.at, "this could be a ", state.tied[0]->type->info->key, " or a ",
                  state.tied[1]->type->info->key, "; write it in the generic form");
    }
    Expectations expected;
    expected.Add(state);
    expected.Fail(lexer_);
  }

  Grammar& grammar_;
  Builder* builder_;
  bool keeps_terms_;
  LineCache lines_;
  Edge with_sign_;  ///< The last result of WithSign.
};

}  // namespace reflir::detail::text
