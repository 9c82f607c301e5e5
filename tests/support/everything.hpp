// A node with every kind of field, and seeded random graphs of it.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <random>
#include <unordered_map>
#include <variant>

#include "support/nodes.hpp"

namespace test {

enum class Colour : std::uint8_t { kRed, kGreen, kBlue };

/// A user's own type, which holds a node out of reflection's sight.
class Wrapper {
 public:
  Wrapper() = default;
  explicit Wrapper(Ref<Term> term) : term_(std::move(term)) {}
  [[nodiscard]] const Ref<Term>& term() const { return term_; }

 private:
  Ref<Term> term_;
};

}  // namespace test

template <>
struct reflir::FieldTraits<test::Wrapper> {
  static Array<Ref<test::Term>> Encode(const test::Wrapper& wrapper) { return {wrapper.term()}; }
  static test::Wrapper Decode(const Array<Ref<test::Term>>& terms) { return test::Wrapper(terms[0]); }
};

namespace test {

struct Nested {
  std::int16_t number = 0;
  Ref<Term> term{};
  std::vector<Nested> children{};
};

struct Everything {
  bool flag = false;
  char letter = 0;
  std::int8_t i8 = 0;
  std::uint16_t u16 = 0;
  std::int32_t i32 = 0;
  std::int64_t i64 = 0;
  std::uint64_t u64 = 0;
  float f32 = 0;
  double f64 = 0;
  long double wide = 0;
  Colour colour = Colour::kRed;
  std::string text{};
  reflir::String shared_text{};
  reflir::DataType dtype{};
  Ref<Term> term{};
  reflir::NDArray tensor{};
  reflir::Any any{};
  reflir::Array<Ref<Term>> array{};
  reflir::Array<double> numbers{};
  reflir::Map<reflir::String, reflir::Any> map{};
  reflir::Map<Ref<Term>, std::int32_t> by_node{};
  std::vector<Ref<Term>> vector{};
  std::vector<bool> bits{};
  std::array<float, 2> pair{};
  std::optional<std::string> maybe{};
  std::optional<std::optional<Ref<Term>>> maybe_twice{};
  std::map<std::int32_t, Ref<Term>> ordered{};
  std::unordered_map<std::string, std::vector<Ref<Term>>> unordered{};
  std::variant<std::monostate, std::int32_t, std::int64_t, double, Ref<Term>, Nested> choice{};
  Nested nested{};
  Wrapper custom{};
  std::string comment{};
  static constexpr reflir::FieldNote kFieldNotes[] = {{"comment", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Everything, "test.Everything", Term);
};
REFLIR_REGISTER_NODE(Everything);

/// The same seed gives the same graph, made of other nodes. Graphs have no free variables.
class RandomGraph {
 public:
  explicit RandomGraph(std::uint32_t seed) : random_(seed) {}

  Ref<Everything> Build(int size) {
    for (int i = 0; i < size; ++i) {
      const Ref<Term> name = Make<Name>();
      const std::uint64_t kind = Below(4);
      pool_.push_back(kind == 0 ? Plus(Pick(), Pick())
                                : (kind == 1 ? Fn({name}, Plus(name, Pick())) : Ref<Term>(Make(Fields()))));
    }
    return Make(Fields());
  }

  Everything Fields() {
    Everything node{Below(2) == 0,        Bits<char>(), Bits<std::int8_t>(),  Bits<std::uint16_t>(),
                    Bits<std::int32_t>(), Integer(),    Bits<std::uint64_t>()};
    node.f32 = std::bit_cast<float>(Bits<std::uint32_t>());
    node.f64 = Float();
    node.wide = static_cast<long double>(Integer()) / 3;
    node.colour = static_cast<Colour>(Below(3));
    node.text = Text();
    node.shared_text = Text();
    node.dtype = reflir::DataType::Int(static_cast<int>(1 + Below(64)));
    node.term = Below(4) == 0 ? nullptr : Pick();
    node.tensor = Below(2) == 0 ? reflir::NDArray::FromValues<double>({2}, {Float(), Float()})
                                : reflir::NDArray::Scalar<reflir::String>(Text());
    node.any = Value(2);
    node.pair = {static_cast<float>(Below(9)), 0.1F};
    for (std::uint64_t i = Below(4); i > 0; --i) {
      node.array.push_back(Pick());
      node.numbers.push_back(Float());
      node.map.Set(Text(), Value(1));
      node.by_node.Set(N(static_cast<std::int64_t>(Below(2))), static_cast<std::int32_t>(Below(3)));
      node.vector.push_back(Pick());
      node.bits.push_back(Below(2) == 0);
      node.ordered.emplace(Bits<std::int32_t>(), N(Integer()));
      node.unordered[Text()].push_back(pool_.back());
    }
    if (Below(2) == 0) node.maybe = Text();
    if (Below(4) != 0) node.maybe_twice.emplace();
    if (node.maybe_twice && Below(3) != 0) node.maybe_twice->emplace(Below(2) == 0 ? nullptr : Pick());
    node.nested = {Bits<std::int16_t>(), Pick(), {Nested{1, Pick()}}};
    const auto small = static_cast<std::int32_t>(Below(2));
    const std::array<decltype(node.choice), 6> choices{std::monostate{}, small,  std::int64_t{small},
                                                       double(small),    Pick(), node.nested};
    node.choice = choices[Below(6)];
    node.custom = Wrapper(Pick());
    node.comment = Text();
    return node;
  }

 private:
  std::uint64_t Below(std::uint64_t limit) { return random_() % limit; }
  template <class T>
  T Bits() {
    return static_cast<T>(random_());
  }
  Ref<Term> Pick() { return pool_[Below(pool_.size())]; }

  std::int64_t Integer() {
    constexpr std::array<std::int64_t, 5> kEdges{0, -1, INT64_MIN, INT64_MAX, (1LL << 53) + 1};
    return Below(2) == 0 ? kEdges[Below(kEdges.size())] : Bits<std::int64_t>();
  }

  double Float() {
    using Limits = std::numeric_limits<double>;
    constexpr std::array<double, 9> kEdges{
        0.0, -0.0, 1.0, 1e22, 0.1 + 0.2, 5e-324, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
    return Below(2) == 0 ? kEdges[Below(kEdges.size())] : std::bit_cast<double>(Bits<std::uint64_t>());
  }

  std::string Text() {
    static const std::array<std::string, 9> kParts{"a",    "\"",   "\\", "\n", std::string(1, '\0'),
                                                   "\xFF", "中文", "😀", "{|}"};
    std::string text;
    for (std::uint64_t i = Below(4); i > 0; --i) text += kParts[Below(kParts.size())];
    return text;
  }

  reflir::Any Value(int depth) {
    switch (Below(depth == 0 ? 8 : 10)) {
      case 0: return {};
      case 1: return Below(2) == 0;
      case 2: return Integer();
      case 3: return Bits<std::uint64_t>();
      case 4: return Float();
      case 5: return Text();
      case 6: return reflir::DataType::Bool();
      case 7: return Pick();
      case 8: return reflir::Array<reflir::Any>(Below(3), Value(depth - 1));
      default: return reflir::Map<reflir::Any, reflir::Any>{{Float(), Value(depth - 1)}, {Text(), 1.0}};
    }
  }

  std::mt19937_64 random_;
  std::vector<Ref<Term>> pool_{N(0)};
};

}  // namespace test
