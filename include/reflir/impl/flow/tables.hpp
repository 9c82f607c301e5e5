// The tables of one function, and the questions that they answer. body.hpp fills and edits them, and has an example.
#pragma once

#include <cstdint>
#include <reflir/impl/flow/parts.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/impl/structure/stack.hpp>

namespace reflir::detail::flow {

using IdList = LeanVector<Id, InPool>;

/// A range of consecutive ids.
struct Ids {
  struct Iterator {
    Id id;
    Id operator*() const { return id; }
    void operator++() { ++id; }
    bool operator!=(Iterator other) const { return id != other.id; }
  };

  [[nodiscard]] Iterator begin() const { return {first}; }
  [[nodiscard]] Iterator end() const { return {first + count}; }
  [[nodiscard]] bool empty() const { return count == 0; }

  Id first = 0;
  Id count = 0;
};

/// The indices of a list, as far as it goes at the time of the call.
template <class List>
Ids IdsOf(const List& list) {
  return {0, static_cast<Id>(list.size())};
}

/// Iterates over the ids of a linked list. The loop's body may unlink the current item.
template <class Item>
struct Chain {
  struct Iterator {
    const Stack<Item>* items;
    Id id;
    Id next = id != kNone ? (*items)[id].next : kNone;

    Id operator*() const { return id; }
    void operator++() { *this = {items, next}; }
    bool operator!=(const Iterator& other) const { return id != other.id; }
  };

  [[nodiscard]] Iterator begin() const { return {items, first}; }
  [[nodiscard]] Iterator end() const { return {items, kNone}; }

  const Stack<Item>* items;
  Id first;
};

/// A variable, a label, or a constant that is the argument of a jump.
struct Value {
  /// How the value is defined. kOuter has no definition in this function, and kErased has lost its definition. A
  /// kParameter is defined by an instruction but is not a result, such as the counter of a loop with a region.
  enum Kind : std::uint8_t { kOuter, kErased, kResult, kParameter, kBlockParameter, kLabel };

  const Object* node;
  /// The value's own id, or for an assignment the id of the variable's first definition, which has the uses.
  Id origin;
  Kind kind = kOuter;
  Id owner = kNone;  ///< The instruction that defines the value, or the block for kBlockParameter and kLabel.
  Id first_use = kNone;
  std::uint32_t use_count = 0;

  /// Whether the value has a definition in this function.
  [[nodiscard]] bool is_local() const { return kind > kErased; }
};

struct Use {
  Id value;
  Id instruction;
  Id edge;  ///< The edge whose label or argument this is, or kNone for an operand.
  Id previous = kNone;
  Id next = kNone;
};

struct Edge {
  Id label;              ///< The use of the target's label. The arguments are uses too.
  bool takes_arguments;  ///< The terminator has a field for them. Some languages allow them only on a jump.
  IdList arguments{};
};

struct Instruction {
  const Object* node;  ///< The node as it was last read or written. It is out of date while `is_changed` is set.
  Ids operands{};      ///< A range of Body::uses.
  Ids results{};       ///< A range of Body::defined. The instruction's parameters follow it there.
  std::uint32_t parameters = 0;
  Ids edges{};
  Ids regions{};
  Id block = kNone;  ///< kNone once the instruction has been erased.
  Id previous = kNone;
  Id next = kNone;
  Effects effects{};     ///< The effects of its own nodes, without those of the instructions in its regions.
  bool is_deep = false;  ///< Part of it is too deep for PartWalk, and may hide binders.
  bool is_changed = false;

  /// Whether the instruction has no scope inside it, so that a copy needs new variables only for its results.
  [[nodiscard]] bool is_plain() const { return regions.empty() && parameters == 0 && !is_deep; }
};

/// A basic block. A region that is a plain list of instructions has one block, which has no node and no label.
struct Block {
  const Object* node = nullptr;
  Id label = kNone;
  IdList parameters{};
  Id first = kNone;
  Id last = kNone;
  Id region = kNone;  ///< kNone once the block has been erased.
  Id previous = kNone;
  Id next = kNone;
  bool is_changed = false;
};

struct Region {
  Id owner;  ///< The instruction that has this region, or kNone for region 0.
  const RegionKind* kind = nullptr;
  const Object* holder = nullptr;  ///< The node that had the field when it was read: the owner, or a node in it.
  Id first = kNone;
  Id last = kNone;
};

struct Tables {
  static constexpr Id kRoot = 0;  ///< The instruction that is the function itself.

  [[nodiscard]] Chain<Instruction> InstructionsOf(Id block) const { return {&instructions, blocks[block].first}; }
  [[nodiscard]] Chain<Block> BlocksOf(Id region) const { return {&blocks, regions[region].first}; }
  [[nodiscard]] Chain<Use> UsesOf(Id value) const { return {&uses, value != kNone ? values[value].first_use : kNone}; }
  [[nodiscard]] LeanSpan<const Id> ResultsOf(Id id) const {
    return {defined.data() + instructions[id].results.first, instructions[id].results.count};
  }
  [[nodiscard]] LeanSpan<const Id> ParametersOf(Id id) const {
    return {ResultsOf(id).end(), instructions[id].parameters};
  }
  /// The results of an instruction, followed by its parameters.
  [[nodiscard]] LeanSpan<const Id> DefinedBy(Id id) const { return {ResultsOf(id).begin(), ParametersOf(id).end()}; }
  [[nodiscard]] Ids EdgesFrom(Id block) const {
    return blocks[block].last != kNone ? instructions[blocks[block].last].edges : Ids();
  }
  [[nodiscard]] Id ValueAt(Id use) const { return uses[use].value; }
  /// The instruction that has this edge.
  [[nodiscard]] Id JumpOf(Id edge) const { return uses[edges[edge].label].instruction; }
  [[nodiscard]] Id SourceOf(Id edge) const { return instructions[JumpOf(edge)].block; }
  /// The block that an edge leads to, or kNone unless its label names a block of the same region.
  [[nodiscard]] Id TargetOf(Id edge) const {
    const Value& label = values[ValueAt(edges[edge].label)];
    return label.kind == Value::kLabel && blocks[label.owner].region == blocks[SourceOf(edge)].region ? label.owner
                                                                                                      : kNone;
  }
  /// The edges that lead to a block. The list is a copy, so the caller may change the edges while it iterates.
  [[nodiscard]] LeanVector<Id> EdgesInto(Id block) const {
    LeanVector<Id> found;
    for (const Id use : UsesOf(blocks[block].label)) {
      if (uses[use].edge != kNone) found.push_back(uses[use].edge);
    }
    return found;
  }
  /// The block in which a value is defined. That is block 0 for a value from outside the function.
  [[nodiscard]] Id BlockOf(Id id) const {
    const Value& value = values[id];
    return value.kind >= Value::kBlockParameter ? value.owner
                                                : (value.is_local() ? instructions[value.owner].block : 0);
  }
  [[nodiscard]] Id OwnerOf(Id block) const { return regions[blocks[block].region].owner; }
  [[nodiscard]] bool IsEntry(Id block) const { return blocks[block].previous == kNone; }
  /// Whether the instruction is an unconditional jump, and does nothing else.
  [[nodiscard]] bool IsJump(Id id) const {
    return instructions[id].edges.count == 1 && instructions[id].operands.empty() && IsPureBranch(id);
  }
  /// Whether the instruction only picks one of its successors: it has no results, effects or inner scopes.
  [[nodiscard]] bool IsPureBranch(Id id) const {
    const Instruction& own = instructions[id];
    return !own.edges.empty() && own.results.empty() && own.is_plain() && !own.effects.any();
  }
  /// Whether the instruction is there to give results, and is not a terminator. An instruction without results is
  /// assumed to have some other purpose.
  [[nodiscard]] bool IsComputation(Id id) const {
    const Instruction& own = instructions[id];
    return !own.results.empty() && own.edges.empty() && (own.next != kNone || blocks[own.block].label == kNone);
  }
  /// Whether the instruction may run wherever its operands are defined, and any number of times.
  [[nodiscard]] bool IsMovable(Id id) const {
    return IsComputation(id) && instructions[id].is_plain() && !instructions[id].effects.any();
  }

  /// Calls `visit(use)` for the operands of an instruction, and then for the arguments of its edges, but not their
  /// labels.
  template <class Visit>
  REFLIR_INLINE void ForEachUse(Id id, Visit visit) const {
    for (const Id use : instructions[id].operands) visit(use);
    for (const Id edge : instructions[id].edges) {
      for (const Id use : edges[edge].arguments) visit(use);
    }
  }

  /// Asks the processor for what an edit at this instruction reads, so that those cache misses overlap.
  void PrefetchAround(Id id) const {
    const Instruction& own = instructions[id];
    REFLIR_PREFETCH(&blocks[own.block]);
    REFLIR_PREFETCH(defined.data() + own.results.first);
    REFLIR_PREFETCH(uses.data() + own.operands.first);
    for (const Id neighbour : {own.previous, own.next}) {
      if (neighbour != kNone) REFLIR_PREFETCH(&instructions[neighbour].next);
    }
  }

  /// Returns an instruction and all those in its regions, at any depth. Each comes before those that it contains.
  [[nodiscard]] LeanVector<Id> Within(Id id) const {
    LeanVector<Id> all{id};
    for (std::size_t i = 0; i < all.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      for (const Id region : instructions[all[i]].regions) {
        for (const Id block : BlocksOf(region)) {
          for (const Id inner : InstructionsOf(block)) all.push_back(inner);
        }
      }
    }
    return all;
  }

  Stack<Value> values;
  Stack<Use> uses;
  Stack<Edge> edges;
  Stack<Id> defined;  ///< The results and parameters of all instructions. Each instruction has one range.
  Stack<Instruction> instructions;
  Stack<Block> blocks;
  Stack<Region> regions;
  /// The values that define a variable again, and so are not their own origin.
  LeanVector<Id> assignments;
};

}  // namespace reflir::detail::flow
