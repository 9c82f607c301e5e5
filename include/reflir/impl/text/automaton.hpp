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
#include <reflir/impl/text/form_compiler.hpp>
#include <reflir/impl/text/forms.hpp>
#include <utility>

namespace reflir::detail::text {

struct State;

/// A place for a node, with the forms that can start one there.
struct Slot {
  LeanVector<const TypeInfo*> types;
  /// Those of its types, and of whatever can stand at the left end of one of those.
  LeanVector<const Form*> forms{};
  const Form* parentheses = nullptr;  ///< Unless the Lexicon has none.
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
  /// The token is a negative number, whose sign could also begin a form such as `-$a`.
  bool is_signed = false;
  /// The highest of the forms that go on, or with `is_signed` of those that the sign could begin.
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
  bool is_unfit = false;          ///< That operand is of no type that its slot takes.
  bool goes_on = false;
  /// Whether what led here is more than a literal that the form always has.
  bool captures = false;
  /// The last token was a field of the form that is complete, which needs nothing else; and it is a variable's name.
  bool ends_leaf = false;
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

  /// For a form that forks: the first of its items from which the element `next` is reached, or which ends it.
  [[nodiscard]] const Item& Before(const Form& form, std::uint32_t next = kNoField) const {
    return *FindIf(items, [&](const Item& item) {
      return item.form == &form && (next == kNoField ? item.element().may_end : Contains(item.element().next, next));
    });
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
    return Remember(slot.after, type.index,
                    Intern(TermItems(slot.start->items, &type, false), true, !slot.Accepts(*type.info)));
  }

  /// The same for a rule's capture, which may be of any type.
  State& AfterHole(Slot& slot) { return Intern(TermItems(slot.start->items, nullptr, false), true); }

  /// Whether a term that has reached `after_operand` takes the token, where otherwise it ends.
  REFLIR_INLINE bool Continues(const Context& context, State& after_operand, TokenId token) {
    if (!after_operand.goes_on) return false;
    const Edge edge = Step(after_operand, token);
    if (edge.action == Edge::kNone) return false;
    // It cannot end here, as an expression cannot where a statement stands.
    if (after_operand.is_unfit && context.wraps && after_operand.complete == nullptr) return true;
    if (edge.precedence < context.precedence) return false;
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
    if (lexicon() == nullptr || lexicon()->parentheses) {
      // Each slot has parentheses of its own, since what stands inside is read in that slot.
      slot.parentheses = groups_.push_back(Box(new Form(parentheses_))).get();
      group_slots_[slot.parentheses] = &slot;
      start->items.push_back({slot.parentheses, slot.parentheses->start(), 0});
    }
    slot.start = start.get();
    return slot;
  }

  /// Between `#(` and `)`, where no other token ends a term.
  Context GroupIn(Slot& slot) { return {.slot = &slot, .enclosing = &nowhere_, .wraps = false}; }

  /// For a whole text.
  Context RootIn(Slot& slot) { return {.slot = &slot, .enclosing = &nowhere_}; }
  /// Whether a token of another form can come directly after the term.
  [[nodiscard]] bool IsEnclosed(const Context& context) const {
    return context.enclosing != nullptr && context.enclosing != &nowhere_;
  }

  /// The state that has only this item.
  State& StateOf(const Item& item) { return Intern({item}); }

  [[nodiscard]] const Literals& literals() const { return literals_; }
  /// Null for reflir's own tokens.
  [[nodiscard]] const Lexicon* lexicon() const { return literals_.dialect().lexicon(); }

 protected:
  explicit Automaton(Dialect dialect) : literals_(dialect) {}
  ~Automaton() = default;

  /// The forms of this type and of its subtypes.
  virtual LeanVector<const Form*> FormsUnder(const TypeInfo& type) = 0;

  Literals literals_;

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
          const Element& left = form->elements[first];
          if (left.kind == Element::kTerm && !Contains(types, left.type->node_type))
            types.push_back(left.type->node_type);
        }
      }
    }
    return forms;
  }

  /// The items after a term of this type, or with `any_type` after any term.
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
        AddOnce(after, {item.form, next, std::max<std::uint32_t>(item.penalty, element.is_item ? 1 : 0)});
        if (!any_type && !item.form->forks) break;
      }
    }
    return after;
  }

  /// Whether a term of this type is of any use where these parentheses stand.
  bool MayGroup(const Form& parentheses, const TypeText& type) {
    Slot& around = **group_slots_.Find(&parentheses);
    return literals_.dialect().is_version_1 || around.Accepts(*type.info) || !AfterOperand(around, type).items.empty();
  }

  static void AddOnce(LeanVector<Item>& items, const Item& item) {
    if (!AnyOf(items, [&](const Item& other) { return other.form == item.form && other.at == item.at; }))
      items.push_back(item);
  }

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
      // Parentheses only group, whatever other form would fit.
      const std::uint32_t cost = item.form->type != nullptr ? item.penalty + 1 : 0;
      if (!element.may_end || cost > best || (item.form == state.complete && cost == best)) continue;
      state.rival = cost == best && cost != 0 ? state.complete : nullptr;
      state.complete = item.form;
      best = cost;
      const Form& form = *item.form;
      state.ends_leaf = element.kind > Element::kTerm && state.rival == nullptr && form.lists == 0 && !form.forks &&
                        form.callbacks == nullptr;
      state.ends_name = state.ends_leaf && element.kind == Element::kVariableName && form.fixed.empty();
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
        // Where the form could end with an operand, a looser form does not begin one more: `f x - y` is not `f x (-y)`.
        const bool is_too_loose =
            (state.complete != nullptr || state.is_after_operand) &&
            AnyOf(state.items, [](const Item& item) { return item.element().kind == Element::kTerm; }) &&
            first.precedence < std::min<Precedence>(element.precedence, SyntaxOptions().precedence) &&
            !literals_.dialect().is_version_1;
        return {first.action != Edge::kNone && !is_too_loose ? Fit::kTerm : Fit::kNone};
      }
      default: return FitOfClass(element, token, state.is_start);
    }
  }

  REFLIR_NOINLINE Edge AddEdge(State& state, TokenId token) {
    LeanVector<Item> items;
    Fit::Rank best = Fit::kNone;
    // So that a term in parentheses always ends at the closing one.
    const bool has_groups = lexicon() == nullptr || lexicon()->parentheses;
    const bool may_go_on =
        token != kCloseParen || !has_groups || !(state.complete || state.is_after_operand || state.is_start);
    for (const Item& item : may_go_on ? state.items : LeanVector<Item>()) {
      for (const std::uint32_t next : item.element().next) {
        const Element& element = item.form->elements[next];
        const Fit fit = FitOf(state, element, token);
        if (fit.rank < best) items.clear();
        best = std::min(best, fit.rank);
        if (fit.rank != best || best == Fit::kNone || (!items.empty() && !MayJoin(items.back(), item, element)))
          continue;
        AddOnce(items, {item.form, next, std::max({item.penalty, fit.penalty, element.is_item ? 1U : 0U})});
      }
    }
    if (best == Fit::kLiteral || best == Fit::kToken || best == Fit::kNone) {
      if (may_go_on) AddAsPlain(state, literals_.PlainOf(token), items);
      if (best == Fit::kNone && !items.empty()) best = Fit::kToken;
    }
    constexpr std::array kActions{Edge::kShiftMinus, Edge::kShift, Edge::kShift, Edge::kShiftMinus,
                                  Edge::kValue,      Edge::kTerm,  Edge::kShift, Edge::kNone};
    Edge edge{token == kRest && best == Fit::kLiteral ? Edge::kRest : kActions[best]};
    for (const Item& item : items) {
      edge.precedence = std::max(edge.precedence, item.form->syntax.options.precedence);
      edge.associates = edge.associates || item.form->syntax.options.associativity != Associativity::kNone;
    }
    const bool is_negative = token == kNegativeInteger || token == kNegativeFloat;
    if (is_negative && state.is_start && best == Fit::kToken && !literals_.dialect().is_version_1) {
      const Edge minus = Step(state, kMinus);
      edge.is_signed = minus.action == Edge::kShift && Step(*minus.next, kGeneric).action == Edge::kTerm;
      if (edge.is_signed) edge.precedence = minus.precedence;
    }
    if (edge.action > Edge::kTerm) edge.next = &Intern(std::move(items));
    state.edges.resize(state.known_edges = std::max(state.known_edges, token + 1));
    return state.edges[token] = edge;
  }

  /// The forms that cannot take a literal as one may take it as the name or the number that it looks like.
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
        if (fit.rank != Fit::kNone) AddOnce(items, {item.form, next, std::max(item.penalty, kPenalty + fit.penalty)});
      }
    }
  }

  /// A value or a rest is read for one type.
  static bool MayJoin(const Item& earlier, const Item& item, const Element& element) {
    if (earlier.form == item.form)
      return item.form->forks && element.kind != Element::kRest && element.kind != Element::kValue;
    if (element.kind == Element::kRest) return earlier.form->type == item.form->type;
    return element.kind != Element::kValue || earlier.element().type == element.type;
  }

  State nowhere_;
  Form parentheses_ = FormCompiler::Parentheses();
  LeanVector<Box<Form>> groups_;
  LeanMap<const Form*, Slot*> group_slots_;
  LeanMap<LeanVector<const TypeInfo*>, Slot> slots_;
  LeanVector<Box<State>> starts_;
  LeanMap<std::pair<int, LeanVector<Item>>, State> states_;
};

}  // namespace reflir::detail::text
