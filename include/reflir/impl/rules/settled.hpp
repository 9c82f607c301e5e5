// What a Sweep knows about vertices, by address: their outcomes, and whether they are settled. See sweep.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/structure/rebuild.hpp>
#include <reflir/impl/structure/use_counts.hpp>
#include <vector>

namespace reflir::detail {

/// The input outlives the sweep, so its addresses stay valid. Any other vertex has to be kept alive while a table
/// mentions it, or a new vertex could get its address. Each time that `kept_` has doubled, Collect frees the kept
/// vertices that nothing else holds, since they may be large tensors.
class SweepTables {
 public:
  /// As `owners_left`, it keeps the entry however often it is recalled.
  static constexpr std::uint32_t kAlways = UINT32_MAX;

  explicit SweepTables(UseCounts* uses) : uses_(uses) {}

  /// Is called with each kept vertex before that is freed, so that other tables can forget it.
  Closure<void(const Object*)> on_free{};

  /// Memoises an outcome. `owners_left` is the number of the vertex's owners that have not led to it yet.
  void Remember(const Object* node, const Outcome& outcome, std::uint32_t owners_left) {
    if (owners_left == kAlways) Keep(node);
    memo_[node] = {outcome, owners_left};
  }

  /// Pushes the vertex's memoised outcome and returns true, if there is one. `counts` is true for an edge of the input,
  /// which counts as one of the owners. After the last owner the entry is erased, as in BottomUp.
  REFLIR_INLINE bool Recall(const Object* node, bool counts, Stack<Outcome>& results) {
    Memo* known = memo_.Find(node);
    if (known == nullptr) return false;
    const bool is_last = counts && known->owners_left != kAlways && --known->owners_left == 0;
    results.push_back(is_last ? memo_.Take(known).outcome : known->outcome);
    return true;
  }

  [[nodiscard]] bool Remembers(const Object* node) { return memo_.Find(node) != nullptr; }

  /// Marks the vertex as settled: no rule applies to it or to anything under it.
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

  /// Whether the vertex is kept, and is not marked as settled.
  [[nodiscard]] REFLIR_NOINLINE bool IsOnlyKept(const Object* node) { return marks_.Get(node) == kKept; }

  /// Keeps the vertex alive until Collect finds that nothing else holds it.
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
    kept_.EraseIf([](const ObjectRef& kept) { return !kept.defined(); });
    next_collection_ = 2 * kept_.size() + kFirstCollection;
  }

  UseCounts* uses_;
  PointerMap<Memo> memo_;
  AddressBits<2> marks_;
  Stack<ObjectRef> kept_;
  std::size_t next_collection_ = kFirstCollection;
};

}  // namespace reflir::detail
