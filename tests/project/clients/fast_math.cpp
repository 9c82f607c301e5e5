// Built with -ffast-math, which also turns on flush-to-zero. Prints the JSON, and fails if a bit is lost.
#include <cstdio>
#include <reflir/reflir.hpp>

struct Numbers {
  std::vector<double> doubles{};
  std::vector<float> floats{};
  reflir::Array<reflir::Any> untyped{};
  REFLIR_DECLARE_NODE(Numbers, "Numbers", reflir::Object);
};
REFLIR_REGISTER_NODE(Numbers);

template <class T, class Bits>
std::vector<T> FromBits(std::vector<Bits> bits) {
  std::vector<T> values(bits.size());
  std::memcpy(values.data(), bits.data(), bits.size() * sizeof(T));
  return values;
}

template <class T>
bool SameBits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

int main() {
  // 0.1 + 0.2, the smallest number, -0.0, both infinities and NaN.
  Numbers numbers{FromBits<double, std::uint64_t>(
                      {0x3FD3333333333334, 1, 1ULL << 63, 0x7FFULL << 52, 0xFFFULL << 52, 0xFFFULL << 51}),
                  FromBits<float, std::uint32_t>({0x3DCCCCCD, 1, 0x807FFFFF, 1U << 31, 0x7F800000, 0x7FC00000}),
                  {(1LL << 53) + 1, INT64_MIN, UINT64_MAX}};
  for (const double value : numbers.doubles) numbers.untyped.push_back(value);
  const reflir::ObjectRef node = reflir::Make(numbers);
  std::fputs(reflir::SaveJSON(node).c_str(), stdout);
  for (const reflir::ObjectRef& loaded :
       {reflir::LoadJSON(reflir::SaveJSON(node)), reflir::LoadBinary(reflir::SaveBinary(node))}) {
    const Numbers& twin = *loaded.as<Numbers>();
    if (!SameBits(twin.doubles, numbers.doubles) || !SameBits(twin.floats, numbers.floats)) return 1;
    if (twin.untyped != numbers.untyped || !reflir::StructuralEqual(loaded, node)) return 2;
  }
  return reflir::StructuralEqual(numbers.untyped[5], 0.0) || reflir::StructuralEqual(numbers.untyped[4], 0.0) ? 3 : 0;
}
