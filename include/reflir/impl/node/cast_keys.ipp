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
  KeyGroup& group = ProcessWide<CastKeys>().groups_[cast.hash_of_key];
  if (type != nullptr) cast.type = type;
  if (!Exchange(cast.listed, true)) cast.next = Exchange(group.casts, &cast);
  if (group.types == nullptr) return true;
  Registry::Get().Enqueue(&reflir_module_slot, [&group, &cast](UndoLog& /*undo*/) { AssignHash(group, cast); });
  return true;
}

REFLIR_ENGINE void CastKeys::Settle(const TypeInfo& type) {
  if (type.settled.load(std::memory_order_acquire)) return;
  const auto held = Registry::Get().lock();
  Settle(*type.parent);
  KeyGroup& group = ProcessWide<CastKeys>().groups_[HashKey(type.key)];
  CastKey own{type.hash(), HashKey(type.key), 0, const_cast<TypeInfo*>(&type)};
  if (!AssignHash(group, own)) {
    Settled** last = &group.types;
    while (*last != nullptr) last = &(*last)->next;
    *last = new Settled{&type, nullptr};
    AssignHash(group, own);
    for (CastKey* cast = group.casts; cast != nullptr; cast = cast->next) AssignHash(group, *cast);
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

REFLIR_ENGINE bool CastKeys::AssignHash(const KeyGroup& group, CastKey& cast) {
  if (group.types == nullptr) return false;
  std::size_t position = 0;
  const Settled* same = group.types;
  for (; same != nullptr && !IsSame(cast, *same->type); same = same->next) ++position;
  Store(cast.hash, position == 0 ? cast.hash_of_key : HashMix(cast.hash_of_key, position));
  if (cast.type != nullptr) {
    Store(cast.type->lineage[cast.type->depth], cast.hash);
    Store(cast.type->own_hash, cast.hash);
  }
  return same != nullptr;
}

}  // namespace reflir::detail
