// Printing and parsing one large program, in a process of its own.
#include <random>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>

#include "../../examples/loops.hpp"
#include "harness.hpp"

/// As much of MLIR's func and arith dialects as the program has, so that both read the same file.
namespace arith {

using namespace reflir;

struct Value {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"%$name"};
  REFLIR_DECLARE_NODE(Value, "arith.Value", Object);
};
struct Operation {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Operation, "arith.Operation", Object);
};

// NOLINTBEGIN(readability-identifier-naming): MLIR's names.
enum class Width : std::uint8_t { i32, i64 };
enum class Opcode : std::uint8_t { addi, muli };
// NOLINTEND(readability-identifier-naming)

constexpr FieldNote kDefinesResult{"result", {.definition = true, .reach = Reach::kOnwards}};

struct Constant {
  Ref<Value> result;
  std::int64_t value = 0;
  Width type{};
  static constexpr FieldNote kFieldNotes[] = {kDefinesResult};
  static constexpr Syntax kSyntax{"$result = arith.constant $value : $type"};
  REFLIR_DECLARE_NODE(Constant, "arith.Constant", Operation);
};
struct Binary {
  Ref<Value> result;
  Opcode opcode{};
  Ref<Value> lhs, rhs;
  Width type{};
  static constexpr FieldNote kFieldNotes[] = {kDefinesResult};
  static constexpr Syntax kSyntax{"$result = arith.$opcode $lhs, $rhs : $type"};
  REFLIR_DECLARE_NODE(Binary, "arith.Binary", Operation);
};
struct Return {
  Ref<Value> value;
  Width type{};
  static constexpr Syntax kSyntax{"return $value : $type"};
  REFLIR_DECLARE_NODE(Return, "arith.Return", Operation);
};
struct Argument {
  Ref<Value> value;
  Width type{};
  static constexpr Syntax kSyntax{"$value: $type"};
  REFLIR_DECLARE_NODE(Argument, "arith.Argument", Object);
};
struct Function {
  std::string name;
  std::vector<Ref<Argument>> arguments;
  Width type{};
  std::vector<Ref<Operation>> body;
  static constexpr FieldNote kFieldNotes[] = {{"arguments", {.definition = true}}};
  static constexpr Syntax kSyntax{"func.func @$name($arguments) -> $type { $body }"};
  REFLIR_DECLARE_NODE(Function, "arith.Function", Operation);
};
REFLIR_REGISTER_NODES(Value, Constant, Binary, Return, Argument, Function);

}  // namespace arith

namespace bench {
namespace {

using namespace reflir;

/// Nests of loops over a few buffers, whose variables have the same few names, as a person would write them.
std::string LoopProgram(std::int64_t nodes) {
  constexpr std::int64_t kNodesPerNest = 37;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the program is to be the same each time.
  std::string text = "func kernel(a, b, c, n) {\n";
  for (std::int64_t i = 0; i < nodes; i += kNodesPerNest) {
    text += StrCat("  for i in 0..n {\n    for j in 0..", random() % 512, " {\n      if i < j {\n",
                   "        b[i, j] = (a[i + ", random() % 64, "] + 1) * min(n, c[j] - ", random() % 9, ");\n",
                   "      } else {\n        c[j] = let t = a[i * ", random() % 32, " + j] in t * t - (t - b[i, 0]);\n",
                   "      }\n    }\n  }\n");
  }
  return text + '}';
}

template <class T>
void Run(const std::string& text, std::int64_t count, const std::string& operation, double seconds) {
  const Ref<T> graph = ParseText<T>(text);
  Require(ToText(graph) == text, "the text does not print as it was");
  if (count == 0) PostOrderVisit(graph, [&](const ObjectRef& node) { count += node->IsInstance<SpanNode>() ? 0 : 1; });
  const std::string json = SaveJSON(graph);
  Meter meter(seconds);
  while (meter.wants_more()) {
    if (operation == "parse" || operation == "load-json") {
      const ObjectRef copy = meter.Run([&] { return operation == "parse" ? ParseText<T>(text) : LoadJSON(json); });
      if (!meter.wants_more()) Require(StructuralEqual(copy, graph), operation + " gave another graph");
    } else {
      Require(operation == "print" || operation == "save-json", "there is no operation " + operation);
      const std::string written = meter.Run([&] { return operation == "print" ? ToText(graph) : SaveJSON(graph); });
      Require(written == (operation == "print" ? text : json), operation + " gave another text");
    }
  }
  meter.Print(count);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  bench::Require(args.size() == 4, "the arguments are loops|FILE.mlir NODES OPERATION SECONDS");
  if (args[0] == "loops") {
    bench::Run<loops::Func>(bench::LoopProgram(std::stoll(args[1])), 0, args[2], std::stod(args[3]));
  } else {
    const reflir::FileBytes file = reflir::ReadFile(args[0]);
    const std::string text(file.bytes.substr(0, file.bytes.rfind('}') + 1));
    bench::Run<arith::Function>(text, std::stoll(args[1]), args[2], std::stod(args[3]));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
