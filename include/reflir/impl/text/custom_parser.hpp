// Running the parse function of a form. custom_printer.hpp is its counterpart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/rules/deep_call.hpp>
#include <reflir/impl/text/parse_job.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail::text {

/// The TextParser that a form's parse function gets. It fills the term of one node, with the help of the
/// FormReader (form_reader.hpp) that has called the function.
template <class FormReader>
class CustomParser final : public TextParser {
 public:
  CustomParser(FormReader& reader, const TypeText& type, const Term& node)
      : reader_(&reader), type_(&type), node_(node) {}

  Term Finish() {
    lists_.ForEach([&](std::uint32_t field, const LeanVector<Capture>& items) {
      job().Give(node_, field, job().Gather(Term::kList, 0, items[0].term.at, items));
    });
    return node_;
  }

  bool Accept(std::string_view token) override { return reader_->lexer_.Accept(token); }

  [[nodiscard]] std::string_view Next() const override { return reader_->token().text; }

  std::string Word() override {
    const Token token = reader_->token();
    if (!token.is_word() && !token.is_numeral() && (token.id < kName || token.id > kString)) Fail("a word");
    reader_->lexer_.Advance();
    return std::string(TokenText(reader_->lexer_, token.text, token.at, job().buffer));
  }

  void Field(std::string_view name, int precedence) override {
    const std::uint32_t field = type_->PositionOf(name);
    job().Give(node_, field, Read([&] { reader_->BeginValue(type_->TypeOf(field), 0, precedence); }));
  }

  void Item(std::string_view name, int precedence) override {
    const std::uint32_t field = type_->PositionOf(name);
    const Term item = Read([&] { reader_->BeginValue(ItemType(Plain(type_->TypeOf(field))), 0, precedence); });
    lists_[field].push_back({nullptr, item});
  }

  bool Keywords(std::string_view name, const TypeInfo& type) override {
    const Token token = reader_->token();
    if ((!token.is_word() && token.id != kName) || !reader_->lexer_.BeforeEquals()) return false;
    const Term node = Read([&] { reader_->BeginFields(reader_->grammar_.Describe(type), ' ', token.at); });
    job().Give(node_, type_->PositionOf(name), job().Finished(node));
    return true;
  }

  void Set(std::string_view name, Any value) override {
    job().Give(node_, type_->PositionOf(name), job().terms.Value(value, node_.at));
  }

  void Rest() override {
    if (reader_->token().id == kRest) job().GiveAll(node_, Read([&] { reader_->BeginRest(*type_); }));
  }

  Any Peek(std::string_view name) override {
    const std::uint32_t field = type_->PositionOf(name);
    const Term term = field < node_.count ? job().terms.all[node_.first + field] : Term();
    if (term.kind == Term::kAbsent || term.is_open || (term.kind == Term::kMade && term.count != 0)) return {};
    for (const Term& child : term.has_children() ? job().terms.ChildrenOf(term) : LeanSpan<Term>()) {
      if (child.is_compound()) return {};
    }
    return reader_->builder_->Build(term);
  }

 private:
  void Throw(std::string_view expected) override { reader_->lexer_.Expected(expected); }
  ParseJob& job() { return reader_->job_; }

  /// Calls `begin`, runs the parser until the part that this has begun is complete, and returns the part's term.
  template <class Begin>
  Term Read(Begin begin) {
    const std::size_t depth = reader_->frames_.size();
    begin();
    DeepCall([&] { reader_->Finish(depth); });
    return reader_->captures_.Pop().term;
  }

  FormReader* reader_;
  const TypeText* type_;
  Term node_;
  LeanMap<std::uint32_t, LeanVector<Capture>> lists_;  ///< The items so far, by the position of their field.
};

}  // namespace reflir::detail::text
