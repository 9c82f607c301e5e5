// The functions of the tensor IR. Its node types need no binding.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/ir/warnings.hpp>
#include <reflir/transform/positive_sizes.hpp>

#include "bindings.hpp"

namespace reflir::python {
namespace {

/// `rule` gets the inputs' types, the attributes and a description of the call.
Op RegisterOp(const String& name, nb::handle rule, const String& attrs_key, std::size_t least, std::size_t most,
              bool pure, const Map<String, Any>& notes) {
  OpRegistration op(name);
  op.set_num_inputs(least, most).set_type_rule([rule = Callback(rule)](const TypeContext& context) {
    Array<Type> types;
    for (std::size_t i = 0; i < context.num_inputs(); ++i)
      types.push_back(context.has_input(i) ? context.type(i) : nullptr);
    const CallNode& call = context.call();
    const ObjectRef attrs = call.attrs.defined() ? call.attrs : call.op.as<OpNode>()->DefaultAttrs();
    return rule(types, attrs, String(detail::Describe(call))).cast<Type>();
  });
  if (!attrs_key.empty()) op.set_attrs_info(GetTypeInfo(attrs_key));
  if (!pure) op.set_impure();
  for (const auto& [key, value] : notes) op.set_attr(key, value);
  return op.Register();
}

const Binder kIrBinder([](nb::module_& m) {
  m.def(
      "infer_type",
      [](const ObjectRef& node) -> ObjectRef {
        if (node.as<ModuleNode>() != nullptr) return InferType(Downcast<Module>(node));
        return InferType(Downcast<Expr>(node));
      },
      ReleaseGil());
  m.def("set_warning_handler", [](nb::handle handler) {
    SetWarningHandler([call = Callback(handler)](const std::string& message) { call(String(message)); });
  });
  m.def("evaluate_size",
        [](const Ref<DimNode>& size, const DimBindings& sizes) { return Any::From(EvaluateDim(size, sizes)); });
  m.def("with_positive_sizes", &WithPositiveSizes, ReleaseGil());
  m.def("with_plain_sizes", &WithPlainSizes, ReleaseGil());
  m.def("get_shape", &GetShape, ReleaseGil());
  m.def("get_dtype", &GetDataType, ReleaseGil());
  m.def("module_from_expr", &ModuleFromExpr, ReleaseGil());
  m.def("free_vars", &FreeVars, ReleaseGil());
  m.def("get_op", [](const String& name) { return GetOp(name); });
  m.def("register_op", &RegisterOp);
  m.def("dtype_code", &DataTypeToOnnx);
  m.def("list_ops", &ListOps);
  m.def("attrs_key", [](const Op& op) { return op->attrs_type != nullptr ? Any(op->attrs_type->key) : Any(); });
});

}  // namespace
}  // namespace reflir::python
