// The forms of all types as one deterministic automaton over tokens, whose states are built on demand.
//
// Each form is a small NFA (see forms.hpp), and this is their lazy subset construction. As in an LR parser, an item is
// a position in a form, and a state is the set of items that match the input so far. So forms that begin alike are read
// together, and the parser never backtracks. Unlike in an LR parser, an operand is not expanded into the state. An
// Edge::kTerm tells the parser to read the operand from the start state of another slot, and AfterTerm then gives the
// next state from the operand's type. A slot is a set of node types that may appear at one place, like a nonterminal.
//
// With the forms "range($end)" and "range($begin, $end)", and a dot for the position, `range(1, 2)` is read like this:
//
//     Token  Action  Items afterwards
//     range  kShift  range . ($end)     range . ($begin, $end)
//     (      kShift  range( . $end)     range( . $begin, $end)
//     1      kTerm   range($end . )     range($begin . , $end)
//     ,      kShift                     range($begin, . $end)
//     2      kTerm                      range($begin, $end . )
//     )      kShift                     range($begin, $end) .      This form is State::complete.
//
// A start state never takes a term. A form that begins with an operand, such as "$a + $b", is entered through
// AfterOperand once that operand has been read, and Continues decides by precedence whether to do so. That is
// precedence climbing, and form_reader.hpp has an example. A wrapper is a form that can consist of its left operand
// alone, such as a statement that is just an expression. It is applied only if the slot does not accept the operand
// itself.
//
// Conflicts are settled in three ways. Of the elements that could take a token, those of the best Fit::Rank get it. A
// form that can either end or go on goes on. Of the forms that end together, the one with the lowest penalty wins. If
// that leaves a tie, the next token may settle it: the name `f` is a function's before `(`, and otherwise a variable's.
//
// States are interned and never freed, so a pointer identifies a state for the life of the automaton. The printer
// follows the same automaton to see what the parser would do, so the two cannot disagree.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/text/form_compiler.hpp>
#include <reflir/impl/text/forms.hpp>
#include <utility>

namespace reflir::detail::text {

struct State;

/// A place where a term may appear, with the forms that can start a term there.
struct Slot {
  LeanVector<const TypeInfo*> types;  ///< A term here must have one of these types, or a subtype.
  /// The forms of those types, and of every type that can be the left operand of one of these forms.
  LeanVector<const Form*> forms{};
  const Form* parentheses = nullptr;  ///< The slot's own copy of `( term )`. Null if the Lexicon has no parentheses.
  State* start = nullptr;
  /// The cache of AfterOperand, by the index of the operand's type.
  LeanVector<State*> after{};

  [[nodiscard]] bool Accepts(const TypeInfo& type) const {
    return AnyOf(types, [&](const TypeInfo* own) { return type.IsSubtypeOf(*own); });
  }
};

/// The surroundings of a term, which decide where the term ends.
struct Context {
  Slot* slot = nullptr;
  /// An operator continues the term only if it has at least this precedence.
  Precedence precedence = kLowestPrecedence;
  /// The state of the enclosing form after this term. A token that it can shift ends the term, and is no operator. Null
  /// inside the generic form, where a comma, a semicolon or a closing bracket ends the term.
  State* enclosing = nullptr;
  /// Whether a wrapper form may be put around the term, to make it fit the slot.
  bool wraps = true;

  friend bool operator==(const Context&, const Context&) = default;
};

/// A position in a form: `at` is the element that took the last token or operand.
struct Item {
  const Form* form;
  std::uint32_t at;
  /// How poorly the worst token so far fitted its element, as when a float field takes an integer. It breaks a tie
  /// between forms.
  std::uint32_t penalty;

  [[nodiscard]] const Element& element() const { return form->elements[at]; }
  friend bool operator==(const Item&, const Item&) = default;
  friend bool operator<(const Item& a, const Item& b) {
    return a.form != b.form ? std::less<>()(a.form, b.form) : (a.at != b.at ? a.at < b.at : a.penalty < b.penalty);
  }
};

/// What a state does with one token.
struct Edge {
  enum Action : std::uint8_t {
    kUnknown,     ///< The edge has not been built yet.
    kNone,        ///< No item takes the token.
    kTerm,        ///< The token begins an operand, which is read in the context State::term.
    kShift,       ///< The token is consumed.
    kShiftMinus,  ///< Only the sign of a negative number is consumed, as the literal `-`.
    kValue,       ///< The token begins a value in the generic form.
    kRest,        ///< The token is the `#{` of `$*`.
  };

  Action action = kUnknown;
  bool associates = false;  ///< Some form that takes the token is left- or right-associative.
  /// The token is a negative number, whose sign could also begin a form such as `-$a`.
  bool is_signed = false;
  /// The action is kShift, and the parser has nothing else to do: it keeps no token, and no block begins.
  bool is_plain_shift = false;
  /// The highest precedence of the forms that take the token. With `is_signed`, of the forms that the sign could begin.
  int precedence = kLowestPrecedence;
  State* next = nullptr;  ///< The state after the token, the value or the rest. Null for kNone and kTerm.
};

/// A set of items, with what is known about it.
struct State {
  LeanVector<Item> items{};
  LeanVector<Edge> edges{};       ///< The cache of Step, by token.
  std::uint32_t known_edges = 0;  ///< The size of `edges`.
  /// The best form that may end here, or null.
  const Form* complete = nullptr;
  /// The forms that end here and fit equally well, if there are several. Settle chooses among them.
  LeanVector<const Form*> tied{};
  LeanVector<const Slot*> settled_in{};  ///< The slots in which the next token is known to settle that tie.
  bool is_start = false;                 ///< This is the start state of a slot.
  bool is_after_operand = false;         ///< Each item has read only its left operand.
  bool is_unfit = false;                 ///< The slot does not accept the type of that operand.
  bool goes_on = false;                  ///< Some item has a next element.
  /// Whether the parser must keep the token that led here. It need not keep a literal that the form always has.
  bool captures = false;
  /// Whether the last token was a leaf of the complete form, and the form has no list, fork, tie or parse function.
  /// FormReader::ReadShort can then make the node from that token.
  bool ends_leaf = false;
  bool ends_name = false;                    ///< That leaf is a variable's name, and the form has no fixed values.
  const TypeText* opens_block_of = nullptr;  ///< If the last token opened a block, the type whose form has the block.

  std::int8_t steadiness = 0;  ///< The cache of Grammar::IsSteady: 1, -1, or 0 if it is not known yet.

  /// The context for an operand that comes next. PrepareTerm fills it when it is first needed.
  Context term{};
  LeanVector<State*> after_term{};  ///< The cache of AfterTerm, by the index of the operand's type.
  /// The last type of operand that no token could continue here, and the result of AfterTerm for it.
  const TypeText* closed_type = nullptr;
  State* after_closed = nullptr;

  /// Returns the first item of `form`, or null if the form no longer matches.
  [[nodiscard]] const Item* Find(const Form& form) const {
    for (const Item& item : items) {
      if (item.form == &form) return &item;
    }
    return nullptr;
  }

  /// Takes one step back along the path through a form that forks. Returns the form's first item that the element
  /// `next` may follow, or without `next`, its first item that may end the form. There must be one.
  [[nodiscard]] const Item& Before(const Form& form, std::uint32_t next = kNoField) const {
    return *FindIf(items, [&](const Item& item) {
      return item.form == &form && (next == kNoField ? item.element().may_end : Contains(item.element().next, next));
    });
  }
};

/// Owns the slots and the states of one dialect. Its subclass Grammar supplies the forms.
class Automaton {
 public:
  Automaton(const Automaton&) = delete;
  Automaton& operator=(const Automaton&) = delete;

  /// Returns what `state` does with `token`. The next call may move the result.
  REFLIR_INLINE const Edge& Step(State& state, TokenId token) {
    if (token < state.known_edges && state.edges[token].action != Edge::kUnknown) return state.edges[token];
    return AddEdge(state, token);
  }

  /// Returns the state after an operand of this type. A null `type` stands for `null`, which any operand may be. The
  /// result has no items if no form accepts the operand.
  REFLIR_INLINE State& AfterTerm(State& state, const TypeText* type) {
    const std::size_t index = type != nullptr ? type->index : 0;
    if (index < state.after_term.size() && state.after_term[index] != nullptr) return *state.after_term[index];
    return Remember(state.after_term, index, Intern(TermItems(state.items, type, false)));
  }

  /// Returns the state with those forms of `slot` that accept a term of this type as their left operand.
  REFLIR_INLINE State& AfterOperand(Slot& slot, const TypeText& type) {
    if (type.index < slot.after.size() && slot.after[type.index] != nullptr) return *slot.after[type.index];
    return Remember(slot.after, type.index,
                    Intern(TermItems(slot.start->items, &type, false), true, !slot.Accepts(*type.info)));
  }

  /// Does what AfterOperand does for a rule's `?x`, which may have any type.
  State& AfterHole(Slot& slot) { return Intern(TermItems(slot.start->items, nullptr, false), true); }

  /// Whether `token` continues a term as an operator. Otherwise the term ends before it. `after_operand` is the result
  /// of AfterOperand for what has been read of the term.
  REFLIR_INLINE bool Continues(const Context& context, State& after_operand, TokenId token) {
    if (!after_operand.goes_on) return false;
    const Edge edge = Step(after_operand, token);
    if (edge.action == Edge::kNone) return false;
    // The term cannot end here, as when an expression has been read where a statement is needed. So precedence is
    // ignored.
    if (after_operand.is_unfit && context.wraps && after_operand.complete == nullptr) return true;
    if (edge.precedence < context.precedence) return false;
    return context.enclosing != nullptr ? Step(*context.enclosing, token).action <= Edge::kTerm : !EndsValue(token);
  }

  /// Whether a term of this type that ends here is put into a wrapper form, as an expression is into a statement.
  REFLIR_INLINE static bool Wraps(const Context& context, const State& after_operand, const TypeText& type) {
    return after_operand.complete != nullptr && context.wraps && !context.slot->Accepts(*type.info) &&
           context.slot->Accepts(*after_operand.complete->type->info);
  }

  /// Whether a term of this type can be all that there is in the slot, by itself or in a wrapper form.
  bool MayBeWhole(Slot& slot, const TypeText& type) {
    return slot.Accepts(*type.info) || AfterOperand(slot, type).complete != nullptr;
  }

  /// Whether the token after a term always shows which of two types it has in this slot: no token continues both, and
  /// at least one of them has to be continued.
  bool DifferAfterwards(Slot& slot, const TypeText& a, const TypeText& b) {
    if (MayBeWhole(slot, a) && MayBeWhole(slot, b)) return false;
    for (std::uint32_t id = kName; id < literals_.size(); ++id) {
      const auto continues = [&](const TypeText& type) {
        return Step(AfterOperand(slot, type), static_cast<TokenId>(id)).action != Edge::kNone;
      };
      if (continues(a) && continues(b)) return false;
    }
    return true;
  }

  /// Returns the form among State::tied that a term has if `next` follows it, or null if the tie is an ambiguity. That
  /// is the form which `next` continues, or else the one which needs no continuing. If there is neither, the text has
  /// an error, and the form with the most continuations gives the best message.
  REFLIR_NOINLINE const Form* Settle(State& state, Slot& slot, TokenId next) {
    if (!Contains(state.settled_in, &slot)) {
      for (std::size_t i = 0; i < state.tied.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
          if (state.is_after_operand || !DifferAfterwards(slot, *state.tied[i]->type, *state.tied[j]->type))
            return nullptr;
        }
      }
      state.settled_in.push_back(&slot);
    }
    const Form* best = nullptr;
    std::size_t most = 0;
    for (const Form* form : state.tied) {
      State& after = AfterOperand(slot, *form->type);
      if (Step(after, next).action != Edge::kNone) return form;
      const std::size_t merit = MayBeWhole(slot, *form->type) ? SIZE_MAX : after.items.size();
      if (merit < most) continue;
      best = form;
      most = merit;
    }
    return best;
  }

  /// Returns the one slot for this set of types, and builds it on first use.
  Slot& SlotOf(LeanVector<const TypeInfo*> types) {
    for (const TypeInfo*& type : types) type = RecordOf(*type).info;
    SortUnique(types, [](const TypeInfo* a, const TypeInfo* b) { return a->key < b->key; });
    if (Slot* known = slots_.Find(types)) return *known;
    LeanVector<const Form*> forms = FormsFor(types);
    Slot& slot = slots_[types] = Slot{types, std::move(forms)};
    auto& start = starts_.push_back(Box(new State{.is_start = true, .goes_on = true}));
    for (const Form* form : slot.forms) start->items.push_back({form, form->start(), 0});
    if (lexicon() == nullptr || lexicon()->parentheses) {
      // Each slot has its own copy of the parentheses, since the term inside them is read in that slot.
      slot.parentheses = groups_.push_back(Box(new Form(parentheses_))).get();
      group_slots_[slot.parentheses] = &slot;
      start->items.push_back({slot.parentheses, slot.parentheses->start(), 0});
    }
    slot.start = start.get();
    return slot;
  }

  /// Returns the context between `#(` and `)`, where no enclosing form takes a token from the term.
  Context GroupIn(Slot& slot) { return {.slot = &slot, .enclosing = &nowhere_, .wraps = false}; }

  /// Returns the context for a whole text.
  Context RootIn(Slot& slot) { return {.slot = &slot, .enclosing = &nowhere_}; }
  /// Whether the term is an operand of another form, so that a token of that form can come directly after it.
  [[nodiscard]] bool IsEnclosed(const Context& context) const {
    return context.enclosing != nullptr && context.enclosing != &nowhere_;
  }

  /// Returns the state that has only this item.
  State& StateOf(const Item& item) { return Intern({item}); }

  [[nodiscard]] const Literals& literals() const { return literals_; }
  /// Returns null for reflir's own tokens.
  [[nodiscard]] const Lexicon* lexicon() const { return literals_.dialect().lexicon(); }

 protected:
  explicit Automaton(Dialect dialect) : literals_(dialect) {}
  ~Automaton() = default;

  /// Returns the forms of this type and of its subtypes.
  virtual LeanVector<const Form*> FormsUnder(const TypeInfo& type) = 0;

  Literals literals_;

 private:
  /// How well an element fits a token. Only the elements with the lowest rank get the token.
  struct Fit {
    /// kSign is an infix `-` that takes the sign of a number, as in `a -1`. kSignAfterAll is any other `-`, which loses
    /// to a leaf that takes the whole number. kToken is a leaf. kHoleForToken is a leaf that takes a rule's `?x`, which
    /// loses to an operand.
    enum Rank : std::uint8_t { kSign, kLiteral, kToken, kSignAfterAll, kValue, kTerm, kHoleForToken, kNone };
    Rank rank = kNone;
    std::uint32_t penalty = 0;
  };

  /// Whether `token` is punctuation that follows a value in the generic form.
  static bool EndsValue(TokenId token) {
    return token == kCloseParen || token == kCloseBracket || token == kCloseBrace || token == kComma ||
           token == kSemicolon;
  }

  static State& Remember(LeanVector<State*>& table, std::size_t index, State& state) {
    table.resize(Max(table.size(), index + 1));
    return *(table[index] = &state);
  }

  /// Returns the forms of `types`, and transitively those of the types of their left operands.
  LeanVector<const Form*> FormsFor(LeanVector<const TypeInfo*> types) {
    LeanVector<const Form*> forms;
    for (std::size_t i = 0; i < types.size(); ++i) {
      for (const Form* form : FormsUnder(*types[i])) {
        if (Contains(forms, form)) continue;
        forms.push_back(form);
        for (const std::uint32_t first : form->elements.back().next) {
          const Element& left = form->elements[first];
          if (left.kind == Element::kTerm && !Contains(types, left.type->node_type))
            types.push_back(left.type->node_type);
        }
      }
    }
    return forms;
  }

  /// Advances `items` over an operand of this type, or of any type if `type` is null. A form that does not fork
  /// advances only to its first such element, unless `any_type` is set.
  LeanVector<Item> TermItems(const LeanVector<Item>& items, const TypeText* type, bool any_type) {
    LeanVector<Item> after;
    for (const Item& item : items) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        if (element.kind != Element::kTerm) continue;
        if (!any_type && type != nullptr && element.type != nullptr &&
            !type->info->IsSubtypeOf(*element.type->node_type)) {
          continue;
        }
        if (item.form->type == nullptr && type != nullptr && !after.empty() && !MayGroup(*item.form, *type)) continue;
        AddOnce(after, {item.form, next, Max<std::uint32_t>(item.penalty, element.is_item ? 1 : 0)});
        if (!any_type && !item.form->forks) break;
      }
    }
    return after;
  }

  /// Whether a term of this type is of any use where these parentheses appear: the slot accepts it, or it can be a left
  /// operand there. If not, another form such as "($inner)" gets the parentheses.
  bool MayGroup(const Form& parentheses, const TypeText& type) {
    Slot& around = **group_slots_.Find(&parentheses);
    return literals_.dialect().is_version_1 || around.Accepts(*type.info) || !AfterOperand(around, type).items.empty();
  }

  static void AddOnce(LeanVector<Item>& items, const Item& item) {
    if (!AnyOf(items, [&](const Item& other) { return other.form == item.form && other.at == item.at; }))
      items.push_back(item);
  }

  /// Returns the one state for these items and flags. For a new state, it works out all that follows from the items.
  REFLIR_NOINLINE State& Intern(LeanVector<Item> items, bool is_after_operand = false, bool is_unfit = false) {
    State& state = states_[{(is_after_operand ? 1 : 0) + (is_unfit ? 1 : 0), items}];
    if (!state.items.empty()) return state;
    state.items = std::move(items);
    state.is_after_operand = is_after_operand;
    state.is_unfit = is_unfit;
    std::uint32_t best = UINT32_MAX;
    for (const Item& item : state.items) {
      const Element& element = item.element();
      state.goes_on = state.goes_on || !element.next.empty();
      state.captures = state.captures || element.kind != Element::kLiteral || element.group != 0 || item.form->forks;
      if (element.opens_block && state.opens_block_of == nullptr) state.opens_block_of = item.form->type;
      // Grouping parentheses win over any other form that ends here.
      const std::uint32_t cost = item.form->type != nullptr ? item.penalty + 1 : 0;
      if (!element.may_end || cost > best || (item.form == state.complete && cost == best)) continue;
      if (cost != best || cost == 0) state.tied.clear();
      if (!Contains(state.tied, item.form)) state.tied.push_back(item.form);
      state.complete = item.form;
      best = cost;
      const Form& form = *item.form;
      state.ends_leaf = element.kind > Element::kTerm && state.tied.size() == 1 && form.lists == 0 && !form.forks &&
                        form.callbacks == nullptr;
      state.ends_name = state.ends_leaf && element.kind == Element::kVariableName && form.fixed.empty();
    }
    if (state.tied.size() == 1) state.tied.clear();
    return state;
  }

  /// Fills `state.term`. The operand is read once for all items, so its slot has the types of all of them, and its
  /// precedence is the lowest that any of them needs.
  void PrepareTerm(State& state) {
    LeanVector<Item> after = TermItems(state.items, nullptr, true);
    LeanVector<const TypeInfo*> types;
    Context context{.precedence = INT64_MAX};
    for (const Item& item : after) {
      const Element& element = item.element();
      context.precedence = Min(context.precedence, element.precedence);
      if (element.type != nullptr) {
        types.push_back(element.type->node_type);
        continue;
      }
      const Slot& around = **group_slots_.Find(item.form);
      types.Append(around.types.begin(), around.types.end());
      context.wraps = false;
    }
    context.slot = &SlotOf(std::move(types));
    context.enclosing = &Intern(std::move(after));
    state.term = context;
  }

  /// Whether `token` can begin a value of this type in the generic form.
  static bool StartsValue(const FieldType& declared, TokenId token) {
    const FieldType& type = Plain(declared);
    if (token == kLabel || token == kGeneric || token == kNull || token == kHole) return true;
    if (IsList(type)) return token == kOpenBracket;
    if (IsMap(type)) return token == kOpenBrace;
    if (type.kind == FieldKind::kStruct) return token == kOpenParen || token == kOpenBrace;
    if (IsTensor(type) || type.kind == FieldKind::kDataType || !type.enumerators.empty()) {
      return token == kName || token == kInteger;
    }
    return (token >= kInteger && token <= kString) || (token >= kTrue && token <= kNan) || token == kOpenBracket ||
           token == kOpenBrace;
  }

  /// Returns the fit for a leaf that takes any token of a class, such as an integer. `is_first` says that the token
  /// begins its form.
  [[nodiscard]] Fit FitOfClass(const Element& element, TokenId token, bool is_first) const {
    const auto fits = [](bool holds, std::uint32_t penalty) { return holds ? Fit{Fit::kToken, penalty} : Fit{}; };
    const bool is_integer = token == kInteger || token == kNegativeInteger;
    if (element.token != kName) return fits(token == element.token, 0);
    switch (element.kind) {
      case Element::kBool: return fits(token == kTrue || token == kFalse, 0);
      case Element::kInteger: return fits(is_integer, 0);
      case Element::kFloat:
        return fits(is_integer || token == kFloat || token == kNegativeFloat || token == kInf || token == kNan,
                    is_integer ? 2 : 0);
      case Element::kVariableName:
        return token == kName ? fits(true, 0)
                              : fits(token == kInteger && !is_first && lexicon() == nullptr, 3);  // As in `%0`.
      case Element::kText: return fits(token == kName || (token == kString && lexicon() == nullptr), 1);
      case Element::kQuotedText: return fits(token == kString, 0);
      default: return fits(token == kName, 1);
    }
  }

  /// Returns how well `element`, which may come next in `state`, fits `token`.
  Fit FitOf(State& state, const Element& element, TokenId token) {
    if (token == kHole && state.is_start) return {};
    if (token == kHole && element.kind >= Element::kBool) {
      return {element.kind != Element::kVariableName ? Fit::kHoleForToken : Fit::kNone};
    }
    switch (element.kind) {
      case Element::kLiteral:
      case Element::kEnum:
        for (const Literal& literal : element.literals) {
          if (literal.id == token) return {Fit::kLiteral, element.kind == Element::kEnum ? 1U : 0U};
          if (literal.id == kMinus && (token == kNegativeInteger || token == kNegativeFloat)) {
            return {state.is_after_operand ? Fit::kSign : Fit::kSignAfterAll};
          }
        }
        return {};
      case Element::kRest: return {token == kRest ? Fit::kLiteral : Fit::kNone};
      case Element::kValue:
        return {StartsValue(*element.type, literals_.PlainOf(token) == kInteger ? kInteger : token) ? Fit::kValue
                                                                                                    : Fit::kNone};
      case Element::kTerm: {
        if (state.is_start) return {};
        if (state.term.slot == nullptr) PrepareTerm(state);
        const bool always = token == kLabel || token == kGeneric || token == kGroup || token == kNull || token == kHole;
        if (always) return {Fit::kTerm};
        const Edge first = Step(*state.term.slot->start, token);
        // Directly after an operand with which the term could end, a form of lower precedence does not begin one more
        // operand: `f x - y` is not `f x (-y)`.
        const bool is_too_loose =
            (state.complete != nullptr || state.is_after_operand) &&
            AnyOf(state.items, [](const Item& item) { return item.element().kind == Element::kTerm; }) &&
            first.precedence < Min<Precedence>(element.precedence, SyntaxOptions().precedence) &&
            !literals_.dialect().is_version_1;
        return {first.action != Edge::kNone && !is_too_loose ? Fit::kTerm : Fit::kNone};
      }
      default: return FitOfClass(element, token, state.is_start);
    }
  }

  /// Builds and caches the edge for `token`. This is one step of the subset construction.
  REFLIR_NOINLINE const Edge& AddEdge(State& state, TokenId token) {
    LeanVector<Item> items;
    Fit::Rank best = Fit::kNone;
    // No form takes a `)` where a term could end or begin, so that a term in parentheses always ends at the closing
    // one.
    const bool has_groups = lexicon() == nullptr || lexicon()->parentheses;
    const bool may_go_on =
        token != kCloseParen || !has_groups || !(state.complete || state.is_after_operand || state.is_start);
    for (const Item& item : may_go_on ? state.items : LeanVector<Item>()) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        const Fit fit = FitOf(state, element, token);
        if (fit.rank < best) items.clear();
        best = Min(best, fit.rank);
        if (fit.rank != best || best == Fit::kNone || (!items.empty() && !MayJoin(items.back(), item, element)))
          continue;
        AddOnce(items, {item.form, next, std::max({item.penalty, fit.penalty, element.is_item ? 1U : 0U})});
      }
    }
    if (best == Fit::kLiteral || best == Fit::kToken || best == Fit::kNone) {
      if (may_go_on) AddAsPlain(state, literals_.PlainOf(token), items);
      if (best == Fit::kNone && !items.empty()) best = Fit::kToken;
    }
    // The action for each Fit::Rank.
    constexpr Edge::Action kActions[]{Edge::kShiftMinus, Edge::kShift, Edge::kShift, Edge::kShiftMinus,
                                      Edge::kValue,      Edge::kTerm,  Edge::kShift, Edge::kNone};
    Edge edge{token == kRest && best == Fit::kLiteral ? Edge::kRest : kActions[best]};
    for (const Item& item : items) {
      edge.precedence = Max(edge.precedence, item.form->syntax.options.precedence);
      edge.associates = edge.associates || item.form->syntax.options.associativity != Associativity::kNone;
    }
    const bool is_negative = token == kNegativeInteger || token == kNegativeFloat;
    if (is_negative && state.is_start && best == Fit::kToken && !literals_.dialect().is_version_1) {
      const Edge minus = Step(state, kMinus);
      edge.is_signed = minus.action == Edge::kShift && Step(*minus.next, kGeneric).action == Edge::kTerm;
      if (edge.is_signed) edge.precedence = minus.precedence;
    }
    if (edge.action > Edge::kTerm) edge.next = &Intern(std::move(items));
    edge.is_plain_shift =
        edge.action == Edge::kShift && !edge.is_signed && !edge.next->captures && edge.next->opens_block_of == nullptr;
    state.edges.resize(state.known_edges = Max(state.known_edges, token + 1));
    return state.edges[token] = edge;
  }

  /// Adds the items that take a literal token as the name or number that it looks like, whose class is `plain`. Only
  /// forms that cannot take it as a literal do so, and with a penalty.
  void AddAsPlain(const State& state, TokenId plain, LeanVector<Item>& items) const {
    constexpr std::uint32_t kPenalty = 4;
    const std::size_t as_literal = items.size();
    for (const Item& item : plain != kOther ? LeanSpan<const Item>(state.items) : LeanSpan<const Item>()) {
      const auto is_same_form = [&](const Item& other) { return other.form == item.form; };
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        if (element.kind < Element::kBool || element.kind == Element::kEnum) continue;
        if (AnyOf(LeanSpan<Item>(items.data(), item.form->forks ? as_literal : items.size()), is_same_form)) break;
        const Fit fit = FitOfClass(element, plain, state.is_start);
        if (fit.rank != Fit::kNone) AddOnce(items, {item.form, next, Max(item.penalty, kPenalty + fit.penalty)});
      }
    }
  }

  /// Whether `item` may advance to `element` in the state that already has `earlier`. A value or a rest is read only
  /// once, for one type, so all items of the state must agree on that type. A form has several items only if it forks.
  static bool MayJoin(const Item& earlier, const Item& item, const Element& element) {
    if (earlier.form == item.form)
      return item.form->forks && element.kind != Element::kRest && element.kind != Element::kValue;
    if (element.kind == Element::kRest) return earlier.form->type == item.form->type;
    return element.kind != Element::kValue || earlier.element().type == element.type;
  }

  State nowhere_;  ///< A state that takes no token, for a term that no form encloses.
  Form parentheses_ = FormCompiler::Parentheses();
  LeanVector<Box<Form>> groups_;             ///< The parentheses of each slot.
  LeanMap<const Form*, Slot*> group_slots_;  ///< The slot that each of those belongs to.
  LeanMap<LeanVector<const TypeInfo*>, Slot> slots_;
  LeanVector<Box<State>> starts_;
  /// By the number of flags that Intern was given, and the items.
  LeanMap<Pair<int, LeanVector<Item>>, State> states_;
};

}  // namespace reflir::detail::text
