// The result and parameter types of a function or a lambda.
#pragma once

#include <type_traits>

namespace reflir::detail {

template <class Result, class... Parameters>
struct SignatureOf {};

template <class R, class... P>
SignatureOf<R, P...> DeduceSignature(R (*)(P...));
template <class R, class C, class... P>
SignatureOf<R, P...> DeduceSignature(R (C::*)(P...));
template <class R, class C, class... P>
SignatureOf<R, P...> DeduceSignature(R (C::*)(P...) const);
template <class F>
auto DeduceSignature(const F&) -> decltype(DeduceSignature(&F::operator()));

template <class F>
using Signature = decltype(DeduceSignature(std::declval<std::decay_t<F>>()));

/// False for a generic lambda or an overload set.
template <class F>
concept HasSignature = requires { typename Signature<F>; };

template <class R, class First, class... Rest>
std::type_identity<First> DeduceFirst(SignatureOf<R, First, Rest...>);

template <class F>
using FirstParameter = typename decltype(DeduceFirst(Signature<F>{}))::type;

}  // namespace reflir::detail
