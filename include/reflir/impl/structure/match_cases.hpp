// How Match chooses among its cases, and how it deduces the type of its result.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/signature.hpp>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace reflir::detail {

/// Says for the parameter of a case which node type it takes, and how to make the argument from a node.
template <class Parameter>
struct CaseParameter {
  using Type = Declared<Parameter>;
  using Passed = Object;
  static const NodeOf<Type>& From(const Object* node) { return static_cast<const NodeOf<Type>&>(*node); }
};

template <Handle Parameter>
struct CaseParameter<Parameter> {
  using Type = typename Parameter::NodeType;
  using Passed = Parameter;
  static Parameter From(const Object* node) { return Share<Parameter>(node); }
};

/// A generic lambda is the case for Object.
template <class Case>
struct CaseOf : CaseParameter<Object> {};

template <HasSignature Case>
struct CaseOf<Case> : CaseParameter<std::remove_cvref_t<FirstParameter<Case>>> {};

template <class Case>
using CaseResult = decltype(std::declval<Case&>()(CaseOf<Case>::From(nullptr)));

/// The result type of a Match that has failed to compile. It converts to anything, so that no further error follows.
struct NoResult {
  template <class T>
  operator T() const;
};

template <class Case>
concept IsMatchCase = requires { typename CaseResult<Case>; };

/// Calling this prints the remedy as a deprecation warning. It is never defined, so no program that calls it links.
template <class... Cases>
[[deprecated(
    "reflir: a case of this Match does not compile. A plain struct holds only its own fields; to reach an "
    "inherited one, let the case take a const Ref<T>& or a const Node<T>&")]] NoResult
CaseDoesNotCompile();

/// Reports a case that cannot be called. A lambda with an error in its body has no signature. The compiler has reported
/// that error already, and nothing can add to its message, so the remedy for the usual cause comes as a warning.
template <class... Cases>
NoResult RefuseCases() {
  constexpr bool kHasWrongShape = ((HasSignature<Cases> && !IsMatchCase<Cases>) || ...);
  static_assert(!kHasWrongShape, "reflir: write a case of Match as [&](const T& node) {...}");
  if constexpr (kHasWrongShape) {
    return {};
  } else {
    return CaseDoesNotCompile<Cases...>();
  }
}

/// Gives the common type of two results as the member `type` of its return type, or NoResult if they have none.
template <class A, class B>
auto JoinResults() {
  if constexpr (std::same_as<A, NoResult>) {
    return std::type_identity<NoResult>{};
  } else if constexpr (requires { typename std::common_type_t<A, B>; }) {
    return std::common_type<A, B>{};
  } else if constexpr (Handle<std::decay_t<A>> && Handle<std::decay_t<B>>) {
    using Ancestor = decltype(CommonAncestor<typename std::decay_t<A>::NodeType, typename std::decay_t<B>::NodeType>());
    return std::type_identity<Ref<typename Ancestor::type>>{};
  } else {
    return std::type_identity<NoResult>{};
  }
}

/// The type of all results if they agree, so that a reference stays one; otherwise their common type, which for
/// handles is that of their nearest common ancestor.
template <class First, class... Rest>
struct MatchResult : std::type_identity<First> {};

template <class First, class Second, class... Rest>
  requires(!(std::same_as<First, Second> && ... && std::same_as<First, Rest>))
struct MatchResult<First, Second, Rest...>
    : MatchResult<typename decltype(JoinResults<First, Second>())::type, Rest...> {};

/// Dispatches a node to the case for its nearest ancestor. The cases are sorted at compile time, deepest type first.
/// With up to four cases, Test tries them in that order. With more, Learn does so once for each node type, and stores a
/// function pointer in a jump table by type index.
template <class... Cases>
class Matcher {
  using Result = typename MatchResult<CaseResult<Cases>...>::type;
  /// A case that captures nothing is held by value and takes no room, so that a jump needs no tuple to be set up.
  using Tuple = std::tuple<
      std::conditional_t<std::is_empty_v<Cases> && std::is_trivially_copy_constructible_v<Cases>, Cases, Cases&>...>;
  /// Whether a case may return a reference to its handle. It must then be given the caller's handle, not a temporary.
  static constexpr bool kNeedsHandle =
      ((Handle<typename CaseOf<Cases>::Passed> && RefersToHandle<Result, typename CaseOf<Cases>::Passed>) || ...);
  using Subject = std::conditional_t<kNeedsHandle, const ObjectRef&, const Object*>;
  using Jump = Result (*)(Subject, Tuple&);
  static constexpr std::size_t kCount = sizeof...(Cases);
  static constexpr std::array<std::uint32_t, kCount> kDepths{DepthOf<typename CaseOf<Cases>::Type>()...};
  static constexpr std::array<std::string_view, kCount> kKeys{kTypeKey<typename CaseOf<Cases>::Type>...};

  template <std::size_t kIndex>
  using Case = CaseOf<std::tuple_element_t<kIndex, std::tuple<Cases...>>>;

  /// The cases from the deepest type to the shallowest, so that the first hit is the nearest ancestor.
  static constexpr std::array<std::size_t, kCount> kOrder = [] {
    std::array<std::size_t, kCount> order{};
    std::size_t next = 0;
    for (std::size_t depth = kMaxTypeDepth + 1; depth-- > 0;) {
      for (std::size_t i = 0; i < kCount; ++i) {
        if (kDepths[i] == depth) order[next++] = i;
      }
    }
    return order;
  }();

 public:
  static consteval bool TypesDiffer() {
    for (std::size_t i = 0; i < kCount; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (kKeys[i] == kKeys[j]) return false;
      }
    }
    return true;
  }

  static Result Run(const ObjectRef& handle, Cases&... cases) {
    const Object* node = &*handle;
    Tuple tuple(cases...);
    if constexpr (kCount <= 4) {
      return Test<0>(node, SubjectOf(handle), tuple);
    } else {
      const std::uint32_t index = Lifetime::CachedIndex(*node);
      Subject subject = SubjectOf(handle);
      const Jump jump = index < kJumps ? JumpOf(index).load(std::memory_order_relaxed) : nullptr;
      return (jump != nullptr ? jump : Learn(node, std::make_index_sequence<kCount>{}))(subject, tuple);
    }
  }

 private:
  static Subject SubjectOf(const ObjectRef& handle) {
    if constexpr (kNeedsHandle) {
      return handle;
    } else {
      return handle.get();
    }
  }

  template <std::size_t kIndex>
  static Result Call(Subject subject, Tuple& cases) {
    if constexpr (!kNeedsHandle) {
      return std::get<kIndex>(cases)(Case<kIndex>::From(subject));
    } else if constexpr (Handle<typename Case<kIndex>::Passed>) {
      return CallWithHandle<Result, typename Case<kIndex>::Passed>(std::get<kIndex>(cases), subject);
    } else {
      return std::get<kIndex>(cases)(Case<kIndex>::From(subject.get()));
    }
  }

  template <std::size_t kStep>
  static Result Test(const Object* node, Subject subject, Tuple& cases) {
    if constexpr (kStep == kCount) {
      ThrowNoCase(node);
    } else {
      if (node->IsInstance<typename Case<kOrder[kStep]>::Type>()) return Call<kOrder[kStep]>(subject, cases);
      return Test<kStep + 1>(node, subject, cases);
    }
  }

  template <std::size_t... kStep>
  REFLIR_NOINLINE static Jump Learn(const Object* node, std::index_sequence<kStep...> /*steps*/) {
    Jump jump = nullptr;
    ((jump = jump == nullptr && node->IsInstance<typename Case<kOrder[kStep]>::Type>() ? &Call<kOrder[kStep]> : jump),
     ...);
    if (jump == nullptr) ThrowNoCase(node);
    const std::uint32_t index = node->type_index();
    if (index < kJumps) JumpOf(index).store(jump, std::memory_order_relaxed);
    return jump;
  }

  [[noreturn]] REFLIR_COLD static void ThrowNoCase(const Object* node) {
    throw TypeError("Match has no case for ", node->GetTypeKey(), "; its cases are ", StrJoin(kKeys));
  }

  /// The size of the jump table. For a type with a higher index, the cases are tested on each call.
  static constexpr std::size_t kJumps = 1024;
  // The table is not a static data member, because nvcc would take its type to be incomplete.
  REFLIR_INLINE static std::atomic<Jump>& JumpOf(std::size_t index) {
    static constinit std::array<std::atomic<Jump>, kJumps> jumps{};
    return jumps[index];
  }
};

}  // namespace reflir::detail
