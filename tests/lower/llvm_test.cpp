// LLVM IR as a declared language, and emitting it. tests/project/test_llvm.py has Clang compile such text.
#include <reflir/flow.hpp>
#include <reflir/llvm.hpp>
#include <set>

#include "languages.hpp"
#include "support/check.hpp"
#include "support/paths.hpp"

namespace reflir::llvm_ir::llvm_test {

namespace rich = ::test::rich;

std::string Problems(std::string_view text) {
  std::string all;
  for (const Diagnostic& one : Diagnose(ParseText<Module>(text))) all += one.message + '\n';
  return all;
}

TEST_CASE("each form prints as it is read") {
  const std::string text(ReadFile(::test::SourcePath("tests/lower/sample.ll")).bytes);
  CHECK(ToText(ParseText<Module>(text)) + '\n' == text);
  CHECK(Problems(text).empty());
  CHECK(ToText(FloatOf(1e22)) == "10000000000000000000000.0");
}

TEST_CASE("locals and labels get names that are valid and distinct") {
  const Ref<Type> type = TypeOf(Scalar::Kind::kI64);
  const Ref<Local> parameter = Make<Local>("x");
  Function function{type, {Make<Typed>(type, parameter)}};
  Ref<Label> next = Make<Label>("x");
  const std::string longest(64, 'n');
  for (const std::string& name : std::vector<std::string>{"x", "ret", "0", "", "a b\n\"; é", longest, longest + 'n'}) {
    const Ref<Label> own = std::exchange(next, Make<Label>(name));
    function.blocks.push_back(
        Make(Block{own, {Make<Assign>(Make<Local>(name), Make<Alloca>(type)), Make<Jump>(next)}}));
  }
  function.blocks.push_back(Make(Block{next, {Make<Unreachable>()}}));
  const Ref<Module> module = Make(Module{{Make(Entity{Make<Global>("f(\"\n\\é")}, function)}});
  const std::string text = ToText(module);
  CHECK(text.starts_with(R"(define i64 @"f(\22\0a\5c\c3\a9"(i64 %x) {)"));
  const Ref<Module> back = ParseText<Module>(text);
  CHECK(StructuralEqual(back, module));
  std::set<std::string> names;
  PostOrderVisit(back, [&](const ObjectRef& node) {
    if (node.as<Local>() || node.as<Label>()) CHECK(names.insert(GetAttr(node, "name").cast<std::string>()).second);
  });
  CHECK(names.size() == 16);
}

TEST_CASE("Diagnose finds what LLVM would refuse, but for types") {
  CHECK(Problems("declare void @f() declare void @f()") == "@f is defined twice\n");
  CHECK(Problems("declare void @\"a\\00\"()") == "the name of a global cannot be empty or hold a NUL\n");
  CHECK(Problems("@p = global ptr @q") == "@q is neither defined nor declared\n");
  CHECK(Problems("define void @f() { a: %p = alloca i8 }") == "a block must end with a terminator\n");
  CHECK(Problems("define void @f() { a: unreachable unreachable }") == "an instruction follows this terminator\n");
  CHECK(Problems("define i8 @f() { a: br label %b b: %y = add i8 1, 1 %x = phi i8 [1, %a] ret i8 %x }") ==
        "a phi must come before the other instructions\n");
  CHECK(Problems("define i8 @f() { a: ret i8 %x b: %x = add i8 1, 1 br label %c c: ret i8 %x }").find("dominate") !=
        std::string::npos);
  CHECK_ERROR(ParseError, ParseText<Module>(R"(@s = global [1 x i8] c"\4")"), "escape");
}

TEST_CASE("cases emit instructions and blocks, which get their places") {
  const Ref<Type> type = TypeOf(Scalar::Kind::kI64);
  Emitter<Function>* out = nullptr;
  const auto define = [&](Binary::Op op, const Ref<Value>& a, const Ref<Value>& b) {
    Ref<Local> result = Make<Local>();
    out->Emit(Make<Assign>(result, Make<Binary>(op, type, a, b)));
    return result;
  };
  const Ref<Function> function = Lower<Function>(
      ::test::poor::Parse("[let x = 1 + 2 in\nneg(x)]"),
      {.from = Language::Of<rich::Expr>().Without<rich::Bag, rich::Var>()},
      [&](const rich::Tuple& tuple, Lowerer& lower) {
        Emitter<Function> own(Make(Entity{Make<Global>("f")}, Function{type, {}, {Make<Block>(Make<Label>())}}), lower);
        out = &own;
        own.Emit(Make<Return>(type, lower(tuple.items[0])));
        return own.Finish();
      },
      [](const rich::Num& num, Lowerer& /*lower*/) { return Make<Int>(num.value); },
      [](const rich::Let& let, Lowerer& lower) {
        lower.Map(let.var, lower(let.value));
        return lower(let.body);
      },
      [&](const rich::Binary& own, Lowerer& lower) {
        const Ref<Value> a = lower(own.a);
        return define(lower(own.op), a, lower(own.b));
      },
      [&](const rich::Negate& own, Lowerer& lower) {
        const Ref<Label> next = Make<Label>("next");
        out->Emit(Make<Jump>(next));
        out->Start(Make<Block>(next));
        return define(Binary::Op::kSub, Make<Int>(0), lower(own.a));
      });
  CHECK(ToText(function) ==
        "define i64 @f() {\n  b:\n  %t = add i64 1, 2\n  br label %next\n  next:\n  %t_1 = sub i64 0, %t\n  ret i64 "
        "%t_1\n}");
  CHECK(Diagnose(function).empty());
  CHECK(function->blocks[0]->body[0]->span->column == 10);
  CHECK((function->blocks[1]->span->line == 2 && function->blocks[1]->body[0].as<Assign>()->value->span->line == 2));
}

}  // namespace reflir::llvm_ir::llvm_test
