// What an editor asks about one text. `reflir lsp` serves these calls; see docs/guides/editor.md.
#pragma once

#include <cstddef>
#include <optional>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/text/format.hpp>
#include <reflir/text/places.hpp>
#include <reflir/text/recover.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

/// For Document.
struct DocumentOptions {
  Columns columns = Columns::kCharacters;
  ParseOptions parse{};
  DiagnoseOptions diagnose{};
};

/// One version of a text, which may have errors. It works out each answer when that is first asked for, and so serves
/// one thread at a time. A position beyond its line or the text counts as the end of that.
class Document {
 public:
  /// A diagnostic with its range, and the range of each of its notes.
  struct Problem {
    Diagnostic diagnostic;
    TextRange range;
    std::vector<TextRange> notes;
  };
  /// One line of a token or a comment.
  struct Token {
    TextRange range;
    TokenClass kind;
    bool is_definition;
  };
  /// `label` is to replace the range, which has the word that is being typed.
  struct Completion {
    std::string label;
    TokenClass kind;
    TextRange range;
  };
  /// Both are plain text. `code` is the line of a variable's definition, or empty.
  struct Hover {
    TextRange range;
    std::string code;
    std::string text;
  };
  /// A declaration. Those inside it follow it, with a greater depth.
  struct Symbol {
    std::string name;
    std::string_view type_key;
    TextRange range;
    TextRange name_range;
    std::size_t depth;
    bool has_body;
  };

  /// The text is UTF-8, and its root is to be of this type. Only a fault in the language's declarations throws.
  REFLIR_API Document(std::string text, const TypeInfo& type, DocumentOptions options = {});

  /// As ParseWithRecovery gives it.
  REFLIR_API [[nodiscard]] ObjectRef root();
  /// The syntax errors if there are any, and otherwise what Diagnose finds. They have places even if no node has a
  /// span.
  REFLIR_API [[nodiscard]] std::vector<Problem> Problems();

  /// The name that defines the variable or the label at this place.
  REFLIR_API [[nodiscard]] std::optional<TextRange> DefinitionAt(TextPosition place);
  /// All its names, with that one, in order.
  REFLIR_API [[nodiscard]] std::vector<TextRange> ReferencesAt(TextPosition place);
  /// The same, once it is sure that `name` can replace them. Throws a ValueError if it is no name, if any name would
  /// then mean another variable, or if a syntax error could hide a use.
  REFLIR_API [[nodiscard]] std::vector<TextRange> Rename(TextPosition place, std::string_view name);

  /// The names that are in scope there, and the keywords that may come next.
  REFLIR_API [[nodiscard]] std::vector<Completion> Complete(TextPosition place);
  /// About the token there.
  REFLIR_API [[nodiscard]] std::optional<Hover> HoverAt(TextPosition place);
  /// The items of lists of statements that define a variable or have a field `name`, and any such node with a body.
  REFLIR_API [[nodiscard]] std::vector<Symbol> Outline();
  /// All but brackets and separators, in order.
  REFLIR_API [[nodiscard]] std::vector<Token> Tokens();

  /// Of the whole text.
  REFLIR_API [[nodiscard]] TextRange range();

 private:
  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/document.ipp>
#endif
