// Mistakes in scopes, verifiers and the cases of a mutator.
#include <reflir/declare.hpp>
#include <reflir/rewrite/mutate.hpp>
#include <reflir/rewrite/traverse.hpp>

namespace scopes {

using namespace reflir;

struct Term {
  ObjectRef type;
  REFLIR_DECLARE_NODE(Term, "Term", Object);
};

#ifdef CASE_UNKNOWN_SCOPE  // expect: a scope names something that is not a field
struct Bad {
  ObjectRef var, body;
  static constexpr FieldNote kFieldNotes[] = {{"var", {.definition = true, .scope = "type, bdy"}}};
  REFLIR_DECLARE_NODE(Bad, "Bad", Term);
};
REFLIR_REGISTER_NODES(Term, Bad);
#endif

#ifdef CASE_MUTABLE_VERIFY  // expect: write void Verify(reflir::Diagnostics&) const
struct Bad {
  void Verify(Diagnostics& /*diagnostics*/) {}
  REFLIR_DECLARE_NODE(Bad, "Bad", Term);
};
REFLIR_REGISTER_NODE(Bad);
#endif

#ifdef CASE_NO_MUTATOR  // expect: write a case of Mutate as
const auto kBad = Mutate(Make<Term>(), [](const Ref<Term>& term) { return term; });
#endif

#ifdef CASE_NO_RESULT  // expect: a case of Mutate returns the node to use
const auto kBad = Mutate(Make<Term>(), [](const Ref<Term>& /*term*/, Mutator& /*mutate*/) {});
#endif

#ifdef CASE_WRONG_VISITOR  // expect: write a case of Traverse as
void Bad() {
  Traverse(Make<Term>(), [](const Term& /*term*/, Mutator& /*mutate*/) {});
}
#endif

/// A member of this name that has another purpose is left alone.
struct Unrelated {
  template <class Stream>
  void Verify(Stream& stream) const {
    stream << 1;
  }
  REFLIR_DECLARE_NODE(Unrelated, "Unrelated", Term);
};
REFLIR_REGISTER_NODE(Unrelated);

}  // namespace scopes
