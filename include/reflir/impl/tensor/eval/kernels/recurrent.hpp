// Kernels of RNN, GRU and LSTM. They compute in float64.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <reflir/impl/tensor/eval/kernels/functions.hpp>
#include <reflir/impl/tensor/eval/kernels/matrix.hpp>
#include <span>
#include <string>
#include <vector>

namespace reflir::detail::kernels {

struct GateFunction {
  /// The activation's name, in lower case.
  std::string_view name;
  /// How many of alpha and beta it takes, and their defaults.
  int parameters;
  double alpha;
  double beta;
  double (*function)(double x, double alpha, double beta);
};

consteval auto FunctionOfActivation(std::string_view name) {
  return std::ranges::find_if(kActivations, [&](const Activation& row) { return row.name == name; })->function;
}

inline constexpr GateFunction kGateFunctions[] = {
    {"affine", 2, 1, 0, [](double x, double a, double b) { return a * x + b; }},
    {"elu", 1, 1, 0, FunctionOfActivation("Elu")},
    {"hardsigmoid", 2, 0.2, 0.5, FunctionOfActivation("HardSigmoid")},
    {"leakyrelu", 1, 0.01, 0, FunctionOfActivation("LeakyRelu")},
    {"relu", 0, 0, 0, [](double x, double, double) { return std::max(x, 0.0); }},
    {"scaledtanh", 2, 1, 1, [](double x, double a, double b) { return a * std::tanh(b * x); }},
    {"sigmoid", 0, 0, 0, [](double x, double, double) { return Sigmoid(x); }},
    {"softplus", 0, 0, 0, [](double x, double, double) { return Softplus(x); }},
    {"softsign", 0, 0, 0, [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"tanh", 0, 0, 0, [](double x, double, double) { return std::tanh(x); }},
    {"thresholdedrelu", 1, 1, 0, FunctionOfActivation("ThresholdedRelu")},
};

/// The activations of all directions, with `usual` as the default for each. An activation that has parameters takes the
/// next unused alpha and beta from the attributes.
inline std::vector<GateFunction> GateFunctions(Context c, std::initializer_list<const char*> usual, std::size_t count) {
  auto names = GetAttr(c.attrs(), "activations").cast<std::vector<std::string>>();
  for (const bool given = !names.empty(); !given && names.size() < count;)
    names.insert(names.end(), usual.begin(), usual.end());
  if (names.size() < count) throw TypeError("activations has ", names.size(), " values but needs ", count);
  const auto alphas = GetAttr(c.attrs(), "activation_alpha").cast<std::vector<double>>();
  const auto betas = GetAttr(c.attrs(), "activation_beta").cast<std::vector<double>>();
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<GateFunction> functions;
  for (const std::string& name : names) {
    const auto row = std::ranges::find_if(kGateFunctions, [&](const GateFunction& one) {
      return std::ranges::equal(name, one.name, [](char a, char b) { return (a | ('a' - 'A')) == b; });
    });
    if (row == std::end(kGateFunctions)) throw ValueError("there is no activation ", Quoted(name));
    GateFunction& function = functions.emplace_back(*row);
    if (row->parameters >= 1 && alpha != alphas.end()) function.alpha = *alpha++;
    if (row->parameters == 2 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

/// One direction of a layer. States are [batch, hidden], and each kind of layer has a method that advances them.
struct RecurrentCell {
  const KernelContext& c;
  std::span<const GateFunction> functions;
  double clip;
  NDArray recurrence;  ///< [gates * hidden, hidden]
  NDArray bias;        ///< [gates * hidden]: the bias of the recurrence weights.
  NDArray peepholes;   ///< [3 * hidden]
  NDArray hidden;
  NDArray memory;  ///< An LSTM's cell state.

  /// `input` is this time step's input, already multiplied by the weights and with their bias added.
  void Rnn(const NDArray& input) { hidden = Activated(0, Add(input, Recurring(hidden, 0))); }

  void Gru(const NDArray& input) {
    const NDArray update = Activated(0, Add(Gate(input, 0), Recurring(hidden, 0)));
    const NDArray reset = Activated(0, Add(Gate(input, 1), Recurring(hidden, 1)));
    const NDArray past = FlagAttr(c, "linear_before_reset") ? Multiply(reset, Recurring(hidden, 2))
                                                            : Recurring(Multiply(reset, hidden), 2);
    const NDArray fresh = Activated(1, Add(Gate(input, 2), past));
    hidden = Add(fresh, Multiply(update, Subtract(hidden, fresh)));
  }

  void Lstm(const NDArray& input) {
    const auto sum = [&](std::int64_t gate) { return Add(Gate(input, gate), Recurring(hidden, gate)); };
    const auto peeping = [&](std::int64_t gate) {
      return Activated(0, Add(sum(gate), Multiply(Gate(peepholes, gate), memory)));
    };
    const NDArray admit = peeping(0);
    const NDArray keep = FlagAttr(c, "input_forget") ? Subtract(NDArray::Scalar(1.0), admit) : peeping(2);
    memory = Add(Multiply(keep, memory), Multiply(admit, Activated(1, sum(3))));
    hidden = Multiply(peeping(1), Activated(2, memory));
  }

 private:
  [[nodiscard]] std::int64_t width() const { return recurrence->shape()[1]; }
  [[nodiscard]] NDArray Gate(const NDArray& all, std::int64_t gate) const {
    return Part(all, Rank(all) - 1, gate * width(), width());
  }

  [[nodiscard]] NDArray Recurring(const NDArray& state, std::int64_t gate) const {
    NDArray product = NDArray::Empty(state->shape(), kFloat64);
    RunMatMul(kFloat64, {state->data(), ElementAt(recurrence, gate * width() * width()), product.mutable_data(),
                         state->shape()[0], width(), width(), width(), true});
    return Add(product, Gate(bias, gate));
  }

  /// Applies the activation at `index`, after clipping. As in ONNX Runtime, the cell state is not clipped on its way
  /// into the third activation.
  [[nodiscard]] NDArray Activated(std::size_t index, const NDArray& x) const {
    const GateFunction& f = functions[index];
    const double bound = index < 2 ? clip : kInfinity;
    return MapReals(x, [&](double v) { return f.function(std::min(std::max(v, -bound), bound), f.alpha, f.beta); });
  }
};

/// Runs a cell over all time steps, in each direction. It works with time as the first axis, and transposes if the
/// layout has the batch first.
class RecurrentLayer {
 public:
  using Step = void (RecurrentCell::*)(const NDArray&);

  explicit RecurrentLayer(Context c)
      : c_(&c),
        batch_first_(FlagAttr(c, "layout")),
        x_(TimeFirst(AsFloat64(c.input(0)))),
        steps_(x_->shape()[0]),
        batch_(x_->shape()[1]),
        directions_(c.input(1)->shape()[0]),
        rows_(c.input(1)->shape()[1]),
        width_(c.input(2)->shape()[2]),
        lengths_(c.has_input(4) ? IntsInput(c, 4) : Ints(batch_, steps_)) {
    const auto fits = [&](std::int64_t length) { return length >= 0 && length <= steps_; };
    if (std::ssize(lengths_) != batch_ || !std::ranges::all_of(lengths_, fits)) {
      throw ValueError("sequence_lens needs ", batch_, " lengths of at most ", steps_);
    }
  }

  Tensors Run(Step step, std::initializer_list<const char*> usual) const {
    const std::vector<GateFunction> functions = GateFunctions(*c_, usual, usual.size() * directions_);
    const Any clip = GetAttr(c_->attrs(), "clip");
    const double elements = static_cast<double>(steps_ + 1) * static_cast<double>(batch_) * static_cast<double>(rows_);
    CheckResultBytes(elements * sizeof(double), c_->inputs());
    const Ints state{directions_, batch_, width_};
    Tensors results{NDArray::Zeros({steps_, directions_, batch_, width_}, kFloat64), NDArray::Zeros(state, kFloat64),
                    NDArray::Zeros(state, kFloat64)};
    for (std::int64_t d = 0; d < directions_; ++d) {
      const NDArray biases = OfDirection(3, d, {2 * rows_});
      RecurrentCell cell{*c_,
                         std::span(functions).subspan(d * usual.size()),
                         clip.defined() ? clip.cast<double>() : kInfinity,
                         OfDirection(2, d, {rows_, width_}),
                         Part(biases, 0, rows_, rows_),
                         OfDirection(7, d, {3 * width_}),
                         OfDirection(5, d, {batch_, width_}),
                         OfDirection(6, d, {batch_, width_})};
      const NDArray weight = OfDirection(1, d, {rows_, x_->shape()[2]});
      const NDArray product = MultiplyMatrices(AsMatrix(x_, 2), weight, RightSide::kTransposed);
      RunDirection(cell, step, Add(product, Part(biases, 0, 0, rows_)), d, results);
    }
    if (batch_first_) results = {Transpose(results[0], {2, 0, 1, 3}), TimeFirst(results[1]), TimeFirst(results[2])};
    return AsOutputs(*c_, results);
  }

 private:
  [[nodiscard]] NDArray TimeFirst(const NDArray& x) const { return batch_first_ ? Transpose(x, {1, 0, 2}) : x; }

  /// One direction's slice of an input, or zeros if the input is absent.
  [[nodiscard]] NDArray OfDirection(std::size_t input, std::int64_t direction, const Ints& shape) const {
    if (!c_->has_input(input)) return NDArray::Zeros(shape, kFloat64);
    const NDArray all = input == 5 || input == 6 ? TimeFirst(c_->input(input)) : c_->input(input);
    Ints expected = shape;
    expected.insert(expected.begin(), directions_);
    if (all->shape() != expected) throw TypeError("input ", input, " does not fit the layer's sizes");
    return AsFloat64(Part(all, 0, direction, 1)).Reshaped(shape);
  }

  /// The whole batch runs for every time step. For a sequence that has already ended, the results are ignored.
  void RunDirection(RecurrentCell& cell, Step step, const NDArray& inputs, std::int64_t d, Tensors& results) const {
    const bool reverse = d == 1 || TextAttr(*c_, "direction") == "reverse";
    for (std::int64_t i = 0; i < steps_; ++i) {
      const auto time = [&](std::int64_t b) { return reverse && i < lengths_[b] ? lengths_[b] - 1 - i : i; };
      const auto row = [&](std::size_t axis, std::int64_t at) { return axis == 0 ? time(at) * batch_ + at : at; };
      (cell.*step)(Pick(inputs, {batch_, rows_}, row));
      for (std::int64_t b = 0; b < batch_; ++b) {
        if (i >= lengths_[b]) continue;
        Mover(results[0])
            .Copy(((time(b) * directions_ + d) * batch_ + b) * width_, cell.hidden->data(), b * width_, width_);
        Mover(results[1]).Copy((d * batch_ + b) * width_, cell.hidden->data(), b * width_, width_);
        Mover(results[2]).Copy((d * batch_ + b) * width_, cell.memory->data(), b * width_, width_);
      }
    }
  }

  const KernelContext* c_;
  bool batch_first_;
  NDArray x_;
  std::int64_t steps_;
  std::int64_t batch_;
  std::int64_t directions_;
  std::int64_t rows_;
  std::int64_t width_;
  Ints lengths_;
};

inline Tensors Rnn(Context c) { return RecurrentLayer(c).Run(&RecurrentCell::Rnn, {"Tanh"}); }
inline Tensors Gru(Context c) { return RecurrentLayer(c).Run(&RecurrentCell::Gru, {"Sigmoid", "Tanh"}); }
inline Tensors Lstm(Context c) { return RecurrentLayer(c).Run(&RecurrentCell::Lstm, {"Sigmoid", "Tanh", "Tanh"}); }

inline constexpr Builtin kRecurrentKernels[] = {
    {"GRU", DataTypes::kFloats, nullptr, &Gru},
    {"LSTM", DataTypes::kFloats, nullptr, &Lstm},
    {"RNN", DataTypes::kFloats, nullptr, &Rnn},
};
REFLIR_REGISTRATION = FamilyRegistration{REFLIR_SITE, kRecurrentKernels};

}  // namespace reflir::detail::kernels
