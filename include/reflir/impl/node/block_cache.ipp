// Defines what <reflir/impl/node/block_cache.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/block_cache.hpp>
#include <reflir/impl/node/pool.hpp>
#include <utility>

namespace reflir::detail {

REFLIR_ENGINE void* BlockCache::Refill(std::size_t size) {
  Pool& pool = ProcessWide<Pool>();
  if (!pool.enabled()) return ::operator new(size);
  const std::size_t size_class = Pool::ClassOf(size);
  BlockCache* cache = Open(true);
  std::size_t count = cache != nullptr ? kMostBlocks / 2 : 1;
  FreeBlock* block = pool.Take(size_class, count);
  if (cache != nullptr) cache->lists_[size_class] = {block->next, kMostBlocks - (count - 1)};
  return block;
}

REFLIR_ENGINE void BlockCache::Overflow(void* memory, std::size_t size_class) noexcept {
  if (!ProcessWide<Pool>().enabled()) return ::operator delete(memory);
  auto* block = ::new (memory) FreeBlock{nullptr};
  BlockCache* cache = Open(false);
  Pool::Return(cache != nullptr ? Exchange(cache->lists_[size_class], {block, kMostBlocks - 1}).first : block);
}

}  // namespace reflir::detail
