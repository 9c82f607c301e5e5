// One operation on one large graph, in a process of its own, so that no contender inherits another's heap.
//
// A contender is a struct of static functions: Num, Add, Hash, Equal, Copy and LeftmostLeaf, and maybe
// EqualByRecursion, HashByRecursion, SaveJson, LoadJson, SaveBinary and LoadBinary. Results are checked outside the
// timing.
#pragma once

#include <malloc.h>
#include <chrono>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace bench {

inline void Require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

struct Job {
  bool shared = false;  ///< Two parents for each node, or a tree.
  std::int64_t nodes = 0;
  std::string operation;
  double seconds = 0;     ///< Runs are repeated until they have taken this long.
  bool mirrored = false;  ///< The right operand is made first, as GCC does in `Add(Build(), Build())`.
};

/// Builds sums of numbers, children first.
template <class Side>
class Builder {
 public:
  using Node = decltype(Side::Num(0));

  /// The leaves count up from 1, except that `last` is added to the last.
  Node Build(const Job& job, std::int64_t last = 0) {
    count_ = 0;
    mirrored_ = job.mirrored;
    const std::int64_t leaves = job.shared ? std::llround(std::sqrt(job.nodes)) : (job.nodes + 1) / 2;
    const auto leaf = [&](std::int64_t i) {
      ++count_;
      return Side::Num(i + 1 + (i + 1 == leaves ? last : 0));
    };
    if (!job.shared) return Tree(0, leaves, leaf);
    // As many layers as each has nodes. A node adds two neighbours of the layer below, and a tree joins the top one.
    std::vector<Node> layer;
    for (std::int64_t i = 0; i < leaves; ++i) layer.push_back(leaf(i));
    for (std::int64_t depth = 2; depth < leaves; ++depth) {
      std::vector<Node> next;
      next.reserve(leaves);
      for (std::int64_t i = 0; i < leaves; ++i) next.push_back(Side::Add(layer[i], layer[i + 1 < leaves ? i + 1 : 0]));
      count_ += leaves;
      layer = std::move(next);
    }
    return Tree(0, leaves, [&](std::int64_t i) { return layer[i]; });
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

 private:
  template <class Leaf>
  Node Tree(std::int64_t begin, std::int64_t end, const Leaf& leaf) {
    if (end - begin == 1) return leaf(begin);
    const std::int64_t middle = (begin + end) / 2;
    Node rhs = mirrored_ ? Tree(middle, end, leaf) : Node();
    Node lhs = Tree(begin, middle, leaf);
    if (!mirrored_) rhs = Tree(middle, end, leaf);
    ++count_;
    return Side::Add(std::move(lhs), std::move(rhs));
  }

  std::int64_t count_ = 0;
  bool mirrored_ = false;
};

/// Keeps the best CPU time of several runs, and how far the first raised the resident memory.
class Meter {
 public:
  /// With `by_wall`, for work on several threads, it is the time that passes.
  explicit Meter(double seconds, bool by_wall = false) : budget_(seconds), by_wall_(by_wall) {}

  [[nodiscard]] bool wants_more() const { return runs_ == 0 || (spent_ < budget_ && runs_ < kMostRuns); }

  /// Dropping the result is not timed.
  template <class Work>
  auto Run(Work work) {
    double before = 0;
    if (runs_ == 0) {
      malloc_trim(0);
      Require(static_cast<bool>(std::ofstream("/proc/self/clear_refs") << "5" << std::flush),
              "the peak of resident memory cannot be reset");
      before = Bytes("VmRSS:");
    }
    const double start = Now();
    auto result = work();
    const double elapsed = Now() - start;
    if (runs_++ == 0) peak_ = std::max(0.0, Bytes("VmHWM:") - before);
    best_ = std::min(best_, elapsed);
    spent_ += elapsed;
    return result;
  }

  void Print(std::int64_t nodes) const {
    const auto count = static_cast<double>(nodes);
    std::printf("{\"nodes\": %.0f, \"runs\": %d, \"ns\": %.3f, \"bytes\": %.2f}\n", count, runs_, 1e9 * best_ / count,
                peak_ / count);
  }

 private:
  static constexpr int kMostRuns = 20;

  [[nodiscard]] double Now() const {
    if (by_wall_) return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  }

  static double Bytes(const std::string& label) {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != label) {
    }
    double kibibytes = 0;
    Require(static_cast<bool>(status >> kibibytes), "/proc/self/status has no " + label);
    return 1024 * kibibytes;
  }

  double budget_;
  bool by_wall_;
  double spent_ = 0;
  double best_ = 1e9;
  double peak_ = 0;
  int runs_ = 0;
};

template <class Side>
class Trial {
 public:
  explicit Trial(const Job& job) : job_(job), meter_(job.seconds) {}

  void Run() {
    CheckDiscrimination();
    if (job_.operation == "build") {
      while (meter_.wants_more()) meter_.Run([&] { return builder_.Build(job_); });
    } else if (job_.operation == "drop") {
      while (meter_.wants_more())
        meter_.Run([graph = builder_.Build(job_)]() mutable {
          graph = Node();
          return 0;
        });
    } else {
      Require(RunOn(builder_.Build(job_)), "there is no operation " + job_.operation);
    }
    meter_.Print(builder_.count());
  }

 private:
  using Node = typename Builder<Side>::Node;

  /// The other checks rest on these.
  void CheckDiscrimination() {
    Job small = job_;
    small.nodes = 100;
    const Node graph = builder_.Build(small);
    const Node twin = builder_.Build(small);
    const Node other = builder_.Build(small, 1);
    Require(Side::Equal(graph, twin) && !Side::Equal(graph, other), "equality is wrong");
    Require(Side::Hash(graph) == Side::Hash(twin) && Side::Hash(graph) != Side::Hash(other), "the hash is wrong");
  }

  /// `check` sees the last result.
  template <class Work, class Check>
  bool Repeat(Work work, Check check) {
    while (meter_.wants_more()) {
      const auto result = meter_.Run(work);
      if (!meter_.wants_more()) Require(check(result), job_.operation + " gave a wrong result");
    }
    return true;
  }

  static bool IsCopy(const Node& copy, const Node& graph) {
    return Side::Equal(copy, graph) && Side::LeftmostLeaf(copy) != Side::LeftmostLeaf(graph);
  }

  template <class Save, class Load>
  bool RunFormat(const Node& graph, Save save, Load load) {
    if (job_.operation.starts_with("save")) {
      return Repeat([&] { return save(graph); }, [&](const auto& bytes) { return IsCopy(load(bytes), graph); });
    }
    const auto bytes = save(graph);
    return Repeat([&] { return load(bytes); }, [&](const Node& copy) { return IsCopy(copy, graph); });
  }

  bool RunOn(const Node& graph) {
    const std::string& operation = job_.operation;
    if (operation == "hash") {
      return Repeat([&] { return Side::Hash(graph); },
                    [&](std::uint64_t hash) { return hash == Side::Hash(builder_.Build(job_)); });
    }
    if (operation == "equal") {
      const Node twin = builder_.Build(job_);
      return Repeat([&] { return Side::Equal(graph, twin); }, [](bool equal) { return equal; });
    }
    if constexpr (requires { &Side::EqualByRecursion; }) {
      if (operation == "hash-by-recursion") {
        return Repeat([&] { return Side::HashByRecursion(graph); },
                      [&](std::uint64_t hash) {
                        return hash == Side::HashByRecursion(builder_.Build(job_)) &&
                               hash != Side::HashByRecursion(builder_.Build(job_, 1));
                      });
      }
      if (operation == "equal-by-recursion") {
        const Node twin = builder_.Build(job_);
        return Repeat([&] { return Side::EqualByRecursion(graph, twin); },
                      [&](bool equal) { return equal && !Side::EqualByRecursion(graph, builder_.Build(job_, 1)); });
      }
    }
    if (operation == "copy") {
      return Repeat([&] { return Side::Copy(graph); }, [&](const Node& copy) { return IsCopy(copy, graph); });
    }
    if constexpr (requires { &Side::SaveJson; }) {
      if (operation == "save-json" || operation == "load-json")
        return RunFormat(graph, &Side::SaveJson, &Side::LoadJson);
    }
    if constexpr (requires { &Side::SaveBinary; }) {
      if (operation == "save-binary" || operation == "load-binary") {
        return RunFormat(graph, &Side::SaveBinary, &Side::LoadBinary);
      }
    }
    return false;
  }

  Job job_;
  Meter meter_;
  Builder<Side> builder_;
};

/// Prints the time and the peak of added memory, both for a node, as JSON.
template <class ForTrees, class ForShared = ForTrees>
int Main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  Require(args.size() == 4 && (args[0] == "tree" || args[0] == "mirrored" || args[0] == "shared"),
          "the arguments are tree|mirrored|shared NODES build|drop|hash|equal|copy|{save,load}-{json,binary} SECONDS");
  const Job job{args[0] == "shared", std::stoll(args[1]), args[2], std::stod(args[3]), args[0] == "mirrored"};
  Require(job.nodes >= 4, "a graph needs at least 4 nodes");
  if (job.shared) {
    Trial<ForShared>(job).Run();
  } else {
    Trial<ForTrees>(job).Run();
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}

}  // namespace bench
