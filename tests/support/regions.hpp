// An IR in the manner of MLIR, with regions and several results: its semantics, an interpreter, and random programs.
#pragma once

#include <random>
#include <reflir/flow.hpp>
#include <unordered_map>

namespace test::regions {

using namespace reflir;

struct Value {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"%$name"};
  REFLIR_DECLARE_NODE(Value, "regions.Value", Object);
};
struct Label {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}};
  static constexpr Syntax kSyntax{"^$name"};
  REFLIR_DECLARE_NODE(Label, "regions.Label", Object);
};
struct Name {
  std::string name;
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  static constexpr Syntax kSyntax{"@$name"};
  REFLIR_DECLARE_NODE(Name, "regions.Name", Object);
};
using V = Ref<Value>;

struct Instruction {
  Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Instruction, "regions.Instruction", Object);
};
struct Op {
  REFLIR_DECLARE_NODE(Op, "regions.Op", Instruction);
};
struct Terminator {
  REFLIR_DECLARE_NODE(Terminator, "regions.Terminator", Instruction);
};
using Ops = std::vector<Ref<Op>>;

struct Block {
  Ref<Label> label;
  Array<V> parameters{};
  Ops body{};
  Ref<Terminator> last{};
  static constexpr FieldNote kFieldNotes[] = {{"label", {.label = true}},
                                              {"parameters", {.definition = true, .reach = Reach::kThroughout}},
                                              {"body", {.reach = Reach::kThroughout}},
                                              {"last", {.terminator = true}}};
  static constexpr Syntax kSyntax{"$label$(($parameters))? { $body } $last"};
  REFLIR_DECLARE_NODE(Block, "regions.Block", Object);
};
using Blocks = std::vector<Ref<Block>>;

inline constexpr FieldOptions kResult{.definition = true, .reach = Reach::kOnwards};

struct Const {
  V result;
  std::int64_t value = 0;
  static constexpr FieldNote kFieldNotes[] = {{"result", kResult}};
  static constexpr Syntax kSyntax{"$result = $value;"};
  REFLIR_DECLARE_NODE(Const, "regions.Const", Op);
};
struct Copy {
  V result, source;
  static constexpr FieldNote kFieldNotes[] = {{"result", kResult}};
  static constexpr Syntax kSyntax{"$result = $source;"};
  REFLIR_DECLARE_NODE(Copy, "regions.Copy", Op);
};
struct Arith {
  enum Kind : std::uint8_t { kAdd, kSub, kMul, kLess };
  V result;
  Kind kind = kAdd;
  V a, b;
  static constexpr FieldNote kFieldNotes[] = {{"result", kResult}};
  static constexpr Syntax kSyntax{"$result = $kind $a, $b;", {.spellings = "kAdd=add kSub=sub kMul=mul kLess=less"}};
  REFLIR_DECLARE_NODE(Arith, "regions.Arith", Op);
};
struct DivMod {
  V quotient, remainder, a, b;
  static constexpr FieldNote kFieldNotes[] = {{"quotient", kResult}, {"remainder", kResult}};
  static constexpr Syntax kSyntax{"$quotient, $remainder = divmod $a, $b;"};
  static Effects EffectsOf() { return {.may_fail = true}; }
  REFLIR_DECLARE_NODE(DivMod, "regions.DivMod", Op);
};
struct Load {
  V result;
  static constexpr FieldNote kFieldNotes[] = {{"result", kResult}};
  static constexpr Syntax kSyntax{"$result = load;"};
  static Effects EffectsOf() { return {.reads = true}; }
  REFLIR_DECLARE_NODE(Load, "regions.Load", Op);
};
/// It also prints.
struct Store {
  V value;
  static constexpr Syntax kSyntax{"store $value;"};
  static bool IsPure() { return false; }
  REFLIR_DECLARE_NODE(Store, "regions.Store", Op);
};
struct Call {
  std::vector<V> results;
  Ref<Name> callee;
  std::vector<V> arguments;
  static constexpr FieldNote kFieldNotes[] = {{"results", kResult}};
  static constexpr Syntax kSyntax{"call $callee($arguments) -> ($results);"};
  static bool IsPure() { return false; }
  REFLIR_DECLARE_NODE(Call, "regions.Call", Op);
};
/// It runs `count` modulo 4 times, and carries what its body yields last.
struct For {
  V result, count, first, carried;
  Ops body{};
  static constexpr FieldNote kFieldNotes[] = {
      {"result", kResult}, {"carried", {.definition = true, .scope = "body"}}, {"body", {.region = kSsaRegion}}};
  static constexpr Syntax kSyntax{"$result = for $count with $carried = $first { $body }"};
  REFLIR_DECLARE_NODE(For, "regions.For", Op);
};
struct Yield {
  V value;
  static constexpr Syntax kSyntax{"yield $value;"};
  REFLIR_DECLARE_NODE(Yield, "regions.Yield", Op);
};
/// A graph of blocks inside another, whose Leave gives the result.
struct Scope {
  V result;
  Blocks blocks;
  static constexpr FieldNote kFieldNotes[] = {{"result", kResult}, {"blocks", {.region = kAssignedRegion}}};
  static constexpr Syntax kSyntax{"$result = scope { $blocks }"};
  REFLIR_DECLARE_NODE(Scope, "regions.Scope", Op);
};

struct Edge {
  Ref<Label> to;
  Array<V> arguments{};
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true, .arguments = "arguments"}}};
  static constexpr Syntax kSyntax{"$to$(($arguments))?"};
  REFLIR_DECLARE_NODE(Edge, "regions.Edge", Object);
};
struct Jump {
  Ref<Label> to;
  std::vector<V> arguments{};
  static constexpr FieldNote kFieldNotes[] = {{"to", {.successor = true, .arguments = "arguments"}}};
  static constexpr Syntax kSyntax{"jump $to$(($arguments))?;"};
  REFLIR_DECLARE_NODE(Jump, "regions.Jump", Terminator);
};
/// It takes the edge that the test names, modulo their number.
struct Switch {
  V test;
  Array<Ref<Edge>> edges;
  static constexpr Syntax kSyntax{"switch $test, $edges;"};
  REFLIR_DECLARE_NODE(Switch, "regions.Switch", Terminator);
};
struct Return {
  std::vector<V> values;
  static constexpr Syntax kSyntax{"return $values;"};
  REFLIR_DECLARE_NODE(Return, "regions.Return", Terminator);
};
struct Leave {
  V value;
  static constexpr Syntax kSyntax{"leave $value;"};
  REFLIR_DECLARE_NODE(Leave, "regions.Leave", Terminator);
};

struct Function {
  Ref<Name> name;
  std::vector<V> parameters;
  Blocks blocks;
  static constexpr FieldNote kFieldNotes[] = {
      {"name", {.symbol = true}}, {"parameters", {.definition = true}}, {"blocks", {.region = kAssignedRegion}}};
  static constexpr Syntax kSyntax{"func $name($parameters) { $blocks }"};
  REFLIR_DECLARE_NODE(Function, "regions.Function", Object);
};
/// The same, but always in SSA form.
struct Kernel {
  std::vector<V> parameters;
  Blocks blocks;
  static constexpr FieldNote kFieldNotes[] = {{"parameters", {.definition = true}}, {"blocks", {.region = kSsaRegion}}};
  static constexpr Syntax kSyntax{"kernel($parameters) { $blocks }"};
  REFLIR_DECLARE_NODE(Kernel, "regions.Kernel", Object);
};
struct Module {
  std::vector<Ref<Function>> functions;
  static constexpr Syntax kSyntax{"\n$functions"};
  REFLIR_DECLARE_NODE(Module, "regions.Module", Object);
};

REFLIR_REGISTER_NODES(Value, Label, Name, Block, Const, Copy, Arith, DivMod, Load, Store, Call, For, Yield, Scope);
REFLIR_REGISTER_NODES(Edge, Jump, Switch, Return, Leave, Function, Kernel, Module);

inline std::int64_t Compute(Arith::Kind kind, std::uint64_t a, std::uint64_t b) {
  return static_cast<std::int64_t>(std::array<std::uint64_t, 4>{a + b, a - b, a * b, a < b}[kind]);
}
inline std::array<std::int64_t, 2> Divide(std::uint64_t a, std::uint64_t b) {
  return {static_cast<std::int64_t>(a / b), static_cast<std::int64_t>(a % b)};
}
inline std::size_t Choice(const Switch& own, std::int64_t test) {
  return static_cast<std::uint64_t>(test) % own.edges.size();
}

inline InstructionSet<Instruction, Value, Label> Semantics() {
  using Own = const Ref<Instruction>&;
  return {.jump = [](const Ref<Label>& to) { return Make<Jump>(to); },
          .copy = [](const V& to, const V& from) { return Make<Copy>(to, from); },
          .constant = [](const V& to, const Any& value) { return Make<Const>(to, value.cast<std::int64_t>()); },
          .undefined = [](const V& to) { return Make<Const>(to, 0); },
          .fold = [](Own one, std::span<const Any> in) -> Any {
            if (const auto* constant = one.as<Const>()) return constant->value;
            if (in.size() != 2 || !in[0].defined() || !in[1].defined()) return {};
            const auto a = in[0].cast<std::int64_t>(), b = in[1].cast<std::int64_t>();
            if (const auto* arith = one.as<Arith>()) return Compute(arith->kind, a, b);
            return b != 0 ? Any(Array<std::int64_t>{Divide(a, b)[0], Divide(a, b)[1]}) : Any();
          },
          .taken =
              [](Own one, std::span<const Any> in) {
                return in[0].defined() ? std::optional(Choice(*one.as<Switch>(), in[0].cast<std::int64_t>()))
                                       : std::nullopt;
              },
          .is_copy = [](Own one) { return one.as<Copy>() != nullptr; },
          .commutes = [](Own one) { return one.as<Arith>() != nullptr && one.as<Arith>()->kind % 2 == 0; },
          .is_loop = [](Own one) { return one.as<For>() != nullptr; },
          .call =
              [](Own one) {
                const auto* call = one.as<Call>();
                return call ? std::optional(CallSite{call->callee, {call->arguments.begin(), call->arguments.end()}})
                            : std::nullopt;
              },
          .returned =
              [](Own one) {
                const auto* own = one.as<Return>();
                return own ? std::optional(std::vector<ObjectRef>(own->values.begin(), own->values.end()))
                           : std::nullopt;
              }};
}

/// What a run stores and then returns. A variable that has not been assigned is 0.
struct Trace {
  enum End : std::uint8_t { kReturns, kFails, kRunsOn };

  std::vector<std::int64_t> output{};
  End end = kReturns;

  [[nodiscard]] bool Agrees(const Trace& other) const {
    const auto common = static_cast<std::ptrdiff_t>(std::min(output.size(), other.output.size()));
    if (end != kRunsOn && other.end != kRunsOn) return end == other.end && output == other.output;
    return std::equal(output.begin(), output.begin() + common, other.output.begin());
  }
};

class Interpreter {
 public:
  using Numbers = std::vector<std::int64_t>;

  /// Runs the last function.
  static Trace Run(const Module& module, const Numbers& arguments) {
    Interpreter self(module);
    try {
      for (const std::int64_t result : self.Invoke(*module.functions.back(), arguments))
        self.trace_.output.push_back(result);
    } catch (const Stop& stop) {
      self.trace_.end = stop.end;
    }
    return self.trace_;
  }

 private:
  struct Stop {
    Trace::End end;
  };

  explicit Interpreter(const Module& module) : module_(module) {}

  std::int64_t& At(const V& value) { return values_[value.get()]; }
  Numbers Read(const auto& values) {
    Numbers numbers;
    for (const V& value : values) numbers.push_back(At(value));
    return numbers;
  }
  void Write(const auto& values, const Numbers& numbers) {
    for (std::size_t i = 0; i < values.size(); ++i) At(values[i]) = numbers.at(i);
  }
  void Spend(int amount) {
    fuel_ -= amount;
    if (fuel_ < 0) throw Stop{Trace::kRunsOn};
  }

  Numbers Invoke(const Function& function, const Numbers& arguments) {
    Spend(40);
    auto outer = std::exchange(values_, {});
    Write(function.parameters, arguments);
    Numbers results = Follow(function.blocks);
    values_ = std::move(outer);
    return results;
  }

  Numbers Follow(const Blocks& blocks) {
    for (Ref<Block> block = blocks[0];;) {
      Spend(1);
      for (const Ref<Op>& op : block->body) Do(op);
      if (const auto* own = block->last.as<Return>()) return Read(own->values);
      if (const auto* own = block->last.as<Leave>()) return {At(own->value)};
      const auto* choice = block->last.as<Switch>();
      const Ref<Edge> edge = choice != nullptr ? choice->edges[Choice(*choice, At(choice->test))] : nullptr;
      const Numbers arguments = edge ? Read(edge->arguments) : Read(block->last.as<Jump>()->arguments);
      const Ref<Label> to = edge ? edge->to : block->last.as<Jump>()->to;
      block = *std::ranges::find(blocks, to, [](const Ref<Block>& one) { return one->label; });
      Write(block->parameters, arguments);
    }
  }

  void Do(const Ref<Op>& op) {
    if (const auto* own = op.as<Const>()) At(own->result) = own->value;
    if (const auto* own = op.as<Copy>()) At(own->result) = At(own->source);
    if (const auto* own = op.as<Arith>()) At(own->result) = Compute(own->kind, At(own->a), At(own->b));
    if (const auto* own = op.as<Load>()) At(own->result) = memory_;
    if (const auto* own = op.as<Store>()) trace_.output.push_back(memory_ = At(own->value));
    if (const auto* own = op.as<DivMod>()) {
      if (At(own->b) == 0) throw Stop{Trace::kFails};
      const auto [quotient, remainder] = Divide(At(own->a), At(own->b));
      At(own->quotient) = quotient;
      At(own->remainder) = remainder;
    }
    if (const auto* own = op.as<Call>()) {
      const auto callee = std::ranges::find(module_.functions, own->callee, [](const auto& one) { return one->name; });
      Write(own->results, Invoke(**callee, Read(own->arguments)));
    }
    if (const auto* own = op.as<Scope>()) {
      const std::int64_t result = Follow(own->blocks)[0];
      At(own->result) = result;
    }
    if (const auto* own = op.as<For>()) {
      At(own->carried) = At(own->first);
      for (std::int64_t left = At(own->count) & 3; left != 0; --left) {
        for (const Ref<Op>& inner : own->body) Do(inner);
        At(own->carried) = At(own->body.back().as<Yield>()->value);
      }
      At(own->result) = At(own->carried);
    }
  }

  const Module& module_;
  std::unordered_map<const Object*, std::int64_t> values_;
  std::int64_t memory_ = 0;
  int fuel_ = 600;
  Trace trace_;
};

/// Functions of two parameters and two results, over variables that are assigned at will. Their graphs may be
/// irreducible, and have blocks that are not reached.
class RandomModule {
 public:
  explicit RandomModule(std::uint32_t seed) : random_(seed) {}

  Ref<Module> Draw() {
    for (std::size_t count = 1 + Below(3); names_.size() < count;)
      names_.push_back(Make<Name>(StrCat('f', names_.size())));
    Module module;
    for (const Ref<Name>& name : names_) {
      const std::vector parameters{New(), New()};
      module.functions.push_back(Make<Function>(name, parameters, Graph(parameters, 0)));
      ++done_;
    }
    return Make(std::move(module));
  }

 private:
  std::size_t Below(std::size_t count) { return random_() % count; }
  V New() { return Make<Value>(StrCat('v', count_++)); }
  V Of(const std::vector<V>& values) { return values[Below(values.size())]; }

  Ref<Op> Step(const V& to, const std::vector<V>& seen, int depth) {
    const V a = Of(seen), b = Of(seen);
    const std::size_t kind = Below(32);
    if (kind < 7) return Make<Const>(to, static_cast<std::int64_t>(1 + Below(3)));
    if (kind < 11) return Make<Copy>(to, a);
    if (kind < 13) return Make<Load>(to);
    if (kind == 13) return Make<DivMod>(New(), to, a, b);
    if (kind == 14 && (done_ != 0 || Below(4) == 0))
      return Make(
          Call{{New(), to}, names_[Below(Below(4) == 0 ? names_.size() : std::max<std::size_t>(done_, 1))], {a, b}});
    if (kind == 15 && depth < 2) return Make<Scope>(to, Graph(seen, depth + 1));
    if (kind != 16 || depth == 2) return Make<Arith>(to, static_cast<Arith::Kind>(Below(4)), a, b);
    For loop{to, a, b, New()};
    std::vector<V> inside = seen;
    inside.push_back(loop.carried);
    for (std::size_t left = Below(5); left != 0; --left) {
      const V result = New();
      loop.body.push_back(Step(result, inside, depth + 1));
      inside.push_back(result);
    }
    loop.body.emplace_back(Make<Yield>(inside.back()));
    return Make(std::move(loop));
  }

  /// Only the outermost leaves variables unassigned, since an inner one would keep them from its last run.
  Blocks Graph(const std::vector<V>& outer, int depth) {
    const std::vector own{New(), New(), New(), New()};
    std::vector<V> seen = own;
    seen.insert(seen.end(), {Of(outer), Of(outer)});
    std::vector<Block> blocks(2 + Below(depth == 0 ? 9 : 3));
    for (Block& block : blocks) block.label = Make<Label>(StrCat('b', count_++));
    for (const V& variable : own) {
      const bool is_assigned = depth != 0 || Below(4) != 0;
      blocks[is_assigned ? 0 : blocks.size() - 1].body.push_back(Below(2) == 0 ? Ref<Op>(Make<Const>(variable, 2))
                                                                               : Make<Copy>(variable, Of(outer)));
    }
    Blocks made;
    for (Block& block : blocks) {
      for (std::size_t left = Below(6); left != 0; --left)
        block.body.push_back(Below(5) == 0 ? Make<Store>(Of(seen)) : Step(Of(own), seen, depth));
      const std::size_t later = blocks.size() - made.size() - 1;
      const auto target = [&] {
        return blocks[Below(3) == 0 ? 1 + Below(blocks.size() - 1)
                                    : made.size() + 1 + Below(std::min<std::size_t>(later, 3))]
            .label;
      };
      if (later == 0 || Below(12) == 0) {
        block.last = depth == 0 ? Ref<Terminator>(Make(Return{{Of(seen), Of(seen)}})) : Make<Leave>(Of(seen));
      } else if (Below(3) == 0) {
        block.last = Make<Jump>(target());
      } else {
        Switch choice{Of(seen), {}};
        for (std::size_t left = Below(4) == 0 ? 3 : 2; left != 0; --left) choice.edges.push_back(Make<Edge>(target()));
        block.last = Make(std::move(choice));
      }
      made.push_back(Make(block));
    }
    return made;
  }

  std::mt19937 random_;
  std::vector<Ref<Name>> names_;
  std::size_t done_ = 0;
  std::size_t count_ = 0;
};

/// With its line breaks and indentation as single spaces.
inline std::string OnOneLine(const ObjectRef& node) {
  std::string line;
  for (const char c : ToText(node, node->GetTypeInfo())) {
    if (c != '\n' && c != ' ') line += c;
    if ((c == '\n' || c == ' ') && !line.ends_with(' ')) line += ' ';
  }
  return line;
}

}  // namespace test::regions
