// Registering a node type, so that it can be found by its key, with its creator and its history.
#pragma once

#include <cstdint>
#include <reflir/core/map.hpp>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/registration.hpp>
#include <reflir/reflect/declare.hpp>
#include <string>
#include <utility>

namespace reflir {

/// Edits the fields of a node that was saved at an older version of its type, before the node is made.
using UpgradeFunction = detail::Closure<void(Map<String, Any>& fields, std::uint32_t saved_version)>;

/// The builder that REFLIR_REGISTER_NODE returns. Chain calls of its functions on to the macro.
template <class T>
class NodeRegistration : public detail::TypeRegistration {
 public:
  NodeRegistration(const char* file = REFLIR_CALLER_FILE, int line = REFLIR_CALLER_LINE) noexcept
      : TypeRegistration(TypeInfoOf<T>(), file, line) {}

  /// Sets the type's creator, a function that can validate, complete or intern new nodes. `creator(Ref<T> draft)` gets
  /// each node that MakeNode, WithAttrs, a rewrite or a loader builds, with its fields set. It returns the node to use:
  /// the draft, perhaps completed, or a node that already exists. It may throw to refuse the draft. Make does not call
  /// it.
  template <class Creator>
  NodeRegistration& set_creator(Creator creator) {
    const auto create = [creator](ObjectRef draft) -> ObjectRef { return creator(Downcast<T>(std::move(draft))); };
    SetExtras(kCreator, {.creator = create, .creator_origin = detail::Origin::Of(site_, creator)});
    return *this;
  }

  /// Adds a former key of the type, which look-ups and the loaders still accept.
  NodeRegistration& add_alias(std::string key) {
    AddAlias(std::move(key));
    return *this;
  }

  /// Sets the type's version, which starts at 0 and which files record. Loading a node that was saved at an older
  /// version calls `upgrade` once. It is also called for nodes of subtypes, before their own upgrades.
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

/// Registers a node type, so that MakeNode and the loaders can find it by its key. Write it at namespace scope, in a
/// header or a source file.
///
///     REFLIR_REGISTER_NODE(Add);
///     REFLIR_REGISTER_NODE(Delay).add_alias("calc.Pause");
///
/// A type may be registered any number of times, and what the registrations add is merged. A second creator or version
/// is a ValueError at the next look-up.
#define REFLIR_REGISTER_NODE(...)                                                                            \
  REFLIR_REGISTRATION_ORDER [[maybe_unused]] static const ::reflir::detail::RegisteredType REFLIR_NEW_NAME = \
      ::reflir::NodeRegistration<__VA_ARGS__>(__FILE__, __LINE__)

/// The same for several types that need nothing chained on.
#define REFLIR_REGISTER_NODES(...)                                                                       \
  REFLIR_REGISTRATION_ORDER [[maybe_unused]] static const ::reflir::detail::RegisteredTypes<__VA_ARGS__> \
  REFLIR_NEW_NAME(__FILE__, __LINE__)
