// The TextPrinter that a form's print function writes to. term_printer.hpp is the main file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/text/generic_writer.hpp>
#include <string>
#include <string_view>

namespace reflir::detail::text {

/// Serves one node. It only adds pieces, so that they can be dropped if they do not hold the whole node.
class CustomPrinter final : public TextPrinter {
 public:
  /// `texts` keeps alive the strings that the pieces point to.
  CustomPrinter(PrintJob& job, GenericWriter& generic, LeanVector<Box<std::string>>& texts, const NodeView& node,
                const Form& form)
      : job_(job), generic_(generic), texts_(texts), node_(node), covered_(form.mentions) {}

  /// Whether each field that has to be written was written or covered, and nothing failed.
  [[nodiscard]] bool is_whole() const {
    for (std::uint32_t i = 0; i < node_.count && !has_failed_; ++i) {
      if (node_.Shows(i) && !covered_[i]) return false;
    }
    return !has_failed_;
  }

  void Text(std::string_view text) override {
    for (std::string_view rest = Kept(text); !rest.empty();) {
      const bool is_blank = rest[0] == ' ' || rest[0] == '\n';
      std::string_view run = rest.substr(0, is_blank ? 1 : rest.find('\n'));
      run = run.substr(0, is_blank ? 1 : run.find_last_not_of(' ') + 1);
      rest.remove_prefix(run.size());
      if (is_blank) {
        job_.Add(run == " " ? piece::Gap::kSpace : piece::Gap::kLine);
      } else {
        job_.Add(Literal{run, Lexer(run, {}, job_.vocabulary()).token().id});
      }
    }
  }

  void Indent(int levels) override { job_.Add(piece::Indent{levels}); }

  void Field(std::string_view name, int precedence) override {
    const std::uint32_t field = Take(name);
    if (field < node_.count) AddValue(node_.type->TypeOf(field), node_.fields[field], field, precedence);
  }

  void Item(std::string_view name, std::size_t index, int precedence) override {
    const std::uint32_t field = Take(name);
    if (has_failed_) return;
    const Term& list = job_.terms.Through(node_.fields[field]);
    has_failed_ = list.kind != Term::kList;
    if (has_failed_) return;
    CheckIndex(index, list.count, "a list");
    AddValue(ItemType(Plain(node_.type->TypeOf(field))), job_.terms.all[list.first + index], field, precedence);
  }

  void Keywords(std::string_view name, std::string_view before) override {
    const std::uint32_t field = node_.type->PositionOf(name);
    if (field >= node_.count) return;
    const Term& held = node_.fields[field];
    if (held.kind != Term::kEntry || job_.IsLabelled(held) || job_.TypeOf(held) == nullptr) return;
    const NodeView inner = job_.ViewOf(held, node_.Defines(field));
    if (inner.count == 0 || job_.flat.facts[inner.entry].first_block != 0) return;
    Cover(name);
    Text(before);
    generic_.AddKeywords(inner);
  }

  void Cover(std::string_view name) override { covered_[node_.type->PositionOf(name)] = true; }

  void Absent(std::string_view token) override { job_.Add(TokenWriter::DanglingEnd{.token = Kept(token)}); }

  void Rest() override {
    const bool has_any = generic_.AddRest(node_, covered_);
    has_failed_ = has_failed_ || (has_any && job_.grammar.lexicon() != nullptr);
    if (!has_any) Absent("#{");
    covered_.assign(covered_.size(), true);
  }

 private:
  std::string_view Kept(std::string_view text) { return *texts_.push_back(Box(new std::string(text))); }

  /// Marks a field as covered, and returns its position. The printer fails if that is a span which is not written.
  std::uint32_t Take(std::string_view name) {
    const std::uint32_t field = node_.type->PositionOf(name);
    covered_[field] = true;
    has_failed_ = has_failed_ || field >= node_.count;
    return field;
  }

  /// Adds a value. An operator could continue a term, so a dangling end follows one.
  void AddValue(const FieldType& type, const Term& term, std::uint32_t field, int precedence) {
    job_.Add(piece::Value{.type = &type, .term = &term, .defines = node_.Defines(field), .precedence = precedence});
    const TypeText* held = IsTerm(Plain(type)) ? job_.TypeOf(term) : nullptr;
    has_failed_ = has_failed_ || (held == nullptr && job_.grammar.lexicon() != nullptr);
    if (held == nullptr) return;
    Slot& slot = job_.grammar.SlotFor(*Plain(type).node_type);
    State& after = job_.grammar.AfterOperand(slot, *held);
    if (after.goes_on) job_.Add(TokenWriter::DanglingEnd{.state = &after, .context = {&slot, precedence}});
  }

  PrintJob& job_;
  GenericWriter& generic_;
  LeanVector<Box<std::string>>& texts_;
  const NodeView& node_;
  LeanVector<bool> covered_;
  bool has_failed_ = false;
};

}  // namespace reflir::detail::text
