// The post-order traversal behind every bottom-up algorithm. It does not recurse, and visits each vertex once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/structure/children.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <utility>

namespace reflir::detail {

/// Computes a Value for each vertex from the values of its children, with an explicit stack. See children.hpp for what
/// a vertex is. The algorithm is supplied as a policy with two functions:
///
///     bool Enter(const Object* node, Value& value, ChildList& children);
///     void Leave(const Object* node, Value& value, LeanSpan<Value> results);
///
/// Enter adds the children to visit, or returns false if `value` is already final. Leave gets one result for each child
/// that was added, and completes `value`.
///
/// Reference counts keep the memo small. Each edge holds one count, so a vertex with a count of 1 cannot be reached
/// twice and gets no entry. The entry of a shared vertex counts the owners that have yet to lead to it, and is erased
/// when none is left. For `Mul(s, Neg(s))`, where nothing else holds the leaf `s`:
///
///     Step                   Memo
///     Enter Mul              empty
///     Enter s, Leave s       s, with one owner left
///     Enter Neg              s, with one owner left
///     Recall s               empty again: that was the last owner
///     Leave Neg, Leave Mul   empty
///
/// The memo is keyed by address and lasts as long as the BottomUp, so the roots must live that long too. Run may be
/// called a second time only after RememberAll.
template <class Value>
class BottomUp {
 public:
  /// Memoises every vertex for good, even those with one owner. This is needed when one root may lie under another.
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

  /// Runs a nested traversal with the same memo. An Enter calls this for a child that it does not add to the list.
  template <class Policy>
  Value RunBelow(const Object* root, Policy& policy) {
    const std::size_t outer_frames = frames_.size();
    Stack<const Object*>& children = children_.nodes;
    children.push_back(root);
    // The children of the node on top of `frames_` are the last `count` in the list. The last `left` of them have not
    // been visited yet.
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
  /// A node that has been entered but not left. `count` and `left` are the saved loop variables of its parent.
  struct Frame {
    const Object* node;
    std::size_t count;
    std::size_t left;
    std::uint32_t owners_left;
  };

  struct Memo {
    Value value{};
    std::uint32_t owners_left = 0;  ///< How many of the node's owners have not led to it yet.
  };

  REFLIR_INLINE void Remember(const Object* node, const Value& value, std::uint32_t owners_left) {
    memo_[node] = {value, owners_left};
  }

  /// Pushes the node's memoised value and returns true, if there is one. The entry is erased after its last owner,
  /// which keeps the memo in the processor's cache. Once there is a temporary, nothing is erased any more: a temporary
  /// made later may add edges that the reference count did not include.
  REFLIR_INLINE bool Recall(const Object* node) {
    Memo* known = memo_.Find(node);
    if (known == nullptr) return false;
    const bool last = !remember_all_ && children_.temporaries.empty() && --known->owners_left == 0;
    results_.push_back(last ? memo_.Take(known).value : known->value);
    return true;
  }

  Stack<Frame> frames_;
  ChildList children_;
  Stack<Value> results_;  ///< For each open node: its own value, and then those of its finished children.
  PointerMap<Memo> memo_;
  bool remember_all_ = false;
  bool stopped_ = false;
};

}  // namespace reflir::detail
