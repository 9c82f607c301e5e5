// Keeps the smallest term of each class that is in scope wherever the class is used.
//
// The user's code sees this term for a capture, and binders are merged when these terms are alpha-equivalent.
//
// A term is better than another if its free scoped variables (see variables.hpp) are a strict subset of the other's. If
// the two sets are equal, the term with fewer nodes as a tree is better. So `0` is better than `v - v` for a scoped
// `v`, and `v` is better than `v * 1`. A class is used only where the variables of one of its terms are bound, so its
// best term is in scope at each use. The exception is a class that has `u - u` and `v - v` but no `0`, and extraction
// checks for that.
//
// Update is incremental, and works like Dijkstra's algorithm. When the class of `v - v` gains `0`, its users are
// evaluated again. Each user that is now better than the best of its own class is queued as an offer, and the offers
// are taken smallest first, which may improve further users.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/egraph/variables.hpp>
#include <utility>

namespace reflir::detail::egraph {

class Smallest {
  using Set = Variables::Set;

 public:
  Smallest(Terms& graph, Variables& variables) : graph_(graph), variables_(variables) {}

  /// Catches up with the graph, which must be rebuilt. It touches the users of each class whose term changes, so that
  /// rules see them again.
  void Update() {
    const bool has_first_binder = !Exchange(has_binders_, !graph_.binders.empty()) && has_binders_;
    if (variables_.Update() || has_first_binder || !Exchange(is_consistent_, false)) Reset();
    is_consistent_ = false;
    const auto old_size = static_cast<Id>(best_.size());
    best_.resize(graph_.size(), kNone);
    is_offered_.resize(graph_.size());
    for (; merged_ < graph_.merged.size(); ++merged_) {
      const Id other = graph_.merged[merged_];
      if (other >= old_size) continue;
      const Id root = graph_.Find(other);
      if (best_[other] != kNone && IsBetter(records_[best_[other]], root)) best_[root] = best_[other];
      woken_.push_back(root);
    }
    for (Id id = old_size; id < graph_.size(); ++id) graph_.Find(id) == id ? Take(id, Evaluate(id)) : Offer(id);
    Sort(woken_);
    std::for_each(woken_.begin(), std::unique(woken_.begin(), woken_.end()), [&](Id root) { Wake(root); });
    woken_.clear();
    for (std::size_t steps = 1; !offers_.empty(); ++steps) {
      if (steps % 4096 == 0) CheckInterrupt();
      const Id id = PopHeap(offers_, Ascending()).second;
      is_offered_[id] = false;
      if (const Record record = Evaluate(id); IsBetter(record, graph_.Find(id))) {
        Take(id, record);
        Wake(graph_.Find(id));
      }
    }
    is_consistent_ = true;
  }

  /// Merges the binders that have become alpha-equivalent. The largest go first, since hashing a binder also hashes
  /// those inside it.
  void MergeBinders() {
    LeanVector<std::pair<double, Id>> order;
    for (const Id id : stale_binders_) {
      if (!graph_.nodes[id].is_dead) order.push_back({-Evaluate(id).size, id});
    }
    Sort(order);
    order.erase(std::unique(order.begin(), order.end()), order.end());
    LeanVector<ObjectRef> terms;
    for (const auto& [size, id] : order) terms.push_back(TermOf(RecordOf(id)));
    for (std::size_t i = 0; i < order.size(); ++i) graph_.MergeAlphaEquivalent(terms[i], order[i].second);
    stale_binders_.clear();
  }

  /// Returns the best term of a class, as of the last Update.
  ObjectRef TermOfClass(Id root) { return TermOf(best_[root]); }

  /// Whether the e-node needs only scoped variables that the best term of its class needs too. If so, it is valid
  /// wherever the class is used.
  bool IsInScope(Id id) {
    return (!has_binders_ && !variables_.scopes_all) ||
           variables_.IsWithin(FreeIn(id), records_[best_[graph_.Find(id)]].free);
  }

 private:
  /// Describes a term: an e-node, and a record for each operand. A record never changes and refers only to older ones,
  /// so its term is finite.
  struct Record {
    Id id;
    Set free;     ///< The free scoped variables of the term.
    double size;  ///< Its number of nodes as a tree, which can be exponential.
    /// Breaks ties. It leaves out which bound variables appear, so alpha-equivalent binders choose alike.
    std::uint32_t hash;
    std::uint32_t first_operand = 0;  ///< An index into `operands_`.
    ObjectRef term{};                 ///< Null until TermOf builds it.
  };

  void Reset() {
    best_.clear();
    records_.clear();
    operands_.clear();
    woken_.clear();
    stale_binders_.clear();
    offers_ = {};
    is_offered_.clear();
  }

  Set FreeIn(Id id) {
    return variables_.FreeIn(id, [&](Id root) { return records_[best_[root]].free; });
  }

  /// Describes the term that has this e-node over the best terms of its operands. The record is not stored.
  Record Evaluate(Id id) {
    const InternedOperator& op = graph_.OperatorOf(id);
    Record record{id, FreeIn(id), 1, 0};
    std::uint64_t hash = op.binds || (op.is_opaque && record.free != 0) ? ~op.type_id : graph_.nodes[id].op_id;
    for (const Id root : graph_.ClassesIn(id)) {
      record.size += records_[best_[root]].size;
      hash = HashMix(hash, records_[best_[root]].hash);
    }
    record.hash = static_cast<std::uint32_t>(hash);
    return record;
  }

  bool IsBetter(const Record& offer, Id root) {
    const Record& best = records_[best_[root]];
    if (!variables_.IsWithin(offer.free, best.free)) return false;
    if (!variables_.IsWithin(best.free, offer.free)) return true;
    // Ties are broken by hash only in a graph with binders. Above 1e15 they are not, since sizes are then rounded and a
    // term may seem as large as its own operand.
    if (offer.size != best.size || !has_binders_ || offer.size > 1e15) return offer.size < best.size;
    return offer.id == best.id ? offer.hash != best.hash : offer.hash < best.hash;
  }

  /// Stores a record from Evaluate, and returns its index.
  std::uint32_t Keep(Record record) {
    record.first_operand = static_cast<std::uint32_t>(operands_.size());
    for (const Id root : graph_.ClassesIn(record.id)) operands_.push_back(best_[root]);
    records_.push_back(std::move(record));
    return static_cast<std::uint32_t>(records_.size() - 1);
  }

  /// Returns a stored record for this e-node over the best terms of its operands.
  std::uint32_t RecordOf(Id id) {
    const Record& best = records_[best_[graph_.Find(id)]];
    const std::uint32_t* operand = &operands_[best.first_operand];
    const bool is_best =
        best.id == id && AllOf(graph_.ClassesIn(id), [&](Id root) { return *operand++ == best_[root]; });
    return is_best ? best_[graph_.Find(id)] : Keep(Evaluate(id));
  }

  /// Makes the record the best of the e-node's class.
  void Take(Id id, const Record& record) {
    if (best_[graph_.Find(id)] == kNone) NoteBinder(id);
    best_[graph_.Find(id)] = Keep(record);
  }

  void NoteBinder(Id id) {
    if (graph_.OperatorOf(id).binds && !graph_.nodes[id].is_impure) stale_binders_.push_back(id);
  }

  /// Queues the e-node if it may improve its class.
  void Offer(Id id) {
    constexpr std::uint32_t kWide = 8;
    if (graph_.nodes[id].is_dead || is_offered_[id]) return;
    NoteBinder(id);
    // An e-node with many operands is queued once, unevaluated, behind all that is smaller than its class. Otherwise it
    // would be evaluated again for each operand that improves.
    const bool is_wide = graph_.nodes[id].arity > kWide;
    const Record record = is_wide ? records_[best_[graph_.Find(id)]] : Evaluate(id);
    if (is_wide || IsBetter(record, graph_.Find(id))) {
      PushHeap(offers_, std::pair<double, Id>(record.size, id), Ascending());
      is_offered_[id] = is_wide;
    }
  }

  /// Touches and offers the users of a class whose best term may have changed.
  void Wake(Id root) {
    graph_.ForEachUse(root, [&](Id user) {
      graph_.Touch(user);
      Offer(user);
    });
  }

  /// Builds the term of a record. An e-node whose operands are unchanged gives the very term that it already has.
  ObjectRef TermOf(std::uint32_t root) {
    for (LeanVector<std::uint32_t> pending{root}; !records_[root].term.defined();) {
      const std::uint32_t at = pending.back();
      const Id id = records_[at].id;
      LeanVector<ObjectRef> parts;
      bool is_as_given = graph_.origins[id].is_exact;
      for (std::uint32_t i = 0; i < graph_.nodes[id].arity && !records_[at].term.defined(); ++i) {
        const std::uint32_t operand = operands_[records_[at].first_operand + i];
        if (!parts.push_back(records_[operand].term).defined()) pending.push_back(operand);
        const Id given = graph_.GivenTo(id)[i];
        is_as_given = is_as_given && graph_.origins[given].has_term && parts.back().same_as(graph_.Term(given));
      }
      if (pending.back() != at) continue;
      pending.pop_back();
      if (records_[at].term.defined()) continue;
      const bool stays = is_as_given || graph_.nodes[id].is_impure;
      const ObjectRef term = stays ? graph_.Term(id) : graph_.With(id, parts);
      if (!stays) graph_.Remember(term, id);
      records_[at].term = term;
    }
    return records_[root].term;
  }

  Terms& graph_;
  Variables& variables_;
  Stack<Record> records_;
  Stack<std::uint32_t> operands_;             ///< The operands of the records, as indices into `records_`.
  Stack<std::uint32_t> best_;                 ///< The best record of each class.
  LeanVector<std::pair<double, Id>> offers_;  ///< A heap, by size.
  LeanVector<bool> is_offered_;               ///< For each e-node with many operands, whether it is in `offers_`.
  LeanVector<Id> woken_;          ///< The classes that have absorbed another, whose users are yet to be offered.
  LeanVector<Id> stale_binders_;  ///< The binders whose terms may have changed since MergeBinders.
  std::size_t merged_ = 0;        ///< How many entries of Classes::merged have been read.
  bool has_binders_ = false;
  bool is_consistent_ = true;  ///< False during an Update, and after one that has thrown.
};

}  // namespace reflir::detail::egraph
