// Rewriting a module to compute in float16 where precision.hpp allows it.
//
// Each function and each body keeps the types of its parameters and results. A value that is read in the other dtype
// gets one Cast, which its readers share. A weight is converted in place of a Cast. With a constant `w`:
//
//     y = MatMul(x, w)     becomes     x.float16 = Cast(x);  y.float16 = MatMul(x.float16, w);  y = Cast(y.float16)
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/edit.hpp>
#include <reflir/impl/tensor/model/precision.hpp>
#include <reflir/ir/type_codes.hpp>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Rewrites one routine.
class Float16Rewriter {
 public:
  /// What the routines of a module have in common.
  struct Shared {
    const CallGraph& graph;
    const Precisions& precisions;
    DefaultedInputs defaults;
    /// The float16 form of each tensor and each constant, so that what was shared stays shared.
    std::unordered_map<const Object*, NDArray> tensors{};
    std::unordered_map<const Object*, Expr> constants{};
  };

  Float16Rewriter(Shared& shared, std::size_t routine)
      : shared_(&shared),
        routine_(routine),
        index_(shared.graph.routines()[routine].index.get()),
        copier_(*index_),
        other_(index_->values().size()) {}

  /// Returns the converted function. This recurses on nested bodies, whose depth the CallGraph has bounded.
  Function Run() {
    for (const GraphIndex::Step& step : index_->steps()) Add(step);
    return copier_.FinishWhole([&](ValueId id) { return Read(id, false); });
  }

 private:
  [[nodiscard]] bool IsHalf(ValueId id) const { return shared_->precisions.IsHalf(routine_, id); }

  void Add(const GraphIndex::Step& step) {
    const bool halves = IsHalf(step.values.first);
    const auto read = [&](ValueId id) {
      if (IsAmong(OpOf(step), "Shape Size")) return IsWeight(id) ? Read(id, !IsReadWide(id)) : copier_[id];
      return Read(id, halves && (OpOf(step) != "Resize" || id == index_->InputsOf(step)[0]));
    };
    const std::span<const Routine::Site> sites = shared_->graph.routines()[routine_].SitesOf(step);
    if (!sites.empty() && shared_->graph.routines()[sites[0].callee].kind != Routine::Kind::kFunction) {
      std::vector<Body> bodies;
      for (const Routine::Site& site : sites) bodies.push_back(shared_->graph.routines()[site.callee].body);
      const auto convert = [&](std::size_t i) { return Float16Rewriter(*shared_, sites[i].callee).Run(); };
      return copier_.Define(step, CopyWithBodies(*index_, step, bodies, copier_, read, convert));
    }
    const ObjectRef copy = copier_.Copy(step, read);
    // A result keeps its name for the float32 value, so the float16 value behind it is renamed.
    const auto name_of = [&](std::size_t output) {
      const ValueId id = step.values.first + static_cast<ValueId>(output);
      const String own = OwnName(step.expr, output);
      const bool gives_up_name = index_->values()[id].is_result && IsFloat32(*index_, id) && !own.empty();
      return gives_up_name ? FreeName(*index_, StrCat(own, ".float16")) : own;
    };
    copier_.Define(step, Downcast<Expr>(halves ? Renamed(copy, name_of) : copy));
  }

  [[nodiscard]] bool IsWeight(ValueId id) const {
    return FixedConstant(*index_, id, shared_->defaults) != nullptr && IsFloat32(*index_, id);
  }

  [[nodiscard]] bool IsReadWide(ValueId weight) const {
    return shared_->precisions.IsReadWide(ExprAs<ConstantNode>(index_->StepOf(weight).expr)->data);
  }

  /// Returns the new expression for a value, in the dtype that its reader wants.
  Expr Read(ValueId id, bool as_half) {
    if (!IsFloat32(*index_, id) || as_half == IsHalf(id)) return copier_[id];
    if (!other_[id].defined()) other_[id] = Converted(id, as_half ? kFloat16 : kernels::kFloat32);
    return other_[id];
  }

  Expr Converted(ValueId id, DataType dtype) {
    // A weight that is needed in both dtypes is stored once and cast, unless a second copy is smaller than the Cast.
    const auto* constant = ExprAs<ConstantNode>(index_->StepOf(id).expr);
    if (IsWeight(id) && (!IsReadWide(id) || constant->data->size() <= 16)) {
      NDArray& data = shared_->tensors[constant->data.get()];
      if (!data.defined()) data = kernels::Convert(constant->data, kFloat16);
      Expr& converted = shared_->constants[constant];
      if (!converted.defined()) converted = WithAttrs(copier_[id], {{"data", data}});
      return converted;
    }
    const String name = OwnName(index_->StepOf(id).expr, id - index_->StepOf(id).values.first);
    const Op cast = GetOp("Cast");
    const bool takes_name = name.empty() || (dtype != kFloat16 && index_->values()[id].is_result);
    return MakeCall(cast, {copier_[id]}, MakeNode(cast->attrs_type->key, {{"to", DataTypeToOnnx(dtype)}}),
                    {.name = takes_name ? name : FreeName(*index_, StrCat(name, '.', dtype.name()))});
  }

  Shared* shared_;
  std::size_t routine_;
  const GraphIndex* index_;
  StepCopier copier_;
  /// For each value, its cached conversion to the other dtype, or null.
  std::vector<Expr> other_;
};

inline void CheckKeptNames(const CallGraph& graph, const std::vector<std::string>& keep) {
  if (keep.empty()) return;
  std::set<std::string> names;
  for (const Routine& routine : graph.routines()) {
    for (ValueId id = 0; id < routine.index->values().size(); ++id)
      names.insert({routine.index->values()[id].name.str(), OperatorOf(routine.index->StepOf(id).expr).str()});
  }
  for (const std::string& name : keep) {
    if (!names.contains(name))
      throw KeyError("the graph has no value or operator ", Quoted(name), Suggestion(name, names));
  }
}

/// See Reflector::ToFloat16.
inline Module InFloat16(const Module& module, std::shared_ptr<const GraphIndex> main,
                        const std::vector<std::string>& keep) {
  const CallGraph graph(module, std::move(main), CallGraph::Reach::kWholeModule);
  CheckKeptNames(graph, keep);
  const std::set<std::string_view> kept(keep.begin(), keep.end());
  const Precisions precisions(graph, kept);
  Float16Rewriter::Shared shared{graph, precisions, DefaultedInputsOf(module)};
  Map<String, Function> functions = module->functions;
  for (std::size_t i = 0; i < graph.routines().size(); ++i) {
    if (graph.routines()[i].kind == Routine::Kind::kFunction)
      functions.Set(graph.routines()[i].name, Float16Rewriter(shared, i).Run());
  }
  return MakeModule(functions, module->attrs);
}

}  // namespace reflir::detail
