// What a compiled Bril program calls to read its arguments, print and divide. A function for one type ends in its
// letter.
#pragma once

#include <reflir/llvm.hpp>
#include <reflir/text.hpp>

namespace bril::native {

inline constexpr std::string_view kRuntime = R"(
declare i32 @printf(ptr, ...)
declare i32 @dprintf(i32, ptr, ...)
declare i32 @sscanf(ptr, ptr, ...)
declare i32 @strcmp(ptr, ptr)
declare ptr @setlocale(i32, ptr)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @exit(i32)
declare double @log10(double)
declare double @fabs(double)

define internal void @check(i1 %ok, ptr %why) {
  s: br i1 %ok, label %good, label %bad
  good: ret void
  bad: call i32 (i32, ptr, ...) @dprintf(i32 2, ptr %why)  call void @exit(i32 2)  unreachable
}
; The one quotient that overflows wraps.
define internal i64 @divide(i64 %a, i64 %b) {
  s: %ok = icmp ne i64 %b, 0  call void @check(i1 %ok, ptr @zero)
  %wraps = icmp eq i64 %b, -1  %by = select i1 %wraps, i64 1, i64 %b
  %quotient = sdiv i64 %a, %by  %negated = sub i64 0, %a
  %result = select i1 %wraps, i64 %negated, i64 %quotient  ret i64 %result
}

define internal void @start(i32 %count, i32 %wanted) {
  s: %ok = icmp eq i32 %count, %wanted  call void @check(i1 %ok, ptr @usage)
  call ptr @setlocale(i32 0, ptr @utf8)  ret void
}
; The format ends in a conversion that must find nothing.
define internal i64 @scan(ptr %words, i64 %index, ptr %format) {
  s: %to = alloca i64  %rest = alloca i8  store i64 0, ptr %to
  %place = getelementptr ptr, ptr %words, i64 %index  %word = load ptr, ptr %place
  %count = call i32 (ptr, ptr, ...) @sscanf(ptr %word, ptr %format, ptr %to, ptr %rest)
  %ok = icmp eq i32 %count, 1  call void @check(i1 %ok, ptr @usage)  %bits = load i64, ptr %to  ret i64 %bits
}
define internal i64 @read.i(ptr %w, i64 %i) { s: %v = call i64 @scan(ptr %w, i64 %i, ptr @in.i)  ret i64 %v }
define internal double @read.f(ptr %w, i64 %i) {
  s: %bits = call i64 @scan(ptr %w, i64 %i, ptr @in.f)  %v = bitcast i64 %bits to double  ret double %v
}
define internal i32 @read.c(ptr %w, i64 %i) {
  s: %bits = call i64 @scan(ptr %w, i64 %i, ptr @in.c)  %v = trunc i64 %bits to i32  ret i32 %v
}
define internal i1 @read.b(ptr %words, i64 %index) {
  s: %place = getelementptr ptr, ptr %words, i64 %index  %word = load ptr, ptr %place
  %t = call i32 @strcmp(ptr %word, ptr @true)  %f = call i32 @strcmp(ptr %word, ptr @false)
  %v = icmp eq i32 %t, 0  %no = icmp eq i32 %f, 0  %ok = or i1 %v, %no  call void @check(i1 %ok, ptr @usage)  ret i1 %v
}

define internal void @print.line() { s: call i32 (ptr, ...) @printf(ptr @line)  ret void }
define internal void @print.i(i64 %x, ptr %end) { s: call i32 (ptr, ...) @printf(ptr @i, i64 %x, ptr %end)  ret void }
define internal void @print.c(i32 %x, ptr %end) { s: call i32 (ptr, ...) @printf(ptr @c, i32 %x, ptr %end)  ret void }
define internal void @print.word(ptr %x, ptr %end) { s: call i32 (ptr, ...) @printf(ptr @s, ptr %x, ptr %end)  ret void }
define internal void @print.b(i1 %x, ptr %end) {
  s: %word = select i1 %x, ptr @true, ptr @false  call void @print.word(ptr %word, ptr %end)  ret void
}
; With an exponent if that is 10 or more either way.
define internal void @print.f(double %x, ptr %end) {
  s: %size = call double @fabs(double %x)  %finite = fcmp olt double %size, 0x7FF0000000000000
  br i1 %finite, label %number, label %other
  number: %log = call double @log10(double %size)  %digits = call double @fabs(double %log)
  %many = fcmp oge double %digits, 10.0  %some = fcmp one double %x, 0.0  %exponent = and i1 %many, %some
  %format = select i1 %exponent, ptr @e, ptr @f  call i32 (ptr, ...) @printf(ptr %format, double %x, ptr %end)  ret void
  other: %down = fcmp olt double %x, 0.0  %signed = select i1 %down, ptr @minus, ptr @plus
  %odd = fcmp uno double %x, %x  %word = select i1 %odd, ptr @not.a.number, ptr %signed
  call void @print.word(ptr %word, ptr %end)  ret void
})";

inline std::vector<reflir::Ref<reflir::llvm_ir::Entity>> Runtime() {
  namespace ll = reflir::llvm_ir;
  // clang-format off
  const std::pair<const char*, const char*> texts[] = {
      {"i", "%lld%s"}, {"c", "%lc%s"}, {"s", "%s%s"}, {"f", "%.17f%s"}, {"e", "%.17e%s"},
      {"in.i", "%lld%c"}, {"in.f", "%lf%c"}, {"in.c", "%lc%c"}, {"utf8", "C.UTF-8"},
      {"true", "true"}, {"false", "false"}, {"plus", "Infinity"}, {"minus", "-Infinity"}, {"not.a.number", "NaN"},
      {"none", ""}, {"space", " "}, {"line", "\n"}, {"zero", "error: division by zero\n"},
      {"usage", "error: the arguments do not fit the parameters of @main\n"}};
  // clang-format on
  auto entities = reflir::ParseText<ll::Module>(kRuntime, {.source = "<runtime>"})->entities;
  for (const auto& [name, text] : texts) entities.emplace_back(CString(reflir::Make<ll::Global>(name), text));
  return entities;
}

}  // namespace bril::native
