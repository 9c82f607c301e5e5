// The limits that keep a small model from demanding much memory or time. docs/reference/limits.md explains each.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <reflir/core/error.hpp>
#include <reflir/core/process_wide.hpp>
#include <reflir/serial/load_options.hpp>
#include <string_view>

namespace reflir {

/// One set holds for the whole process. Input beyond one gives a LimitError that names it.
struct Limits {
  /// The depth of subgraphs, local functions, types, messages and values in a model file. At most 1,000.
  std::size_t max_nesting = LoadOptions().max_nesting;
  /// These two are the LoadOptions with which LoadModel reads JSON and binary files.
  std::size_t max_nodes = LoadOptions().max_nodes;
  std::size_t max_expanded_values = LoadOptions().max_expanded_values;
  /// The axes of a tensor.
  std::size_t max_rank = 64;
  /// The outputs of one call.
  std::size_t max_outputs = 65'536;
  /// The attributes of one ONNX node or function, and the opsets that a model or function imports.
  std::size_t max_attributes = 1'024;
  /// The length of a symbolic size's name in an ONNX file.
  std::size_t max_size_name_bytes = 4'096;
  /// The nodes that inlining functions and typing loops may make, beyond one for each byte of the file.
  std::size_t max_expanded_nodes = 1'000'000;
  /// The bytes that those and sparse tensors may expand to, beyond 64 for each byte of the model's files.
  std::size_t max_expanded_bytes = std::size_t{1} << 27;
  /// The work of one import, inference or run of passes on types and symbolic sizes, beyond 50 steps for each call.
  std::size_t max_inference_steps = 20'000'000;
  /// The bytes and multiplications of all folding in one run of passes, beyond 8 for each byte of the module's
  /// constants. It is no error to reach it: the remaining calls stay as they are.
  std::size_t max_fold_work = std::size_t{1} << 28;
  /// The results of one evaluated call, unless its inputs are as large.
  std::size_t max_result_bytes = std::size_t{1} << 31;
  /// The depth to which evaluated functions call each other.
  std::size_t max_call_depth = 1'000'000;
  /// The turns of all loops in one evaluation.
  std::size_t max_iterations = 10'000'000;

  bool operator==(const Limits&) const = default;
};

namespace detail {

struct LimitField {
  std::string_view name;
  std::size_t Limits::*member;
};

inline constexpr std::array<LimitField, 14> kLimitFields{{{"max_nesting", &Limits::max_nesting},
                                                          {"max_nodes", &Limits::max_nodes},
                                                          {"max_expanded_values", &Limits::max_expanded_values},
                                                          {"max_rank", &Limits::max_rank},
                                                          {"max_outputs", &Limits::max_outputs},
                                                          {"max_attributes", &Limits::max_attributes},
                                                          {"max_size_name_bytes", &Limits::max_size_name_bytes},
                                                          {"max_expanded_nodes", &Limits::max_expanded_nodes},
                                                          {"max_expanded_bytes", &Limits::max_expanded_bytes},
                                                          {"max_inference_steps", &Limits::max_inference_steps},
                                                          {"max_fold_work", &Limits::max_fold_work},
                                                          {"max_result_bytes", &Limits::max_result_bytes},
                                                          {"max_call_depth", &Limits::max_call_depth},
                                                          {"max_iterations", &Limits::max_iterations}}};
static_assert(sizeof(Limits) == kLimitFields.size() * sizeof(std::size_t), "reflir: list each limit in kLimitFields");

/// A limit by its place in kLimitFields: write `&Limits::max_rank`.
struct Limit {
  std::size_t index = 0;

  consteval Limit(std::size_t Limits::*member) {
    while (kLimitFields.at(index).member != member) ++index;
  }
};

class Allowance;
class GrowthBudget;

/// What the outermost task on a thread has left to spend. Null outside one.
struct ThreadAllowances {
  Allowance* inference = nullptr;
  Allowance* folding = nullptr;
  GrowthBudget* growth = nullptr;
};

struct LimitTable {
  static constexpr std::string_view kStateName = "reflir.limits";

  std::array<std::atomic<std::size_t>, kLimitFields.size()> values{};
  /// Through this, all modules of the process use one module's thread-local variable.
  ThreadAllowances& (*on_this_thread)() = []() -> ThreadAllowances& {
    static constinit thread_local ThreadAllowances allowances;
    return allowances;
  };

  LimitTable() { Store({}); }
  REFLIR_TENSOR_API void Store(const Limits& limits);
};

REFLIR_TENSOR_API std::size_t ValueOfLimit(Limit limit);

/// `what` says what is wrong, without the number: "a tensor has too many axes".
[[noreturn]] REFLIR_COLD REFLIR_TENSOR_API void ThrowBeyond(Limit limit, std::string_view what);

REFLIR_TENSOR_API void CheckLimit(Limit limit, std::size_t amount, std::string_view what);

REFLIR_TENSOR_API void CheckRank(std::size_t rank);

}  // namespace detail

/// A copy of the limits that hold for the process.
[[nodiscard]] REFLIR_TENSOR_API Limits GetLimits();

/// `SetLimits({.max_rank = 128})` also puts the others back to their defaults; change what GetLimits gives to keep
/// them. It is safe while other threads work, which then see the old or the new value of each.
REFLIR_TENSOR_API void SetLimits(const Limits& limits);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/limits.ipp>
#endif
