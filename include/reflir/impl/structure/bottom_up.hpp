// The traversal behind every bottom-up algorithm: no recursion, and each distinct vertex once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>

namespace reflir::detail {

/// Computes a Value for each vertex from those of its children. The policy has:
///
///     bool Enter(const Object* node, Value& value, ChildList& children);
///     void Leave(const Object* node, Value& value, LeanSpan<Value> results);
///
/// Enter adds the children to visit, and returns false if `value` is already final. Leave gets a result for each
/// of them. The memo lasts as long as the BottomUp does, so the roots must too. Only RememberAll allows a second Run.
template <class Value>
class BottomUp {
 public:
  /// Memoise nodes with one owner too. Needed when one root may lie under another.
  void RememberAll() { remember_all_ = true; }

  /// Ends the current Run as soon as the policy returns.
  void Stop() { stopped_ = true; }

  template <class Policy>
  Value Run(const Object* root, Policy& policy) {
    frames_.PopTo(0);
    results_.PopTo(0);
    children_.nodes.PopTo(0);
    return RunBelow(root, policy);
  }

  /// For an Enter that visits a child itself, and does not add it.
  template <class Policy>
  Value RunBelow(const Object* root, Policy& policy) {
    const std::size_t outer_frames = frames_.size();
    Stack<const Object*>& children = children_.nodes;
    children.push_back(root);
    // The open node's children are the last `count` in the list, and it has yet to deal with the last `left`.
    std::size_t count = 1;
    std::size_t left = 1;
    while (!stopped_) {
      if (left != 0) {
        const Object* node = *(children.end() - left--);
        PrefetchAfter(node);
        const std::uint32_t owners_left = remember_all_ ? UINT32_MAX : Lifetime::Count(*node) - 1;
        if (owners_left != 0 && Recall(node)) continue;
        const std::size_t before = children.size();
        Value value{};
        if (policy.Enter(node, value, children_)) {
          if (children.size() != before) {
            results_.push_back(std::move(value));
            frames_.push_back({node, count, left, owners_left});
            count = left = children.size() - before;
            continue;
          }
          if (!stopped_) policy.Leave(node, value, LeanSpan<Value>());
        }
        if (owners_left != 0) Remember(node, value, owners_left);
        results_.push_back(std::move(value));
      } else if (frames_.size() == outer_frames) {
        children.Drop(1);
        return results_.Pop();
      } else {
        const Frame& frame = frames_.back();  // A copy would be read in wide loads, which stall on the stores.
        Value* results = results_.end() - count;
        policy.Leave(frame.node, results[-1], LeanSpan<Value>(results, count));
        if (frame.owners_left != 0) Remember(frame.node, results[-1], frame.owners_left);
        results_.Drop(count);
        children.Drop(count);
        count = frame.count;
        left = frame.left;
        frames_.Drop(1);
      }
    }
    return {};
  }

 private:
  /// An open node, and where its parent was.
  struct Frame {
    const Object* node;
    std::size_t count;
    std::size_t left;
    std::uint32_t owners_left;
  };

  struct Memo {
    Value value{};
    std::uint32_t owners_left = 0;  ///< The node's owners that have not led to it yet.
  };

  REFLIR_INLINE void Remember(const Object* node, const Value& value, std::uint32_t owners_left) {
    memo_[node] = {value, owners_left};
  }

  /// Each edge holds a count, so a node cannot come up again once all its owners have led to it. Forgetting it then
  /// keeps the memo in the cache. The edges out of a temporary are not counted in advance, so they put a stop to that.
  REFLIR_INLINE bool Recall(const Object* node) {
    Memo* known = memo_.Find(node);
    if (known == nullptr) return false;
    const bool last = !remember_all_ && children_.temporaries.empty() && --known->owners_left == 0;
    results_.push_back(last ? memo_.Take(known).value : known->value);
    return true;
  }

  Stack<Frame> frames_;
  ChildList children_;
  Stack<Value> results_;
  PointerMap<Memo> memo_;
  bool remember_all_ = false;
  bool stopped_ = false;
};

}  // namespace reflir::detail
