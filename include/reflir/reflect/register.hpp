// Registering a node type, so that it can be found by its key, with its creator and its history.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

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

  [[gnu::cold]] void CheckSame(const Origin& other, std::string_view key, std::string_view what) const {
    if (site.Text() == other.site.Text() || (function != nullptr && function == other.function)) return;
    throw ValueError(key, " is given ", what, " at ", site.Text(), " and another at ", other.site.Text(),
                     "; keep one, in a header if several files need it");
  }
};

struct TypeExtras {
  std::function<ObjectRef(ObjectRef)> creator;
  Origin creator_origin;
  std::uint32_t version = 0;
  UpgradeFunction upgrade;
  Origin version_origin;
};

/// Null when the registration added nothing. Call Registry::Sync first, once for a whole job.
inline const TypeExtras* ExtrasOf(const TypeInfo& type) {
  return RecordOf(type).extras.load(std::memory_order_acquire);
}

[[gnu::noinline]] inline ObjectRef CallCreator(ObjectRef draft, const TypeExtras* extras) {
  const TypeInfo& type = draft->GetTypeInfo();
  if (extras == nullptr || !extras->creator) {
    ThrowAbout(type, " is a singleton, so it needs REFLIR_REGISTER_NODE(...).set_creator(...) to be found");
  }
  ObjectRef node = extras->creator(std::move(draft));
  if (!node.defined()) throw ValueError("the creator of ", type.key, " returned null");
  return node;
}

/// Passes a node that generic code has built to its type's creator.
[[gnu::always_inline]] inline ObjectRef Created(ObjectRef draft) {
  const TypeInfo& type = draft.get()->GetTypeInfo();
  const TypeExtras* extras = ExtrasOf(type);
  if ((extras == nullptr || !extras->creator) && type.kind != NodeKind::kSingleton) return draft;
  return CallCreator(std::move(draft), extras);
}

class TypeRegistration {
 public:
  // Out of line, so that a registration compiles to three calls.
  [[gnu::noinline]] TypeRegistration(const TypeInfo& type, const char* file, int line) noexcept
      : site_{file, line}, type_(&type) {}
  TypeRegistration(const TypeRegistration&) = default;
  TypeRegistration& operator=(const TypeRegistration&) = default;
  [[gnu::noinline]] ~TypeRegistration() = default;

  [[nodiscard]] Registration Finish() const { return *this; }

  [[gnu::cold]] void operator()(UndoLog& undo) const {
    auto& table = ProcessWide<TypeTable>();
    TypeRecord& record = table.Intern(*type_, &undo);
    for (const std::string& alias : aliases_) table.AddAlias(alias, record, undo);
    if (!extras_.creator && extras_.version == 0) return;
    const TypeExtras* earlier = record.extras.load();
    const auto extras = std::make_shared<TypeExtras>(earlier != nullptr ? *earlier : TypeExtras());
    if (!AddTo(*extras)) return;
    undo.emplace_back([&record, earlier, extras] { record.extras.store(earlier); });  // The log owns it.
    record.extras.store(extras.get());
  }

 protected:
  TypeExtras extras_;
  std::vector<std::string> aliases_;
  Site site_;

 private:
  /// False if `all` has it all already.
  [[gnu::cold]] bool AddTo(TypeExtras& all) const {
    const bool adds_creator = extras_.creator && !all.creator;
    const bool adds_version = extras_.version != 0 && all.version == 0;
    if (adds_creator) {
      all.creator = extras_.creator;
      all.creator_origin = extras_.creator_origin;
    }
    if (adds_version) {
      all.version = extras_.version;
      all.upgrade = extras_.upgrade;
      all.version_origin = extras_.version_origin;
    }
    if (extras_.creator) all.creator_origin.CheckSame(extras_.creator_origin, type_->key, "a creator");
    if (extras_.version != 0 && extras_.version != all.version) {
      throw ValueError(type_->key, " is given the version ", all.version, " at ", all.version_origin.site.Text(),
                       " and the version ", extras_.version, " at ", site_.Text());
    }
    if (extras_.version != 0) all.version_origin.CheckSame(extras_.version_origin, type_->key, "an upgrade");
    return adds_creator || adds_version;
  }

  const TypeInfo* type_;
};

/// Not a template, unlike Registered, so that all node types share its code.
struct REFLIR_LOCAL RegisteredType : Registered {
  [[gnu::noinline]] RegisteredType(const TypeRegistration& registration) noexcept : Registered(registration) {}
};

}  // namespace detail

/// What REFLIR_REGISTER_NODE yields. Chain these calls on to it.
template <class T>
class NodeRegistration : public detail::TypeRegistration {
 public:
  NodeRegistration(const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : TypeRegistration(TypeInfoOf<T>(), file, line) {}

  /// `creator(Ref<T> draft)` sees each node that MakeNode, WithAttrs, a rewrite or a loader builds, with its
  /// fields set, and returns the node to use: the draft, perhaps completed, or one that already exists. It may
  /// throw to refuse it. Make does not call it.
  template <class Creator>
  NodeRegistration& set_creator(Creator creator) {
    extras_.creator = [creator](ObjectRef draft) -> ObjectRef { return creator(Downcast<T>(std::move(draft))); };
    extras_.creator_origin = detail::Origin::Of(site_, creator);
    return *this;
  }

  /// A former key, which look-ups and the loaders still accept.
  NodeRegistration& add_alias(std::string key) {
    aliases_.push_back(std::move(key));
    return *this;
  }

  /// Types start at version 0. Files record the version, and loading an older one calls `upgrade` once.
  template <class Upgrade = UpgradeFunction>
  NodeRegistration& set_version(std::uint32_t version, Upgrade upgrade) {
    extras_.version = version;
    extras_.version_origin = detail::Origin::Of(site_, upgrade);
    extras_.upgrade = std::move(upgrade);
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
#define REFLIR_REGISTER_NODE(...)                                                                               \
  [[maybe_unused]] static const ::reflir::detail::RegisteredType REFLIR_JOIN(reflir_registered_, __COUNTER__) = \
      ::reflir::NodeRegistration<__VA_ARGS__>(__FILE__, __LINE__)

/// The same for several types that need nothing chained on.
#define REFLIR_REGISTER_NODES(...)                                                          \
  [[maybe_unused]] static const ::reflir::detail::RegisteredTypes<__VA_ARGS__> REFLIR_JOIN( \
      reflir_registered_, __COUNTER__)(__FILE__, __LINE__)
