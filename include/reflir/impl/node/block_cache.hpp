// The per-thread cache of free blocks through which nodes are allocated. pool.hpp explains the allocator.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <new>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/pool.hpp>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace reflir::detail {

/// One thread's free lists, one for each size class. When the pool is off, and once the thread is exiting, every list
/// is empty and has no room. Every call then takes the slow path, so the fast paths need no check for those cases.
class REFLIR_LOCAL BlockCache {
 public:
  static BlockCache& Get() {
#ifdef _WIN32
    // The cache is in fiber-local storage, since MinGW frees a thread_local before any callback could empty it. `none`
    // stands in until the thread has a cache.
    static constinit BlockCache none;
    const windows::Word key = key_.load(std::memory_order_acquire);
    void* own = key != kNoKey ? windows::FlsGetValue(key) : nullptr;
    return own != nullptr ? *static_cast<BlockCache*>(own) : none;
#else
    static thread_local constinit BlockCache cache;
    return cache;
#endif
  }

  void* Take(std::size_t size) {
    List& list = lists_[Pool::ClassOf(size)];
    FreeBlock* block = list.first;
    if (block == nullptr) [[unlikely]] {
      return Refill(size);
    }
    list.first = block->next;
    ++list.room;
    return block;
  }

  void Put(void* memory, std::size_t size_class) noexcept {
    List& list = lists_[size_class];
    if (list.room == 0) [[unlikely]] {
      return Overflow(memory, size_class);
    }
    list.first = ::new (memory) FreeBlock{list.first};
    --list.room;
  }

 private:
  static constexpr std::size_t kMostBlocks = 256;

  struct List {
    FreeBlock* first = nullptr;
    std::size_t room = 0;  ///< How many more blocks the list may take.
  };

  /// Returns the thread's cache, after arranging for Close to run when the thread exits. Returns null if Close has run
  /// already, or if that cannot be arranged.
#ifdef _WIN32
  BlockCache* Open(bool to_allocate) {
    if (opened_) return closed_ ? nullptr : this;
    if (!to_allocate) return nullptr;  // The thread may be ending, and have closed one already.
    {
      const std::lock_guard held(Registry::Get().inner_mutex());
      if (key_ == kNoKey) key_ = windows::FlsAlloc(&Delete);
    }
    Owned cache(new BlockCache());
    cache.get<BlockCache>()->opened_ = true;
    return windows::FlsSetValue(key_, cache.get()) != 0 ? static_cast<BlockCache*>(cache.Release()) : nullptr;
  }

  static void __stdcall Delete(void* cache) {
    if (cache == nullptr) return;
    Close(cache);
    if (windows::FlsGetValue(key_) == cache) windows::FlsSetValue(key_, nullptr);
    delete static_cast<BlockCache*>(cache);
  }

  static constexpr windows::Word kNoKey = ~windows::Word{0};
  static inline constinit std::atomic<windows::Word> key_{kNoKey};
#else
  BlockCache* Open(bool /*to_allocate*/) {
    if (!Exchange(opened_, true)) {
      // This is not a function-local static with an initialiser, because a fork could leave its guard locked.
      static constinit pthread_key_t key{};
      static constinit bool has_key = false;
      {
        const std::lock_guard held(Registry::Get().inner_mutex());
        has_key = has_key || pthread_key_create(&key, &Close) == 0;
        closed_ = closed_ || !has_key;
      }
      closed_ = closed_ || pthread_setspecific(key, this) != 0;
    }
    return closed_ ? nullptr : this;
  }
#endif

  /// Gives all of the cache's blocks back to the pool.
  static void Close(void* cache) {
    static_cast<BlockCache*>(cache)->closed_ = true;
    for (List& list : static_cast<BlockCache*>(cache)->lists_) Pool::Return(Exchange(list, {}).first);
  }

  /// The slow path of Take: fetches up to half a list of blocks from the pool, and returns one of them.
  REFLIR_API REFLIR_NOINLINE void* Refill(std::size_t size);

  /// The slow path of Put: gives the whole list back to the pool, and starts a new list with `memory`.
  REFLIR_API REFLIR_NOINLINE void Overflow(void* memory, std::size_t size_class) noexcept;

  List lists_[Pool::kClasses] = {};
  bool opened_ = false;
  bool closed_ = false;
};

constexpr bool IsPooled(std::size_t size, std::size_t alignment) {
  return size <= Pool::kLargest && alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;
}

/// Allocates memory for a node. Unless `alignment` is at most Pool::kStep, `size` must be a multiple of it.
inline void* Allocate(std::size_t size, std::size_t alignment) {
  if (IsPooled(size, alignment)) return BlockCache::Get().Take(size);
  if (alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator new(size, std::align_val_t{alignment});
  return ::operator new(size);
}

inline void Deallocate(void* memory, std::size_t size, std::size_t alignment) noexcept {
  if (IsPooled(size, alignment)) return BlockCache::Get().Put(memory, Pool::ClassOf(size));
  // This avoids `?:`, because Clang 16 would run both of its branches here.
  if (alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator delete(memory, std::align_val_t{alignment});
  ::operator delete(memory);
}

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/block_cache.ipp>
#endif
