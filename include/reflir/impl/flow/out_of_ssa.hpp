// SSA destruction: replaces the parameters of blocks by assignments, with as few copies as it can.
//
// There are two steps. Coalescing gives an argument and its parameter the same variable, unless they interfere, which
// means that both are live at some point. The values that share a variable form a class in a union-find, and each class
// keeps its live ranges over a linear numbering of the instructions. Then each edge gets copies for the arguments that
// were not coalesced. Those form a parallel copy, which AddCopies puts in a sequence.
//
// Both examples are jumps back to the block `^loop(i, a, b)`:
//
//     Before                             After                                 Why
//     j = i - 1; jump ^loop(j, a, b)     i = i - 1; jump ^loop                 `i` dies where `j` is defined.
//     jump ^loop(i, b, a)                t = a; a = b; b = t; jump ^loop       `a` and `b` interfere, and their copies
//                                                                              form a cycle.
//
// An edge of a conditional branch is split, so that its copies run on that edge alone. A constant is computed again
// (rematerialised) in place of a copy.
#pragma once

#include <map>
#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

class SsaDestroyer {
 public:
  explicit SsaDestroyer(Work& work) : work_(work), cfg_(work.cfg()), search_(cfg_), classes_(work.values.size()) {}

  void Run() {
    LeanVector<Pair> pairs = Pairs();
    if (pairs.empty()) return;
    Number();
    // Pairs in inner loops are coalesced first. At the same depth constants come last, since computing one again is as
    // cheap as a copy.
    Sort(pairs,
         [](const Pair& a, const Pair& b) { return a.weight != b.weight ? a.weight > b.weight : a.use < b.use; });
    for (const Pair& pair : pairs) Coalesce(pair.parameter, work_.ValueAt(pair.use));
    for (const Id value : IdsOf(classes_)) {
      if (classes_[value].parent != kNone && Find(value) != value) work_.Rename(value, work_.values[Find(value)].node);
    }
    for (const Id block : cfg_.order) {
      if (work_.IsEntry(block) || work_.blocks[block].parameters.empty()) continue;
      for (const Id edge : work_.EdgesInto(block)) AddCopies(edge, block);
    }
    // The parameters are erased only now. Otherwise a copy would take over the value of an erased parameter, which
    // later edges may still pass as an argument.
    for (const Id block : cfg_.order)
      work_.EraseParametersIf(block, [&](Id /*value*/) { return !work_.IsEntry(block); });
    for (const Id value : rematerialized_) {
      if (work_.values[value].is_local() && work_.values[value].use_count == 0 && !classes_[value].is_coalesced)
        work_.Erase(work_.values[value].owner);
    }
  }

 private:
  /// A candidate for coalescing: a parameter, and the use that is its argument on one edge.
  struct Pair {
    Id parameter;
    Id use;
    std::size_t weight;
  };
  /// Live ranges, as a map from the start of each to its exclusive end. Instruction number i reads its operands at 2i
  /// and writes its results at 2i + 1.
  using Ranges = std::map<Id, Id>;
  /// An entry of the union-find over values. The root has the live ranges of the whole class.
  struct Class {
    Id parent = kNone;  ///< kNone until ClassOf has computed the value's ranges.
    bool is_coalesced = false;
    Box<Ranges> ranges{};
  };

  /// Whether the value is the only result of a pure instruction without operands.
  [[nodiscard]] bool IsConstant(Id value) const {
    const Value& own = work_.values[value];
    return own.kind == Value::kResult && work_.instructions[own.owner].operands.empty() &&
           work_.instructions[own.owner].results.count == 1 && work_.IsMovable(own.owner);
  }

  LeanVector<Pair> Pairs() {
    const Loops loops(cfg_);
    LeanVector<Pair> pairs;
    for (const Id block : cfg_.order) {
      for (const Id edge : work_.EdgesFrom(block)) {
        const Id target = work_.TargetOf(edge);
        const LeanVector<Id>& parameters = work_.blocks[target].parameters;
        if (!parameters.empty() && !work_.regions[work_.blocks[block].region].kind->allows_assignment) {
          throw TypeError("it needs regions that are declared as kAssignedRegion");
        }
        const std::size_t depth = std::min(loops.DepthOf(block), loops.DepthOf(target));
        for (const Id i : IdsOf(parameters)) {
          const Id use = work_.edges[edge].arguments[i];
          pairs.push_back({parameters[i], use, 2 * depth + (IsConstant(work_.ValueAt(use)) ? 0 : 1)});
        }
      }
    }
    return pairs;
  }

  /// Numbers the instructions in reverse post-order. Each block gets one more number at its start, for its parameters.
  void Number() {
    positions_.resize(work_.instructions.size());
    starts_.resize(cfg_.count);
    Id next = 0;
    for (const Id block : cfg_.order) {
      starts_[block] = 2 * next++;
      for (const Id id : work_.InstructionsOf(block)) positions_[id] = 2 * next++;
    }
    ends_.resize(cfg_.count, 0);
  }

  Id Find(Id value) {
    while (classes_[value].parent != value) value = classes_[value].parent = classes_[classes_[value].parent].parent;
    return value;
  }

  /// Returns the root of a value's class. On first use it computes the value's live ranges.
  Id ClassOf(Id value) {
    if (classes_[value].parent != kNone) return Find(value);
    const Id home = work_.BlockOf(value);
    const Id birth =
        work_.values[value].kind == Value::kResult ? positions_[work_.values[value].owner] + 1 : starts_[home];
    touched_.clear();
    const auto extend = [&](Id block, Id end) {
      if (ends_[block] == 0) touched_.push_back(block);
      ends_[block] = std::max(ends_[block], end);
    };
    extend(home, birth + 1);
    search_.Kill(value, home);
    for (const Id use : work_.UsesOf(value)) {
      const Id user = cfg_.AtLevel(work_.uses[use].instruction, cfg_.levels[home]);
      const Id block = work_.instructions[user].block;
      extend(block, positions_[user] + (work_.uses[use].edge != kNone ? 2 : 1));
      if (block != home)
        search_.From(
            value, block, [](Id /*in*/) {}, [&](Id out) { extend(out, positions_[work_.blocks[out].last] + 2); });
    }
    Sort(touched_, [&](Id a, Id b) { return starts_[a] < starts_[b]; });
    Ranges& ranges = *(classes_[value].ranges = Box(new Ranges()));
    for (const Id block : touched_) {
      const auto [start, end] = std::pair(block == home ? birth : starts_[block], Exchange(ends_[block], 0));
      (!ranges.empty() && ranges.rbegin()->second == start ? ranges.rbegin()->second : ranges[start]) = end;
    }
    return classes_[value].parent = value;
  }

  /// Merges the classes of a parameter and an argument, unless their live ranges overlap.
  void Coalesce(Id parameter, Id argument) {
    const Value::Kind kind = work_.values[argument].kind;
    if (kind != Value::kResult && kind != Value::kBlockParameter) return;
    if (work_.blocks[work_.BlockOf(argument)].region != work_.blocks[work_.BlockOf(parameter)].region) return;
    Id large = ClassOf(parameter), small = ClassOf(argument);
    if (large == small) return;
    if (classes_[large].ranges->size() < classes_[small].ranges->size()) std::swap(large, small);
    Ranges& all = *classes_[large].ranges;
    for (const auto& [start, end] : *classes_[small].ranges) {
      const auto after = all.lower_bound(end);
      if (after != all.begin() && std::prev(after)->second > start) return;
    }
    all.merge(*classes_[small].ranges);
    classes_[small].parent = large;
    classes_[small].is_coalesced = classes_[large].is_coalesced = true;
  }

  /// Inserts the copies for one edge. They must act as if they all ran at once, so a copy waits until no other still
  /// reads its destination. A cycle of copies is broken by saving one variable in a new one.
  void AddCopies(Id edge, Id target) {
    struct Copy {
      const Object* to;
      const Object* from;
      Id value;
    };
    LeanVector<Copy> copies, constants;
    // For each variable: how many waiting copies read it, and the index plus one of the copy that writes it.
    PointerMap<Id> readers, writer;
    const LeanVector<Id> arguments = work_.ArgumentsOf(edge);
    for (const Id i : IdsOf(arguments)) {
      const Copy copy{work_.values[work_.blocks[target].parameters[i]].node, work_.values[arguments[i]].node,
                      arguments[i]};
      if (copy.to == copy.from) continue;
      if (IsConstant(copy.value)) {
        constants.push_back(copy);
      } else {
        ++readers[copies.push_back(copy).from];
        writer[copy.to] = static_cast<Id>(copies.size());
      }
    }
    if (copies.empty() && constants.empty()) return;
    const Id before = JumpAlong(edge, target, arguments);
    const Id block = work_.instructions[before].block;
    const auto put = [&](const Object* to, const Object* from) {
      work_.InsertDefinition("copy", Work::Needed(work_.hooks.copy, "copy")(Share(to), Share(from)), to, block, before);
    };
    PointerMap<const Object*> saved;
    // Emits copy i if nothing still reads its destination. That may free its source, whose own copy then follows.
    const auto drain = [&](Id i) {
      while (i != kNone && copies[i].to != nullptr && readers[copies[i].to] == 0) {
        const Object* const from = copies[i].from;
        put(Exchange(copies[i].to, nullptr), saved[from] != nullptr ? saved[from] : from);
        i = --readers[from] == 0 ? writer[from] - 1 : kNone;
      }
    };
    for (const Id i : IdsOf(copies)) drain(i);
    for (const Id i : IdsOf(copies)) {
      if (copies[i].to == nullptr) continue;
      put(saved[copies[i].to] = work_.FreshNode(copies[i].value), copies[i].to);
      readers[copies[i].to] = 0;
      drain(i);
    }
    for (const Copy& copy : constants) {
      const Id definition = work_.values[rematerialized_.push_back(copy.value)].owner;
      Parts& parts = work_.PartsOf(definition);
      parts.results[0] = copy.to;
      work_.Insert(parts.Write(work_.instructions[definition].node), block, before);
    }
  }

  /// Returns an unconditional jump that runs only when this edge is taken. If the edge's terminator is not one, the
  /// edge is split by a new block.
  Id JumpAlong(Id edge, Id target, LeanSpan<const Id> arguments) {
    return work_.IsJump(work_.JumpOf(edge)) ? work_.JumpOf(edge) : work_.SplitEdge(edge, target, arguments);
  }

  Work& work_;
  const Cfg& cfg_;
  LiveSearch search_;
  LeanVector<Class> classes_;          ///< Indexed by value.
  LeanVector<Id> positions_, starts_;  ///< The position of each instruction, and of the start of each block.
  /// Scratch lists of ClassOf: where the value's range ends in each block, and the blocks in which it has a range.
  LeanVector<Id> ends_, touched_;
  LeanVector<Id> rematerialized_;  ///< The constants that were computed again, whose originals may now be unused.
};

}  // namespace reflir::detail::flow
