// The forms of all types as one deterministic automaton, which is built as far as it is used.
//
// A state is the set of forms that match the tokens so far, so forms that begin alike are read together, and nothing is
// read twice. The parser follows the automaton, and the printer follows it too, to see what the parser would do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/text/forms.hpp>
#include <utility>

namespace reflir::detail::text {

struct State;

/// A place for a node, with the forms that can start one there.
struct Slot {
  LeanVector<const TypeInfo*> types;
  /// Those of its types, and of whatever can stand at the left end of one of those.
  LeanVector<const Form*> forms{};
  State* start = nullptr;
  /// By the index of the type of what has been read: the forms that go on from that.
  LeanVector<State*> after{};

  [[nodiscard]] bool Accepts(const TypeInfo& type) const {
    return AnyOf(types, [&](const TypeInfo* own) { return type.IsSubtypeOf(*own); });
  }
};

/// What decides where a term ends.
struct Context {
  Slot* slot = nullptr;
  /// An operator must have at least this.
  Precedence precedence = kLowestPrecedence;
  /// A token that the enclosing form can take in this state is no operator. Null for the generic form's punctuation.
  State* enclosing = nullptr;
  /// Whether a form that is only a field may wrap the term, to make it fit the slot.
  bool wraps = true;
};

/// A form, and the element of it that took the last token.
struct Item {
  const Form* form;
  std::uint32_t at;
  /// How poorly the tokens fitted, as an integer fits a float. It breaks a tie between forms.
  std::uint32_t penalty;

  [[nodiscard]] const Element& element() const { return form->elements[at]; }
  friend bool operator==(const Item&, const Item&) = default;
  friend bool operator<(const Item& a, const Item& b) {
    return a.form != b.form ? std::less<>()(a.form, b.form) : std::pair(a.at, a.penalty) < std::pair(b.at, b.penalty);
  }
};

struct Edge {
  enum Action : std::uint8_t {
    kUnknown,
    kNone,
    kTerm,
    kShift,
    kShiftMinus,  ///< Only the sign of a negative number.
    kValue,
    kRest,
  };

  Action action = kUnknown;
  bool associates = false;
  /// The highest of the forms that go on.
  int precedence = kLowestPrecedence;
  State* next = nullptr;
};

struct State {
  LeanVector<Item> items{};
  LeanVector<Edge> edges{};       ///< By token.
  std::uint32_t known_edges = 0;  ///< Their number.
  /// The form that is complete here. With a rival that is as good, it is an error to stop.
  const Form* complete = nullptr;
  const Form* rival = nullptr;
  bool is_start = false;
  bool is_after_operand = false;  ///< Its forms have read only their left operand.
  bool goes_on = false;
  /// Whether what led here is more than a literal that the form always has.
  bool captures = false;
  /// The form that is complete is a variable's, and the last token was its name.
  bool ends_name = false;
  const TypeText* opens_block_of = nullptr;

  /// For a term that may come next.
  Context term{};
  LeanVector<State*> after_term{};  ///< By the index of its type.

  /// Null if the form has dropped out.
  [[nodiscard]] const Item* Find(const Form& form) const {
    for (const Item& item : items) {
      if (item.form == &form) return &item;
    }
    return nullptr;
  }
};

class Automaton {
 public:
  Automaton(const Automaton&) = delete;
  Automaton& operator=(const Automaton&) = delete;

  REFLIR_INLINE Edge Step(State& state, TokenId token) {
    if (token < state.known_edges && state.edges[token].action != Edge::kUnknown) return state.edges[token];
    return AddEdge(state, token);
  }

  /// After a term of this type, or after `null`. It has no items if no form takes that.
  REFLIR_INLINE State& AfterTerm(State& state, const TypeText* type) {
    const std::size_t index = type != nullptr ? type->index : 0;
    if (index < state.after_term.size() && state.after_term[index] != nullptr) return *state.after_term[index];
    return Remember(state.after_term, index, Intern(TermItems(state.items, type, false)));
  }

  /// The forms that have this as their left operand.
  REFLIR_INLINE State& AfterOperand(Slot& slot, const TypeText& type) {
    if (type.index < slot.after.size() && slot.after[type.index] != nullptr) return *slot.after[type.index];
    return Remember(slot.after, type.index, Intern(TermItems(slot.start->items, &type, false), true));
  }

  /// The same for a rule's capture, which may be of any type.
  State& AfterHole(Slot& slot) { return Intern(TermItems(slot.start->items, nullptr, false), true); }

  /// Whether a term that has reached `after_operand` takes the token, where otherwise it ends.
  REFLIR_INLINE bool Continues(const Context& context, State& after_operand, TokenId token) {
    if (!after_operand.goes_on) return false;
    const Edge edge = Step(after_operand, token);
    if (edge.action == Edge::kNone || edge.precedence < context.precedence) return false;
    return context.enclosing != nullptr ? Step(*context.enclosing, token).action <= Edge::kTerm : !EndsValue(token);
  }

  /// Whether a term of this type that ends here goes into a form that is only a field, as an expression into a
  /// statement.
  REFLIR_INLINE static bool Wraps(const Context& context, const State& after_operand, const TypeText& type) {
    return after_operand.complete != nullptr && context.wraps && !context.slot->Accepts(*type.info) &&
           context.slot->Accepts(*after_operand.complete->type->info);
  }

  Slot& SlotOf(LeanVector<const TypeInfo*> types) {
    for (const TypeInfo*& type : types) type = RecordOf(*type).info;
    SortUnique(types, [](const TypeInfo* a, const TypeInfo* b) { return a->key < b->key; });
    if (Slot* known = slots_.Find(types)) return *known;
    LeanVector<const Form*> forms = FormsFor(types);
    Slot& slot = slots_[types] = Slot{types, std::move(forms)};
    auto& start = starts_.push_back(Box(new State{.is_start = true, .goes_on = true}));
    for (const Form* form : slot.forms) start->items.push_back({form, form->start(), 0});
    // Each slot has parentheses of its own, since what stands inside is read in that slot.
    const Form& parentheses = *groups_.push_back(Box(new Form(parentheses_)));
    group_slots_[&parentheses] = &slot;
    start->items.push_back({&parentheses, parentheses.start(), 0});
    slot.start = start.get();
    return slot;
  }

  /// Between `#(` and `)`, where no other token ends a term.
  Context GroupIn(Slot& slot) { return {.slot = &slot, .enclosing = &nowhere_, .wraps = false}; }

  static const Form& ParenthesesOf(const Slot& slot) { return *slot.start->items.back().form; }

 protected:
  Automaton() = default;
  ~Automaton() = default;

  /// The forms of this type and of its subtypes.
  virtual LeanVector<const Form*> FormsUnder(const TypeInfo& type) = 0;

 private:
  /// How well an element takes a token. A lower rank takes it from any higher one.
  struct Fit {
    enum Rank : std::uint8_t { kSign, kLiteral, kToken, kSignAfterAll, kValue, kTerm, kHoleForToken, kNone };
    Rank rank = kNone;
    std::uint32_t penalty = 0;
  };

  static bool EndsValue(TokenId token) {
    return token == kCloseParen || token == kCloseBracket || token == kCloseBrace || token == kComma ||
           token == kSemicolon;
  }

  static State& Remember(LeanVector<State*>& table, std::size_t index, State& state) {
    table.resize(std::max(table.size(), index + 1));
    return *(table[index] = &state);
  }

  LeanVector<const Form*> FormsFor(LeanVector<const TypeInfo*> types) {
    LeanVector<const Form*> forms;
    for (std::size_t i = 0; i < types.size(); ++i) {
      for (const Form* form : FormsUnder(*types[i])) {
        if (Contains(forms, form)) continue;
        forms.push_back(form);
        for (const std::uint32_t first : form->elements.back().next) {
          if (form->elements[first].kind == Element::kTerm) types.push_back(form->elements[first].type->node_type);
        }
      }
    }
    return forms;
  }

  /// The items after a term of this type, or with `any_type` after any term.
  static LeanVector<Item> TermItems(const LeanVector<Item>& items, const TypeText* type, bool any_type) {
    LeanVector<Item> after;
    for (const Item& item : items) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        if (element.kind != Element::kTerm) continue;
        if (!any_type && type != nullptr && element.type != nullptr &&
            !type->info->IsSubtypeOf(*element.type->node_type)) {
          continue;
        }
        after.push_back({item.form, next, std::max<std::uint32_t>(item.penalty, element.is_item ? 1 : 0)});
        if (!any_type) break;
      }
    }
    return after;
  }

  REFLIR_NOINLINE State& Intern(LeanVector<Item> items, bool is_after_operand = false) {
    State& state = states_[{is_after_operand, items}];
    if (!state.items.empty()) return state;
    state.items = std::move(items);
    state.is_after_operand = is_after_operand;
    std::uint32_t best = UINT32_MAX;
    for (const Item& item : state.items) {
      const Element& element = item.element();
      state.goes_on = state.goes_on || !element.next.empty();
      state.captures = state.captures || element.kind != Element::kLiteral || element.group != 0;
      if (element.opens_block && state.opens_block_of == nullptr) state.opens_block_of = item.form->type;
      // Parentheses only group, whatever other form would fit.
      const std::uint32_t cost = item.form->type != nullptr ? item.penalty + 1 : 0;
      if (!element.may_end || cost > best) continue;
      state.rival = cost == best && cost != 0 ? state.complete : nullptr;
      state.complete = item.form;
      best = cost;
      const Form& form = *item.form;
      state.ends_name = element.kind == Element::kVariableName && state.rival == nullptr && !form.has_list &&
                        form.fixed.empty() && form.hatch == nullptr;
    }
    return state;
  }

  void PrepareTerm(State& state) {
    LeanVector<Item> after = TermItems(state.items, nullptr, true);
    LeanVector<const TypeInfo*> types;
    Context context{.precedence = INT64_MAX};
    for (const Item& item : after) {
      const Element& element = item.element();
      context.precedence = std::min(context.precedence, element.precedence);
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

  /// For an element that takes one token of a class.
  static Fit FitOfClass(const Element& element, TokenId token, bool is_first) {
    const auto fits = [](bool holds, std::uint32_t penalty) { return holds ? Fit{Fit::kToken, penalty} : Fit{}; };
    const bool is_integer = token == kInteger || token == kNegativeInteger;
    switch (element.kind) {
      case Element::kBool: return fits(token == kTrue || token == kFalse, 0);
      case Element::kInteger: return fits(is_integer, 0);
      case Element::kFloat:
        return fits(is_integer || token == kFloat || token == kNegativeFloat || token == kInf || token == kNan,
                    is_integer ? 2 : 0);
      case Element::kVariableName:
        return token == kName ? fits(true, 0) : fits(token == kInteger && !is_first, 3);  // As in `%0`.
      case Element::kText: return fits(token == kName || token == kString, 1);
      case Element::kQuotedText: return fits(token == kString, 0);
      default: return fits(token == kName, 1);
    }
  }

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
      case Element::kValue: return {StartsValue(*element.type, token) ? Fit::kValue : Fit::kNone};
      case Element::kTerm: {
        if (state.is_start) return {};
        if (state.term.slot == nullptr) PrepareTerm(state);
        const bool always = token == kLabel || token == kGeneric || token == kGroup || token == kNull || token == kHole;
        return {always || Step(*state.term.slot->start, token).action != Edge::kNone ? Fit::kTerm : Fit::kNone};
      }
      default: return FitOfClass(element, token, state.is_start);
    }
  }

  REFLIR_NOINLINE Edge AddEdge(State& state, TokenId token) {
    LeanVector<Item> items;
    Fit::Rank best = Fit::kNone;
    // So that a term in parentheses always ends at the closing one.
    const bool may_go_on = token != kCloseParen || !(state.complete || state.is_after_operand || state.is_start);
    for (const Item& item : may_go_on ? state.items : LeanVector<Item>()) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        const Fit fit = FitOf(state, element, token);
        if (fit.rank < best) items.clear();
        best = std::min(best, fit.rank);
        if (fit.rank != best || best == Fit::kNone || (!items.empty() && !MayJoin(items.back(), item, element)))
          continue;
        items.push_back({item.form, next, std::max({item.penalty, fit.penalty, element.is_item ? 1U : 0U})});
      }
    }
    constexpr std::array kActions{Edge::kShiftMinus, Edge::kShift, Edge::kShift, Edge::kShiftMinus,
                                  Edge::kValue,      Edge::kTerm,  Edge::kShift, Edge::kNone};
    Edge edge{token == kRest && best == Fit::kLiteral ? Edge::kRest : kActions[best]};
    for (const Item& item : items) {
      edge.precedence = std::max(edge.precedence, item.form->syntax.options.precedence);
      edge.associates = edge.associates || item.form->syntax.options.associativity != Associativity::kNone;
    }
    if (edge.action > Edge::kTerm) edge.next = &Intern(std::move(items));
    state.edges.resize(state.known_edges = std::max(state.known_edges, token + 1));
    return state.edges[token] = edge;
  }

  /// A form goes on in one way only, and a value or a rest is read for one type.
  static bool MayJoin(const Item& earlier, const Item& item, const Element& element) {
    if (earlier.form == item.form) return false;
    if (element.kind == Element::kRest) return earlier.form->type == item.form->type;
    return element.kind != Element::kValue || earlier.element().type == element.type;
  }

  State nowhere_;
  Form parentheses_ = FormCompiler::Parentheses();
  LeanVector<Box<Form>> groups_;
  LeanMap<const Form*, Slot*> group_slots_;
  LeanMap<LeanVector<const TypeInfo*>, Slot> slots_;
  LeanVector<Box<State>> starts_;
  LeanMap<std::pair<bool, LeanVector<Item>>, State> states_;
};

}  // namespace reflir::detail::text
