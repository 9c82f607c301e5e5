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

/// An equation split into its terms, with each ellipsis shortened to the letter '.'. For "...ij,jk->...ik", the inputs
/// are ".ij" and "jk", and the output is ".ik".
struct EinsumEquation {
  std::vector<std::string> inputs{1};
  /// Without "->", the output is the ellipsis, and then each letter that occurs once, in the order of ASCII.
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

  /// A label for each axis of a term of this rank. A letter's label is its code. The axes of an ellipsis get negative
  /// labels that count from its end, so that they line up as in broadcasting: ".ij" at rank 4 gives -2, -1, 'i', 'j'.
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
