// Grouping the chosen calls of a graph into as few functions as it can have without a cycle.
//
// A path that leaves the chosen calls and comes back must end in another function than it began in. So give each step
// a *round*: the largest number of times that a path to it has left the chosen calls. The chosen steps of one round
// become one function, a *part*. With Relu and Add chosen:
//
//     a = Relu(x)      round 0    part_0
//     b = Erf(a)       round 1    stays: the path has left the chosen calls
//     c = Add(a, b)    round 1    part_1
//     d = Relu(x)      round 0    part_0
//
// No fewer parts will do, because the path to the last round passes through one part for each round. The bodies of a
// branch or a loop that was not chosen are partitioned in the same way.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <reflir/graph/node.hpp>
#include <reflir/impl/tensor/ir/known_value.hpp>
#include <reflir/impl/tensor/model/bodies.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

inline constexpr std::uint32_t kNotChosen = UINT32_MAX;

/// For each step, kNotChosen or its *leader*: the step whose part it must be in. That is the step itself, or the root
/// of a match that holds the step and all its users.
using Leaders = std::vector<std::uint32_t>;

/// Partitions one function or one body.
class Partitioner {
 public:
  /// What the functions and bodies of a module have in common.
  struct Shared {
    std::function<Leaders(const std::shared_ptr<const GraphIndex>&)> choose;
    /// The parts are called "<stem>_0" and so on, and have these attributes.
    String stem;
    Map<String, Any> attrs;
    std::size_t min_calls;
    DefaultedInputs defaults;
    /// The module's functions, to which the parts are added.
    Map<String, Function> functions;
    /// False if a shape that seems known may follow from the default of an input.
    bool folds_shapes;
    std::size_t next_number = 0;
  };

  /// `depth` is the nesting depth: 0 for a function of the module, 1 for a body directly inside it, and so on.
  Partitioner(Shared& shared, std::shared_ptr<const GraphIndex> index, std::size_t depth = 0)
      : shared_(&shared),
        index_(std::move(index)),
        depth_(depth),
        leaders_(shared.choose(index_)),
        outer_(*index_),
        inner_(*index_),
        rounds_(leaders_.size()) {}

  /// The function, with calls of the parts.
  Function Run() {
    DropConditional();
    std::vector<Round> rounds = Rounds();
    for (Round& round : rounds) {
      if (round.chosen.size() < shared_->min_calls) Dissolve(round);
    }
    const auto read = [&](ValueId id) { return outer_[id]; };
    for (const Round& round : rounds) {
      for (const std::uint32_t position : round.others) {
        const GraphIndex::Step& step = index_->steps()[position];
        const std::vector<Body> bodies = BodiesOf(*index_, step, shared_->defaults, depth_);
        const auto partition = [&](std::size_t i) {
          return Partitioner(*shared_, std::make_shared<const GraphIndex>(bodies[i].closed), depth_ + 1).Run();
        };
        outer_.Define(step, bodies.empty() ? outer_.Copy(step, read)
                                           : CopyWithBodies(*index_, step, bodies, outer_, read, partition));
      }
      if (!round.chosen.empty()) Outline(round.chosen);
    }
    return outer_.FinishWhole(read);
  }

  /// A value of a function or a body, as the user's predicate gets it.
  static ReflectorNode NodeOf(const std::shared_ptr<const GraphIndex>& index, ValueId id) { return {index, id}; }

 private:
  /// The steps of one round. The `others` stay in the caller, and run before the part that is made of the `chosen`.
  struct Round {
    std::vector<std::uint32_t> others;
    std::vector<std::uint32_t> chosen;
  };

  [[nodiscard]] bool IsChosen(std::uint32_t step) const { return leaders_[step] != kNotChosen; }

  /// Unmarks dead calls, and calls that only a branch of an IfNode needs, because a part always computes all its
  /// results.
  void DropConditional() {
    std::vector<bool> certain(index_->values().size());
    for (const auto& result : index_->results()) certain[result.second] = true;
    for (std::size_t i = leaders_.size(); i-- > 0;) {
      const GraphIndex::Step& step = index_->steps()[i];
      if (!AnyOf(certain, step)) {
        leaders_[i] = kNotChosen;
        continue;
      }
      const std::span<const ValueId> inputs = index_->InputsOf(step);
      for (const ValueId id : step.expr->IsInstance<IfNode>() ? inputs.first(1) : inputs) certain[id] = true;
    }
  }

  /// For each step, whether it depends on constants alone.
  [[nodiscard]] std::vector<bool> OfConstants() const {
    std::vector<bool> marks;
    for (const GraphIndex::Step& step : index_->steps()) {
      const auto is_marked = [&](ValueId input) -> bool { return marks[index_->values()[input].step]; };
      marks.push_back(!step.expr->IsInstance<VarNode>() && std::ranges::all_of(index_->InputsOf(step), is_marked));
    }
    return marks;
  }

  /// Returns the earliest round that reads the step if only parts read it, and otherwise its own round. A call on
  /// constants moves to that round, so that a quantised weight is dequantised in the part that uses it.
  [[nodiscard]] std::uint32_t RoundOfReaders(std::uint32_t step) const {
    std::uint32_t round = UINT32_MAX;
    const auto [first, count] = index_->steps()[step].values;
    for (ValueId id = first; id < first + count; ++id) {
      for (const std::uint32_t user : index_->UsersOf(id))
        round = std::min(round, IsChosen(user) ? rounds_[user] : rounds_[step]);
    }
    return round != UINT32_MAX ? round : rounds_[step];
  }

  /// Leaves the round's chosen calls where they are.
  void Dissolve(Round& round) {
    for (const std::uint32_t step : round.chosen) {
      leaders_[step] = kNotChosen;
      round.others.push_back(step);
    }
    round.chosen.clear();
    std::ranges::sort(round.others);
  }

  /// Assigns each step its round, moves each chosen step to the round of its leader, and groups the steps.
  std::vector<Round> Rounds() {
    for (std::uint32_t i = 0; i < rounds_.size(); ++i) {
      for (const ValueId input : index_->InputsOf(index_->steps()[i])) {
        const std::uint32_t source = index_->values()[input].step;
        rounds_[i] = std::max(rounds_[i], rounds_[source] + (IsChosen(source) && !IsChosen(i) ? 1 : 0));
      }
    }
    const std::vector<bool> of_constants = OfConstants();
    for (auto i = static_cast<std::uint32_t>(rounds_.size()); i-- > 0;) {
      if (IsChosen(i)) rounds_[i] = leaders_[i] == i && of_constants[i] ? RoundOfReaders(i) : rounds_[leaders_[i]];
    }
    std::vector<Round> rounds;
    for (std::uint32_t i = 0; i < rounds_.size(); ++i) {
      if (rounds_[i] >= rounds.size()) rounds.resize(rounds_[i] + 1);
      (IsChosen(i) ? rounds[rounds_[i]].chosen : rounds[rounds_[i]].others).push_back(i);
    }
    return rounds;
  }

  /// Moves these steps into a new part, and adds a call of it to the outer function.
  void Outline(const std::vector<std::uint32_t>& steps) {
    const auto is_inside = [&](std::uint32_t step) { return IsChosen(step) && rounds_[step] == rounds_[steps[0]]; };
    std::unordered_map<ValueId, Expr> param_of;
    Array<Var> params;
    Array<Expr> args;
    const auto read = [&](ValueId id) -> Expr {
      if (is_inside(index_->values()[id].step)) return inner_[id];
      if (const ConstantNode* constant = FixedConstant(*index_, id, shared_->defaults)) return GetRef(constant);
      Expr& param = param_of[id];
      if (param.defined()) return param;
      // A shape that is known in full becomes a constant, which is what a chip's compiler expects.
      if (const Expr known = shared_->folds_shapes ? KnownValue(index_->ExprOf(id)) : nullptr; known.defined())
        return param = WithAttrs(known, {{"name", index_->values()[id].name}});
      params.push_back(Downcast<Var>(param = ParamFor(*index_, id)));
      args.push_back(outer_[id]);
      return param;
    };
    std::vector<ValueId> leaving;
    Array<Expr> results;
    Array<String> names;
    for (const std::uint32_t position : steps) {
      const GraphIndex::Step& step = index_->steps()[position];
      inner_.Define(step, inner_.Copy(step, read));
      for (ValueId id = step.values.first; id < step.values.first + step.values.count; ++id) {
        if (!index_->values()[id].is_result && std::ranges::all_of(index_->UsersOf(id), is_inside)) continue;
        leaving.push_back(id);
        results.push_back(inner_[id]);
        names.push_back(index_->values()[id].name);
      }
    }
    String name;
    while (name.empty() || shared_->functions.contains(name)) name = StrCat(shared_->stem, '_', shared_->next_number++);
    const Call call = CallOfPart(name, args, names);
    for (std::size_t i = 0; i < leaving.size(); ++i) outer_[leaving[i]] = OutputOfPart(call, i);
    shared_->functions.Set(name, inner_.Finish(params, results, names, shared_->attrs));
  }

  Shared* shared_;
  std::shared_ptr<const GraphIndex> index_;
  std::size_t depth_;
  Leaders leaders_;
  /// The copiers for the function that is being partitioned, and for the part that is being built.
  StepCopier outer_;
  StepCopier inner_;
  std::vector<std::uint32_t> rounds_;
};

}  // namespace reflir::detail
