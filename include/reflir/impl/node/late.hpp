// Delaying the instantiation of the classes that an engine uses until something calls the engine.
//
// REFLIR_LAZY and REFLIR_ENGINE make a function a template with one parameter, `Late`; see config.hpp. That alone is
// not enough: even inside a template, a compiler at once instantiates each class that does not depend on a parameter.
// So the body makes its types depend on `Late`. It passes the parameter on, as in `Writer<Late>`, or wraps a type, as
// in `Lazily<std::vector<int>, Late>`, which is just `std::vector<int>`.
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
