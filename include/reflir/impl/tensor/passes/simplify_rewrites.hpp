// The longer right-hand sides of the rules in simplify.ipp. Each returns null to decline.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <reflir/impl/tensor/eval/builtin.hpp>
#include <reflir/impl/tensor/passes/constants.ipp>
#include <reflir/impl/tensor/passes/effects.hpp>
#include <reflir/impl/tensor/passes/reshapes.ipp>
#include <reflir/ir/type_codes.hpp>
#include <reflir/transform/passes/constants.hpp>
#include <reflir/transform/passes/scales.hpp>
#include <vector>

namespace reflir::detail::passes {

/// Folds a call of constants into a constant that is named after `value`, or returns null. The `unshared` arguments
/// count as freed in the GrowthBudget.
inline Expr FoldedFor(const Expr& value, std::string_view role, const Call& call, const Array<Expr>& unshared) {
  Call named = WithAttrs(call, {{"name", PartName(value, role)}});
  InferType(named);
  return IsFoldable(named) ? Folded(named, GrowthBudget::BytesOf(unshared), {.max_bytes = 0}) : nullptr;
}

inline bool ExpandsNothing(const Call& expand) {
  const std::optional<Elements> target = ElementsOf(*expand->args[1]);
  Array<Dim> sizes;
  for (const Element& element : target.value_or(Elements())) sizes.push_back(element.integer());
  return target && Covers(expand->args[0], &sizes);
}

/// Whether the input is absent, or holds only this number.
inline bool HoldsOnly(const Expr& input, std::int64_t number) {
  const std::optional<Ints> items = IntegersOf(input, Ints());
  return items && std::ranges::all_of(*items, [&](std::int64_t item) { return item == number; });
}

inline Expr WithoutEmptyParts(const Call& concat) {
  const auto axis = AttrOf(concat, "axis");
  const auto is_empty = [&](const Expr& part) {
    return RankOf(part) > 0 && ProvablyEqual((*ShapeOf(part))[axis < 0 ? axis + RankOf(part) : axis], 0);
  };
  Array<Expr> parts;
  for (const Expr& part : concat->args) {
    if (!is_empty(part)) parts.push_back(part);
  }
  return parts.empty() || parts.size() == concat->args.size() ? nullptr : CallLike(concat, parts);
}

/// Merges into a Concat those operands that are unshared Concats on the same axis. The limit on the number of operands
/// keeps a long chain from taking quadratic time.
inline Expr WithPartsOf(const Call& outer, const Array<Expr>& unshared) {
  constexpr std::size_t kMostParts = 256;
  const auto axis_of = [](const Call& call) {
    return AttrOf(call, "axis") + (AttrOf(call, "axis") < 0 ? RankOf(call) : 0);
  };
  Array<Expr> parts;
  bool merged = false;
  for (const Expr& part : outer->args) {
    const Call inner = outer->args.size() <= kMostParts ? AsCallOf(part, "Concat") : nullptr;
    const bool merges = inner.defined() && RankOf(inner) >= 0 && axis_of(inner) == axis_of(outer) &&
                        inner->args.size() <= kMostParts &&
                        std::find(unshared.begin(), unshared.end(), part) != unshared.end();
    for (const Expr& piece : merges ? inner->args : Array<Expr>{part}) parts.push_back(piece);
    merged = merged || merges;
  }
  return merged ? CallLike(outer, parts) : nullptr;
}

/// Whether the branch's `unused` leads to a call with an effect.
inline bool ListsEffect(const Function& branch) {
  return std::ranges::any_of(branch->unused, [](const Expr& value) { return HasEffects(*value); });
}

/// Replaces an If whose condition is known by the branch that runs. The branch's `unused` would be lost, so this
/// declines if that holds an effect, or a value that might then sink into the body of a loop.
inline Expr TakenBranch(const Call& choice) {
  const std::optional<bool> truth = KnownTruth(*choice->args[0]);
  const FunctionNode* branch = truth ? choice->args[*truth ? 1 : 2].as<FunctionNode>() : nullptr;
  if (branch == nullptr) return nullptr;
  if (ListsEffect(GetRef(branch))) return nullptr;
  const auto is_loop_body = [](const ExprNode* expr) {
    return expr->IsInstance<FunctionNode>() && !static_cast<const FunctionNode*>(expr)->params.empty();
  };
  if (!branch->unused.empty() && HasOperand(*branch, is_loop_body)) return nullptr;
  const TupleNode* tuple = branch->body.as<TupleNode>();
  if (tuple == nullptr) return branch->body;
  const Array<Expr> results(tuple->fields.begin(), tuple->fields.begin() + choice->num_outputs);
  return results.size() == 1 ? results[0] : MakeTuple(results);
}

/// Returns the input that a Where always selects, unless broadcasting would change its shape.
inline Expr Chosen(const Call& where, std::size_t input) {
  const Expr chosen = where->args[input];
  return std::ranges::all_of(where->args,
                             [&](const Expr& arg) { return arg == chosen || Covers(chosen, ShapeOf(arg)); })
             ? chosen
             : nullptr;
}

/// Whether every number is finite, and none that is not 0 has become so small that it lost digits.
inline bool IsWellScaled(const Expr& constant) {
  const NDArray& data = Downcast<Constant>(constant)->data;
  const auto is_fine = [](auto number) { return number == 0 || std::isnormal(number); };
  if (!data->dtype().is_float()) return true;
  if (data->dtype() == DataType::Float(32)) return std::ranges::all_of(data->values<float>(), is_fine);
  return data->dtype() == DataType::Float(64) && std::ranges::all_of(data->values<double>(), is_fine);
}

/// Whether `x * a` could overflow or vanish for an ordinary `x`, and `b` then bring it back.
inline bool LeavesRangeBetween(const Expr& a, const Expr& b) {
  if (!DtypeOf(a).is_float()) return false;
  const auto exceeds = [](const Expr& constant, double bound, bool above) {
    return std::ranges::any_of(kernels::ValuesAs<double>(Downcast<Constant>(constant)->data), [&](double factor) {
      return above ? std::abs(factor) > bound : std::abs(factor) < 1 / bound;
    });
  };
  constexpr double kModerate = 0x1p16;
  return (exceeds(a, kModerate, false) && exceeds(b, 1, true)) || (exceeds(a, kModerate, true) && exceeds(b, 1, false));
}

/// Rewrites `(x op a) op b` as `x op (a op b)`, and `(x @ a) op b` as `x @ (a op b)`, where `@` is MatMul.
inline Expr Regrouped(const Call& outer, const Call& inner, const Expr& x, const Expr& a, const Expr& b,
                      const Array<Expr>& unshared) {
  const Expr both = FoldedFor(outer, "operand", CallLike(outer, {a, b}), unshared);
  if (!both.defined() || !IsWellScaled(both) || (AsCallOf(inner, "Mul") && LeavesRangeBetween(a, b))) return nullptr;
  if (const std::optional<double> product = FloatOf(both); product == 0 && FloatOf(a) != 0 && FloatOf(b) != 0)
    return nullptr;
  return CallLike(inner, {x, both});
}

/// Merges a Relu and a Clip, in either order, or two Clips, into one Clip.
inline Expr OneClip(const Call& outer, const Call& inner) {
  if (!DtypeOf(outer).is_float() || DtypeOf(outer).bits() < 16) return nullptr;
  // A bound that a Clip lacks is the largest finite number, so it clips an infinity. A Relu does not.
  const auto absent = [&](std::size_t input) { return (input == 1 ? -1 : 1) * kernels::LargestFinite(DtypeOf(outer)); };
  const auto bound = [&](const Call& call, std::size_t input) -> std::optional<double> {
    if (AsCallOf(call, "Relu")) return input == 1 ? 0 : kernels::kInfinity;
    return ArgOf(call, input) ? FloatOf(call->args[input]) : absent(input);
  };
  const std::optional<double> low = bound(outer, 1);
  const std::optional<double> high = bound(outer, 2);
  Array<Expr> args{inner->args[0]};
  for (const std::size_t input : {1, 2}) {
    const std::optional<double> first = bound(inner, input);
    if (!first || !low || !high || std::isnan(*first) || std::isnan(*low) || std::isnan(*high)) return nullptr;
    const double both = std::min(std::max(*first, *low), *high);
    const bool is_open = both == absent(input);
    args.push_back(is_open ? nullptr : ScalarFor(outer, input == 1 ? "min" : "max", both));
  }
  return CallOp("Clip", args);
}

/// Whether casting `from` to `middle` and then to `to` gives the same as casting directly.
inline bool IsRedundantCast(DataType from, DataType middle, DataType to) {
  const auto is_plain = [](DataType t) {
    return t.is_bool() || (t.is_integer() && t.bits() >= 8) || (t.is_float() && t.bits() >= 16);
  };
  if (!is_plain(from) || !is_plain(middle) || !is_plain(to)) return false;
  if (from.is_bool()) return true;
  if (middle.bits() <= from.bits() || middle.is_bool()) return false;
  if (from.is_float()) return middle.is_float();
  // A float with more bits than an integer can hold it exactly. But a cast from the float to another integer type need
  // not wrap around as the direct cast does.
  return middle.is_float() ? middle != DataType::BFloat() && (to == from || to.is_float())
                           : middle.is_int() || from.is_uint();
}

/// Replaces a SequenceAt of a SplitToSequence or a SequenceConstruct by the item itself. All three calls are opaque.
inline Expr ItemOfSequence(const Call& at, const Call& maker) {
  const std::optional<Ints> index = IntegersOf(ArgOf(at, 1));
  if (!index || index->size() != 1 || !ArgOf(maker, 0)) return nullptr;
  const auto position = [&](std::int64_t count) { return (*index)[0] + ((*index)[0] < 0 ? count : 0); };
  const auto is_within = [&](std::int64_t count) { return position(count) >= 0 && position(count) < count; };
  if (AttrOf<String>(maker, "op_type") == "SequenceConstruct") {
    return is_within(std::ssize(maker->args)) ? maker->args[position(std::ssize(maker->args))] : nullptr;
  }
  const Expr x = maker->args[0];
  const auto attrs = AttrOf<Map<String, Any>>(maker, "attrs");
  std::int64_t axis = AttrOr<std::int64_t>(attrs, "axis");
  axis += axis < 0 ? RankOf(x) : 0;
  const Expr split = ArgOf(maker, 1);
  const std::optional<Ints> sizes = IntegersOf(split, Ints{1});
  const auto is_size = [](std::int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (axis < 0 || axis >= RankOf(x) || !sizes || !std::ranges::all_of(*sizes, is_size)) return nullptr;
  if (AttrOr<std::int64_t>(attrs, "keepdims", 1) == 0 && (!split.defined() || RankOf(split) == 0)) {
    // ONNX ignores keepdims if a length is given, but ONNX Runtime drops the axis, and PyTorch's unbind relies on that.
    if ((*sizes)[0] != 1) return nullptr;
    return CallOp("Gather", {x, MakeConstant(NDArray::Scalar((*index)[0]), {.name = PartName(at, "index")})},
                  {{"axis", axis}});
  }
  const bool is_even = !split.defined() || RankOf(split) == 0;
  const std::int64_t* whole = as_const_int((*ShapeOf(x))[axis]);
  if (is_even && ((*sizes)[0] == 0 || (whole != nullptr && !is_size(*whole)))) return nullptr;
  // Along a symbolic dimension, a position from the front is assumed to be in range, as it must be for the model to
  // run.
  const std::int64_t unknown = (*index)[0] < 0 ? 0 : INT32_MAX;
  const std::int64_t count =
      !is_even ? std::ssize(*sizes) : (whole != nullptr ? (*whole + (*sizes)[0] - 1) / (*sizes)[0] : unknown);
  if (!is_within(count)) return nullptr;
  const std::int64_t start = is_even
                                 ? position(count) * (*sizes)[0]
                                 : std::accumulate(sizes->begin(), sizes->begin() + position(count), std::int64_t{0});
  const std::int64_t end = start + (*sizes)[is_even ? 0 : position(count)];
  return CallOp("Slice", {x, ListFor(at, "starts", {start}), ListFor(at, "ends", {end}), ListFor(at, "axes", {axis})});
}

inline Expr WithTransposedInput(const Call& gemm, const Call& transpose) {
  if (OrderOf(transpose) != Ints{1, 0}) return nullptr;
  const std::size_t input = gemm->args[0] == transpose ? 0 : 1;
  const char* flag = input == 0 ? "transA" : "transB";
  Array<Expr> args = gemm->args;
  args.Set(input, transpose->args[0]);
  return CallLike(gemm, args, {{flag, !AttrOf<bool>(gemm, flag)}});
}

/// Folds a Pad of zeros into the `pads` of the Conv that reads it.
inline Expr WithPadding(const Call& conv, const Call& pad) {
  const Expr x = pad->args[0];
  const std::optional<Ints> amounts = IntegersOf(pad->args[1]);
  const std::optional<Ints> axes = AxesOf(ArgOf(pad, 3), x, std::max<std::int64_t>(RankOf(x), 0));
  if (!amounts || !axes || RankOf(x) < 3 || amounts->size() != 2 * axes->size()) return nullptr;
  const std::int64_t spatial = RankOf(x) - 2;
  Ints pads = AttrOf<Ints>(conv, "pads");
  pads.resize(2 * spatial);
  for (std::size_t i = 0; i < amounts->size(); ++i) {
    const std::int64_t axis = (*axes)[i % axes->size()];
    if ((*amounts)[i] == 0) continue;
    if ((*amounts)[i] < 0 || (*amounts)[i] > INT16_MAX || axis < 2) return nullptr;
    pads[axis - 2 + (i < axes->size() ? 0 : spatial)] += (*amounts)[i];
  }
  Array<Expr> args = conv->args;
  args.Set(0, x);
  return CallLike(conv, args, {{"pads", pads}});
}

/// Merges two Slices. If both slice the same axis, both must count from the front in steps of 1.
inline Expr OneSlice(const Call& outer, const Call& inner) {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
  for (const Call& slice : {inner, outer}) {
    const std::optional<Ints> first = IntegersOf(slice->args[1]);
    const std::optional<Ints> last = IntegersOf(slice->args[2]);
    if (!first || !last) return nullptr;
    const std::optional<Ints> along = AxesOf(ArgOf(slice, 3), inner->args[0], first->size());
    const std::optional<Ints> by = IntegersOf(ArgOf(slice, 4), Ints(first->size(), 1));
    if (!along || !by) return nullptr;
    for (std::size_t i = 0; i < first->size(); ++i) {
      const auto at = static_cast<std::size_t>(std::ranges::find(axes, (*along)[i]) - axes.begin());
      if (at == axes.size()) {
        starts.push_back((*first)[i]);
        ends.push_back((*last)[i]);
        axes.push_back((*along)[i]);
        steps.push_back((*by)[i]);
        continue;
      }
      if (steps[at] != 1 || (*by)[i] != 1 || std::min({starts[at], ends[at], (*first)[i], (*last)[i]}) < 0 ||
          std::max(starts[at], (*first)[i]) > INT16_MAX) {
        return nullptr;
      }
      if ((*last)[i] < INT32_MAX) ends[at] = std::min(ends[at], starts[at] + (*last)[i]);
      starts[at] += (*first)[i];
    }
  }
  Array<Expr> args{inner->args[0], ListFor(outer, "starts", starts), ListFor(outer, "ends", ends),
                   ListFor(outer, "axes", axes)};
  if (std::ranges::count(steps, 1) != std::ssize(steps)) args.push_back(ListFor(outer, "steps", steps));
  return CallOp("Slice", args);
}

/// Returns the Unsqueeze or the Squeeze that gives `x` the shape of `like`, or null.
inline Expr WithOnesLike(const Expr& x, const Expr& like) {
  if (ShapeOf(x) == nullptr || ShapeOf(like) == nullptr || RankOf(x) == RankOf(like)) return nullptr;
  const bool grows = RankOf(like) > RankOf(x);
  const Array<Dim>& longer = *ShapeOf(grows ? like : x);
  const Array<Dim>& shorter = *ShapeOf(grows ? x : like);
  Ints axes;
  for (std::size_t axis = 0; axis < longer.size(); ++axis) {
    const std::size_t next = axis - axes.size();
    if (next < shorter.size() && ProvablyEqual(longer[axis], shorter[next])) continue;
    if (!IsOne(longer[axis])) return nullptr;
    axes.push_back(static_cast<std::int64_t>(axis));
  }
  if (axes.size() != longer.size() - shorter.size()) return nullptr;
  return CallOp(grows ? "Unsqueeze" : "Squeeze", {x, ListFor(like, "axes", axes)});
}

/// Returns `replacement` if it provably has the shape of `value`, and otherwise null.
inline Expr IfShapedLike(const Expr& value, const Expr& replacement) {
  InferType(replacement);
  return HaveSameShape(value, replacement) ? replacement : nullptr;
}

}  // namespace reflir::detail::passes
