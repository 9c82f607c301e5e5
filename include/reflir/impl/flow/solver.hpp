// The worklist solver behind all dataflow analyses, dense or sparse, forwards or backwards.
//
// A *fact* is a value of the analysis's lattice. The *bottom* is the fact where nothing has arrived, and the *boundary*
// is the fact at the entry, or at each exit when going backwards. The callback `transfer` applies an instruction, and
// `along` says whether an edge may be taken.
//
// The solver does not know the type of a fact. Facts are numbered cells, which it copies and joins through Cells:
//
//     Problem   Items of the worklist   Cells after the bottom and the boundary
//     Dense     Blocks                  Two for each block: the facts at its start and at its end
//     Sparse    Instructions            One for each value. An assignment shares the cell of its origin.
//
// Scratch cells follow those, to pass rows of facts to the callbacks.
//
// Items are ranked in reverse post-order, or in the opposite order for a backward problem. The solver sweeps over the
// queued items by rank. A change queues the items that depend on it: for this sweep if they are still ahead, and
// otherwise for the next. Here is a dense forward problem on the loop in cfg.hpp:
//
//     Sweep   Visits              What happens
//     1       entry, test, step   The back edge from `step` changes the fact at the start of `test`.
//     2       test, step          `step` is visited only if its fact changes too.
//     1       done                The back edge has brought nothing new, so the first sweep goes on.
//
// Where no back edge spans the gap between two blocks, the items on one side are settled before the sweep goes on. So
// in a row of loops each is finished while it is in the cache, and those after it start from its final facts.
//
// Going forwards, a block is not visited until an edge into it is taken, so `along` can rule out branches. That is what
// makes the constant propagation of constants.hpp conditional.
#pragma once

#include <algorithm>
#include <functional>
#include <reflir/flow/dataflow.hpp>
#include <reflir/impl/flow/checks.hpp>
#include <reflir/impl/node/interrupt.hpp>

namespace reflir::detail::flow {

/// One run of an analysis. The facts are left in the Cells of the Problem.
class Solver {
 public:
  /// Computes the facts `to` from the facts `from`, in the direction of the analysis.
  using Transfer = Callback<void(Id instruction, Row from, Row to)>;
  /// Returns whether the edge to a successor may be taken. In a dense problem it may also change the fact.
  using Along = Callback<bool(Id terminator, Row from, std::size_t successor)>;

  /// A dense problem is solved for `region` alone, and a sparse one for all regions.
  Solver(const Cfg& cfg, Id region, const Problem& problem, Transfer transfer, Along along)
      : is_reached(cfg.count),
        body_(cfg.body),
        cfg_(cfg),
        problem_(problem),
        cells_(problem.cells),
        transfer_(transfer),
        along_(along) {
    ListItems(region);
    ranks_.resize(problem.is_dense ? cfg.count : body_.instructions.size(), kNone);
    for (const Id rank : IdsOf(items_)) ranks_[items_[rank]] = rank;
    is_queued_.resize(items_.size());
    scratch_ = Cells::kFirstOwn + static_cast<Cell>(problem.is_dense ? 2 * cfg.count : body_.values.size());
    changes_.resize(scratch_);
    is_read_.resize(scratch_);
    cells_.Resize(size_ = scratch_ + 1);
  }

  void Run() {
    if (items_.empty()) return;
    if (!problem_.is_forward) {
      for (const Id block : cfg_.order) Reach(block);
    } else if (problem_.is_dense) {
      cells_.Copy(StartOf(items_[0]), Cells::kBoundary);
      Reach(items_[0]);
    } else {
      for (const Id value : IdsOf(body_.values)) {
        if (!body_.values[value].is_local()) cells_.Copy(CellOf(value), Cells::kBoundary);
      }
      Reach(0);
    }
    for (; frontier_ < items_.size(); ++frontier_) {
      Visit(position_ = frontier_);
      if (is_cut_[frontier_ + 1]) Settle();
    }
  }

  /// Copies the facts of an instruction's operands to the scratch cells, or sets those to the bottom in a backward
  /// problem. It leaves room for the facts of the results after them.
  Row OperandsOf(Id id) {
    const Instruction& own = body_.instructions[id];
    if (const std::size_t size = std::size_t{scratch_} + own.operands.count + own.results.count; size > size_)
      cells_.Resize(size_ = size);
    for (const Id i : Ids{0, own.operands.count})
      cells_.Copy(scratch_ + i, problem_.is_forward ? Read(body_.ValueAt(own.operands.first + i)) : Cells::kBottom);
    return {scratch_, own.operands.count};
  }

  LeanVector<bool> is_reached;

 private:
  [[nodiscard]] Cell CellOf(Id value) const { return Cells::kFirstOwn + body_.values[value].origin; }
  /// Returns the cell of a value that a user is about to read.
  Cell Read(Id value) {
    is_read_[CellOf(value)] = true;
    return CellOf(value);
  }
  static Cell StartOf(Id block) { return Cells::kFirstOwn + 2 * block; }
  static Cell EndOf(Id block) { return StartOf(block) + 1; }

  /// Fills items_ and is_cut_.
  void ListItems(Id region) {
    LeanVector<Id> places(cfg_.count), cuts;
    for (const Id place : IdsOf(cfg_.order)) places[cfg_.order[place]] = place;
    Id last_source = 0;  // The latest place from which an edge leads to a block that has been listed.
    for (const Id block : cfg_.order) {
      if (places[block] > last_source) cuts.push_back(static_cast<Id>(items_.size()));
      for (const Id source : cfg_.predecessors[block]) last_source = std::max(last_source, places[source]);
      if (problem_.is_dense && body_.blocks[block].region == region) items_.push_back(block);
      for (const Id id : Chain<Instruction>{&body_.instructions, problem_.is_dense ? kNone : body_.blocks[block].first})
        items_.push_back(id);
    }
    if (!problem_.is_forward) Reverse(items_.begin(), items_.end());
    is_cut_.resize(items_.size() + 1);
    for (const Id cut : cuts) is_cut_[problem_.is_forward ? cut : items_.size() - cut] = true;
    is_cut_.back() = true;
  }

  /// Sweeps again over the items up to frontier_, until none of them is queued. The few that are wait in a heap.
  void Settle() {
    while (!later_.empty() || !now_.empty()) {
      if (now_.empty()) {
        now_.swap(later_);
        std::make_heap(now_.begin(), now_.end(), std::greater<>());
      }
      std::pop_heap(now_.begin(), now_.end(), std::greater<>());
      Visit(position_ = now_.Pop());
    }
  }

  void Visit(Id rank) {
    if (!Exchange(is_queued_[rank], false)) return;
    if (++steps_ % 4096 == 0) CheckInterrupt();
    problem_.is_dense ? VisitBlock(items_[rank]) : VisitInstruction(items_[rank]);
  }

  /// Queues an item: for the next sweep if this one has passed it, and otherwise for this sweep.
  void Enqueue(Id item) {
    const Id rank = ranks_[item];
    if (rank == kNone || Exchange(is_queued_[rank], true)) return;
    if (steps_ != 0 && rank <= position_) return void(later_.push_back(rank));
    if (steps_ != 0 && rank <= frontier_) {
      now_.push_back(rank);
      std::push_heap(now_.begin(), now_.end(), std::greater<>());
    }
  }

  /// Marks a block as reachable. The first time, it queues the block or its instructions.
  void Reach(Id block) {
    if (Exchange(is_reached[block], true)) return;
    if (problem_.is_dense) return Enqueue(block);
    for (const Id id : body_.InstructionsOf(block)) Enqueue(id);
  }

  /// Joins one cell into another, and returns whether that has changed. Throws a LimitError after `max_changes`.
  bool Join(Cell to, Cell from) {
    if (!cells_.Join(to, from)) return false;
    if (++changes_[to] <= problem_.max_changes) return true;
    const Id own = to - Cells::kFirstOwn;
    throw LimitError(
        "the analysis does not settle: its fact ",
        problem_.is_dense ? "at " + NameOfBlock(body_, body_.blocks[own / 2].label) : "of " + NameOf(body_, own),
        " has changed more than max_changes = ", problem_.max_changes, " times; let the join widen");
  }

  /// The dense step: carries the fact through the block's instructions, and joins it into the neighbouring blocks.
  void VisitBlock(Id block) {
    const bool is_forward = problem_.is_forward;
    const Cell from = is_forward ? StartOf(block) : EndOf(block), to = from ^ 1;
    if (!is_forward && body_.EdgesFrom(block).empty()) cells_.Copy(from, Cells::kBoundary);
    cells_.Copy(to, from);
    for (Id id = is_forward ? body_.blocks[block].first : body_.blocks[block].last; id != kNone;) {
      const Instruction& own = body_.instructions[id];
      transfer_(id, {to, 1}, {to, 1});
      id = is_forward ? own.next : own.previous;
    }
    const auto along = [&](Id edge, Id next) {
      const Instruction& jump = body_.instructions[body_.JumpOf(edge)];
      cells_.Copy(scratch_, to);
      if (ranks_[next] == kNone || !along_(body_.JumpOf(edge), {scratch_, 1}, edge - jump.edges.first)) return;
      if (Join(is_forward ? StartOf(next) : EndOf(next), scratch_)) Enqueue(next);
      Reach(next);
    };
    for (const Id edge : is_forward ? body_.EdgesFrom(block) : Ids()) along(edge, body_.TargetOf(edge));
    for (const Id edge : is_forward ? LeanVector<Id>() : body_.EdgesInto(block)) along(edge, body_.SourceOf(edge));
  }

  /// The sparse step: runs the transfer function, and passes facts between the arguments of each edge and the
  /// parameters of its target.
  void VisitInstruction(Id id) {
    const Instruction& own = body_.instructions[id];
    const LeanSpan<const Id> results = body_.ResultsOf(id);
    const Row operands = OperandsOf(id), outputs{scratch_ + own.operands.count, results.size()};
    const bool is_forward = problem_.is_forward;
    for (const Id i : IdsOf(results)) cells_.Copy(outputs.first + i, is_forward ? Cells::kBottom : CellOf(results[i]));
    if (id != Body::kRoot && (is_forward ? outputs : operands).count != 0) {
      transfer_(id, is_forward ? operands : outputs, is_forward ? outputs : operands);
    }
    if (is_forward) {
      for (const Id i : IdsOf(results)) Propagate(results[i], id != Body::kRoot ? outputs.first + i : Cells::kBoundary);
      for (const Id value : body_.ParametersOf(id)) Propagate(value, Cells::kBoundary);
      for (const Id region : own.regions) Enter(body_.regions[region].first);
    } else {
      for (const Id i : Ids{0, own.operands.count})
        Propagate(body_.ValueAt(own.operands.first + i), operands.first + i);
    }
    for (const Id edge : own.edges) {
      if (is_forward && !along_(id, operands, edge - own.edges.first)) continue;
      const IdList& parameters = body_.blocks[body_.TargetOf(edge)].parameters;
      for (const Id i : IdsOf(parameters)) {
        const Id argument = body_.ValueAt(body_.edges[edge].arguments[i]);
        is_forward ? Propagate(parameters[i], Read(argument)) : Propagate(argument, CellOf(parameters[i]));
      }
      Reach(body_.TargetOf(edge));
    }
  }

  /// Reaches the entry of a region, whose parameters get the boundary fact.
  void Enter(Id entry) {
    if (entry == kNone) return;
    for (const Id value : body_.blocks[entry].parameters) Propagate(value, Cells::kBoundary);
    Reach(entry);
  }

  /// Joins a fact into that of a value. If that changes, it queues the value's users, or backwards its definitions.
  void Propagate(Id given, Cell fact) {
    const Id value = body_.values[given].origin;
    if (!Join(CellOf(value), fact)) return;
    if (problem_.is_forward) {
      // A user that has not read the old fact needs no new visit. So the first fact of most values queues nothing.
      for (const Id use : body_.UsesOf(Exchange(is_read_[CellOf(value)], false) ? value : kNone)) {
        const Id user = body_.uses[use].instruction;
        if (is_reached[body_.instructions[user].block]) Enqueue(user);
      }
      return;
    }
    EnqueueDefinition(value);
    for (const Id other : assignments_[value]) EnqueueDefinition(other);
  }

  /// Queues the instruction that defines a value, or for a block's parameter the jumps that pass it.
  void EnqueueDefinition(Id value) {
    const Value& own = body_.values[value];
    if (own.kind == Value::kResult) Enqueue(own.owner);
    for (const Id use : body_.UsesOf(own.kind == Value::kBlockParameter ? body_.blocks[own.owner].label : kNone))
      Enqueue(body_.uses[use].instruction);
  }

  const Body& body_;
  const Cfg& cfg_;
  const Problem& problem_;
  Cells& cells_;
  Transfer transfer_;
  Along along_;
  /// For a backward problem, the assignments of each origin.
  const Adjacency assignments_{problem_.is_forward ? 0 : body_.values.size(), [&](auto add) {
                                 for (const Id value : body_.assignments) {
                                   if (!problem_.is_forward) add(body_.values[value].origin, value);
                                 }
                               }};
  LeanVector<Id> items_, ranks_;     ///< The item of each rank, and the rank of each item or kNone.
  LeanVector<bool> is_queued_;       ///< Indexed by rank.
  LeanVector<bool> is_cut_;          ///< For each rank, whether no back edge spans the gap before it.
  LeanVector<Id> now_, later_;       ///< The queued ranks: a min-heap for this sweep, and a list for the next.
  LeanVector<bool> is_read_;         ///< For each cell, whether a user has read it since it last changed.
  LeanVector<std::size_t> changes_;  ///< How often each cell has changed.
  Id position_ = 0;                  ///< The rank that is being visited.
  Id frontier_ = 0;                  ///< The rank that the first sweep has reached.
  std::size_t steps_ = 0;
  Cell scratch_ = 0;      ///< The first scratch cell.
  std::size_t size_ = 0;  ///< The number of cells.
};

}  // namespace reflir::detail::flow
