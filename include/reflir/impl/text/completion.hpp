// Code completion: the keywords and names that may be typed at a cursor.
//
// The text is parsed with an error forced at the cursor, so it may be broken in any way. Each state of the automaton
// that looked at the token there is recorded, and a keyword is offered if one of those states takes it. Recovery leaves
// a marker at the cursor, and when NameWalk reaches the marker, the variables in scope are recorded.
//
// In `func f(a, n) { a[0] = | }`, with the cursor at `|`, the state after `=` takes an expression. So the result has
// the keywords that begin one, such as `let` and `min`, and the variables `a` and `n`.
#pragma once

#include <reflir/impl/text/text_index.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// If no state was recorded for the cursor, every keyword and every variable in scope is offered.
REFLIR_LAZY
class Completer {
  using Tree = SyntaxTree<Late>;

 public:
  Completer(std::string_view text, const TypeInfo& type, const ParseOptions& options, const char* cursor)
      : tree_(text, type, options, Tree::kNames, cursor), options_(options), cursor_(cursor) {
    if (tree_.list_at_cursor() != nullptr) tree_.questions.push_back({tree_.list_at_cursor()});
  }

  /// Calls `add(label, kind)` for each completion, in sorted order. `typed` is the word at the cursor.
  template <class Add>
  void Run(const TextIndex<Late>& index, std::string_view typed, Add add) {
    AddLabels(index);
    if (!typed.starts_with('$') || found_.size() == 0) AddNames(index, typed);
    found_.ForEach(add);
  }

 private:
  /// Adds the labels whose definitions have ended before the cursor, if a term may appear there.
  void AddLabels(const TextIndex<Late>& index) {
    const auto takes_term = [](const auto& one) {
      return one.context.slot == nullptr && (one.state->is_start || one.state->term.slot != nullptr);
    };
    if (!tree_.questions.empty() && !AnyOf(tree_.questions, takes_term)) return;
    LeanVector<std::pair<std::string_view, std::int64_t>> open;
    std::int64_t depth = 0;
    for (const auto& token : index.tokens) {
      if (token.text.data() >= cursor_) break;
      depth += BraceOf(token.text);
      if (token.is_label && token.defines) open.push_back({token.text, depth});
      if (token.text == ";" && !open.empty() && open.back().second >= depth)
        Note(open.Pop().first, TokenClass::kVariable);
    }
  }

  /// Adds variables, names that are plain strings, and keywords.
  void AddNames(const TextIndex<Late>& index, std::string_view typed) {
    for (const auto& [type, name] : tree_.visible) AddVariable((*tree_.grammar)[type], name);
    for (const auto& [name, variable] : options_.variables) {
      if (variable.defined()) AddVariable(tree_.grammar->Describe(variable->GetTypeInfo()), name);
    }
    const bool takes_text = TakesText();
    for (const auto& token : index.tokens) {
      const bool is_text = !token.is_name && (token.kind == TokenClass::kName || token.kind == TokenClass::kFunction);
      if (takes_text && is_text && token.text.data() != typed.data()) Note(token.text, *token.kind);
    }
    (tree_.words != nullptr ? *tree_.words : tree_.vocabulary()).ForEach([&](const Literal& word) {
      if (IsWordChar(word.text[0]) && !IsDigit(word.text[0]) && IsKeywordHere(word.id))
        Note(word.text, TokenClass::kKeyword);
    });
  }

  void Note(std::string_view label, TokenClass kind) {
    const std::string key(label);
    if (found_.Find(key) == nullptr || kind == TokenClass::kFunction) found_[key] = kind;
  }

  /// Calls `test(edge)` for each edge that would take this token at the cursor, until one passes. If the token would
  /// begin an operand, the edge is that from the operand's start state.
  template <class Test>
  bool AnyAfter(TokenId id, Test test) {
    Grammar& grammar = *tree_.grammar;
    return AnyOf(tree_.questions, [&](const typename Tree::Question& question) {
      State& state = *question.state;
      if (!state.goes_on || (question.context.slot != nullptr && !grammar.Continues(question.context, state, id)))
        return false;
      Edge edge = grammar.Step(state, id);
      if (edge.action == Edge::kTerm) edge = grammar.Step(*state.term.slot->start, id);
      return edge.action != Edge::kNone && test(edge);
    });
  }

  /// Whether this token, typed at the cursor, leads to an item for which `test(item)` holds.
  template <class Test>
  bool TakesAs(TokenId id, Test test) {
    return AnyAfter(id, [&](const Edge& edge) { return edge.next != nullptr && AnyOf(edge.next->items, test); });
  }

  /// Whether the literal `id` may come next as a keyword, and not only as a name.
  bool IsKeywordHere(TokenId id) {
    return tree_.questions.empty() ? tree_.grammar->lexicon() != nullptr || id >= kFirstOwnLiteral
                                   : TakesAs(id, [](const Item& item) { return !item.element().is_text(); });
  }

  /// Whether a name that is a plain string may come next. Such a name has no scope, so all those in the text are
  /// offered.
  bool TakesText() {
    const auto is_text = [](const Item& item) { return item.element().kind == Element::kText; };
    const Lexicon* lexicon = tree_.grammar->lexicon();
    return TakesAs(kName, is_text) || (lexicon != nullptr && AnyOf(lexicon->tokens, [&](const TokenKind& kind) {
                                         return TakesAs(tree_.grammar->literals().KindOf(kind.name), is_text);
                                       }));
  }

  /// Adds a variable if its type may appear at the cursor. The completion includes the sigil, unless that has been
  /// typed.
  void AddVariable(const TypeText& type, std::string_view name) {
    const auto is_own = [&](const Item& item) { return item.form->type == &type; };
    const auto is_name = [&](const Item& item) {
      return is_own(item) && item.element().kind == Element::kVariableName;
    };
    if (name.empty()) return;
    const bool needs_quotes = tree_.grammar->lexicon() == nullptr && !IsWord(name) && !IsNumeral(name);
    const std::string spelt = needs_quotes ? Enquoted(name, '`') : std::string(name);
    const bool is_unknown = tree_.questions.empty();
    if (is_unknown ? type.sigil_size == 0 : TakesAs(type.name_token, is_name))
      return Note(spelt, TokenClass::kVariable);
    for (const Form& form : type.forms) {
      const Element& first = form.elements[0];
      if (type.sigil_size != 0 && first.kind == Element::kLiteral &&
          (is_unknown || TakesAs(first.literals[0].id, is_own)))
        return Note(StrCat(first.literals[0].text, form.elements[1].space_before ? " " : "", spelt),
                    TokenClass::kVariable);
    }
  }

  Tree tree_;
  const ParseOptions& options_;
  const char* cursor_;
  LeanMap<std::string, TokenClass> found_;
};

}  // namespace reflir::detail::text
