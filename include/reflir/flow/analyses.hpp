// A cache for the analyses of functions. Nodes never change, so a cached result cannot become stale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <reflir/core/any.hpp>
#include <utility>

namespace reflir {

/// Caches analyses by the node that they describe. Passes and threads may share one. As the cache grows, it drops the
/// results for nodes that nothing else holds.
///
///     Analyses analyses;
///     const auto flow = analyses.Get<ControlFlow<Block>>(function);  // A second call returns the same object.
class Analyses {
 public:
  /// Returns `Analysis(node)`, such as a ControlFlow. It is computed once for each node, unless two threads ask for it
  /// at the same time.
  template <class Analysis, class T>
  [[nodiscard]] std::shared_ptr<const Analysis> Get(const Ref<T>& node) {
    const void* const kind = &kKind<Analysis>;
    std::unique_lock lock(mutex_);
    if (const auto known = entries_.find(node.get()); known != entries_.end() && known->second.results.contains(kind)) {
      return std::static_pointer_cast<const Analysis>(known->second.results[kind]);
    }
    lock.unlock();
    // The analysis may hold handles to the node. They are counted, so that they do not keep the entry for ever.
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

  /// The number of nodes that have cached analyses.
  [[nodiscard]] std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return entries_.size();
  }

 private:
  /// The address of this variable identifies the type of an analysis. It is not const, so that no linker merges two.
  template <class Analysis>
  static inline char kKind = 0;  // NOLINT(readability-identifier-naming)

  struct Entry {
    ObjectRef node;
    std::size_t held = 1;  ///< How many handles to the node are held by this entry and its results.
    std::map<const void*, std::shared_ptr<const void>> results{};
  };

  mutable std::mutex mutex_;
  std::map<const void*, Entry> entries_;
  std::size_t limit_ = 2;  ///< The number of entries at which the unused ones are next dropped.
};

}  // namespace reflir
