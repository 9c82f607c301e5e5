// The kernel of Einsum, which does one matrix multiplication for each operand after the first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <reflir/impl/tensor/ir/einsum.hpp>
#include <vector>

namespace reflir::detail::kernels {

/// Contracts the operands in pairs, from left to right. For each pair, a label that a later operand or the output needs
/// is a batch label if both have it, and otherwise a row or a column label. Any other label is summed. So
/// "bij,bjk->bik" has the batch b, the rows i, the sum over j and the columns k. Axes of size 1 are ignored.
class Contraction {
 public:
  explicit Contraction(Context c) : context_(&c) {
    const EinsumEquation equation(TextAttr(c, "equation"));
    for (const NDArray& input : c.inputs()) {
      Operand& operand = operands_.emplace_back(Operand{Convert(input, ComputeType(input->dtype()))});
      const Labels labels = EinsumEquation::Labels(equation.inputs[operands_.size() - 1], input->ndim());
      const Ints strides = Strides(input->shape());
      for (std::size_t axis = 0; axis < labels.size(); ++axis) {
        if (input->shape()[axis] == 1) continue;  // This axis is broadcast.
        sizes_[labels[axis]] = input->shape()[axis];
        operand.strides[labels[axis]] += strides[axis];
        last_reader_[labels[axis]] = operands_.size() - 1;
      }
    }
    for (const int label : EinsumEquation::Labels(equation.output, c.output_shape().size())) {
      if (!sizes_.contains(label)) continue;
      output_.push_back(label);
      last_reader_[label] = operands_.size();
    }
  }

  NDArray Run() {
    const auto is_empty = [](const Operand& operand) { return operand.data->size() == 0; };
    if (std::ranges::any_of(operands_, is_empty)) return NDArray::Zeros(context_->output_shape(), kFloat64);
    Operand result = operands_[0];
    for (std::size_t i = 1; i < operands_.size(); ++i) result = Product(result, operands_[i], i);
    return Arranged(result, {output_});
  }

 private:
  using Labels = std::vector<int>;
  struct Operand {
    NDArray data;
    /// The stride of each label. A label that appears twice has the sum of both strides, and so walks a diagonal.
    std::map<int, std::int64_t> strides{};
  };

  /// The operand's data with one axis for each group of labels, and summed over the labels that are in no group.
  [[nodiscard]] NDArray Arranged(const Operand& operand, const std::vector<Labels>& groups) const {
    std::map<int, std::int64_t> rest = operand.strides;
    Ints sizes;
    std::vector<Ints> offsets;
    const auto add = [&](int label, std::int64_t stride) {
      sizes.push_back(sizes_.at(label));
      for (std::int64_t& offset : offsets.emplace_back(Between(0, sizes.back()))) offset *= stride;
    };
    Ints shape;
    for (const Labels& group : groups) {
      shape.push_back(1);
      for (const int label : group) {
        add(label, rest.extract(label).mapped());
        shape.back() *= sizes.back();
      }
    }
    const std::int64_t kept = std::ssize(sizes);
    for (const auto& [label, stride] : rest) add(label, stride);
    NDArray moved = NDArray::Empty(sizes, operand.data->dtype());
    MoveByOffsets(operand.data, offsets, nullptr, moved);
    return (rest.empty() ? moved : SumOver(moved, Between(kept, Rank(moved)))).Reshaped(shape);
  }

  /// Contracts `a`, the result so far, with `b`, the operand at `position`.
  [[nodiscard]] Operand Product(const Operand& a, const Operand& b, std::size_t position) const {
    Labels batch;
    Labels rows;
    Labels summed;
    Labels columns;
    double elements = 1;
    for (const auto& [label, size] : sizes_) {
      const bool in_a = a.strides.contains(label);
      const bool in_b = b.strides.contains(label);
      if (last_reader_.at(label) > position && (in_a || in_b)) {
        (in_a ? (in_b ? batch : rows) : columns).push_back(label);
        elements *= static_cast<double>(size);
      } else if (in_a && in_b) {
        summed.push_back(label);
      }
    }
    CheckResultBytes(elements * static_cast<double>(b.data->dtype().bytes()), context_->inputs());
    Operand result{MultiplyMatrices(Arranged(a, {batch, rows, summed}), Arranged(b, {batch, summed, columns}))};
    std::int64_t stride = 1;
    for (const Labels* group : {&columns, &rows, &batch}) {
      for (auto label = group->rbegin(); label != group->rend(); stride *= sizes_.at(*label++)) {
        result.strides[*label] = stride;
      }
    }
    return result;
  }

  const KernelContext* context_;
  std::vector<Operand> operands_;
  std::map<int, std::int64_t> sizes_;
  /// For each label, the index of the last operand that has it. The output counts as an operand after the last.
  std::map<int, std::size_t> last_reader_;
  Labels output_;
};

inline constexpr Builtin kEinsumKernels[] = {
    {"Einsum", DataTypes::kNumbers, [](Context c) { return Contraction(c).Run(); }},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kEinsumKernels};

}  // namespace reflir::detail::kernels
