// What a node does when it runs, other than to give its results.
#pragma once

namespace reflir {

/// The side effects that a node may have. A type declares them with `reflir::Effects EffectsOf() const`, which may be
/// static. `bool IsPure() const` is the short way to say none or all. A type with neither function has no effects of
/// its own. The effects of its ancestors count too.
///
///     static reflir::Effects EffectsOf() { return {.reads = true, .may_fail = true}; }  // In a Load.
struct Effects {
  bool reads = false;
  bool writes = false;  ///< Also output, and whatever else can be seen from outside.
  bool allocates = false;
  bool may_fail = false;  ///< Also set for a node that may never terminate.

  /// Every effect. A node has these if its IsPure returns false.
  [[nodiscard]] static constexpr Effects All() { return {true, true, true, true}; }
  /// False for a pure node.
  [[nodiscard]] constexpr bool any() const { return reads || writes || allocates || may_fail; }

  friend constexpr Effects operator|(Effects a, Effects b) {
    return {a.reads || b.reads, a.writes || b.writes, a.allocates || b.allocates, a.may_fail || b.may_fail};
  }
  friend constexpr bool operator==(Effects, Effects) = default;
};

}  // namespace reflir
