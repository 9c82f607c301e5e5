// Comparing and hashing tensors by content: floats by their bits, without a NaN's payload.
#pragma once

#include <cstdint>
#include <cstring>
#include <reflir/core/ndarray.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <string>

namespace reflir::detail {

/// Returns a copy of the bytes in which each NaN has all bits set except its sign, or "" if there is no NaN.
/// `largest_number` is the bit pattern of infinity.
template <class Bits>
std::string UnifyNans(std::string_view bytes, Bits largest_number) {
  constexpr Bits kMagnitude = static_cast<Bits>(~Bits{0}) >> 1;
  std::string unified;
  for (std::size_t i = 0; i < bytes.size(); i += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, bytes.data() + i, sizeof bits);
    if ((bits & kMagnitude) <= largest_number) continue;
    if (unified.empty()) unified = bytes;
    bits |= kMagnitude;
    std::memcpy(unified.data() + i, &bits, sizeof bits);
  }
  return unified;
}

REFLIR_LAZY
std::string WithUnifiedNans(const NDArrayNode& array) {
  const DataType dtype = array.dtype();
  switch (dtype.code()) {
    case DataType::Code::kFloat:
    case DataType::Code::kComplex: {
      const int bits = dtype.code() == DataType::Code::kComplex ? dtype.bits() / 2 : dtype.bits();
      if (bits == 16) return UnifyNans<std::uint16_t>(array.bytes(), 0x7C00);
      return bits == 32 ? UnifyNans<std::uint32_t>(array.bytes(), 0x7F800000)
                        : UnifyNans<std::uint64_t>(array.bytes(), 0x7FFULL << 52);
    }
    case DataType::Code::kBFloat: return UnifyNans<std::uint16_t>(array.bytes(), 0x7F80);
    case DataType::Code::kFloat8E5M2: return UnifyNans<std::uint8_t>(array.bytes(), 0x7C);
    default: return {};  // The other formats have at most one NaN of each sign.
  }
}

REFLIR_LAZY
bool SameContent(const NDArrayNode& a, const NDArrayNode& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype().is_string()) return SameItems(a.values<String>(), b.values<String>());
  if (a.bytes().data() == b.bytes().data() || a.bytes() == b.bytes()) return true;
  const std::string unified = WithUnifiedNans(a);
  return !unified.empty() && unified == WithUnifiedNans(b);
}

REFLIR_LAZY
std::uint64_t HashContent(const NDArrayNode& array) {
  std::uint64_t state = HashMix(array.ndim(), std::bit_cast<std::uint32_t>(array.dtype()));
  for (const std::int64_t size : array.shape()) state = HashMix(state, size);
  if (array.dtype().is_string()) {
    for (const String& text : array.values<String>()) state = HashMix(state, HashBytes(text));
    return state;
  }
  const std::string unified = WithUnifiedNans(array);
  return HashMix(state, HashBytes(unified.empty() ? array.bytes() : unified));
}

}  // namespace reflir::detail
