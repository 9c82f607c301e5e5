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

/// How a Document counts columns, parses its text and checks its graph.
struct DocumentOptions {
  Columns columns = Columns::kCharacters;
  ParseOptions parse{};
  DiagnoseOptions diagnose{};
};

/// Answers an editor's questions about one version of a text, which may have errors.
///
///     Document document("func f(a) { a[0] = 1; }", TypeInfoOf<loops::Func>());
///     document.DefinitionAt({.line = 0, .column = 12});  // The parameter `a`, from column 7 to 8.
///
/// Each answer is worked out when it is first asked for, so only one thread may use a Document at a time. A position
/// beyond the end of its line, or of the text, counts as that end.
class Document {
 public:
  /// A diagnostic with its range, and the range of each of its notes.
  struct Problem {
    Diagnostic diagnostic;
    TextRange range;
    std::vector<TextRange> notes;
  };
  /// A token or a comment. One that spans several lines gives a Token for each line.
  struct Token {
    TextRange range;
    TokenClass kind;
    bool is_definition;
  };
  /// A proposal to replace `range`, which covers the word that is being typed, by `label`.
  struct Completion {
    std::string label;
    TokenClass kind;
    TextRange range;
  };
  /// What to show for a token. Both strings are plain text. `text` names the token's type and field. `code` is the line
  /// of a variable's definition, or empty.
  struct Hover {
    TextRange range;
    std::string code;
    std::string text;
  };
  /// A declaration in the outline. The declarations inside it follow it, with a greater depth.
  struct Symbol {
    std::string name;
    std::string_view type_key;
    TextRange range;
    TextRange name_range;
    std::size_t depth;
    bool has_body;
  };

  /// Parses `text`, which is UTF-8 and whose root is to have this type. Errors in the text become Problems. Only a
  /// fault in the language's declarations throws.
  REFLIR_API Document(std::string text, const TypeInfo& type, DocumentOptions options = {});

  /// Returns the graph that ParseWithRecovery gives, which may be null.
  REFLIR_API [[nodiscard]] ObjectRef root();
  /// Returns the syntax errors if there are any, and otherwise what Diagnose finds. The problems have ranges even if no
  /// node has a span.
  REFLIR_API [[nodiscard]] std::vector<Problem> Problems();

  /// Returns the name that defines the variable or label at `place`, if the text has one.
  REFLIR_API [[nodiscard]] std::optional<TextRange> DefinitionAt(TextPosition place);
  /// Returns every occurrence of the variable or label at `place`, including its definition, in the order of the text.
  REFLIR_API [[nodiscard]] std::vector<TextRange> ReferencesAt(TextPosition place);
  /// Returns the ranges to replace by `name` in order to rename the variable or label at `place`. Throws a ValueError
  /// if `name` is not a valid name, if any name would then mean another variable, or if a syntax error could hide a
  /// use.
  REFLIR_API [[nodiscard]] std::vector<TextRange> Rename(TextPosition place, std::string_view name);

  /// Returns the names that are in scope at `place`, and the keywords that may come next.
  REFLIR_API [[nodiscard]] std::vector<Completion> Complete(TextPosition place);
  /// Describes the token at `place`, if it belongs to a node or is a label.
  REFLIR_API [[nodiscard]] std::optional<Hover> HoverAt(TextPosition place);
  /// Returns the declarations: each statement that defines a variable or has a field `name`, and any other such node
  /// that has a body.
  REFLIR_API [[nodiscard]] std::vector<Symbol> Outline();
  /// Returns the tokens and comments in order, for highlighting. Brackets and separators are left out.
  REFLIR_API [[nodiscard]] std::vector<Token> Tokens();

  /// Returns the range of the whole text.
  REFLIR_API [[nodiscard]] TextRange range();

 private:
  detail::Owned state_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/text/document.ipp>
#endif
