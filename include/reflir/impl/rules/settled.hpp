// What a sweep of the rewriter knows about vertices by their addresses.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/use_counts.hpp>
#include <vector>

namespace reflir::detail {

/// The input outlives the sweep. Any other vertex has to be kept alive while a table mentions it.
class SweepTables {
 public:
  /// For a vertex that is remembered until the end.
  static constexpr std::uint32_t kAlways = UINT32_MAX;

  explicit SweepTables(UseCounts* uses) : uses_(uses) {}

  /// Hears of each kept vertex before it is freed.
  std::function<void(const Object*)> on_free{};

  /// `unmet` is the number of the vertex's owners that have not led to it yet.
  void Remember(const Object* node, const Outcome& outcome, std::uint32_t owners_left) {
    if (owners_left == kAlways) Keep(node);
    memo_[node] = {outcome, owners_left};
  }

  /// Pushes what became of it. An edge of the input counts as one of its owners, and the last makes it forgotten.
  REFLIR_INLINE bool Recall(const Object* node, bool counts, Stack<Outcome>& results) {
    Memo* known = memo_.Find(node);
    if (known == nullptr) return false;
    const bool is_last = counts && known->owners_left != kAlways && --known->owners_left == 0;
    results.push_back(is_last ? memo_.Take(known).outcome : known->outcome);
    return true;
  }

  [[nodiscard]] bool Remembers(const Object* node) { return memo_.Find(node) != nullptr; }

  /// No rule applies to it or under it.
  REFLIR_NOINLINE void Settle(const Object* node, bool is_input) { Mark(node, is_input ? kSettled : kSettled | kKept); }

  void SettleAllUnder(const Object* root) {
    ChildList pending;
    for (pending.Add(root); !pending.nodes.empty();) {
      const Object* node = pending.nodes.Pop();
      if (IsSettled(node)) continue;
      Settle(node, false);
      if (node->GetTypeInfo().kind != NodeKind::kSingleton) pending.AddChildrenOf(node);
    }
  }

  [[nodiscard]] bool IsSettled(const Object* node) { return (marks_.Get(node) & kSettled) != 0; }

  /// What nothing else holds is freed from time to time, as it may be a large tensor.
  REFLIR_NOINLINE void Keep(const Object* node) { Mark(node, kKept); }

 private:
  static constexpr std::size_t kFirstCollection = 32;
  static constexpr unsigned kSettled = 1;
  static constexpr unsigned kKept = 2;

  struct Memo {
    Outcome outcome;
    std::uint32_t owners_left = 0;
  };

  REFLIR_INLINE void Mark(const Object* node, unsigned marks) {
    kept_.MakeRoom(1);
    const unsigned before = marks_.Update(node, [&](unsigned old) { return old | marks; });
    if ((marks & ~before & kKept) == 0) return;
    kept_.push_back(Share(node));
    if (kept_.size() >= next_collection_) Collect();
  }

  REFLIR_NOINLINE void Collect() {
    for (std::size_t i = kept_.size(); i-- > 0;) {
      if (!kept_[i].unique()) continue;
      const Object* node = kept_[i].get();
      if (Memo* known = memo_.Find(node)) memo_.Take(known);
      if (uses_ != nullptr) uses_->Forget(node);
      if (on_free) on_free(node);
      marks_.Clear(node);
      kept_[i] = nullptr;
    }
    kept_.PopTo(std::remove(kept_.begin(), kept_.end(), ObjectRef()) - kept_.begin());
    next_collection_ = 2 * kept_.size() + kFirstCollection;
  }

  UseCounts* uses_;
  PointerMap<Memo> memo_;
  AddressBits<2> marks_;
  Stack<ObjectRef> kept_;
  std::size_t next_collection_ = kFirstCollection;
};

}  // namespace reflir::detail
