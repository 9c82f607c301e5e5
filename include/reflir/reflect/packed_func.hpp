// Functions of any signature behind one type, which other modules and languages can call.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <reflir/core/any.hpp>
#include <reflir/impl/node/describe.hpp>
#include <reflir/impl/node/signature.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace reflir {

/// The arguments of a call. A function whose only parameter is PackedArgs takes any number.
class PackedArgs {
 public:
  explicit PackedArgs(std::span<const Any> values) : values_(values) {}

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] auto begin() const { return values_.begin(); }
  [[nodiscard]] auto end() const { return values_.end(); }
  const Any& operator[](std::size_t index) const {
    detail::CheckIndex(index, size(), "an argument list");
    return values_[index];
  }

 private:
  std::span<const Any> values_;
};

/// The node that a PackedFunc points at. Use it only through that handle.
class PackedFuncNode : public Object {
 public:
  using Call = Any (*)(void* body, PackedArgs args);

  PackedFuncNode(detail::Adopt /*tag*/, Call call, std::shared_ptr<void> body) : call_(call), body_(std::move(body)) {}
  static constexpr NodeKind kNodeKind = NodeKind::kSingleton;
  REFLIR_DECLARE_WITH(detail::NoFields, PackedFuncNode, "PackedFunc", Object);

 private:
  friend class PackedFunc;

  /// Unlike a std::function, this passes the arguments in registers.
  Call call_;
  std::shared_ptr<void> body_;
};

namespace detail {

/// Converts one argument to its parameter's type, and adds the function's name and the argument's index to any error. A
/// parameter may also be a reference to a node, and the argument must then not be null.
template <class T>
REFLIR_NOINLINE decltype(auto) ConvertArgument(const Any& value, std::size_t index, const std::string& function) {
  try {
    if constexpr (HasDeclaration<Declared<T>>) {
      const auto* node = value.as<Declared<T>>();
      if (node == nullptr) ThrowWrongValue(kTypeKey<T>, value);
      return *node;
    } else {
      return value.cast<T>();
    }
  } catch (Error& error) {
    error.AddContext(function, ": argument ", index);
    throw;
  }
}

/// ConvertArgument, with an inline fast path for a number or a handle that needs no conversion.
template <class T>
REFLIR_INLINE inline decltype(auto) Argument(const Any& value, std::size_t index, const std::string& function) {
  if constexpr (std::is_integral_v<T> || std::same_as<T, double> || Handle<T>) {
    return value.is<T>() ? value.cast<T>() : ConvertArgument<T>(value, index, function);
  } else {
    return ConvertArgument<T>(value, index, function);
  }
}

[[noreturn]] REFLIR_COLD inline void ThrowArgumentCount(const std::string& function, std::size_t wanted,
                                                        std::size_t given) {
  throw TypeError(function, " takes ", wanted, " arguments but was given ", given);
}

/// Holds a C++ function, and calls it with arguments that are unpacked from Anys.
template <class Function, class Signature = Signature<Function>>
struct PackedBody;

template <class Function, class Result, class... Parameters>
struct PackedBody<Function, SignatureOf<Result, Parameters...>> {
  PackedBody(Function function, std::string name) : function(std::move(function)), name(std::move(name)) {}

  static Any Call(void* body, PackedArgs args) {
    return static_cast<PackedBody*>(body)->Invoke(args, std::index_sequence_for<Parameters...>{});
  }

  template <std::size_t... kIndex>
  REFLIR_INLINE Any Invoke(PackedArgs args, std::index_sequence<kIndex...> /*positions*/) {
    if constexpr (sizeof...(Parameters) == 1 && (std::same_as<std::decay_t<Parameters>, PackedArgs> && ...)) {
      return Wrapped(args);
    } else {
      if (args.size() != sizeof...(Parameters)) ThrowArgumentCount(name, sizeof...(Parameters), args.size());
      return Wrapped(Argument<std::remove_cvref_t<Parameters>>(args[kIndex], kIndex, name)...);
    }
  }

  /// Calls the function and wraps its result. The result may refer to an argument, so it is wrapped while the arguments
  /// are still alive.
  template <class... Args>
  REFLIR_INLINE Any Wrapped(Args&&... args) {
    if constexpr (std::is_void_v<Result>) {
      function(std::forward<Args>(args)...);
      return {};
    } else {
      return Any::From(function(std::forward<Args>(args)...));
    }
  }

  Function function;
  std::string name;
};

}  // namespace detail

/// A handle to a type-erased function, or null. It fits in an Any or a field, compares by identity and cannot be saved.
///
///     const PackedFunc twice([](int x) { return 2 * x; }, "twice");
///     twice(21).cast<int>();  // 42
class PackedFunc : public Ref<PackedFuncNode> {
 public:
  using Ref::Ref;
  PackedFunc() = default;

  /// Wraps a function or a non-generic lambda whose parameters and result fit in an Any. Arguments are checked
  /// on each call, and errors start with `name`.
  template <detail::HasSignature Function>
  PackedFunc(Function function, std::string name = "a function")
      : Ref(Make<PackedFuncNode>(
            detail::Adopt{}, &detail::PackedBody<Function>::Call,
            std::make_shared<detail::PackedBody<Function>>(std::move(function), std::move(name)))) {}

  template <class... Args>
  REFLIR_INLINE Any operator()(Args&&... args) const {
    const std::array<Any, sizeof...(Args)> packed{Any(std::forward<Args>(args))...};
    return CallPacked(packed);
  }

  /// A call with arguments whose number is known only at run time.
  Any CallPacked(std::span<const Any> args) const {
    const PackedFuncNode& node = **this;
    return node.call_(node.body_.get(), PackedArgs(args));
  }
};

}  // namespace reflir
