// Hashing which free variables stand where, for every subterm at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/arithmetic.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/structure/scoped_walk.hpp>
#include <reflir/impl/structure/stack.hpp>
#include <utility>

namespace reflir::detail {

/// A number modulo the prime 2^61 - 1, so that it can be divided by.
struct Residue {
  static constexpr std::uint64_t kPrime = (std::uint64_t{1} << 61) - 1;
  std::uint64_t value = 0;

  static Residue Of(std::uint64_t bits) { return {bits % kPrime}; }
  friend Residue operator+(Residue a, Residue b) { return Of(a.value + b.value); }
  friend Residue operator-(Residue a, Residue b) { return Of(a.value + kPrime - b.value); }
  friend Residue operator*(Residue a, Residue b) {
    const WideProduct product = MultiplyWide(a.value, b.value);
    return Of((product.high << 3 | product.low >> 61) + (product.low & kPrime));
  }
  [[nodiscard]] Residue Inverse() const {
    Residue result{1};
    for (int bit = 60; bit >= 0; --bit) result = bit == 1 ? result * result : result * result * *this;
    return result;
  }
};

/// A term's value is a sum over the paths to its free variables: the variable's address times a factor for the
/// position of each edge on the path. So it is the same for terms that are equal, whatever they share, and a vertex's
/// value follows from its edges' except that a binder has to take out its own variables' part. All paths to those lead
/// through the binder, so that part is their weight from the root over the binder's own weight.
REFLIR_LAZY
class VariableHashes {
 public:
  /// Of the free variables.
  static std::uint64_t Of(const Object* root) { return VariableHashes().Compute(root, false).value.value; }

  /// Of the bound variables too: a binder adds the weights of its variables, over its own. Nothing if binders shadow
  /// each other too often; see Define. It remembers the values of the vertices under the root, which must outlive this.
  std::optional<std::uint64_t> Exact(const Object* root) {
    if (const std::uint64_t* known = known_.Find(root)) return *known;
    const Vertex& top = Compute(root, true);
    return remembers_ ? std::optional(known_[root] = HashMix(top.value.value, top.bound_positions.value))
                      : std::nullopt;
  }

  // The walk makes a vertex for each visit. Vertex 0 stands for all that have no variable under them.
  using Value = std::uint32_t;
  using VisitState = std::uint32_t;
  static constexpr bool kCompared = true;

  VisitState Enter(const Object* node, const VisitState* /*parent*/) {
    distinct_ += met_.Add(node) ? 1 : 0;
    return Add({});
  }
  Value Free(const Object* variable, const VisitState* /*parent*/) { return Add({.value = Address(variable)}); }
  static void Repeat(const Object* /*variable*/, const VisitState* /*parent*/) {}

  /// Binders that shadow each other can make the visits of what they share grow exponentially. Taking such bindings
  /// for one ends that, and spoils every value but the root's.
  Value Define(const Object* variable, VisitState state, LeanSpan<Value> /*edges*/, const VisitState* owner,
               const Value* hidden) {
    const bool too_many = vertices_.size() > 16 * distinct_;
    if (too_many && owner != nullptr && hidden != nullptr && vertices_[*hidden].owner != 0) {
      remembers_ = false;
      return *hidden;
    }
    vertices_[state] = Vertex{.owner = owner != nullptr ? *owner : 0, .value = Address(variable)};
    return state;
  }

  Value Leave(const Object* node, VisitState state, LeanSpan<Value> edges, ScopeOp role) {
    if (AllOf(edges, [](Value edge) { return edge == 0; })) return 0;
    // Factors commute, so each level needs its own. A map's entries have no order.
    std::uint32_t& height = vertices_[state].height;
    for (const Value edge : edges) height = std::max(height, vertices_[edge].height + 1);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const std::uint64_t factor = HashMix(HashMix(1, height), BuiltinOf(node) == Builtin::kMap ? 0 : i);
      if (edges[i] != 0) edges_.push_back({state, edges[i], Residue::Of(factor)});
    }
    // As a root it would hand up what it keeps here.
    if (role != ScopeOp::kUse || !HasOuterDefinitions(node)) vertices_[state].node = node;
    return state;
  }

 private:
  struct Vertex {
    const Object* node = nullptr;
    VisitState owner = 0;  ///< Of a bound variable.
    std::uint32_t height = 0;
    Residue value{};
    Residue weight{};
    Residue bound{};            ///< The part of the root's value that its variables make up.
    Residue bound_positions{};  ///< Where the variables that are bound under it stand.
    Residue inverse{};          ///< Of its weight, if it is a binder.
  };
  struct Edge {
    std::uint32_t from;
    std::uint32_t to;
    Residue factor;
  };

  static Residue Address(const Object* variable) { return Residue::Of(HashAddress(variable)); }

  std::uint32_t Add(const Vertex& vertex) {
    vertices_.push_back(vertex);
    return static_cast<std::uint32_t>(vertices_.size() - 1);
  }

  const Vertex& Compute(const Object* root, bool remember) {
    vertices_.assign(1, {});
    edges_.clear();
    met_ = {};
    distinct_ = 0;
    remembers_ = remember;
    ScopedWalk<VariableHashes> walk(*this);
    const Value top = walk.Run(root);
    for (Owned& temporary : walk.temporaries()) temporaries_.push_back(std::move(temporary));

    // The edges out of a vertex come after all the edges below it.
    vertices_[top].weight = {1};
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
      vertices_[edge->to].weight = vertices_[edge->to].weight + vertices_[edge->from].weight * edge->factor;
    }
    for (const Vertex& variable : vertices_) {
      Residue& bound = vertices_[variable.owner].bound;
      if (variable.owner != 0) bound = bound + variable.weight * variable.value;
    }
    for (Vertex& vertex : vertices_) {
      if (vertex.bound.value == 0) continue;
      vertex.inverse = vertex.weight.Inverse();
      vertex.value = Residue{} - vertex.bound * vertex.inverse;
    }
    for (const Vertex& variable : vertices_) {
      Vertex& binder = vertices_[variable.owner];
      if (variable.owner == 0 || variable.weight.value == 0) continue;
      binder.bound_positions =
          binder.bound_positions + Residue::Of(HashMix(2, (variable.weight * binder.inverse).value));
    }
    for (const Edge& edge : edges_) {
      Vertex& from = vertices_[edge.from];
      from.value = from.value + vertices_[edge.to].value * edge.factor;
      from.bound_positions = from.bound_positions + vertices_[edge.to].bound_positions * edge.factor;
    }
    for (const Vertex& vertex : vertices_) {
      if (remembers_ && vertex.node != nullptr && vertex.weight.value != 0) {
        known_[vertex.node] = HashMix(vertex.value.value, vertex.bound_positions.value);
      }
    }
    return vertices_[top];
  }

  Stack<Vertex> vertices_;
  Stack<Edge> edges_;
  AddressSet<Late> met_;
  std::size_t distinct_ = 0;
  bool remembers_ = false;
  Lazily<PointerMap<std::uint64_t>, Late> known_;
  Temporaries temporaries_;
};

}  // namespace reflir::detail
