// A handle that does not change its node's reference count.
#pragma once

#include <reflir/core/ref.hpp>

namespace reflir::detail {

/// A handle to a node that something else keeps alive.
template <class H = ObjectRef>
struct Borrowed {
  explicit Borrowed(const Object* node) : handle(Adopt{}, node) {}
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() { static_cast<void>(handle.Detach()); }

  H handle;
};

}  // namespace reflir::detail
