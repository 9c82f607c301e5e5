// Putting off the classes that an engine uses until something calls the engine.
//
// Even in a template, a compiler instantiates at once each class that does not depend on a parameter. So the body of a
// REFLIR_LAZY or REFLIR_ENGINE hands its parameter on, as in `Writer<Late>`, or wraps a type in Lazily.
#pragma once

#include <reflir/impl/node/config.hpp>
#include <vector>

namespace reflir {

#ifdef REFLIR_COMPILED
inline namespace engine_detail {
using Late = void;  // A REFLIR_ENGINE has no parameter in this mode.
}  // namespace engine_detail
#endif

namespace detail {

template <class T, class>
struct Postponed {
  using Type = T;
};

template <class T, class Parameter>
using Lazily = typename Postponed<T, Parameter>::Type;

template <class T, class Parameter>
using LateVector = Lazily<std::vector<T>, Parameter>;

}  // namespace detail
}  // namespace reflir
