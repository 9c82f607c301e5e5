// Registering a node type, so that it can be found by its key, with its creator and its history.
#pragma once

#include <cstdint>
#include <functional>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir {

/// Edits the fields of a node that was saved at an older version of its type, before the node is made.
using UpgradeFunction = std::function<void(Map<String, Any>& fields, std::uint32_t saved_version)>;

namespace detail {

/// Where a creator or an upgrade was given. A header's registration runs many times, and is one.
struct Origin {
  Site site{};
  void (*function)() = nullptr;

  template <class Callable>
  static Origin Of(Site site, [[maybe_unused]] const Callable& callable) {
    if constexpr (std::is_pointer_v<Callable>) return {site, reinterpret_cast<void (*)()>(callable)};
    return {site};
  }

  template <class = void>
  REFLIR_COLD void CheckSame(const Origin& other, std::string_view key, std::string_view what) const {
    if (site.Text() == other.site.Text() || (function != nullptr && function == other.function)) return;
    throw ValueError(key, " is given ", what, " at ", site.Text(), " and another at ", other.site.Text(),
                     "; keep one, in a header if several files need it");
  }
};

struct TypeExtras {
  std::function<ObjectRef(ObjectRef)> creator{};
  Origin creator_origin{};
  std::uint32_t version = 0;
  UpgradeFunction upgrade{};
  Origin version_origin{};
};

/// Null when the registration added nothing. Call Registry::Sync first, once for a whole job.
inline const TypeExtras* ExtrasOf(const TypeInfo& type) {
  return RecordOf(type).extras.load(std::memory_order_acquire);
}

REFLIR_NOINLINE inline ObjectRef CallCreator(ObjectRef draft, const TypeExtras* extras) {
  const TypeInfo& type = draft->GetTypeInfo();
  if (extras == nullptr || !extras->creator) {
    ThrowAbout(type, " is a singleton, so it needs REFLIR_REGISTER_NODE(...).set_creator(...) to be found");
  }
  ObjectRef node = extras->creator(std::move(draft));
  if (!node.defined()) throw ValueError("the creator of ", type.key, " returned null");
  return node;
}

/// Passes a node that generic code has built to its type's creator.
REFLIR_INLINE inline ObjectRef Created(ObjectRef draft) {
  const TypeInfo& type = draft.get()->GetTypeInfo();
  const TypeExtras* extras = ExtrasOf(type);
  if ((extras == nullptr || !extras->creator) && type.kind != NodeKind::kSingleton) return draft;
  return CallCreator(std::move(draft), extras);
}

/// Adds what `given` has, which is a creator or a version, to the type's extras.
template <class = void>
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

class TypeRegistration {
 public:
  // Out of line, so that a registration compiles to three calls.
  REFLIR_NOINLINE TypeRegistration(const TypeInfo& type, const char* file, int line) noexcept
      : site_{file, line}, type_(&type) {}
  TypeRegistration(const TypeRegistration&) = default;
  TypeRegistration& operator=(const TypeRegistration&) = default;
  REFLIR_NOINLINE ~TypeRegistration() = default;

  [[nodiscard]] Registration Finish() const { return *this; }

  REFLIR_COLD void operator()(UndoLog& undo) const {
    ProcessWide<TypeTable>().Intern(*type_, &undo);
    for (const Registration& part : parts_) {
      if (part) part(undo);
    }
  }

 protected:
  enum Part : std::uint8_t { kAliases, kCreator, kVersion, kParts };

  template <class = void>
  void SetExtras(Part part, TypeExtras extras) {
    parts_[part] = [type = type_, given = std::move(extras)](UndoLog& undo) { AddExtras(*type, given, undo); };
  }

  template <class = void>
  void AddAlias(std::string key) {
    parts_[kAliases] = [type = type_, alias = std::move(key), others = parts_[kAliases]](UndoLog& undo) {
      if (others) others(undo);
      ProcessWide<TypeTable>().AddAlias(alias, *type->record.load(), undo);
    };
  }

  Site site_;

 private:
  const TypeInfo* type_;
  /// What has been chained on. A source file that chains nothing compiles none of it.
  Registration parts_[kParts];
};

/// Not a template, unlike Registered, so that all node types share its code.
struct REFLIR_LOCAL RegisteredType : Registered {
  REFLIR_NOINLINE RegisteredType(const TypeRegistration& registration) noexcept : Registered(registration) {}
};

}  // namespace detail

/// What REFLIR_REGISTER_NODE yields. Chain these calls on to it.
template <class T>
class NodeRegistration : public detail::TypeRegistration {
 public:
  NodeRegistration(const char* file = REFLIR_CALLER_FILE, int line = REFLIR_CALLER_LINE) noexcept
      : TypeRegistration(TypeInfoOf<T>(), file, line) {}

  /// `creator(Ref<T> draft)` sees each node that MakeNode, WithAttrs, a rewrite or a loader builds, with its
  /// fields set, and returns the node to use: the draft, perhaps completed, or one that already exists. It may
  /// throw to refuse it. Make does not call it.
  template <class Creator>
  NodeRegistration& set_creator(Creator creator) {
    const auto create = [creator](ObjectRef draft) -> ObjectRef { return creator(Downcast<T>(std::move(draft))); };
    SetExtras(kCreator, {.creator = create, .creator_origin = detail::Origin::Of(site_, creator)});
    return *this;
  }

  /// A former key, which look-ups and the loaders still accept.
  NodeRegistration& add_alias(std::string key) {
    AddAlias(std::move(key));
    return *this;
  }

  /// Types start at version 0. Files record the version, and loading an older one calls `upgrade` once. That
  /// holds for nodes of subtypes too, before their own upgrades.
  template <class Upgrade = UpgradeFunction>
  NodeRegistration& set_version(std::uint32_t version, Upgrade upgrade) {
    const auto origin = detail::Origin::Of(site_, upgrade);
    SetExtras(kVersion, {.version = version, .upgrade = std::move(upgrade), .version_origin = origin});
    return *this;
  }
};

namespace detail {

template <class... Types>
struct REFLIR_LOCAL RegisteredTypes {
  RegisteredTypes(const char* file, int line) noexcept {
    (static_cast<void>(RegisteredType(NodeRegistration<Types>(file, line))), ...);
  }
};

}  // namespace detail
}  // namespace reflir

/// At namespace scope, in a header or a source file. It may run any number of times for one type, and what each
/// adds counts. A second creator or version is a ValueError at the next look-up.
#define REFLIR_REGISTER_NODE(...)                                                  \
  [[maybe_unused]] static const ::reflir::detail::RegisteredType REFLIR_NEW_NAME = \
      ::reflir::NodeRegistration<__VA_ARGS__>(__FILE__, __LINE__)

/// The same for several types that need nothing chained on.
#define REFLIR_REGISTER_NODES(...) \
  [[maybe_unused]] static const ::reflir::detail::RegisteredTypes<__VA_ARGS__> REFLIR_NEW_NAME(__FILE__, __LINE__)
