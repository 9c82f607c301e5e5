// A language with a binder of each kind.
#pragma once

#include <cstdint>
#include <reflir/declare.hpp>
#include <string>
#include <vector>

namespace scoped {

using reflir::FieldNote;
using reflir::Make;
using reflir::Reach;
using reflir::Ref;

struct Term {
  reflir::Span span{};
  static constexpr FieldNote kFieldNotes[] = {{"span", {.ignored = true}}};
  REFLIR_DECLARE_NODE(Term, "scoped.Term", reflir::Object);
};
using T = Ref<Term>;
using Terms = std::vector<T>;

struct Var {
  std::string name;
  T type{};
  static constexpr reflir::NodeKind kNodeKind = reflir::NodeKind::kVariable;
  static constexpr FieldNote kFieldNotes[] = {{"name", {.ignored = true}}, {"type", {.optional = true}}};
  REFLIR_DECLARE_NODE(Var, "scoped.Var", Term);
};
using V = Ref<Var>;

struct Int {
  std::int64_t value = 0;
  REFLIR_DECLARE_NODE(Int, "scoped.Int", Term);
};
struct Add {
  T a, b;
  REFLIR_DECLARE_NODE(Add, "scoped.Add", Term);
};
struct Lambda {
  T body;
  std::vector<V> params;
  static constexpr FieldNote kFieldNotes[] = {{"params", {.definition = true}}};
  REFLIR_DECLARE_NODE(Lambda, "scoped.Lambda", Term);
};
struct Let {
  V var;
  T value, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
  REFLIR_DECLARE_NODE(Let, "scoped.Let", Term);
};
/// Neither scope lies inside the other.
struct Overlap {
  T left, both, right;
  V x, y;
  static constexpr FieldNote kFieldNotes[] = {{"x", {.definition = true, .scope = "left, both"}},
                                              {"y", {.definition = true, .scope = "both right"}}};
  REFLIR_DECLARE_NODE(Overlap, "scoped.Overlap", Term);
};
struct Arm {
  V var;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body"}}};
};
struct Switch {
  std::vector<Arm> arms;
  REFLIR_DECLARE_NODE(Switch, "scoped.Switch", Term);
};

struct Decl {
  V var;
  T value;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(Decl, "scoped.Decl", Term);
};
/// It sees itself.
struct Rec {
  V var, param;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "body", .reach = Reach::kOnwards}},
                                              {"param", {.definition = true, .scope = "body"}}};
  REFLIR_DECLARE_NODE(Rec, "scoped.Rec", Term);
};
struct Fun {
  V var, param;
  T body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .reach = Reach::kThroughout}},
                                              {"param", {.definition = true}}};
  REFLIR_DECLARE_NODE(Fun, "scoped.Fun", Term);
};
struct Block {
  Terms body;
  REFLIR_DECLARE_NODE(Block, "scoped.Block", Term);
};
struct Branches {
  reflir::Array<T> then, otherwise;
  REFLIR_DECLARE_NODE(Branches, "scoped.Branches", Term);
};
struct Do {
  reflir::Array<T> steps;
  T result;
  static constexpr FieldNote kFieldNotes[] = {{"steps", {.scope = "result"}}};
  REFLIR_DECLARE_NODE(Do, "scoped.Do", Term);
};
struct Seq {
  T first, second;
  static constexpr FieldNote kFieldNotes[] = {{"first", {.reach = Reach::kOnwards}},
                                              {"second", {.reach = Reach::kOnwards}}};
  REFLIR_DECLARE_NODE(Seq, "scoped.Seq", Term);
};
struct Group {
  Terms items;
  static constexpr FieldNote kFieldNotes[] = {{"items", {.reach = Reach::kThroughout}}};
  REFLIR_DECLARE_NODE(Group, "scoped.Group", Term);
};

/// No step sees what another declares.
struct Parallel {
  reflir::Array<T> steps;
  T result;
  static constexpr FieldNote kFieldNotes[] = {{"steps", {.scope = "result", .together = true}}};
  REFLIR_DECLARE_NODE(Parallel, "scoped.Parallel", Term);
};
struct Swap {
  Terms steps;
  static constexpr FieldNote kFieldNotes[] = {{"steps", {.reach = Reach::kOnwards, .together = true}}};
  REFLIR_DECLARE_NODE(Swap, "scoped.Swap", Term);
};

REFLIR_REGISTER_NODES(Parallel, Swap);
REFLIR_REGISTER_NODES(Var, Int, Add, Lambda, Let, Overlap, Switch, Decl, Rec, Fun, Block, Branches, Do, Seq, Group);

inline T Num(std::int64_t value) { return Make<Int>(value); }
inline T operator+(const T& a, const T& b) { return Make<Add>(a, b); }
inline T LetIn(const V& var, const T& value, const T& body) { return Make<Let>(var, value, body); }
inline T Fn(const std::vector<V>& params, const T& body) { return Make<Lambda>(body, params); }
inline T BlockOf(const Terms& body) { return Make<Block>(body); }
inline T Declare(const V& var, const T& value) { return Make<Decl>(var, value); }

}  // namespace scoped
