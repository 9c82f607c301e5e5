// Defines what <reflir/text/custom.hpp> declares.
#pragma once

#include <memory>
#include <reflir/declare.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/shared.hpp>
#include <reflir/text/custom.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

/// The process-wide table of what REFLIR_REGISTER_SYNTAX has added, by the key of the type.
REFLIR_LAZY
struct SyntaxTable : NamedTable<Lazily<std::shared_ptr<const CustomText>, Late>> {
  static constexpr std::string_view kStateName = "reflir.syntax";
  SyntaxTable() : SyntaxTable::NamedTable("syntax of", "add it with REFLIR_REGISTER_SYNTAX") {}
};

REFLIR_ENGINE Registration SyntaxEntry(Site site, const TypeInfo& type, CustomText text) {
  return [site, &type, shared = Shared(new const CustomText(std::move(text)))](UndoLog& undo) {
    auto& types = ProcessWide<TypeTable>();
    const std::string& key = types.Intern(type, &undo).key;
    ProcessWide<SyntaxTable<Late>>().AddStatic(key, site, undo, [&] { return shared; });
    types.NoteChange();
  };
}

REFLIR_ENGINE std::shared_ptr<const CustomText> FindSyntax(std::string_view key) {
  return ProcessWide<SyntaxTable<Late>>().Find(key).value_or(nullptr);
}

}  // namespace reflir::detail
