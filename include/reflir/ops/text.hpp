// Operators on strings and tokens.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>
#include <vector>

namespace reflir {

struct RegexFullMatchAttrs {
  std::optional<std::string> pattern{};
  REFLIR_DECLARE_NODE(RegexFullMatchAttrs, "RegexFullMatchAttrs", Object);
};

struct StringNormalizerAttrs {
  std::string case_change_action = "NONE";
  bool is_case_sensitive = false;
  std::optional<std::string> locale{};
  std::vector<std::string> stopwords{};
  REFLIR_DECLARE_NODE(StringNormalizerAttrs, "StringNormalizerAttrs", Object);
};

struct StringSplitAttrs {
  std::optional<std::string> delimiter{};
  std::optional<std::int64_t> maxsplit{};
  REFLIR_DECLARE_NODE(StringSplitAttrs, "StringSplitAttrs", Object);
};

struct TfIdfVectorizerAttrs {
  std::int64_t max_gram_length = 0;
  std::int64_t max_skip_count = 0;
  std::int64_t min_gram_length = 0;
  std::string mode{};
  std::vector<std::int64_t> ngram_counts{};
  std::vector<std::int64_t> ngram_indexes{};
  std::vector<std::int64_t> pool_int64s{};
  std::vector<std::string> pool_strings{};
  std::vector<float> weights{};
  static constexpr FieldNote kFieldNotes[] = {
      {"max_gram_length", {.required = true}}, {"max_skip_count", {.required = true}},
      {"min_gram_length", {.required = true}}, {"mode", {.required = true}},
      {"ngram_counts", {.required = true}},    {"ngram_indexes", {.required = true, .min = 0}}};
  REFLIR_DECLARE_NODE(TfIdfVectorizerAttrs, "TfIdfVectorizerAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/text.ipp>
#endif
