// The part of the harness that is no template, and the entry point. The arguments are Google Benchmark's.
#include <algorithm>
#include <random>
#include <thread>

#include "harness.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace bench {
namespace {

std::vector<void (*)()>& Contenders() {
  static std::vector<void (*)()> contenders;
  return contenders;
}

}  // namespace

Contender::Contender(void (*add)()) { Contenders().push_back(add); }

void Add(const std::string& work, const std::string& who, std::function<void(benchmark::State&)> run, int threads) {
  benchmark::RegisterBenchmark((work + '/' + who).c_str(), std::move(run))->Threads(threads);
}

const std::vector<std::size_t>& LeafNumbers(Order order) {
  static const std::vector<std::size_t> uniform(kNodes, kSoughtLeaf);
  static const std::vector<std::size_t> shuffled = [] {
    std::vector<std::size_t> numbers = Generate([](std::size_t i) { return i % kLeaves; });
    std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
    return numbers;
  }();
  return order == Order::kShuffled ? shuffled : uniform;
}

void RequireThreads([[maybe_unused]] benchmark::State& state, bool wanted) {
  if (wanted) std::thread([] {}).join();
#if __has_include(<sys/single_threaded.h>)
  if (!wanted && __libc_single_threaded == 0) state.SkipWithError("run it apart from the benchmarks with threads");
#endif
}

const Names& RunTimeNames() {
  static const Names names{"bench.Range", {"line", "column", "length"}};
  return names;
}

}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("items", std::to_string(bench::kNodes));
  for (const auto add : bench::Contenders()) add();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
