// SSA construction, by the algorithm of Cytron et al. A pass that copies blocks also uses it, to restore SSA form.
//
// Here a variable is an origin together with its assignments (see body.hpp), and a phi is a block parameter that merges
// its definitions. There are three steps:
//
//     PlacePhis      Proposes a phi at each block in the iterated dominance frontier of a variable's definitions. A
//                    variable that no block uses before defining it gets none (semi-pruned SSA).
//     The walk       Goes down the dominator tree with the current definition of each variable, and points each use at
//                    it. It also notes which definition each edge would pass to each phi.
//     KeepLivePhis   Turns the phis that are used, directly or through other phis, into parameters and arguments.
//
// Last, each assignment gets a variable node of its own. In this example, the frontier of `^then` is `^end`:
//
//     Before                                   After
//     ^entry: x = 1; branch ^then, ^end        ^entry: x = 1; branch ^then, ^end(x)
//     ^then:  x = 2; jump ^end                 ^then:  x1 = 2; jump ^end(x1)
//     ^end:   return x                         ^end(x2): return x2
//
// Where no definition reaches a use or an edge, the hook `undefined` makes one at the start of the region.
#pragma once

#include <reflir/impl/flow/work.hpp>

namespace reflir::detail::flow {

/// Gives each use of a variable the definition that reaches it.
class SsaBuilder {
 public:
  explicit SsaBuilder(Work& work) : work_(work), cfg_(work.cfg()), count_(static_cast<Id>(work.values.size())) {}

  /// Converts the variables that have assignments, or that are used though their first definition was erased. With
  /// `looks_at_all`, it also converts a variable whose only definition does not dominate its uses.
  void Run(bool looks_at_all) {
    is_variable_.resize(count_);
    work_.assignments.EraseIf([&](Id value) { return !work_.values[value].is_local(); });
    for (const Id value : work_.assignments) is_variable_[work_.values[value].origin] = true;
    if (looks_at_all) ForEachUndominated(cfg_, [&](Id use) { is_variable_[work_.ValueAt(use)] = true; });
    for (const Id value : IdsOf(is_variable_)) {
      if (work_.values[value].kind == Value::kErased && work_.values[value].use_count != 0) is_variable_[value] = true;
    }
    if (!Contains(is_variable_, true)) return;
    regions_.resize(count_, kNone);
    PlacePhis();
    current_.resize(count_, kNone);
    undefined_.resize(count_, kNone);
    cfg_.Walk(*this);
    KeepLivePhis();
    for (const Id value : Exchange(work_.assignments, {})) {
      Value& own = work_.values[value];
      if (own.node == work_.values[Exchange(own.origin, value)].node) work_.Rename(value, work_.FreshNode(value));
    }
  }

  // For Cfg::Walk.

  void Enter(Id block) {
    marks_.push_back(shadowed_.size());
    for (const Id phi : phis_at_[block]) Define(phis_[phi].variable, count_ + phi);
    DefineAll(work_.blocks[block].parameters);
  }
  void Before(Id id) {
    for (const Id use : work_.instructions[id].operands) Resolve(use);
  }
  void After(Id id) {
    DefineAll(work_.ResultsOf(id));
    for (const Id edge : work_.instructions[id].edges) {
      for (const Id use : work_.edges[edge].arguments) Resolve(use);
      for (const Id phi : phis_at_[work_.TargetOf(edge)])
        incoming_.push_back({edge, phi, current_[phis_[phi].variable]});
    }
  }
  void Leave(Id /*block*/) {
    for (const std::size_t mark = marks_.Pop(); shadowed_.size() > mark; shadowed_.pop_back())
      current_[shadowed_.back().first] = shadowed_.back().second;
  }

 private:
  /// A parameter that a block may need. The value of phi number i is `count_` + i.
  struct Phi {
    Id variable;
    Id block;
  };
  /// The value that an edge would pass to a phi. It is kNone if no definition reaches the edge.
  struct Incoming {
    Id edge;
    Id phi;
    Id value;
  };

  /// Returns the origin of a value if that is being converted, and otherwise kNone.
  [[nodiscard]] Id VariableOf(Id value) const {
    return value < count_ && is_variable_[work_.values[value].origin] ? work_.values[value].origin : kNone;
  }

  void PlacePhis() {
    LeanVector<std::pair<Id, Id>> definitions;
    LeanVector<Id> last_block(count_, kNone);
    LeanVector<bool> crosses(count_);  // Whether some block uses the variable before defining it.
    for (const Id block : cfg_.order) {
      const auto define = [&](LeanSpan<const Id> values, Id region) {
        for (const Id value : values) {
          const Id variable = VariableOf(value);
          if (variable == kNone) continue;
          if (const Id known = Exchange(regions_[variable], region);
              region == kNone || (known != kNone && known != region))
            ThrowAcross(variable);
          if (Exchange(last_block[variable], block) != block) definitions.push_back({variable, block});
        }
      };
      define(work_.blocks[block].parameters, work_.blocks[block].region);
      for (const Id id : work_.InstructionsOf(block)) {
        work_.ForEachUse(id, [&](Id use) {
          if (const Id variable = VariableOf(work_.ValueAt(use)); variable != kNone && last_block[variable] != block)
            crosses[variable] = true;
        });
        define(work_.ParametersOf(id), kNone);
        define(work_.ResultsOf(id), work_.blocks[block].region);
      }
    }
    const Adjacency blocks_of(count_, [&](auto add) {
      for (const auto& [variable, block] : definitions) add(variable, block);
    });
    const Adjacency frontiers = cfg_.Frontiers();
    LeanVector<Id> last_variable(cfg_.count, kNone), pending;
    for (const Id variable : IdsOf(crosses)) {
      if (!crosses[variable]) continue;
      for (pending.Append(blocks_of[variable].begin(), blocks_of[variable].end()); !pending.empty();) {
        for (const Id block : frontiers[pending.Pop()]) {
          if (Exchange(last_variable[block], variable) == variable) continue;
          phis_.push_back({variable, pending.push_back(block)});
          work_.NewValue(work_.values[variable].node);
        }
      }
    }
    phis_at_ = Adjacency(cfg_.count, [&](auto add) {
      for (const Id phi : IdsOf(phis_)) add(phis_[phi].block, phi);
    });
  }

  [[noreturn]] REFLIR_COLD void ThrowAcross(Id variable) const {
    throw ValueError(NameOf(work_, variable),
                     " is defined or used outside the one region that may assign it; a parameter that is assigned "
                     "belongs to the entry block");
  }

  /// Makes `value` the current definition of the variable, until the walk leaves the block.
  void Define(Id variable, Id value) { shadowed_.push_back({variable, Exchange(current_[variable], value)}); }
  void DefineAll(LeanSpan<const Id> values) {
    for (const Id value : values) {
      if (const Id variable = VariableOf(value); variable != kNone) Define(variable, value);
    }
  }

  /// Points a use at the current definition of its variable.
  void Resolve(Id use) {
    const Id variable = VariableOf(work_.ValueAt(use));
    if (variable == kNone) return;
    const Id user = work_.instructions[work_.uses[use].instruction].block;
    if (regions_[variable] == kNone) regions_[variable] = 1;
    if (current_[variable] == kNone && !cfg_.tree.IsAncestor(work_.regions[regions_[variable]].first, user))
      ThrowAcross(variable);
    work_.SetUse(use, current_[variable] != kNone ? current_[variable] : Undefined(variable));
  }

  /// Returns the value that stands for the variable where it has no definition. It is made on first use.
  Id Undefined(Id variable) {
    if (undefined_[variable] != kNone) return undefined_[variable];
    const Id value = work_.Fresh(variable);
    const Id entry = work_.regions[regions_[variable]].first;
    if (!work_.hooks.undefined) {
      throw TypeError(NameOf(work_, variable),
                      " may be read before it is assigned; if that is intended, the pass needs the function "
                      "`undefined` of the InstructionSet");
    }
    const ObjectRef made = work_.hooks.undefined(work_.VariableOf(value));
    work_.InsertDefinition("undefined", made, work_.values[value].node, entry, work_.blocks[entry].first);
    return undefined_[variable] = value;
  }

  void KeepLivePhis() {
    const Adjacency sources(phis_.size(), [&](auto add) {
      for (const Incoming& one : incoming_) {
        if (one.value != kNone && one.value >= count_) add(one.phi, one.value - count_);
      }
    });
    LeanVector<bool> is_live(phis_.size());
    LeanVector<Id> pending;
    for (const Id used : IdsOf(phis_)) {
      if (work_.values[count_ + used].use_count != 0) pending.push_back(used);
      while (!pending.empty()) {
        if (const Id phi = pending.Pop(); !Exchange(is_live[phi], true))
          pending.Append(sources[phi].begin(), sources[phi].end());
      }
    }
    for (const Id phi : IdsOf(phis_)) {
      if (!is_live[phi]) continue;
      work_.AddParameter(phis_[phi].block, count_ + phi);
      work_.Rename(count_ + phi, work_.FreshNode(count_ + phi));
    }
    for (const auto& [edge, phi, value] : incoming_) {
      if (is_live[phi]) work_.AddArgument(edge, value != kNone ? value : Undefined(phis_[phi].variable));
    }
  }

  Work& work_;
  const Cfg& cfg_;
  Id count_;  ///< The number of values at the start. The next four lists are indexed by those values.
  LeanVector<bool> is_variable_;
  /// For each variable: the region that defines it, its current definition in the walk, and the result of Undefined.
  LeanVector<Id> regions_, current_, undefined_;
  LeanVector<Phi> phis_;
  Adjacency phis_at_;  ///< The phis of each block.
  Stack<Incoming> incoming_;
  Stack<std::pair<Id, Id>> shadowed_;  ///< The undo log of `current_`: a variable and its earlier definition.
  Stack<std::size_t> marks_;           ///< The size of `shadowed_` at the start of each open block.
};

}  // namespace reflir::detail::flow
