// The state of a running Loop or Scan: the body's next arguments, and its results so far. machine.hpp drives it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/movement.hpp>
#include <reflir/ir/infer_type.hpp>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Until done(), the machine calls the body with Arguments() and gives what it returns to Advance(). Results() is then
/// the value of the call. A carried value passes from one iteration to the next, and a scan output is collected from
/// every iteration and stacked along a new axis. As in ONNX, the lists are:
///
///            The call's inputs              The body's parameters            The body's results
///     Loop   limit, condition, carried...   counter, condition, carried...   condition, carried..., scan outputs...
///     Scan   carried..., scanned...         carried..., slices...            carried..., scan outputs...
class LoopState {
 public:
  using Tensors = kernels::Tensors;

  /// `inputs` are those of the call, without the body.
  LoopState(const CallNode& call, Function body, Tensors inputs) : body_(std::move(body)), carried_(std::move(inputs)) {
    const auto& op = *call.op.as<OpNode>();
    if (op.name == "Loop") {
      StartLoop();
    } else {
      StartScan(call.attrs.defined() ? call.attrs : op.DefaultAttrs());
    }
    if (!std::ranges::all_of(carried_, &NDArray::defined)) throw TypeError("a carried value is absent");
    // The outputs of the call that are not carried values are scan outputs.
    scan_outputs_.resize(call.num_outputs + num_conditions() -
                         std::min(call.num_outputs + num_conditions(), carried_.size()));
  }

  [[nodiscard]] bool done() const { return count_ >= limit_ || (is_loop_ && !IsTrue(carried_[0])); }

  [[nodiscard]] std::vector<Any> Arguments() const {
    std::vector<Any> arguments(carried_.begin(), carried_.end());
    if (is_loop_) arguments.insert(arguments.begin(), NDArray::Scalar(count_).Reshaped(counter_shape_));
    for (std::size_t i = 0; i < scanned_.size(); ++i) {
      const std::int64_t axis = kernels::AxisOf(scanned_[i], EntryOrZero(input_axes_, i));
      kernels::Ints shape = scanned_[i]->shape();
      shape.erase(shape.begin() + axis);
      const std::int64_t position = EntryOrZero(input_directions_, i) == 0 ? count_ : limit_ - 1 - count_;
      arguments.emplace_back(kernels::Part(scanned_[i], axis, position, 1).Reshaped(shape));
    }
    return arguments;
  }

  /// Ends an iteration, in which the body returned `value`.
  void Advance(const Any& value) {
    const auto results = value.is<NDArray>() ? Tensors{value.cast<NDArray>()} : value.cast<Tensors>();
    if (results.size() < carried_.size() + scan_outputs_.size()) {
      throw TypeError("the body has ", results.size(), " outputs but needs ", carried_.size() + scan_outputs_.size());
    }
    std::copy_n(results.begin(), carried_.size(), carried_.begin());
    for (std::size_t i = 0; i < scan_outputs_.size(); ++i) {
      scan_outputs_[i].push_back(results[carried_.size() + i]);
      stacked_bytes_ += static_cast<double>(scan_outputs_[i].back()->nbytes());
    }
    CheckResultBytes(stacked_bytes_, scanned_);
    ++count_;
  }

  /// The final carried values, without a Loop's condition, and then the stacked scan outputs.
  [[nodiscard]] Tensors Results() const {
    Tensors results(carried_.begin() + static_cast<std::ptrdiff_t>(num_conditions()), carried_.end());
    for (std::size_t i = 0; i < scan_outputs_.size(); ++i) {
      Tensors items = count_ != 0 ? scan_outputs_[i] : Tensors{Sample(carried_.size() + i)};
      const std::int64_t axis = kernels::Position(EntryOrZero(output_axes_, i), kernels::Rank(items[0]) + 1, "axis");
      if (EntryOrZero(output_directions_, i) != 0) std::ranges::reverse(items);
      for (NDArray& item : items) {
        kernels::Ints shape = item->shape();
        shape.insert(shape.begin() + std::min<std::int64_t>(axis, std::ssize(shape)), count_ != 0 ? 1 : 0);
        item = count_ != 0 ? item.Reshaped(shape) : NDArray::Empty(shape, item->dtype());
      }
      results.push_back(kernels::Joined(items, axis));
    }
    return results;
  }

  /// The value of a condition. Throws a TypeError unless it is a tensor of one bool.
  static bool IsTrue(const Any& condition) {
    const NDArrayNode* tensor = condition.as<NDArrayNode>();
    if (tensor == nullptr || !tensor->dtype().is_bool() || tensor->size() != 1) {
      throw TypeError("the condition must be a tensor of one bool");
    }
    return tensor->values<bool>()[0];
  }

 private:
  static std::int64_t EntryOrZero(const kernels::Ints& list, std::size_t i) { return i < list.size() ? list[i] : 0; }
  /// A Loop's condition is kept as the first entry of `carried_`.
  [[nodiscard]] std::size_t num_conditions() const { return is_loop_ ? 1 : 0; }

  /// Takes the limit out of the inputs. As in ONNX Runtime, the body's condition can end the loop even if the call has
  /// no condition input.
  void StartLoop() {
    if (carried_.size() < 2) throw TypeError("a Loop needs at least 3 inputs");
    is_loop_ = true;
    if (carried_[0].defined()) limit_ = kernels::ValuesAs<std::int64_t>(carried_[0].Reshaped({}))[0];
    if (!carried_[1].defined()) carried_[1] = NDArray::Scalar(true);
    carried_.erase(carried_.begin());
    const auto* counter = body_->params.empty() ? nullptr : body_->params[0]->type_annotation.as<TensorTypeNode>();
    if (counter != nullptr) counter_shape_.assign(counter->shape.size(), 1);
  }

  void StartScan(const ObjectRef& attrs) {
    const auto list = [&](const char* name) { return GetAttr(attrs, name).cast<kernels::Ints>(); };
    input_axes_ = list("scan_input_axes");
    input_directions_ = list("scan_input_directions");
    output_axes_ = list("scan_output_axes");
    output_directions_ = list("scan_output_directions");
    const auto count = GetAttr(attrs, "num_scan_inputs").cast<std::int64_t>();
    if (count < 1 || count > std::ssize(carried_)) throw TypeError("num_scan_inputs cannot be ", count);
    scanned_.assign(carried_.end() - count, carried_.end());
    carried_.resize(carried_.size() - count);
    for (std::size_t i = 0; i < scanned_.size(); ++i) {
      const std::int64_t length = scanned_[i]->shape()[kernels::AxisOf(scanned_[i], EntryOrZero(input_axes_, i))];
      if (std::exchange(limit_, length) != length && i != 0) throw TypeError("the scanned inputs differ in length");
    }
  }

  /// A tensor with the type of one of the body's results, and 0 for each dimension that is not a constant. It gives a
  /// scan output its shape and dtype when the body never ran.
  [[nodiscard]] NDArray Sample(std::size_t result) const {
    Type type = InferType(body_->body);
    if (const TupleTypeNode* tuple = type.as<TupleTypeNode>()) type = Type(tuple->fields[result]);
    const TensorTypeNode* tensor = type.as<TensorTypeNode>();
    if (tensor == nullptr || tensor->dtype.is_void()) throw TypeError("the body never ran, and its types are unknown");
    kernels::Ints shape;
    for (const Dim& size : tensor->shape) shape.push_back(as_const_int(size) != nullptr ? *as_const_int(size) : 0);
    CheckResultBytes(BytesOf(type), {});
    return NDArray::Empty(shape, tensor->dtype);
  }

  Function body_;
  Tensors carried_;
  Tensors scanned_;
  std::vector<Tensors> scan_outputs_;  ///< For each scan output, its value in each iteration so far.
  double stacked_bytes_ = 0;
  std::int64_t count_ = 0;  ///< The number of iterations that have ended.
  std::int64_t limit_ = INT64_MAX;
  bool is_loop_ = false;
  kernels::Ints counter_shape_;  ///< All ones, with the rank that the body declares for its counter.
  kernels::Ints input_axes_;
  kernels::Ints input_directions_;
  kernels::Ints output_axes_;
  kernels::Ints output_directions_;
};

}  // namespace reflir::detail
