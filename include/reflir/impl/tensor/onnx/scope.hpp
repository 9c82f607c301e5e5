// The names that a graph defines and reads, and the order in which its nodes can be made.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <reflir/impl/tensor/onnx/proto.hpp>
#include <reflir/ir/expr.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail::onnx_import {

inline constexpr std::size_t kNone = SIZE_MAX;

/// "node 'conv1' (Conv)", or by its first output if it has no name.
inline std::string DescribeNode(const Graph& graph, const GraphNode& node) {
  const auto outputs = graph.OutputsOf(node);
  const std::string op = Printable(node.op_type.substr(0, 200));
  if (!node.name.empty()) return StrCat("node ", Quoted(node.name), " (", op, ')');
  return outputs.empty() ? StrCat("node ", &node - graph.nodes.data(), " (", op, ')')
                         : StrCat("the ", op, " node that writes ", Quoted(outputs[0]));
}

/// A Function under construction: the calls and constants made in it, and whether it reads each. An inlined function
/// has its own Scope, but shares its caller's Frame.
struct Frame {
  std::vector<Expr> made;
  std::vector<bool> used;

  [[nodiscard]] Array<Expr> Unused() const {
    Array<Expr> unused;
    for (std::size_t i = 0; i < made.size(); ++i) {
      if (!used[i]) unused.push_back(made[i]);
    }
    return unused;
  }
};

struct Value {
  /// Null for an input that the caller of a local function left out.
  Expr expr{};
  /// The value's name in the module, which is unique.
  String name{};
  /// The Frame in which the call or constant was made, and its index there. The Frame is null for a parameter.
  const Frame* frame = nullptr;
  std::size_t position = 0;
};

/// The symbol table of one graph, or of one call of a local function.
class Scope {
 public:
  struct Slot {
    std::string_view name;
    /// The node that writes it, or kNone for an input or an initializer.
    std::size_t node = kNone;
    Value value{};
  };
  /// An attribute, and the scope in which it was written.
  struct Bound {
    std::string_view name;
    const Attribute* attribute;
    Scope* origin;
  };

  const Graph& graph;
  Frame& frame;
  const Opsets& opsets;
  /// The scope whose names are visible here.
  Scope* parent = nullptr;
  /// Inside a local function, the attributes that references resolve to.
  const std::vector<Bound>* arguments = nullptr;
  /// The prefix for the names of a local function's values.
  std::string prefix;
  /// The names that the caller has already chosen for a local function's outputs.
  std::unordered_map<std::string_view, String> chosen_names;
  /// By name, the encoded types that the graph, or the caller of a local function, declares.
  std::unordered_map<std::string_view, std::string_view> declared;

  /// Lists every name that the graph defines, as yet without values.
  Scope(const Graph& own, Frame& host, const Opsets& imports) : graph(own), frame(host), opsets(imports) {
    std::size_t count = graph.inputs.size() + graph.initializers.size();
    for (const GraphNode& node : graph.nodes) count += node.num_outputs;
    if (count >= UINT32_MAX) throw ValueError("the graph has too many values");
    slots_.reserve(count);
    if (frame.made.empty()) frame.made.reserve(count);
    table_.resize(std::bit_ceil(2 * count + 1));
    for (const ValueInfo& input : graph.inputs) {
      if (!Add(input.name, kNone)) throw ValueError("the input ", Quoted(input.name), " is defined twice");
    }
    for (const Graph::Initializer& initializer : graph.initializers) Add(initializer.name, kNone);
    named_.resize(graph.names.size());
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      const GraphNode& node = graph.nodes[i];
      for (std::size_t k = node.first_name + node.num_inputs, end = k + node.num_outputs; k < end; ++k) {
        if (graph.names[k].empty()) continue;
        if (!Add(graph.names[k], i))
          throw ValueError(DescribeNode(graph, node), ": the name ", Quoted(graph.names[k]), " is defined twice");
        named_[k] = &slots_.back();
      }
    }
  }

  /// Null unless this graph itself defines the name.
  [[nodiscard]] Slot* Find(std::string_view name) {
    const std::uint32_t position = EntryOf(name).position;
    return position != 0 ? &slots_[position - 1] : nullptr;
  }

  /// Finds a value in this graph or an enclosing one. Throws if none defines the name.
  [[nodiscard]] const Value& Lookup(std::string_view name) {
    for (Scope* scope = this; scope != nullptr; scope = scope->parent) {
      if (const Slot* slot = scope->Find(name)) return slot->value;
    }
    throw ValueError("the name ", Quoted(name), " is not defined by any input, initializer or node");
  }

  /// Returns an input of the node, whose `expr` is null if it is omitted. Order must have been called first.
  [[nodiscard]] const Value& Input(const GraphNode& node, std::size_t index) {
    if (const Slot* slot = named_[node.first_name + index]) return slot->value;
    const std::string_view name = graph.InputsOf(node)[index];
    return name.empty() ? omitted_ : Lookup(name);
  }
  /// Null for an omitted output.
  [[nodiscard]] Slot* Output(const GraphNode& node, std::size_t index) const {
    return index < node.num_outputs ? named_[node.first_name + node.num_inputs + index] : nullptr;
  }

  /// Returns the value's expression, and records that this scope's Function reads it.
  Expr Use(const Value& value) {
    if (value.frame == &frame) frame.used[value.position] = true;
    return value.expr;
  }

  /// The encoded type that the graph declares for a value, which is empty if there is none.
  std::string_view Declared(std::string_view name) {
    if (!std::exchange(indexed_declarations_, true)) {
      for (const auto* infos : {&graph.outputs, &graph.value_infos}) {
        for (const ValueInfo& info : *infos) {
          if (!info.type.empty()) declared.emplace(info.name, info.type);
        }
      }
    }
    const auto found = declared.find(name);
    return found != declared.end() ? found->second : std::string_view();
  }

  /// Sorts the nodes topologically by depth-first search, and keeps the file's order if that is valid. It also resolves
  /// each node's inputs to slots. Throws on a cycle.
  std::vector<const GraphNode*> Order() {
    enum class State : std::uint8_t { kNew, kOpen, kDone };
    std::vector<State> states(graph.nodes.size(), State::kNew);
    std::vector<const GraphNode*> order;
    order.reserve(graph.nodes.size());
    std::vector<std::pair<std::size_t, bool>> stack;
    for (std::size_t root = 0; root < graph.nodes.size(); ++root) {
      for (stack.emplace_back(root, false); !stack.empty();) {
        const std::size_t index = stack.back().first;
        const GraphNode& node = graph.nodes[index];
        if (std::exchange(stack.back().second, true) || states[index] == State::kDone) {
          if (std::exchange(states[index], State::kDone) != State::kDone) order.push_back(&node);
          stack.pop_back();
          continue;
        }
        states[index] = State::kOpen;
        const auto wait_for = [&](const Slot* slot) {
          if (slot == nullptr || slot->node == kNone || states[slot->node] == State::kDone) return;
          if (states[slot->node] == State::kOpen) {
            throw ValueError(DescribeNode(graph, node), " is part of a cycle: its input ", Quoted(slot->name),
                             " depends on it");
          }
          stack.emplace_back(slot->node, false);
        };
        for (std::size_t k = node.first_name; k < node.first_name + node.num_inputs; ++k) {
          wait_for(named_[k] = graph.names[k].empty() ? nullptr : Find(graph.names[k]));
        }
        for (const std::string_view name : Captures(graph, node)) wait_for(Find(name));
      }
    }
    return order;
  }

 private:
  /// The names that a node's subgraphs read from outside themselves.
  static std::vector<std::string_view> Captures(const Graph& owner, const GraphNode& node) {
    std::vector<std::string_view> captures;
    for (const Attribute& attribute : owner.AttributesOf(node)) {
      for (const Graph& inner : attribute.graphs) {
        std::unordered_set<std::string_view> known{""};
        for (const ValueInfo& input : inner.inputs) known.insert(input.name);
        for (const Graph::Initializer& initializer : inner.initializers) known.insert(initializer.name);
        for (const GraphNode& step : inner.nodes)
          known.insert(inner.OutputsOf(step).begin(), inner.OutputsOf(step).end());
        const auto read = [&](std::string_view name) {
          if (known.insert(name).second) captures.push_back(name);
        };
        for (const GraphNode& step : inner.nodes) {
          for (const std::string_view name : inner.InputsOf(step)) read(name);
          for (const std::string_view name : Captures(inner, step)) read(name);
        }
        for (const ValueInfo& output : inner.outputs) read(output.name);
      }
    }
    return captures;
  }

  /// An entry of `table_`, a hash table with linear probing that is never more than half full.
  struct Entry {
    std::uint32_t hash = 0;
    std::uint32_t position = 0;  ///< The index in slots_ plus one, or 0 if the entry is empty.
  };

  /// The entry that holds the name, or the empty one where it belongs.
  Entry& EntryOf(std::string_view name) {
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
    for (std::size_t i = hash;; ++i) {
      Entry& entry = table_[i & (table_.size() - 1)];
      if (entry.position == 0) entry.hash = hash;
      if (entry.position == 0 || (entry.hash == hash && slots_[entry.position - 1].name == name)) return entry;
    }
  }

  bool Add(std::string_view name, std::size_t node) {
    if (name.empty()) throw ValueError("an input or an initializer has no name");
    Entry& entry = EntryOf(name);
    if (entry.position != 0) return false;
    slots_.push_back({name, node});
    entry.position = static_cast<std::uint32_t>(slots_.size());
    return true;
  }

  std::vector<Slot> slots_;  ///< Never reallocated.
  std::vector<Entry> table_;
  std::vector<Slot*> named_;  ///< For each of Graph::names, its slot if it is in this scope.
  Value omitted_;
  bool indexed_declarations_ = false;
};

/// Keeps the names of values unique in the whole model. The main graph's own are taken from the start.
class Names {
 public:
  explicit Names(Scope& main) : main_(&main) {}

  /// Takes and returns the first free name among `wanted`, "wanted@1", "wanted@2" and so on.
  String Unique(const std::string& wanted) {
    std::string name = wanted;
    Given entry;
    while (main_->Find(name) != nullptr || taken_.contains(name)) {
      if (entry.suffix == nullptr) entry.old_suffix = *(entry.suffix = &suffixes_[wanted]);
      name = StrCat(wanted, '@', ++*entry.suffix);
    }
    entry.name = name;
    taken_.insert(entry.name);
    log_.push_back(entry);
    return entry.name;
  }

  /// The name in the module of a value that `scope` defines.
  String Of(const Scope& scope, std::string_view name) {
    if (&scope == main_) return name;
    const auto chosen = scope.chosen_names.find(name);
    return chosen != scope.chosen_names.end() ? chosen->second : Unique(StrCat(scope.prefix, name));
  }

  [[nodiscard]] std::size_t Mark() const { return log_.size(); }
  /// Frees the names given since the mark, so that a graph that is made again gets the same ones.
  void Rewind(std::size_t mark) {
    for (; log_.size() > mark; log_.pop_back()) {
      taken_.erase(log_.back().name);
      if (log_.back().suffix != nullptr) *log_.back().suffix = log_.back().old_suffix;
    }
  }

 private:
  struct Given {
    String name;
    std::size_t* suffix = nullptr;
    std::size_t old_suffix = 0;
  };

  Scope* main_;
  std::vector<Given> log_;
  std::unordered_set<std::string_view> taken_;  ///< Views of log_.
  std::unordered_map<std::string, std::size_t> suffixes_;
};

}  // namespace reflir::detail::onnx_import
