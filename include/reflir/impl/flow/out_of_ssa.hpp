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

/// An allocator over the pool of nodes, in which blocks that are taken in turn lie together.
template <class T>
struct PoolAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.

  PoolAllocator() = default;
  template <class Other>
  PoolAllocator(PoolAllocator<Other> /*other*/) {}
  static T* allocate(std::size_t count) { return static_cast<T*>(Allocate(count * sizeof(T), alignof(T))); }
  static void deallocate(T* block, std::size_t count) { Deallocate(block, count * sizeof(T), alignof(T)); }
  bool operator==(const PoolAllocator&) const = default;
};

class SsaDestroyer {
 public:
  explicit SsaDestroyer(Work& work) : work_(work), cfg_(work.cfg()), search_(cfg_), classes_(work.values.size()) {}

  void Run() {
    LeanVector<Pair> pairs = Pairs();
    if (pairs.empty()) return;
    Number();
    // All live ranges are found while the pairs are still in the order of the tables, which they then read in turn.
    pairs.EraseIf([&](const Pair& pair) { return !MayCoalesce(pair); });
    for (const Pair& pair : pairs) {
      AddClass(pair.parameter);
      AddClass(pair.argument);
    }
    // Pairs in inner loops are coalesced first. At the same depth constants come last, since computing one again is as
    // cheap as a copy.
    Sort(pairs,
         [](const Pair& a, const Pair& b) { return a.weight != b.weight ? a.weight > b.weight : a.use < b.use; });
    for (const Pair& pair : pairs) Coalesce(Find(pair.parameter), Find(pair.argument));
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
  /// A candidate for coalescing: a parameter, and its argument on one edge.
  struct Pair {
    Id parameter;
    Id argument;
    Id use;
    Id weight;
  };
  /// Live ranges, as a map from the start of each to its exclusive end. Instruction number i reads its operands at 2i
  /// and writes its results at 2i + 1.
  using Ranges = std::map<Id, Id, std::less<>, PoolAllocator<std::pair<const Id, Id>>>;
  /// An entry of the union-find over values. The root has the live ranges of the whole class.
  struct Class {
    Id parent = kNone;  ///< kNone until AddClass has computed the value's ranges.
    bool is_coalesced = false;
    Id ranges = kNone;  ///< An index in ranges_.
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
        const IdList& parameters = work_.blocks[target].parameters;
        if (!parameters.empty() && !work_.regions[work_.blocks[block].region].kind->allows_assignment) {
          throw TypeError("it needs regions that are declared as kAssignedRegion");
        }
        const auto depth = static_cast<Id>(std::min(loops.DepthOf(block), loops.DepthOf(target)));
        for (const Id i : IdsOf(parameters)) {
          const Id use = work_.edges[edge].arguments[i], argument = work_.ValueAt(use);
          pairs.push_back({parameters[i], argument, use, 2 * depth + (IsConstant(argument) ? 0 : 1)});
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

  [[nodiscard]] bool MayCoalesce(const Pair& pair) const {
    const Value::Kind kind = work_.values[pair.argument].kind;
    return (kind == Value::kResult || kind == Value::kBlockParameter) &&
           work_.blocks[work_.BlockOf(pair.argument)].region == work_.blocks[work_.BlockOf(pair.parameter)].region;
  }

  /// Gives the value a class of its own, with its live ranges, unless it has one.
  void AddClass(Id value) {
    if (classes_[value].parent != kNone) return;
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
    classes_[value].ranges = static_cast<Id>(ranges_.size());
    Ranges& ranges = ranges_.Emplace();
    for (const Id block : touched_) {
      Join(ranges, block == home ? birth : starts_[block], Exchange(ends_[block], 0));
    }
    classes_[value].parent = value;
  }

  Ranges& RangesOf(Id root) { return ranges_[classes_[root].ranges]; }

  /// Adds a range that overlaps none of the others, and joins it with those that it touches. A variable that is live in
  /// most of a function then has few ranges, however many values it is made of.
  static void Join(Ranges& ranges, Id start, Id end) {
    auto after = ranges.lower_bound(end);
    if (after != ranges.end() && after->first == end) {
      end = after->second;
      after = ranges.erase(after);
    }
    if (after != ranges.begin() && std::prev(after)->second == start) return void(std::prev(after)->second = end);
    ranges.emplace_hint(after, start, end);
  }

  /// Merges the classes with these roots, unless their live ranges overlap.
  void Coalesce(Id large, Id small) {
    if (large == small) return;
    if (RangesOf(large).size() < RangesOf(small).size()) std::swap(large, small);
    Ranges& all = RangesOf(large);
    for (const auto& [start, end] : RangesOf(small)) {
      const auto after = all.lower_bound(end);
      if (after != all.begin() && std::prev(after)->second > start) return;
    }
    for (const auto& [start, end] : Exchange(RangesOf(small), {})) Join(all, start, end);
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
  LeanVector<Class> classes_;  ///< Indexed by value.
  Stack<Ranges> ranges_;
  LeanVector<Id> positions_, starts_;  ///< The position of each instruction, and of the start of each block.
  /// Scratch lists of AddClass: where the value's range ends in each block, and the blocks in which it has a range.
  LeanVector<Id> ends_, touched_;
  LeanVector<Id> rematerialized_;  ///< The constants that were computed again, whose originals may now be unused.
};

}  // namespace reflir::detail::flow
