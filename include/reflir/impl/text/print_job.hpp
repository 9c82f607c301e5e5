// What the parts of a TermPrinter share: the terms, the output, and the stack of pieces. See term_printer.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/one_of.hpp>
#include <reflir/impl/text/flatten.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string_view>

namespace reflir::detail::text {

namespace piece {

/// Writes `name=`.
struct Key {
  std::string_view name;
};
/// Writes a term of this type.
struct Value {
  const FieldType* type;
  const Term* term;
  bool defines = false;  ///< The term is a pattern, so its variables are defined here.
  bool is_flat = false;  ///< The term has to stay on one line.
  Precedence precedence = kLowestPrecedence;
};
enum class Gap : std::uint8_t { kSpace, kLine, kDedent };
struct Indent {
  int levels;
};
/// Resumes the forms that have handed over, down to `floor`. See FormWriter::Resume.
struct Forms {
  std::size_t floor;
};
/// Calls TokenWriter::EndNode, after the pieces of a print function.
struct EndNode {
  std::size_t start;
  std::uint32_t entry;
};
/// Writes `$label = ...`. The parser will read the value in `slot`, unless that is null.
struct Definition {
  std::uint32_t entry;
  Slot* slot;
};
/// Writes the `;` of a definition, and any comment.
struct EndDefinition {
  std::uint32_t entry;
};

}  // namespace piece

/// Something that is still to be written. A Literal is one token, a DanglingEnd is reported to the TokenWriter, and a
/// Language becomes the current one.
using Piece = OneOf<Literal, piece::Key, piece::Value, piece::Gap, piece::Indent, piece::Forms, piece::EndNode,
                    piece::Definition, piece::EndDefinition, TokenWriter::DanglingEnd, const Language*>;

/// A node that is about to be written, as a view of its term.
struct NodeView {
  const TypeText* type;
  const Term* fields;
  std::uint32_t count;  ///< The number of `fields`. The span counts only if it is written.
  std::uint32_t entry;
  bool defines;  ///< The node appears in a pattern.
  /// Whether this is a use of a variable, whose other fields are written at its definition.
  bool only_name = false;

  /// Whether the field has to be written.
  [[nodiscard]] bool Shows(std::uint32_t field) const {
    return field < count && !fields[field].is_default && (!only_name || field == type->name);
  }
  /// Whether the variables in the field are defined there. A node in a pattern passes that on, unless it is itself a
  /// binder or a variable.
  [[nodiscard]] REFLIR_INLINE bool Defines(std::uint32_t field) const {
    return type->fields[field]->options.definition || (defines && !type->binds && !type->is_variable);
  }
};

/// The state of one run of a TermPrinter.
struct PrintJob {
  Flattener& flat;
  Grammar& grammar;
  const TextOptions& options;
  TokenWriter& out;
  Terms& terms = flat.terms;
  Stack<Piece> pieces{};  ///< The piece to write next is on top.

  /// To add several pieces, add them in the order of the text. Then call ReverseFrom with the size that `pieces` had
  /// before.
  void Add(const Piece& piece) { pieces.push_back(piece); }
  void ReverseFrom(std::size_t first) { Reverse(pieces.begin() + first, pieces.end()); }

  [[nodiscard]] const Vocabulary& vocabulary() const { return out.language().vocabulary; }

  [[nodiscard]] bool IsLabelled(const Term& term) const {
    return (term.kind == Term::kEntry || term.kind == Term::kName) && terms.entries[term.first].is_labelled;
  }

  /// Returns the type of the node that `term` refers to, or null if it is no node.
  [[nodiscard]] REFLIR_INLINE const TypeText* TypeOf(const Term& term) const {
    const bool is_node =
        term.kind == Term::kName || (term.kind == Term::kEntry && terms.entries[term.first].term.kind == Term::kNode);
    return is_node ? &grammar[term.detail] : nullptr;
  }

  [[nodiscard]] NodeView ViewOf(const Term& reference, bool defines) const {
    const Term& node = terms.entries[reference.first].term;
    return {&grammar[node.detail], terms.all.begin() + node.first, node.count, reference.first, defines};
  }
};

}  // namespace reflir::detail::text
