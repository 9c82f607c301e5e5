// The editor, uses, and several items for one.
#include "support/check.hpp"
#include "support/regions.hpp"

namespace test::regions::editor_test {

struct Sample {
  Ref<Kernel> kernel = ParseText<Kernel>(
      "kernel(%n) { ^a { %x = add %n, %n; %y = add %n, %n;\n%z = mul %y, %y; } jump ^b(%x); "
      "^b(%p) { %f = for %n with %c = %z { %d = add %c, %y; yield %d; } } jump ^e; ^e {} return %f; }",
      {.source = "in"});
  V n = kernel->parameters[0], p = kernel->blocks[1]->parameters[0];
  V x = Result(0), y = Result(1), z = Result(2);
  Editor<Kernel> edit{kernel};

  [[nodiscard]] V Result(int i) const { return kernel->blocks[0]->body[i].as<Arith>()->result; }
};

TEST_CASE_FIXTURE(Sample, "a definition is not a use") {
  CHECK((edit.UseCount(x) == 1 && edit.UseCount(y) == 3 && edit.UseCount(p) == 0));
  CHECK(edit.UsersOf(y).size() == 2);
  CHECK(edit.NodeOf(edit.UsersOf(y)[0]) == kernel->blocks[0]->body[2]);
  CHECK(edit.NodeOf(edit.DefinitionOf(y)) == kernel->blocks[0]->body[1]);
  CHECK((!edit.DefinitionOf(n) && !edit.DefinitionOf(p) && edit.BlockOf(p) == edit.Blocks()[1]));
  CHECK(edit.Finish() == kernel);

  const Users users(kernel);
  CHECK((users.UseCount(x) == 1 && users.UseCount(y) == 3 && users.Of(p).empty()));
  const auto single = pattern::SingleUse(pattern::Anything());
  CHECK((single.Match(x, kernel) && !single.Match(y, kernel) && !single.Match(p, kernel)));
}

TEST_CASE_FIXTURE(Sample, "replacing uses reaches into regions, and the result shares the rest") {
  edit.ReplaceUses(y, x);
  edit.Erase(edit.DefinitionOf(y));
  const Ref<Kernel> result = edit.Finish();
  CHECK(OnOneLine(result) ==
        "kernel(%n) { ^a { %x = add %n, %n; %z = mul %x, %x; } jump ^b(%x); "
        "^b(%p) { %f = for %n with %c = %z { %d = add %c, %x; yield %d; } } jump ^e; ^e {} return %f; }");
  CHECK((result->blocks[2] == kernel->blocks[2] && result->blocks[0]->body[0] == kernel->blocks[0]->body[0]));
  CHECK(result->blocks[0]->body[1]->span->line == 2);
  CHECK(edit.Finish() == result);
}

TEST_CASE_FIXTURE(Sample, "instructions and blocks are inserted, moved and erased") {
  const V one = Make<Value>("one"), q = Make<Value>("q");
  const Ref<Label> rest = Make<Label>("rest"), side = Make<Label>("side");
  const std::vector<BlockId> blocks = edit.Blocks();
  edit.Insert(edit.After(edit.DefinitionOf(x)), Make<Const>(one, 1));
  edit.Replace(edit.DefinitionOf(y), Make<Copy>(y, one));
  edit.ReplaceUses(y, one, edit.DefinitionOf(z));
  edit.Move(edit.DefinitionOf(y), edit.Before(edit.First(edit.Blocks(edit.First(blocks[1]))[0])));
  const BlockId second = edit.SplitBlock(edit.DefinitionOf(z), rest);
  const InstructionId branch =
      edit.Insert(edit.AtEnd(blocks[0]), Make(Switch{n, {Make<Edge>(rest), Make<Edge>(side)}}));
  edit.MoveBlock(edit.InsertBlock(second, Make(Block{side, {}, {}, Make<Return>()})), blocks[2]);
  edit.EraseBlock(edit.InsertBlock(second, Make(Block{Make<Label>("brief"), {}, {}, Make<Return>()})));
  edit.AddParameter(second, q);
  CHECK_ERROR(DiagnosticError, edit.Finish(), "'rest' takes 1 argument, but is given 0");
  edit.AddArgument(branch, 0, x);
  edit.EraseParameter(p);
  CHECK(OnOneLine(edit.Finish()) ==
        "kernel(%n) { ^a { %x = add %n, %n; %one = 1; } switch %n, ^rest(%x), ^side; ^rest(%q) { %z = mul %one, %one; "
        "} jump ^b; "
        "^b { %f = for %n with %c = %z { %y = %one; %d = add %c, %y; yield %d; } } jump ^e; ^e {} return %f; ^side {} "
        "return; }");
  CHECK(Diagnose(edit.Finish()).empty());
}

TEST_CASE_FIXTURE(Sample, "an edit that is refused names the cause, and changes nothing") {
  const InstructionId loop = edit.First(edit.Blocks()[1]);
  CHECK_ERROR(ValueError, edit.Erase(edit.DefinitionOf(z)), "'z' cannot be erased",
              "regions.For that defines the variable 'f' in the block 'b', at in:2:");
  CHECK_ERROR(ValueError, edit.Replace(edit.DefinitionOf(x), Make<Store>(n)), "'x'", "regions.Jump");
  CHECK_ERROR(ValueError, edit.Insert(edit.Before(loop), Make<Const>(x, 1)), "'x' already has a definition");
  CHECK_ERROR(ValueError, edit.EraseBlock(edit.Blocks()[2]), "'e'", "regions.Jump");
  CHECK_ERROR(ValueError, edit.Move(loop, edit.AtEnd(edit.Blocks(loop)[0])), "its own region");
  CHECK_ERROR(TypeError, edit.Insert(edit.Before(loop), kernel->blocks[0]), "an instruction");
  CHECK_ERROR(KeyError, edit.Erase(edit.DefinitionOf(n)), "no such instruction");
  CHECK(edit.Finish() == kernel);

  edit.ReplaceUses(x, n);
  edit.Erase(edit.DefinitionOf(x));
  edit.Insert(edit.Before(loop), Make<Store>(x));
  CHECK_ERROR(DiagnosticError, edit.Finish(), "'x' is used, but its definition has been erased");
  CHECK_ERROR(DiagnosticError, Editor(ParseText<Function>("func @f() { ^a { %x = 1; %x = 2; } return; }")),
              "more than once");
}

TEST_CASE_FIXTURE(Sample, "a copy of a function is equal to it, and one of a loop has variables of its own") {
  const Ref<Kernel> copy = RenewBinders(kernel);
  CHECK((StructuralEqual(copy, kernel) && StructuralHash(copy) == StructuralHash(kernel) && copy->parameters[0] != n));
  CHECK_FALSE(StructuralEqual(kernel->blocks[0]->body[0], kernel->blocks[0]->body[1]));
  const Ref<Op> again = WithAttrs(RenewBinders(kernel->blocks[1]->body[0]), {{"result", Make<Value>("g")}});
  edit.Insert(edit.Before(edit.Last(edit.Blocks()[1])), again);
  CHECK(Diagnose(edit.Finish()).empty());
}

TEST_CASE("a case of Mutate or a rule gives no or several items for one") {
  const auto block = ParseText<Block>("^a(%n) { %x = 0; store %n; %y = 2; } return %y;");
  const Ref<Block> mutated = Mutate(
      block,
      [](const Ref<Store>& store, Mutator& /*mutate*/) {
        return Splice({store, Splice({Make<Store>(store->value)})});
      },
      [](const Ref<Const>& one, Mutator& /*mutate*/) { return one->value == 0 ? Splice({}) : ObjectRef(one); });
  CHECK(OnOneLine(mutated) == "^a(%n) { store %n; store %n; %y = 2; } return %y;");

  const Rule halves{"halves", pattern::Is<Const>(), [](const Matched& match) -> ObjectRef {
                      const Const& own = *match.root().as<Const>();
                      const V half = Make<Value>("half");
                      return own.value == 2
                                 ? Splice({Make<Const>(half, 1), Make<Arith>(own.result, Arith::kAdd, half, half)})
                                 : nullptr;
                    }};
  CHECK(OnOneLine(Rewriter({halves})(block).root) ==
        "^a(%n) { %x = 0; store %n; %half = 1; %y = add %half, %half; } return %y;");
  const Rule drop{"drop", pattern::Is<Const>(), [](const Matched& /*match*/) { return Splice({}); }};
  CHECK(Diagnose(Make(Kernel{{}, {Rewriter({drop})(block).root}})).empty());

  const auto choice = Make(Switch{Make<Value>(), {Make<Edge>(block->label)}});
  CHECK(Mutate(choice, [](const Ref<Edge>& edge, Mutator& /*mutate*/) {
          return Splice({edge, edge});
        })->edges.size() == 2);
  CHECK_ERROR(TypeError, Mutate(block, [](const Return& /*own*/, Mutator& /*mutate*/) { return Splice({}); }),
              "regions.Block.last", "an item of a list");
}

TEST_CASE("rules and an Interner read the same effects as the passes") {
  const V n = Make<Value>("n");
  CHECK(EffectsOf(Make<Load>(n)) == Effects{.reads = true});
  CHECK(EffectsOf(Make<Store>(n)) == Effects::All());
  CHECK_FALSE(EffectsOf(Make<Const>(n)).any());
  Interner interner;
  const auto load = Make<Load>(n);
  CHECK(interner(load) != interner(Make<Load>(n)));
}

}  // namespace test::regions::editor_test
