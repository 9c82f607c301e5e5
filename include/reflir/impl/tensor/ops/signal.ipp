// The type rules and the registration of the operators in <reflir/ops/signal.hpp>.
#pragma once

#include <cstddef>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/signal.hpp>

namespace reflir::detail::ops {

inline Dim OneSided(const Dim& length) { return FloorDiv(length, 2) + 1; }

inline Shape DftShape(const TypeContext& context) {
  const auto& attrs = context.attrs<DFTAttrs>();
  CheckMinRank(context, 0, 2);
  CheckOneElement(context, 2);
  const std::size_t last = context.shape(0).size() - 1;
  const bool real_result = attrs.onesided && attrs.inverse;
  const Shape shape = WithSize(context.shape(0), last, real_result ? 1 : 2);
  const auto given = IntegersInput(context, 2, {-2});
  if (!given) return JoinShapes(FreshShape(context, last), {shape[last]});
  const std::size_t axis = ResolveAxis(given->at(0), shape.size());
  if (axis == last) throw TypeError("the last axis holds the parts of complex numbers, and cannot be transformed");
  const Dim length = context.has_input(1) ? SizeInput(context, 1) : (real_result ? (shape[axis] - 1) * 2 : shape[axis]);
  return WithSize(shape, axis, attrs.onesided && !attrs.inverse ? OneSided(length) : length);
}

inline Shape StftShape(const TypeContext& context) {
  CheckMinRank(context, 0, 2);
  const Shape& signal = context.shape(0);
  const Dim frame =
      context.has_input(2) ? ShapeOfRank(context, 2, 1)[0] : (context.has_input(3) ? SizeInput(context, 3) : signal[1]);
  const Dim step = ScalarInput(context, 1).integer();
  const Dim frames = SizeOrFresh(context, step ? FloorDiv(signal[1] - frame, step) + 1 : step);
  return {signal[0], frames, context.attrs<STFTAttrs>().onesided ? OneSided(frame) : frame, 2};
}

inline Shape SignalWindowShape(const TypeContext& context) { return {SizeInput(context, 0)}; }

inline Shape MelWeightShape(const TypeContext& context) {
  return {OneSided(SizeInput(context, 1)), SizeInput(context, 0)};
}

template <class Attrs>
DataType OutputDatatype(const TypeContext& context) {
  return DataTypeFromOnnx(context.attrs<Attrs>().output_datatype);
}

inline constexpr OpRow kSignalOps[] = {
    {"DFT", {1, 3}, kAttrs<DFTAttrs>, &DftShape},
    {"STFT", {2, 4}, kAttrs<STFTAttrs>, &StftShape},
    {"BlackmanWindow", {1}, kAttrs<SignalWindowAttrs>, &SignalWindowShape, &OutputDatatype<SignalWindowAttrs>},
    {"HammingWindow", {1}, kAttrs<SignalWindowAttrs>, &SignalWindowShape, &OutputDatatype<SignalWindowAttrs>},
    {"HannWindow", {1}, kAttrs<SignalWindowAttrs>, &SignalWindowShape, &OutputDatatype<SignalWindowAttrs>},
    {"MelWeightMatrix", {5}, kAttrs<MelWeightMatrixAttrs>, &MelWeightShape, &OutputDatatype<MelWeightMatrixAttrs>},
};

REFLIR_REGISTER_OP_FAMILY(kSignalOps);

}  // namespace reflir::detail::ops
