// Making a std::shared_ptr without compiling a control block for each type.
#pragma once

#include <memory>
#include <reflir/impl/node/owned.hpp>

namespace reflir::detail {

/// Takes the result of `new`. All types share one type of control block, where std::make_shared would be some fifty
/// functions to compile for each.
template <class T>
std::shared_ptr<T> Shared(T* value) {
  using Plain = std::remove_const_t<T>;
  return {std::shared_ptr<void>(static_cast<void*>(const_cast<Plain*>(value)), &DeleteAs<Plain>), value};
}

}  // namespace reflir::detail
