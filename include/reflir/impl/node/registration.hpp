// What a type's registration holds, and calling its creator.
//
// REFLIR_REGISTER_NODE builds a TypeRegistration and queues it in the registry (registry.hpp). When it is committed, it
// adds the type to the TypeTable, and then adds the aliases, the creator and the version that were chained on.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace reflir::detail {

/// Where a creator or an upgrade was registered. A registration in a header runs many times, and equal origins show
/// that those runs are the same registration.
struct Origin {
  Site site{};
  void (*function)() = nullptr;

  template <class Callable>
  static Origin Of(Site site, [[maybe_unused]] const Callable& callable) {
    if constexpr (std::is_pointer_v<Callable>) return {site, reinterpret_cast<void (*)()>(callable)};
    return {site};
  }

  /// Throws a ValueError unless both have the same site or the same function pointer.
  REFLIR_API REFLIR_COLD void CheckSame(const Origin& other, std::string_view key, std::string_view what) const;
};

/// The creator and the version of a type. A published one never changes: a later registration replaces it with a copy.
struct TypeExtras {
  Closure<ObjectRef(ObjectRef)> creator{};
  Origin creator_origin{};
  std::uint32_t version = 0;
  Closure<void(Map<String, Any>&, std::uint32_t)> upgrade{};
  Origin version_origin{};
  /// Set if the creator does nothing but convert values to their fields' declared types, as for a type declared in
  /// Python.
  bool only_converts = false;
};

/// Returns the type's extras, or null if no registration added any. Call Registry::Sync first, so that queued
/// registrations count. Once for a whole traversal or file is enough.
inline const TypeExtras* ExtrasOf(const TypeInfo& type) {
  return RecordOf(type).extras.load(std::memory_order_acquire);
}

REFLIR_API REFLIR_NOINLINE ObjectRef CallCreator(ObjectRef draft, const TypeExtras* extras);

/// Passes a node that generic code has built to its type's creator.
REFLIR_INLINE inline ObjectRef Created(ObjectRef draft) {
  const TypeInfo& type = draft.get()->GetTypeInfo();
  const TypeExtras* extras = ExtrasOf(type);
  if ((extras == nullptr || !extras->creator) && type.kind != NodeKind::kSingleton) return draft;
  return CallCreator(std::move(draft), extras);
}

class TypeRegistration {
 public:
  // Out of line, so that a registration compiles to three calls.
  REFLIR_NOINLINE TypeRegistration(const TypeInfo& type, const char* file, int line) noexcept
      : site_{file, line}, type_(&type) {}
  REFLIR_COLD REFLIR_NOINLINE TypeRegistration(const TypeRegistration&) = default;
  TypeRegistration& operator=(const TypeRegistration&) = default;
  REFLIR_NOINLINE ~TypeRegistration() = default;

  REFLIR_API [[nodiscard]] REFLIR_COLD Registration Finish() const;

  REFLIR_API REFLIR_COLD void operator()(UndoLog& undo) const;

 protected:
  enum Part : std::uint8_t { kAliases, kCreator, kVersion, kParts };

  REFLIR_API void SetExtras(Part part, TypeExtras extras);

  REFLIR_API void AddAlias(std::string key);

  Site site_;

 private:
  const TypeInfo* type_;
  /// The steps that the chained calls added. They are type-erased, so a source file that chains nothing compiles none.
  Registration parts_[kParts];
};

/// The variable that REFLIR_REGISTER_NODE defines. Unlike Registered's, its constructor is not a template, so all node
/// types share the code.
struct REFLIR_LOCAL RegisteredType : Registered {
  REFLIR_API REFLIR_NOINLINE RegisteredType(const TypeRegistration& registration) noexcept;
};

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/registration.ipp>
#endif
