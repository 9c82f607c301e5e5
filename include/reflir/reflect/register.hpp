// Registering a node type, so that it can be found by its key, with its creator and its history.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir {

/// Edits the fields of a node that was saved at an older version of its type, before the node is made.
using UpgradeFunction = std::function<void(Map<String, Any>& fields, std::uint32_t saved_version)>;

namespace detail {

struct TypeExtras {
  std::function<ObjectRef(ObjectRef)> creator;
  std::uint32_t version = 0;
  UpgradeFunction upgrade;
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
  [[gnu::noinline]] explicit TypeRegistration(const TypeInfo& type) noexcept : type_(&type) {}
  TypeRegistration(const TypeRegistration&) = default;
  TypeRegistration& operator=(const TypeRegistration&) = default;
  [[gnu::noinline]] ~TypeRegistration() = default;

  [[nodiscard]] Registration Finish() const { return *this; }

  [[gnu::cold]] void operator()(UndoLog& undo) const {
    auto& table = ProcessWide<TypeTable>();
    TypeRecord& record = table.Intern(*type_, &undo);
    for (const std::string& alias : aliases_) table.AddAlias(alias, record, undo);
    if ((extras_.creator || extras_.version != 0) && record.extras.load() == nullptr) {  // The first to have any wins.
      auto extras = std::make_shared<TypeExtras>(extras_);
      undo.emplace_back([&record, extras] { record.extras.store(nullptr); });  // The log owns it.
      record.extras.store(extras.get());
    }
  }

 protected:
  TypeExtras extras_;
  std::vector<std::string> aliases_;

 private:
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
  NodeRegistration() : TypeRegistration(TypeInfoOf<T>()) {}

  /// `creator(Ref<T> draft)` sees each node that MakeNode, WithAttrs, a rewrite or a loader builds, with its
  /// fields set, and returns the node to use: the draft, perhaps completed, or one that already exists. It may
  /// throw to refuse it. Make does not call it.
  template <class Creator>
  NodeRegistration& set_creator(Creator creator) {
    extras_.creator = [creator](ObjectRef draft) -> ObjectRef { return creator(Downcast<T>(std::move(draft))); };
    return *this;
  }

  /// A former key, which look-ups and the loaders still accept.
  NodeRegistration& add_alias(std::string key) {
    aliases_.push_back(std::move(key));
    return *this;
  }

  /// Types start at version 0. Files record the version, and loading an older one calls `upgrade` once.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved.
  NodeRegistration& set_version(std::uint32_t version, UpgradeFunction upgrade) {
    extras_.version = version;
    extras_.upgrade = std::move(upgrade);
    return *this;
  }
};

}  // namespace reflir

/// At namespace scope, in a header or a source file. It may run any number of times for one type.
#define REFLIR_REGISTER_NODE(...)                                                                               \
  [[maybe_unused]] static const ::reflir::detail::RegisteredType REFLIR_JOIN(reflir_registered_, __COUNTER__) = \
      ::reflir::NodeRegistration<__VA_ARGS__>()
