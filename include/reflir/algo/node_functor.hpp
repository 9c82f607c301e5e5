// An open table of handlers by node type.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <type_traits>
#include <utility>

namespace reflir {
namespace detail {

/// The part of NodeFunctor that does not depend on its signature. Calls read one array and take no lock. Nothing
/// is freed before the table is, so a thread may add handlers while others call.
class DispatchTable {
 public:
  struct Handler {
    void (*invoke)() = nullptr;  ///< Cast back to its real type by NodeFunctor.
    const TypeInfo* type = nullptr;
    std::shared_ptr<void> callable;
    bool withdrawn = false;
  };

  DispatchTable() = default;
  DispatchTable(const DispatchTable& other) { *this = other; }
  DispatchTable& operator=(const DispatchTable& other) {
    if (this == &other) return *this;
    const auto held = Registry::Get().lock();
    LeanVector<Owned> copies;
    for (const Owned& handler : other.handlers_) copies.Push(Owned(new Handler(*handler.get<Handler>())));
    handlers_.Reserve(copies.size());
    for (const Owned& handler : handlers_) handler.get<Handler>()->withdrawn = true;
    for (Owned& handler : copies) handlers_.Push(std::move(handler));
    Forget();
    return *this;
  }
  ~DispatchTable() = default;

  struct Target {
    void (*invoke)();
    void* callable;
  };

  /// Its `invoke` is null if neither the node's type nor an ancestor has a handler.
  [[nodiscard]] Target Find(const Object& node) const {
    const std::uint32_t index = Lifetime::CachedIndex(node);
    // Arrays never shrink and are published before their size, so this order cannot index past the end.
    if (index < size_.load(std::memory_order_acquire)) [[likely]] {
      const Slot* table = slots_.load(std::memory_order_acquire);
      void* invoke = table[index].load(std::memory_order_acquire);
      void* callable = table[DataSlot(index)].load(std::memory_order_relaxed);
      if (invoke != nullptr) [[likely]] {
        return {reinterpret_cast<void (*)()>(invoke), callable};
      }
      if (callable == this) return {};
    }
    return Resolve(node);
  }

  Handler* Add(Handler handler) {
    const auto held = Registry::Get().lock();
    Forget();
    return handlers_.Push(Owned(new Handler(std::move(handler)))).get<Handler>();
  }

  /// With null, only sends the next calls through Resolve, which commits queued registrations.
  void Withdraw(Handler* handler) {
    const auto held = Registry::Get().lock();
    if (handler != nullptr) handler->withdrawn = true;
    Forget();
  }

 private:
  /// A type's code is at its index and its data at the mirrored negative one, so that finding the code takes no
  /// arithmetic. Each is written once, so a reader never pairs one handler's code with another's data. A type
  /// without a handler has no code, and `this` as its data.
  using Slot = std::atomic<void*>;
  static std::ptrdiff_t DataSlot(std::uint32_t index) { return ~static_cast<std::ptrdiff_t>(index); }

  /// The next Resolve starts a new array.
  void Forget() { size_.store(0, std::memory_order_relaxed); }

  REFLIR_NOINLINE Target Resolve(const Object& node) const {
    Registry::Get().Sync();
    const std::uint32_t index = node.type_index();
    const auto held = Registry::Get().lock();
    const Handler* best = nullptr;
    for (const Owned& owned : handlers_) {
      const Handler* handler = owned.get<Handler>();
      if (handler->withdrawn || !node.GetTypeInfo().IsSubtypeOf(*handler->type)) continue;
      if (best == nullptr || handler->type->depth >= best->type->depth) best = handler;
    }
    if (index >= size_.load(std::memory_order_relaxed)) {
      longest_ = std::max(std::bit_ceil(index + 1), longest_);
      const std::size_t size = longest_;
      const Owned& array =
          arrays_.Push({new Slot[2 * size](), [](void* table) { delete[] static_cast<Slot*>(table); }});
      slots_.store(array.get<Slot>() + size, std::memory_order_release);
      size_.store(static_cast<std::uint32_t>(size), std::memory_order_release);
    }
    const Target target = best != nullptr ? Target{best->invoke, best->callable.get()} : Target{};
    Slot* table = slots_.load(std::memory_order_relaxed);
    table[DataSlot(index)].store(best != nullptr ? target.callable : const_cast<DispatchTable*>(this),
                                 std::memory_order_relaxed);
    table[index].store(reinterpret_cast<void*>(target.invoke), std::memory_order_release);
    return target;
  }

  mutable std::atomic<std::uint32_t> size_{0};
  mutable std::atomic<Slot*> slots_{nullptr};
  mutable std::uint32_t longest_ = 32;
  mutable LeanVector<Owned> arrays_;
  LeanVector<Owned> handlers_;
};

template <class Functor>
class StaticDispatch;

}  // namespace detail

/// Calls the handler of a node's type, or else of its nearest ancestor that has one. Handlers may be added at any
/// time, from any thread or module, and a later one for the same type replaces the earlier.
template <class Result, class... Args>
class NodeFunctor<Result(const ObjectRef&, Args...)> {
  using Handler = detail::DispatchTable::Handler;
  using Invoke = Result (*)(const Object*, const ObjectRef&, void*, Args...);

 public:
  /// `handler` takes the node as a `const T&`, a `const Ref<T>&` or a `const ObjectRef&`, and then the arguments.
  template <class T, class Function>
  NodeFunctor& set_dispatch(Function handler) {
    table_.Add(MakeHandler<T>(std::move(handler)));
    return *this;
  }

  /// Whether the node's type or an ancestor has a handler.
  [[nodiscard]] bool can_dispatch(const ObjectRef& node) const {
    return node.defined() && table_.Find(*node).invoke != nullptr;
  }

  /// Throws a TypeError if there is no handler.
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

template <class Functor>
class StaticDispatch {
 public:
  explicit StaticDispatch(Functor& (*functor)()) : functor_(functor) {}

  template <class T, class Function>
  StaticDispatch& set_dispatch(Function handler) {
    handlers_.Push(Functor::template MakeHandler<T>(std::move(handler)));
    return *this;
  }

  Registration Finish() {
    functor_().table_.Withdraw(nullptr);
    return std::move(*this);
  }

  void operator()(UndoLog& undo) const {
    DispatchTable& table = functor_().table_;
    for (const DispatchTable::Handler& handler : handlers_) {
      ProcessWide<TypeTable>().Intern(*handler.type, &undo);  // Refuses a type that only borrows a key.
      const auto added = std::make_shared<Lazily<DispatchTable::Handler*, Functor>>();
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
