// Keeping casts safe when two different types use the same key.
//
// A cast compares the hash of a type key and not an address, so that every module's copy of a type counts as the same
// type. But types need no registration, so nothing stops two different types from having one key, and a cast between
// those would be unsafe. Two steps prevent it:
// - Listing. At start-up, each module adds a CastKey for every type that it makes or casts to.
// - Settling. Before the first node of a type is made, the type is compared with the others that have its key. The
//   first type to be settled keeps the key's hash, and each later one that differs gets another.
//
// For two structs A and B with different fields and the same key, whose hash is h:
//
//     Step       A's hash  B's hash       Settled types
//     Start-up   h         h              None. There is no node yet that a cast could mistake.
//     Make<A>()  h         HashMix(h, 1)  A. Now `as<B>()` of this node is null.
//     Make<B>()  h         HashMix(h, 1)  A, B
#pragma once

#include <cstdint>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/by_hash.hpp>
#include <reflir/impl/node/node_traits.hpp>
#include <string>
#include <string_view>

namespace reflir::detail {

/// What a module needs to cast to one type. It is separate from the TypeInfo, so that a cast does not instantiate that.
struct CastKey {
  /// The hash that casts to the type compare. It differs from `hash_of_key` only after a clash.
  std::uint64_t hash;
  std::uint64_t hash_of_key;
  /// A compile-time hash of the declaration. Types are compared by this if the module has no TypeInfo for the type.
  std::uint64_t fingerprint;
  TypeInfo* type = nullptr;  ///< Null if the module only casts to the type.
  bool listed = false;
  CastKey* next = nullptr;  ///< The next CastKey with the same type key.
};

/// Describes a type's parent, size, kind and fields. Two types with one key are the same type if their signatures
/// match.
REFLIR_API REFLIR_COLD std::string SignatureOfType(const TypeInfo& type);

class CastKeys {
 public:
  static constexpr std::string_view kStateName = "reflir.cast_keys";

  /// Adds `cast` to the group for its key. This runs during static initialisation, when it is too early to construct a
  /// user's node and look at its fields. So if a type with the key is settled already, as when a plugin is loaded late,
  /// the comparison is queued in the registry. It returns true only so that it can initialise a static variable.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static bool List(CastKey& cast, TypeInfo* type) noexcept;

  /// Gives the type and its ancestors their final hashes.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE static void Settle(const TypeInfo& type);

 private:
  struct Settled {
    const TypeInfo* type;
    Settled* next;
  };
  /// Everything that uses one type key.
  struct KeyGroup {
    CastKey* casts;
    /// The different types that have been settled. The first keeps the key's own hash.
    Settled* types;
  };

  /// Writes the hash only if it changes. Other threads may be reading it in casts, and this way a program without a
  /// clash has no data race.
  static void Store(std::uint64_t& place, std::uint64_t hash) {
    if (place != hash) place = hash;
  }

  REFLIR_API REFLIR_COLD static bool IsSame(const CastKey& cast, const TypeInfo& type);

  /// Gives `cast` the hash of the settled type that it matches, and returns true. If it matches none, it returns false,
  /// and `cast` is left with a hash that no node has yet.
  REFLIR_API REFLIR_COLD static bool AssignHash(const KeyGroup& group, CastKey& cast);

  ByHash<KeyGroup> groups_;
};

/// Whether T takes part in listing. The core's own objects and spans do not, since listing would add code to every
/// source file. They use the complement of their key's hash, so a user's type with the same key does not clash.
template <class T>
inline constexpr bool kIsListed = T::ReflirReflection::kListed;

/// T's hash before any clash has changed it.
template <class T>
inline constexpr std::uint64_t kFirstHash = kIsListed<T> ? HashKey(kTypeKey<T>) : ~HashKey(kTypeKey<T>);

template <class T>
struct REFLIR_LOCAL CastKeyOf {
  static inline constinit CastKey key{kFirstHash<T>, kFirstHash<T>,
                                      HashMix(T::ReflirReflection::template Fingerprint<T>(), sizeof(T))};
  static inline const bool kListed = CastKeys::List(key, nullptr);
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/cast_keys.ipp>
#endif
