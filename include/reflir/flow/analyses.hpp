// Keeping the analyses of functions. A node never changes, so none can become stale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <reflir/core/any.hpp>
#include <utility>

namespace reflir {

/// Share one among passes and threads. As it grows, it forgets the nodes that nothing else holds.
class Analyses {
 public:
  /// What `Analysis(node)` gives, such as a ControlFlow. It is made once for each node, unless two threads race.
  template <class Analysis, class T>
  [[nodiscard]] std::shared_ptr<const Analysis> Get(const Ref<T>& node) {
    const void* const kind = &kKind<Analysis>;
    std::unique_lock lock(mutex_);
    if (const auto known = entries_.find(node.get()); known != entries_.end() && known->second.results.contains(kind)) {
      return std::static_pointer_cast<const Analysis>(known->second.results[kind]);
    }
    lock.unlock();
    const std::size_t before = node.use_count();
    auto made = std::make_shared<const Analysis>(node);
    const std::size_t held = std::max(node.use_count(), before) - before;
    lock.lock();
    if (entries_.size() >= limit_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.node.use_count() <= entry.second.held; });
      limit_ = 2 * entries_.size() + 2;
    }
    Entry& entry = entries_.try_emplace(node.get(), Entry{node}).first->second;
    if (entry.results.try_emplace(kind, made).second) entry.held += held;
    return made;
  }

  /// How many nodes it has analyses of.
  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  /// Its address stands for the type. It is not const, so that no linker folds two.
  template <class Analysis>
  static inline char kKind = 0;  // NOLINT(readability-identifier-naming)

  struct Entry {
    ObjectRef node;
    std::size_t held = 1;  ///< How many of its handles are ours.
    std::map<const void*, std::shared_ptr<const void>> results{};
  };

  mutable std::mutex mutex_;
  std::map<const void*, Entry> entries_;
  std::size_t limit_ = 2;
};

}  // namespace reflir
