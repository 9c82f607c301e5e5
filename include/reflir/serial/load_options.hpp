// The options that both file formats take.
#pragma once

#include <cstddef>

namespace reflir {

/// For the loaders of JSON, of binary files and of text.
struct LoadOptions {
  /// Drop a field that the type does not have, instead of failing. What it held is lost.
  bool skip_unknown_fields = false;
  /// Binary only. Checking a tensor's checksum reads all of it; without that, a mapped one is read only when used.
  bool verify_tensors = true;

  // A file beyond one of these gives a LimitError.

  /// The entries in the file's table.
  std::size_t max_nodes = 1'000'000'000;
  /// How deep values nest within one field, which has nothing to do with the depth of the graph. Each level takes
  /// about 1 KB of stack.
  std::size_t max_nesting = 128;
  /// The values that fields may copy or check, beyond 16 for each byte of the file. A list that is saved once counts
  /// for each std::vector that is filled from it.
  std::size_t max_expanded_values = 10'000'000;
};

}  // namespace reflir
