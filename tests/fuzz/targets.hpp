// What each fuzzer does with an input. Any crash, leak or exception that is not a reflir::Error is a finding.
#pragma once

#include <array>
#include <functional>
#include <reflir/ir/limits.hpp>
#include <reflir/ir/module.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

/// Each returns whether the reader accepted the input.
bool RunJson(std::string_view input);
bool RunBinary(std::string_view input);
bool RunTextProto(std::string_view input);
bool RunCaffe2(std::string_view input);
bool RunOnnx(std::string_view input);
bool RunGenericText(std::string_view input);
bool RunLoops(std::string_view input);
bool RunBril(std::string_view input);
bool RunLox(std::string_view input);
bool RunRir(std::string_view input);
bool RunRules(std::string_view input);

struct Target {
  std::string_view name;
  bool (*run)(std::string_view);
  bool is_protobuf = false;
  bool is_text = false;
};

inline constexpr std::array<Target, 11> kTargets{{{"json", &RunJson},
                                                  {"binary", &RunBinary},
                                                  {"text_proto", &RunTextProto},
                                                  {"caffe2", &RunCaffe2, true},
                                                  {"onnx", &RunOnnx, true},
                                                  {"generic", &RunGenericText, false, true},
                                                  {"loops", &RunLoops, false, true},
                                                  {"bril", &RunBril, false, true},
                                                  {"lox", &RunLox, false, true},
                                                  {"rir", &RunRir, false, true},
                                                  {"rules", &RunRules, false, true}}};

/// Something that a user does with a module.
struct Use {
  std::string name;
  std::function<void(const reflir::Module&)> run;
};

/// Inference, checking, the passes together and alone, export, evaluation, saving and printing.
const std::vector<Use>& UsesOfModule();

/// Far below the defaults, so that work which escapes a limit shows as a timeout or as too much memory.
inline constexpr reflir::Limits kLimits{.max_outputs = 1'000,
                                        .max_expanded_nodes = 2'000,
                                        .max_expanded_bytes = 1 << 20,
                                        .max_inference_steps = 200'000,
                                        .max_fold_work = 1 << 20,
                                        .max_result_bytes = 1 << 15,
                                        .max_call_depth = 6,
                                        .max_iterations = 20};

}  // namespace fuzz
