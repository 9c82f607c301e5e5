// Families of operators that passes and analyses treat alike. Each is a list of names, separated by spaces.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// Operators for which each element of the result depends only on the elements at the same index of the broadcast
/// inputs.
inline constexpr std::string_view kElementwise =
    "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil Celu "
    "Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu "
    "Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not Or Pow Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin "
    "Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor";
/// Operators whose result has the elements of the first input, in the same order.
inline constexpr std::string_view kReshaping = "Flatten Identity Reshape Squeeze Unsqueeze";
/// Reductions, all of which have the attribute `keepdims`.
inline constexpr std::string_view kReducing =
    "ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare";
/// Matrix multiplications, convolutions and the layers made of them. They add up many products, so their results are
/// not exact in any dtype.
inline constexpr std::string_view kProducts = "Attention Conv ConvTranspose Dense Einsum GRU Gemm LSTM MatMul RNN";
/// Operators that magnify rounding errors: a tiny error in an input may change a dimension, an index, a whole number, a
/// choice or a phase in the result.
inline constexpr std::string_view kRoundingSensitive =
    "ArgMax ArgMin BitCast Cast CastLike Ceil Cos DynamicQuantizeLinear Equal Floor Greater GreaterOrEqual GridSample "
    "Hardmax Less LessOrEqual Mod NonMaxSuppression NonZero OneHot QuantizeLinear Range Resize Round Shrink Sign Sin "
    "Tan "
    "ThresholdedRelu TopK Unique";

/// Random operators. They are not pure, but a call has no effect other than giving its results.
inline constexpr std::string_view kRandom =
    "Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike";

/// Whether `name` is one of the space-separated `names`.
inline bool IsAmong(std::string_view name, std::string_view names) {
  for (std::size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || names[at - 1] == ' ') && (end == names.size() || names[end] == ' ')) return true;
  }
  return false;
}

inline std::vector<std::string_view> NamesIn(std::string_view names) {
  std::vector<std::string_view> list;
  for (; !names.empty(); names.remove_prefix(std::min(list.back().size() + 1, names.size()))) {
    list.push_back(names.substr(0, names.find(' ')));
  }
  return list;
}

}  // namespace reflir::detail
