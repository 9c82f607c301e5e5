#include <optional>
#include <reflir/analysis/diagnose.hpp>
#include <reflir/source/format.hpp>
#include <sstream>

#include "support/check.hpp"
#include "support/scoped.hpp"

namespace scoped::diagnose_test {

using namespace reflir;

Term At(int line, int column = 1) { return {MakeSpan("a.txt", line, column)}; }

std::string Report(const ObjectRef& root, DiagnoseOptions options = {}) {
  std::ostringstream text;
  for (const Diagnostic& found : Diagnose(root, options)) text << found << '\n';
  return text.str();
}

struct Slot {
  T value;
  int weight = 1;
  static constexpr FieldNote kFieldNotes[] = {{"weight", {.min = 1}}};
};
struct Positive {
  int size = 1;
  void Verify(Diagnostics& diagnostics) const {
    if (size == 0) diagnostics.Warning("it is empty");
    if (size < 0) throw ValueError("it is negative");
  }
  REFLIR_DECLARE_NODE(Positive, "diagnose_test.Positive", Term);
};
struct Table {
  T key;
  std::vector<Slot> slots{};
  Map<String, Array<T>> rows{};
  std::optional<T> maybe{};
  Terms sparse{};
  static constexpr FieldNote kFieldNotes[] = {{"sparse", {.optional = true}}};
  void Verify(Diagnostics& diagnostics) const {
    if (!key->IsInstance<Int>())
      diagnostics.Error("a key is a number").At(key).Note(diagnostics.node(), "in ", 1, " table");
  }
  REFLIR_DECLARE_NODE(Table, "diagnose_test.Table", Positive);
};
struct Heir : Node<Table> {
  void VisitAttrs(AttrVisitor* /*v*/) {}
  REFLIR_DECLARE_NODE(Heir, "diagnose_test.Heir", Table);
};

TEST_CASE("an unbound variable is reported once, with the nearest span") {
  const V x = Make<Var>("x");
  const V y = Make<Var>(At(1, 5), "y");
  const T term = Make<Add>(At(2), x + x, Make<Add>(At(3), y, y));
  CHECK(Report(term) ==
        "a.txt:2:1: error: the variable 'x' is used outside any scope that binds it\n"
        "a.txt:1:5: error: the variable 'y' is used outside any scope that binds it\n"
        "a.txt:3:1: note: it is used here\n");
  CHECK(Diagnose(term)[0].node.same_as(x));
  CHECK(Diagnose(Make<Add>(At(1, 5), y, y))[0].notes.empty());
  CHECK(Report(term, {.allow_free_variables = true}).empty());
  CHECK(Report(Fn({x, y}, term)).empty());
}

TEST_CASE("a variable is bound twice by two binders, and not by one that is shared") {
  const V x = Make<Var>("x");
  const V y = Make<Var>("y");
  const T first = Make<Let>(At(1), x, Num(1), x + y);
  CHECK(Report(Fn({y}, first + first)).empty());
  CHECK(Report(first + Fn({y}, first), {.allow_free_variables = true}).empty());
  CHECK(Report(Fn({y}, (first + Make<Let>(At(2), x, Num(1), x)) + Fn({x}, x))) ==
        "a.txt:2:1: error: the variable 'x' is bound twice\na.txt:1:1: note: it is first bound here\n");
  const T declaration = Declare(x, Num(1));
  for (const T& twice :
       {Fn({x, x}, x), BlockOf({declaration, declaration}), BlockOf({BlockOf({declaration}), declaration}),
        T(Make<Group>(Terms{declaration, declaration}))}) {
    CHECK(Report(twice) == "error: the variable 'x' is bound twice\n");
  }
  CHECK(Report(BlockOf({Make<Decl>(At(4), x, Num(1)), Make<Decl>(At(5), x, Num(1))})) ==
        "a.txt:5:1: error: the variable 'x' is bound twice\na.txt:4:1: note: it is first bound here\n");
}

TEST_CASE("nulls and bounds are checked in every field, and Verify is spared a null") {
  const T table = Make(At(7), Table{nullptr, {{Num(1), 1}, {nullptr, 0}}, {{"a", {Num(1), nullptr}}}, {}, {nullptr}});
  CHECK(Report(table + table) ==
        "a.txt:7:1: error: diagnose_test.Table.key is null, but needs a scoped.Term\n"
        "a.txt:7:1: error: diagnose_test.Table.slots[1].value is null, but needs a scoped.Term\n"
        "a.txt:7:1: error: diagnose_test.Table.slots[1].weight: expected at least 1 but found 0\n"
        "a.txt:7:1: error: diagnose_test.Table.rows[0][1] is null, but needs a scoped.Term\n");
  CHECK(Report(table, {.only_scopes = true}).empty());
}

TEST_CASE("each Verify of a type and its ancestors runs once") {
  const T key = Make<Block>(At(2, 9));
  CHECK(Report(Make<Heir>(At(1), Positive{0}, Table{key})) ==
        "a.txt:1:1: warning: it is empty\na.txt:2:9: error: a key is a number\na.txt:1:1: note: in 1 table\n");
  CHECK(Report(Make<Table>(Positive{-1}, Num(1))) == "error: it is negative\n");
}

TEST_CASE("depth and sharing do not matter") {
  T term = Make<Positive>(0);
  for (int i = 0; i < 50'000; ++i) term = Fn({Make<Var>("x")}, term + term);
  test::OnSmallStack([&] { CHECK(Report(term) == "warning: it is empty\n"); });
}

TEST_CASE("a diagnostic shows its line and a caret") {
  const auto shown = [](const String& text, int line, int column) {
    return FormatDiagnostic({.message = "bad", .span = MakeSpan("a.txt", line, column)}, {{"a.txt", text}});
  };
  for (const char* text : {"one\n\tf(é, b)\n", "\xEF\xBB\xBFone\r\n\tf(é, b)\r\n", "one\r\tf(é, b)"}) {
    CHECK(shown(text, 2, 7) == "a.txt:2:7: error: bad\n\tf(é, b)\n\t     ^");
    CHECK(shown(text, 1, 1) == "a.txt:1:1: error: bad\none\n^");
    CHECK(shown(text, 9, 1) == "a.txt:9:1: error: bad");
  }
  CHECK(shown("ab", 1, 0) == "a.txt:1: error: bad\nab");
  CHECK(shown("ab", 0, 0) == "a.txt: error: bad");
  CHECK(shown("ab", 1, 50) == "a.txt:1:50: error: bad\nab\n  ^");
  CHECK(shown("\x1b[b", 1, 3) == "a.txt:1:3: error: bad\n\\x1b[b\n     ^");
  const std::string cut = shown(std::string(5000, 'a') + '!' + std::string(5000, 'a'), 1, 5001);
  CHECK(cut.size() < 400);
  CHECK(cut.find('!') - cut.find('\n') == cut.find('^') - cut.rfind('\n'));
  CHECK(FormatDiagnostic({Severity::kNote, "two\nlines"}) == "note: two\\x0alines");
}

}  // namespace scoped::diagnose_test
