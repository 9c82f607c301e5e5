// Defines what <reflir/impl/node/cast_keys.hpp> declares.
#pragma once

#include <atomic>
#include <cstddef>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/cast_keys.hpp>
#include <reflir/impl/node/node_traits.hpp>
#include <string>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE std::string SignatureOfType(const TypeInfo& type) {
  return StrCat("parent ", type.parent != nullptr ? type.parent->key : "none", ", ", type.size, " bytes, kind ",
                static_cast<int>(type.kind), ", fields {",
                type.hooks != nullptr ? type.hooks->signature(type) : StrCat(), '}');
}

REFLIR_ENGINE bool CastKeys::List(CastKey& cast, TypeInfo* type) noexcept {
  const auto held = Registry::Get().lock();
  Users& users = ProcessWide<CastKeys>().users_[cast.hash_of_key];
  if (type != nullptr) cast.type = type;
  if (!Exchange(cast.listed, true)) cast.next = Exchange(users.casts, &cast);
  if (users.types == nullptr) return true;
  Registry::Get().Enqueue(&reflir_module_slot, [&users, &cast](UndoLog& /*undo*/) { Judge(users, cast); });
  return true;
}

REFLIR_ENGINE void CastKeys::Settle(const TypeInfo& type) {
  if (type.settled.load(std::memory_order_acquire)) return;
  const auto held = Registry::Get().lock();
  Settle(*type.parent);
  Users& users = ProcessWide<CastKeys>().users_[HashKey(type.key)];
  CastKey own{type.hash(), HashKey(type.key), 0, const_cast<TypeInfo*>(&type)};
  if (!Judge(users, own)) {
    Settled** last = &users.types;
    while (*last != nullptr) last = &(*last)->next;
    *last = new Settled{&type, nullptr};
    Judge(users, own);
    for (CastKey* cast = users.casts; cast != nullptr; cast = cast->next) Judge(users, *cast);
  }
  if (type.cast_key != nullptr) Store(type.cast_key->hash, own.hash);
  for (std::size_t depth = 1; depth < type.depth; ++depth) Store(own.type->lineage[depth], type.parent->lineage[depth]);
  type.settled.store(true, std::memory_order_release);
}

REFLIR_ENGINE bool CastKeys::IsSame(const CastKey& cast, const TypeInfo& type) {
  if (cast.type == nullptr) return type.cast_key != nullptr && type.cast_key->fingerprint == cast.fingerprint;
  try {
    return cast.type == &type || SignatureOfType(*cast.type) == SignatureOfType(type);
  } catch (const Error&) {
    return false;  // A faulty VisitAttrs is reported when its own type is used.
  }
}

REFLIR_ENGINE bool CastKeys::Judge(const Users& users, CastKey& cast) {
  if (users.types == nullptr) return false;
  std::size_t place = 0;
  const Settled* same = users.types;
  for (; same != nullptr && !IsSame(cast, *same->type); same = same->next) ++place;
  Store(cast.hash, place == 0 ? cast.hash_of_key : HashMix(cast.hash_of_key, place));
  if (cast.type != nullptr) Store(cast.type->lineage[cast.type->depth], cast.hash);
  return same != nullptr;
}

}  // namespace reflir::detail
