// A function that an engine keeps.
#pragma once

#include <reflir/impl/node/owned.hpp>
#include <type_traits>

namespace reflir::detail {

template <class Signature>
class Closure;

/// Owns a copy of a callable, as std::function does. The node layer uses it to do without <functional>, which would be
/// a seventh of the compile time of a header of node declarations. An empty one must not be called.
template <class Result, class... Args>
class Closure<Result(Args...)> {
 public:
  Closure() = default;
  Closure(decltype(nullptr) /*null*/) {}
  template <class Function>
    requires(!std::is_same_v<Function, Closure> && std::is_invocable_r_v<Result, Function&, Args...>)
  Closure(Function function) {
    if constexpr (std::is_pointer_v<Function> || requires { function.operator bool(); }) {
      if (!function) return;
    }
    function_ = Owned(new Function(static_cast<Function&&>(function)));
    call_ = &Call<Function>;
    copy_ = &Copy<Function>;
  }
  Closure(const Closure& other)
      : function_(other ? other.copy_(other.function_) : Owned()), call_(other.call_), copy_(other.copy_) {}
  Closure(Closure&&) noexcept = default;
  Closure& operator=(Closure other) noexcept {
    function_ = static_cast<Owned&&>(other.function_);
    call_ = other.call_;
    copy_ = other.copy_;
    return *this;
  }
  ~Closure() = default;

  REFLIR_THIN explicit operator bool() const { return function_.get() != nullptr; }
  REFLIR_THIN Result operator()(Args... args) const { return call_(function_.get(), static_cast<Args&&>(args)...); }

 private:
  template <class Function>
  static Result Call(void* function, Args... args) {
    return static_cast<Result>((*static_cast<Function*>(function))(static_cast<Args&&>(args)...));
  }
  template <class Function>
  static Owned Copy(const Owned& function) {
    return Owned(new Function(*function.get<Function>()));
  }

  Owned function_;
  Result (*call_)(void*, Args...) = nullptr;
  Owned (*copy_)(const Owned&) = nullptr;
};

}  // namespace reflir::detail
