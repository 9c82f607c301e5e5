// Running a BottomUp whose values are Outcomes, which turns a graph into a changed one. See bottom_up.hpp.
#pragma once

#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/bottom_up.hpp>
#include <reflir/impl/structure/rebuild.hpp>

namespace reflir::detail {

template <class Policy>
ObjectRef RunRewrite(ObjectRef root, Policy policy) {  // NOLINT(performance-unnecessary-value-param): it holds it.
  if (!root.defined()) return nullptr;
  Registry::Get().Sync();
  return Lazily<BottomUp<Outcome>, Policy>().Run(root.get(), policy).Or(root.get());
}

}  // namespace reflir::detail
