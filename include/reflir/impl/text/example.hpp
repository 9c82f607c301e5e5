// Finding a format that cannot read its own text, by running a made-up example of it through the automaton.
#pragma once

#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/automaton.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// The example has every optional group, and two items in each list. The automaton starts with this form alone, so no
/// other form of the slot competes. Each token must end up in the element that it was made for.
///
/// For "f($a$(, $b)?)", where `a` is a list of integers and `b` an integer, the example is `f(1, 1, 1)`. The list takes
/// the third number too, so the check fails with "$b is taken for $a".
class Example {
 public:
  Example(Automaton& automaton, const Form& form) : automaton_(automaton), form_(form) {}

  /// `describe` gives the TypeText of a TypeInfo. Throws a TypeError unless the example is read as it was written.
  template <class Describe>
  void Check(Describe describe) {
    for (const Element* element = form_.elements.begin(); element != &form_.elements.back(); ++element) {
      const TypeText* type = element->kind == Element::kTerm ? &describe(*element->type->node_type) : nullptr;
      for (std::uint32_t i = 0; i < (element->is_item ? 2U : 1U); ++i) {
        if (i != 0 && element->has_separator) Add(element[1], nullptr, element[1].space_before);
        Add(*element, type, i != 0 ? element->space_between : element->space_before);
      }
      element += element->has_separator ? 1 : 0;
    }
    // Walk back from the end, as the parser does for a form that forks, and compare the elements.
    std::uint32_t next = kNoField;
    for (std::size_t i = path_.size(); i-- > 0 && problem_.empty();) {
      const auto& [state, element] = path_[i];
      next = form_.forks ? state->Before(form_, next).at : element->at;
      if (next != element->at) problem_ = StrCat(NameOf(*element), " is taken for ", NameOf(form_.elements[next]));
    }
    if (problem_.empty()) return;
    throw TypeError("the syntax ", Quoted(form_.syntax.format), " of ", form_.type->info->key,
                    " cannot read its own text: in ", Quoted(text_), ", ", problem_);
  }

 private:
  [[nodiscard]] std::string NameOf(const Element& element) const {
    return element.field != kNoField ? StrCat('$', form_.type->fields[element.field]->name)
                                     : Quoted(element.literals[0].text);
  }

  /// Returns a token that the element accepts, or kOther if the language has none.
  [[nodiscard]] Literal TokenFor(const Element& element) const {
    const Lexicon own;
    const Lexicon& lexicon = automaton_.lexicon() != nullptr ? *automaton_.lexicon() : own;
    const Literal integer{"1", lexicon.integer.empty() ? kOther : kInteger};
    if (!element.literals.empty()) return element.literals[0];
    switch (element.kind) {
      case Element::kValue:
      case Element::kTerm: return {"x", kGeneric};
      case Element::kBool: return {"true", kTrue};
      case Element::kInteger: return integer;
      case Element::kFloat: return lexicon.real.empty() ? integer : Literal{"1.5", kFloat};
      case Element::kQuotedText:
        return {"\"a\"", element.token != kName ? element.token : (lexicon.string_quote != 0 ? kString : kOther)};
      default: return {"a", element.token == kName && lexicon.name.empty() ? kOther : element.token};
    }
  }

  /// Appends a token for `element` to the example, and steps the automaton. `type` is the operand's, or null for any
  /// other element.
  void Add(const Element& element, const TypeText* type, bool space) {
    if (element.kind == Element::kLine || element.kind == Element::kRest) return;
    const Literal token = TokenFor(element);
    const bool would_join = !text_.empty() && IsWordChar(text_.back()) && IsWordChar(token.text[0]);
    text_ += StrCat(!text_.empty() && (space || would_join) ? " " : "", token.text);
    if (!problem_.empty()) return;
    if (token.id == kOther) return void(problem_ = StrCat("the Lexicon has no token for ", NameOf(element)));
    State& state = path_.empty() ? start_ : *path_.back().first;
    State* next = nullptr;
    if (type != nullptr && path_.empty()) {
      Slot own{.types = {type->info}, .start = &start_};
      next = &automaton_.AfterOperand(own, *type);
    } else if (const Edge edge = automaton_.Step(state, token.id); type == nullptr) {
      next = edge.next;
    } else if (edge.action == Edge::kTerm && !(before_operand_ != nullptr && Swallows(before_operand_->term, state))) {
      next = &automaton_.AfterTerm(state, type);
    }
    before_operand_ = type != nullptr && !path_.empty() ? &state : nullptr;
    if (next == nullptr || !AnyOf(next->items, [&](const Item& item) { return item.at == element.at; })) {
      problem_ = StrCat(NameOf(element), token.id == kCloseParen ? " ends the form too early"
                                                                 : " is taken for more of what comes before it");
    }
    path_.push_back({next, &element});
  }

  /// For two operands in a row: whether the first would always take the second as its own argument, as in the
  /// application `f x`. A second operand of low precedence, such as a `let`, is not considered.
  bool Swallows(const Context& operand, State& after) {
    bool has_start = false;
    for (const Form* form : after.term.slot->forms) {
      for (const std::uint32_t first : form->elements.back().next) {
        const Element& element = form->elements[first];
        if (element.kind == Element::kTerm || element.kind == Element::kRest ||
            form->syntax.options.precedence < SyntaxOptions().precedence)
          continue;
        has_start = true;
        const auto ends = [&](const Form* own) {
          return !automaton_.Continues(operand, automaton_.AfterOperand(*operand.slot, *own->type),
                                       TokenFor(element).id);
        };
        if (AnyOf(operand.slot->forms, ends)) return false;
      }
    }
    return has_start && !operand.slot->forms.empty();
  }

  Automaton& automaton_;
  const Form& form_;
  State start_{.items = {{&form_, form_.start(), 0}}, .is_start = true, .goes_on = true};
  LeanVector<Pair<State*, const Element*>> path_;  ///< Each state that was reached, and the intended element.
  /// The state before the last element, if that was an operand other than the left one.
  State* before_operand_ = nullptr;
  std::string text_;
  std::string problem_;  ///< The first thing that went wrong, or empty.
};

}  // namespace reflir::detail::text
