// Keeping types apart that share a key.
//
// A cast compares the hash of a key, so that each module's copy of a type is the same type. Types need no registration,
// so nothing stops two different ones from having one key. Every type that a module makes or casts to is therefore
// listed here at start-up. Before the first node of a type is made, the others with its key are compared with it, and
// those that differ get another hash.
#pragma once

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
REFLIR_API REFLIR_COLD std::string SignatureOfType(const TypeInfo& type);

class CastKeys {
 public:
  static constexpr std::string_view kStateName = "reflir.cast_keys";

  /// Runs during static initialisation, when it is too early to construct a user's node and look at its fields.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static bool List(CastKey& cast, TypeInfo* type) noexcept;

  /// Gives the type and its ancestors their final hashes.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE static void Settle(const TypeInfo& type);

 private:
  struct Settled {
    const TypeInfo* type;
    Settled* next;
  };
  struct KeyGroup {
    CastKey* casts;
    /// The different types that have been settled. The first keeps the key's own hash.
    Settled* types;
  };

  /// Other threads may be casting, so a program without a clash writes nothing.
  static void Store(std::uint64_t& place, std::uint64_t hash) {
    if (place != hash) place = hash;
  }

  REFLIR_API static bool IsSame(const CastKey& cast, const TypeInfo& type);

  /// Gives `cast` the hash of the settled type that it is the same as. False if there is none, and no node has its
  /// hash.
  REFLIR_API REFLIR_COLD static bool AssignHash(const KeyGroup& group, CastKey& cast);

  ByHash<KeyGroup> groups_;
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

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/cast_keys.ipp>
#endif
