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

/// Options for Generate, and for the terms of CheckRules.
struct GenerateOptions {
  /// About how many nodes a term has.
  std::size_t size = 20;
  /// The variables that may appear free in a term. With none, the term is closed.
  std::vector<ObjectRef> variables{};
  /// The keys of types to leave out, with their subtypes.
  std::vector<std::string> exclude{};
  /// Keeps all numbers small, for an evaluator whose time or memory grows with them. Otherwise about two thirds of the
  /// terms may also have extremes, infinities, NaN, -0.0 or floats that round.
  bool small_numbers = false;
};

/// Returns a random term of this type, made of registered types. Diagnose finds no error in it, except that the given
/// variables are free.
///
///     const Ref<Expr> term = Generate<Expr>(seed, {.size = 60});
///
/// The same seed and the same registered types give the same term. Throws a ValueError if no term can be found.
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
