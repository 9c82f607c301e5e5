// Loop rotation and tail duplication. Both give some of the edges into a block their own copy of that block.
//
// A copy defines the values of its original again, as assignments (see body.hpp). Finish then restores SSA form with
// SsaBuilder, and tidies up with BlockCleaner. Rotation copies a loop's header for the edges that enter the loop:
//
//     Before                              After
//     ^entry: jump ^test                  ^entry: branch c, ^step, ^done
//     ^test:  branch c, ^step, ^done      ^step:  ...; branch c, ^step, ^done
//     ^step:  ...; jump ^test
//
// Here BlockCleaner has joined the copy of `^test` to `^entry`, and the original to `^step`.
#pragma once

#include <reflir/impl/flow/blocks.hpp>
#include <reflir/impl/flow/into_ssa.hpp>

namespace reflir::detail::flow {

/// One run of either pass. `max_size` is the most instructions that a block may have to be copied.
class Duplication {
 public:
  Duplication(Work& work, std::size_t max_size) : work_(work), cfg_(work.cfg()), loops_(cfg_), max_size_(max_size) {}

  /// Rotates each loop whose header is small and can leave the loop, unless the source of a back edge can leave it too.
  void RotateLoops() {
    LeanVector<std::pair<Id, LeanVector<Id>>> chosen;
    for (const Id header : LeanSpan<const Id>(loops_.tree.order).From(1)) {
      const auto exits = [&](Id block) {
        return AnyOf(cfg_.successors[block], [&](Id next) { return !loops_.Holds(header, next); });
      };
      const auto is_inside = [&](Id edge) { return loops_.Holds(header, work_.SourceOf(edge)); };
      LeanVector<Id> edges = work_.EdgesInto(header);
      if (!exits(header) || !MayCopy(header) ||
          AnyOf(edges, [&](Id edge) { return is_inside(edge) && exits(work_.SourceOf(edge)); }))
        continue;
      edges.EraseIf(is_inside);
      chosen.push_back({header, std::move(edges)});
    }
    for (const auto& [header, edges] : chosen) Copy(header, edges);
    Finish();
  }

  /// Gives each unconditional jump to a small block its own copy, but leaves one edge to the original. It skips loop
  /// headers, and blocks that are a single instruction without operands.
  void DuplicateTails() {
    const std::size_t known = work_.edges.size();
    for (const Id block : cfg_.order) {
      const Block& own = work_.blocks[block];
      const bool is_bare_exit =
          own.first == own.last && own.last != kNone && work_.instructions[own.last].operands.empty();
      if (own.label == kNone || loops_.of[block] == block || is_bare_exit || !MayCopy(block)) continue;
      LeanVector<Id> edges = work_.EdgesInto(block);
      Sort(edges);
      std::size_t left = edges.size();
      for (const Id edge : edges) {
        if (left > 1 && edge < known && work_.IsJump(work_.JumpOf(edge))) {
          Copy(block, {&edge, 1});
          --left;
        }
      }
    }
    Finish();
  }

 private:
  /// Whether the block is small enough, and has only instructions without inner scopes.
  [[nodiscard]] bool MayCopy(Id block) const {
    if (work_.SizeOf(block, max_size_) > max_size_) return false;
    for (const Id id : work_.InstructionsOf(block)) {
      if (!work_.instructions[id].is_plain()) return false;
    }
    return true;
  }

  /// Returns a fresh value that counts as a further definition of the same variable as `value`.
  Id NewAssignment(Id value) {
    const Id again = work_.assignments.push_back(work_.Fresh(value));
    work_.values[again].origin = work_.values[value].origin;
    return again;
  }

  /// Inserts a copy of the block, and redirects these edges to it.
  void Copy(Id block, LeanSpan<const Id> edges) {
    const Id copy = work_.InsertBlockLike(block, block);
    for (const Id i : IdsOf(work_.blocks[block].parameters))
      work_.AddParameter(copy, NewAssignment(work_.blocks[block].parameters[i]));
    for (const Id id : work_.InstructionsOf(block)) {
      Parts& parts = work_.PartsOf(id);
      for (const Id i : IdsOf(parts.results))
        parts.results[i] = work_.values[NewAssignment(work_.ResultsOf(id)[i])].node;
      work_.Insert(parts.Write(work_.instructions[id].node), copy, kNone);
    }
    for (const Id edge : edges) work_.Redirect(edge, copy, work_.ArgumentsOf(edge));
    has_copied_ = true;
  }

  void Finish() {
    if (!has_copied_) return;
    work_.ForgetEdges();
    work_.RemoveUnreached();
    SsaBuilder(work_).Run(false);
    BlockCleaner(work_).Run();
  }

  Work& work_;
  const Cfg& cfg_;
  const Loops loops_;
  std::size_t max_size_;
  bool has_copied_ = false;
};

}  // namespace reflir::detail::flow
