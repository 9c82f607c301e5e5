// The expressions of the tensor IR.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/core/ndarray.hpp>
#include <reflir/ir/type.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir {

/// The base of the tensor IR's expressions.
class ExprNode : public Object {
 public:
  Span span;
  /// The cached type of the expression, which InferType fills.
  Cache<TypeNode> checked_type_;  // NOLINT(readability-identifier-naming): TVM's name.

  /// The inferred type. Throws an Error if the type has not been inferred.
  [[nodiscard]] Type checked_type() const { return GetRef(&CheckedType()); }

  /// The inferred type as a T. Throws a TypeError if it is something else.
  template <class T>
  [[nodiscard]] const auto* type_as() const {
    static_assert(SubtypeOf<T, TypeNode>,
                  "reflir: type_as<T> needs a type node, such as TensorTypeNode or TupleTypeNode");
    if constexpr (SubtypeOf<T, TypeNode>) {
      if (!CheckedType().template IsInstance<T>()) ThrowWrongType(kTypeKey<T>);
      return static_cast<const NodeOf<T>*>(checked_type_.get());
    } else {
      return static_cast<const T*>(nullptr);
    }
  }

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("span", &span, {.ignored = true});
    v->Visit("checked_type_", &checked_type_);
  }
  REFLIR_DECLARE_NODE(ExprNode, "Expr", Object);

 private:
  [[nodiscard]] REFLIR_TENSOR_API const Node<TypeNode>& CheckedType() const;

  [[noreturn]] REFLIR_TENSOR_API void ThrowWrongType(std::string_view expected) const;
};
using Expr = Ref<ExprNode>;

/// A parameter or a let variable. Its identity matters, and its name does not.
class VarNode : public ExprNode {
 public:
  String name;
  Type type_annotation;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("name", &name, {.ignored = true});
    v->Visit("type_annotation", &type_annotation, {.optional = true});
  }
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"%$name$(: $type_annotation)? $*"};
  REFLIR_DECLARE_NODE(VarNode, "Var", ExprNode);
};
using Var = Ref<VarNode>;

/// A reference to a function of the module, by name.
class GlobalVarNode : public ExprNode {
 public:
  String name;

  void VisitAttrs(AttrVisitor* v) { v->Visit("name", &name, {.required = true}); }
  static constexpr NodeKind kNodeKind = NodeKind::kSymbol;
  static constexpr Syntax kSyntax{"@$name $*"};
  REFLIR_DECLARE_NODE(GlobalVarNode, "GlobalVar", ExprNode);
};
using GlobalVar = Ref<GlobalVarNode>;

/// A tensor whose elements are known, such as a weight.
class ConstantNode : public ExprNode {
 public:
  NDArray data;
  String name;
  /// Notes such as a weight's layout. Structural equality compares them, since they can change what the data means.
  Map<String, String> kvs;

  /// The type of `data`, which is available without inference.
  [[nodiscard]] TensorType tensor_type() const {
    return MakeTensorType({data->shape().begin(), data->shape().end()}, data->dtype());
  }

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("data", &data);
    v->Visit("name", &name, {.ignored = true});
    v->Visit("kvs", &kvs);
  }
  static constexpr Syntax kSyntax{"const $data $*", {.label = "name"}};
  REFLIR_DECLARE_NODE(ConstantNode, "Constant", ExprNode);
};
using Constant = Ref<ConstantNode>;

class CallNode;
class TypeContext;

/// Computes the type of a call's result, or throws a TypeError that says what is wrong. InferType adds the call's name,
/// operator and input types to the message. For an operator with optional outputs, return a TupleType of all the
/// outputs that it can have, and the call keeps as many as it asks for.
using TypeRule = std::function<Type(const TypeContext&)>;

/// An operator. There is one node for each name. A file holds only the name, and the other members come from
/// REFLIR_REGISTER_OP.
class OpNode : public ExprNode {
 public:
  static constexpr std::size_t kAnyNumber = SIZE_MAX;

  String name;
  std::string description;
  std::size_t min_inputs = 0;
  std::size_t max_inputs = kAnyNumber;
  /// The type of a call's attributes, or null if it takes none.
  const TypeInfo* attrs_type = nullptr;
  /// Computes the type of a call. If it is null, calls have an unknown type.
  TypeRule type_rule;
  /// Whether the results depend only on the inputs and attributes, and a call has no other effect.
  bool pure = true;
  /// For an operator that is not pure, tells whether a particular call is pure anyway. It may be null.
  bool (*is_pure_call)(const CallNode&) = nullptr;
  /// Whether the type rule runs even when an input's type is unknown. If not, the call's type is then unknown too.
  bool accepts_unknown = false;
  /// Notes on the operator for passes and back ends.
  Map<String, Any> attrs;

  /// A new attribute node with every field at its default, or null if the operator takes none.
  [[nodiscard]] REFLIR_TENSOR_API ObjectRef DefaultAttrs() const;

  void VisitAttrs(AttrVisitor* v) { v->Visit("name", &name, {.required = true}); }
  static constexpr NodeKind kNodeKind = NodeKind::kSingleton;
  static constexpr Syntax kSyntax{"$name"};
  REFLIR_DECLARE_NODE(OpNode, "Op", ExprNode);
};
using Op = Ref<OpNode>;

/// A call of an operator or a function. A call with one output is that value, and a call with any other number of
/// outputs is a tuple of them.
class CallNode : public ExprNode {
 public:
  /// An Op, a Function or a GlobalVar.
  Expr op;
  /// The inputs. An absent optional input is null.
  Array<Expr> args;
  /// The operator's attribute struct. Null means its defaults.
  ObjectRef attrs;
  std::int32_t num_outputs = 1;
  /// The first output's name, which is unique in its function, and its storage, which is the blob that the source file
  /// writes it to.
  String name;
  String storage;
  /// The names and storages of the other outputs. Either list may have fewer entries than there are outputs.
  Array<String> other_names;
  Array<String> other_storages;

  /// The name or the storage of an output. The string is empty if the output has none.
  [[nodiscard]] String output_name(std::size_t index) const { return OfOutput(index, name, other_names); }
  [[nodiscard]] String output_storage(std::size_t index) const { return OfOutput(index, storage, other_storages); }

  /// Whether the call gives the same results for the same arguments, and has no other effect. A call of a function, or
  /// one that is given a function, counts as impure. Dropout is pure only outside training.
  [[nodiscard]] REFLIR_TENSOR_API bool IsPure() const;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("op", &op);
    v->Visit("args", &args, {.optional = true});
    v->Visit("attrs", &attrs, {.optional = true});
    v->Visit("num_outputs", &num_outputs, {.min = 0});
    v->Visit("name", &name, {.ignored = true});
    v->Visit("storage", &storage, {.ignored = true});
    v->Visit("other_names", &other_names, {.ignored = true});
    v->Visit("other_storages", &other_storages, {.ignored = true});
  }
  REFLIR_DECLARE_NODE(CallNode, "Call", ExprNode);

 private:
  [[nodiscard]] REFLIR_TENSOR_API String OfOutput(std::size_t index, const String& first,
                                                  const Array<String>& others) const;
};
using Call = Ref<CallNode>;

/// Several values as one.
class TupleNode : public ExprNode {
 public:
  Array<Expr> fields;

  void VisitAttrs(AttrVisitor* v) { v->Visit("fields", &fields); }
  static constexpr Syntax kSyntax{"($fields) $*"};
  REFLIR_DECLARE_NODE(TupleNode, "Tuple", ExprNode);
};
using Tuple = Ref<TupleNode>;

/// One field of a tuple, such as one output of a call that has several.
class TupleGetItemNode : public ExprNode {
 public:
  Expr tuple;
  std::int32_t index = 0;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("tuple", &tuple);
    v->Visit("index", &index, {.min = 0});
  }
  static constexpr Syntax kSyntax{"$tuple[$index] $*"};
  REFLIR_DECLARE_NODE(TupleGetItemNode, "TupleGetItem", ExprNode);
};
using TupleGetItem = Ref<TupleGetItemNode>;

/// Binds `var` to `value` in `body`.
class LetNode : public ExprNode {
 public:
  Var var;
  Expr value;
  Expr body;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("var", &var, {.definition = true, .scope = "body"});
    v->Visit("value", &value);
    v->Visit("body", &body);
  }
  static constexpr Syntax kSyntax{"let $var = $value in {\n$body\n} $*"};
  REFLIR_DECLARE_NODE(LetNode, "Let", ExprNode);
};
using Let = Ref<LetNode>;

/// A conditional. Only the branch that the condition picks is evaluated.
class IfNode : public ExprNode {
 public:
  Expr cond;
  Expr true_branch;
  Expr false_branch;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("cond", &cond);
    v->Visit("true_branch", &true_branch);
    v->Visit("false_branch", &false_branch);
  }
  static constexpr Syntax kSyntax{"if $cond {\n$true_branch\n} else {\n$false_branch\n} $*"};
  REFLIR_DECLARE_NODE(IfNode, "If", ExprNode);
};
using If = Ref<IfNode>;

/// A model's graph, a subgraph such as a loop's body, or another function of a module.
class FunctionNode : public ExprNode {
 public:
  Array<Var> params;
  Expr body;
  /// The result type that the author declared, or null.
  Type ret_annotation;
  /// Calls that the body does not use. They stay until dead-code removal.
  Array<Expr> unused;
  Map<String, Any> attrs;
  /// The result type that InferType found.
  Cache<TypeNode> ret_type;

  void VisitAttrs(AttrVisitor* v) {
    v->Visit("params", &params, {.definition = true});
    v->Visit("body", &body);
    v->Visit("ret_annotation", &ret_annotation, {.optional = true});
    v->Visit("unused", &unused);
    v->Visit("attrs", &attrs);
    v->Visit("ret_type", &ret_type);
  }
  static constexpr Syntax kSyntax{"fn($params) $(-> $ret_annotation)? {\n$(unused $unused;)?\nreturn $body\n} $*"};
  REFLIR_DECLARE_NODE(FunctionNode, "Function", ExprNode);
};
using Function = Ref<FunctionNode>;

namespace detail {

/// Moves from `handle`, or throws a ValueError that names `what` if it is null.
template <class H>
H Needed(H& handle, const char* what) {
  if (!handle.defined()) throw ValueError(what, " must not be null");
  return std::move(handle);
}

}  // namespace detail

/// Makes a variable. It is distinct from every other variable, even one of the same name.
[[nodiscard]] REFLIR_TENSOR_API Var MakeVar(String name, Type type_annotation = nullptr, Span span = nullptr);

/// Makes a reference to the module's function `name`.
[[nodiscard]] REFLIR_TENSOR_API GlobalVar MakeGlobalVar(String name, Span span = nullptr);

/// The options of MakeConstant. ConstantNode describes them.
struct ConstantOptions {
  String name{};
  Map<String, String> kvs{};
  Span span{};
};

/// Makes a constant that holds `data`. The tensor is shared, not copied.
[[nodiscard]] REFLIR_TENSOR_API Constant MakeConstant(NDArray data, ConstantOptions options = {});

/// The options of MakeCall. CallNode describes them.
struct CallOptions {
  std::int32_t num_outputs = 1;
  String name{};
  String storage{};
  Array<String> other_names{};
  Array<String> other_storages{};
  Span span{};
};

/// Makes a call of `op`, which is an operator or any expression that gives a function.
///
///     const Expr x = MakeVar("x", MakeTensorType({"batch", 10}, DataType::Float(32)));
///     const Expr y = MakeCall(GetOp("Softmax"), {x}, Make(SoftmaxAttrs{.axis = 1}), {.name = "y"});
///
/// A null among `args` is an absent optional input, and null `attrs` stand for the operator's defaults.
[[nodiscard]] REFLIR_TENSOR_API Call MakeCall(Expr op, Array<Expr> args, ObjectRef attrs = nullptr,
                                              CallOptions options = {});

/// Makes a tuple of `fields`.
[[nodiscard]] REFLIR_TENSOR_API Tuple MakeTuple(Array<Expr> fields, Span span = nullptr);

/// Makes an expression for the field of `tuple` at `index`, counted from 0.
[[nodiscard]] REFLIR_TENSOR_API TupleGetItem MakeTupleGetItem(Expr tuple, std::int32_t index, Span span = nullptr);

/// Makes a let that binds `var` to `value` in `body`.
[[nodiscard]] REFLIR_TENSOR_API Let MakeLet(Var var, Expr value, Expr body, Span span = nullptr);

/// Makes a conditional. Only the branch that `cond` picks is evaluated.
[[nodiscard]] REFLIR_TENSOR_API If MakeIf(Expr cond, Expr true_branch, Expr false_branch, Span span = nullptr);

/// The options of MakeFunction. FunctionNode describes them.
struct FunctionOptions {
  Type ret_annotation{};
  Array<Expr> unused{};
  Map<String, Any> attrs{};
  Span span{};
};

/// Makes a function that binds `params` in `body`.
[[nodiscard]] REFLIR_TENSOR_API Function MakeFunction(Array<Var> params, Expr body, FunctionOptions options = {});

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/expr.ipp>
#endif
