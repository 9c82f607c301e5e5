// Defines what <reflir/flow/region.hpp> declares. checks.hpp has the verifier, and mend.hpp the repairs for Generate.
#pragma once

#include <reflir/flow/region.hpp>
#include <reflir/impl/flow/checks.hpp>
#include <reflir/impl/flow/mend.hpp>

namespace reflir {
namespace detail {

REFLIR_ENGINE void VerifyRegions(const Object* owner, Diagnostics& diagnostics, Callback<void(const Object*)> covered) {
  try {
    const flow::Body body(Share(owner));
    for (const flow::Region& region : LeanSpan<const flow::Region>(body.regions).From(1)) {
      covered(region.holder);
    }
    flow::Checks checks(body, diagnostics);
    checks.Jumps(false);
    checks.Dominance(flow::Cfg(body), false);
  } catch (const Error& error) {
    diagnostics.Error(error.what());
  }
}

REFLIR_ENGINE ObjectRef MendRegions(const Object* owner, std::uint64_t seed) {
  flow::Body body(Share(owner));
  flow::Mender(body, seed).Run();
  return body.Finish();
}

}  // namespace detail

REFLIR_ENGINE std::vector<Diagnostic> DiagnoseSsa(const ObjectRef& function) {
  const detail::flow::Body body(function);
  Diagnostics diagnostics;
  detail::flow::Checks checks(body, diagnostics);
  checks.Jumps(true);
  checks.Assignments();
  checks.Dominance(detail::flow::Cfg(body), true);
  return diagnostics.Take();
}

}  // namespace reflir
