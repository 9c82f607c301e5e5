// Reading an Einsum's equation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <reflir/core/error.hpp>
#include <reflir/core/text.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reflir::detail {

/// In its terms, an ellipsis is the letter '.'.
struct EinsumEquation {
  std::vector<std::string> inputs{1};
  /// If the equation has none: the ellipsis, and then each letter that occurs once.
  std::string output;

  explicit EinsumEquation(std::string_view equation) {
    std::string text;
    for (std::size_t i = 0; i < equation.size(); ++i) {
      if (equation[i] != ' ') text += equation[i];
      if (equation[i] != '.') continue;
      if (equation.substr(i, 3) != "...") throw ValueError("the equation ", Quoted(equation), " has a stray dot");
      i += 2;
    }
    const std::size_t arrow = text.find("->");
    std::map<char, std::size_t> uses;
    for (const char letter : text.substr(0, arrow)) {
      if (letter == ',') {
        inputs.emplace_back();
      } else {
        inputs.back() += letter;
        ++uses[letter];
      }
    }
    if (arrow != std::string::npos) output = text.substr(arrow + 2);
    for (const auto& [letter, count] : uses) {
      if (arrow == std::string::npos && (letter == '.' || count == 1)) output += letter;
    }
  }

  /// A number for each axis of a term of this rank. Those of an ellipsis are negative, and count from its end.
  static std::vector<int> Labels(std::string_view term, std::size_t rank) {
    std::vector<int> labels;
    for (const char letter : term) {
      if (letter != '.') labels.push_back(letter);
      for (int i = letter == '.' ? static_cast<int>(term.size()) - 1 - static_cast<int>(rank) : 0; i < 0; ++i) {
        labels.push_back(i);
      }
    }
    return labels;
  }
};

}  // namespace reflir::detail
