// A view of a list of floats inside a protobuf file, which saves copying them. See WireProtoReader::ReadFloatRun.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

namespace reflir::detail {

struct EncodedFloats {
  const char* first = nullptr;
  std::size_t count = 0;
  /// The distance from one float to the next, in bytes. It is 4 only in a packed list.
  std::size_t stride = 0;

  void CopyTo(void* floats) const {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(static_cast<char*>(floats) + i * sizeof(float), first + i * stride, sizeof(float));
    }
  }

  void AppendTo(std::vector<float>& floats) const {
    floats.resize(floats.size() + count);
    CopyTo(floats.data() + floats.size() - count);
  }
};

}  // namespace reflir::detail
