// Operators on strings and tokens.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/ops/family.hpp>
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

namespace detail::ops {

inline Shape StringConcatShape(const TypeContext& context) { return Broadcast(context.shape(0), context.shape(1)); }

inline Shape NormalizedStringsShape(const TypeContext& context) {
  CheckMinRank(context, 0, 1);
  const Shape& input = context.shape(0);
  const bool removes = !context.attrs<StringNormalizerAttrs>().stopwords.empty();
  return WithSize(input, input.size() - 1, removes ? context.FreshSize() : Maximum(input.back(), 1));
}

inline Shape SplitStringsShape(const TypeContext& context) {
  return JoinShapes(context.shape(0), {context.FreshSize()});
}

inline Type StringSplitType(const TypeContext& context) {
  return MakeTupleType(
      {TensorOf(context, &SplitStringsShape, DataType::String()), TensorOf(context, &FirstShape, kInt64)});
}

inline Shape NgramCountsShape(const TypeContext& context) {
  const std::vector<std::int64_t>& indexes = context.attrs<TfIdfVectorizerAttrs>().ngram_indexes;
  const Shape& input = context.shape(0);
  if (input.empty() || input.size() > 2) throw TypeError("the input must have rank 1 or 2");
  if (indexes.empty()) throw ValueError("ngram_indexes is empty");
  return WithSize(input, input.size() - 1, Dim(*std::max_element(indexes.begin(), indexes.end())) + 1);
}

inline DataType Float32Dtype(const TypeContext& /*context*/) { return DataType::Float(32); }

inline constexpr OpRow kTextOps[] = {
    {"RegexFullMatch", {1}, kAttrs<RegexFullMatchAttrs>, &FirstShape, &BoolDtype},
    {"StringConcat", {2}, kNoAttrs, &StringConcatShape, &SharedDtype},
    {"StringNormalizer", {1}, kAttrs<StringNormalizerAttrs>, &NormalizedStringsShape},
    {"StringSplit", {1}, kAttrs<StringSplitAttrs>, &StringSplitType},
    {"TfIdfVectorizer", {1}, kAttrs<TfIdfVectorizerAttrs>, &NgramCountsShape, &Float32Dtype},
};
REFLIR_REGISTER_OP_FAMILY(kTextOps);

}  // namespace detail::ops
}  // namespace reflir
