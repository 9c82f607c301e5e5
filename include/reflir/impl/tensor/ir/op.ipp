// Defines what <reflir/ir/op.hpp> declares.
#pragma once

#include <reflir/ir/op.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {
namespace detail {

struct OpTable : NamedTable<Op> {
  static constexpr std::string_view kStateName = "reflir.operators";
  OpTable()
      : NamedTable("operator", "include <reflir/ops.hpp> in one source file, or add it with REFLIR_REGISTER_OP") {}
};

REFLIR_TENSOR_API std::string QualifiedName(std::string_view domain, std::string_view op_type) {
  return StrCat(domain.empty() ? "ai.onnx" : domain, '.', op_type);
}

}  // namespace detail

REFLIR_TENSOR_API Op GetOp(std::string_view name) { return ProcessWide<detail::OpTable>().Get(name); }

REFLIR_TENSOR_API Op FindOp(std::string_view name) {
  return ProcessWide<detail::OpTable>().Find(name).value_or(nullptr);
}

REFLIR_TENSOR_API std::vector<std::string> ListOps() { return ProcessWide<detail::OpTable>().Names(); }

REFLIR_TENSOR_API OpRegistration& OpRegistration::set_attr(String key, Any value) {
  Draft().attrs.Set(std::move(key), std::move(value));
  return *this;
}

REFLIR_TENSOR_API Op OpRegistration::Register() {
  if (op_->attrs_type != nullptr) detail::RecordOf(*op_->attrs_type);
  ProcessWide<detail::OpTable>().Add(op_->name, op_);
  return op_;
}

REFLIR_TENSOR_API detail::Registration OpRegistration::Finish() {
  return [site = site_, op = op_](detail::UndoLog& undo) {
    if (op->attrs_type != nullptr) ProcessWide<detail::TypeTable>().Intern(*op->attrs_type, &undo);
    ProcessWide<detail::OpTable>().AddStatic(op->name.str(), site, undo, [&] { return op; });
  };
}

REFLIR_TENSOR_API OpNode& OpRegistration::Draft() {
  if (!op_.unique()) throw ValueError("the operator ", detail::Quoted(op_->name), " is already registered");
  return *const_cast<OpNode*>(op_.get());
}

REFLIR_REGISTER_NODE(OpNode).set_creator([](const Op& draft) { return GetOp(draft->name); });

REFLIR_STATIC_FUNCTOR(ReprPrinter, vtable).set_dispatch<OpNode>([](const OpNode& op, ReprPrinter* p) {
  p->stream << "Op(" << Printable(op.name) << ')';
});

}  // namespace reflir
