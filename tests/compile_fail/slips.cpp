// The usual slips in a compiler with several IRs.
#include <reflir/lower.hpp>
#include <reflir/pass/basic_pass.hpp>
#include <reflir/rewrite/mutate.hpp>

namespace slips {

using namespace reflir;

struct Located {
  Span span{};
  REFLIR_DECLARE_NODE(Located, "Located", Object);
};
struct Expr {
  REFLIR_DECLARE_NODE(Expr, "Expr", Located);
};
struct Stmt {
  REFLIR_DECLARE_NODE(Stmt, "Stmt", Located);
};
struct Num {
  int value;
  REFLIR_DECLARE_NODE(Num, "Num", Expr);
};
struct Add {
  Ref<Expr> a, b;
  REFLIR_DECLARE_NODE(Add, "Add", Expr);
};
struct Other {
  std::string name;
  Ref<Other> next;
  REFLIR_DECLARE_NODE(Other, "Other", Object);
};

const Ref<Expr> kOne = Make<Num>(1);

/// None of its operands is null by accident.
struct Defaults {
  int first;
  Ref<Expr> given = kOne, maybe;
  static constexpr FieldNote kFieldNotes[] = {{"maybe", {.optional = true}}};
  REFLIR_DECLARE_NODE(Defaults, "Defaults", Expr);
};

void Use(const Ref<Expr>& expr, [[maybe_unused]] const Ref<Stmt>& stmt) {
  static_cast<void>(Make<Defaults>(1));
  static_cast<void>(Make<Other>("last"));
  static_cast<void>(Make<Num>(1).as<Add>());
  static_cast<void>(ObjectRef(expr).as<Other>());

#ifdef CASE_CAST  // expect: as<T>() names a type from another hierarchy
  static_cast<void>(expr.as<Other>()->name);
#endif
#ifdef CASE_CAST_UNDER_ONE_BASE  // expect: as<T>() names a type from another hierarchy
  static_cast<void>(stmt.as<Add>()->a);
#endif
#ifdef CASE_MATCH  // expect: a case of this Match takes a type from another hierarchy
  Match(
      expr, [](const Add&) {}, [](const Other&) {});
#endif
#ifdef CASE_MUTATE  // expect: returns a node from another hierarchy than the one that it takes; use Lower
  static_cast<void>(Mutate(expr, [](const Add&, Mutator&) { return Make<Other>("x", nullptr); }));
#endif
#ifdef CASE_MISSING_OPERAND  // expect: Make is missing an operand
  static_cast<void>(Make<Add>(expr)->a);
#endif
#ifdef CASE_MISSING_AFTER_ANCESTOR  // expect: Make is missing an operand
  static_cast<void>(Make<Add>(Located{}, expr)->a);
#endif
#ifdef CASE_FLAT_FIELDS  // expect: inherited fields go first, in their own struct
  static_cast<void>(Make<Add>(expr->span, expr, expr)->a);
#endif
#ifdef CASE_FLAT_FIELDS_LAST  // expect: inherited fields go first, in their own struct
  static_cast<void>(Make<Add>(expr, expr, expr->span)->a);
#endif
#ifdef CASE_WRONG_ARGUMENT  // expect: do not fit the struct's members
  static_cast<void>(Make<Other>(expr, expr)->name);
#endif
#ifdef CASE_INHERITED_FIELD  // expect: no member named // hint: take a const Ref<T>& or a const Node<T>&
  const Span span = Match(
      expr, [](const Add& add) { return add.span; }, [](const Ref<Expr>& other) { return other->span; });
#endif
#ifdef CASE_FOLD_RESULT  // expect: returns something that converts to Result
  Fold<int>(expr, [](const Add& add, auto&) { return add.a; });
#endif
#ifdef CASE_LOWER_SHAPE  // expect: write a case of Lower as
  static_cast<void>(Lower<Other>(expr, [](const Add& add) { return add.a; }));
#endif
#ifdef CASE_CHAIN  // expect: does not take the type that the one before it gives
  const BasicPass<Expr, Other> down("down", [](const Ref<Expr>&) { return Ref<Other>(); });
  static_cast<void>(Chain("twice", down, down));
#endif
}

}  // namespace slips
