// The explicit stack of the graph algorithms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/mapping.hpp>

namespace reflir::detail {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Allocates working memory. On Linux a large block asks for huge pages, since the page faults of touching it for the
/// first time would otherwise cost more than the work that it serves. It is aligned here, because glibc does not reuse
/// a large aligned allocation for the next of that size.
REFLIR_NOINLINE inline void* NewScratch(std::size_t size) {
  if (size < kHugePage) return ::operator new(size);
  char* const whole = static_cast<char*>(::operator new(size + kHugePage));
  char* const block = whole + (kHugePage - reinterpret_cast<std::uintptr_t>(whole) % kHugePage);
  std::memcpy(block - sizeof whole, &whole, sizeof whole);
#ifdef __linux__
  constexpr int kUseHugePages = 14;
  ReflirAdvise(block, size, kUseHugePages);
#endif
  return block;
}

inline void FreeScratch(void* block, std::size_t size) {
  if (size >= kHugePage) std::memcpy(&block, static_cast<char*>(block) - sizeof block, sizeof block);
  ::operator delete(block);
}

/// The storage policy of a Stack. With 16 items inline a small graph needs no allocation, and with fast growth a large
/// one needs few.
struct InScratch {
  static constexpr std::size_t kOwn = 16;

  static std::size_t Growth(std::size_t bytes) { return bytes < 8 * kHugePage ? 4 : 2; }
  static void* New(std::size_t bytes) { return NewScratch(bytes); }
  static void Free(void* block, std::size_t bytes) { FreeScratch(block, bytes); }
};

template <class T>
using Stack = LeanVector<T, InScratch>;

/// The storage policy of a hash table: no slots inline, and no spare capacity.
struct ExactScratch : InScratch {
  static constexpr std::size_t kOwn = 0;
  static std::size_t Growth(std::size_t /*bytes*/) { return 1; }
};

template <class T>
using HashSlots = LeanVector<T, ExactScratch>;

}  // namespace reflir::detail
