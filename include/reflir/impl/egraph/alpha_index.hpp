// Finding a binder among others whatever its variables are.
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

/// A term's shape is hashed from those of its operands. Where its variables stand takes a walk, and so is hashed only
/// once a second term has that shape.
class AlphaIndex {
 public:
  /// The node of a term that is StructuralEqual to this one, or kNone. One that `is_own` is not compared.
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

  void Enter(Entry& first) {
    if (!first.first.defined()) return;
    others_.emplace(HashOf(first.first), first);
    first.first = nullptr;
  }

  std::uint64_t ShapeOf(const ObjectRef& term) { return shapes_(hashed_.push_back(term).get()); }
  std::uint64_t HashOf(const ObjectRef& term) {
    return HashMix(shapes_(term.get()), variables_.Exact(term.get()).value_or(0));
  }

  std::unordered_map<std::uint64_t, Entry> firsts_;  ///< By shape. The term is null once it is among the others.
  std::unordered_multimap<std::uint64_t, Entry> others_;
  LeanVector<ObjectRef> hashed_;  ///< The hashes are remembered by address.
  RememberingHasher<> shapes_;
  VariableHashes<> variables_;
};

}  // namespace reflir::detail::egraph
