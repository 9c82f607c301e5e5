// Cutting a graph down to what computes some values from some others.
//
// This is a backward slice: mark what the outputs need, stop at the inputs, and copy the marked steps. With the input
// `a` and the output `b`,
//
//     main(x) { a = Relu(x);  b = Neg(a);  c = Exp(b) }     becomes     main(a) { b = Neg(a) }
//
// A *part* is a function that Partition made. If "main" holds its only call, the part is sliced together with "main",
// so a cut may go through it. The part then loses the results and the parameters that are not needed.
#pragma once

#include <cstddef>
#include <map>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/interface.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

/// See Reflector::Cut.
class Cutter {
 public:
  /// An input or an output of the cut: its name, and its value in "main". kNoValue means that the name must be looked
  /// up in the parts.
  using Named = std::pair<String, ValueId>;

  Cutter(const Module& module, const GraphIndex& index) : module_(module), functions_(module->functions), main_(index) {
    const std::set<String> parts = module->functions.size() > 1 ? SoleParts(module) : std::set<String>();
    for (const GraphIndex::Step& step : index.steps()) {
      const auto* call = ExprAs<CallNode>(step.expr);
      const GlobalVarNode* global = call != nullptr ? call->op.as<GlobalVarNode>() : nullptr;
      if (global == nullptr || !parts.contains(global->name)) continue;
      const Part& part = parts_.try_emplace(&step, global->name, module->Lookup(global->name)).first->second;
      const bool passes_tuples =
          part.index.results().size() != step.values.count || part.index.num_params() != index.InputsOf(step).size();
      if (passes_tuples) parts_.erase(&step);
    }
  }

  Module Run(const std::vector<Named>& inputs, const std::vector<Named>& outputs) {
    for (const Named& input : inputs) AddInput(input);
    Array<Expr> results;
    Array<String> names;
    for (const Named& output : outputs) {
      AddOutput(output, names.size());
      names.push_back(output.first);
      results.push_back(nullptr);
    }
    for (auto step = main_.index->steps().rbegin(); step != main_.index->steps().rend(); ++step) {
      const auto part = parts_.find(&*step);
      part != parts_.end() ? TracePart(*step, part->second) : main_.Trace(*step);
    }
    AddNeededParams(!inputs.empty());
    for (const GraphIndex::Step& step : main_.index->steps()) {
      const auto part = parts_.find(&step);
      part != parts_.end() ? CopyPart(step, part->second, results) : main_.Copy(step);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].second != kNoValue) results.Set(i, main_.copier[outputs[i].second]);
    }
    const Function main = main_.copier.Finish(params_, results, names, main_.index->function()->attrs);
    ModuleNode source = *module_;
    source.functions = functions_;
    return WithCallees(main, Make(std::move(source)));
  }

 private:
  /// The steps of one function that the cut keeps.
  struct Slice {
    explicit Slice(const GraphIndex& of)
        : index(&of), copier(of), needed(of.values().size()), given(of.values().size()) {}

    void Give(ValueId id, const Var& param) {
      given[id] = true;
      copier[id] = param;
    }

    /// Marks the step's inputs as needed if the cut keeps the step. Steps must be traced from last to first.
    void Trace(const GraphIndex::Step& step) {
      if (!Computes(step)) return;
      for (const ValueId input : index->InputsOf(step)) needed[input] = true;
    }

    [[nodiscard]] bool Computes(ValueId id) const { return needed[id] && !given[id]; }
    [[nodiscard]] bool Computes(const GraphIndex::Step& step) const {
      for (ValueId i = 0; i < step.values.count; ++i) {
        if (Computes(step.values.first + i)) return true;
      }
      return false;
    }

    void Copy(const GraphIndex::Step& step) {
      if (!Computes(step)) return;
      const Expr copy = copier.Copy(step, [&](ValueId id) { return copier[id]; });
      for (ValueId i = 0; i < step.values.count; ++i) {
        if (given[step.values.first + i]) continue;
        copier[step.values.first + i] =
            step.values.count == 1 ? copy : MakeTupleGetItem(copy, static_cast<std::int32_t>(i));
      }
    }

    const GraphIndex* index;
    StepCopier copier;
    std::vector<bool> needed;
    /// The inputs of the cut.
    std::vector<bool> given;
  };

  struct Part {
    Part(String called, const Function& function) : name(std::move(called)), index(function), slice(index) {}

    String name;
    GraphIndex index;
    Slice slice;
    /// The part's values that are inputs of the cut, each with the new parameter of "main" that supplies it.
    std::vector<std::pair<ValueId, Var>> inputs;
    /// The part's values that are outputs of the cut but not values of "main", each with its position among the
    /// outputs.
    std::vector<std::pair<ValueId, std::size_t>> outputs;
    /// The cached result of FindWeights for the part. It is empty until it is first needed.
    std::vector<bool> weights;
  };

  /// Makes a parameter with the value's name and type. Unlike ParamFor, it does not carry over the known elements,
  /// since the caller may feed any.
  static Var InputFor(const GraphIndex& index, ValueId id) {
    const Type type = index.TypeOfValue(id);
    return MakeVar(index.values()[id].name, type->IsInstance<UnknownTypeNode>() ? nullptr : type);
  }

  void AddInput(const Named& input) {
    const auto& [name, id] = input;
    const GraphIndex& index = *main_.index;
    const auto [holder, inner] = id == kNoValue ? FindInParts(name) : std::pair<Part*, ValueId>();
    if (id != kNoValue ? main_.given[id] : holder->slice.given[inner])
      throw ValueError("the input ", Quoted(id != kNoValue ? index.values()[id].name : name), " is named twice");
    const Var param = id != kNoValue ? InputFor(index, id) : InputFor(holder->index, inner);
    params_.push_back(param);
    if (id != kNoValue) main_.Give(id, param);
    frees_elements_ = frees_elements_ || !CachedElements(param->type_annotation).empty();
    // A part may read its own result, or hold a constant that "main" and other parts hold too.
    for (auto& [step, part] : parts_) {
      const bool is_result = id != kNoValue && &index.StepOf(id) == step;
      const ValueId own = is_result ? part.index.results()[id - step->values.first].second : part.index.FindValue(name);
      if (own == kNoValue || part.slice.given[own] || own < part.index.num_params()) continue;
      if (!is_result && &part != holder && !part.index.StepOf(own).expr->IsInstance<ConstantNode>()) continue;
      part.slice.Give(own, InputFor(part.index, own));
      part.inputs.emplace_back(own, param);
    }
  }

  void AddOutput(const Named& output, std::size_t position) {
    if (output.second != kNoValue) {
      main_.needed[output.second] = true;
      return;
    }
    const auto [part, id] = FindInParts(output.first);
    part->slice.needed[id] = true;
    part->outputs.emplace_back(id, position);
  }

  /// Finds the part that has a value of this name. Throws if the value is in another function or a body, or nowhere.
  std::pair<Part*, ValueId> FindInParts(const String& name) {
    for (auto& entry : parts_) {
      if (const ValueId id = entry.second.index.FindValue(name); id != kNoValue) return {&entry.second, id};
    }
    std::vector<String> names;
    for (const auto& [called, function] : module_->functions) {
      const FunctionScopes scopes(function);
      for (const FunctionScopes::Scope& scope : scopes.all()) {
        for (const ExprNode* value : scope.values) {
          const std::vector<String> own = NamesOf(value);
          names.insert(names.end(), own.begin(), own.end());
          if (std::ranges::find(own, name) == own.end()) continue;
          const bool is_body = scope.function != function.get();
          throw ValueError("the value ", Quoted(name), " is inside ",
                           is_body ? "a branch or a loop" : "the function " + Quoted(called),
                           ", which may run any number of times; cut at the inputs or the outputs of that call");
        }
      }
    }
    throw KeyError("the graph has no value ", Quoted(name), Suggestion(name, names));
  }

  void TracePart(const GraphIndex::Step& step, Part& part) {
    for (ValueId i = 0; i < step.values.count; ++i) {
      if (main_.Computes(step.values.first + i)) part.slice.needed[part.index.results()[i].second] = true;
    }
    for (auto inner = part.index.steps().rbegin(); inner != part.index.steps().rend(); ++inner)
      part.slice.Trace(*inner);
    for (ValueId i = 0; i < part.index.num_params(); ++i) {
      if (part.slice.needed[i]) main_.needed[main_.index->InputsOf(step)[i]] = true;
    }
  }

  /// Adds the old parameters that are still needed. If the user has named inputs, only weights may be missing.
  void AddNeededParams(bool has_inputs) {
    const std::vector<bool> weights = FindWeights(*main_.index);
    std::vector<std::string> missed;
    for (ValueId id = 0; id < main_.index->num_params(); ++id) {
      if (!main_.Computes(id)) continue;
      params_.push_back(Downcast<Var>(main_.index->ExprOf(id)));
      if (has_inputs && !weights[id] && !IsWeightOfParts(id)) missed.push_back(Quoted(main_.index->values()[id].name));
    }
    if (!missed.empty())
      throw ValueError("the outputs also need ", StrJoin(missed), ", which the inputs of the cut leave out");
  }

  /// Whether only parts read this input of "main", and each as a weight.
  bool IsWeightOfParts(ValueId id) {
    return !main_.index->UsersOf(id).empty() && std::ranges::all_of(main_.index->UsersOf(id), [&](std::uint32_t user) {
      const GraphIndex::Step& step = main_.index->steps()[user];
      const auto part = parts_.find(&step);
      if (part == parts_.end()) return false;
      if (part->second.weights.empty()) part->second.weights = FindWeights(part->second.index);
      const std::span<const ValueId> args = main_.index->InputsOf(step);
      return static_cast<bool>(part->second.weights[std::ranges::find(args, id) - args.begin()]);
    });
  }

  /// Replaces the part by its slice, and copies its call. Outputs of the cut that lie inside the part become further
  /// results of the part, and are stored in `cut_results`.
  void CopyPart(const GraphIndex::Step& step, Part& part, Array<Expr>& cut_results) {
    if (!main_.Computes(step) && part.outputs.empty()) return;
    Array<Var> params;
    Array<Expr> args;
    for (ValueId i = 0; i < part.index.num_params(); ++i) {
      if (!part.slice.needed[i]) continue;
      params.push_back(frees_elements_ ? InputFor(part.index, i) : Downcast<Var>(part.index.ExprOf(i)));
      part.slice.Give(i, params.back());
      args.push_back(main_.copier[main_.index->InputsOf(step)[i]]);
    }
    for (const auto& [id, outer] : part.inputs) {
      if (!part.slice.needed[id]) continue;
      params.push_back(Downcast<Var>(part.slice.copier[id]));
      args.push_back(outer);
    }
    for (const GraphIndex::Step& inner : part.index.steps()) part.slice.Copy(inner);
    Array<Expr> results;
    Array<String> names;
    std::vector<ValueId> defined;
    for (ValueId i = 0; i < step.values.count; ++i) {
      if (!main_.Computes(step.values.first + i)) continue;
      defined.push_back(step.values.first + i);
      results.push_back(part.slice.copier[part.index.results()[i].second]);
      names.push_back(main_.index->values()[defined.back()].name);
    }
    for (const auto& output : part.outputs) {
      results.push_back(part.slice.copier[output.first]);
      names.push_back(part.index.values()[output.first].name);
    }
    functions_.Set(part.name, part.slice.copier.Finish(params, results, names, part.index.function()->attrs));
    const Call call = CallOfPart(part.name, args, names);
    for (std::size_t i = 0; i < defined.size(); ++i) main_.copier[defined[i]] = OutputOfPart(call, i);
    for (std::size_t i = 0; i < part.outputs.size(); ++i)
      cut_results.Set(part.outputs[i].second, OutputOfPart(call, defined.size() + i));
  }

  Module module_;
  Map<String, Function> functions_;
  Slice main_;
  /// The parts, keyed by the step that calls each. The map is therefore in the order of "main".
  std::map<const GraphIndex::Step*, Part> parts_;
  Array<Var> params_;
  /// True if an input of the cut had known elements, as a shape does. The caller may now feed anything, so the
  /// ShapeVars of the parts no longer hold.
  bool frees_elements_ = false;
};

}  // namespace reflir::detail
