// Hashing which variables appear where in a term, for every subterm at once.
#pragma once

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

/// An integer modulo the prime 2^61 - 1. These form a field, so that division is possible.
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
  /// Raises the number to the power kPrime - 2, which is its inverse by Fermat's little theorem.
  [[nodiscard]] Residue Inverse() const {
    Residue result{1};
    for (int bit = 60; bit >= 0; --bit) result = bit == 1 ? result * result : result * result * *this;
    return result;
  }
};

/// A ScopedWalk policy that computes a polynomial hash, which does not depend on sharing or on the choice of bound
/// variables.
///
/// Each edge has a pseudo-random factor, which depends on its index and on the height of its parent. The value of a
/// term is a sum over all paths to its free variables: the hash of the variable's address, times the factors on the
/// path. The weight of a vertex is the same sum of products over the paths from the root to that vertex.
///
/// A vertex's value follows from its children's, except that a binder has to subtract the share of its own variables.
/// All paths to those variables lead through the binder, so their share is their weight times their hash, divided by
/// the binder's weight. Take `fn x => x + y`, with the factors `d` and `b` for the definition and the body, `l` and `r`
/// for the operands, and the hashes X and Y:
///
///     Vertex     Weight     Value
///     x          d + b l    X
///     y          b r        Y
///     x + y      b          l X + r Y
///     fn         1          d X + b (l X + r Y) - (d + b l) X  =  b r Y
///
/// The walk only records the vertices and edges. Compute then finds the weights top-down and the values bottom-up.
REFLIR_LAZY
class VariableHashes {
 public:
  /// Returns a hash of where the root's free variables appear.
  static std::uint64_t Of(const Object* root) { return VariableHashes().Compute(root, false).value.value; }

  /// Returns a hash of where both the free and the bound variables appear. For the bound ones, each binder adds a hash
  /// of each variable's weight divided by its own. Returns nothing if binders shadow each other too often; see Define.
  /// The hashes of all subterms are memoised, so the root must outlive this object.
  std::optional<std::uint64_t> Exact(const Object* root) {
    if (const std::uint64_t* known = known_.Find(root)) return *known;
    const Vertex& top = Compute(root, true);
    return remembers_ ? std::optional(known_[root] = HashMix(top.value.value, top.bound_positions.value))
                      : std::nullopt;
  }

  // The policy for ScopedWalk. Each visit adds an item to `vertices_`, and both types are indices into that. Item 0
  // stands for every term that contains no variable.
  using Value = std::uint32_t;
  using VisitState = std::uint32_t;
  static constexpr bool kCompared = true;

  VisitState Enter(const Object* node, const VisitState* /*parent*/) {
    distinct_ += met_.Add(node) ? 1 : 0;
    return Add({});
  }
  Value Free(const Object* variable, const VisitState* /*parent*/) { return Add({.value = Address(variable)}); }
  static void Repeat(const Object* /*variable*/, const VisitState* /*parent*/) {}

  /// Binders that shadow each other can make the visits of the terms that they share grow exponentially. When there
  /// have been too many visits, a shadowing binding is merged with the one that it shadows. That ends the growth, but
  /// only the root's value is still right, so nothing may be memoised.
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
    // Multiplication commutes, so each height needs factors of its own. A map's entries have no order, and share one.
    std::uint32_t& height = vertices_[state].height;
    for (const Value edge : edges) height = Max(height, vertices_[edge].height + 1);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const std::uint64_t factor = HashMix(HashMix(1, height), BuiltinOf(node) == Builtin::kMap ? 0 : i);
      if (edges[i] != 0) edges_.push_back({state, edges[i], Residue::Of(factor)});
    }
    // A term whose definitions end here would hand them up if it were a root. Its hash would differ, so do not memoise
    // it.
    if (role != ScopeOp::kUse || !HasOuterDefinitions(node)) vertices_[state].node = node;
    return state;
  }

 private:
  struct Vertex {
    const Object* node = nullptr;  ///< Null if the hash is not to be memoised.
    VisitState owner = 0;          ///< For a bound variable, its binder.
    std::uint32_t height = 0;
    Residue value{};
    Residue weight{};
    Residue bound{};            ///< For a binder: the sum of weight times hash over its variables.
    Residue bound_positions{};  ///< A hash of where the variables appear that are bound in this term.
    Residue inverse{};          ///< For a binder, the inverse of its weight.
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

    // `edges_` is in post-order, so going through it backwards finishes each weight before it is used.
    vertices_[top].weight = {1};
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
      vertices_[edge->to].weight = vertices_[edge->to].weight + vertices_[edge->from].weight * edge->factor;
    }
    for (const Vertex& variable : vertices_) {
      Residue& bound = vertices_[variable.owner].bound;
      if (variable.owner != 0) bound = bound + variable.weight * variable.value;
    }
    // Start each binder at minus the share of its own variables. The loop over the edges below adds the rest.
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
  std::size_t distinct_ = 0;  ///< How many different vertices this walk has entered.
  bool remembers_ = false;
  Lazily<PointerMap<std::uint64_t>, Late> known_;
  Temporaries temporaries_;
};

}  // namespace reflir::detail
