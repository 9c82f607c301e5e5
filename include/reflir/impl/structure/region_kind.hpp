// What the option `region` points to. It brings its engines along, so that only a language with regions compiles them.
#pragma once

#include <cstdint>
#include <reflir/impl/node/callback.hpp>
#include <reflir/source/diagnostics.hpp>

namespace reflir::detail {

struct RegionKind {
  bool allows_assignment;
  /// For a node with regions. `covered` hears of the others inside it, which need no call of their own.
  void (*verify)(const Object* owner, Diagnostics& diagnostics, Callback<void(const Object*)> covered);
  /// Makes valid code of what Generate has drawn, as far as it can.
  ObjectRef (*mend)(const Object* owner, std::uint64_t seed);
};

}  // namespace reflir::detail
