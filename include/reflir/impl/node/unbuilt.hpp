// Addresses within a struct, without a struct.
#pragma once

#include <reflir/impl/node/config.hpp>

namespace reflir::detail {

/// Storage for a T that is never constructed. Only its members' addresses are used. Unlike an undefined extern,
/// it also works for a struct in an anonymous namespace.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  char nothing;
  T reflir_value;
};

/// No code runs for it at start or exit.
template <class T>
REFLIR_INERT Unbuilt<T> kUnbuilt;

template <class Member>
struct MemberAddress {
  const Member* address;
};

template <auto>
struct IsConstant {};

}  // namespace reflir::detail
