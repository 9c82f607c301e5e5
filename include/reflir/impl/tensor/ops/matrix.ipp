// The type rules and the registration of the operators in <reflir/ops/matrix.hpp>.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <reflir/impl/tensor/ir/einsum.hpp>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/matrix.hpp>
#include <string_view>
#include <utility>

namespace reflir::detail::ops {

inline Shape DenseShape(const TypeContext& context) {
  const auto& attrs = context.attrs<DenseAttrs>();
  const Shape& data = context.shape(0);
  const Shape& weight = context.shape(1);
  const std::size_t axis = ResolveAxis(attrs.axis, data.size());
  const std::size_t weight_axis = ResolveAxis(attrs.weight_axis, weight.size());
  CheckSameSize(Product(data, axis, data.size()), "the input's feature count",
                Product(weight, weight_axis, weight.size()), "the weight's");
  Dim units = Product(weight, 0, weight_axis);
  if (attrs.units != 0)
    CheckSameSize(attrs.units, "units", std::exchange(units, attrs.units), "the weight's row count");
  if (context.has_input(2))
    CheckSameSize(Product(context.shape(2)), "the bias's size", units, "the weight's row count");
  Shape shape = SubShape(data, 0, axis);
  shape.push_back(units);
  return shape;
}

inline Shape MatrixProduct(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty()) throw TypeError("a matrix product cannot take a scalar");
  const auto batch = [](const Shape& shape) { return SubShape(shape, 0, std::max<std::size_t>(shape.size(), 2) - 2); };
  if (ProvablyDifferent(a.back(), b[batch(b).size()]))
    throw TypeError(Repr(a), " and ", Repr(b), " cannot be multiplied");
  Shape shape = Broadcast(batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

inline Shape MatMulShape(const TypeContext& context) { return MatrixProduct(context.shape(0), context.shape(1)); }

inline Shape GemmShape(const TypeContext& context) {
  const auto& attrs = context.attrs<GemmAttrs>();
  const auto matrix = [&](std::size_t input, bool transposed) {
    const Shape shape = context.tensor(input).ranked ? ShapeOfRank(context, input, 2) : FreshShape(context, 2);
    return transposed ? Shape{shape[1], shape[0]} : shape;
  };
  const Shape a = matrix(0, attrs.transA);
  Shape shape = MatrixProduct(a, matrix(1, attrs.transB));
  CheckBroadcastsTo(context, 2, shape);
  return shape;
}

inline Shape DetShape(const TypeContext& context) {
  CheckMinRank(context, 0, 2);
  const Shape& input = context.shape(0);
  CheckSameSize(input[input.size() - 2], "the row count", input.back(), "the column count");
  return SubShape(input, 0, input.size() - 2);
}

/// The dimension that an Einsum's inputs give each letter. The ellipsis is the letter '.', and has any number of them.
class EinsumLetters {
 public:
  void AddInput(std::string_view term, const Shape& shape) {
    const auto dots = std::count(term.begin(), term.end(), '.');
    if (dots > 1 || (dots == 0 ? term.size() != shape.size() : term.size() > shape.size() + 1)) {
      throw TypeError("the term ", Quoted(term), " does not fit the shape ", Repr(shape));
    }
    std::size_t axis = 0;
    for (const char letter : term) {
      if (letter != '.' && (letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z')) {
        throw ValueError("the term ", Quoted(term), " holds something other than letters and an ellipsis");
      }
      const std::size_t count = letter == '.' ? shape.size() + 1 - term.size() : 1;
      letters_[letter] = Broadcast(letters_[letter], SubShape(shape, axis, axis + count));
      axis += count;
    }
  }

  [[nodiscard]] Shape ShapeOf(std::string_view term) const {
    Shape shape;
    for (const char letter : term) {
      const auto known = letters_.find(letter);
      if (std::count(term.begin(), term.end(), letter) > 1 || (known == letters_.end() && letter != '.')) {
        throw ValueError("the output ", Quoted(term), " repeats a letter, or has one that no input has");
      }
      if (known != letters_.end()) shape = JoinShapes(shape, known->second);
    }
    return shape;
  }

 private:
  std::map<char, Shape> letters_;
};

inline Shape EinsumShape(const TypeContext& context) {
  const EinsumEquation equation(context.attrs<EinsumAttrs>().equation);
  CheckSameSize(equation.inputs.size(), "the number of terms", context.num_inputs(), "that of inputs");
  EinsumLetters letters;
  for (std::size_t i = 0; i < context.num_inputs(); ++i) letters.AddInput(equation.inputs[i], context.shape(i));
  return letters.ShapeOf(equation.output);
}

inline constexpr OpRow kMatrixOps[] = {
    {"Dense", {2, 3}, kAttrs<DenseAttrs>, &DenseShape, &SharedDtype},
    {"MatMul", {2}, kNoAttrs, &MatMulShape, &SharedDtype},
    {"Gemm", {2, 3}, kAttrs<GemmAttrs>, &GemmShape, &SharedDtype},
    {"Einsum", {1, kMany}, kAttrs<EinsumAttrs>, &EinsumShape, &SharedDtype},
    {"Det", {1}, kNoAttrs, &DetShape},
};

REFLIR_REGISTER_OP_FAMILY(kMatrixOps);

}  // namespace reflir::detail::ops
