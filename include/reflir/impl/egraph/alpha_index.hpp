// Finds a binder that is alpha-equivalent to a given one: the same apart from the choice of its bound variables.
//
// Two hashes are used. A term's shape leaves out which variable appears where, and is cheap since it follows from the
// shapes of the operands. The full hash includes the variables and takes a walk of the term, so it is computed only
// once a second binder has the same shape. For example, `fn a b => a - b` is at first stored by its shape alone. A
// search for `fn c d => d - c` meets that shape, computes both full hashes, and finds that they differ.
#pragma once

#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/egraph/proof.hpp>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/variable_hash.hpp>
#include <unordered_map>
#include <utility>

namespace reflir::detail::egraph {

/// Maps the terms of binders to their e-nodes. Terms owns one.
class AlphaIndex {
 public:
  /// Returns the e-node of a stored term that is StructuralEqual to `binder`, or kNone. A candidate with the same hash
  /// for which `is_own(id)` holds is returned without a comparison. A declaration with a `reach` is never found.
  Id Find(const ObjectRef& binder, Callback<bool(Id)> is_own = {}) {
    const auto first = HandsUp(binder.get()) ? firsts_.end() : firsts_.find(ShapeOf(binder));
    if (first == firsts_.end()) return kNone;
    if (first->second.first.same_as(binder)) return first->second.second;
    Enter(first->second);
    for (auto [at, end] = others_.equal_range(HashOf(binder)); at != end; ++at) {
      const auto& [known, id] = at->second;
      if ((is_own && is_own(id)) || StructuralEqual(known, binder)) return id;
    }
    return kNone;
  }

  void Add(const ObjectRef& binder, Id id) {
    if (!firsts_.try_emplace(ShapeOf(binder), binder, id).second) others_.emplace(HashOf(binder), Entry(binder, id));
  }

 private:
  using Entry = std::pair<ObjectRef, Id>;

  /// Moves the first binder of a shape to `others_`, unless that has been done.
  void Enter(Entry& first) {
    if (!first.first.defined()) return;
    others_.emplace(HashOf(first.first), first);
    first.first = nullptr;
  }

  std::uint64_t ShapeOf(const ObjectRef& term) { return shapes_(hashed_.push_back(term).get()); }
  std::uint64_t HashOf(const ObjectRef& term) {
    return HashMix(shapes_(term.get()), variables_.Exact(term.get()).value_or(0));
  }

  /// The first binder of each shape. Its term is null once it has moved to `others_`.
  std::unordered_map<std::uint64_t, Entry> firsts_;
  std::unordered_multimap<std::uint64_t, Entry> others_;  ///< Keyed by the full hash.
  LeanVector<ObjectRef> hashed_;  ///< Keeps terms alive, since the two hashers remember them by address.
  RememberingHasher<> shapes_;
  VariableHashes<> variables_;
};

}  // namespace reflir::detail::egraph
