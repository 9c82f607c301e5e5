// Grouping the chosen calls of a graph into as few functions as it can have without a cycle.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/ir/known_value.hpp>
#include <reflir/impl/tensor/ir/model_attrs.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <reflir/impl/tensor/model/step_copier.hpp>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

inline constexpr std::uint32_t kNotChosen = UINT32_MAX;

/// A path that leaves the chosen calls and comes back must end in another function. So a step's round is the most
/// times that a path to it has left them, and each round is one function. The path to the last shows that no fewer do.
class Partitioner {
 public:
  /// For each step, `leaders` has kNotChosen, or the step in whose function it must be: itself, or a later one that
  /// leads all its users.
  Partitioner(Module module, const GraphIndex& index, std::vector<std::uint32_t> leaders)
      : module_(std::move(module)),
        index_(&index),
        leaders_(std::move(leaders)),
        defaults_(AttrOr<Map<String, Type>>(module_->attrs, kInputDefaults)),
        outer_(index),
        inner_(index),
        rounds_(leaders_.size()) {}

  Module Run(const String& stem, const Map<String, Any>& attrs, std::size_t min_calls) {
    DropConditional();
    std::vector<Round> rounds = Rounds();
    for (Round& round : rounds) {
      if (round.chosen.size() < min_calls) Dissolve(round);
    }
    Map<String, Function> functions = module_->functions;
    std::size_t number = 0;
    for (const Round& round : rounds) {
      for (const std::uint32_t step : round.others) outer_.Keep(index_->steps()[step]);
      if (round.chosen.empty()) continue;
      String name = StrCat(stem, '_', number++);
      while (functions.contains(name)) name = StrCat(stem, '_', number++);
      functions.Set(name, Outline(round.chosen, name, attrs));
    }
    functions.Set("main", outer_.FinishWhole([&](ValueId id) { return outer_[id]; }));
    return MakeModule(functions, module_->attrs);
  }

 private:
  struct Round {
    std::vector<std::uint32_t> others;
    std::vector<std::uint32_t> chosen;
  };

  [[nodiscard]] bool IsChosen(std::uint32_t step) const { return leaders_[step] != kNotChosen; }

  /// A function computes all its results, so it must not get what is dead, or what only a branch of an IfNode needs.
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

  /// By step: whether it reads nothing that is not constant.
  [[nodiscard]] std::vector<bool> OfConstants() const {
    std::vector<bool> marks;
    for (const GraphIndex::Step& step : index_->steps()) {
      const auto is_marked = [&](ValueId input) -> bool { return marks[index_->values()[input].step]; };
      marks.push_back(!step.expr->IsInstance<VarNode>() && std::ranges::all_of(index_->InputsOf(step), is_marked));
    }
    return marks;
  }

  /// The first in which a step is read, if only functions read it. So a quantised weight is widened where it is used.
  [[nodiscard]] std::uint32_t RoundOfReaders(std::uint32_t step) const {
    std::uint32_t round = UINT32_MAX;
    const auto [first, count] = index_->steps()[step].values;
    for (ValueId id = first; id < first + count; ++id) {
      for (const std::uint32_t user : index_->UsersOf(id))
        round = std::min(round, IsChosen(user) ? rounds_[user] : rounds_[step]);
    }
    return round != UINT32_MAX ? round : rounds_[step];
  }

  /// Its calls stay in "main".
  void Dissolve(Round& round) {
    for (const std::uint32_t step : round.chosen) leaders_[step] = kNotChosen, round.others.push_back(step);
    round.chosen.clear();
    std::ranges::sort(round.others);
  }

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

  /// Makes the function of these steps, and its call in "main".
  Function Outline(const std::vector<std::uint32_t>& steps, const String& name, const Map<String, Any>& attrs) {
    const auto is_inside = [&](std::uint32_t step) { return IsChosen(step) && rounds_[step] == rounds_[steps[0]]; };
    std::unordered_map<ValueId, Expr> param_of;
    Array<Var> params;
    Array<Expr> args;
    const auto read = [&](ValueId id) -> Expr {
      if (is_inside(index_->values()[id].step)) return inner_[id];
      const auto* constant = ExprAs<ConstantNode>(index_->StepOf(id).expr);
      if (constant != nullptr && !defaults_.contains(constant->name)) return GetRef(constant);
      Expr& param = param_of[id];
      if (param.defined()) return param;
      // As a parameter, a shape that inference knows would be unknown.
      if (const Expr known = constant == nullptr ? KnownValue(index_->ExprOf(id)) : nullptr; known.defined())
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
    const Call call = MakeCall(MakeGlobalVar(name), args, nullptr,
                               {.num_outputs = static_cast<std::int32_t>(names.size()),
                                .name = names[0],
                                .other_names = {names.begin() + 1, names.end()}});
    for (std::size_t i = 0; i < leaving.size(); ++i) {
      outer_[leaving[i]] = leaving.size() == 1 ? Expr(call) : MakeTupleGetItem(call, static_cast<std::int32_t>(i));
    }
    return inner_.Finish(params, results, names, attrs);
  }

  Module module_;
  const GraphIndex* index_;
  std::vector<std::uint32_t> leaders_;
  Map<String, Type> defaults_;
  StepCopier outer_;
  StepCopier inner_;
  std::vector<std::uint32_t> rounds_;
};

}  // namespace reflir::detail
