// Kernels of the real functions of one element, activations included. They compute in float64.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <numbers>
#include <reflir/impl/tensor/eval/arithmetic.hpp>

namespace reflir::detail::kernels {

inline double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

struct RealFunction {
  const char* name;
  double (*function)(double);
};

inline constexpr RealFunction kRealFunctions[] = {
    {"Acos", [](double x) { return std::acos(x); }},
    {"Acosh", [](double x) { return std::acosh(x); }},
    {"Asin", [](double x) { return std::asin(x); }},
    {"Asinh", [](double x) { return std::asinh(x); }},
    {"Atan", [](double x) { return std::atan(x); }},
    {"Atanh", [](double x) { return std::atanh(x); }},
    {"Ceil", [](double x) { return std::ceil(x); }},
    {"Cos", [](double x) { return std::cos(x); }},
    {"Cosh", [](double x) { return std::cosh(x); }},
    {"Erf", [](double x) { return std::erf(x); }},
    {"Exp", [](double x) { return std::exp(x); }},
    {"Floor", [](double x) { return std::floor(x); }},
    {"HardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
    {"Log", [](double x) { return std::log(x); }},
    {"Mish", [](double x) { return x * std::tanh(Softplus(x)); }},
    {"Reciprocal", [](double x) { return 1 / x; }},
    {"Round", [](double x) { return std::nearbyint(x); }},
    {"Sigmoid", [](double x) { return Sigmoid(x); }},
    {"Sin", [](double x) { return std::sin(x); }},
    {"Sinh", [](double x) { return std::sinh(x); }},
    {"Softplus", [](double x) { return Softplus(x); }},
    {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
    {"Sqrt", [](double x) { return std::sqrt(x); }},
    {"Tan", [](double x) { return std::tan(x); }},
    {"Tanh", [](double x) { return std::tanh(x); }},
};

/// A real function that takes one or two of the call's attributes as `a` and `b`.
struct Activation {
  const char* name;
  std::array<const char*, 2> attrs;
  double (*function)(double x, double a, double b);
};

inline constexpr Activation kActivations[] = {
    {"Celu", {"alpha"}, [](double x, double a, double) { return x > 0 ? x : a * std::expm1(x / a); }},
    {"Elu", {"alpha"}, [](double x, double a, double) { return x > 0 ? x : a * std::expm1(x); }},
    {"HardSigmoid", {"alpha", "beta"}, [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }},
    {"LeakyRelu", {"alpha"}, [](double x, double a, double) { return x < 0 ? a * x : x; }},
    {"Selu", {"alpha", "gamma"}, [](double x, double a, double b) { return b * (x > 0 ? x : a * std::expm1(x)); }},
    {"Swish", {"alpha"}, [](double x, double a, double) { return x * Sigmoid(a * x); }},
    {"ThresholdedRelu", {"alpha"}, [](double x, double a, double) { return x > a ? x : 0; }},
};

inline NDArray Gelu(Context c) {
  if (ChoiceAttr(c, "approximate", {"none", "tanh"}) == 0) {
    return MapReals(c.input(0), [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; });
  }
  return MapReals(c.input(0), [](double x) {
    return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  });
}

inline NDArray Shrink(Context c) {
  return MapReals(c.input(0), [bias = FloatAttr(c, "bias"), limit = FloatAttr(c, "lambd")](double x) {
    return x < -limit ? x + bias : (x > limit ? x - bias : 0);
  });
}

inline constexpr Builtin kOtherActivations[] = {
    {"Gelu", DataTypes::kFloats, &Gelu},
    {"Shrink", DataTypes::kFloats, &Shrink},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kOtherActivations};

struct FunctionsRegistration {
  Site site;

  [[nodiscard]] Registration Finish() const { return *this; }
  void operator()(UndoLog& undo) const {
    for (const RealFunction& row : kRealFunctions) {
      const auto run = [&row](Context c) { return AsOutputs(c, {MapReals(c.input(0), row.function)}); };
      TableEntry<KernelTable>{site, row.name, {run, Members(DataTypes::kFloats)}}(undo);
    }
    for (const Activation& row : kActivations) {
      const auto run = [&row](Context c) {
        const double a = FloatAttr(c, row.attrs[0]);
        const double b = row.attrs[1] != nullptr ? FloatAttr(c, row.attrs[1]) : 0;
        return AsOutputs(c, {MapReals(c.input(0), [&](double x) { return row.function(x, a, b); })});
      };
      TableEntry<KernelTable>{site, row.name, {run, Members(DataTypes::kFloats)}}(undo);
    }
  }
};
REFLIR_REGISTRATION = FunctionsRegistration{REFLIR_SITE};

}  // namespace reflir::detail::kernels
