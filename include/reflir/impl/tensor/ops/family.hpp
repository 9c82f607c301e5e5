// Registering a family of operators from a table.
//
// Each .ipp file in this folder has the type rules of one family of operators, and ends with a table that has an OpRow
// for each. Most rows build their type rule from up to three smaller rules, which many operators share:
//
//     {"Add", {2}, kNoAttrs, &BroadcastShape, &SharedDtype, &Each<Combined<DimOp::kAdd>>}
//
// This says that Add has two inputs and no attributes, and gives the rules for its result's shape, its dtype, and its
// elements. elements.hpp explains the last kind, and rules.hpp has the checks and shape arithmetic that rules use.
#pragma once

#ifdef __CUDACC__
// No such file exists. An #error would let nvcc go on, and give an error for each table of operators.
#include "reflir: nvcc cannot compile the operators; include ops.hpp and the headers for models in a .cpp file"
#endif

#include <cstddef>
#include <reflir/impl/tensor/ops/rules.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir::detail::ops {

using Shape = Array<Dim>;
using ShapeRule = Shape (*)(const TypeContext&);
using DtypeRule = DataType (*)(const TypeContext&);
/// Computes what is known of a result's elements, or returns an empty list if nothing is. It runs only for a result
/// whose shape is constant and small.
using ElementRule = Elements (*)(const TypeContext&, const TensorTypeNode& result);
using AttrsSetter = OpRegistration& (OpRegistration::*)();

template <class Attrs>
inline constexpr AttrsSetter kAttrs = &OpRegistration::set_attrs_type<Attrs>;
inline constexpr AttrsSetter kNoAttrs = nullptr;
inline constexpr std::size_t kMany = OpNode::kAnyNumber;
inline constexpr DataType kInt64 = DataType::Int(64);

inline Shape FirstShape(const TypeContext& context) { return context.shape(0); }
inline Shape ScalarShape(const TypeContext& /*context*/) { return {}; }

inline DataType FirstDtype(const TypeContext& context) { return context.dtype(0); }
inline DataType SharedDtype(const TypeContext& context) { return CommonDataType(context); }
inline DataType BoolDtype(const TypeContext& /*context*/) { return DataType::Bool(); }
inline DataType Int32Dtype(const TypeContext& /*context*/) { return DataType::Int(32); }
inline DataType Int64Dtype(const TypeContext& /*context*/) { return kInt64; }

/// The tensor type with this dtype and the shape that `rule` gives. If the rule cannot know the rank, the type is
/// unranked but keeps its dtype. The first input's type node is reused if it has the same dtype and the very same
/// shape.
inline Type TensorOf(const TypeContext& context, ShapeRule rule, DataType dtype) {
  try {
    Shape shape = rule(context);
    const auto* first = context.has_input(0) ? context.input(0).checked_type_.as<TensorTypeNode>() : nullptr;
    if (first != nullptr && first->ranked && first->dtype == dtype && first->shape.same_as(shape)) return GetRef(first);
    return MakeTensorType(std::move(shape), dtype);
  } catch (const UnknownTypeError&) {
    return MakeUnrankedType(dtype);
  }
}

inline Type WithDtype(const Type& tensor, DataType dtype) {
  const TensorTypeNode& type = *tensor.as<TensorTypeNode>();
  return type.dtype == dtype ? tensor : Type(Make<TensorTypeNode>(type.shape, dtype, type.ranked));
}

/// One operator, which is also callable as its type rule. An operator with one output usually gives separate rules for
/// the shape, the dtype and the elements. Any other gives one rule for the whole type.
struct OpRow {
  struct Inputs {
    std::size_t min;
    std::size_t max = min;
  };

  constexpr OpRow(std::string_view name, Inputs inputs, AttrsSetter attrs, ShapeRule shape,
                  DtypeRule dtype = &FirstDtype, ElementRule elements = nullptr)
      : name(name), inputs(inputs), attrs(attrs), shape(shape), dtype(dtype), elements(elements) {}
  constexpr OpRow(std::string_view name, Inputs inputs, AttrsSetter attrs, Type (*type)(const TypeContext&))
      : name(name), inputs(inputs), attrs(attrs), type(type) {}

  [[nodiscard]] constexpr OpRow Impure() const {
    OpRow row = *this;
    row.pure = false;
    return row;
  }
  [[nodiscard]] constexpr OpRow AcceptsUnknown() const {
    OpRow row = *this;
    row.accepts_unknown = true;
    return row;
  }

  Type operator()(const TypeContext& context) const {
    // `input` throws if a required input is absent. A rule that accepts unknown types makes that check itself.
    for (std::size_t i = 0; i < inputs.min && !accepts_unknown; ++i) static_cast<void>(context.input(i));
    if (type != nullptr) return type(context);
    Type result = TensorOf(context, shape, dtype(context));
    const TensorTypeNode& tensor = *result.as<TensorTypeNode>();
    if (elements != nullptr && tensor.ranked && SmallCount(tensor.shape) > 0U)
      context.set_elements(elements(context, tensor));
    return result;
  }

  std::string_view name;
  Inputs inputs;
  AttrsSetter attrs;
  ShapeRule shape = nullptr;
  DtypeRule dtype = nullptr;
  ElementRule elements = nullptr;
  Type (*type)(const TypeContext&) = nullptr;
  bool pure = true;
  bool accepts_unknown = false;
};

struct OpFamily {
  std::span<const OpRow> rows;
  Site site;

  [[nodiscard]] Registration Finish() const { return *this; }

  void operator()(UndoLog& undo) const {
    for (const OpRow& row : rows) {
      OpRegistration op(row.name, site);
      op.set_num_inputs(row.inputs.min, row.inputs.max).set_type_rule(row);
      if (row.attrs != nullptr) (op.*row.attrs)();
      if (!row.pure) op.set_impure();
      if (row.accepts_unknown) op.set_accepts_unknown();
      op.Finish()(undo);
    }
  }
};

}  // namespace reflir::detail::ops

#define REFLIR_REGISTER_OP_FAMILY(rows) \
  REFLIR_REGISTRATION = ::reflir::detail::ops::OpFamily { rows, REFLIR_SITE }
