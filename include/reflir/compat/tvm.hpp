// The spelling of TVM's node system and of Relay, for code that is pasted from there. See
// docs/guides/coming-from-tvm.md.
#pragma once

#include <cstdint>
#include <reflir/compat/tvm_checks.hpp>
#include <reflir/ir.hpp>
#include <string_view>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, misc-unused-using-decls): these are TVM's names.
namespace tvm {
namespace runtime {

using reflir::Array;
using reflir::DataType;
using reflir::Downcast;
using reflir::Error;
using reflir::GetRef;
using reflir::Map;
using reflir::NDArray;
using reflir::Object;
using reflir::ObjectRef;
using reflir::PackedFunc;
using reflir::String;
/// TVM's names for these.
using InternalError = reflir::Error;
using ObjectPtrEqual = std::equal_to<ObjectRef>;
using ObjectPtrHash = std::hash<ObjectRef>;

/// Lets a class's `_type_index = TypeIndex::kDynamic` compile. The value is never read: every type gets its index when
/// it is first used.
struct TypeIndex {
  enum : std::uint32_t { kRoot, kDynamic };
};

/// A handle that gives write access, for filling in a new node. Stop writing once the node is shared.
template <class T>
struct ObjectPtr : reflir::Ref<T> {
  using reflir::Ref<T>::Ref;
  explicit ObjectPtr(reflir::Ref<T> node) : reflir::Ref<T>(std::move(node)) {}
  [[nodiscard]] T* get() const { return const_cast<reflir::NodeOf<T>*>(reflir::Ref<T>::get()); }
  T* operator->() const { return const_cast<reflir::NodeOf<T>*>(reflir::Ref<T>::operator->()); }
  T& operator*() const { return *operator->(); }
};

/// Calls Make, and returns a handle that gives write access.
template <class T, class... Args>
[[nodiscard]] ObjectPtr<T> make_object(Args&&... args) {
  return ObjectPtr<T>(reflir::Make<T>(std::forward<Args>(args)...));
}

}  // namespace runtime

using reflir::AttrVisitor;
using reflir::FuncType;
using reflir::FuncTypeNode;
using reflir::GlobalVar;
using reflir::GlobalVarNode;
using reflir::IntImmNode;
using reflir::LoadJSON;
using reflir::NodeFunctor;
using reflir::OpNode;
using reflir::ReprPrinter;
using reflir::SaveJSON;
using reflir::Span;
using reflir::TensorType;
using reflir::TensorTypeNode;
using reflir::TupleType;
using reflir::TupleTypeNode;
using reflir::Type;
using reflir::TypeNode;
using runtime::Array;
using runtime::DataType;
using runtime::Downcast;
using runtime::Error;
using runtime::GetRef;
using runtime::make_object;
using runtime::Map;
using runtime::Object;
using runtime::ObjectPtr;
using runtime::ObjectPtrEqual;
using runtime::ObjectPtrHash;
using runtime::ObjectRef;
using runtime::String;
/// The nearest types that reflir has. An Integer has no `->value`.
using Integer = std::int64_t;
using IRModule = reflir::Module;
using IRModuleNode = reflir::ModuleNode;
using PrimExpr = reflir::Dim;

namespace relay {

using reflir::Call;
using reflir::CallNode;
using reflir::Constant;
using reflir::ConstantNode;
using reflir::ConvertToConstants;
using reflir::Expr;
using reflir::ExprFunctor;
using reflir::ExprMutator;
using reflir::ExprNode;
using reflir::ExprVisitor;
using reflir::FreeVars;
using reflir::Function;
using reflir::FunctionNode;
using reflir::If;
using reflir::IfNode;
using reflir::Let;
using reflir::LetNode;
using reflir::Module;
using reflir::ModuleNode;
using reflir::PostOrderVisit;
using reflir::Tuple;
using reflir::TupleGetItem;
using reflir::TupleGetItemNode;
using reflir::TupleNode;
using reflir::Var;
using reflir::VarNode;
/// TVM's name for a dimension of a tensor.
using IndexExpr = reflir::Dim;
using tvm::TensorType;
using tvm::TensorTypeNode;
using tvm::TupleType;
using tvm::TupleTypeNode;
using tvm::Type;

namespace transform {

/// A function from a Module to the typed Module, to call as a pass.
[[nodiscard]] inline auto InferType() { return static_cast<Module (*)(const Module&)>(&reflir::InferType); }

}  // namespace transform
}  // namespace relay
}  // namespace tvm
// NOLINTEND(readability-identifier-naming, misc-unused-using-decls)

/// REFLIR_DECLARE_NODE for a class that has a `_type_key` above this line.
#define TVM_DECLARE_BASE_OBJECT_INFO(Type, Parent)                             \
  static_assert(::std::string_view(_type_key) != ::reflir::kTypeKey<Parent>,   \
                "reflir: give this class its own _type_key, above this line"); \
  REFLIR_DECLARE_NODE(Type, _type_key, Parent)
/// TVM's names for reflir's macros.
#define TVM_DECLARE_FINAL_OBJECT_INFO TVM_DECLARE_BASE_OBJECT_INFO
#define TVM_REGISTER_NODE_TYPE REFLIR_REGISTER_NODE
#define TVM_REGISTER_OBJECT_TYPE REFLIR_REGISTER_NODE
#define TVM_STATIC_IR_FUNCTOR REFLIR_STATIC_FUNCTOR
