// Defines what <reflir/algo/interner.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/algo/interner.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/intern_table.hpp>

namespace reflir {

REFLIR_ENGINE std::size_t Interner::size() const {
  return table_.get() != nullptr ? table_.get<detail::InternTable<Late>>()->size() : 0;
}

REFLIR_ENGINE ObjectRef Interner::Intern(const ObjectRef& root) {
  if (table_.get() == nullptr) table_ = detail::Owned(new detail::InternTable<Late>());
  return table_.get<detail::InternTable<Late>>()->Run(root);
}

}  // namespace reflir
