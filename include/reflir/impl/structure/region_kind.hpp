// What the field option `region` points to.
//
// The engines for regions are reached only through these function pointers, so only a language with regions compiles
// them.
#pragma once

#include <cstdint>
#include <reflir/impl/node/callback.hpp>
#include <reflir/source/diagnostics.hpp>

namespace reflir::detail {

struct RegionKind {
  bool allows_assignment;  ///< Whether a variable may be defined more than once, as it may not in SSA form.
  /// Verifies a node with regions. It calls `covered` for each nested such node that it has verified too.
  void (*verify)(const Object* owner, Diagnostics& diagnostics, Callback<void(const Object*)> covered);
  /// Repairs a random function from Generate, so that it is valid code as far as possible.
  ObjectRef (*mend)(const Object* owner, std::uint64_t seed);
};

}  // namespace reflir::detail
