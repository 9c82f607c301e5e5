// The law of text: what was printed parses to an equal graph, which prints the same.
#pragma once

#include <reflir/algo/equal.hpp>
#include <reflir/text.hpp>
#include <string>

namespace test {

/// Empty if the law holds.
inline std::string BreachOfLaw(const reflir::ObjectRef& root, const reflir::TypeInfo& type,
                               const reflir::TextOptions& options = {}) {
  const std::string text = ToText(root, type, options);
  try {
    const reflir::ObjectRef copy = ParseText(text, type);
    const std::string again = ToText(copy, type, options);
    if (again != text) return text + "\nprints again as\n" + again;
    const auto difference = FirstDifference(root, copy, {.map_free_vars = true});
    return difference ? text + "\ndiffers at " + difference->path : "";
  } catch (const reflir::Error& error) {
    return text + "\ngives\n" + error.what();
  }
}

template <class T>
std::string BreachOfLaw(const reflir::Ref<T>& root, const reflir::TextOptions& options = {}) {
  return BreachOfLaw(root, reflir::TypeInfoOf<T>(), options);
}

}  // namespace test
