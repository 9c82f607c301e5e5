// Keeping types apart that share a key.
//
// A cast compares the hash of a key, so that each module's copy of a type is the same type. Types need no registration,
// so nothing stops two different ones from having one key. Every type that a module makes or casts to is therefore
// listed here at start-up. Before the first node of a type is made, the others with its key are compared with it, and
// those that differ get another hash.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/node_traits.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// One for each type and module. A cast needs only this, and so does not instantiate the TypeInfo.
struct CastKey {
  /// What casts to the type compare.
  std::uint64_t hash;
  std::uint64_t hash_of_key;
  /// Of the declaration. It decides where a module has no TypeInfo for the type.
  std::uint64_t fingerprint;
  TypeInfo* type = nullptr;
  bool listed = false;
  CastKey* next = nullptr;  ///< With the same key.
};

/// Types with one key are one type if this is the same.
REFLIR_COLD inline std::string SignatureOfType(const TypeInfo& type) {
  return StrCat("parent ", type.parent != nullptr ? type.parent->key : "none", ", ", type.size, " bytes, kind ",
                static_cast<int>(type.kind), ", fields {",
                type.hooks != nullptr ? type.hooks->signature(type) : StrCat(), '}');
}

class CastKeys {
 public:
  static constexpr std::string_view kStateName = "reflir.cast_keys";

  /// Runs during static initialisation, when it is too early to construct a user's node and look at its fields.
  REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static bool List(CastKey& cast, TypeInfo* type) noexcept {
    const auto held = Registry::Get().lock();
    Users& users = ProcessWide<CastKeys>().users_[cast.hash_of_key];
    if (type != nullptr) cast.type = type;
    if (!std::exchange(cast.listed, true)) cast.next = std::exchange(users.casts, &cast);
    if (users.types == nullptr) return true;
    Registry::Get().Enqueue(&reflir_module_slot, [&users, &cast](UndoLog& /*undo*/) { Judge(users, cast); });
    return true;
  }

  /// Gives the type and its ancestors their final hashes.
  REFLIR_COLD REFLIR_NOINLINE static void Settle(const TypeInfo& type) {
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
    for (std::size_t depth = 1; depth < type.depth; ++depth)
      Store(own.type->lineage[depth], type.parent->lineage[depth]);
    type.settled.store(true, std::memory_order_release);
  }

 private:
  struct Settled {
    const TypeInfo* type;
    Settled* next;
  };
  struct Users {
    CastKey* casts;
    /// The different types that have been settled. The first keeps the key's own hash.
    Settled* types;
  };

  /// Other threads may be casting, so a program without a clash writes nothing.
  static void Store(std::uint64_t& place, std::uint64_t hash) {
    if (place != hash) place = hash;
  }

  static bool IsSame(const CastKey& cast, const TypeInfo& type) {
    if (cast.type == nullptr) return type.cast_key != nullptr && type.cast_key->fingerprint == cast.fingerprint;
    try {
      return cast.type == &type || SignatureOfType(*cast.type) == SignatureOfType(type);
    } catch (const Error&) {
      return false;  // A faulty VisitAttrs is reported when its own type is used.
    }
  }

  /// Gives `cast` the hash of the settled type that it is the same as. False if there is none, and no node has its
  /// hash.
  REFLIR_COLD static bool Judge(const Users& users, CastKey& cast) {
    if (users.types == nullptr) return false;
    std::size_t place = 0;
    const Settled* same = users.types;
    for (; same != nullptr && !IsSame(cast, *same->type); same = same->next) ++place;
    Store(cast.hash, place == 0 ? cast.hash_of_key : HashMix(cast.hash_of_key, place));
    if (cast.type != nullptr) Store(cast.type->lineage[cast.type->depth], cast.hash);
    return same != nullptr;
  }

  ByHash<Users> users_;
};

/// The core's own objects and spans have hashes that no user's key gives. So they need no listing, which would be code
/// to compile in each source file.
template <class T>
inline constexpr bool kIsListed = T::ReflirReflection::kListed;

template <class T>
inline constexpr std::uint64_t kFirstHash = kIsListed<T> ? HashKey(kTypeKey<T>) : ~HashKey(kTypeKey<T>);

template <class T>
struct REFLIR_LOCAL CastKeyOf {
  static inline constinit CastKey key{kFirstHash<T>, kFirstHash<T>,
                                      HashMix(T::ReflirReflection::template Fingerprint<T>(), sizeof(T))};
  static inline const bool kListed = CastKeys::List(key, nullptr);
};

}  // namespace reflir::detail
