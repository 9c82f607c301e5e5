// Functions of any signature behind one type, which other modules and languages can call.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <reflir/core/any.hpp>
#include <reflir/core/detail/signature.hpp>
#include <reflir/reflect/detail/describe.hpp>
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

class PackedFuncNode : public Object {
 public:
  std::function<Any(PackedArgs)> body;

  explicit PackedFuncNode(std::function<Any(PackedArgs)> body) : body(std::move(body)) {}
  static constexpr NodeKind kNodeKind = NodeKind::kSingleton;
  REFLIR_DECLARE_WITH(detail::NoFields, PackedFuncNode, "PackedFunc", Object);
};

namespace detail {

/// A parameter may also be a reference to a node, which must then not be null.
template <class Parameter>
decltype(auto) Argument(PackedArgs args, std::size_t index, const std::string& function) {
  using T = std::remove_cvref_t<Parameter>;
  try {
    if constexpr (HasDeclaration<Declared<T>>) {
      const auto* node = args[index].as<Declared<T>>();
      if (node == nullptr) ThrowWrongValue(kTypeKey<T>, args[index]);
      return *node;
    } else {
      return args[index].cast<T>();
    }
  } catch (Error& error) {
    error.AddContext(function, ": argument ", index);
    throw;
  }
}

template <class Function, class Result, class... Parameters>
std::function<Any(PackedArgs)> Pack(Function function, std::string name,
                                    SignatureOf<Result, Parameters...> /*signature*/) {
  return [function = std::move(function), name = std::move(name)](PackedArgs args) mutable -> Any {
    const auto call = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) -> decltype(auto) {
      if constexpr (sizeof...(Parameters) == 1 && (std::same_as<std::decay_t<Parameters>, PackedArgs> && ...)) {
        return function(args);
      } else {
        if (args.size() != sizeof...(Parameters)) {
          throw TypeError(name, " takes ", sizeof...(Parameters), " arguments but was given ", args.size());
        }
        return function(Argument<Parameters>(args, kIndex, name)...);
      }
    };
    if constexpr (std::is_void_v<Result>) {
      call(std::index_sequence_for<Parameters...>{});
      return {};
    } else {
      return Any::From(call(std::index_sequence_for<Parameters...>{}));
    }
  };
}

}  // namespace detail

/// A handle to a function, or to none. It fits in an Any or a field, compares by identity and cannot be saved.
class PackedFunc : public Ref<PackedFuncNode> {
 public:
  using Ref::Ref;
  PackedFunc() = default;

  /// Wraps a function or a non-generic lambda whose parameters and result fit in an Any. Arguments are checked
  /// on each call, and errors start with `name`.
  template <detail::HasSignature Function>
  PackedFunc(Function function, std::string name = "a function")
      : Ref(Make<PackedFuncNode>(detail::Pack(std::move(function), std::move(name), detail::Signature<Function>{}))) {}

  template <class... Args>
  Any operator()(Args&&... args) const {
    const std::array<Any, sizeof...(Args)> packed{Any(std::forward<Args>(args))...};
    return CallPacked(packed);
  }

  Any CallPacked(std::span<const Any> args) const { return (*this)->body(PackedArgs(args)); }
};

}  // namespace reflir
