// The addresses of a struct's members at compile time, without constructing the struct.
#pragma once

#include <reflir/impl/node/config.hpp>

namespace reflir::detail {

/// Storage for a T, which it neither constructs nor destroys.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  char nothing;
  T reflir_value;
};

/// A T of which only the members' addresses are used. No code runs for it at start-up or exit. Unlike an undefined
/// extern, it also works for a struct in an anonymous namespace.
template <class T>
REFLIR_INERT Unbuilt<T> kUnbuilt;

/// Wraps an address, so that it can be a template argument.
template <class Member>
struct MemberAddress {
  const Member* address;
};

/// `requires { typename IsConstant<x>; }` tests whether `x` is a constant expression.
template <auto>
struct IsConstant {};

}  // namespace reflir::detail
