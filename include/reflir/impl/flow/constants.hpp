// Sparse conditional constant propagation, after Wegman and Zadeck.
//
// It is a sparse forward problem for solver.hpp. The fact of a value starts as "not arrived", may become one constant,
// and may end as "any value", so it changes at most twice. A branch on a constant takes only one of its edges:
//
//     ^entry:   %c = true; branch %c, ^a, ^b     Only the edge to ^a is taken, so ^b is never visited.
//     ^a:       %x = 1; jump ^end(%x)
//     ^b:       %y = 2; jump ^end(%y)
//     ^end(%p): return %p                        Only 1 arrives, so %p is that constant.
//
// Afterwards each constant value is defined by an instruction from the hook `constant`, each decided branch becomes a
// jump, and the unreachable blocks are erased.
#pragma once

#include <reflir/algo/equal.hpp>
#include <reflir/impl/flow/solver.hpp>
#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

class ConstantPropagation final : Cells {
 public:
  explicit ConstantPropagation(Work& work) : work_(work), constants_(kFirstOwn), has_arrived_{false, true} {}

  void Run() {
    Work::Needed(work_.hooks.fold, "fold");
    Work::Needed(work_.hooks.constant, "constant");
    const auto transfer = [&](Id id, Row from, Row to) { Transfer(id, from, to); };
    const auto along = [&](Id id, Row from, std::size_t successor) {
      return HasArrived(from) && Taken(id, from).value_or(successor) == successor;
    };
    const Problem problem{*this, false, true, 2};
    Solver solver(work_.cfg(), 0, problem, transfer, along);
    solver.Run();
    const LeanVector<Id> order = work_.cfg().order;
    const auto count = static_cast<Id>(work_.values.size());
    // The one edge that is taken, for each branch that is decided.
    LeanVector<Id> kept;
    for (const Id block : order) {
      if (!solver.is_reached[block] || work_.EdgesFrom(block).count < 2) continue;
      const Id last = work_.blocks[block].last;
      if (const std::optional<std::size_t> taken = Taken(last, solver.OperandsOf(last)))
        kept.push_back(work_.EdgesFrom(block).first + static_cast<Id>(*taken));
    }
    for (const Id value : Ids{0, count}) {
      if (constants_[kFirstOwn + value].defined()) Replace(value, constants_[kFirstOwn + value]);
    }
    // An instruction with several results is erased if all have been replaced. That holds even if its effects say that
    // it may fail, since `fold` has shown that it does not.
    for (const Id id : IdsOf(work_.instructions)) {
      const auto is_gone = [&](Id value) {
        return value < count && constants_[kFirstOwn + value].defined() && work_.values[value].use_count == 0;
      };
      if (work_.instructions[id].block != kNone && work_.instructions[id].results.count > 1 &&
          AllOf(work_.ResultsOf(id), is_gone))
        work_.Erase(id);
    }
    for (const Id edge : kept) work_.KeepOnly(edge);
    if (!kept.empty()) {
      work_.ForgetEdges();
      work_.RemoveUnreached();
    }
  }

 private:
  // The implementation of Cells. Once `has_arrived_` is set for a cell, `constants_` has its constant, or null for "any
  // value".

  void Resize(std::size_t count) override {
    constants_.resize(count);
    has_arrived_.resize(count);
  }
  void Copy(Cell to, Cell from) override {
    constants_[to] = constants_[from];
    has_arrived_[to] = has_arrived_[from];
  }
  bool Join(Cell to, Cell from) override {
    if (!has_arrived_[from]) return false;
    if (!has_arrived_[to]) {
      Copy(to, from);
      return true;
    }
    if (!constants_[to].defined() || StructuralEqual(constants_[to], constants_[from])) return false;
    constants_[to] = Any();
    return true;
  }

  [[nodiscard]] bool HasArrived(Row row) const {
    return !Contains(LeanSpan<const bool>(has_arrived_.data() + row.first, row.count), false);
  }
  [[nodiscard]] std::span<const Any> ConstantsIn(Row row) const { return {constants_.data() + row.first, row.count}; }

  void Transfer(Id id, Row from, Row to) {
    if (!HasArrived(from)) return;
    for (std::size_t i = 0; i < to.count; ++i) has_arrived_[to.first + i] = true;
    const Effects effects = work_.instructions[id].effects;
    if (effects.reads || effects.writes || effects.allocates || !work_.instructions[id].is_plain() ||
        !work_.IsComputation(id))
      return;
    if (from.count != 0 && !AnyOf(ConstantsIn(from), [](const Any& one) { return one.defined(); })) return;
    const bool is_copy = from.count == 1 && !effects.any() && work_.hooks.is_copy && work_.Ask(work_.hooks.is_copy, id);
    Any result = is_copy ? constants_[from.first] : work_.Ask(work_.hooks.fold, id, ConstantsIn(from));
    if (to.count == 1) return void(constants_[to.first] = std::move(result));
    if (!result.defined()) return;
    if (result.as<ArrayNode>() == nullptr || ItemsOf(result.object()).size() != to.count) {
      throw TypeError("for a ", work_.instructions[id].node->GetTypeKey(), " with ", to.count,
                      " results, `fold` must give an Array of as many");
    }
    for (std::size_t i = 0; i < to.count; ++i) constants_[to.first + i] = ItemsOf(result.object())[i];
  }

  /// Returns the index of the successor that a branch is known to take, if the hook `taken` can tell.
  std::optional<std::size_t> Taken(Id id, Row operands) {
    const std::size_t count = work_.instructions[id].edges.count;
    if (!work_.hooks.taken || count < 2 || !work_.IsPureBranch(id)) return std::nullopt;
    const std::optional<std::size_t> taken = work_.Ask(work_.hooks.taken, id, ConstantsIn(operands));
    if (taken && *taken >= count)
      throw IndexError("`taken` gave ", *taken, " for a terminator with ", count, " successors");
    return taken;
  }

  /// Makes the uses of a value read a constant. An instruction with one result is replaced, unless it has no operands
  /// and so is a constant already. Any other value keeps its definition, and its uses get a new variable.
  void Replace(Id value, const Any& constant) {
    const Value own = work_.values[value];
    const bool is_result = own.kind == Value::kResult;
    const bool is_alone = is_result && work_.instructions[own.owner].results.count == 1;
    if (is_alone ? work_.instructions[own.owner].operands.empty() : own.use_count == 0) return;
    const Id fresh = is_alone ? value : work_.Fresh(value);
    const ObjectRef made = work_.hooks.constant(work_.VariableOf(fresh), constant);
    if (!made.defined()) return;
    const Id block = work_.BlockOf(value);
    const Id before = is_result ? work_.instructions[own.owner].next : work_.blocks[block].first;
    if (is_alone) work_.Erase(own.owner);
    work_.InsertDefinition("constant", made, work_.values[fresh].node, block, before);
    work_.ReplaceUses(value, fresh);
  }

  Work& work_;
  LeanVector<Any> constants_;
  LeanVector<bool> has_arrived_;
};

}  // namespace reflir::detail::flow
