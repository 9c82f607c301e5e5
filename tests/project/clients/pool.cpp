// Uses node memory in the way that the argument names, and prints the most that the pool held and what it ends with.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <reflir/reflect/declare.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

using namespace reflir;

struct Cell {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Cell, "pool.Cell", Object);
};

template <std::size_t kAlignment>
class alignas(kAlignment) Aligned : public Object {
 public:
  void VisitAttrs(AttrVisitor* /*visitor*/) {}
  REFLIR_DECLARE_NODE(Aligned, kAlignment == 16 ? "pool.Aligned16" : "pool.Aligned128", Object);
};

std::size_t most = 0;
std::size_t Reserved() { return ProcessWide<detail::Pool>().reserved_bytes(); }

void Require(bool holds) {
  if (!holds) throw std::logic_error("a node's memory is wrong");
}

std::vector<Ref<Cell>> Cells(int count) {
  std::vector<Ref<Cell>> cells;
  cells.reserve(count);
  for (int i = 0; i < count; ++i) cells.push_back(Make<Cell>(i));
  return cells;
}

void Check(const std::vector<Ref<Cell>>& cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) Require(cells[i]->value == static_cast<std::int64_t>(i));
}

/// One thread only makes, and the other only drops.
void HandOver() {
  std::vector<Ref<Cell>> batch;
  std::atomic<bool> full = false;
  std::thread dropper([&] {
    for (int round = 0; round < 200; ++round) {
      full.wait(false);
      const auto taken = std::exchange(batch, {});
      full = false;
      full.notify_one();
      Check(taken);
    }
  });
  for (int round = 0; round < 200; ++round) {
    auto cells = Cells(5000);
    most = std::max(most, Reserved());
    full.wait(true);
    batch = std::move(cells);
    full = true;
    full.notify_one();
  }
  dropper.join();
}

/// Each also makes and drops nodes after its cache has closed, in a destructor that asks to be called again.
void ShortThreads() {
  static pthread_key_t late;
  const auto destructor = [](void* value) {
    Check(Cells(3));
    if (value == &late) pthread_setspecific(late, &most);
  };
  Require(pthread_key_create(&late, destructor) == 0);
  for (int i = 0; i < 500; ++i) {
    std::thread([] {
      pthread_setspecific(late, &late);
      Check(Cells(200));
    }).join();
    most = std::max(most, Reserved());
  }
}

void Burst() {
  const auto cells = Cells(2'000'000);
  most = Reserved();
}

void AllSizes() {
  std::vector<String> texts;
  std::vector<ObjectRef> aligned;
  const auto text = [](std::size_t i) { return std::string(i % 300, static_cast<char>(i)); };
  for (std::size_t i = 0; i < 30'000; ++i) {
    texts.emplace_back(text(i));
    texts[i / 2] = text(i / 2);
    Require(reinterpret_cast<std::uintptr_t>(aligned.emplace_back(Make<Aligned<16>>()).get()) % 16 == 0);
    Require(reinterpret_cast<std::uintptr_t>(Make<Aligned<128>>().get()) % 128 == 0);
  }
  for (std::size_t i = 0; i < texts.size(); ++i) Require(texts[i] == text(i));
  most = Reserved();
}

/// While another thread keeps taking the pool's lock.
void Forks() {
  std::atomic<bool> done = false;
  Check(Cells(1000));
  std::thread busy([&] {
    while (!done) Reserved();
  });
  for (int i = 0; i < 50; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(Cells(1000).size() == 1000 ? 0 : 1);
    }
    int status = 1;
    Require(waitpid(child, &status, 0) == child && status == 0);
  }
  done = true;
  busy.join();
  most = Reserved();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string way = argc > 1 ? argv[1] : "";
  if (way == "hand-over") HandOver();
  if (way == "short-threads") ShortThreads();
  if (way == "burst") Burst();
  if (way == "all-sizes") AllSizes();
  if (way == "forks") Forks();
  // NOLINTBEGIN(clang-analyzer-*): these two are faults for a sanitizer to find.
  if (way == "leak") static_cast<void>(Cells(100).front().Detach());
  if (way == "use-after-free") {
    const Cell* cell = Make<Cell>().get();
    most = cell->value;
  }
  // NOLINTEND(clang-analyzer-*)
  std::printf("%zu %zu\n", most, Reserved());
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
