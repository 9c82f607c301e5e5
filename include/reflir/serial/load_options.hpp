// The options that both file formats take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/fwd.hpp>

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

  /// For LoadBinaryFile: tensors point into a mapping of the file, which saves reading it and the memory for it. You
  /// promise that no program writes the file in place while they live; see MapFile.
  bool map_file = false;
  /// By key, the version that an ancestor had when a file of format version 1 was saved. Such a file records it only
  /// if it has a node of just that type, and is refused where an upgrade depends on it.
  const Map<String, std::uint32_t>* ancestor_versions = nullptr;
};

}  // namespace reflir
