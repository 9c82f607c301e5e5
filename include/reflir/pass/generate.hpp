// Random terms of any language, from its declarations alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/pass/any_pass.hpp>
#include <string>
#include <vector>

namespace reflir {

/// For Generate, and the terms of CheckRules.
struct GenerateOptions {
  /// About how many nodes a term has.
  std::size_t size = 20;
  /// Those that it may use free. With none, it is closed.
  std::vector<ObjectRef> variables{};
  /// The keys of types to leave out, with their subtypes.
  std::vector<std::string> exclude{};
  /// Keeps all numbers small, for an evaluator that loops or allocates as often as they say. Otherwise half of the
  /// terms also have extremes, infinities, NaN, -0.0 and floats that round.
  bool small_numbers = false;
};

/// A term of the registered types in which Diagnose finds no error, other than that the given variables are free. The
/// same seed and the same types give the same term. Throws a ValueError if it can find none.
REFLIR_API [[nodiscard]] ObjectRef Generate(const TypeInfo& type, std::uint64_t seed,
                                            const GenerateOptions& options = {});

template <class T>
[[nodiscard]] Ref<T> Generate(std::uint64_t seed, const GenerateOptions& options = {}) {
  return Downcast<T>(Generate(TypeInfoOf<T>(), seed, options));
}

}  // namespace reflir

#ifndef REFLIR_COMPILED
#include <reflir/impl/pass/generate.ipp>
#endif
