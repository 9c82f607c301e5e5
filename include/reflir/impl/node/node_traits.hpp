// What is known about a node type at compile time, and the checks on its declaration.
//
// There are two kinds of node type. A class node derives from Object and lists its fields in VisitAttrs. A plain struct
// has no header, and lives inside a Node<T>. For both, REFLIR_DECLARE_WITH adds the members that this file reads:
// ReflirSelf, ReflirParent, kReflirKey, and the policy ReflirReflection. That policy is NoFields for the core's own
// objects, and Reflection (reflection.hpp) for users' types.
#pragma once

#include <concepts>
#include <cstdint>
#include <reflir/core/type_info.hpp>
#include <reflir/impl/node/config.hpp>
#include <reflir/impl/node/hash.hpp>
#include <reflir/impl/node/spelling.hpp>
#include <string_view>
#include <type_traits>

namespace reflir {

namespace detail {

template <class T>
struct Unwrap {
  using Type = T;
};
template <class T>
struct Unwrap<Node<T>> {
  using Type = T;
};

/// The type as its author declared it, without const or the Node wrapper.
template <class T>
using Declared = typename Unwrap<std::remove_cvref_t<T>>::Type;

template <class T>
concept HasDeclaration = std::same_as<typename T::ReflirSelf, T>;

template <class T>
inline constexpr bool kIsClassNode = std::is_base_of_v<Object, T>;

/// This is much quicker to compile than std::is_default_constructible.
template <class T>
concept DefaultConstructible = requires { T(); };

#ifdef REFLIR_HAS_REFLECTION
template <class T>
concept MayBePlainStruct = std::is_class_v<T>;

/// Whether the plain struct derives from its parent, whose fields are then inside it and not in front of it.
template <class T>
concept HoldsItsParent = HasDeclaration<T> && !kIsClassNode<T> && std::is_base_of_v<typename T::ReflirParent, T>;
#else
template <class T>
concept MayBePlainStruct = std::is_aggregate_v<T>;

template <class T>
concept HoldsItsParent = false;
#endif

}  // namespace detail

/// The class of the object that holds a T: T itself if it derives from Object, or else Node<T>.
template <class T>
using NodeOf = std::conditional_t<detail::kIsClassNode<T>, T, Node<T>>;

namespace detail {

/// The number of steps from T up to Object. It is 0 for a type without a declaration.
template <class T>
consteval std::uint32_t DepthOf() {
  if constexpr (HasDeclaration<T> && !std::same_as<T, Object>) {
    if constexpr (!std::same_as<typename T::ReflirParent, T>) return DepthOf<typename T::ReflirParent>() + 1;
  }
  return 0;
}

/// Helps to find a class's nearest declared base. Each declaration adds a friend function
/// `ReflirBaseOf(const Type*, OtherThan<Type>)`. In a call for the class T, the second parameter rules out T's own
/// overload, and overload resolution picks the nearest base among the rest.
template <class T>
struct OtherThan {
  template <class U>
    requires(!std::same_as<U, T>)
  OtherThan(std::type_identity<U> /*asker*/) {}
};

/// Whether the parent in T's declaration is not the nearest declared base of T.
template <class T>
concept SkipsABase = requires(const T* node) {
  requires !std::same_as<decltype(ReflirBaseOf(node, std::type_identity<T>{})), const typename T::ReflirParent*>;
};

/// Checks T's declaration. It gives at most one compile error, and then returns false, so that the caller can skip code
/// that would give more.
template <class T>
consteval bool CheckDeclaration() {
  if constexpr (!HasDeclaration<T>) {
    static_assert(kNever<T>,
                  "reflir: this type has no declaration of its own; put REFLIR_DECLARE_NODE(Type, \"key\", "
                  "Parent) in its public part");
    return false;
  } else if constexpr (std::same_as<T, Object>) {
    return true;
  } else if constexpr (!HasDeclaration<typename T::ReflirParent> || std::same_as<typename T::ReflirParent, T>) {
    static_assert(kNever<T>,
                  "reflir: wrong parent in REFLIR_DECLARE_NODE; name reflir::Object or another declared node type");
    return false;
  } else if constexpr (kIsClassNode<T> && (!std::is_base_of_v<NodeOf<typename T::ReflirParent>, T> || SkipsABase<T>)) {
    static_assert(kNever<T>,
                  "reflir: wrong parent in REFLIR_DECLARE_NODE; name the class that this one derives from (to "
                  "extend a plain struct, derive from reflir::Node<Parent>)");
    return false;
  } else if constexpr (!kIsClassNode<T> && !MayBePlainStruct<T>) {
    static_assert(kNever<T>,
                  "reflir: a node type is a plain struct without constructors or private members, or else a "
                  "class that derives from reflir::Object");
    return false;
  } else if constexpr (DepthOf<T>() > kMaxTypeDepth) {
    static_assert(kNever<T>, "reflir: this type is more than kMaxTypeDepth steps below Object; flatten the hierarchy");
    return false;
  } else {
    return T::ReflirReflection::template Check<T>();
  }
}

template <class T>
inline constexpr bool kWellDeclared = CheckDeclaration<T>();

template <class T>
consteval std::string_view KeyOf() {
  if constexpr (kWellDeclared<T>) {
    return T::kReflirKey;
  } else {
    return {};
  }
}

template <class T, class Base>
consteval bool IsSubtype() {
  if constexpr (std::same_as<T, Base> || std::same_as<Base, Object>) {
    return true;
  } else if constexpr (DepthOf<T>() == 0) {
    return false;
  } else {
    return IsSubtype<typename T::ReflirParent, Base>();
  }
}

/// The nearest ancestor of A, or A itself, that B is a subtype of.
template <class A, class B>
auto CommonAncestor() {
  if constexpr (IsSubtype<B, A>()) {
    return std::type_identity<A>{};
  } else if constexpr (DepthOf<A>() == 0) {
    return std::type_identity<Object>{};
  } else {
    return CommonAncestor<typename A::ReflirParent, B>();
  }
}

/// Whether A and B are in separate hierarchies: Object is their only common ancestor, and neither is Object itself. It
/// is false while either type is incomplete.
template <class A, class B>
consteval bool AreApart() {
  if constexpr (requires { sizeof(A) + sizeof(B); }) {
    return DepthOf<A>() != 0 && DepthOf<B>() != 0 &&
           std::same_as<typename decltype(CommonAncestor<A, B>())::type, Object>;
  }
  return false;
}

/// Whether `as<Wanted>()` on a Ref<Held> must be a mistake. It is if the types are in separate hierarchies. Under a
/// common base, generic code may well ask a Ref<Add> for a Mul. So there it is a mistake only if Held is a category
/// without fields that is nearer the root than Wanted, as when a Ref<Stmt> is asked for an Add.
template <class Held, class Wanted>
consteval bool IsPointlessCast() {
  if constexpr (requires { sizeof(Held) + sizeof(Wanted); }) {
    if constexpr (DepthOf<Held>() != 0 && DepthOf<Wanted>() != 0 && !IsSubtype<Held, Wanted>() &&
                  !IsSubtype<Wanted, Held>()) {
      using Parent = typename Held::ReflirParent;
      const bool is_category = kIsClassNode<Held> ? sizeof(Held) == sizeof(Parent) : std::is_empty_v<Held>;
      return AreApart<Held, Wanted>() || (is_category && DepthOf<Held>() < DepthOf<Wanted>());
    }
  }
  return false;
}

template <class T>
consteval NodeKind KindOf() {
  if constexpr (requires { T::kNodeKind; }) {
    return T::kNodeKind;
  } else if constexpr (DepthOf<T>() == 0) {
    return NodeKind::kValue;
  } else {
    return KindOf<typename T::ReflirParent>();
  }
}

/// The part of a TypeInfo that its reflection policy supplies.
struct TypeFunctions {
  decltype(TypeInfo::describe) describe = nullptr;
  decltype(TypeInfo::visit) visit = nullptr;
  decltype(TypeInfo::structural_key) structural_key = nullptr;
  decltype(TypeInfo::verify) verify = nullptr;
  decltype(TypeInfo::effects) effects = nullptr;
  const Syntax* syntax = nullptr;
  const DeclaredLexicon* lexicon = nullptr;
  const ReflectionHooks* hooks = nullptr;
};

/// The reflection policy of the core's own objects, which have no fields.
struct NoFields {
  static constexpr bool kListed = false;

  template <class T>
  static consteval bool Check() {
    return true;
  }
  template <class T, class... Args>
  static consteval bool CheckArguments() {
    return true;
  }
  template <class T>
  static consteval std::uint64_t Fingerprint() {
    return kNameHash<T>;
  }
  template <class T>
  static constexpr void Complete(TypeFunctions& /*functions*/) {}
};

}  // namespace detail

/// The key in T's declaration.
template <class T>
inline constexpr std::string_view kTypeKey = detail::KeyOf<detail::Declared<T>>();

/// T is Base, or has it among its declared ancestors.
template <class T, class Base>
concept SubtypeOf = detail::IsSubtype<detail::Declared<T>, detail::Declared<Base>>();

}  // namespace reflir

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define REFLIR_DECLARE_WITH(Reflection, Type, key, ...)                                                   \
  using ReflirSelf [[maybe_unused]] = Type;                                                               \
  using ReflirParent [[maybe_unused]] = __VA_ARGS__;                                                      \
  using ReflirReflection [[maybe_unused]] = Reflection;                                                   \
  [[maybe_unused]] friend const Type* ReflirBaseOf(const Type* node, ::reflir::detail::OtherThan<Type>) { \
    return node;                                                                                          \
  }                                                                                                       \
  [[maybe_unused]] static constexpr ::std::string_view kReflirKey = key
// NOLINTEND(bugprone-macro-parentheses)
