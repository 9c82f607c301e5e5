// A function that an engine calls back while it runs.
#pragma once

#include <type_traits>

namespace reflir::detail {

template <class Signature>
class Callback;

/// A non-owning reference to a callable, like std::function_ref. The callable must outlive it. Closure is the
/// owning kind.
template <class Result, class... Args>
class Callback<Result(Args...)> {
 public:
  Callback() = default;
  template <class Function>
    requires(!std::is_same_v<Function, Callback>)
  Callback(const Function& function)
      : function_(&function), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Function*>(erased))(static_cast<Args&&>(args)...);
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Args... args) const { return call_(function_, static_cast<Args&&>(args)...); }

 private:
  const void* function_ = nullptr;
  Result (*call_)(const void*, Args...) = nullptr;
};

}  // namespace reflir::detail
