// The index behind a Document: what each token of a text is, and which names are the same variable.
//
// It is built from a SyntaxTree in three passes. Describe gives each token its class, node type and field. Declare
// finds the declarations for the outline. Resolve links each name to the token that defines it. In `let x = 1 in x`,
// the tokens 1 and 5 both get the meaning 1, so the references to a variable are simply the tokens with its meaning.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/text/syntax_tree.hpp>
#include <reflir/text/places.hpp>
#include <string_view>

namespace reflir::detail::text {

/// It keeps no pointer into the Grammar, which belongs to one thread, so a Document may move between threads.
REFLIR_LAZY
class TextIndex {
  using Tree = SyntaxTree<Late>;

 public:
  /// One token.
  struct Entry {
    std::string_view text;
    Position at;
    std::optional<TokenClass> kind{};  ///< Empty for brackets, separators and text that is no token.
    /// The type of the innermost node that has this token.
    const TypeInfo* type = nullptr;
    /// With `field`, the field that holds the token, or that holds the short node which the token belongs to.
    const TypeInfo* owner = nullptr;
    const FieldInfo* field = nullptr;
    /// For a variable or a label: the index of the token that defines it, or else of its first use.
    std::uint32_t meaning = kNoField;
    bool defines = false;
    /// Whether the token is the name of a variable or a label. It is false for a variable that is written in the
    /// generic form.
    bool is_name = false;
    bool is_label = false;

    /// Returns the text without the `$` of a label.
    [[nodiscard]] std::string_view name() const { return text.substr(is_label ? 1 : 0); }
  };
  /// An item of the outline. Its tokens are [first, end), and those of its name are [name, name_end).
  struct Declaration {
    std::uint32_t first, end, name, name_end;
    std::string_view type_key;
    bool has_body;
  };

  /// `text` must come from a TextSource, and must outlive the index.
  TextIndex(std::string_view text, const TypeInfo& type, const ParseOptions& options) {
    Tree tree(text, type, options, Tree::kNames);
    // After an error the parser may have stopped early, so log the remaining tokens.
    while (tree.lexer().token().id != kEnd) tree.lexer().Advance();
    for (const LoggedToken& token : tree.log.tokens)
      tokens.push_back({token.text, token.at, ClassOf(token, tree.vocabulary())});
    is_item_.resize(tokens.size() + 1);
    for (const auto& construct : tree.constructs) Describe(tree, construct);
    for (const auto& construct : tree.constructs) Declare(tree, construct);
    Resolve(tree);
    Sort(declarations, [](const Declaration& a, const Declaration& b) {
      return a.first != b.first ? a.first < b.first : a.end > b.end;
    });
    has_errors = !tree.errors().empty();
    comments = std::move(tree.log.comments);
    root = tree.root;
    places = std::move(tree.places);
  }

  /// Returns the index of the first token that begins at or after `at`.
  [[nodiscard]] std::uint32_t TokenFrom(Position at) const {
    return static_cast<std::uint32_t>(CountBefore(tokens, [&](const Entry& one) {
      return one.at.line != at.line ? one.at.line < at.line : one.at.column < at.column;
    }));
  }

  /// Returns the token that contains `place` or ends there, or null. Between two tokens, a name is preferred. For a
  /// sigil such as `%`, it returns the name after it.
  [[nodiscard]] const Entry* TokenAt(const char* place) const {
    const std::size_t after = CountBefore(tokens, [&](const Entry& one) { return one.text.data() <= place; });
    const auto touches = [&](const Entry& one) { return one.text.data() + one.text.size() >= place; };
    if (after == 0 || !touches(tokens[after - 1])) return nullptr;
    const Entry* own = &tokens[after - 1];
    if (own->meaning != kNoField) return own;
    if (own->kind == TokenClass::kVariable && after < tokens.size() && own[1].is_name) return own + 1;
    return after > 1 && touches(own[-1]) && own[-1].meaning != kNoField ? own - 1 : own;
  }

  LeanVector<Entry> tokens;
  LeanVector<std::string_view> comments;
  LeanVector<Declaration> declarations;  ///< Each comes before the declarations inside it.
  bool has_errors = false;
  /// If the text has no errors: a graph that was made for this index, and where each of its nodes begins.
  ObjectRef root;
  Lazily<PointerMap<Position>, Late> places;

 private:
  static std::optional<TokenClass> ClassOfLiteral(std::string_view text) {
    if (AnyOf(text, IsWordChar)) return IsNumeral(text) ? TokenClass::kNumber : TokenClass::kKeyword;
    const bool is_plain = BraceOf(text) != 0 || ParenOf(text) != 0 || text == "," || text == ";";
    return is_plain ? std::nullopt : std::optional(TokenClass::kOperator);
  }

  /// Returns the class that a token has by itself. Describe refines it if a form has taken the token.
  static std::optional<TokenClass> ClassOf(const Token& token, const Vocabulary& vocabulary) {
    if (token.is_number()) return TokenClass::kNumber;
    if (token.id == kString || token.id == kCharacter) return TokenClass::kString;
    if (token.id == kGeneric) return TokenClass::kType;
    if (token.id == kLabel) return TokenClass::kVariable;
    if (token.id == kOther) return std::nullopt;
    const bool is_literal =
        token.id != kName && (!AnyOf(token.text, IsWordChar) || vocabulary.Find(token.text) != kName);
    return is_literal ? ClassOfLiteral(token.text) : TokenClass::kName;
  }

  /// Calls `visit(element, first, end)` for each part that has tokens. The range is checked, because recovery may have
  /// rewound the log and read a part again.
  template <class Visit>
  void ForEachPart(const Tree& tree, const typename Tree::Construct& construct, Visit visit) const {
    const auto parts = tree.PartsOf(construct);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const std::uint32_t end = i + 1 < parts.size() ? parts[i + 1].first : construct.end;
      if (parts[i].first < end && end <= tokens.size()) visit(*parts[i].element, parts[i].first, end);
    }
  }

  void Describe(const Tree& tree, const typename Tree::Construct& construct) {
    const TypeText* type = construct.form->type;
    if (type == nullptr) return;
    ForEachPart(tree, construct, [&](const Element& element, std::uint32_t first, std::uint32_t end) {
      Entry& token = tokens[first];
      is_item_[first] = is_item_[first] || IsStatementList(*construct.form, element);
      const bool is_token = element.kind == Element::kLiteral || element.kind > Element::kTerm;
      if (element.field != kNoField && !type->is_variable && (is_token || end - first <= 2)) {
        for (Entry& one : LeanSpan<Entry>(&token, is_token ? 1 : end - first)) {
          if (one.field == nullptr) {
            one.owner = type->info;
            one.field = type->fields[element.field];
          }
        }
      }
      if (!is_token) return;
      token.type = type->info;
      token.is_name = element.kind == Element::kVariableName;
      if (token.is_name || (type->is_variable && type->sigil_size != 0 && element.at == 0)) {
        token.kind = TokenClass::kVariable;
      } else if (element.kind == Element::kText && token.kind != TokenClass::kString) {
        token.kind = TokenClass::kName;
      } else if (element.kind == Element::kDataType) {
        token.kind = TokenClass::kType;
      }
    });
  }

  /// Adds the construct to the declarations if it has a name, and either has a body or is a whole statement.
  void Declare(const Tree& tree, const typename Tree::Construct& construct) {
    const Form& form = *construct.form;
    if (form.type == nullptr || form.type->is_variable || construct.part_count == 0) return;
    const bool has_body = AnyOf(form.steps(), [&](const Element& element) { return IsStatementList(form, element); });
    Declaration own{tree.PartsOf(construct)[0].first, construct.end, kNoField, 0, form.type->info->key, has_body};
    std::size_t parts = 0;
    ForEachPart(tree, construct, [&](const Element& element, std::uint32_t first, std::uint32_t end) {
      const FieldInfo* field =
          element.field != kNoField && !element.is_item ? form.type->fields[element.field] : nullptr;
      ++parts;
      if (field == nullptr || own.name != kNoField) return;
      // A variable that is bound only within its node, such as the counter of a loop, declares nothing.
      const bool declares = field->options.definition && field->options.reach != Reach::kOwnNode;
      if (declares || field->name == "name") {
        own.name = first;
        own.name_end = element.is_text() ? first + 1 : end;
      }
    });
    if (own.name == kNoField || own.end > tokens.size() || own.first > own.name) return;
    // An expression may also begin where a statement does, so forms that look like operators or operands are excluded.
    const bool is_whole_item =
        is_item_[own.first] && parts > 1 && (!form.is_infix || form.type->binds) && !IsOperand(form);
    if (!has_body && !is_whole_item) return;
    declarations.push_back(own);
    Entry& name = tokens[own.name_end - 1];
    if (has_body && (name.is_name || name.kind == TokenClass::kName)) name.kind = TokenClass::kFunction;
  }

  static bool IsOperand(const Form& form) { return form.syntax.options.precedence != SyntaxOptions().precedence; }

  /// Sets the meaning of each name from the parser's occurrences, and adds a declaration for each label.
  void Resolve(const Tree& tree) {
    LeanVector<std::uint32_t> meanings;  // Indexed by twice the occurrence's number, plus one for a label.
    LeanVector<std::pair<std::uint32_t, std::size_t>> names;
    for (const auto& [at, number, type, defines] : tree.occurrences) {
      std::uint32_t index = TokenFrom(at);
      if (index == tokens.size()) continue;
      if (type == nullptr) tokens[index].is_name = tokens[index].is_label = true;
      // A sigil or a keyword may come before the name.
      const auto is_own = [&, own = type](const Entry& one) { return own != nullptr && one.type == own->info; };
      while (!tokens[index].is_name && index + 1 < tokens.size() && is_own(tokens[index]) && is_own(tokens[index + 1]))
        ++index;
      if (tokens[index].meaning != kNoField) continue;
      const std::size_t key = 2 * std::size_t{number} + (type == nullptr ? 1 : 0);
      if (meanings.size() <= key) meanings.resize(2 * key + 2, kNoField);
      if (defines || meanings[key] == kNoField) meanings[key] = index;
      tokens[index].meaning = index;
      tokens[index].defines = defines;
      if (type != nullptr) tokens[index].type = type->info;
      if (type == nullptr && defines) declarations.push_back({index, index + 1, index, index + 1, "label", false});
      names.push_back({index, key});
    }
    for (const auto& [index, key] : names) {
      tokens[index].meaning = meanings[key];
      if (tokens[meanings[key]].kind == TokenClass::kFunction) tokens[index].kind = TokenClass::kFunction;
    }
  }

  LeanVector<bool> is_item_;  ///< By token: whether a statement begins there.
};

}  // namespace reflir::detail::text
