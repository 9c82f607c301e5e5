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

/// Checks the jumps and dominance in all regions of `owner`, for Diagnose. It calls `covered` for each node that holds
/// one of those regions, so that the caller need not check that node again.
REFLIR_API void VerifyRegions(const Object* owner, Diagnostics& diagnostics, Callback<void(const Object*)> covered);
/// Repairs the regions of a randomly generated node, for Generate.
REFLIR_API ObjectRef MendRegions(const Object* owner, std::uint64_t seed);

template <bool kAllowsAssignment>
inline constexpr RegionKind kRegionKind{
    kAllowsAssignment,
    [](const Object* owner, Diagnostics& out, Callback<void(const Object*)> covered) {
      VerifyRegions(owner, out, covered);
    },
    [](const Object* owner, std::uint64_t seed) { return MendRegions(owner, seed); }};

}  // namespace detail

/// The value of FieldOptions::region for code in SSA form. Each value has one definition, which dominates its uses, and
/// Diagnose checks that.
///
///     static constexpr FieldNote kFieldNotes[] = {{"blocks", {.region = kSsaRegion}}};
inline constexpr const detail::RegionKind* kSsaRegion = &detail::kRegionKind<false>;
/// The value of FieldOptions::region for code whose instructions may define a variable any number of times. The passes
/// IntoSsa and OutOfSsa convert between that form and SSA form.
inline constexpr const detail::RegionKind* kAssignedRegion = &detail::kRegionKind<true>;

/// Returns the errors in the jumps, definitions and uses of one function. It checks nothing else, and so is far quicker
/// than Diagnose. It requires SSA form even in a kAssignedRegion. A variable that the function does not define is
/// assumed to come from outside.
REFLIR_API [[nodiscard]] std::vector<Diagnostic> DiagnoseSsa(const ObjectRef& function);

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/flow/region.ipp>
#endif
