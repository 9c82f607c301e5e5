// Comparing the terms of a repeated capture, as in `?x - ?x`, throughout one run of the rewriter.
#pragma once

#include <cstddef>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/rules/matcher.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/intern_table.hpp>

namespace reflir::detail {

/// Most pairs are small or differ near their roots, and are decided by a breadth-first look at a few vertices.
/// Comparing each of the other pairs afresh would be quadratic, since the terms lie inside each other. So those terms
/// are hash-consed in an InternTable, which looks at each subterm only once, and their representatives are compared.
REFLIR_LAZY
class RememberedEquality : public TermEquality {
 public:
  RememberedEquality() : TermEquality{&Compare} {}

 private:
  static bool Compare(TermEquality& self, const Object* a, const Object* b) {
    return static_cast<RememberedEquality&>(self).Equal(a, b);
  }

  bool Equal(const Object* a, const Object* b) {
    constexpr std::size_t kMostDirectPairs = 32;
    ChildList left;
    ChildList right;
    left.nodes.push_back(a);
    right.nodes.push_back(b);
    for (std::size_t i = 0, compared = 0; i < left.nodes.size(); ++i) {
      const Object* x = left.nodes[i];
      const Object* y = right.nodes[i];
      if (x == y) continue;
      if (x->GetTypeInfo().hash() != y->GetTypeInfo().hash()) return false;
      // The entries of equal maps may come in any order.
      if (++compared == kMostDirectPairs || BuiltinOf(x) == Builtin::kMap) return Interned(a) == Interned(b);
      if (LocalHash<Late>::Of(x, left) != LocalHash<Late>::Of(y, right)) return false;
      if (left.nodes.size() != right.nodes.size()) return false;
    }
    return EqualNodes(a, b);
  }

  REFLIR_NOINLINE ObjectRef Interned(const Object* term) {
    if (table_ == nullptr) table_ = Box(new InternTable<Late>(InternTable<Late>::kToCompare));
    return table_->Run(Share(term));
  }

  Box<InternTable<Late>> table_;
};

}  // namespace reflir::detail
