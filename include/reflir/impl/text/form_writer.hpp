// Writing nodes in their declared forms, so that the text reads back. printer.hpp describes the whole printer.
//
// A form is walked twice, by the same code. The trial, Walk<false>, writes nothing. It runs the form's tokens through
// the parser's automaton, with each operand reduced to its type, and succeeds if each token reaches the element that it
// was written for and the parser would end with this form. Walk<true> then writes the tokens, and begins each operand
// in turn. A node is written in the first of these ways that works:
//
// - Plainly, if the ShapeCache knows that to be right for a node of this shape.
// - In the first of its forms that has a place for all its fields, has a high enough precedence, and passes the trial.
// - The same in `( )`, or else in `#( )`.
// - In the generic form, which the graph writes.
//
// With `+` at precedence 10 and `*` at 20, Mul(Add(x, 1), y) is written like this:
//
//     Node  Needs precedence  What happens                                     Text so far
//     Mul   any               "$a * $b" passes the trial.
//     Add   20                10 is too low, so ChooseInBrackets is used.      (
//     x, 1  10, 11            Each passes its trial, and Add writes its `+`.   (x + 1
//                             The frame for the bracket ends.                  (x + 1)
//     y     21                Mul has written `*`, and begins this operand.    (x + 1) * y
//
// The stack of frames is explicit. Whatever is not a declared form is handed over to the graph, which may need this
// writer again for the nodes inside. So the writer does not call back into itself: it asks the graph to call Resume
// later, and returns Outcome::kStops.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/shape_cache.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <utility>

namespace reflir::detail::text {

/// `Graph` is NodeGraph or TermPrinter. It gives access to the nodes, and writes all that is not a declared form.
/// NodeGraph documents its members.
template <class Graph>
class FormWriter {
  using Held = typename Graph::Held;  ///< A handle to the value of a field or an item.
  using Node = typename Graph::Node;

 public:
  FormWriter(Graph& graph, TokenWriter& out, Grammar& grammar)
      : graph_(graph),
        out_(out),
        grammar_(grammar),
        speller_(grammar.literals()),
        cache_(graph, out, speller_, Graph::ShapesIn(grammar)) {}

  /// Writes the root of a text. If the root is what an empty text reads as, nothing is written.
  void PutRoot(Held root, Slot& slot) {
    const TypeText* type = graph_.TypeOf(root);
    const Form* empty = type != nullptr && !graph_.IsLabelled(root) ? Grammar::EmptyFormIn(slot) : nullptr;
    if (empty == nullptr || empty->type != type || !IsEmptyIn(graph_, *empty, graph_.Peek(root)))
      Put(root, {grammar_.RootIn(slot)});
  }

  /// Writes a term. A node that has a label is written as that label, unless `in_full` is set for the label's
  /// definition.
  void Put(Held term, const PrintContext& place, bool in_full = false) {
    floor_ = frames_.size();
    if ((in_full ? BeginNode(term, *graph_.TypeOf(term), place) : Begin(term, place)) == Outcome::kGoesOn)
      Resume(floor_);
  }

  /// Goes on with the forms that have been begun, until only `floor` frames are left or a form hands over to the graph.
  REFLIR_NOINLINE void Resume(std::size_t floor) {
    floor_ = floor;
    Outcome outcome = Outcome::kGoesOn;
    while (outcome == Outcome::kGoesOn && frames_.size() > floor) {
      outcome = frames_.back().form != nullptr ? Walk<true>(frames_.back()) : Close(frames_.Pop());
    }
  }

 private:
  /// kStops means that the graph has taken over, or has given up. kFails means that a trial has failed.
  enum class Outcome : std::uint8_t { kGoesOn, kStops, kFails };

  /// A node that is partway through one of its forms. A frame with a null `form` stands for the `)` that is due after a
  /// node.
  struct Frame {
    const Form* form;
    Node node;
    PrintContext place;
    std::size_t start;         ///< The offset in the text where the node begins.
    std::uint64_t groups = 1;  ///< A mask of the optional groups that are written.
    /// For the second attempt at a form: strings are quoted, and a list of one item may end with a comma.
    bool is_explicit = false;
    std::uint32_t item = 0;            ///< The index of the next item of `list`.
    const Element* element = nullptr;  ///< The next element.
    State* state = nullptr;            ///< The parser's state so far. Null before the first token.
    /// The state before the last element, if that was an operand other than the left one.
    State* before_operand = nullptr;
    const TypeText* operand = nullptr;  ///< The type of the last operand.
    typename Graph::List list{};

    void Rewind() {
      element = form->elements.data();
      item = 0;
      state = before_operand = nullptr;
    }
  };

  /// The state that only a trial needs.
  struct Trial {
    std::uint64_t groups = 1;        ///< A mask of the groups that have had a token.
    bool in_brackets = false;        ///< The node will follow a `(` or a `#(` that is not written yet.
    State* after_bracket = nullptr;  ///< The state after that bracket, if it is `(`.
    LeanVector<Pair<const State*, std::uint32_t>> path{};  ///< For a form that forks: each state and its element.
  };

  /// Returns the graph, for it to write something. The forms that have been begun are resumed after that.
  Graph& HandOver() {
    if (frames_.size() > floor_) graph_.ResumeLater(floor_);
    return graph_;
  }

  /// Starts to write a term: writes a label, null or a cached text at once, and otherwise calls BeginNode.
  REFLIR_INLINE Outcome Begin(Held term, const PrintContext& place) {
    if (graph_.IsLabelled(term)) {
      graph_.PutLabel(term);
      return Outcome::kGoesOn;
    }
    if (!cache_.is_recording()) {
      if (cache_.Write(term, place)) return Outcome::kGoesOn;
      recording_floor_ = frames_.size();
    }
    const TypeText* type = graph_.TypeOf(term);
    return type != nullptr ? BeginNode(term, *type, place) : PutNull(*place.context.slot);
  }

  REFLIR_INLINE void PutToken(const Literal& token, bool space_before, bool is_leaf) {
    out_.Put(token.text, token.id, space_before);
    if (cache_.is_recording()) cache_.Record(token, is_leaf);
  }

  /// Writes `null`, or `#null()` where the language would read that word as something else.
  REFLIR_NOINLINE Outcome PutNull(Slot& slot) {
    if (grammar_.lexicon() != nullptr) throw Unspellable(slot.types[0]->key, "it is null");
    const bool is_taken = out_.Blocks(kNull) || grammar_.Step(*slot.start, kNull).action != Edge::kNone;
    out_.Put(is_taken ? "#null()" : "null", is_taken ? kGeneric : kNull);
    return Outcome::kGoesOn;
  }

  /// Pushes a frame for the node's form, in brackets if necessary. If no form works, hands over for the generic form.
  REFLIR_NOINLINE Outcome BeginNode(Held term, const TypeText& type, const PrintContext& place) {
    const Node node = graph_.Open(term, type, place.defines);
    if (graph_.has_given_up()) return Outcome::kStops;
    if (graph_.MayTakeForm(node) && !graph_.NeedsBrackets(node) && Choose(node, place)) return Outcome::kGoesOn;
    cache_.AbandonRecording();
    if (graph_.MayTakeForm(node) && ChooseInBrackets(node, place)) return Outcome::kGoesOn;
    HandOver().PutGeneric(node, place.is_flat);
    return Outcome::kStops;
  }

  /// Pushes a frame for the first form that fits, or returns false.
  REFLIR_NOINLINE bool Choose(const Node& node, const PrintContext& place) {
    for (const Form& form : node.type->forms) {
      // A form that begins with a token of its own never needs more than the highest precedence that a form can
      // declare.
      const Precedence needed = form.is_infix ? place.least : Min<Precedence>(place.least, SyntaxOptions().precedence);
      if (!Holds(graph_, form, node)) continue;
      Frame& frame = *::new (frames_.Extend(1)) Frame{&form, node, place, out_.size(), GroupsOf(graph_, form, node)};
      if (form.syntax.options.precedence >= needed && Try(frame)) return true;
      cache_.AbandonRecording();
      frames_.Drop(1);
    }
    return false;
  }

  /// Runs up to three trials of a form: plainly, with `is_explicit`, and with the earlier groups filled in. After a
  /// success the frame keeps that choice, and is rewound for writing.
  REFLIR_INLINE bool Try(Frame& frame) {
    const std::uint64_t shown = frame.groups;
    // A group that has its default may have to be written before a later group that begins alike, as in
    // `range(0, 9, 2)`.
    const std::uint64_t filled = frame.node.type->is_variable ? shown : shown | (std::bit_floor(shown) - 1);
    for (int attempt = 0; attempt < (filled != shown ? 3 : 2); ++attempt) {
      frame.is_explicit = attempt == 1;
      frame.groups = attempt == 2 ? filled : shown;
      trial_.path.clear();
      trial_.groups = 1;
      frame.Rewind();
      if (Walk<false>(frame) != Outcome::kFails) {
        frame.Rewind();
        return true;
      }
      cache_.AbandonRecording();
    }
    return false;
  }

  /// Does what Choose does, and opens a bracket before the node. That is `(` if the parser would read it as grouping
  /// here, and otherwise `#(`.
  REFLIR_NOINLINE bool ChooseInBrackets(const Node& node, PrintContext place) {
    Slot& slot = *place.context.slot;
    if (slot.parentheses == nullptr || node.type->forms.empty()) return false;
    const auto choose = [&](const Context& inside, State* after_bracket, State* dangling) {
      place.context = inside;
      place.least = kLowestPrecedence;
      frames_.push_back({.form = nullptr, .node = node, .place = place, .start = out_.size(), .state = dangling});
      trial_.in_brackets = true;
      trial_.after_bracket = after_bracket;
      const bool fits = Choose(node, place);
      trial_.in_brackets = false;
      if (!fits) frames_.Drop(1);
      return fits;
    };
    State* const open = grammar_.Step(*slot.start, kOpenParen).next;
    if (!out_.Blocks(kOpenParen) && open->Find(*slot.parentheses) != nullptr && TakesTerm(*open)) {
      const Edge close = grammar_.Step(grammar_.AfterTerm(*open, node.type), kCloseParen);
      const bool groups = close.action == Edge::kShift && close.next->complete == slot.parentheses;
      if (groups && choose(open->term, open, close.next->goes_on ? close.next : nullptr)) {
        out_.Put("(", kOpenParen);
        out_.ExpectTerm(*open, nullptr);
        return true;
      }
    }
    if (grammar_.lexicon() != nullptr || !choose(grammar_.GroupIn(slot), nullptr, nullptr)) return false;
    out_.Put("#(", kGroup);
    return true;
  }

  /// Writes the `)` after a node. If another form could go on from there, such as a lambda `(a) => b`, that is a
  /// dangling end.
  Outcome Close(const Frame& bracket) {
    out_.Put(")", kCloseParen);
    if (bracket.state == nullptr) return Outcome::kGoesOn;
    out_.AddDangling({.state = bracket.state});
    out_.EndNode(bracket.start, bracket.node.entry);
    return Outcome::kGoesOn;
  }

  /// Whether any operand can be written in this state. If its own first token would be misread, it can then still begin
  /// with `#` or be a label.
  REFLIR_INLINE bool TakesTerm(State& state) {
    return grammar_.Step(state, kGeneric).action == Edge::kTerm && grammar_.Step(state, kLabel).action == Edge::kTerm;
  }

  /// Goes through the remaining elements of the frame's form. A trial runs to the end. When writing, this returns as
  /// soon as it has begun an operand, handed over or dropped the frame, and Resume calls it again.
  template <bool kWrites>
  REFLIR_INLINE Outcome Walk(Frame& frame) {
    while (frame.element != &frame.form->elements.back()) {
      const Element& element = *frame.element;
      bool space = element.space_before;
      Held held{};
      if ((frame.groups & element.group_bit()) == 0) {
        ++frame.element;
        continue;
      }
      if (element.field != kNoField) {
        if (element.field >= frame.node.count) return Outcome::kFails;
        if (frame.item == 0) held = graph_.FieldOf(frame.node, element.field);
      }
      if (element.is_item) {
        if (frame.item == 0) {
          if (!graph_.ListOf(held, frame.list) || frame.list.size < element.least_items) return Outcome::kFails;
          if constexpr (kWrites) graph_.NoteList(held);
        }
        if (frame.item != 0 && frame.state == frame.before_operand && IsSteady(frame)) {
          if constexpr (kWrites) {
            if (Outcome outcome{}; !PutSteadyItems(frame, element, outcome)) return outcome;
          } else {
            while (frame.item != frame.list.size && graph_.HoldsNode(frame.list[frame.item])) ++frame.item;
          }
        }
        if (frame.item == frame.list.size) {
          if (!EndList<kWrites>(frame)) return Outcome::kFails;
          continue;
        }
        if (frame.item != 0) {
          if (element.has_separator && !PutLiteral<kWrites>(frame, (&element)[1])) return Outcome::kFails;
          space = element.space_between;
        }
        if (kWrites && element.on_lines && (frame.item != 0 || element.starts_line)) out_.Line();
        held = frame.list[frame.item++];
      } else {
        ++frame.element;
      }

      if (element.kind == Element::kLiteral) {
        if (!PutLiteral<kWrites>(frame, element)) return Outcome::kFails;
        if (kWrites && element.opens_block && OpenBlock(frame, element)) return Outcome::kStops;
      } else if (element.kind > Element::kTerm) {
        const Literal token = speller_.Spell(element, graph_, held, out_.language().vocabulary, frame.is_explicit,
                                             frame.state == nullptr);
        if (!Step<kWrites>(frame, element, token.id, Edge::kShift)) return Outcome::kFails;
        if constexpr (kWrites) PutToken(token, space, element.kind != Element::kEnum);
      } else if (element.kind == Element::kTerm) {
        const Outcome outcome = PutOperand<kWrites>(frame, element, held, space);
        if (kWrites || outcome != Outcome::kGoesOn) return outcome;
      } else if (const Outcome outcome = PutOther<kWrites>(frame, element, held, space); outcome != Outcome::kGoesOn) {
        return outcome;
      }
    }
    return End<kWrites>(frame);
  }

  /// Whether the rest of a list needs no automaton, after an item that has left it in the same state. That holds for
  /// most lists of statements: no type of item changes the state, and no operator can continue one.
  REFLIR_INLINE bool IsSteady(const Frame& frame) {
    return !frame.element->has_separator && !frame.form->forks && grammar_.IsSteady(*frame.state);
  }

  /// Writes the items of such a list, up to its end or to a null. Returns false if it has begun an item that is not
  /// complete yet, with that item's `outcome`.
  REFLIR_NOINLINE bool PutSteadyItems(Frame& frame, const Element& element, Outcome& outcome) {
    constexpr std::size_t kAhead = 4;
    const std::size_t depth = frames_.size();
    const PrintContext place{frame.state->term, element.precedence, graph_.Defines(frame.node, element.field)};
    while (frame.item != frame.list.size && graph_.HoldsNode(frame.list[frame.item])) {
      if (frame.item + kAhead < frame.list.size) graph_.Prefetch(frame.list[frame.item + kAhead]);
      if (element.on_lines) out_.Line();
      if (element.space_between) out_.Space();
      out_.ExpectTerm(*frame.state, frame.place.context.enclosing);
      outcome = Begin(frame.list[frame.item++], place);
      if (outcome != Outcome::kGoesOn || frames_.size() != depth) return false;
    }
    return true;
  }

  /// Moves past a list. A comma after a single item tells a list from another form that has the same item, as in
  /// `(a,)`.
  template <bool kWrites>
  REFLIR_INLINE bool EndList(Frame& frame) {
    const Element& list = *frame.element;
    const Element& comma = frame.element[1];
    frame.element += list.has_separator ? 2 : 1;
    const bool trails = Exchange(frame.item, 0) == 1 && frame.is_explicit && list.has_separator &&
                        comma.next.size() > 1 && frame.state->Find(*frame.form) != &frame.state->items.back();
    return !trails || PutLiteral<kWrites>(frame, comma);
  }

  /// Takes the automaton's step for a token. Returns whether the edge has this `action`, and leads to this element.
  template <bool kWrites>
  REFLIR_INLINE bool Step(Frame& frame, const Element& element, TokenId token, Edge::Action action) {
    if (frame.state == nullptr) {
      if (!kWrites && !MayStart(frame.place, token)) return false;
      frame.state = frame.place.context.slot->start;
    }
    State& state = *frame.state;
    if (!kWrites && state.is_after_operand && !grammar_.Continues(frame.place.context, state, token)) return false;
    const Edge edge = grammar_.Step(state, token);
    frame.before_operand = nullptr;
    return edge.action == action && Reach<kWrites>(frame, element, *edge.next);
  }

  /// Whether a term that begins with this token would be read as a new term here.
  REFLIR_INLINE bool MayStart(const PrintContext& place, TokenId token) {
    if (token == kLabel || token == kGeneric) return false;
    if (place.is_left) {
      const Edge first = grammar_.Step(*place.context.slot->start, token);
      if (first.is_signed && place.least >= first.precedence) return false;  // `(-2) ** 2` needs its brackets.
    }
    if (!trial_.in_brackets) return !out_.Blocks(token);
    return trial_.after_bracket == nullptr || grammar_.Step(*trial_.after_bracket, token).action == Edge::kTerm;
  }

  /// Moves the frame to `state`. In a trial, returns whether the state has an item for this element of the form.
  template <bool kWrites>
  REFLIR_INLINE bool Reach(Frame& frame, const Element& element, State& state) {
    frame.state = &state;
    if constexpr (kWrites) return true;
    trial_.groups |= element.group_bit();
    if (frame.form->forks) trial_.path.push_back({&state, element.at});
    for (const Item& item : state.items) {  // NOLINT(readability-use-anyofallof)
      if (item.form == frame.form && item.at == element.at) return true;
    }
    return false;
  }

  template <bool kWrites>
  REFLIR_INLINE bool PutLiteral(Frame& frame, const Element& element) {
    const Literal& literal = element.literals[0];
    if (!Step<kWrites>(frame, element, literal.id, Edge::kShift)) return false;
    if constexpr (kWrites) {
      if (element.closes_block) out_.Dedent();
      PutToken(literal, element.space_before && !element.closes_block, false);
      if (frame.state->opens_block_of != nullptr) {
        cache_.AbandonRecording();
        graph_.NoteRoomForLabels();
      }
    }
    return true;
  }

  /// Indents after the `{` of a block. Returns true if it has handed over, for the labels that are defined there.
  REFLIR_NOINLINE bool OpenBlock(const Frame& frame, const Element& brace) {
    out_.Indent(1);
    if (!graph_.HasBlocks(frame.node)) return false;
    HandOver().PutDefinitions(frame.node, brace.block, grammar_.WidestSlotFor(*frame.state->opens_block_of->info));
    return true;
  }

  /// Advances the frame's state over an operand. A trial looks only at the operand's type. When writing, this begins
  /// the operand.
  template <bool kWrites>
  REFLIR_INLINE Outcome PutOperand(Frame& frame, const Element& element, Held term, bool space) {
    const TypeText* type = graph_.TypeOf(term);
    const bool is_left = frame.state == nullptr;
    if (type == nullptr && (is_left || grammar_.lexicon() != nullptr || !graph_.LeafOf(term).is_null()))
      return Outcome::kFails;
    const Context& around = frame.place.context;
    State* const before = frame.state;
    if (!is_left) {
      if (!kWrites &&
          (!TakesTerm(*before) || (before->is_after_operand && !grammar_.Continues(around, *before, kGeneric))))
        return Outcome::kFails;
      if (frame.before_operand != nullptr && !EndOperand<kWrites>(frame, true)) return Outcome::kFails;
    }
    frame.before_operand = before;
    frame.operand = type;
    State& after = is_left ? grammar_.AfterOperand(*around.slot, *type) : grammar_.AfterTerm(*before, type);
    if (!Reach<kWrites>(frame, element, after)) return Outcome::kFails;
    if constexpr (kWrites) {
      if (!is_left) {
        if (space) out_.Space();
        out_.ExpectTerm(*before, around.enclosing);
        if (type == nullptr && element.needs_node) {
          out_.Put("#null()", kGeneric);
          return Outcome::kGoesOn;
        }
      }
      const bool defines = graph_.Defines(frame.node, element.field);
      return Begin(term, {is_left ? around : before->term, element.precedence, defines, is_left && frame.place.is_flat,
                          is_left});
    }
    return Outcome::kGoesOn;
  }

  /// Handles an operand that no token of its own form follows. An operator could continue that operand, so it leaves a
  /// dangling end. Returns false if another operand is next and the language applies one term to another by
  /// juxtaposition: the two would then be read as one, even with `#( )` around the second.
  template <bool kWrites>
  REFLIR_INLINE bool EndOperand(const Frame& frame, bool is_before_term) {
    if (frame.operand == nullptr) return true;
    const Context& context = frame.before_operand->term;
    State& after = grammar_.AfterOperand(*context.slot, *frame.operand);
    if (!after.goes_on) return true;
    if constexpr (kWrites) out_.AddDangling({.state = &after, .context = context});
    return !is_before_term || grammar_.lexicon() != nullptr || !grammar_.Continues(context, after, kGeneric);
  }

  /// Handles a line break, a value or the rest. The last two are in the generic form, so the graph writes them. With a
  /// Lexicon, only a value that is a single token can be written.
  template <bool kWrites>
  REFLIR_NOINLINE Outcome PutOther(Frame& frame, const Element& element, Held value, bool space) {
    if (element.kind == Element::kLine) {
      if constexpr (kWrites) out_.Line();
      return Outcome::kGoesOn;
    }
    const bool is_rest = element.kind == Element::kRest;
    if (is_rest && !ShowsAny(graph_, frame.node, frame.form->unmentioned)) return Outcome::kGoesOn;
    if (grammar_.lexicon() != nullptr) {
      const Literal token =
          is_rest ? Literal{{}, kOther} : speller_.SpellValue(graph_.LeafOf(value), out_.language().vocabulary);
      if (!Step<kWrites>(frame, element, token.id, Edge::kValue)) return Outcome::kFails;
      if constexpr (kWrites) out_.Put(token.text, token.id, space);
      return Outcome::kGoesOn;
    }
    const TokenId first = is_rest ? kRest : graph_.FirstTokenOf(*element.type, value);
    if (!Step<kWrites>(frame, element, first, is_rest ? Edge::kRest : Edge::kValue)) return Outcome::kFails;
    if constexpr (!kWrites) return Outcome::kGoesOn;
    if (space) out_.Space();
    if (is_rest) {
      HandOver().PutRest(frame.node, *frame.form);
    } else {
      HandOver().PutValue(*element.type, value, graph_.Defines(frame.node, element.field));
    }
    return Outcome::kStops;
  }

  /// Ends a form. A trial checks that the parser would end with this very form. When writing, this reports the form's
  /// dangling ends and drops the frame.
  template <bool kWrites>
  REFLIR_INLINE Outcome End(Frame& frame) {
    const Form& form = *frame.form;
    State* const state = frame.state;
    if constexpr (!kWrites) {
      // A group that had no token, because it is only an empty list, would be read as absent.
      if (trial_.groups != frame.groups || state == nullptr) return Outcome::kFails;
      if (state->tied.empty() ? state->complete != &form : !WinsTie(frame)) return Outcome::kFails;
      if (state->is_after_operand && !MayWrap(frame)) return Outcome::kFails;
      const bool fits =
          IsResolvedAlike(form) && (form.callbacks == nullptr || graph_.TryPrintFunction(frame.node, form, *state));
      return fits ? Outcome::kGoesOn : Outcome::kFails;
    }
    if (frame.before_operand != nullptr) EndOperand<true>(frame, false);
    if (state->goes_on && form.callbacks == nullptr) {
      out_.AddDangling({.state = state, .context = state->is_after_operand ? frame.place.context : Context()});
    }
    for (const Form* rival : state->tied) {
      if (rival != &form) out_.AddDangling({.state = &grammar_.AfterOperand(*frame.place.context.slot, *rival->type)});
    }
    const auto start = frame.start;
    const auto entry = frame.node.entry;
    const bool is_open =
        !state->is_after_operand && (state->goes_on || frame.before_operand != nullptr || !state->tied.empty());
    frames_.Drop(1);
    if (form.callbacks != nullptr) {
      HandOver().PutCustomPieces(start, entry);
      return Outcome::kStops;
    }
    if (is_open) out_.EndNode(start, entry);
    if (cache_.is_recording() && frames_.size() == recording_floor_) cache_.EndRecording();
    return Outcome::kGoesOn;
  }

  /// Whether the parser would choose this form among those that end together. A left operand is followed by a token
  /// that continues it, or else may be whole. Any other term must be the one that is chosen if no token continues it.
  REFLIR_NOINLINE bool WinsTie(const Frame& frame) {
    Slot& slot = *frame.place.context.slot;
    if (frame.form->callbacks != nullptr || !Contains(frame.state->tied, frame.form)) return false;
    if (grammar_.Settle(*frame.state, slot, kEnd) == nullptr) return false;
    return (frame.place.is_left && !trial_.in_brackets) || grammar_.MayBeWhole(slot, *frame.form->type);
  }

  /// Whether the parser would put this wrapper form around its operand here. Such a form has no token of its own that
  /// brackets could enclose, so nothing else can force it.
  REFLIR_NOINLINE bool MayWrap(const Frame& frame) {
    const Context& context = frame.place.context;
    if (frame.place.is_left || frame.form->callbacks != nullptr ||
        !Automaton::Wraps(context, *frame.state, *frame.operand))
      return false;
    return !grammar_.IsEnclosed(context) || !grammar_.Continues(context, *frame.state, kGeneric);
  }

  /// Whether the parser, which walks back from the end of a form that forks, finds the path that the trial took.
  [[nodiscard]] bool IsResolvedAlike(const Form& form) const {
    std::uint32_t next = kNoField;
    for (std::size_t i = trial_.path.size(); i-- > 0;) {
      next = trial_.path[i].first->Before(form, next).at;
      if (next != trial_.path[i].second) return false;
    }
    return true;
  }

  Graph& graph_;
  TokenWriter& out_;
  Grammar& grammar_;
  LeafSpeller speller_;
  Stack<Frame> frames_;
  std::size_t floor_ = 0;  ///< The frames below this belong to forms that have handed over.
  Trial trial_;
  ShapeCache<Graph> cache_;
  std::size_t recording_floor_ = 0;  ///< The frames below this are not part of the cache's current recording.
};

}  // namespace reflir::detail::text
