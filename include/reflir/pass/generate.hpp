// Random terms of any language, from its declarations alone.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/pass/generator.hpp>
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
template <class = void>
[[nodiscard]] ObjectRef Generate(const TypeInfo& type, std::uint64_t seed, const GenerateOptions& options = {}) {
  detail::Generator<> generator(type, options.exclude, options.variables, options.small_numbers);
  // A field that cannot grow wastes its share of the size, so a term that comes out much too small gets more.
  for (std::size_t factor = 1;; factor *= 2) {
    ObjectRef term = generator.Run(type, seed, std::min(options.size, SIZE_MAX >> 16) * factor);
    std::size_t nodes = 0;
    Walk(term, [&](const ObjectRef& /*node*/) { ++nodes; });
    if (2 * nodes >= options.size || factor == 8) return term;
  }
}

template <class T>
[[nodiscard]] Ref<T> Generate(std::uint64_t seed, const GenerateOptions& options = {}) {
  return Downcast<T>(Generate(TypeInfoOf<T>(), seed, options));
}

}  // namespace reflir
