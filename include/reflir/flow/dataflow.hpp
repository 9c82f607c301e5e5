// Dataflow analyses over a lattice of your own.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/flow/control_flow.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <span>
#include <utility>

namespace reflir {

/// Whether facts flow in the order of execution, or against it.
enum class Direction : std::uint8_t { kForward, kBackward };

/// The facts of an analysis, and how they combine where paths meet.
template <std::equality_comparable T>
struct Lattice {
  /// The fact at a point that nothing has reached yet.
  T bottom{};
  /// Combines two facts, either of which may hold. `known` is the fact so far, so the function can widen.
  std::function<T(const T& known, const T& other)> join{};
  /// If one fact changes more often than this, the analysis throws a LimitError that names its block or value.
  std::size_t max_changes = 10'000;
};

/// Describes an analysis with one fact for each point of the program. An instruction with regions counts as one step.
/// DenseFacts solves it.
template <class T, class Instruction = Object>
struct DenseAnalysis {
  Lattice<T> lattice{};
  Direction direction = Direction::kForward;
  /// The fact at the entry, or in a backward analysis at each exit.
  T boundary{};
  /// Changes the fact before an instruction into the fact after it, or the reverse in a backward analysis.
  std::function<void(const Ref<Instruction>& instruction, T& fact)> transfer{};
  /// Optional. It is called for each edge, and may change the fact that flows along it. It returns false if the edge
  /// cannot be taken.
  std::function<bool(const Ref<Instruction>& terminator, std::size_t successor, T& fact)> along{};
};

/// Describes an analysis with one fact for each value, including those in inner regions. The solver itself passes facts
/// between the arguments of jumps and the parameters of blocks. SparseFacts solves it.
template <class T, class Instruction = Object>
struct SparseAnalysis {
  Lattice<T> lattice{};
  Direction direction = Direction::kForward;
  /// In a forward analysis, the fact of each value that no instruction computes and no jump passes, such as a parameter
  /// of the function.
  T boundary{};
  /// Computes the facts of the results from those of the operands, or the reverse in a backward analysis. Each fact in
  /// `to` starts as the bottom.
  std::function<void(const Ref<Instruction>& instruction, std::span<const T> from, std::span<T> to)> transfer{};
  /// Optional, and used only in a forward analysis. It returns whether the terminator may go to this successor. A block
  /// that no such edge leads to is not visited.
  std::function<bool(const Ref<Instruction>& terminator, std::span<const T> operands, std::size_t successor)>
      may_take{};
};

namespace detail::flow {

using Cell = std::uint32_t;

/// The facts of an analysis as numbered cells, so that the solver need not know their type. Join returns whether it has
/// changed `to`. The solver's own cells start at kFirstOwn.
class Cells {
 public:
  virtual void Resize(std::size_t count) = 0;
  virtual void Copy(Cell to, Cell from) = 0;
  virtual bool Join(Cell to, Cell from) = 0;

  static constexpr Cell kBottom = 0, kBoundary = 1, kFirstOwn = 2;

 protected:
  ~Cells() = default;
};

template <class T>
class CellsOf final : public Cells {
 public:
  CellsOf(const Lattice<T>& lattice, const T& boundary) : facts{lattice.bottom, boundary}, lattice_(lattice) {
    if (!lattice.join) throw ValueError("a Lattice needs a join");
  }

  void Resize(std::size_t count) override { facts.resize(count, lattice_.bottom); }
  void Copy(Cell to, Cell from) override { facts[to] = facts[from]; }
  bool Join(Cell to, Cell from) override {
    T joined = lattice_.join(facts[to], facts[from]);
    if (joined == facts[to]) return false;
    facts[to] = std::move(joined);
    return true;
  }

  LeanVector<T> facts;

 private:
  const Lattice<T>& lattice_;
};

/// A range of consecutive cells.
struct Row {
  Cell first;
  std::size_t count;
};

struct Problem {
  Cells& cells;
  bool is_dense;
  bool is_forward;
  std::size_t max_changes;
};

/// Runs the solver, and returns for each block whether it was reached. For a dense problem, `from` and `to` are the
/// same single cell.
REFLIR_API LeanVector<bool> Solve(const AnyControlFlow& flow, const Problem& problem,
                                  Callback<void(const ObjectRef& instruction, Row from, Row to)> transfer,
                                  Callback<bool(const ObjectRef& terminator, Row from, std::size_t successor)> along);
REFLIR_API Cell NumberOfBlock(const AnyControlFlow& flow, const ObjectRef& block);
REFLIR_API Cell NumberOfValue(const AnyControlFlow& flow, const ObjectRef& value);

template <class T>
struct Solution {
  AnyControlFlow flow;
  LeanVector<T> facts{};
  LeanVector<bool> is_reached{};

  template <class Analysis>
  void Run(const Analysis& analysis, bool is_dense, auto transfer, auto along) {
    if (!analysis.transfer) throw ValueError("an analysis needs a transfer function");
    CellsOf<T> cells(analysis.lattice, analysis.boundary);
    const auto row = [&](Row own) { return std::span(cells.facts.data() + own.first, own.count); };
    is_reached = Solve(
        flow, {cells, is_dense, analysis.direction == Direction::kForward, analysis.lattice.max_changes},
        [&](const ObjectRef& node, Row from, Row to) { transfer(node, row(from), row(to)); },
        [&](const ObjectRef& node, Row from, std::size_t i) { return along(node, row(from), i); });
    facts = std::move(cells.facts);
  }
};

}  // namespace detail::flow

/// Solves a DenseAnalysis, and holds the result. A member that takes a block also accepts its label.
///
///     const DenseAnalysis<bool, Instruction> may_have_read{
///         .lattice = {.bottom = false, .join = std::logical_or<>()},
///         .transfer = [](const Ref<Instruction>& one, bool& fact) { fact = fact || one->op == Op::kRead; }};
///     const DenseFacts facts(ControlFlow<Block>(function), may_have_read);
///     const bool has_read = facts.AtEnd(block);
template <class T>
class DenseFacts {
 public:
  template <class Block, class Instruction>
  DenseFacts(const ControlFlow<Block>& flow, const DenseAnalysis<T, Instruction>& analysis) : solution_{flow.erased()} {
    solution_.Run(
        analysis, true,
        [&](const ObjectRef& node, std::span<T> /*from*/, std::span<T> to) {
          analysis.transfer(Downcast<Instruction>(node), to[0]);
        },
        [&](const ObjectRef& node, std::span<T> fact, std::size_t i) {
          return !analysis.along || analysis.along(Downcast<Instruction>(node), i, fact[0]);
        });
  }

  /// The fact before a block's first instruction, and the fact after its last, whichever way the analysis runs.
  [[nodiscard]] const T& AtStart(const ObjectRef& block) const { return solution_.facts[CellOf(block)]; }
  [[nodiscard]] const T& AtEnd(const ObjectRef& block) const { return solution_.facts[CellOf(block) + 1]; }
  /// Whether the analysis reached the block. If it did not, the block's facts are the bottom.
  [[nodiscard]] bool Reaches(const ObjectRef& block) const {
    return solution_.is_reached[NumberOfBlock(solution_.flow, block)];
  }

 private:
  [[nodiscard]] std::size_t CellOf(const ObjectRef& block) const {
    return detail::flow::Cells::kFirstOwn + 2 * std::size_t{NumberOfBlock(solution_.flow, block)};
  }

  detail::flow::Solution<T> solution_;
};

/// Solves a SparseAnalysis, and holds the result. A variable that is assigned more than once has the join of the facts
/// of all its definitions.
///
///     const SparseAnalysis<bool, Instruction> from_input{
///         .lattice = {.bottom = false, .join = std::logical_or<>()},
///         .transfer = [](const Ref<Instruction>& one, std::span<const bool> operands, std::span<bool> results) {
///           results[0] = one->op == Op::kRead || std::ranges::count(operands, true) != 0;
///         }};
///     const SparseFacts facts(ControlFlow<Block>(function), from_input);
///     const bool depends_on_input = facts.Of(value);
template <class T>
class SparseFacts {
 public:
  template <class Block, class Instruction>
  SparseFacts(const ControlFlow<Block>& flow, const SparseAnalysis<T, Instruction>& analysis)
      : solution_{flow.erased()} {
    solution_.Run(
        analysis, false,
        [&](const ObjectRef& node, std::span<T> from, std::span<T> to) {
          analysis.transfer(Downcast<Instruction>(node), from, to);
        },
        [&](const ObjectRef& node, std::span<T> from, std::size_t i) {
          return !analysis.may_take || analysis.may_take(Downcast<Instruction>(node), from, i);
        });
  }

  /// Returns the fact of a value. Throws a KeyError if the function neither defines nor uses the value.
  [[nodiscard]] const T& Of(const ObjectRef& value) const {
    return solution_.facts[detail::flow::Cells::kFirstOwn + NumberOfValue(solution_.flow, value)];
  }
  /// Whether the analysis reached the block.
  [[nodiscard]] bool Reaches(const ObjectRef& block) const {
    return solution_.is_reached[NumberOfBlock(solution_.flow, block)];
  }

 private:
  detail::flow::Solution<T> solution_;
};

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/dataflow.ipp>
#endif
