// Writing the uses of labels, and the `$label =` and `;` of their definitions. term_printer.hpp is the main file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/naming.hpp>
#include <reflir/impl/text/print_job.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Its constructor runs Naming, which chooses the labelled entries and their blocks.
class LabelWriter {
 public:
  LabelWriter(PrintJob& job, bool has_comments)
      : job_(job),
        out_(job.out),
        blocks_(Naming(job.flat, job.grammar, job.options).Run()),
        has_comments_(has_comments) {}

  /// Writes a use of a label. Where a definition could begin, a `=` after the label would turn it into one, so that is
  /// a dangling end.
  void PutLabel(const Term& term) {
    const std::size_t start = out_.size();
    out_.Put(labels_[term.first], kLabel);
    if (start == room_) out_.AddDangling({.token = "=", .start = start});
  }

  /// Notes that the parser looks for a definition at the current end of the text.
  void NoteRoom() { room_ = out_.size(); }

  /// Adds a piece for each definition in a block, in the order of the text, so each comes after the labels that it
  /// uses.
  void AddDefinitions(std::uint32_t block, Slot* slot) {
    const LeanVector<std::uint32_t>& entries = blocks_[block].labels;
    for (std::size_t i = entries.size(); i-- > 0;) job_.Add(piece::Definition{entries[i], slot});
    NoteRoom();
  }

  /// Chooses the entry's label, writes `$label =`, and returns a reference to the entry. The label is the node's name
  /// if it has one that is still free, and otherwise a number.
  const Term& BeginDefinition(std::uint32_t id) {
    Terms& terms = job_.terms;
    const Term& term = terms.entries[id].term;
    const TypeText* type = term.kind == Term::kNode ? &job_.grammar[term.detail] : nullptr;
    Term* field = type != nullptr && type->name != kNoField ? &terms.all[term.first + type->name] : nullptr;
    const std::string_view name = field != nullptr ? terms.TextOf(*field) : "";
    const std::size_t known = names_.size();
    labels_.resize(terms.entries.size());
    if (!name.empty() && names_.Intern(0, name) == known) {
      labels_[id] =
          StrCat('$', WordLength(name) == name.size() && !IsNumeral(name) ? std::string(name) : Enquoted(name, '`'));
      field->is_default = type->always_labelled;
    } else {
      labels_[id] = StrCat('$', ++count_);
    }
    out_.Line();
    out_.Put(labels_[id], kLabel);
    out_.Put("=", kOther, true);
    out_.Space();
    job_.Add(piece::EndDefinition{id});
    const Term::Kind kind = type != nullptr && type->is_variable ? Term::kName : Term::kEntry;
    return reference_ = {.kind = kind, .detail = term.detail, .first = id};
  }

  void EndDefinition(std::uint32_t id) {
    out_.Put(";", kSemicolon);
    const Term& term = job_.terms.entries[id].term;
    const CustomText* custom =
        has_comments_ && term.kind == Term::kNode ? job_.grammar[term.detail].custom.get() : nullptr;
    const std::string comment =
        custom && custom->remarks.comment ? custom->remarks.comment(*job_.flat.facts[id].object) : "";
    if (!comment.empty()) out_.Comment(comment);
    out_.Line();
    NoteRoom();
  }

 private:
  PrintJob& job_;
  TokenWriter& out_;
  LeanVector<Block> blocks_;
  LeanVector<std::string> labels_;  ///< The spelling of each label, by entry.
  Symbols names_;                   ///< The names that labels have taken.
  Term reference_;
  std::size_t count_ = 0;  ///< The number of labels without a name.
  std::size_t room_ = 0;   ///< The offset of the latest place where a definition could begin.
  bool has_comments_;
};

}  // namespace reflir::detail::text
