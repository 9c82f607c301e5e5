// One bottom-up sweep of the rewriter, in which each replacement goes back on the worklist.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/algo/rewrite.hpp>
#include <reflir/analysis/detail/use_counts.hpp>
#include <span>
#include <utility>
#include <vector>

namespace reflir::detail {

class Worklist {
 public:
  /// Keeps `uses` up to date, unless it is null.
  explicit Worklist(UseCounts* uses) : uses_(uses) {}

  /// `step(node, from_input)` gets a node whose children are settled, and returns its replacement or null.
  /// `from_input` is false under a replacement.
  template <class Step>
  ObjectRef Run(const ObjectRef& root, Step step) {
    Open(root.get(), true);
    while (!frames_.empty()) {
      Frame& frame = frames_.back();
      if (frame.next < children_.nodes.size()) {
        Open(children_.nodes[frame.next++], frame.from_input);
        continue;
      }
      const ObjectRef node = Rebuild(frame);
      ObjectRef replacement = IsNode(node.get()) ? step(node, frame.from_input) : nullptr;
      if (!replacement.defined()) {
        Close(node);
        continue;
      }
      if (uses_ != nullptr) uses_->Replaced(node.get(), replacement.get());
      Keep(node);
      if (Knows(replacement.get())) {
        Close(ResultOf(replacement.get()));
      } else {
        frame.current = std::move(replacement);
        frame.from_input = false;
        AddChildren(frame);
      }
    }
    return outcomes_.back().Or(root.get());
  }

  /// Whether the sweep has been through this node, which is then part of the graph and not new.
  [[nodiscard]] bool Knows(const Object* node) {
    const Result* result = results_.Find(node);
    return result != nullptr && result->known;
  }

 private:
  struct Frame {
    const Object* origin;
    ObjectRef current;
    bool from_input;
    bool shared;
    /// Its children are the tail of the list from `first`, and those before `next` have their outcomes.
    std::size_t first;
    std::size_t next;
  };

  /// A settled node holds no handle to itself, so that Keep can tell when nothing else holds it.
  struct Result {
    ObjectRef other;
    bool known = false;
  };

  ObjectRef ResultOf(const Object* known) {
    const ObjectRef& other = results_[known].other;
    return other.defined() ? other : Share(known);
  }

  void Open(const Object* node, bool from_input) {
    if (Knows(node)) return outcomes_.emplace_back().Set(node, ResultOf(node));
    const bool shared = IsShared(node);
    AddChildren(frames_.emplace_back(Frame{node, Share(node), from_input, shared, 0, 0}));
  }

  void AddChildren(Frame& frame) {
    frame.first = frame.next = children_.nodes.size();
    if (!IsSingleton(frame.current.get())) children_.AddChildrenOf(frame.current.get());
    if (!frame.from_input) Keep(frame.current);
  }

  ObjectRef Rebuild(const Frame& frame) {
    const std::span<Outcome> outcomes = std::span(outcomes_).last(frame.next - frame.first);
    ObjectRef node = frame.current;
    if (AnyChanged(outcomes)) {
      node = Rebuilder<>(outcomes).Copy(frame.current.get());
      if (uses_ != nullptr && IsNode(node.get())) uses_->Rebuilt(frame.current.get(), node.get());
    }
    outcomes_.resize(outcomes_.size() - outcomes.size());
    children_.nodes.PopTo(frame.first);
    return node;
  }

  void Close(const ObjectRef& result) {
    const Frame& frame = frames_.back();
    const bool changed = result.get() != frame.origin;
    if (IsNode(result.get()) && !Knows(result.get())) {
      results_[result.get()].known = true;
      if (changed) Keep(result);
    }
    // A rule can mention a settled node again, but only a second edge leads to any other.
    if (frame.shared || !frame.from_input) results_[frame.origin] = {changed ? result : nullptr, true};
    outcomes_.emplace_back().Set(frame.origin, result);
    frames_.pop_back();
  }

  /// The tables go by address, so a vertex that is not part of the input must stay alive while they mention it.
  /// Those that nothing else holds are freed from time to time, as they may be large tensors.
  void Keep(const ObjectRef& node) {
    if (std::exchange(is_kept_[node.get()], true)) return;
    kept_.push_back(node);
    if (kept_.size() < next_collection_) return;
    const auto collect = [&](ObjectRef& one) {
      if (!one.unique()) return;
      if (Result* result = results_.Find(one.get())) *result = {};
      if (uses_ != nullptr) uses_->Forget(one.get());
      is_kept_[one.get()] = false;
      one = nullptr;
    };
    std::for_each(kept_.rbegin(), kept_.rend(), collect);
    std::erase(kept_, ObjectRef());
    next_collection_ = 2 * kept_.size() + kFirstCollection;
  }

  static constexpr std::size_t kFirstCollection = 32;

  UseCounts* uses_;
  std::vector<Frame> frames_;
  ChildList children_;
  std::vector<Outcome> outcomes_;
  PointerMap<Result> results_;
  PointerMap<bool> is_kept_;
  std::vector<ObjectRef> kept_;
  std::size_t next_collection_ = kFirstCollection;
};

}  // namespace reflir::detail
