// The options that both file formats take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/fwd.hpp>

namespace reflir {

/// Options for the loaders of JSON, of binary files and of text.
///
///     LoadJSON(text, {.skip_unknown_fields = true});
struct LoadOptions {
  /// Drop a field that the type does not have, instead of failing. What it held is lost.
  bool skip_unknown_fields = false;
  /// Whether to check each tensor's checksum in a binary file, which reads the whole tensor. Without the check, a
  /// mapped tensor is read from disk only when it is used.
  bool verify_tensors = true;

  // A file that exceeds one of the next three limits gives a LimitError.

  /// The greatest number of entries in the file's table.
  std::size_t max_nodes = 1'000'000'000;
  /// How deep values nest within one field, which has nothing to do with the depth of the graph. Each level takes
  /// about 1 KB of stack.
  std::size_t max_nesting = 128;
  /// Protects against a small file that expands to a huge graph. Loading may copy or check 16 values for each byte of
  /// the file, plus this many. A list that is saved once counts again for each std::vector that is filled from it.
  std::size_t max_expanded_values = 10'000'000;

  /// For LoadBinaryFile: tensors point into a mapping of the file, which saves reading it and the memory for it. You
  /// promise that no program writes the file in place while they live; see MapFile.
  bool map_file = false;
  /// For a file of format version 1: maps the key of an ancestor type to the version that it had when the file was
  /// saved. Such a file records a type's version only if it has a node of exactly that type. If an upgrade depends on a
  /// version that is neither in the file nor here, the file is refused.
  const Map<String, std::uint32_t>* ancestor_versions = nullptr;
};

}  // namespace reflir
