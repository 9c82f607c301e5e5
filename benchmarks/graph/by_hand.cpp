// The same algorithms written for these two types alone: a kind, shared_ptr and recursion.
#include <memory>
#include <unordered_map>
#include <utility>

#include "harness.hpp"

namespace bench {
namespace {

struct Term {
  bool is_sum;
};
using Node = std::shared_ptr<const Term>;

struct Number : Term {
  explicit Number(std::int64_t value) : Term{false}, value(value) {}
  std::int64_t value;
};
struct Sum : Term {
  Sum(Node lhs, Node rhs) : Term{true}, lhs(std::move(lhs)), rhs(std::move(rhs)) {}
  Node lhs, rhs;
};

std::int64_t ValueOf(const Node& node) { return static_cast<const Number&>(*node).value; }
const Sum& AsSum(const Node& node) { return static_cast<const Sum&>(*node); }

std::uint64_t Mix(std::uint64_t seed, std::uint64_t value) {
  const std::uint64_t product = (seed ^ value) * 0x9E3779B97F4A7C15;
  return product ^ product >> 32;
}

/// For a tree, where no node is met twice.
struct Tree {
  static Node Num(std::int64_t value) { return std::make_shared<Number>(value); }
  static Node Add(Node lhs, Node rhs) { return std::make_shared<Sum>(std::move(lhs), std::move(rhs)); }
  static const void* LeftmostLeaf(const Node& node) {
    return node->is_sum ? LeftmostLeaf(AsSum(node).lhs) : node.get();
  }

  static std::uint64_t Hash(const Node& node) {
    if (!node->is_sum) return Mix(1, ValueOf(node));
    const std::uint64_t left = Mix(2, Hash(AsSum(node).lhs));
    return Mix(left, Hash(AsSum(node).rhs));
  }

  static bool Equal(const Node& a, const Node& b) {
    if (a == b) return true;
    if (a->is_sum != b->is_sum) return false;
    if (!a->is_sum) return ValueOf(a) == ValueOf(b);
    return Equal(AsSum(a).lhs, AsSum(b).lhs) && Equal(AsSum(a).rhs, AsSum(b).rhs);
  }

  static Node Copy(const Node& node) {
    if (!node->is_sum) return Num(ValueOf(node));
    Node lhs = Copy(AsSum(node).lhs);
    return Add(std::move(lhs), Copy(AsSum(node).rhs));
  }
};

/// With shared nodes, each algorithm remembers what it has seen.
struct Shared : Tree {
  template <class Value>
  using Memo = std::unordered_map<const Term*, Value>;

  static std::uint64_t Hash(const Node& node) {
    Memo<std::uint64_t> memo;
    return Hash(node, memo);
  }
  static std::uint64_t Hash(const Node& node, Memo<std::uint64_t>& memo) {
    if (!node->is_sum) return Tree::Hash(node);
    const auto [entry, fresh] = memo.try_emplace(node.get());
    std::uint64_t& hash = entry->second;
    if (!fresh) return hash;
    const std::uint64_t left = Mix(2, Hash(AsSum(node).lhs, memo));
    return hash = Mix(left, Hash(AsSum(node).rhs, memo));
  }

  static bool Equal(const Node& a, const Node& b) {
    Memo<const Term*> memo;
    return Equal(a, b, memo);
  }
  static bool Equal(const Node& a, const Node& b, Memo<const Term*>& memo) {
    if (a == b || !a->is_sum || !b->is_sum) return Tree::Equal(a, b);
    if (std::exchange(memo[a.get()], b.get()) == b.get()) return true;  // A difference would have ended the search.
    return Equal(AsSum(a).lhs, AsSum(b).lhs, memo) && Equal(AsSum(a).rhs, AsSum(b).rhs, memo);
  }

  static Node Copy(const Node& node) {
    Memo<Node> memo;
    return Copy(node, memo);
  }
  static Node Copy(const Node& node, Memo<Node>& memo) {
    Node& copy = memo[node.get()];
    if (copy != nullptr) return copy;
    if (!node->is_sum) return copy = Num(ValueOf(node));
    Node lhs = Copy(AsSum(node).lhs, memo);
    return copy = Add(std::move(lhs), Copy(AsSum(node).rhs, memo));
  }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::Main<bench::Tree, bench::Shared>(argc, argv); }
