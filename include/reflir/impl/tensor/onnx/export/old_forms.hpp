// Recognising the calls that import made from one node of an old opset, so that export can write that node again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/tensor/onnx/export/node.hpp>
#include <reflir/impl/tensor/onnx/schemas.hpp>
#include <reflir/ir/results.hpp>
#include <string_view>
#include <vector>

namespace reflir::detail::onnx_export {

struct Opsets {
  std::int64_t written;
  /// 0 unless the module came from ONNX.
  std::int64_t source;

  /// Whether both are older than `change`, so that the source had the form that is being written.
  [[nodiscard]] bool BothBefore(std::int64_t change) const {
    return source != 0 && source < change && written < change;
  }
};

/// The node to write in place of a call.
struct OldForm {
  std::vector<Expr> operands;
  /// Empty if only the operands differ from the call's.
  String op_type{};
  Map<String, Any> attrs{};
};

class OldFormFinder {
 public:
  static std::optional<OldForm> Find(const Expr& expr, Opsets opsets) {
    if (opsets.written >= 13) return std::nullopt;
    if (const CallNode* call = CallOf(expr, "Reshape")) return Softmax(*call);
    if (const CallNode* call = CallOf(expr, "Clip Pad"); call != nullptr && opsets.written < 11) return Bounds(*call);
    if (const CallNode* call = CallOf(expr, "Scan"); call != nullptr && opsets.written == 8) return Scan(*call);
    const CallNode* cast = CallOf(expr, "CastLike");
    return cast != nullptr && opsets.BothBefore(10) ? Mask(*cast) : std::nullopt;
  }

 private:
  static const CallNode* CallOf(const Expr& expr, std::string_view ops) {
    const CallNode* call = expr.as<CallNode>();
    const OpNode* op = call != nullptr ? call->op.as<OpNode>() : nullptr;
    return op != nullptr && onnx::IsAmong(op->name, ops) && !call->args.empty() ? call : nullptr;
  }

  /// Recognises `Reshape(Softmax(Flatten(x)), Shape(x))` as a Softmax from before opset 13.
  static std::optional<OldForm> Softmax(const CallNode& reshape) {
    const CallNode* softmax = CallOf(reshape.args[0], "Hardmax LogSoftmax Softmax");
    const CallNode* rows = softmax != nullptr ? CallOf(softmax->args[0], "Flatten") : nullptr;
    const CallNode* shape = reshape.args.size() == 2 ? CallOf(reshape.args[1], "Shape") : nullptr;
    if (rows == nullptr || shape == nullptr || shape->args[0] != rows->args[0] || !StatedAttrs(shape->attrs).empty() ||
        !StatedAttrs(softmax->attrs).empty()) {
      return std::nullopt;
    }
    const auto axis = AttrOr<std::int64_t>(StatedAttrs(rows->attrs), "axis", 1);
    const std::int64_t rank = Value{"", rows->args[0]->checked_type()}.rank();
    if (axis == rank) return std::nullopt;  // Only Flatten takes that.
    return OldForm{{rows->args[0]}, softmax->op.as<OpNode>()->name, {{"axis", axis}}};
  }

  /// Looks through the casts of a Clip's bounds or a Pad's value. Before opset 11 those were float32 attributes,
  /// whatever the dtype of the data.
  static OldForm Bounds(const CallNode& call) {
    OldForm form{{call.args.begin(), call.args.end()}};
    for (std::size_t i = call.op.as<OpNode>()->name == "Pad" ? 2 : 1; i < std::min<std::size_t>(call.args.size(), 3);
         ++i) {
      const CallNode* cast = CallOf(call.args[i], "Cast CastLike");
      const ConstantNode* number = cast != nullptr ? cast->args.items()[0].as<ConstantNode>() : nullptr;
      if (number != nullptr && number->data->dtype() == DataType::Float(32)) form.operands[i] = GetRef(number);
    }
    return form;
  }

  /// Recognises a Scan over the batch, whose body is just another Scan, as a Scan of opset 8.
  static std::optional<OldForm> Scan(const CallNode& outer) {
    const FunctionNode* batch = outer.args.items().back().as<FunctionNode>();
    if (batch == nullptr || !batch->unused.empty()) return std::nullopt;
    const std::vector<NamedResult> results = NamedResults(GetRef(batch));
    const auto source = [](const Expr& value) {
      return value.as<TupleGetItemNode>() != nullptr ? value.as<TupleGetItemNode>()->tuple : value;
    };
    const CallNode* inner = results.empty() ? nullptr : CallOf(source(results[0].value), "Scan");
    if (inner == nullptr || inner->args.size() != batch->params.size() + 1 ||
        StatedAttrs(outer.attrs) != Map<String, Any>{{"num_scan_inputs", batch->params.size()}} ||
        !std::equal(batch->params.begin(), batch->params.end(), inner->args.begin())) {
      return std::nullopt;
    }
    for (std::int32_t i = 0; i < std::ssize(results); ++i) {
      const TupleGetItemNode* item = results[i].value.as<TupleGetItemNode>();
      if (source(results[i].value).get() != inner || (item != nullptr && item->index != i)) return std::nullopt;
    }
    OldForm form{{nullptr}, "Scan", StatedAttrs(inner->attrs)};
    form.operands.insert(form.operands.end(), outer.args.begin(), outer.args.end() - 1);
    form.operands.push_back(inner->args.back());
    if (const std::optional<Any> directions = form.attrs.Get("scan_input_directions")) {
      form.attrs.erase("scan_input_directions");
      form.attrs.Set("directions", *directions);
    }
    return form;
  }

  /// Drops the cast of a Dropout's mask, which before opset 10 had the dtype of the data.
  static std::optional<OldForm> Mask(const CallNode& cast) {
    const TupleGetItemNode* mask = cast.args.items()[0].as<TupleGetItemNode>();
    const CallNode* dropout = mask != nullptr && mask->index == 1 ? CallOf(mask->tuple, "Dropout") : nullptr;
    if (dropout == nullptr || cast.args.back() != dropout->args[0]) return std::nullopt;
    return OldForm{{cast.args[0]}, "Identity"};
  }
};

}  // namespace reflir::detail::onnx_export
