// Matching feeds, which are the input tensors that a caller gives by name, to a function's parameters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <reflir/impl/tensor/eval/plan.hpp>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Checks feeds against the types of their parameters. The first feed that has a named dimension fixes its value. So
/// with `x: float32[n]` and `y: float32[2*n]`, a feed of 3 elements for `x` requires 6 for `y`.
class FeedChecker {
 public:
  void Check(const VarNode& param, const NDArray& feed) {
    if (!feed.defined()) throw ValueError("the feed for the input ", Quoted(param.name), " is null");
    if (!param.type_annotation.defined() || param.type_annotation->IsInstance<UnknownTypeNode>()) return;
    const TensorTypeNode* type = param.type_annotation.as<TensorTypeNode>();
    if (type == nullptr || (!type->dtype.is_void() && type->dtype != feed->dtype())) {
      throw TypeError(Mismatch(param, feed));
    }
    if (!type->ranked) return;
    if (type->shape.size() != feed->ndim()) throw ValueError(Mismatch(param, feed));
    for (std::size_t axis = 0; axis < feed->ndim(); ++axis) {
      const Dim dim = type->shape[axis];
      const std::int64_t size = feed->shape()[axis];
      if (ProvablyDifferent(dim, size)) throw ValueError(Mismatch(param, feed));
      if (const DimVarNode* var = dim.as<DimVarNode>()) {
        const Named& first = named_.try_emplace(var->name, Named{size, &param}).first->second;
        if (first.size != size) {
          throw ValueError(Mismatch(param, feed), ", and the feed for ", Quoted(first.param->name), " makes ",
                           Quoted(var->name), ' ', first.size);
        }
      } else if (as_const_int(dim) == nullptr) {
        computed_.push_back({&param, feed, axis});
      }
    }
  }

  /// Checks the dimensions that are formulas, such as `2*n`. Call it after every Check, when the names have their
  /// values.
  void Finish() const {
    for (const auto& [param, feed, axis] : computed_) {
      const ObjectRef size =
          Rewrite(param->type_annotation.as<TensorTypeNode>()->shape[axis], [&](const ObjectRef& node) -> ObjectRef {
            const DimVarNode* var = node.as<DimVarNode>();
            const auto named = var != nullptr ? named_.find(var->name) : named_.end();
            return named != named_.end() ? ObjectRef(Dim(named->second.size)) : node;
          });
      if (as_const_int(size) != nullptr && *as_const_int(size) != feed->shape()[axis]) {
        throw ValueError(Mismatch(*param, feed), ", and the other sizes make axis ", axis, ' ', *as_const_int(size));
      }
    }
  }

 private:
  /// The value of a named dimension, and the parameter whose feed fixed it.
  struct Named {
    std::int64_t size;
    const VarNode* param;
  };
  /// An axis whose declared dimension is a formula.
  struct Computed {
    const VarNode* param;
    NDArray feed;
    std::size_t axis;
  };

  static std::string Mismatch(const VarNode& param, const NDArray& feed) {
    return StrCat("the input ", Quoted(param.name), " is ", Repr(param.type_annotation), " but its feed is ",
                  feed->dtype().name(), '[', StrJoin(feed->shape()), ']');
  }

  std::map<String, Named> named_;
  std::vector<Computed> computed_;
};

/// The checked argument for each parameter of the plan. Only the parameters that the plan reads need a feed, and the
/// others may stay null.
inline std::vector<Any> ArgumentsFor(const Plan& plan, const Map<String, NDArray>& feeds) {
  const Array<Var>& params = plan.function->params;
  std::unordered_set<std::string_view> names;
  for (const Var& param : params) names.insert(param->name);
  for (const auto& [name, feed] : feeds) {
    if (!names.contains(name)) {
      throw KeyError("the graph has no input ", Quoted(name), Suggestion(name, names));
    }
  }
  std::vector<Any> args(params.size());
  std::vector<std::string> missing;
  FeedChecker checker;
  for (std::size_t i = 0; i < params.size(); ++i) {
    if (const std::optional<NDArray> feed = feeds.Get(params[i]->name)) {
      checker.Check(*params[i], *feed);
      args[i] = *feed;
    } else if (plan.steps[i].uses != 0 || plan.steps[i].captured) {
      missing.push_back(Quoted(params[i]->name));
    }
  }
  checker.Finish();
  if (missing.empty()) return args;
  constexpr std::size_t kListed = 10;
  const std::size_t count = missing.size();
  missing.resize(std::min(count, kListed));
  throw KeyError("there is no feed for the input", count == 1 ? " " : "s ", StrJoin(missing),
                 count > kListed ? StrCat(" and ", count - kListed, " more") : "");
}

}  // namespace reflir::detail
