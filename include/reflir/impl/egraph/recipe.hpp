// Adds the right side of a rule to an e-graph directly, without building a term for it. saturation.hpp uses this.
//
// A recipe is the right side as a list of moves in post-order. For `?a * (?b + ?c) => ?a * ?b + ?a * ?c` it is:
//
//     Move   0    1    2           3    4    5           6
//            ?a   ?b   Mul(0, 1)   ?a   ?c   Mul(3, 4)   Add(2, 5)
//
// Push stores the classes that one match has captured. Flush then runs each move for all stored matches, finding or
// inserting one e-node for each. The last move gives the result.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/egraph/matcher.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/rules/right_side.hpp>

namespace reflir::detail::egraph {

/// A recipe takes its operators from the first term that the rule builds. It stays empty if an operator could differ
/// from one match to the next, and the rule then always builds terms.
class Recipe {
 public:
  /// Compiles the right side. `example` is a term that was built from it.
  void Learn(Terms& graph, const RightSide& right, const ObjectRef& example) {
    if (!Follow(graph, right.root(), example)) moves_.clear();
  }

  [[nodiscard]] bool empty() const { return moves_.empty(); }

  [[nodiscard]] std::size_t size() const { return moves_.size(); }
  /// The number of matches that wait for Flush.
  [[nodiscard]] std::size_t pending() const { return matched_.size(); }

  /// The most matches that may wait. They are added together, so that the cache misses of their look-ups overlap.
  static constexpr std::size_t kBatch = 32;

  /// Stores the matcher's current match. Returns false, and stores nothing, if a capture is not a class or does not fit
  /// the field that the right side puts it in.
  REFLIR_INLINE bool Push(Terms& graph, const Matcher& matcher) {
    for (Move& move : moves_) {
      if (move.capture == nullptr) continue;
      const Id root = move.ids[matched_.size()] = matcher.ClassOf(*move.capture, move.held);
      if (root == kNone || !graph.Fits(graph.Find(root), move.needs)) return false;
    }
    matched_.push_back(matcher.node());
    return true;
  }

  /// Adds the right side for each stored match, and calls `join(matched, result)` with the two e-nodes. The result is
  /// kNone if the class of some subterm does not fit its field.
  template <class Join>
  void Flush(Terms& graph, const Join& join) {
    const std::size_t count = matched_.size();
    for (Move& move : moves_) {
      if (move.capture != nullptr) continue;
      const std::size_t arity = move.operands.size();
      roots_.resize(kBatch * arity);
      const auto roots = [&](std::size_t i) { return std::span(roots_.data() + i * arity, arity); };
      // Collects the operand classes and the hash for match i. False if an operand is missing or does not fit.
      const auto gather = [&](std::size_t i) {
        for (std::size_t k = 0; k < arity; ++k) {
          const Move& operand = moves_[move.operands[k]];
          if (operand.ids[i] == kNone || !graph.Fits(roots(i)[k] = graph.Find(operand.ids[i]), operand.needs))
            return false;
        }
        hashes_[i] = Classes::HashOf(move.op_id, roots(i));
        return true;
      };
      for (std::size_t i = 0; i < count; ++i) {
        move.ids[i] = gather(i) ? 0 : kNone;
        graph.PrefetchEntry(hashes_[i]);
      }
      for (std::size_t i = 0; i < count && graph.size() > kFitsCache; ++i) graph.PrefetchNode(hashes_[i]);
      const bool is_root = &move == &moves_.back();
      for (std::size_t i = 0; i < count; ++i) {
        const Id* found = move.ids[i] != kNone ? graph.Lookup(hashes_[i], move.op_id, roots(i)) : nullptr;
        // The `join` of an earlier match may have merged an operand's class, so look again before inserting.
        if (found == nullptr && is_root && move.ids[i] != kNone) [[unlikely]] {
          move.ids[i] = gather(i) ? 0 : kNone;
          if (move.ids[i] != kNone) found = graph.Lookup(hashes_[i], move.op_id, roots(i));
        }
        if (move.ids[i] != kNone)
          move.ids[i] = found != nullptr ? *found : graph.InsertWithoutTerm(move.op_id, roots(i), matched_[i], is_root);
        if (is_root) join(matched_[i], move.ids[i]);
      }
    }
    for (std::size_t i = 0; moves_.back().capture != nullptr && i < count; ++i) join(matched_[i], moves_.back().ids[i]);
    matched_.clear();
  }

 private:
  using Step = RightSide::Step;
  /// A graph with up to this many e-nodes is taken to fit in the cache, so its e-nodes are not prefetched.
  static constexpr Id kFitsCache = 200'000;

  /// Either a capture, or an operator whose operands are the results of earlier moves.
  struct Move {
    const PatternNode* capture = nullptr;
    std::uint32_t op_id = 0;
    TypeId needs = 0;            ///< The type of the field that receives the result.
    std::uint32_t held = kNone;  ///< The cache for Matcher::ClassOf.
    LeanVector<std::uint32_t> operands{};
    std::array<Id, kBatch> ids{};  ///< The result of this move for each stored match.
  };

  /// Whether this part of the right side is the same for each match: it has no capture and no fresh variable.
  static bool IsFixed(const Step& step) {
    return step.kind != Step::kCapture && step.kind != Step::kFresh && AllOf(step.parts, &IsFixed);
  }

  /// Whether the operator of a new node of this type depends neither on its operands nor on the matched node. A
  /// creator, effects, fields that carry over and variants could each make it differ.
  static bool IsPlain(const TypeInfo& type) {
    const TypeExtras* extras = ExtrasOf(type);
    const auto has_variant = [](const FieldInfo& field) { return HasVariant(*field.type); };
    return type.kind == NodeKind::kValue && (extras == nullptr || !extras->creator || extras->only_converts) &&
           (FeaturesOf(type) & (kMayBeImpure | kCarriesOver)) == 0 && !AnyOf(FieldsOf(type).stored(), has_variant);
  }

  /// Appends the moves for one node of the right side, where `node` is what the example has there. Returns false if the
  /// right side can have no recipe.
  bool Follow(Terms& graph, const Step& step, const ObjectRef& node) {
    if (step.kind == Step::kCapture) {
      moves_.push_back({.capture = step.node});
      return true;
    }
    const auto is_ignored = [](const Step& part) { return part.field->options.ignored; };
    if (step.kind != Step::kNode || !IsPlain(*step.type) || AnyOf(step.parts, is_ignored)) return false;
    LeanVector<ObjectRef> operands;
    Operator op(node, operands);
    if (op.is_opaque || op.binds) return false;
    const std::size_t first = open_.size();
    for (const Part* part = op.parts.data(); part != op.end(); part = part->next()) {
      const auto gives_it = [&](const Step& one) { return one.field->offset == part->field->offset; };
      const Step* given = FindLast(step.parts, gives_it);
      if (given == nullptr ? part->kind != Part::kValue : !Follow(graph, *given, *part, op, operands)) {
        return false;
      }
    }
    const std::uint32_t index = graph.Intern(std::move(op));
    moves_.push_back({.op_id = index, .operands = {open_.begin() + first, open_.end()}});
    open_.PopTo(first);
    return !graph.operators[index]->hides_effect;
  }

  /// Does the same for one part of a node's operator.
  bool Follow(Terms& graph, const Step& step, const Part& part, const Operator& op,
              const LeanVector<ObjectRef>& operands) {
    if (part.kind == Part::kValue) return IsFixed(step);
    if (part.kind == Part::kOperand) {
      if (!Follow(graph, step, operands[part.operand])) return false;
      moves_.back().needs = graph.TypeIdOf(*op.operand_types[part.operand]);
      open_.push_back(static_cast<std::uint32_t>(moves_.size() - 1));
      return true;
    }
    const Part* item = &part + 1;
    const auto follows = [&](const Step& one) {
      return item != part.next() && Follow(graph, one, *Exchange(item, item->next()), op, operands);
    };
    return step.kind == Step::kList && AllOf(step.parts, follows) && item == part.next();
  }

  LeanVector<Move> moves_;
  LeanVector<std::uint32_t> open_;  ///< During Learn: the moves whose user has no move yet.
  LeanVector<Id> matched_;          ///< The matched e-node of each stored match.
  LeanVector<Id> roots_;
  std::array<std::uint32_t, kBatch> hashes_{};
};

}  // namespace reflir::detail::egraph
