// What the parts of a TermPrinter share: the terms, the text so far, and the pieces that are yet to be written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/text/flatten.hpp>
#include <reflir/impl/text/token_writer.hpp>
#include <string_view>
#include <variant>

namespace reflir::detail::text {

namespace piece {

/// `name=`
struct Key {
  std::string_view name;
};
struct Value {
  const FieldType* type;
  const Term* term;
  bool defines = false;  ///< It is a pattern, so its variables are defined here.
  bool is_flat = false;  ///< It has to stay on one line.
  Precedence precedence = kLowestPrecedence;
};
enum class Gap : std::uint8_t { kSpace, kLine, kDedent };
struct Indent {
  int levels;
};
/// The forms that have handed over go on.
struct Forms {
  std::size_t floor;
};
struct EndNode {
  std::size_t start;
  std::uint32_t entry;
};
/// `$label = ...`, read in this slot if there is one.
struct Definition {
  std::uint32_t entry;
  Slot* slot;
};
struct EndDefinition {
  std::uint32_t entry;
};

}  // namespace piece

/// A Literal is one token, and a Language is the one to go on in.
using Piece = std::variant<Literal, piece::Key, piece::Value, piece::Gap, piece::Indent, piece::Forms, piece::EndNode,
                           piece::Definition, piece::EndDefinition, TokenWriter::DanglingEnd, const Language*>;

/// A node that is about to be written.
struct NodeView {
  const TypeText* type;
  const Term* fields;
  std::uint32_t count;
  std::uint32_t entry;
  bool defines;
  /// A use of a variable, whose other fields stand at its definition.
  bool only_name = false;

  [[nodiscard]] bool Shows(std::uint32_t field) const {
    return field < count && !fields[field].is_default && (!only_name || field == type->name);
  }
  [[nodiscard]] REFLIR_INLINE bool Defines(std::uint32_t field) const {
    return type->fields[field]->options.definition || (defines && !type->binds && !type->is_variable);
  }
};

struct PrintJob {
  Flattener& flat;
  Grammar& grammar;
  const TextOptions& options;
  TokenWriter& out;
  Terms& terms = flat.terms;
  Stack<Piece> pieces{};  ///< The next one is on top.

  /// Pieces are added in the order of the text, and then turned round.
  void Add(const Piece& piece) { pieces.push_back(piece); }
  void ReverseFrom(std::size_t first) { Reverse(pieces.begin() + first, pieces.end()); }

  [[nodiscard]] const Vocabulary& vocabulary() const { return out.language().vocabulary; }

  [[nodiscard]] bool IsLabelled(const Term& term) const {
    return (term.kind == Term::kEntry || term.kind == Term::kName) && terms.entries[term.first].is_labelled;
  }

  /// Null unless it is a node.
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
