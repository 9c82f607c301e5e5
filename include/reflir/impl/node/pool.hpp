// Memory for nodes: a slab allocator with size classes, behind a cache in each thread (block_cache.hpp).
//
// A block is the memory for one node, of at most 256 bytes. A slab is 32 KiB (64 on Windows) that is cut into blocks of
// one size class. Slabs are aligned to their size, so a block's address leads to its slab's header, and any thread or
// module can free any block. A slab is in one of three states:
// - Partial: it has a free block, and is on its class's list in `partial_slabs_`.
// - Full: it is on no list. It stays so from when its last block is handed out until a quarter of them are back.
// - Empty: all its blocks are back. It waits in `spare_` to serve any class or, beyond 8 MiB of spares, is freed.
//
// A slab records its free blocks in a bitmap, and hands them out in the order of their addresses. So nodes that are
// made in turn lie together, in whatever order earlier ones were freed. Filling every hole at once would scatter them.
//
// Blocks move in batches, so the pool's lock is seldom taken. For a thread that makes and frees nodes of 32 bytes:
//
//     Step                  Cached  What happens
//     The first allocation  127     Take cuts 128 blocks from a new slab of class 4, and the node gets one.
//     383 more allocations  0       Only two of them take the lock, each for another 128 blocks.
//     256 nodes are freed   256     No lock is taken. The cache's list is now full.
//     One more is freed     1       Return puts the 256 blocks back in their slab.
//
// Under a sanitizer or Valgrind, or with REFLIR_POOL=0, every node is an operator new of its own instead. That is
// decided once, at run time, so that modules built with different flags agree.
//
// Nothing here may take the dynamic loader's lock, as dlsym and a thread_local with a destructor do. A node may be made
// under the registry's lock, while a thread that is loading a plugin holds the loader's lock and waits for ours.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <reflir/core/process_wide.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/windows.hpp>
#include <string_view>
#include <utility>

#ifdef __ELF__
/// Null unless the process has a sanitizer that watches allocations.
REFLIR_WEAK std::size_t ReflirSanitizerProbe() REFLIR_SYMBOL("__sanitizer_get_current_allocated_bytes");
#endif

namespace reflir::detail {

struct FreeBlock {
  FreeBlock* next;
};

class Pool {
 public:
  static constexpr std::string_view kStateName = "reflir.pool";
  static constexpr std::size_t kStep = 8;
  static constexpr std::size_t kSmallest = 16;  ///< The block of a node that has only its header.
  static constexpr std::size_t kLargest = 256;
  static constexpr std::size_t kClasses = kLargest / kStep + 1;

  /// The size class for `size` bytes. The blocks of a class have `size_class * kStep` bytes.
  static constexpr std::size_t ClassOf(std::size_t size) { return (size + kStep - 1) / kStep; }

  Pool() {
    const char* choice = std::getenv("REFLIR_POOL");
    enabled_ = choice != nullptr && *choice != '\0' ? *choice != '0' : !HasMemoryChecker();
  }

  [[nodiscard]] bool enabled() const { return enabled_; }

  /// The memory that the pool holds, whether in use or not.
  [[nodiscard]] std::size_t reserved_bytes() {
    const std::lock_guard held(mutex_);
    return slab_count_ * kSlabSize;
  }

  /// Hands out a list of at least one block and at most `count`, all from one slab. Sets `count` to their number.
  FreeBlock* Take(std::size_t size_class, std::size_t& count) {
    const std::size_t size = size_class * kStep;
    const std::lock_guard held(mutex_);
    if (partial_slabs_[size_class] == nullptr) Link(partial_slabs_[size_class], NewSlab(size_class));
    Slab& slab = *partial_slabs_[size_class];
    count = Min<std::size_t>(count, slab.free_count);
    FreeBlock head{nullptr};
    FreeBlock* last = &head;
    for (std::size_t left = count, word = slab.first_word; left != 0; ++word) {
      char* const first = reinterpret_cast<char*>(&slab + 1) + 64 * word * size;
      std::uint64_t bits = slab.free[word];
      for (; bits != 0 && left != 0; bits &= bits - 1, --left)
        last = last->next = ::new (first + std::countr_zero(bits) * size) FreeBlock;
      slab.free[word] = bits;
      slab.first_word = static_cast<std::uint32_t>(word);
    }
    last->next = nullptr;
    slab.free_count -= static_cast<std::uint32_t>(count);
    if (slab.free_count == 0) {
      Unlink(partial_slabs_[size_class], slab);
      slab.is_listed = false;
    }
    return head.next;
  }

  /// Takes back a list of blocks. Each goes to the pool that it came from: there can be several, since a plugin has a
  /// pool of its own until it has found the host's registry.
  static void Return(FreeBlock* blocks) noexcept {
    while (blocks != nullptr) {
      Pool& pool = *SlabOf(blocks).pool;
      const std::lock_guard held(pool.mutex_);
      while (blocks != nullptr && SlabOf(blocks).pool == &pool) pool.Put(Exchange(blocks, blocks->next));
    }
  }

 private:
  static bool HasMemoryChecker() {
#if defined(__ELF__)
    const char* preloaded = std::getenv("LD_PRELOAD");
    return &ReflirSanitizerProbe != nullptr || (preloaded != nullptr && std::strstr(preloaded, "vgpreload") != nullptr);
#elif defined(REFLIR_SANITIZED)
    return true;
#else
    return false;
#endif
  }

#ifdef _WIN32
  /// VirtualAlloc's granularity, so its results are aligned already. _aligned_malloc would take twice the memory.
  static constexpr std::size_t kSlabSize = std::size_t{64} << 10;
  static constexpr std::size_t kSlabUse = kSlabSize;

  static void* AllocateSlab() {
    constexpr windows::Word kReserveAndCommit = 0x3000;
    return windows::VirtualAlloc(nullptr, kSlabSize, kReserveAndCommit, windows::kWritablePages);
  }
  static void FreeSlab(void* slab) {
    constexpr windows::Word kRelease = 0x8000;
    windows::VirtualFree(slab, 0, kRelease);
  }
#else
  static constexpr std::size_t kSlabSize = std::size_t{32} << 10;
  /// The bytes of a slab that are allocated. Leaving 16 for malloc's header lets aligned slabs lie end to end.
  static constexpr std::size_t kSlabUse = kSlabSize - 16;

  static void* AllocateSlab() {
    void* memory = nullptr;
    return posix_memalign(&memory, kSlabSize, kSlabUse) == 0 ? memory : nullptr;
  }
  static void FreeSlab(void* slab) { std::free(slab); }
#endif
  static constexpr std::size_t kMostSpareSlabs = (std::size_t{8} << 20) / kSlabSize;

  /// The header at the start of a slab.
  struct alignas(64) Slab {
    Pool* pool;
    std::uint32_t size_class;
    std::uint32_t capacity = static_cast<std::uint32_t>((kSlabUse - sizeof(Slab)) / (size_class * kStep));
    /// 2^32 over the size of a block, rounded up. A product with it is quicker than a division.
    std::uint32_t reciprocal = static_cast<std::uint32_t>(UINT32_MAX / (size_class * kStep) + 1);
    std::uint32_t free_count = capacity;  ///< Blocks in threads' caches do not count as free.
    std::uint32_t first_word = 0;         ///< No earlier word of `free` has a bit.
    bool is_listed = true;
    Slab* previous = nullptr;
    Slab* next = nullptr;
    std::uint64_t free[kSlabSize / kSmallest / 64] = {};  ///< A bit for each free block.
  };

  static Slab& SlabOf(FreeBlock* block) {
    return *reinterpret_cast<Slab*>(reinterpret_cast<char*>(block) -
                                    reinterpret_cast<std::uintptr_t>(block) % kSlabSize);
  }

  static void Link(Slab*& list, Slab& slab) {
    slab.previous = nullptr;
    slab.next = Exchange(list, &slab);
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
      memory = AllocateSlab();
      if (memory == nullptr) throw std::bad_alloc();
      ++slab_count_;
    }
    Slab& slab = *::new (memory) Slab{this, static_cast<std::uint32_t>(size_class)};
    std::memset(slab.free, 0xFF, slab.capacity / 64 * sizeof *slab.free);
    if (slab.capacity % 64 != 0) slab.free[slab.capacity / 64] = (std::uint64_t{1} << slab.capacity % 64) - 1;
    return slab;
  }

  void Put(FreeBlock* block) {
    Slab& slab = SlabOf(block);
    const std::uint64_t offset = reinterpret_cast<char*>(block) - reinterpret_cast<char*>(&slab + 1);
    const auto index = static_cast<std::uint32_t>(offset * slab.reciprocal >> 32);
    slab.free[index / 64] |= std::uint64_t{1} << index % 64;
    slab.first_word = Min(slab.first_word, index / 64);
    if (++slab.free_count * 4 < slab.capacity) return;
    if (!Exchange(slab.is_listed, true)) Link(partial_slabs_[slab.size_class], slab);
    if (slab.free_count != slab.capacity) return;
    Unlink(partial_slabs_[slab.size_class], slab);
    if (spare_count_ < kMostSpareSlabs) {
      Link(spare_, slab);
      ++spare_count_;
    } else {
      FreeSlab(&slab);
      --slab_count_;
    }
  }

  std::mutex& mutex_ = Registry::Get().inner_mutex();
  bool enabled_ = false;
  Slab* partial_slabs_[kClasses] = {};  ///< A list for each size class.
  Slab* spare_ = nullptr;               ///< Empty slabs.
  std::size_t spare_count_ = 0;
  std::size_t slab_count_ = 0;
};

}  // namespace reflir::detail
