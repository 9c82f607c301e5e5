// The functions of a module as models of their own, and the attributes that say where one runs and how it is saved.
#pragma once

#include <reflir/ir/module.hpp>
#include <string_view>

namespace reflir {

/// The attribute of a function that names the target to which the evaluator hands its calls.
inline constexpr std::string_view kTargetAttr = "target";
/// The attribute of a function or an operator that names its domain in ONNX. A function with this attribute is saved as
/// an ONNX local function, and any other function is inlined.
inline constexpr std::string_view kDomainAttr = "domain";

namespace detail {

/// The key in the metadata of an ONNX local function that marks it as a part. Its value is the target, or empty.
inline constexpr std::string_view kPartMetadata = "reflir.part";
/// The attribute of a part that runs where its caller does if its target is not registered. A part from an ONNX file
/// has it, since any runtime must be able to run such a file.
inline constexpr std::string_view kOptionalTargetAttr = "optional_target";

/// The attribute `key`. The result is empty if the attribute is absent or is not a string.
REFLIR_TENSOR_API String TextAttrOf(const Map<String, Any>& attrs, std::string_view key);

/// A module of `main` and of the functions of `source` that it calls, directly or indirectly.
REFLIR_TENSOR_API Module WithCallees(const Function& main, const Module& source);

/// The operator that a user has registered for `op_type` in a file's `domain`, or null.
REFLIR_TENSOR_API Op FindOpOfDomain(std::string_view domain, std::string_view op_type);

}  // namespace detail

/// Extracts the function `name` as a model of its own. The function becomes "main" and loses its target and domain
/// attributes. The functions that it calls come with it.
[[nodiscard]] REFLIR_TENSOR_API Module FunctionAsModel(const Module& module, std::string_view name);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/parts.ipp>
#endif
