// The kernel of the short-time Fourier transform, which multiplies the frames by a DFT matrix.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <vector>

namespace reflir::detail::kernels {

/// The [length * parts, bins * 2] matrix that takes a frame to its complex spectrum, with the window applied. `parts`
/// is 1 for a real signal and 2 for a complex one.
inline NDArray FourierMatrix(const std::vector<double>& window, std::int64_t parts, std::int64_t bins) {
  const std::int64_t length = std::ssize(window);
  NDArray matrix = NDArray::Empty({length * parts, bins * 2}, kFloat64);
  double* out = matrix.mutable_values<double>().data();
  for (std::int64_t row = 0; row < length * parts; ++row) {
    const std::int64_t time = row / parts;
    for (std::int64_t bin = 0; bin < bins; ++bin) {
      const double angle =
          2 * std::numbers::pi * static_cast<double>(time * bin % length) / static_cast<double>(length);
      *out++ = window[time] * (row % parts == 0 ? std::cos(angle) : std::sin(angle));
      *out++ = window[time] * (row % parts == 0 ? -std::sin(angle) : std::cos(angle));
    }
  }
  return matrix;
}

inline NDArray Stft(Context c) {
  const NDArray signal = AsFloat64(Around(c.input(0), 1));
  const std::int64_t parts = signal->shape()[2];
  if (parts != 1 && parts != 2) throw TypeError("the signal's last axis must have size 1 or 2, not ", parts);
  const std::int64_t step = IntsInput(c, 1).at(0);
  if (step < 1) throw ValueError("the frame step is ", step, " but must be at least 1");
  const std::int64_t length =
      c.has_input(2) ? c.input(2)->shape()[0] : (c.has_input(3) ? IntsInput(c, 3).at(0) : signal->shape()[1]);
  const Ints shape = c.output_shape();
  const double cells = static_cast<double>(length) * static_cast<double>(shape[0] * shape[1] + 2 * shape[2]);
  CheckResultBytes(cells * static_cast<double>(parts * sizeof(double)), c.inputs());
  const NDArray frames = Pick(signal, {shape[0], shape[1] * length, parts}, [&](std::size_t axis, std::int64_t i) {
    return axis == 1 ? i / length * step + i % length : i;
  });
  const std::vector<double> window = c.has_input(2) ? ValuesAs<double>(c.input(2)) : std::vector<double>(length, 1);
  return MultiplyMatrices(frames.Reshaped({shape[0] * shape[1], length * parts}),
                          FourierMatrix(window, parts, shape[2]));
}

inline constexpr Builtin kSignalKernels[] = {{"STFT", DataTypes::kFloats, &Stft}};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kSignalKernels};

}  // namespace reflir::detail::kernels
