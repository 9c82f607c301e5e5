// Registering a node type, so that it can be found by its key, with its creator and its history.
#pragma once

#include <cstdint>
#include <functional>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/registration.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <utility>

namespace reflir {

/// Edits the fields of a node that was saved at an older version of its type, before the node is made.
using UpgradeFunction = std::function<void(Map<String, Any>& fields, std::uint32_t saved_version)>;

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
#define REFLIR_REGISTER_NODE(...)                                                                            \
  REFLIR_REGISTRATION_ORDER [[maybe_unused]] static const ::reflir::detail::RegisteredType REFLIR_NEW_NAME = \
      ::reflir::NodeRegistration<__VA_ARGS__>(__FILE__, __LINE__)

/// The same for several types that need nothing chained on.
#define REFLIR_REGISTER_NODES(...)                                                                       \
  REFLIR_REGISTRATION_ORDER [[maybe_unused]] static const ::reflir::detail::RegisteredTypes<__VA_ARGS__> \
  REFLIR_NEW_NAME(__FILE__, __LINE__)
