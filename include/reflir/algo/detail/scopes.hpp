// Which variables correspond while two graphs are compared, and which remembered results that leaves valid.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/detail/pointer_map.hpp>
#include <reflir/core/object.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Scopes are numbered by level, from 1 for the outermost; free variables are at level 0. A pair that was found
/// equal stays so while the innermost scope whose variables it used is open, and none of its variables is bound
/// anew. Knowing that scope exactly is what keeps the comparison linear.
template <class = void>
class Scopes {
 public:
  /// When, and relying on what, a pair was found equal.
  struct Proof {
    std::uint64_t time = 0;
    std::uint32_t level = 0;
    /// Outside all scopes identical nodes are not looked into, so such a proof's variables are unknown.
    bool outside_only = false;
  };

  struct Mark {
    std::uint32_t depth;
    std::uint32_t innermost;
    std::size_t free_pairs;
  };

  enum class Use : std::uint8_t { kSame, kDifferent, kNewlyPaired };

  explicit Scopes(bool map_free_vars) : map_free_vars_(map_free_vars) {}

  [[nodiscard]] std::uint32_t depth() const { return static_cast<std::uint32_t>(scopes_.size()); }

  /// Whether a node is sure to equal itself. Under bindings it need not: its variables may have been swapped.
  [[nodiscard]] bool identity_suffices() const { return scopes_.empty() && !map_free_vars_; }

  void Open() { scopes_.push_back({++clock_, floor_, bindings_.size(), std::exchange(innermost_, 0), {}}); }

  void Close() {
    Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (; bindings_.size() > scope.first_binding; bindings_.pop_back()) {
      left_[bindings_.back().left].binding = bindings_.back().hidden_left;
      right_[bindings_.back().right].binding = bindings_.back().hidden_right;
    }
    floor_ = scope.outer_floor;
    std::vector<std::uint32_t>& used = scope.outer_levels_used;
    innermost_ = std::max(scope.outer_innermost, used.empty() ? 0 : used.front());
    if (scopes_.empty()) return;
    for (; !used.empty() && used.front() == depth(); used.pop_back()) std::pop_heap(used.begin(), used.end());
    // Merging the smaller heap into the larger bounds the total work.
    if (used.size() > scopes_.back().outer_levels_used.size()) used.swap(scopes_.back().outer_levels_used);
    for (const std::uint32_t level : used) NoteOuterUse(level);
  }

  /// False if either is already bound in this scope, which makes this a use.
  bool Bind(const Object* left, const Object* right) {
    Variable& a = left_[left];
    Variable& b = right_[right];
    if (std::max(a.binding, b.binding) > scopes_.back().first_binding) return false;
    if (a.binding != 0 || b.binding != 0 || a.met_free || b.met_free) floor_ = ++clock_;
    bindings_.push_back({left, right, depth(), a.binding, b.binding});
    a.binding = b.binding = bindings_.size();
    return true;
  }

  Use Compare(const Object* left, const Object* right) {
    Variable& a = left_[left];
    Variable& b = right_[right];
    if (a.binding != b.binding) return Use::kDifferent;
    if (a.binding != 0) {
      Rely(bindings_[a.binding - 1].level);
      return Use::kSame;
    }
    a.met_free = b.met_free = true;
    if (!map_free_vars_) return left == right ? Use::kSame : Use::kDifferent;
    if (a.partner != nullptr || b.partner != nullptr) return a.partner == right ? Use::kSame : Use::kDifferent;
    a.partner = right;
    b.partner = left;
    free_pairs_.emplace_back(left, right);
    return Use::kNewlyPaired;
  }

  /// The only variable that `left` can equal, or null if that is still open.
  const Object* PartnerOf(const Object* left) {
    const Variable& variable = left_[left];
    if (variable.binding != 0) return bindings_[variable.binding - 1].right;
    return map_free_vars_ ? variable.partner : left;
  }

  /// Starts to track what one pair relies on. Pass the result to EndProof.
  std::uint32_t BeginProof() { return std::exchange(innermost_, 0); }

  Proof EndProof(std::uint32_t outer_innermost) {
    const Proof proof{clock_, innermost_, identity_suffices()};
    innermost_ = std::max(innermost_, outer_innermost);
    return proof;
  }

  /// True, and relies on it, if the proof still holds.
  bool Reuse(const Proof& proof) {
    if (proof.time < std::max(floor_, retracted_) || proof.level > depth()) return false;
    if (proof.outside_only && !scopes_.empty()) return false;
    if (proof.level != 0 && scopes_[proof.level - 1].opened > proof.time) return false;
    Rely(proof.level);
    return true;
  }

  void Rely(std::uint32_t level) {
    innermost_ = std::max(innermost_, level);
    if (level != 0 && level < depth()) NoteOuterUse(level);
  }

  [[nodiscard]] Mark mark() const { return {depth(), innermost_, free_pairs_.size()}; }

  /// Takes back what a failed attempt assumed.
  void Restore(const Mark& mark) {
    while (depth() > mark.depth) Close();
    innermost_ = mark.innermost;
    for (; free_pairs_.size() > mark.free_pairs; free_pairs_.pop_back()) {
      left_[free_pairs_.back().first].partner = nullptr;
      right_[free_pairs_.back().second].partner = nullptr;
      retracted_ = ++clock_;
    }
  }

 private:
  struct Variable {
    std::size_t binding = 0;  ///< A position in bindings_, plus one.
    const Object* partner = nullptr;
    bool met_free = false;
  };
  struct Binding {
    const Object* left;
    const Object* right;
    std::uint32_t level;
    std::size_t hidden_left;
    std::size_t hidden_right;
  };
  struct Scope {
    std::uint64_t opened;
    std::uint64_t outer_floor;
    std::size_t first_binding;
    std::uint32_t outer_innermost;
    std::vector<std::uint32_t> outer_levels_used;  ///< A max-heap.
  };

  void NoteOuterUse(std::uint32_t level) {
    std::vector<std::uint32_t>& used = scopes_.back().outer_levels_used;
    if (!used.empty() && used.front() == level) return;
    used.push_back(level);
    std::push_heap(used.begin(), used.end());
  }

  bool map_free_vars_;
  PointerMap<Variable> left_;
  PointerMap<Variable> right_;
  std::vector<Binding> bindings_;
  std::vector<Scope> scopes_;
  std::vector<std::pair<const Object*, const Object*>> free_pairs_;
  std::uint32_t innermost_ = 0;  ///< The highest level that the current pair has relied on.
  std::uint64_t clock_ = 0;
  std::uint64_t floor_ = 0;      ///< Proofs from before this time are void until the current scope closes.
  std::uint64_t retracted_ = 0;  ///< Proofs from before this time are void for good.
};

}  // namespace reflir::detail
