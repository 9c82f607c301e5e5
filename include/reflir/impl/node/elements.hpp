// The memory of a tensor's elements.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/config.hpp>
#include <reflir/impl/node/owned.hpp>
#include <utility>

namespace reflir::detail {

/// Makes a shared_ptr with a plain function as its deleter. All tensors own memory through this, since each further
/// type of deleter is slow to compile.
inline std::shared_ptr<const void> Shared(void* value, void (*destroy)(void*)) { return {value, destroy}; }

inline constexpr std::align_val_t kElementAlignment{64};

inline void* NewElements(std::size_t bytes) { return ::operator new(bytes, kElementAlignment); }

inline void DeleteElements(void* elements) { ::operator delete(elements, kElementAlignment); }

/// A tensor's elements that are computed on first use, for NDArray::Deferred and for misaligned borrowed bytes. Several
/// threads may compute them at once, and the first result to be published is kept.
class LateElements {
 public:
  static std::shared_ptr<LateElements> New(Closure<void(void*)> write) {
    auto* late = new LateElements(std::move(write));
    return {Shared(late, &DeleteAs<LateElements>), late};
  }

  LateElements(const LateElements&) = delete;
  LateElements& operator=(const LateElements&) = delete;
  ~LateElements() { DeleteElements(written_.load(std::memory_order_relaxed)); }

  REFLIR_NOINLINE const void* Get(std::size_t bytes) const {
    void* held = written_.load(std::memory_order_acquire);
    if (held != nullptr) return held;
    Owned fresh(NewElements(bytes), &DeleteElements);
    write_(fresh.get());
    return written_.compare_exchange_strong(held, fresh.get()) ? fresh.Release() : held;
  }

 private:
  explicit LateElements(Closure<void(void*)> write) : write_(std::move(write)) {}

  Closure<void(void*)> write_;
  mutable std::atomic<void*> written_{nullptr};
};

}  // namespace reflir::detail
