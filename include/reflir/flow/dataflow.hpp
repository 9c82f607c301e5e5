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

/// Whether facts flow with the program or against it.
enum class Direction : std::uint8_t { kForward, kBackward };

/// The facts of an analysis.
template <std::equality_comparable T>
struct Lattice {
  /// What holds where nothing has arrived yet.
  T bottom{};
  /// What holds if either may. `known` is what held so far, so this can widen.
  std::function<T(const T& known, const T& other)> join{};
  /// A fact that changes more often than this does not settle, which is a LimitError that names its place.
  std::size_t max_changes = 10'000;
};

/// One fact for each point of the program. An instruction with regions is one step.
template <class T, class Instruction = Object>
struct DenseAnalysis {
  Lattice<T> lattice{};
  Direction direction = Direction::kForward;
  /// At the entry, or backwards at each exit.
  T boundary{};
  /// Turns the fact before an instruction into that after it, or backwards the other way.
  std::function<void(const Ref<Instruction>& instruction, T& fact)> transfer{};
  /// Optional. It may change the fact on the way to a successor, and says false if that is not taken.
  std::function<bool(const Ref<Instruction>& terminator, std::size_t successor, T& fact)> along{};
};

/// One fact for each value, also in inner regions. Arguments and parameters of blocks are joined for you.
template <class T, class Instruction = Object>
struct SparseAnalysis {
  Lattice<T> lattice{};
  Direction direction = Direction::kForward;
  /// Forwards, of the values that no instruction computes and no jump gives, such as the function's parameters.
  T boundary{};
  /// From the facts of the operands to those of the results, or backwards the other way. `to` starts at the bottom.
  std::function<void(const Ref<Instruction>& instruction, std::span<const T> from, std::span<T> to)> transfer{};
  /// Optional, and only forwards. A block that no edge may lead to is not looked at.
  std::function<bool(const Ref<Instruction>& terminator, std::span<const T> operands, std::size_t successor)>
      may_take{};
};

namespace detail::flow {

using Cell = std::uint32_t;

/// The facts, by number. A Join says whether it changed the first.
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

/// Facts side by side.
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

/// Returns for each block whether it is reached. For a dense problem, both rows are its one fact.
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

/// The solution of a DenseAnalysis. A block may be given by its label.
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

  /// Before its first instruction and after its last, whatever the direction.
  [[nodiscard]] const T& AtStart(const ObjectRef& block) const { return solution_.facts[CellOf(block)]; }
  [[nodiscard]] const T& AtEnd(const ObjectRef& block) const { return solution_.facts[CellOf(block) + 1]; }
  /// If not, its facts are the bottom.
  [[nodiscard]] bool Reaches(const ObjectRef& block) const {
    return solution_.is_reached[NumberOfBlock(solution_.flow, block)];
  }

 private:
  [[nodiscard]] std::size_t CellOf(const ObjectRef& block) const {
    return detail::flow::Cells::kFirstOwn + 2 * std::size_t{NumberOfBlock(solution_.flow, block)};
  }

  detail::flow::Solution<T> solution_;
};

/// The solution of a SparseAnalysis. A variable that is assigned more than once has the join of all its definitions.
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

  /// Throws a KeyError for a value that the function neither defines nor uses.
  [[nodiscard]] const T& Of(const ObjectRef& value) const {
    return solution_.facts[detail::flow::Cells::kFirstOwn + NumberOfValue(solution_.flow, value)];
  }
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
