// The functions of the tensor IR. Its node types need no binding.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/ir/infer_type.hpp>
#include <reflir/ir/warnings.hpp>

#include "bindings.hpp"

namespace reflir::python {
namespace {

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
  m.def("size_of_name",
        [](const String& name, const DimBindings& sizes) { return Any::From(EvaluateDim(name, sizes)); });
  m.def("get_shape", &GetShape, ReleaseGil());
  m.def("get_dtype", &GetDataType, ReleaseGil());
  m.def("module_from_expr", &ModuleFromExpr, ReleaseGil());
  m.def("free_vars", &FreeVars, ReleaseGil());
  m.def("get_op", [](const String& name) { return GetOp(name); });
  m.def("list_ops", &ListOps);
  m.def("attrs_key", [](const Op& op) { return op->attrs_type != nullptr ? Any(op->attrs_type->key) : Any(); });
});

}  // namespace
}  // namespace reflir::python
