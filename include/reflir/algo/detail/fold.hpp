// The traversal behind every bottom-up algorithm: no recursion, and each distinct vertex once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/detail/children.hpp>
#include <reflir/algo/detail/pointer_map.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Computes a Value for each vertex from those of its children. The policy has:
///
///     bool Enter(const Object* node, Value& value, ChildList& children);
///     void Leave(const Object* node, Value& value, std::span<Value> results);
///
/// Enter adds the children to visit, and returns false if `value` is already final. Leave gets a result for each
/// of them. The memo lasts as long as the Fold does, so the roots must too.
template <class Value>
class Fold {
 public:
  /// Memoise nodes with one owner too. Needed when one root may lie under another.
  void RememberAll() { remember_all_ = true; }

  /// Ends the current Run as soon as the policy returns.
  void Stop() { stopped_ = true; }

  template <class Policy>
  Value Run(const Object* root, Policy& policy) {
    frames_.clear();
    results_.clear();
    std::vector<const Object*>& children = children_.nodes;
    children.assign(1, root);
    // The open node's children are the tail of the list, from `first`, and it has dealt with those before `next`.
    std::size_t first = 0;
    std::size_t next = 0;
    while (!stopped_) {
      if (next < children.size()) {
        const Object* node = children[next++];
        const bool shared = remember_all_ || IsShared(node);
        if (shared) {
          if (const Value* known = memo_.Find(node)) {
            results_.push_back(*known);
            continue;
          }
        }
        const std::size_t end = children.size();
        Value& value = results_.emplace_back();
        if (policy.Enter(node, value, children_)) {
          if (children.size() != end) {
            frames_.push_back({first, next, shared});
            first = next = end;
            continue;
          }
          if (!stopped_) policy.Leave(node, value, std::span<Value>());
        }
        if (shared) memo_[node] = value;
      } else if (frames_.empty()) {
        return std::move(results_.back());
      } else {
        const Frame frame = frames_.back();
        frames_.pop_back();
        const Object* node = children[frame.next - 1];
        const std::size_t count = next - first;
        Value* results = results_.data() + results_.size() - count;
        policy.Leave(node, results[-1], std::span<Value>(results, count));
        if (frame.shared) memo_[node] = results[-1];
        results_.erase(results_.end() - static_cast<std::ptrdiff_t>(count), results_.end());
        children.erase(children.end() - static_cast<std::ptrdiff_t>(count), children.end());
        first = frame.first;
        next = frame.next;
      }
    }
    return {};
  }

 private:
  /// Where the parent was when a child was opened.
  struct Frame {
    std::size_t first;
    std::size_t next;
    bool shared;
  };

  std::vector<Frame> frames_;
  ChildList children_;
  std::vector<Value> results_;
  PointerMap<Value> memo_;
  bool remember_all_ = false;
  bool stopped_ = false;
};

}  // namespace reflir::detail
