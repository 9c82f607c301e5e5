// reflir's generic algorithms and file formats on a large graph.
#include <bit>
#include <reflir/reflir.hpp>

#include "harness.hpp"

namespace bench {
namespace {

struct Term {
  REFLIR_DECLARE_NODE(Term, "bench.Term", reflir::Object);
};
struct Number {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Number, "bench.Number", Term);
};
struct Sum {
  reflir::Ref<Term> lhs, rhs;
  REFLIR_DECLARE_NODE(Sum, "bench.Sum", Term);
};
REFLIR_REGISTER_NODE(Number);
REFLIR_REGISTER_NODE(Sum);

struct Side {
  using Node = reflir::Ref<Term>;

  static Node Num(std::int64_t value) { return reflir::Make<Number>(value); }
  static Node Add(Node lhs, Node rhs) { return reflir::Make<Sum>(std::move(lhs), std::move(rhs)); }
  static const void* LeftmostLeaf(Node node) {
    while (const auto* sum = node.as<Sum>()) node = sum->lhs;
    return node.get();
  }

  static std::uint64_t Hash(const Node& node) { return reflir::StructuralHash(node); }
  static bool Equal(const Node& a, const Node& b) { return reflir::StructuralEqual(a, b); }
  static bool EqualByRecursion(const Node& a, const Node& b) {
    if (a == b) return true;
    if (const auto* sum = a.as<Sum>()) {
      const auto* other = b.as<Sum>();
      return other != nullptr && EqualByRecursion(sum->lhs, other->lhs) && EqualByRecursion(sum->rhs, other->rhs);
    }
    const auto* number = a.as<Number>();
    const auto* other = b.as<Number>();
    return number != nullptr && other != nullptr && number->value == other->value;
  }
  static std::uint64_t HashByRecursion(const Node& node) {
    constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
    const auto* sum = node.as<Sum>();
    if (sum == nullptr) return static_cast<std::uint64_t>(node.as<Number>()->value) * kOdd;
    const std::uint64_t left = HashByRecursion(sum->lhs);
    return (std::rotl(left, 5) ^ HashByRecursion(sum->rhs)) * kOdd;
  }
  static Node Copy(const Node& node) { return reflir::DeepCopy(node); }
  static std::string SaveJson(const Node& node) { return reflir::SaveJSON(node); }
  static Node LoadJson(const std::string& text) { return reflir::Downcast<Term>(reflir::LoadJSON(text)); }
  static std::string SaveBinary(const Node& node) { return reflir::SaveBinary(node); }
  static Node LoadBinary(const std::string& bytes) { return reflir::Downcast<Term>(reflir::LoadBinary(bytes)); }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::Main<bench::Side>(argc, argv); }
