// Built with ThreadSanitizer, it holds the library to docs/reference/threads.md. Readers share a graph and a Reflector
// while one thread registers and two load a plugin. The argument is the plugin built from tests/abi/plugin.cpp.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <latch>
#include <reflir/plugin.hpp>
#include <reflir/reflir.hpp>
#include <thread>

#include "model.hpp"

namespace {

using namespace model;

constexpr int kReaders = 3;
constexpr int kRounds = 6;
constexpr int kLength = 40;

std::atomic<int> failures = 0;

void Expect(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  ++failures;
}

template <int kIndex>
struct Late {
  int value = kIndex;
  REFLIR_DECLARE_NODE(Late, std::string_view("Late......").substr(0, 4 + kIndex), Object);
};

/// No type in it is inferred yet. It has a let, a global function, and a size that inference has to make up.
Module Untyped() {
  const Var x = Input("x"), v = MakeVar("v"), p = Input("p");
  Expr value = Apply("Select", {MakeCall(MakeGlobalVar("f"), {x})});
  for (int i = 0; i < kLength; ++i) value = Apply("Join", {value, value});
  const Expr callee = MakeLet(v, Apply("Select", {p}), Apply("Repeat", {v}));
  return MakeModule({{"main", MakeFunction({x}, Apply("Repeat", {value}, "y"))}, {"f", MakeFunction({p}, callee)}});
}

/// Each reader has a copy, so they share all that it holds, and the last to finish frees that.
struct Shared {
  Module module = Untyped();
  Reflector graph{Untyped()};
  Pass pass = Simplify();
};

using Counter = NodeFunctor<int(const ObjectRef&)>;

/// Returns the type that inference gave, which must be the same node for every reader.
Type Read(const Shared& shared, const Counter& count) {
  const Module module = shared.module;
  Type type = InferType(module->Lookup("f"));
  Expect(InferType(module)->Lookup("main")->ret_type.defined(), "inference");
  const std::uint64_t hash = StructuralHash(module);
  for (const ObjectRef& twin : {LoadBinary(SaveBinary(module)), LoadJSON(SaveJSON(module)),
                                ObjectRef(ParseText<ModuleNode>(ToText(module))), ObjectRef(DeepCopy(module))}) {
    Expect(StructuralHash(twin) == hash && StructuralEqual(twin, module), "copies");
  }
  int nodes = 0;
  PostOrderVisit(module, [&](const ObjectRef& node) { nodes += count(node); });
  Expect(nodes > kLength && Repr(module).size() > kLength, "dispatch and printing");
  Module own = module;
  own.CopyOnWrite()->attrs.Set("mine", true);
  Expect(module->attrs.empty(), "CopyOnWrite");
  Expect(RunPasses(module, {shared.pass}).reports[0].fired.at("same") == kLength, "a shared pass");

  Reflector copy = shared.graph;
  copy.SetAttrs("y", {{"times", 5}});
  Expect(shared.graph.GetAttrs("y")["times"] == Any(2) && Dump(copy) != Dump(shared.graph), "an edit to a copy");
  Expect(shared.graph.Run({}, {.target = "echo"}).empty(), "Run");
  return type;
}

template <int kIndex>
void Register(Counter& count) {
  count.set_dispatch<Late<kIndex>>([](const Late<kIndex>& /*node*/) { return 0; });
  ReprPrinter::vtable().set_dispatch<Late<kIndex>>(
      [](const Late<kIndex>& node, ReprPrinter* p) { p->stream << node.value; });
  Expect(count(Make<Late<kIndex>>()) == 0 && Repr(MakeNode(kTypeKey<Late<kIndex>>)) == StrCat(kIndex), "a late type");
  OpRegistration(StrCat("Late", kIndex)).Register();
  RegisterGlobalFunc("late", [] { return kIndex; }, {.replace = true});
  RegisterPass(Simplify(), {.replace = true});
}

/// A plugin's operator is registered before its functions, so whoever sees the one must see the others.
void ExpectWholePlugins() {
  for (const std::string& op : ListOps()) {
    if (!op.ends_with(".Op")) continue;
    const std::string plugin = op.substr(0, op.size() - 3);
    Expect(FindGlobalFunc(plugin + ".keep").defined() && Repr(MakeNode(plugin + ".Circle")) == plugin + "(0)",
           "all or nothing");
  }
}

/// Writes where another thread's mapping of a file ended. Like the dynamic loader, it maps that page unseen by the
/// sanitizer, which reports a race if it still remembers the file there.
void ReuseTheEndOfAMapping(const char* path) {
  std::atomic<const char*> last = nullptr;
  const std::jthread mapper([&] {
    const char* end = &MapFile(path).bytes.back();
    last.store(end, std::memory_order_relaxed);
  });
  while (last.load(std::memory_order_relaxed) == nullptr) std::this_thread::yield();
  char* byte = const_cast<char*>(last.load(std::memory_order_relaxed));
  char* page = byte - reinterpret_cast<std::uintptr_t>(byte) % getpagesize();
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (syscall(SYS_mmap, page, getpagesize(), PROT_READ | PROT_WRITE, flags, -1, 0) != -1) *byte = 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ReuseTheEndOfAMapping(argv[1]);
  Counter count;
  count.set_dispatch<Object>([](const Object& /*node*/) { return 1; });
  const auto registrations = []<int... kIndex>(std::integer_sequence<int, kIndex...> /*rounds*/) {
    return std::array{&Register<kIndex>...};
  }(std::make_integer_sequence<int, kRounds>{});

  for (int round = 0; round < kRounds; ++round) {
    std::array<Type, kReaders> types;
    std::latch start(kReaders + 3);
    std::vector<std::thread> threads;
    const auto launch = [&](auto work) {
      threads.emplace_back([&start, work = std::move(work)]() mutable {
        start.arrive_and_wait();
        work();
      });
    };
    {
      const Shared original;
      for (Type& type : types) {
        launch([&, shared = original] {
          ExpectWholePlugins();
          type = Read(shared, count);
          ExpectWholePlugins();
        });
      }
    }
    launch([&] { registrations.at(round)(count); });
    for (int i = 0; i < 2; ++i) {
      launch([&] {
        LoadPlugin(argv[1]);
        ExpectWholePlugins();
      });
    }
    for (std::thread& thread : threads) thread.join();
    Expect(std::ranges::all_of(types, [&](const Type& type) { return type.same_as(types[0]); }), "one type for all");
  }
  std::puts(StrJoin(ListOps()).c_str());
  return failures == 0 ? 0 : 1;
}
