// Defines what <reflir/impl/node/registration.hpp> declares.
#pragma once

#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/registration.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE void Origin::CheckSame(const Origin& other, std::string_view key, std::string_view what) const {
  if (site.Text() == other.site.Text() || (function != nullptr && function == other.function)) return;
  throw ValueError(key, " is given ", what, " at ", site.Text(), " and another at ", other.site.Text(),
                   "; keep one, in a header if several files need it");
}

REFLIR_ENGINE ObjectRef CallCreator(ObjectRef draft, const TypeExtras* extras) {
  const TypeInfo& type = draft->GetTypeInfo();
  if (extras == nullptr || !extras->creator) {
    ThrowAbout(type, " is a singleton, so it needs REFLIR_REGISTER_NODE(...).set_creator(...) to be found");
  }
  const unsigned stated = Lifetime::Stated(*draft);
  ObjectRef node = extras->creator(std::move(draft));
  if (!node.defined()) throw ValueError("the creator of ", type.key, " returned null");
  // A copied node counts every `carry_over` field as set, and a remade one has bits of its own. Keep the draft's bits.
  if (Lifetime::Stated(*node) != stated) Lifetime::SetStated(*node, stated);
  return node;
}

/// Adds what `given` has, which is a creator or a version, to the type's extras.
REFLIR_LAZY
REFLIR_COLD void AddExtras(const TypeInfo& type, const TypeExtras& given, UndoLog& undo) {
  TypeRecord& record = *type.record.load();
  const TypeExtras* earlier = record.extras.load();
  TypeExtras all = earlier != nullptr ? *earlier : TypeExtras();
  if (given.creator) {
    if (all.creator) return all.creator_origin.CheckSame(given.creator_origin, type.key, "a creator");
    all.creator = given.creator;
    all.creator_origin = given.creator_origin;
  } else if (given.version == 0) {
    return;
  } else if (all.version == 0) {
    all.version = given.version;
    all.upgrade = given.upgrade;
    all.version_origin = given.version_origin;
  } else if (all.version == given.version) {
    return all.version_origin.CheckSame(given.version_origin, type.key, "an upgrade");
  } else {
    throw ValueError(type.key, " is given the version ", all.version, " at ", all.version_origin.site.Text(),
                     " and the version ", given.version, " at ", given.version_origin.site.Text());
  }
  Owned kept(new TypeExtras(std::move(all)));
  undo.Add([&record, earlier, added = kept.get<TypeExtras>()] {
    record.extras.store(earlier);
    delete added;
  });
  record.extras.store(static_cast<TypeExtras*>(kept.Release()));
}

REFLIR_ENGINE Registration TypeRegistration::Finish() const { return *this; }

REFLIR_ENGINE void TypeRegistration::operator()(UndoLog& undo) const {
  ProcessWide<TypeTable>().Intern(*type_, &undo);
  for (const Registration& part : parts_) {
    if (part) part(undo);
  }
}

REFLIR_ENGINE void TypeRegistration::SetExtras(Part part, TypeExtras extras) {
  parts_[part] = [type = type_, given = std::move(extras)](UndoLog& undo) { AddExtras(*type, given, undo); };
}

REFLIR_ENGINE void TypeRegistration::AddAlias(std::string key) {
  parts_[kAliases] = [type = type_, alias = std::move(key), others = parts_[kAliases]](UndoLog& undo) {
    if (others) others(undo);
    ProcessWide<TypeTable>().AddAlias(alias, *type->record.load(), undo);
  };
}

REFLIR_ENGINE RegisteredType::RegisteredType(const TypeRegistration& registration) noexcept
    : Registered(registration) {}

}  // namespace reflir::detail
