// The program that ssa.cpp and ssa_llvm.cpp both build.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {

/// Over variables that are assigned many times. The first kInputs are the parameters, which never are.
struct SsaProgram {
  static constexpr int kInputs = 4, kVariables = 20;
  static constexpr int kEdits = 10'000;
  enum Op : std::uint8_t { kConstant, kAdd, kSub, kMul, kEmit };

  struct Step {
    Op op;
    int to, a, b;  ///< For a constant, `a` is its value.
  };
  /// It returns, jumps, or branches on whether `test` is 0.
  struct Block {
    std::vector<Step> steps{};
    std::vector<std::size_t> next{};
    int test = 0;
  };

  /// Loops with a branch inside, one after the other. "few" has 2,000 instructions in a block, and "many" 10.
  SsaProgram(std::int64_t instructions, const std::string& shape) {
    Require(shape == "few" || shape == "many", "the shape is few or many");
    const int size = shape == "few" ? 2000 : 10;
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the program is to be the same each time.
    const auto below = [&](int count) { return static_cast<int>(random() % count); };
    const auto own = [&] { return kInputs + below(kVariables - kInputs); };
    const auto add = [&](std::vector<std::size_t> next) {
      Block block{{}, std::move(next), own()};
      for (int i = 1; i < size; ++i) {
        const int kind = below(20);
        if (kind < 2) block.steps.push_back({kConstant, own(), 1 + below(9), 0});
        if (kind >= 2 && kind < 5) block.steps.push_back({kMul, own(), below(kInputs), below(kInputs)});
        if (kind >= 5 && kind < 17)
          block.steps.push_back({static_cast<Op>(kAdd + below(3)), own(), own(), below(kVariables)});
        if (kind >= 17) block.steps.push_back({kEmit, 0, own(), 0});
      }
      blocks.push_back(std::move(block));
    };
    blocks.push_back({{}, {1}});
    for (int i = kInputs; i < kVariables; ++i) blocks[0].steps.push_back({kAdd, i, i % kInputs, i / kInputs % kInputs});
    for (std::size_t at = 1; static_cast<std::int64_t>(at) * size < instructions; at = blocks.size()) {
      add({at + 1});
      add({at + 2, at + 3});
      add({at + 4});
      add({at + 4});
      add({at + 1, at + 5});
    }
    blocks.emplace_back();
  }

  std::vector<Block> blocks;
};

}  // namespace bench
