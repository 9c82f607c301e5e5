// An open table of handlers by node type.
#pragma once

#include <memory>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/dispatch_table.hpp>
#include <type_traits>
#include <utility>

namespace reflir {
namespace detail {

template <class Functor>
class StaticDispatch;

}  // namespace detail

/// A function that dispatches on the type of a node. It calls the handler of that type, or else of the nearest ancestor
/// that has one.
///
///     NodeFunctor<int(const ObjectRef&)> cost;
///     cost.set_dispatch<Mul>([](const Mul&) { return 3; });
///     const int three = cost(Make<Mul>(a, b));
///
/// Handlers may be added at any time, from any thread or module. A later handler for the same type replaces the
/// earlier.
template <class Result, class... Args>
class NodeFunctor<Result(const ObjectRef&, Args...)> {
  using Handler = detail::DispatchTable::Handler;
  using Invoke = Result (*)(const Object*, const ObjectRef&, void*, Args...);

 public:
  /// Sets the handler for T. It takes the node as a `const T&`, a `const Ref<T>&` or a `const ObjectRef&`, and then the
  /// functor's other arguments.
  template <class T, class Function>
  NodeFunctor& set_dispatch(Function handler) {
    table_.Add(MakeHandler<T>(std::move(handler)));
    return *this;
  }

  /// Whether the node's type or an ancestor has a handler.
  [[nodiscard]] bool can_dispatch(const ObjectRef& node) const {
    return node.defined() && table_.Find(*node).invoke != nullptr;
  }

  /// Calls the node's handler. Throws a TypeError if there is none.
  Result operator()(const ObjectRef& node, Args... args) const {
    const Object& object = *node;
    const detail::DispatchTable::Target target = table_.Find(object);
    if (target.invoke == nullptr) ThrowNoHandler(object);
    return reinterpret_cast<Invoke>(target.invoke)(&object, node, target.callable, std::forward<Args>(args)...);
  }

 private:
  friend class detail::StaticDispatch<NodeFunctor>;

  [[noreturn]] REFLIR_COLD static void ThrowNoHandler(const Object& node) {
    throw TypeError("the NodeFunctor has no handler for ", node.GetTypeKey(), " or an ancestor; call set_dispatch");
  }

  template <class T, class Function>
  static Handler MakeHandler(Function function) {
    const Invoke invoke = [](const Object* object, [[maybe_unused]] const ObjectRef& node, void* callable,
                             Args... args) -> Result {
      Function& call = *static_cast<Function*>(callable);
      if constexpr (std::is_invocable_v<Function&, const NodeOf<T>&, Args...>) {
        return call(static_cast<const NodeOf<T>&>(*object), std::forward<Args>(args)...);
      } else if constexpr (std::is_invocable_v<Function&, const ObjectRef&, Args...>) {
        return call(node, std::forward<Args>(args)...);
      } else {
        static_assert(std::is_invocable_v<Function&, const Ref<T>&, Args...>,
                      "reflir: a handler for T takes const T& or const Ref<T>&, then the functor's other arguments");
        return detail::CallWithHandle<Result, Ref<T>>(call, node, std::forward<Args>(args)...);
      }
    };
    return {reinterpret_cast<void (*)()>(invoke), &TypeInfoOf<T>(), std::make_shared<Function>(std::move(function))};
  }

  detail::DispatchTable table_;
};

namespace detail {

/// What REFLIR_STATIC_FUNCTOR builds: a list of handlers, which is queued as a registration and can be undone.
template <class Functor>
class StaticDispatch {
 public:
  explicit StaticDispatch(Functor& (*functor)()) : functor_(functor) {}

  template <class T, class Function>
  StaticDispatch& set_dispatch(Function handler) {
    handlers_.push_back(Functor::template MakeHandler<T>(std::move(handler)));
    return *this;
  }

  Registration Finish() {
    functor_().table_.Withdraw(nullptr);
    return std::move(*this);
  }

  void operator()(UndoLog& undo) const {
    DispatchTable& table = functor_().table_;
    for (const DispatchTable::Handler& handler : handlers_) {
      ProcessWide<TypeTable>().Intern(*handler.type, &undo);  // Throws for a type whose key is not its own.
      const auto added = std::make_shared<typename Functor::Handler*>();
      undo.Add([&table, added] { table.Withdraw(*added); });
      *added = table.Add(handler);
    }
  }

 private:
  Functor& (*functor_)();
  LeanVector<DispatchTable::Handler> handlers_;
};

}  // namespace detail
}  // namespace reflir

/// Adds handlers, at namespace scope, to the NodeFunctor that the static function `Class::table()` returns:
/// `REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<Label>(...);`
#define REFLIR_STATIC_FUNCTOR(Class, table) REFLIR_REGISTRATION = ::reflir::detail::StaticDispatch(&Class::table)
