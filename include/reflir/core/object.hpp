// Object, the 16-byte header of every node, and Node<T>, which puts one in front of a plain struct.
#pragma once

#include <atomic>
#include <cstdint>
#include <reflir/core/type_index.hpp>
#include <reflir/impl/node/node_copy.hpp>
#include <reflir/impl/node/node_traits.hpp>
#include <string_view>
#include <utility>

namespace reflir {
namespace detail {

struct Lifetime;

/// The value of Object::reflir_stated_ if every `carry_over` field was set explicitly. See impl/node/stated.hpp.
inline constexpr std::uint8_t kAllStated = 0xFF;

/// The TypeInfo of Object itself. A header points here until Make has finished constructing its node.
REFLIR_LOCAL inline constinit TypeInfo root_type{.lineage = {HashKey("Object")},
                                                 .own_hash = HashKey("Object"),
                                                 .key = "Object",
                                                 .size = sizeof(void*) + 8,
                                                 .alignment = alignof(void*)};

}  // namespace detail

/// The base of all nodes. It has no virtual function, and casts need no RTTI. Make nodes with Make.
class Object {
 public:
  REFLIR_DECLARE_WITH(detail::NoFields, Object, "Object", void);

  Object() = default;
  /// The header belongs to the allocation, so copying a node copies only its fields.
  Object(const Object& other) noexcept : reflir_stated_(other.ReflirStatedInCopy()) {
    detail::NodeCopy::NoteHeader(this, &other, other.reflir_type_->size);
  }
  Object& operator=(const Object& other) noexcept {  // NOLINT(bugprone-unhandled-self-assignment)
    const Object& larger = reflir_type_->size > other.reflir_type_->size ? *this : other;
    detail::NodeCopy::NoteHeader(this, &other, larger.reflir_type_->size);
    return *this;
  }
  ~Object() = default;

  /// Whether the node is a T or a subtype of T. This costs one comparison.
  template <class T>
  [[nodiscard]] bool IsInstance() const {
    using Target = detail::Declared<T>;
    constexpr std::uint32_t kDepth = detail::DepthOf<Target>();
    if constexpr (!detail::kWellDeclared<Target> || kDepth == 0) {
      return true;
    } else if constexpr (!detail::kIsListed<Target>) {
      return reflir_type_->lineage[kDepth] == detail::kFirstHash<Target>;
    } else {
      // Taking the address instantiates the initialiser that lists T at start-up. See impl/node/cast_keys.hpp.
      static_cast<void>(&detail::CastKeyOf<Target>::kListed);
      return reflir_type_->lineage[kDepth] == detail::CastKeyOf<Target>::key.hash;
    }
  }

  /// The TypeInfo and the key of the node's dynamic type.
  [[nodiscard]] const TypeInfo& GetTypeInfo() const { return *reflir_type_; }
  [[nodiscard]] std::string_view GetTypeKey() const { return reflir_type_->key; }

  /// The dense index of the node's dynamic type, as TypeKey2Index gives it. Indices differ between runs.
  [[nodiscard]] std::uint32_t type_index() const {
    std::uint32_t index = reflir_index_.load(std::memory_order_relaxed);
    if (index == 0) {
      index = detail::RecordOf(*reflir_type_).index;
      reflir_index_.store(detail::ShortIndex(index), std::memory_order_relaxed);
    }
    return index;
  }

 private:
  friend struct detail::Lifetime;

  /// The `reflir_stated_` bits for a copy of this object. In a copy of a node that a Ref owns, every field counts as
  /// set explicitly. A copy of an object that no Ref owns, such as a local variable, keeps that object's bits.
  [[nodiscard]] std::uint8_t ReflirStatedInCopy() const {
    return reflir_count_.load(std::memory_order_relaxed) != 0 ? detail::kAllStated
                                                              : reflir_stated_.load(std::memory_order_relaxed);
  }

  // The prefix keeps these from hiding a plain struct's members inside Node<T>.
  const TypeInfo* reflir_type_ = &detail::root_type;
  mutable std::atomic<std::uint32_t> reflir_count_{0};
  /// A copy of the type's index, which saves dispatch a load. It is 0 until the type has an index, and stays 0 if the
  /// index does not fit.
  mutable std::atomic<std::uint16_t> reflir_index_{0};
  /// The FieldInfo::stated_bit of each field that was given a value, which `carry_over` then leaves alone.
  mutable std::atomic<std::uint8_t> reflir_stated_{0};
  /// The node's level, with which caches detect cycles. See impl/node/cache_cell.hpp.
  mutable std::atomic<std::uint8_t> reflir_level_{0};
};

namespace detail {

/// The base class that precedes the plain struct T in Node<T>. That is the node class of T's parent. If T derives from
/// its parent, and so contains the parent's fields already, the parent is skipped.
template <class T>
struct Before {
  using Type = NodeOf<typename T::ReflirParent>;
};
template <HoldsItsParent T>
struct Before<T> : Before<typename T::ReflirParent> {};

}  // namespace detail

REFLIR_ALLOW_SHORT_INITIALISERS

/// The object that holds the plain struct T, after its parent's fields.
template <class T>
class REFLIR_MAY_ALIAS Node : public detail::Before<T>::Type, public T {
  using ReflirBase = typename detail::Before<T>::Type;

 public:
  Node() : ReflirBase(), T{} {}
  template <class... Args>
  explicit Node(std::in_place_t /*tag*/, Args&&... args) : ReflirBase(), T{std::forward<Args>(args)...} {}
#ifdef REFLIR_HAS_REFLECTION
  /// For a T that derives from its parent. The parent is default-initialised and the arguments fill T's own members,
  /// just as they do for a T without a base.
  template <class First, class... Rest>
    requires(detail::HoldsItsParent<T> && std::is_aggregate_v<T> && !std::is_base_of_v<T, std::remove_cvref_t<First>>)
  explicit Node(std::in_place_t /*tag*/, First&& first, Rest&&... rest)
      : ReflirBase(), T{{}, std::forward<First>(first), std::forward<Rest>(rest)...} {}
#endif
};

REFLIR_RESTORE_WARNINGS

}  // namespace reflir
