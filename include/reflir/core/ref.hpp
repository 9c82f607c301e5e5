// Reference-counted handles to nodes: making, casting and changing them.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lifetime.hpp>
#include <type_traits>
#include <utility>

namespace reflir {

/// Returns this module's TypeInfo for T. The type need not be registered.
template <class T>
[[nodiscard]] constexpr const TypeInfo& TypeInfoOf() {
  return *detail::TypeInfoPointer<detail::Declared<T>>();
}

namespace detail {

/// A tag that selects the constructor which takes over the caller's reference, without raising the count.
struct Adopt {};

[[noreturn]] REFLIR_COLD inline void ThrowNull(std::string_view key) {
  throw ValueError("expected a ", key, " but the reference is null");
}

[[noreturn]] REFLIR_COLD inline void ThrowWrongNode(std::string_view expected, const Object* found) {
  throw TypeError("expected ", expected, " but found ", found != nullptr ? found->GetTypeKey() : "null");
}

}  // namespace detail

/// ObjectRef: a reference-counted handle to a node of any type, or null. It gives const access.
template <>
class Ref<Object> {
 public:
  using NodeType = Object;

  constexpr Ref() = default;
  constexpr Ref(std::nullptr_t /*null*/) {}
  Ref(detail::Adopt /*tag*/, const Object* node) : node_(node) {}
  REFLIR_INLINE Ref(const Ref& other) noexcept : node_(other.node_) {
    if (node_ != nullptr) detail::Lifetime::Retain(node_);
  }
  Ref(Ref&& other) noexcept : node_(detail::Exchange(other.node_, nullptr)) {}
  /// The parameter is by value, so that `node = node->child` keeps the child alive while the parent is freed.
  Ref& operator=(Ref other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  constexpr ~Ref() {
    if (node_ != nullptr) detail::Lifetime::Release(node_);
  }

  /// False for null.
  [[nodiscard]] constexpr bool defined() const { return node_ != nullptr; }
  explicit operator bool() const { return defined(); }
  [[nodiscard]] const Object* get() const { return node_; }
  /// Throws a ValueError if the handle is null.
  const Object* operator->() const {
    if (node_ == nullptr) detail::ThrowNull("node");
    return node_;
  }
  const Object& operator*() const { return *operator->(); }

  /// Returns the node as a T, or null if it is something else or the handle is null.
  ///
  ///     if (const auto* num = node.as<Num>()) sum += num->value;
  template <class T>
  [[nodiscard]] auto as() const {
    using Target = detail::Declared<T>;
    if constexpr (detail::kWellDeclared<Target>) {
      using Result = const NodeOf<Target>*;
      if (node_ == nullptr) [[unlikely]] {
        // This fence emits no instruction. It keeps GCC from merging the two null results, after which the test below
        // would always branch.
        std::atomic_signal_fence(std::memory_order_acquire);
        return static_cast<Result>(nullptr);
      }
      return node_->IsInstance<Target>() ? static_cast<Result>(node_) : nullptr;
    } else {
      return static_cast<const Target*>(nullptr);
    }
  }

  /// Whether both handles point at the same node, which is also what `==` tests. StructuralEqual compares contents.
  [[nodiscard]] bool same_as(const Ref& other) const { return node_ == other.node_; }
  friend bool operator==(const Ref& a, const Ref& b) { return a.same_as(b); }

  /// The number of owners, or 0 for null; and whether this handle is the only one.
  [[nodiscard]] std::size_t use_count() const { return node_ != nullptr ? detail::Lifetime::Count(*node_) : 0; }
  [[nodiscard]] bool unique() const { return use_count() == 1; }

  /// Returns the node for writing. If the node is shared, this handle first moves to a copy, which has the same dynamic
  /// type. Either way the node's caches are emptied. Like an iterator, the pointer is valid until the handle is next
  /// copied or assigned.
  ///
  ///     Ref<Num> other = num;
  ///     other.CopyOnWrite()->value = 2;  // `num` keeps its value.
  Object* CopyOnWrite() {
    const TypeInfo& type = (*this)->GetTypeInfo();
    if (!unique()) {
      *this = Ref(detail::Adopt{}, detail::Lifetime::NewCopy(*node_));
    } else {
      // The caller may store any child, and no node points at this one, so its level restarts (see cache_cell.hpp).
      detail::Lifetime::Level(*node_).store(0, std::memory_order_relaxed);
      if (type.hooks != nullptr) type.hooks->clear_caches(*const_cast<Object*>(node_));
    }
    return const_cast<Object*>(node_);
  }

  /// Returns the node and makes the handle null. The reference count is not lowered: the caller now owns that
  /// reference.
  [[nodiscard]] const Object* Detach() { return detail::Exchange(node_, nullptr); }

 private:
  const Object* node_ = nullptr;
};

namespace detail {

/// The part of a Ref<T> that does not depend on T. It holds an ObjectRef and does not derive from one, since an
/// `ObjectRef&` could then be used to store a node of any type in it.
class TypedHandle {
 public:
  /// These are as for an ObjectRef.
  [[nodiscard]] constexpr bool defined() const { return untyped_.defined(); }
  explicit operator bool() const { return defined(); }
  [[nodiscard]] bool same_as(const ObjectRef& other) const { return untyped_.same_as(other); }
  /// This is a template so that it loses to the next overload for an argument, such as a Cache, that converts to both
  /// kinds of handle.
  REFLIR_LAZY
  friend bool operator==(const TypedHandle& a, const TypedHandle& b) { return a.same_as(b.untyped_); }
  friend bool operator==(const TypedHandle& a, const ObjectRef& b) { return a.same_as(b); }
  [[nodiscard]] std::size_t use_count() const { return untyped_.use_count(); }
  [[nodiscard]] bool unique() const { return untyped_.unique(); }
  [[nodiscard]] const Object* Detach() { return untyped_.Detach(); }

  /// An lvalue converts to a `const ObjectRef&` in place, without changing the reference count. `volatile` keeps
  /// temporaries from binding to this overload, and being a template keeps GCC 12 from reporting it as a "near match"
  /// for them.
  REFLIR_LAZY
  operator const ObjectRef&() const volatile& noexcept { return const_cast<const ObjectRef&>(untyped_); }
  /// A temporary converts to a new ObjectRef, so that a reference which is bound to the result keeps the node alive.
  operator ObjectRef() && noexcept { return std::move(untyped_); }
  operator ObjectRef() const&& noexcept { return untyped_; }

 protected:
  constexpr TypedHandle() noexcept = default;
  TypedHandle(Adopt tag, const Object* node) noexcept : untyped_(tag, node) {}
  REFLIR_INLINE TypedHandle(const TypedHandle&) noexcept = default;
  TypedHandle(TypedHandle&&) noexcept = default;
  TypedHandle& operator=(const TypedHandle&) noexcept = default;
  TypedHandle& operator=(TypedHandle&&) noexcept = default;
  ~TypedHandle() = default;

  ObjectRef untyped_;
};

}  // namespace detail

/// A reference-counted handle to a T or a subtype, or null. It gives const access, and T may still be incomplete. It
/// has the members of an ObjectRef, and converts to one or to a `const ObjectRef&`.
///
///     Ref<Term> term = Make<Num>(1);       // An upcast is implicit.
///     Ref<Num> num = Downcast<Num>(term);  // A downcast is checked.
template <class T>
class Ref : public detail::TypedHandle {
 public:
  using NodeType = T;

  // GCC 12 may crash on deducing this noexcept, for a member of a template. Array, Map and Cache spell theirs too.
  constexpr Ref() noexcept = default;
  constexpr Ref(std::nullptr_t /*null*/) {}
  Ref(detail::Adopt tag, const Object* node) : TypedHandle(tag, node) {}
  template <class U>
    requires(!std::same_as<U, T> && SubtypeOf<U, T>)
  Ref(Ref<U> other) noexcept : TypedHandle(detail::Adopt{}, other.Detach()) {}

  /// Returns the node as a U, or null, as for an ObjectRef. Asking for a type from another hierarchy is a compile
  /// error.
  template <class U>
  [[nodiscard]] auto as() const {
    static_assert(!detail::IsPointlessCast<T, detail::Declared<U>>(),
                  "reflir: as<T>() names a type from another hierarchy than the handle's, so it would always be null; "
                  "check the type's namespace, or ask ObjectRef(handle)");
    return untyped_.as<U>();
  }
  [[nodiscard]] auto get() const { return static_cast<const NodeOf<T>*>(untyped_.get()); }
  auto operator->() const {
    if (!defined()) detail::ThrowNull(kTypeKey<T>);
    return get();
  }
  const auto& operator*() const { return *operator->(); }
  /// As ObjectRef::CopyOnWrite, but the pointer has T's type, so that T's fields can be assigned.
  auto CopyOnWrite() { return static_cast<NodeOf<T>*>(untyped_.CopyOnWrite()); }
};

namespace detail {

/// ObjectRef, Ref<T>, or a class such as NDArray that derives from one and inherits its constructors.
template <class T>
concept Handle = std::is_class_v<T> && (std::is_base_of_v<TypedHandle, T> || std::is_base_of_v<ObjectRef, T>);

/// The handle type that a cast to T returns. T may be a node type or, as in TVM, the handle type itself.
template <class T>
using HandleOf = std::conditional_t<Handle<T>, T, Ref<Declared<T>>>;

/// A new handle to a node that is known to be alive and of the right type.
template <class H = ObjectRef>
REFLIR_INLINE inline H Share(const Object* node) {
  if (node != nullptr) Lifetime::Retain(node);
  return H(Adopt{}, node);
}

/// Whether Result is a reference that could be bound to a function's own parameter of type H.
template <class Result, class H>
concept RefersToHandle = std::is_reference_v<Result> &&
                         (std::is_base_of_v<std::remove_cvref_t<Result>, H> || std::same_as<Result, const ObjectRef&>);

/// Calls `function(H(node), args...)`, for a node that is known to be of H's type. That temporary handle is destroyed
/// on return. So if the function returns a reference to it, the result is redirected to the caller's `node`.
template <class Result, class H, class Function, class... Args>
Result CallWithHandle(Function& function, const ObjectRef& node, Args&&... args) {
  if constexpr (RefersToHandle<Result, H>) {
    H handle = Share<H>(node.get());
    // An rvalue would reach a `const ObjectRef&` parameter as a temporary, whose address is not known here.
    using Passed = std::conditional_t<std::is_invocable_v<Function&, const H&, Args...>, const H&, H&&>;
    Result result = function(static_cast<Passed>(handle), std::forward<Args>(args)...);
    if (static_cast<const void*>(&result) != &handle) return static_cast<Result>(result);
    if (!node.same_as(handle)) throw ValueError("a case returned its handle by reference after the node was replaced");
    return static_cast<Result>(
        *static_cast<std::remove_cvref_t<Result>*>(static_cast<void*>(&const_cast<ObjectRef&>(node))));
  } else {
    return function(Share<H>(node.get()), std::forward<Args>(args)...);
  }
}

/// Whether `Struct` is a plain struct that is a proper ancestor of T.
template <class Struct, class T>
concept AncestorStructOf =
    HasDeclaration<Struct> && !std::same_as<Struct, T> && !kIsClassNode<Struct> && SubtypeOf<T, Struct>;

REFLIR_ALLOW_SHORT_INITIALISERS

/// Whether the first argument of Make<T> supplies an ancestor's fields, as in `Make<Add>(Located{span}, a, b)`. It does
/// not if T's first member or a constructor of T would accept it.
template <class T, class First = void, class... Rest>
consteval bool StartsWithAncestor() {
  using Struct = std::remove_cvref_t<First>;
  if constexpr (!AncestorStructOf<Struct, T>) {
    return false;
  } else if constexpr (kIsClassNode<T> || !std::is_aggregate_v<T>) {
    return !std::is_constructible_v<T, First, Rest...>;
  } else if constexpr (HoldsItsParent<T>) {
    return true;
  } else {
    return !requires { T{std::declval<First>()}; };
  }
}

REFLIR_RESTORE_WARNINGS

template <class T, class Ancestor, class... Rest>
Ref<T> MakeWithAncestor(Ancestor&& ancestor, Rest&&... rest);

/// Whether T is a plain struct that may have FieldOptions, in `kFieldNotes` or in annotations.
template <class T>
inline constexpr bool kHasNotes =
#ifdef REFLIR_HAS_REFLECTION
    !kIsClassNode<T>;
#else
    !kIsClassNode<T> && requires { T::kFieldNotes; };
#endif

// impl/node/stated.hpp defines these. The header that declares any such T includes it.
template <class T, class... Args>
void StateArguments(const Object& node);
template <class T>
void StateAncestor(const Object& node);

}  // namespace detail

/// Allocates a node and returns a Ref to it.
///
///     Make<Add>(a, b);                 // From constructor arguments, or a struct's leading members.
///     Make(Sum{.scale = 2});           // From a value.
///     Make<Add>(Located{span}, a, b);  // The structs of any ancestors may come first.
///
/// The fields of the ancestors that are not given keep their defaults. Leaving out an operand that is not `optional`,
/// and would be null, is a compile error.
template <class T = void, class... Args>
[[nodiscard]] auto Make(Args&&... args) {
  if constexpr (std::is_void_v<T>) {
    constexpr bool kAllNodes = sizeof...(Args) != 0 && (detail::HasDeclaration<detail::Declared<Args>> && ...);
    static_assert(sizeof...(Args) == 1 || kAllNodes, "reflir: write Make<Type>(arguments...) or Make(Type{...})");
    using Last = typename decltype((std::type_identity<Object>{}, ..., std::type_identity<Args>{}))::type;
    if constexpr (sizeof...(Args) == 1 || kAllNodes) return Make<detail::Declared<Last>>(std::forward<Args>(args)...);
  } else if constexpr (!detail::kWellDeclared<T>) {
    return Ref<T>();
  } else if constexpr (detail::StartsWithAncestor<T, Args...>()) {
    return detail::MakeWithAncestor<T>(std::forward<Args>(args)...);
  } else if constexpr (!T::ReflirReflection::template CheckArguments<T, Args...>()) {
    return Ref<T>();
  } else {
    static_assert(!std::same_as<T, Object>, "reflir: Object is only a base; declare a type of your own");
    const auto construct = [&](void* memory) -> Object* {
      // If the arguments may include a node to copy, NodeCopy makes the new node's caches start empty.
      constexpr bool kMayCopy =
          detail::kIsClassNode<T> ? sizeof...(Args) != 0 : (std::is_base_of_v<T, std::remove_cvref_t<Args>> || ...);
      [[maybe_unused]] const std::conditional_t<kMayCopy, detail::NodeCopy, detail::NoNodeCopy> copying(
          memory, sizeof(NodeOf<T>));
      if constexpr (detail::kIsClassNode<T> ||
                    (sizeof...(Args) == 1 && (std::same_as<std::remove_cvref_t<Args>, Node<T>> && ...))) {
        return ::new (memory) NodeOf<T>(std::forward<Args>(args)...);
      } else {
        return ::new (memory) Node<T>(std::in_place, std::forward<Args>(args)...);
      }
    };
    Object* node = detail::Lifetime::New(TypeInfoOf<T>(), sizeof(NodeOf<T>), alignof(NodeOf<T>), construct);
    Ref<T> made(detail::Adopt{}, node);
    if constexpr (detail::kHasNotes<T>) detail::StateArguments<T, Args...>(*node);
    return made;
  }
}

template <class T, class Ancestor, class... Rest>
Ref<T> detail::MakeWithAncestor(Ancestor&& ancestor, Rest&&... rest) {
  using Struct = std::remove_cvref_t<Ancestor>;
  Ref<T> made = Make<T>(std::forward<Rest>(rest)...);
  auto* node = const_cast<NodeOf<T>*>(made.get());
  const NodeCopy copying(node, sizeof *node);  // So that its caches stay empty.
  static_cast<Struct&>(*node) = std::forward<Ancestor>(ancestor);
  if constexpr (kHasNotes<Struct>) StateAncestor<Struct>(*node);
  return made;
}

/// The cast that must succeed: returns the handle as a Ref<T>, and throws a TypeError that names both types if the node
/// is not a T. A null handle stays null. T may also be a handle type, a String, an Array or a Map.
template <class T>
[[nodiscard]] auto Downcast(ObjectRef node) {
  if constexpr (requires { T::FromObject(node); }) {
    return T::FromObject(node);
  } else {
    using Result = detail::HandleOf<T>;
    using Target = typename Result::NodeType;
    if (node.defined() && !node->IsInstance<Target>()) detail::ThrowWrongNode(kTypeKey<Target>, node.get());
    return Result(detail::Adopt{}, node.Detach());
  }
}

/// Returns a new handle for a raw pointer to a node, upcast to T if T is given. Throws a ValueError for an object that
/// no Ref owns, such as a copy in a local variable.
///
///     if (const auto* num = term.as<Num>()) numbers.push_back(GetRef(num));
template <class T = void, class Pointee>
  requires detail::kIsClassNode<Pointee>
[[nodiscard]] auto GetRef(const Pointee* node) {
  using Source = detail::Declared<Pointee>;
  using Result = detail::HandleOf<std::conditional_t<std::is_void_v<T>, Source, T>>;
  static_assert(SubtypeOf<Source, typename Result::NodeType>, "reflir: GetRef only casts upward; use Downcast");
  const Object* object = static_cast<const NodeOf<Source>*>(node);
  if (object != nullptr && detail::Lifetime::Count(*object) == 0) {
    throw ValueError("GetRef needs a node that a Ref owns, but this ", kTypeKey<Source>, " did not come from Make");
  }
  return detail::Share<Result>(object);
}

/// Deleted for a pointer to a plain struct S. The struct has no header, so there is no way to tell one inside a node
/// from a copy. Get a pointer to the whole node instead: `as<S>()` gives a `const Node<S>*`, a case may take a
/// `const Node<S>&` or a `Ref<S>`, and in Verify the node is `diagnostics.node()`.
template <class T = void, class Pointee>
  requires(!detail::kIsClassNode<Pointee>)
void GetRef(const Pointee* plain_struct) = delete;  // reflir: for a plain struct S, take a const Node<S>& or a Ref<S>

}  // namespace reflir

/// Hashes any handle by identity, to go with `==`.
template <class T>
  requires requires { typename T::NodeType; } && reflir::detail::Handle<T>
struct std::hash<T> {
  std::size_t operator()(const reflir::ObjectRef& node) const noexcept {
    return reflir::detail::HashAddress(node.get());
  }
};
