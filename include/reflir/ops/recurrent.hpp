// Recurrent layers and attention.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

struct RNNAttrs {
  std::vector<float> activation_alpha{};
  std::vector<float> activation_beta{};
  std::vector<std::string> activations{};
  std::optional<float> clip{};
  std::string direction = "forward";
  std::optional<std::int64_t> hidden_size{};
  std::int64_t layout = 0;
  static constexpr FieldNote kFieldNotes[] = {{"hidden_size", {.min = 1}}};
  REFLIR_DECLARE_NODE(RNNAttrs, "RNNAttrs", Object);
};

struct GRUAttrs {
  std::vector<float> activation_alpha{};
  std::vector<float> activation_beta{};
  std::vector<std::string> activations{};
  std::optional<float> clip{};
  std::string direction = "forward";
  std::optional<std::int64_t> hidden_size{};
  std::int64_t layout = 0;
  bool linear_before_reset = false;
  static constexpr FieldNote kFieldNotes[] = {{"hidden_size", {.min = 1}}};
  REFLIR_DECLARE_NODE(GRUAttrs, "GRUAttrs", Object);
};

struct LSTMAttrs {
  std::vector<float> activation_alpha{};
  std::vector<float> activation_beta{};
  std::vector<std::string> activations{};
  std::optional<float> clip{};
  std::string direction = "forward";
  std::optional<std::int64_t> hidden_size{};
  bool input_forget = false;
  std::int64_t layout = 0;
  static constexpr FieldNote kFieldNotes[] = {{"hidden_size", {.min = 1}}};
  REFLIR_DECLARE_NODE(LSTMAttrs, "LSTMAttrs", Object);
};

struct AttentionAttrs {
  bool is_causal = false;
  std::optional<std::int64_t> kv_num_heads{};
  std::optional<std::int64_t> q_num_heads{};
  std::int64_t qk_matmul_output_mode = 0;
  std::optional<float> scale{};
  float softcap = 0;
  std::optional<std::int64_t> softmax_precision{};
  std::int64_t left_window_size = -1;
  std::int64_t right_window_size = -1;
  static constexpr FieldNote kFieldNotes[] = {{"kv_num_heads", {.min = 1}},
                                              {"q_num_heads", {.min = 1}},
                                              {"left_window_size", {.min = -1}},
                                              {"right_window_size", {.min = -1}}};
  REFLIR_DECLARE_NODE(AttentionAttrs, "AttentionAttrs", Object);
};

struct LinearAttentionAttrs {
  std::int64_t chunk_size = 64;
  std::int64_t kv_num_heads = 1;
  std::int64_t q_num_heads = 1;
  float scale = 0;
  std::string update_rule = "gated_delta";
  static constexpr FieldNote kFieldNotes[] = {{"kv_num_heads", {.required = true, .min = 1}},
                                              {"q_num_heads", {.required = true, .min = 1}}};
  REFLIR_DECLARE_NODE(LinearAttentionAttrs, "LinearAttentionAttrs", Object);
};

struct RotaryEmbeddingAttrs {
  bool interleaved = false;
  std::optional<std::int64_t> num_heads{};
  std::int64_t rotary_embedding_dim = 0;
  REFLIR_DECLARE_NODE(RotaryEmbeddingAttrs, "RotaryEmbeddingAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/recurrent.ipp>
#endif
