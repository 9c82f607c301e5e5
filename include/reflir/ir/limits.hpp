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

/// Bounds on the memory and time that a model may demand. One set of limits holds for the whole process. An input that
/// exceeds a limit gives a LimitError that names it.
struct Limits {
  /// The nesting depth of subgraphs, local functions, types, messages and values in a model file. At most 1,000.
  std::size_t max_nesting = LoadOptions().max_nesting;
  /// The LoadOptions of the same names, with which LoadModel reads JSON and binary files.
  std::size_t max_nodes = LoadOptions().max_nodes;
  std::size_t max_expanded_values = LoadOptions().max_expanded_values;
  /// The number of axes of a tensor.
  std::size_t max_rank = 64;
  /// The number of outputs of one call.
  std::size_t max_outputs = 65'536;
  /// The number of attributes of one ONNX node or function, and of opsets that a model or function imports.
  std::size_t max_attributes = 1'024;
  /// The length of a symbolic dimension's name in an ONNX file.
  std::size_t max_size_name_bytes = 4'096;
  /// The number of nodes that inlining functions and typing loops may make, beyond one for each byte of the file.
  std::size_t max_expanded_nodes = 1'000'000;
  /// The bytes that inlined functions, typed loops and sparse tensors may expand to, beyond 64 for each byte of the
  /// model's files.
  std::size_t max_expanded_bytes = std::size_t{1} << 27;
  /// The steps that one import, inference or run of passes may spend on types and symbolic dimensions, beyond 50 for
  /// each call.
  std::size_t max_inference_steps = 20'000'000;
  /// The bytes and multiplications of all constant folding in one run of passes, beyond 8 for each byte of the module's
  /// constants. Reaching this limit is not an error: the remaining calls stay unfolded.
  std::size_t max_fold_work = std::size_t{1} << 28;
  /// The bytes of the results of one evaluated call. Results that are no larger than the inputs are always allowed.
  std::size_t max_result_bytes = std::size_t{1} << 31;
  /// The depth to which evaluated functions call each other.
  std::size_t max_call_depth = 1'000'000;
  /// The total number of iterations of all loops in one evaluation.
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

/// Identifies a limit by its index in kLimitFields. It converts from a member pointer, so write `&Limits::max_rank`.
struct Limit {
  std::size_t index = 0;

  consteval Limit(std::size_t Limits::*member) {
    while (kLimitFields.at(index).member != member) ++index;
  }
};

class Allowance;
class GrowthBudget;

/// The budgets of the outermost tasks that are running on a thread. A pointer is null while no task of its kind runs.
struct ThreadAllowances {
  Allowance* inference = nullptr;
  Allowance* folding = nullptr;
  GrowthBudget* growth = nullptr;
};

struct LimitTable {
  static constexpr std::string_view kStateName = "reflir.limits";

  std::array<std::atomic<std::size_t>, kLimitFields.size()> values{};
  /// Returns the calling thread's budgets. Each shared library would have its own copy of a thread-local variable, so
  /// all of them reach one copy through this pointer.
  ThreadAllowances& (*on_this_thread)() = []() -> ThreadAllowances& {
    static constinit thread_local ThreadAllowances allowances;
    return allowances;
  };

  LimitTable() { Store({}); }
  REFLIR_TENSOR_API void Store(const Limits& limits);
};

REFLIR_TENSOR_API std::size_t ValueOfLimit(Limit limit);

/// Throws the LimitError for `limit`. `what` says what is wrong, without the number: "a tensor has too many axes".
[[noreturn]] REFLIR_COLD REFLIR_TENSOR_API void ThrowBeyond(Limit limit, std::string_view what);

REFLIR_TENSOR_API void CheckLimit(Limit limit, std::size_t amount, std::string_view what);

REFLIR_TENSOR_API void CheckRank(std::size_t rank);

}  // namespace detail

/// A copy of the limits that hold for the process.
[[nodiscard]] REFLIR_TENSOR_API Limits GetLimits();

/// Replaces all the limits of the process. `SetLimits({.max_rank = 128})` therefore puts the others back to their
/// defaults. To keep them, start from GetLimits:
///
///     Limits limits = GetLimits();
///     limits.max_rank = 128;
///     SetLimits(limits);
///
/// It is safe to call while other threads work. They then see either the old or the new value of each limit.
REFLIR_TENSOR_API void SetLimits(const Limits& limits);

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ir);
#else
#include <reflir/impl/tensor/ir/limits.ipp>
#endif
