// A small language that the tests of the node system share.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <reflir/core/ndarray.hpp>
#include <reflir/reflect/attrs.hpp>
#include <string>
#include <vector>

namespace test {

using reflir::Make;
using reflir::Ref;

struct Term {
  REFLIR_DECLARE_NODE(Term, "test.Term", reflir::Object);
};

struct Num {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Num, "test.Num", Term);
};
REFLIR_REGISTER_NODE(Num);

struct Add {
  Ref<Term> lhs{};
  Ref<Term> rhs{};
  REFLIR_DECLARE_NODE(Add, "test.Add", Term);
};
REFLIR_REGISTER_NODE(Add);

struct Name {
  std::string hint{};
  std::int32_t sort = 0;
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr reflir::FieldNote kFieldNotes[] = {{"hint", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Name, "test.Name", Term);
};
REFLIR_REGISTER_NODE(Name);

/// The body comes first on purpose: a definition covers its whole node.
struct Lambda {
  Ref<Term> body{};
  std::vector<Ref<Term>> params{};
  static constexpr reflir::FieldNote kFieldNotes[] = {{"params", {.definition = true}}};
  REFLIR_DECLARE_NODE(Lambda, "test.Lambda", Term);
};
REFLIR_REGISTER_NODE(Lambda);

struct Box {
  reflir::Any value{};
  REFLIR_DECLARE_NODE(Box, "test.Box", Term);
};
REFLIR_REGISTER_NODE(Box);

/// Links to the next node in each way that a field can.
struct Link {
  Ref<Link> ref{};
  reflir::Array<Ref<Link>> array{};
  reflir::Map<reflir::String, Ref<Link>> map{};
  reflir::Any any{};
  std::vector<Ref<Link>> vector{};
  REFLIR_DECLARE_NODE(Link, "test.Link", reflir::Object);
};
REFLIR_REGISTER_NODE(Link);

inline Ref<Term> N(std::int64_t value) { return Make<Num>(value); }
inline Ref<Term> Plus(const Ref<Term>& a, const Ref<Term>& b) { return Make<Add>(a, b); }
inline Ref<Term> Fn(std::vector<Ref<Term>> params, const Ref<Term>& body) {
  return Make<Lambda>(body, std::move(params));
}
inline Ref<Term> Boxed(reflir::Any value) { return Make<Box>(std::move(value)); }

/// 2^64 paths through 65 nodes.
inline Ref<Term> Doubled(Ref<Term> term) {
  for (int i = 0; i < 64; ++i) term = Plus(term, term);
  return term;
}

/// `way` picks the field that links the chain. 5 takes them in turn.
inline Ref<Link> Chain(int length, int way) {
  Ref<Link> head = Make<Link>();
  for (int i = 1; i < length; ++i) {
    Link link;
    switch (way == 5 ? i % 5 : way) {
      case 0: link.ref = head; break;
      case 1: link.array = {head}; break;
      case 2: link.map.Set("next", head); break;
      case 3: link.any = head; break;
      default: link.vector = {head}; break;
    }
    head = Make(std::move(link));
  }
  return head;
}

}  // namespace test
