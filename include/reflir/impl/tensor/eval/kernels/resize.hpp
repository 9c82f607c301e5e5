// The kernel of Resize, which samples one axis at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <reflir/impl/tensor/eval/arithmetic.hpp>
#include <utility>
#include <vector>

namespace reflir::detail::kernels {

/// Coordinate maps each position of the result back to a real coordinate in the input. Nearest mode rounds that and
/// copies the element. Linear and cubic modes are separable, so they interpolate along each axis in turn.
class Resizer {
 public:
  explicit Resizer(Context c)
      : c_(&c),
        mode_(static_cast<Mode>(ChoiceAttr(c, "mode", {"nearest", "linear", "cubic"}))),
        mapping_(static_cast<Mapping>(
            ChoiceAttr(c, "coordinate_transformation_mode",
                       {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                        "tf_half_pixel_for_nn", "tf_crop_and_resize"}))),
        cubic_a_(FloatAttr(c, "cubic_coeff_a")),
        outside_(FloatAttr(c, "extrapolation_value")),
        shape_(c.has_output_shape() ? c.output_shape() : ScaledShape(c)) {
    const Ints& shape = shape_;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t size = c.input(0)->shape().at(axis);
      if (size == 0 && shape[axis] != 0) throw ValueError("axis ", axis, " has no elements to sample");
      axes_.push_back({size, shape[axis], static_cast<double>(shape[axis]), static_cast<double>(size)});
    }
    ReadScalesAndCrop();
  }

  [[nodiscard]] NDArray Run() const {
    if (std::ranges::count(shape_, 0) != 0) return NDArray::Empty(shape_, c_->output_dtype());
    if (mode_ == Mode::kNearest) return Nearest();
    NDArray x = AsFloat64(c_->input(0));
    // Shrinking first keeps every step as small as the input or the output.
    for (const bool shrinking : {true, false}) {
      for (std::int64_t axis = 0; axis < Rank(x); ++axis) {
        if ((axes_[axis].new_size < axes_[axis].size) == shrinking) x = Interpolate(x, axis);
      }
    }
    return x;
  }

 private:
  enum class Mode : std::uint8_t { kNearest, kLinear, kCubic };
  enum class Mapping : std::uint8_t { kHalfPixel, kSymmetric, kPytorch, kCorners, kAsymmetric, kHalfPixelForNn, kCrop };

  struct Axis {
    std::int64_t size;
    std::int64_t new_size;
    /// The scale is `up / down`. Dividing last keeps whole coordinates exact.
    double up;
    double down;
    double crop_start = 0;
    double crop_end = 1;
  };

  /// The result's shape for a crop, which the type rule does not give. As in ONNX Runtime, the scales apply to the
  /// whole input and not to the cropped part.
  static Ints ScaledShape(Context c) {
    Ints shape = c.input(0)->shape();
    const Ints chosen = IntsAttr(c, "axes");
    const std::vector<double> scales = ValuesAs<double>(c.input(2));
    double bytes = sizeof(double);
    for (std::int64_t i = 0; i < std::ssize(scales); ++i) {
      std::int64_t& size = shape.at(chosen.empty() ? i : AxisOf(c.input(0), chosen.at(i)));
      if (!(scales[i] > 0)) throw ValueError("the scale ", FormatFloat(scales[i], true), " is not positive");
      size = Truncate(static_cast<float>(size) * Narrow(scales[i]));
    }
    for (const std::int64_t size : shape) bytes *= static_cast<double>(size);
    CheckResultBytes(bytes, c.inputs());
    return shape;
  }

  void ReadScalesAndCrop() {
    const auto reals = [&](std::size_t i) {
      return c_->has_input(i) ? ValuesAs<double>(c_->input(i)) : std::vector<double>();
    };
    const std::vector<double> crop = reals(1);
    const std::vector<double> scales = reals(2);
    const std::vector<double> sizes = reals(3);
    Ints chosen = IntsAttr(*c_, "axes");
    if (chosen.empty()) chosen = Between(0, std::ssize(axes_));
    if (mapping_ == Mapping::kCrop && crop.size() != 2 * chosen.size()) {
      throw ValueError("roi has ", crop.size(), " values but needs ", 2 * chosen.size());
    }
    const std::size_t policy = ChoiceAttr(*c_, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    double common = policy == 1 ? kInfinity : 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const double scale = sizes[i] / axes_[AxisOf(c_->input(0), chosen.at(i))].down;
      common = policy == 1 ? std::min(common, scale) : std::max(common, scale);
    }
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      Axis& axis = axes_[AxisOf(c_->input(0), chosen[i])];
      if (sizes.empty() || policy != 0) axis = {axis.size, axis.new_size, sizes.empty() ? scales.at(i) : common, 1};
      if (mapping_ != Mapping::kCrop) continue;
      axis.crop_start = crop[i];
      axis.crop_end = crop[i + chosen.size()];
    }
  }

  /// `position` divided by the scale. Nearest mode divides in float32 as other runtimes do, since near a boundary the
  /// rounding decides which element is the nearest.
  [[nodiscard]] double Unscaled(const Axis& axis, double position) const {
    if (mode_ != Mode::kNearest) return position * axis.down / axis.up;
    return Narrow(position) / (Narrow(axis.up) / Narrow(axis.down));
  }

  /// Where position `i` of the result lies in the input. NaN if it is outside the crop.
  [[nodiscard]] double Coordinate(const Axis& axis, std::int64_t i) const {
    const auto at = static_cast<double>(i);
    const auto size = static_cast<double>(axis.size);
    const double width = size * axis.up / axis.down;
    const auto last = static_cast<double>(axis.new_size - 1);
    const double centre = Unscaled(axis, at + 0.5);
    switch (mapping_) {
      case Mapping::kHalfPixel: return centre - 0.5;
      case Mapping::kSymmetric: return size / 2 * (1 - static_cast<double>(axis.new_size) / width) + centre - 0.5;
      case Mapping::kPytorch: return axis.new_size > 1 ? centre - 0.5 : 0;
      case Mapping::kCorners: return axis.new_size > 1 ? at * (size - 1) / last : 0;
      case Mapping::kAsymmetric: return Unscaled(axis, at);
      case Mapping::kHalfPixelForNn: return centre;
      case Mapping::kCrop: break;
    }
    const double span = (axis.crop_end - axis.crop_start) * (size - 1);
    const double x = axis.crop_start * (size - 1) + (axis.new_size > 1 ? at * span / last : span / 2);
    return x < 0 || x > size - 1 ? std::nan("") : x;
  }

  [[nodiscard]] NDArray Nearest() const {
    const std::size_t rounding =
        ChoiceAttr(*c_, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "floor_or_ceil"});
    const auto source = [&](std::size_t axis, std::int64_t i) {
      const double x = Coordinate(axes_[axis], i);
      if (std::isnan(x)) return kFill;
      const std::array rounded{std::ceil(x - 0.5), std::floor(x + 0.5), std::floor(x), std::ceil(x),
                               axes_[axis].up < axes_[axis].down ? std::ceil(x) : std::floor(x)};
      return std::clamp<std::int64_t>(Truncate(rounded.at(rounding)), 0, axes_[axis].size - 1);
    };
    return Pick(c_->input(0), shape_, source, NDArray::Scalar(outside_));
  }

  [[nodiscard]] double Weight(double distance) const {
    const double d = std::abs(distance);
    if (mode_ == Mode::kLinear) return std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_a_ + 2) * d - (cubic_a_ + 3)) * d * d + 1;
    return d < 2 ? cubic_a_ * (((d - 5) * d + 8) * d - 4) : 0;
  }

  /// The elements around `x` with their weights, which sum to 1. Beyond an edge, the edge repeats.
  [[nodiscard]] std::vector<std::pair<std::int64_t, double>> Samples(const Axis& axis, double x) const {
    const auto size = static_cast<double>(axis.size);
    const double stretch = FlagAttr(*c_, "antialias") ? std::clamp(axis.down / axis.up, 1.0, 2 * size) : 1;
    const double reach = stretch * (mode_ == Mode::kLinear ? 1 : 2);
    const bool exclude_outside = FlagAttr(*c_, "exclude_outside");
    x = std::clamp(x, -reach, size + reach);
    std::vector<std::pair<std::int64_t, double>> samples;
    double total = 0;
    for (std::int64_t i = Truncate(std::ceil(x - reach)); static_cast<double>(i) <= x + reach; ++i) {
      const std::int64_t element = std::clamp<std::int64_t>(i, 0, axis.size - 1);
      const double weight = Weight((static_cast<double>(i) - x) / stretch);
      if (weight == 0 || (exclude_outside && element != i)) continue;
      samples.emplace_back(element, weight);
      total += weight;
    }
    for (auto& sample : samples) sample.second /= total;
    return samples;
  }

  [[nodiscard]] NDArray Interpolate(const NDArray& x, std::int64_t index) const {
    const Axis& axis = axes_[index];
    if (axis.up == axis.down && axis.size == axis.new_size && mapping_ < Mapping::kHalfPixelForNn) return x;
    Ints shape = x->shape();
    shape[index] = axis.new_size;
    NDArray result = NDArray::Empty(shape, kFloat64);
    const double* in = x->values<double>().data();
    double* out = result.mutable_values<double>().data();
    const std::int64_t inner = Count(x, index + 1, Rank(x));
    for (std::int64_t i = 0; i < axis.new_size; ++i) {
      const double at = Coordinate(axis, i);
      const auto samples = std::isnan(at) ? std::vector<std::pair<std::int64_t, double>>() : Samples(axis, at);
      for (std::int64_t outer = 0, count = Count(x, 0, index); outer < count; ++outer) {
        for (std::int64_t j = 0; j < inner; ++j) {
          double sum = std::isnan(at) ? outside_ : 0;
          for (const auto& [element, weight] : samples) sum += weight * in[(outer * axis.size + element) * inner + j];
          out[(outer * axis.new_size + i) * inner + j] = sum;
        }
      }
    }
    return result;
  }

  const KernelContext* c_;
  Mode mode_;
  Mapping mapping_;
  double cubic_a_;
  double outside_;
  Ints shape_;
  std::vector<Axis> axes_;
};

/// Integers are rounded, and kept within their type where a cubic overshoots.
inline Tensors Resize(Context c) {
  NDArray result = Resizer(c).Run();
  if (result->dtype() != c.output_dtype() && !c.output_dtype().is_float()) {
    const NDArray none = NDArray::Zeros({0}, c.output_dtype());
    result = MapReals(result,
                      [low = ValuesAs<double>(MaxOver(none, {0}))[0], high = ValuesAs<double>(MinOver(none, {0}))[0]](
                          double x) { return std::clamp(std::nearbyint(x), low, high); });
  }
  return {Convert(result, c.output_dtype())};
}

inline constexpr Builtin kResizeKernels[] = {{"Resize", DataTypes::kNumbers, nullptr, &Resize}};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kResizeKernels};

}  // namespace reflir::detail::kernels
