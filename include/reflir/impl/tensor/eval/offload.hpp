// Running a function on the target that its attribute "target" names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <reflir/eval/target.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/parts.hpp>
#include <reflir/ir/results.hpp>
#include <reflir/serial/binary.hpp>
#include <string>
#include <vector>

namespace reflir::detail {

/// A function that has been extracted from its module as a model of its own. Each run sends the target that model in
/// the binary format.
class OffloadedFunction {
 public:
  static bool HasTarget(const Function& function) {
    const String target = TextAttrOf(function->attrs, kTargetAttr);
    if (target.empty()) return false;
    return !function->attrs.contains(kOptionalTargetAttr) || std::ranges::count(ListTargets(), target.view()) != 0;
  }

  /// Throws a KeyError if the target is unknown.
  OffloadedFunction(const Module& module, const String& name)
      : target_(GetTarget(TextAttrOf(module->Lookup(name)->attrs, kTargetAttr))),
        model_(InferType(FunctionAsModel(module, name))) {}

  /// Runs the function as a whole model, with feeds and outputs by name, as in Evaluate.
  [[nodiscard]] Map<String, NDArray> Run(const Map<String, NDArray>& feeds,
                                         const std::vector<std::string>& outputs) const {
    return target_(SaveBinary(model_), feeds, outputs);
  }

  /// Runs the function for a call, with arguments by position, and checks the types of what the target returns. The
  /// result is a tensor, or an array of them if the function returns a tuple.
  [[nodiscard]] Any Call(const std::vector<NDArray>& arguments) const {
    const Function main = model_->Lookup("main");
    Map<String, NDArray> feeds;
    for (std::size_t i = 0; i < arguments.size(); ++i) feeds.Set(main->params[i]->name, arguments[i]);
    if (feeds.size() != main->params.size()) {
      throw TypeError("a target needs an argument and a name of its own for each of ", main->params.size(), " inputs");
    }
    const Map<String, NDArray> values = Run(feeds, {});
    Array<NDArray> results;
    for (const auto& [name, result] : NamedResults(main)) {
      results.push_back(values.Get(name).value_or(nullptr));
      if (!results.back().defined()) throw KeyError("the target gave no value for ", Quoted(name));
      CheckFits(MakeConstant(results.back())->tensor_type(), InferType(result), "the target's output " + Quoted(name));
    }
    return main->ret_type.as<TupleTypeNode>() != nullptr ? Any(results) : Any(results[0]);
  }

 private:
  Target target_;
  Module model_;
};

}  // namespace reflir::detail
