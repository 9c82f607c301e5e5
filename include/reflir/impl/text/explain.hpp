// The "expected ... but found ..." message of a syntax error, from a state of the automaton in automaton.hpp.
#pragma once

#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/text/automaton.hpp>
#include <reflir/impl/text/lexer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Collects what could have come next, and the keywords that a misspelt word might have been meant as.
class Expectations {
 public:
  void Add(std::string what) {
    if (!Contains(all_, what)) all_.push_back(std::move(what));
  }

  void Add(const Slot& slot) {
    for (const TypeInfo* type : slot.types) Add(StrCat("a ", type->key));
    AddWords(slot);
  }

  void Add(const State& state) {
    for (const Item& item : state.items) {
      for (const std::uint32_t next : item.element().next) Add(*item.form, item.form->elements[next]);
    }
    if (state.term.slot != nullptr) Add(*state.term.slot);
  }

  /// Adds the keywords that can begin a term in `slot`, as candidates for Nearest.
  void AddWords(const Slot& slot) {
    for (const Form* form : slot.forms) {
      for (const std::uint32_t first : form->elements.back().next) AddWords(form->elements[first]);
    }
  }

  /// Returns the expectations as "a, b or c". A long list is cut short.
  [[nodiscard]] std::string Text() const {
    constexpr std::size_t kMost = 12;
    std::string text;
    for (std::size_t i = 0; i < Min(all_.size(), kMost); ++i) {
      text += StrCat(i == 0 ? "" : (i + 1 == all_.size() ? " or " : ", "), all_[i]);
    }
    return all_.size() > kMost ? text + ", ..." : text;
  }

  /// Returns a hint with the collected keyword that is closest to `word`, or an empty string.
  [[nodiscard]] std::string Nearest(std::string_view word) const {
    return IsWord(word) ? Suggestion(word, words_) : "";
  }

  [[noreturn]] void Fail(const Lexer& lexer) const { lexer.Expected(Text(), Nearest(lexer.token().text)); }

 private:
  void AddWords(const Element& element) {
    for (const Literal& literal : element.literals) {
      if (IsWord(literal.text)) words_.push_back(literal.text);
    }
  }

  void Add(const Form& form, const Element& element) {
    constexpr LeanArray<std::string_view, 8> kClasses{"true or false", "an integer", "a number", "",
                                                      "a name",        "a name",     "a string", "a dtype"};
    AddWords(element);
    for (const Literal& literal : element.literals) Add(Quoted(literal.text));
    if (element.kind == Element::kValue) Add(StrCat("a value of the type ", FieldTypeName(*element.type)));
    if (element.kind >= Element::kBool && element.kind != Element::kEnum) {
      Add(element.token != kName ? StrCat("a token of the kind ", Quoted(form.syntax.options.token))
                                 : std::string(kClasses[element.kind - Element::kBool]));
    }
  }

  LeanVector<std::string> all_;
  LeanVector<std::string_view> words_;
};

}  // namespace reflir::detail::text
