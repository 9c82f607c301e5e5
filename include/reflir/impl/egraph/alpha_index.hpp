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
#include <reflir/impl/structure/id_table.hpp>
#include <reflir/impl/structure/variable_hash.hpp>
#include <utility>

namespace reflir::detail::egraph {

/// Maps the terms of binders to their e-nodes. Terms owns one.
class AlphaIndex {
 public:
  /// Returns the e-node of a stored term that is StructuralEqual to `binder`, or kNone. A candidate with the same hash
  /// for which `is_own(id)` holds is returned without a comparison. A declaration with a `reach` is never found.
  Id Find(const ObjectRef& binder, Callback<bool(Id)> is_own = {}) {
    const std::uint32_t* const first = HandsUp(binder.get()) ? nullptr : FirstOf(ShapeOf(binder));
    if (first == nullptr) return kNone;
    if (entries_[*first].term.same_as(binder)) return entries_[*first].id;
    if (const ObjectRef term = entries_[*first].term; term.defined()) {
      Enter(others_, HashOf(term), term, entries_[*first].id);
      entries_[*first].term = nullptr;
    }
    const std::uint64_t hash = HashOf(binder);
    const std::uint32_t* found = others_.Find(hash, [&](std::uint32_t at) {
      const Entry& known = entries_[at];
      return known.hash == hash && ((is_own && is_own(known.id)) || StructuralEqual(known.term, binder));
    });
    return found != nullptr ? entries_[*found].id : kNone;
  }

  void Add(const ObjectRef& binder, Id id) {
    const std::uint64_t shape = ShapeOf(binder);
    FirstOf(shape) == nullptr ? Enter(firsts_, shape, binder, id) : Enter(others_, HashOf(binder), binder, id);
  }

 private:
  struct Entry {
    std::uint64_t hash;
    ObjectRef term;
    Id id;
  };

  /// Returns the index in `entries_` of the first binder with this shape, or null.
  [[nodiscard]] const std::uint32_t* FirstOf(std::uint64_t shape) const {
    return firsts_.Find(shape, [&](std::uint32_t at) { return entries_[at].hash == shape; });
  }

  void Enter(IdTable<>& table, std::uint64_t hash, const ObjectRef& term, Id id) {
    table.MakeRoom();
    entries_.push_back({hash, term, id});
    table.Add(hash, static_cast<std::uint32_t>(entries_.size() - 1));
  }

  std::uint64_t ShapeOf(const ObjectRef& term) { return shapes_(hashed_.push_back(term).get()); }
  std::uint64_t HashOf(const ObjectRef& term) {
    return HashMix(shapes_(term.get()), variables_.Exact(term.get()).value_or(0));
  }

  /// The first binder of each shape. Its term is null once it has moved to `others_`.
  IdTable<> firsts_;
  IdTable<> others_;              ///< Keyed by the full hash.
  LeanVector<Entry> entries_;     ///< Those of both tables.
  LeanVector<ObjectRef> hashed_;  ///< Keeps terms alive, since the two hashers remember them by address.
  RememberingHasher<> shapes_;
  VariableHashes<> variables_;
};

}  // namespace reflir::detail::egraph
