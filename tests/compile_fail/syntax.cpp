// Mistakes in a Syntax.
#include <reflir/declare.hpp>

namespace syntax {

using namespace reflir;

struct Term {
  ObjectRef type;
  REFLIR_DECLARE_NODE(Term, "Term", Object);
};

struct Pair {
  Ref<Term> a, b;
#ifdef CASE_UNKNOWN_FIELD  // expect: kSyntax names something that is not a field
  static constexpr Syntax kSyntax{"$a + $c + $d"};
#endif
#ifdef CASE_UNKNOWN_LABEL  // expect: kSyntax names something that is not a field
  static constexpr Syntax kSyntax{"$a + $b", {.label = "name"}};
#endif
#ifdef CASE_REPEATED_FIELD  // expect: kSyntax names a field twice
  static constexpr Syntax kSyntax{"$a + $b : $type $(or $a)?"};
#endif
#ifdef CASE_EMPTY  // expect: kSyntax has an empty format
  static constexpr Syntax kSyntax{" "};
#endif
#ifdef CASE_OPEN_GROUP  // expect: kSyntax has a bad optional group
  static constexpr Syntax kSyntax{"$a $(or $b)"};
#endif
#ifdef CASE_GROUP_WITHOUT_FIELD  // expect: kSyntax has a bad optional group
  static constexpr Syntax kSyntax{"$a $(or)? $b"};
#endif
#ifdef CASE_COMMENT  // expect: kSyntax has a literal that text reserves
  static constexpr Syntax kSyntax{"$a // $b"};
#endif
  REFLIR_DECLARE_NODE(Pair, "Pair", Term);
};
REFLIR_REGISTER_NODES(Term, Pair);

}  // namespace syntax
