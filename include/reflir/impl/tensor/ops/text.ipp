// The type rules and the registration of the operators in <reflir/ops/text.hpp>.
#pragma once

#include <algorithm>
#include <cstdint>
#include <reflir/impl/tensor/ops/family.hpp>
#include <reflir/ops/text.hpp>
#include <vector>

namespace reflir::detail::ops {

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

}  // namespace reflir::detail::ops
