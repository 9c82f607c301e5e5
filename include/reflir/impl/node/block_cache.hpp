// The free blocks that each thread keeps of the pool, and through which nodes are allocated.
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

/// One thread's free blocks. With the pool off, and once the thread is ending, its lists stay empty and have no room,
/// so that the quick paths need no other check.
class REFLIR_LOCAL BlockCache {
 public:
  static BlockCache& Get() {
#ifdef _WIN32
    // MinGW frees a thread's own variables before anything could empty this one.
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
    std::size_t room = 0;
  };

  /// The thread's cache, whose blocks will go back when it ends. Null once they have, or if that cannot be arranged.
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
      // Not a guarded static, whose guard a fork could leave taken.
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

  static void Close(void* cache) {
    static_cast<BlockCache*>(cache)->closed_ = true;
    for (List& list : static_cast<BlockCache*>(cache)->lists_) Pool::Return(Exchange(list, {}).first);
  }

  REFLIR_API REFLIR_NOINLINE void* Refill(std::size_t size);

  REFLIR_API REFLIR_NOINLINE void Overflow(void* memory, std::size_t size_class) noexcept;

  List lists_[Pool::kClasses] = {};
  bool opened_ = false;
  bool closed_ = false;
};

constexpr bool IsPooled(std::size_t size, std::size_t alignment) {
  return size <= Pool::kLargest && alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;
}

/// `size` is a multiple of `alignment`, or else that is at most Pool::kStep.
inline void* Allocate(std::size_t size, std::size_t alignment) {
  if (IsPooled(size, alignment)) return BlockCache::Get().Take(size);
  if (alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator new(size, std::align_val_t{alignment});
  return ::operator new(size);
}

inline void Deallocate(void* memory, std::size_t size, std::size_t alignment) noexcept {
  if (IsPooled(size, alignment)) return BlockCache::Get().Put(memory, Pool::ClassOf(size));
  // Not `?:`, of which Clang 16 runs both sides here.
  if (alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator delete(memory, std::align_val_t{alignment});
  ::operator delete(memory);
}

}  // namespace reflir::detail

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/block_cache.ipp>
#endif
