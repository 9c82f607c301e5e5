// Operators that read, write or select elements by index.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/ir/op.hpp>
#include <reflir/ir/type_codes.hpp>
#include <string>

namespace reflir {

/// The attributes of ONNX's Gather and GatherElements.
struct GatherAttrs {
  std::int64_t axis = 0;
  REFLIR_DECLARE_NODE(GatherAttrs, "GatherAttrs", Object);
};

struct GatherNDAttrs {
  std::int64_t batch_dims = 0;
  static constexpr FieldNote kFieldNotes[] = {{"batch_dims", {.min = 0}}};
  REFLIR_DECLARE_NODE(GatherNDAttrs, "GatherNDAttrs", Object);
};

struct ScatterElementsAttrs {
  std::int64_t axis = 0;
  std::string reduction = "none";
  REFLIR_DECLARE_NODE(ScatterElementsAttrs, "ScatterElementsAttrs", Object);
};

struct ScatterNDAttrs {
  std::string reduction = "none";
  REFLIR_DECLARE_NODE(ScatterNDAttrs, "ScatterNDAttrs", Object);
};

struct TensorScatterAttrs {
  std::int64_t axis = -2;
  std::string mode = "linear";
  REFLIR_DECLARE_NODE(TensorScatterAttrs, "TensorScatterAttrs", Object);
};

struct OneHotAttrs {
  std::int64_t axis = -1;
  REFLIR_DECLARE_NODE(OneHotAttrs, "OneHotAttrs", Object);
};

struct CompressAttrs {
  std::optional<std::int64_t> axis{};
  REFLIR_DECLARE_NODE(CompressAttrs, "CompressAttrs", Object);
};

struct UniqueAttrs {
  std::optional<std::int64_t> axis{};
  bool sorted = true;
  REFLIR_DECLARE_NODE(UniqueAttrs, "UniqueAttrs", Object);
};

struct TopKAttrs {
  std::int64_t axis = -1;
  bool largest = true;
  bool sorted = true;
  REFLIR_DECLARE_NODE(TopKAttrs, "TopKAttrs", Object);
};

struct TriluAttrs {
  bool upper = true;
  REFLIR_DECLARE_NODE(TriluAttrs, "TriluAttrs", Object);
};

struct ReverseSequenceAttrs {
  std::int64_t batch_axis = 1;
  std::int64_t time_axis = 0;
  REFLIR_DECLARE_NODE(ReverseSequenceAttrs, "ReverseSequenceAttrs", Object);
};

}  // namespace reflir

#ifdef REFLIR_COMPILED_TENSOR_IR
REFLIR_NEEDS(ops);
#else
#include <reflir/impl/tensor/ops/indexing.ipp>
#endif
