// Defines what <reflir/impl/structure/dispatch_table.hpp> declares.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <reflir/core/ref.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/dispatch_table.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE DispatchTable::Handler* DispatchTable::Add(Handler handler) {
  const auto held = Registry::Get().lock();
  Forget();
  return handlers_.push_back(Owned(new Handler(std::move(handler)))).get<Handler>();
}

REFLIR_ENGINE void DispatchTable::Withdraw(Handler* handler) {
  const auto held = Registry::Get().lock();
  if (handler != nullptr) handler->withdrawn = true;
  Forget();
}

REFLIR_ENGINE void DispatchTable::CopyFrom(const DispatchTable& other) {
  const auto held = Registry::Get().lock();
  LeanVector<Owned> copies;
  for (const Owned& handler : other.handlers_) copies.push_back(Owned(new Handler(*handler.get<Handler>())));
  handlers_.MakeRoom(copies.size());
  for (const Owned& handler : handlers_) handler.get<Handler>()->withdrawn = true;
  for (Owned& handler : copies) handlers_.push_back(std::move(handler));
  Forget();
}

REFLIR_ENGINE DispatchTable::Target DispatchTable::Resolve(const Object& node) const {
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
    longest_ = Max(std::bit_ceil(index + 1), longest_);
    const std::size_t size = longest_;
    const Owned& array =
        arrays_.push_back({new Slot[2 * size](), [](void* table) { delete[] static_cast<Slot*>(table); }});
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

}  // namespace reflir::detail
