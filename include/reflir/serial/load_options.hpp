// The options that both file formats take.
#pragma once

namespace reflir {

struct LoadOptions {
  /// Drop a field that the type does not have, instead of failing. What it held is lost.
  bool skip_unknown_fields = false;
  /// Binary only. Checking a tensor's checksum reads all of it; without that, a mapped one is read only when used.
  bool verify_tensors = true;
};

}  // namespace reflir
