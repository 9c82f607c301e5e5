// Defines what <reflir/pass/generate.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/walk.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/pass/generator.hpp>
#include <reflir/pass/generate.hpp>

namespace reflir {

REFLIR_ENGINE ObjectRef Generate(const TypeInfo& type, std::uint64_t seed, const GenerateOptions& options) {
  detail::Generator<Late> generator(type, options.exclude, options.variables, options.small_numbers);
  // A field that cannot grow wastes its share of the size, so a term that comes out much too small gets more.
  for (std::size_t factor = 1;; factor *= 2) {
    ObjectRef term = generator.Run(type, seed, detail::Min(options.size, SIZE_MAX >> 16) * factor);
    std::size_t nodes = 0;
    Walk(term, [&](const ObjectRef& /*node*/) { ++nodes; });
    if (2 * nodes >= options.size || factor == 8) return term;
  }
}

}  // namespace reflir
