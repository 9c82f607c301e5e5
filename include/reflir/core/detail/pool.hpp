// Memory for nodes. Each thread keeps a few free blocks of each size, and trades them with one shared pool.
//
// A block may be freed by any thread or module. A slab whose blocks are all back serves another size, or goes back to
// malloc. Under a sanitizer or Valgrind, or with REFLIR_POOL=0, every node is an operator new of its own instead. That
// is decided once, at run time, so that modules built with different flags agree. Without ELF it is always so.
//
// Nothing here may take the dynamic loader's lock, as dlsym and a thread_local's destructor do: a node may be made
// under the registry's lock, for which a thread that is loading a plugin may be waiting.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <reflir/core/process_wide.hpp>
#include <string_view>
#include <utility>

#ifdef __ELF__
#include <pthread.h>

/// Null unless the process has a sanitizer that watches allocations.
extern "C" REFLIR_EXPORT __attribute__((weak)) std::size_t ReflirSanitizerProbe() asm(
    "__sanitizer_get_current_allocated_bytes");
#endif

namespace reflir::detail {

struct FreeBlock {
  FreeBlock* next;
};

class Pool {
 public:
  static constexpr std::string_view kStateName = "reflir.pool";
  static constexpr std::size_t kStep = 8;
  static constexpr std::size_t kLargest = 256;
  static constexpr std::size_t kClasses = kLargest / kStep + 1;

  /// Its blocks have `size_class * kStep` bytes.
  static constexpr std::size_t ClassOf(std::size_t size) { return (size + kStep - 1) / kStep; }

  Pool() {
#ifdef __ELF__
    const char* choice = std::getenv("REFLIR_POOL");
    const char* preloaded = std::getenv("LD_PRELOAD");
    const bool watched = &ReflirSanitizerProbe != nullptr ||
                         (preloaded != nullptr && std::string_view(preloaded).find("vgpreload") != std::string::npos);
    enabled_ = choice != nullptr && *choice != '\0' ? *choice != '0' : !watched;
#endif
  }

  [[nodiscard]] bool enabled() const { return enabled_; }

  /// The memory that the pool holds, whether in use or not.
  [[nodiscard]] std::size_t reserved_bytes() {
    const std::lock_guard held(mutex_);
    return slab_count_ * kSlabSize;
  }

  /// A list of at least one block, and at most `count`, which is set to their number.
  FreeBlock* Take(std::size_t size_class, std::size_t& count) {
    const std::size_t wanted = std::exchange(count, 0);
    const std::size_t size = size_class * kStep;
    const std::lock_guard held(mutex_);
    if (open_[size_class] == nullptr) Link(open_[size_class], NewSlab(size_class));
    Slab& slab = *open_[size_class];
    FreeBlock head{nullptr};
    FreeBlock* last = &head;
    for (; count < wanted && slab.free != nullptr; ++count)
      last = last->next = std::exchange(slab.free, slab.free->next);
    for (; count < wanted && slab.carved + size <= kSlabUse; ++count, slab.carved += size) {
      last = last->next = ::new (reinterpret_cast<char*>(&slab) + slab.carved) FreeBlock;
    }
    last->next = nullptr;
    slab.lent += count;
    if (slab.is_exhausted()) Unlink(open_[size_class], slab);
    return head.next;
  }

  /// Each block goes to the pool that it came from: a plugin has one of its own until it has found the host.
  static void Return(FreeBlock* blocks) noexcept {
    while (blocks != nullptr) {
      Pool& pool = *SlabOf(blocks).pool;
      const std::lock_guard held(pool.mutex_);
      while (blocks != nullptr && SlabOf(blocks).pool == &pool) pool.Put(std::exchange(blocks, blocks->next));
    }
  }

 private:
  static constexpr std::size_t kSlabSize = std::size_t{32} << 10;
  /// Leaving room for malloc's header lets aligned slabs lie end to end.
  static constexpr std::size_t kSlabUse = kSlabSize - 16;
  static constexpr std::size_t kMostSpareSlabs = (std::size_t{8} << 20) / kSlabSize;

  /// The start of a slab, which is aligned to its size.
  struct alignas(64) Slab {
    Pool* pool;
    std::size_t size_class;
    std::size_t carved = 64;  ///< The offset of the part that has never been lent.
    std::size_t lent = 0;
    FreeBlock* free = nullptr;
    Slab* previous = nullptr;
    Slab* next = nullptr;

    [[nodiscard]] bool is_exhausted() const { return free == nullptr && carved + size_class * kStep > kSlabUse; }
  };
  static_assert(sizeof(Slab) == 64);

  static Slab& SlabOf(FreeBlock* block) {
    return *reinterpret_cast<Slab*>(reinterpret_cast<char*>(block) -
                                    reinterpret_cast<std::uintptr_t>(block) % kSlabSize);
  }

  static void Link(Slab*& list, Slab& slab) {
    slab.previous = nullptr;
    slab.next = std::exchange(list, &slab);
    if (slab.next != nullptr) slab.next->previous = &slab;
  }

  static void Unlink(Slab*& list, Slab& slab) {
    (slab.previous != nullptr ? slab.previous->next : list) = slab.next;
    if (slab.next != nullptr) slab.next->previous = slab.previous;
  }

  Slab& NewSlab(std::size_t size_class) {
    void* memory = spare_;
    if (memory != nullptr) {
      Unlink(spare_, *spare_);
      --spare_count_;
    } else {
#ifdef __ELF__
      if (posix_memalign(&memory, kSlabSize, kSlabUse) != 0) throw std::bad_alloc();
#endif
      ++slab_count_;
    }
    return *::new (memory) Slab{this, size_class};
  }

  void Put(FreeBlock* block) {
    Slab& slab = SlabOf(block);
    if (slab.is_exhausted()) Link(open_[slab.size_class], slab);
    block->next = std::exchange(slab.free, block);
    if (--slab.lent != 0) return;
    Unlink(open_[slab.size_class], slab);
    if (spare_count_ < kMostSpareSlabs) {
      Link(spare_, slab);
      ++spare_count_;
    } else {
      std::free(&slab);
      --slab_count_;
    }
  }

  std::mutex& mutex_ = Registry::Get().inner_mutex();
  bool enabled_ = false;
  std::array<Slab*, kClasses> open_{};  ///< Those with a block to lend.
  Slab* spare_ = nullptr;
  std::size_t spare_count_ = 0;
  std::size_t slab_count_ = 0;
};

/// One thread's free blocks. With the pool off, and once the thread is ending, its lists stay empty and have no room,
/// so that the quick paths need no other check.
class REFLIR_LOCAL BlockCache {
 public:
  static BlockCache& Get() {
    static thread_local constinit BlockCache cache;
    return cache;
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

  /// Arranges for the blocks to go back when the thread ends. False once they have, or if that cannot be arranged.
  bool Open() {
#ifdef __ELF__
    if (std::exchange(opened_, true)) return !closed_;
    // Not a guarded static, whose guard a fork could leave taken.
    static constinit pthread_key_t key{};
    static constinit bool has_key = false;
    {
      const std::lock_guard held(Registry::Get().inner_mutex());
      has_key = has_key || pthread_key_create(&key, &Close) == 0;
      closed_ = closed_ || !has_key;
    }
    closed_ = closed_ || pthread_setspecific(key, this) != 0;
#endif
    return !closed_;
  }

  static void Close(void* cache) {
    static_cast<BlockCache*>(cache)->closed_ = true;
    for (List& list : static_cast<BlockCache*>(cache)->lists_) Pool::Return(std::exchange(list, {}).first);
  }

  [[gnu::noinline]] void* Refill(std::size_t size) {
    Pool& pool = ProcessWide<Pool>();
    if (!pool.enabled()) return ::operator new(size);
    const std::size_t size_class = Pool::ClassOf(size);
    std::size_t count = Open() ? kMostBlocks / 2 : 1;
    FreeBlock* block = pool.Take(size_class, count);
    if (!closed_) lists_[size_class] = {block->next, kMostBlocks - (count - 1)};
    return block;
  }

  [[gnu::noinline]] void Overflow(void* memory, std::size_t size_class) noexcept {
    if (!ProcessWide<Pool>().enabled()) return ::operator delete(memory);
    auto* block = ::new (memory) FreeBlock{nullptr};
    Pool::Return(Open() ? std::exchange(lists_[size_class], {block, kMostBlocks - 1}).first : block);
  }

  std::array<List, Pool::kClasses> lists_{};
  [[maybe_unused]] bool opened_ = false;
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
