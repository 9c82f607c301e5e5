// Defines what <reflir/impl/node/lifetime.hpp> declares.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <reflir/core/object.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/block_cache.hpp>
#include <reflir/impl/node/lifetime.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE void Lifetime::Destroy(Object* node) noexcept {
  constexpr int kDeepest = 24;
  Nesting& nesting = ThisThread();
  const int depth = nesting.depth;
  if (depth == kDeepest) [[unlikely]] {
    // The pointer to the next waiting node is split over the header's four small members. FreeWaiting joins it again.
    const std::uint64_t next = reinterpret_cast<std::uintptr_t>(Exchange(nesting.waiting, node));
    node->reflir_count_.store(static_cast<std::uint32_t>(next), std::memory_order_relaxed);
    node->reflir_index_.store(static_cast<std::uint16_t>(next >> 32), std::memory_order_relaxed);
    node->reflir_stated_.store(static_cast<std::uint8_t>(next >> 48), std::memory_order_relaxed);
    node->reflir_level_.store(static_cast<std::uint8_t>(next >> 56), std::memory_order_relaxed);
    return;
  }
  nesting.depth = depth + 1;
  Free(node);
  if (nesting.waiting != nullptr && depth == 0) FreeWaiting(nesting);
  nesting.depth = depth;
}

REFLIR_ENGINE void Lifetime::FreeWaiting(Nesting& nesting) noexcept {
  while (Object* node = nesting.waiting) {
    const std::uint64_t next = std::uint64_t{Level(*node).load(std::memory_order_relaxed)} << 56 |
                               std::uint64_t{Stated(*node)} << 48 | std::uint64_t{CachedIndex(*node)} << 32 |
                               Count(*node);
    nesting.waiting =
        reinterpret_cast<Object*>(static_cast<std::uintptr_t>(next));  // NOLINT(performance-no-int-to-ptr)
    node->reflir_index_.store(0, std::memory_order_relaxed);
    Free(node);
  }
}

REFLIR_ENGINE void Lifetime::FreeOfOtherSize(const TypeInfo& type, Object* node) noexcept {
  const std::size_t tail = type.builtin == Builtin::kString ? static_cast<WithTail*>(node)->tail_size : 0;
  Deallocate(type.destruct(type, node), type.size + tail, type.alignment);
}

}  // namespace reflir::detail
