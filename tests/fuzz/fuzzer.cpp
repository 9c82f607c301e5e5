// libFuzzer's entry points. The program's name picks the target: fuzz_onnx runs "onnx".
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "fuzz/targets.hpp"
#include "fuzz/wire_mutator.hpp"

namespace {

const fuzz::Target* target = nullptr;

/// libFuzzer's own limit is on the wall clock, which says little on a busy machine.
void StopAfterCpuTime(bool accepted) {
  static const char* const kSeconds = std::getenv("REFLIR_FUZZ_CPU_SECONDS");
  static long inputs = 0;
  static long accepted_inputs = 0;
  accepted_inputs += accepted ? 1 : 0;
  if (++inputs % 64 != 0 || kSeconds == nullptr) return;
  const long seconds = std::clock() / CLOCKS_PER_SEC;
  if (seconds < std::atol(kSeconds)) return;
  std::fprintf(stderr, "Finished %ld inputs, of which %ld loaded, in %ld s of CPU time\n", inputs, accepted_inputs,
               seconds);
  std::_Exit(0);
}

std::string_view Text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::size_t Store(std::string_view bytes, std::uint8_t* out, std::size_t room) {
  return bytes.copy(reinterpret_cast<char*>(out), room);
}

/// Most numbers in our JSON are references or sizes, so another one gives a valid file with an odd graph.
std::string WithOtherNumber(std::string text, unsigned seed) {
  std::minstd_rand random(seed);
  const std::size_t start = text.find_first_of("0123456789", random() % (text.size() + 1));
  if (start == std::string::npos) return text;
  const std::size_t length = text.find_first_not_of("0123456789", start) - start;
  constexpr std::array kEdges{"-1", "null", "2147483647", "4611686018427387904"};
  return text.replace(start, length, random() % 4 == 0 ? kEdges.at(random() % 4) : std::to_string(random() % 20));
}

/// Puts a word of the text, or a bracket with its contents, in the place of another or before it.
std::string WithOtherPart(std::string text, unsigned seed) {
  std::minstd_rand random(seed);
  const auto part = [&] {
    const auto in_word = [&](std::size_t i) { return i < text.size() && reflir::detail::IsWordChar(text[i]); };
    std::size_t first = random() % (text.size() + 1);
    while (first > 0 && (in_word(first - 1) || text[first - 1] == '#' || text[first - 1] == '$')) --first;
    std::size_t last = first;
    for (int depth = 0; last < text.size() && (last == first || depth > 0 || in_word(last) || text[last] == '(');
         ++last) {
      depth += std::string_view("([{").find(text[last]) != std::string_view::npos ? 1 : 0;
      depth -= std::string_view(")]}").find(text[last]) != std::string_view::npos ? 1 : 0;
    }
    return std::pair(first, last - first);
  };
  const auto [from, length] = part();
  const auto [to, replaced] = part();
  return text.replace(to, random() % 4 == 0 ? 0 : replaced, text.substr(from, length));
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  for (const fuzz::Target& known : fuzz::kTargets) {
    if (std::string_view(**argv).ends_with("fuzz_" + std::string(known.name))) target = &known;
  }
  if (target == nullptr) {
    std::fputs("the program's name must end in fuzz_<target>\n", stderr);
    std::exit(2);
  }
  reflir::SetLimits(fuzz::kLimits);
  return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  StopAfterCpuTime(target->run(Text(data, size)));
  return 0;
}

/// Some mutations ignore the format's structure, and so damage it.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  if (target->name == "json" && seed % 4 != 0)
    return Store(WithOtherNumber(std::string(Text(data, size)), seed), data, room);
  if (target->is_text && seed % 3 != 0) return Store(WithOtherPart(std::string(Text(data, size)), seed), data, room);
  if (!target->is_protobuf || seed % 5 == 0) return LLVMFuzzerMutate(data, size, room);
  return Store(fuzz::WireMutator(seed, &LLVMFuzzerMutate).Mutate(Text(data, size)), data, room);
}

/// Other formats get the start of one input and the rest of the other, from the start of a line if they have lines.
std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size, const std::uint8_t* second,
                                      std::size_t second_size, std::uint8_t* out, std::size_t room, unsigned seed) {
  const std::string_view a = Text(first, first_size);
  const std::string_view b = Text(second, second_size);
  if (target->is_protobuf) return Store(fuzz::WireMutator(seed, &LLVMFuzzerMutate).Mutate(a, b), out, room);
  const auto cut = [](std::string_view text, std::size_t number) {
    const std::size_t position = number % (text.size() + 1);
    return text.find('\n', position) != std::string_view::npos ? text.find('\n', position) : position;
  };
  return Store(std::string(a.substr(0, cut(a, seed))).append(b.substr(cut(b, seed >> 16))), out, room);
}
}
