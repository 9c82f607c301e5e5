// Why a pattern did not match.
#pragma once

#include <optional>
#include <reflir/impl/rules/search.hpp>
#include <string>

namespace reflir {

/// Why a pattern does not match: what WhyNot gives.
struct Mismatch {
  /// The path from the node that was tried, such as `b.value`. It is empty for that node itself.
  std::string path;
  /// What the pattern asks for there, in words.
  std::string expected;
  Any found;
  /// The path and both values in a sentence: "at b.value: expected 0 but found 2".
  std::string message;
};

namespace detail {

REFLIR_API std::optional<Matched> FindMatch(const PatternNode& pattern, const ObjectRef& node, const ObjectRef& graph);
/// Of several alternatives, this reports the one that got furthest, and the first of them in a tie.
REFLIR_API std::optional<Mismatch> FindMismatch(const PatternNode& pattern, const ObjectRef& node,
                                                const ObjectRef& graph);

}  // namespace detail
}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/rules/mismatch.ipp>
#endif
