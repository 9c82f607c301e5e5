// Declaring that a field holds the code of a function, or of an instruction such as a loop. See docs/guides/ssa.md.
#pragma once

#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/free_variables.hpp>
#include <reflir/declare.hpp>
#include <reflir/impl/structure/region_kind.hpp>
#include <reflir/rewrite/substitute.hpp>
#include <vector>

namespace reflir {
namespace detail {

REFLIR_API void VerifyRegions(const Object* owner, Diagnostics& diagnostics, Callback<void(const Object*)> covered);
REFLIR_API ObjectRef MendRegions(const Object* owner, std::uint64_t seed);

template <bool kAllowsAssignment>
inline constexpr RegionKind kRegionKind{
    kAllowsAssignment,
    [](const Object* owner, Diagnostics& out, Callback<void(const Object*)> covered) {
      VerifyRegions(owner, out, covered);
    },
    [](const Object* owner, std::uint64_t seed) { return MendRegions(owner, seed); }};

}  // namespace detail

/// For FieldOptions::region. Each value has one definition, which dominates its uses, and Diagnose checks that.
inline constexpr const detail::RegionKind* kSsaRegion = &detail::kRegionKind<false>;
/// The same, but its instructions may define a variable any number of times. IntoSsa and OutOfSsa go between the two.
inline constexpr const detail::RegionKind* kAssignedRegion = &detail::kRegionKind<true>;

/// Only the errors in the jumps, definitions and uses of one function, which is held to SSA form whatever its regions
/// allow. That is far quicker than Diagnose. A variable that it does not define is taken to come from outside.
REFLIR_API [[nodiscard]] std::vector<Diagnostic> DiagnoseSsa(const ObjectRef& function);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/region.ipp>
#endif
