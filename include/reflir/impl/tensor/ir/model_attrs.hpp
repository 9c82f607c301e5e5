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

/// The key of a map from names to declared types, which may be null. It lists the inputs that have a default value.
/// Each is a constant in "main", which a caller of the saved model may replace.
inline constexpr std::string_view kInputDefaults = "input_defaults";
/// The key of a map from the name of each constant that the file stores sparsely to the bytes that it takes there.
inline constexpr std::string_view kSparseConstants = "sparse_constants";
/// The key of a map from the names of values to the dimensions that the translation of a Caffe2 net relied on. Each
/// dimension is a number, or one of the two wildcards below.
inline constexpr std::string_view kAssumedSizes = "caffe2.assumed_sizes";
inline constexpr std::int64_t kAnySize = -1;
inline constexpr std::int64_t kAnySizeButZero = -2;
/// The key of a flag that is set once an input has a type that the file's declaration does not cover. See Retyping.
inline constexpr std::string_view kInputsChanged = "inputs_changed";

/// The constants in `main` whose names are keys of `wanted`.
inline Map<String, Constant> FindConstants(const Function& main, const Map<String, Type>& wanted) {
  Map<String, Constant> found;
  if (wanted.empty()) return found;
  Walk(main, [&](const ObjectRef& node) {
    const ConstantNode* constant = node.as<ConstantNode>();
    if (constant != nullptr && wanted.contains(constant->name)) found.Set(constant->name, GetRef(constant));
  });
  return found;
}

/// A variable to replace `constant`, with its name. The type is `declared` if the constant fits that, and otherwise the
/// constant's own.
inline Var InputInPlaceOf(const Constant& constant, const Type& declared) {
  Map<ObjectRef, ObjectRef> sizes;
  const bool fits = declared.as<TensorTypeNode>() != nullptr && Fits(constant->tensor_type(), declared, sizes);
  return MakeVar(constant->name, fits ? declared : Type(constant->tensor_type()), constant->span);
}

/// `main` with a new parameter in place of each constant in `defaults`. The types that are then inferred hold for any
/// value that a caller may give, and not just for the default.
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

/// `module` with a parameter in place of each default value that `feeds` overrides.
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
