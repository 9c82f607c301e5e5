// The attributes of a module that importers, passes and exporters must agree on.
#pragma once

#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/ir/infer_type.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail {

template <class T>
T AttrOr(const Map<String, Any>& attrs, std::string_view key, T fallback = {}) {
  return attrs.contains(key) ? attrs[key].cast<T>() : fallback;
}

/// By name, the constants of "main" that a caller of the saved model may replace, each with its declared type or null.
inline constexpr std::string_view kInputDefaults = "input_defaults";
/// By name, the constants that a file stores sparsely, each with the bytes that it takes there.
inline constexpr std::string_view kSparseConstants = "sparse_constants";
/// By name, the values of a Caffe2 net whose sizes its translation relied on. Each size is a number, or one of these.
inline constexpr std::string_view kAssumedSizes = "caffe2.assumed_sizes";
inline constexpr std::int64_t kAnySize = -1;
inline constexpr std::int64_t kAnySizeButZero = -2;
/// True once an input has a type that its file's declaration does not cover.
inline constexpr std::string_view kInputsChanged = "inputs_changed";

/// By name, those of the `wanted` constants that `main` has.
inline Map<String, Constant> FindConstants(const Function& main, const Map<String, Type>& wanted) {
  Map<String, Constant> found;
  if (wanted.empty()) return found;
  Walk(main, [&](const ObjectRef& node) {
    const ConstantNode* constant = node.as<ConstantNode>();
    if (constant != nullptr && wanted.contains(constant->name)) found.Set(constant->name, GetRef(constant));
  });
  return found;
}

/// A variable of the constant's name, with the declared type if the constant has that.
inline Var InputInPlaceOf(const Constant& constant, const Type& declared) {
  Map<ObjectRef, ObjectRef> sizes;
  const bool fits = declared.as<TensorTypeNode>() != nullptr && Fits(constant->tensor_type(), declared, sizes);
  return MakeVar(constant->name, fits ? declared : Type(constant->tensor_type()), constant->span);
}

/// `main` with a further parameter in place of each default, so that its types hold whatever replaces those.
inline Function WithDefaultsAsInputs(Function main, const Map<String, Constant>& defaults,
                                     const Map<String, Type>& declared) {
  if (defaults.empty()) return main;
  Map<ObjectRef, ObjectRef> inputs;
  Array<Var> params = main->params;
  for (const auto& [name, constant] : defaults) {
    params.push_back(InputInPlaceOf(constant, declared[name]));
    inputs.Set(constant, params.back());
  }
  main = Downcast<Function>(Substitute(main, inputs));
  main.CopyOnWrite()->params = std::move(params);
  return main;
}

/// The module in which those of the feeds that replace a default are inputs.
inline Module WithFedDefaultsAsInputs(const Module& module, const Map<String, NDArray>& feeds) {
  Map<String, Type> fed;
  for (const auto& [name, type] : AttrOr<Map<String, Type>>(module->attrs, kInputDefaults)) {
    if (feeds.contains(name)) fed.Set(name, type);
  }
  const Function main = module->Lookup("main");
  const Map<String, Constant> defaults = FindConstants(main, fed);
  return defaults.empty() ? module : WithFunction(module, "main", WithDefaultsAsInputs(main, defaults, fed));
}

}  // namespace reflir::detail
