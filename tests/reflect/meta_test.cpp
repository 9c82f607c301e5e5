// Declarations that need the reflection of C++26. scripts/matrix has a row with it.
#include <reflir/impl/node/config.hpp>

#ifdef REFLIR_HAS_REFLECTION

#include <reflir/declare.hpp>
#include <reflir/reflir.hpp>
#include <reflir/text.hpp>

#include "support/check.hpp"

#ifdef BOOST_PFR_CORE_HPP
#error "Boost.PFR is not needed here"
#endif

// clang-format off
namespace reflir::meta_test {

struct Located {
  [[=Annotate({.ignored = true})]] Span span{};
  int depth = 0;
  static constexpr FieldNote kFieldNotes[] = {{"depth", {.doc = "From a list."}}};
};

struct Term {
  REFLIR_DECLARE_NODE(Term, "meta.Term", Object);
};

class Account : Located {
 public:
  Account() = default;
  explicit Account(std::int64_t balance) : balance_(balance) {}
  [[nodiscard]] std::int64_t balance() const { return balance_; }
  REFLIR_DECLARE_NODE(Account, "meta.Account", Term);

 private:
  [[=Annotate({.min = 0, .alias = "sum", .doc = "In cents."})]] [[=42]] std::int64_t balance_ = 5;
};

struct Named : Term {
  String name = "unnamed";
  static constexpr Syntax kSyntax{"named $name"};
  static constexpr FieldNote kFieldNotes[] = {{"name", {.doc = "Inherited."}}};
  REFLIR_DECLARE_NODE(Named, "meta.Named", Term);
};
struct Pair : Named {
  Ref<Term> first{}, second{};
  REFLIR_DECLARE_NODE(Pair, "meta.Pair", Named);
};
/// The same as Pair, without a base.
struct FlatPair {
  Ref<Term> first{}, second{};
  REFLIR_DECLARE_NODE(FlatPair, "meta.FlatPair", Named);
};

struct Variable : Term {
  [[=Annotate({.ignored = true})]] String name{};
  static constexpr NodeKind kNodeKind = NodeKind::kVariable;
  REFLIR_DECLARE_NODE(Variable, "meta.Variable", Term);
};
struct Let : Term {
  [[=Annotate({.definition = true, .scope = "body"})]] Ref<Variable> variable{};
  Ref<Term> body{};
  REFLIR_DECLARE_NODE(Let, "meta.Let", Term);
};
REFLIR_REGISTER_NODES(Account, Named, Pair, FlatPair, Variable, Let);

TEST_CASE("a base's members and private ones are fields, and annotations are their options") {
  const Ref<Account> account = Make<Account>(7);
  CHECK(Repr(account) == "meta.Account(span=null, depth=0, balance_=7)");
  const FieldTable& fields = FieldsOf(TypeInfoOf<Account>());
  CHECK(fields.Get("span").options.ignored);
  CHECK(fields.Get("depth").options.doc == "From a list.");
  CHECK(fields.Get("sum").options.doc == "In cents.");
  CHECK(!fields.Get("sum").options.max);
  CHECK_ERROR(ValueError, WithAttrs(account, {{"balance_", -1}}), "at least 0");
  CHECK(StructuralEqual(WithAttrs(account, {{"span", MakeSpan("a.txt", 1)}}), account));
  CHECK(Downcast<Account>(LoadJSON(SaveJSON(account)))->balance() == 7);
}

TEST_CASE("a struct that derives from its parent is the same as one that only names it") {
  const Ref<Term> leaf = Make<Account>();
  const Ref<Pair> pair = Make<Pair>(Named{{}, "both"}, leaf, leaf);
  CHECK(pair->name == "both");
  CHECK(Ref<Term>(pair).as<Named>()->name == "both");
  CHECK(GetRef(Ref<Term>(pair).as<Named>()) == pair);
  CHECK(Make<Pair>(leaf)->name == "unnamed");
  CHECK(Make(Pair{{{}, "whole"}, leaf, nullptr})->name == "whole");
  CHECK(detail::FieldSignature(TypeInfoOf<Pair>()) == detail::FieldSignature(TypeInfoOf<FlatPair>()));
  CHECK(sizeof(Node<Pair>) == sizeof(Node<FlatPair>));
  CHECK(TypeInfoOf<Pair>().syntax == nullptr);
  std::string names;
  ForEachField(*pair, [&](std::string_view name, const auto& /*value*/) { names += StrCat(name, ' '); });
  CHECK(names == "name first second ");
  CHECK(StructuralEqual(ParseText<Term>(ToText(pair)), pair));
}

TEST_CASE("an annotation binds a variable") {
  const auto identity = [](const char* name) {
    const Ref<Variable> variable = Make<Variable>(name);
    return Make<Let>(variable, variable);
  };
  CHECK(StructuralEqual(identity("x"), identity("y")));
  CHECK(!StructuralEqual(identity("x"), Make<Let>(Make<Variable>("x"), Make<Variable>("x"))));
}

}  // namespace reflir::meta_test
// clang-format on

#endif
