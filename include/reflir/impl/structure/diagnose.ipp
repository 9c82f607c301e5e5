// Defines what <reflir/analysis/diagnose.hpp> declares.
#pragma once

#include <cstddef>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/node_check.hpp>
#include <reflir/impl/structure/scope_check.hpp>
#include <reflir/source/diagnostics.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir {

REFLIR_ENGINE std::vector<Diagnostic> Diagnose(const ObjectRef& root, DiagnoseOptions options) {
  const ObjectRef held = root;  // NOLINT(performance-unnecessary-copy-initialization): a Verify may reset it.
  Diagnostics diagnostics(held);
  detail::ScopeCheck<Late> check(diagnostics);
  check.allow_free = options.allow_free_variables;
  detail::NodeCheck<Late> own(diagnostics);
  // The nodes with regions that have been verified, by themselves or as part of an outer one.
  detail::Lazily<detail::AddressSet<>, Late> covered;
  if (!options.only_scopes) {
    check.also = [&](const Object* node) {
      own(node);
      const detail::RegionKind* region = FieldsOf(node->GetTypeInfo()).region();
      if (region == nullptr || !covered.Add(node)) return;
      region->verify(node, diagnostics, [&](const Object* inner) { covered.Add(inner); });
    };
  }
  check.Run(&*held);
  return diagnostics.Take();
}

}  // namespace reflir
