@count = internal global i64 0
@table = constant [2 x {i8, float}] [{i8, float} {i8 -1, float 0.5}, {i8, float} zeroinitializer]
@"odd name\22" = private constant [5 x i8] c"%d\0a\5c\00"
@stdout = external global ptr
declare i32 @printf(ptr, ...)
define internal double @pick(i1 %c, double %x) {
  entry:
  %negated = fneg double %x
  %y = select i1 %c, double %negated, double 0x7FF0000000000000
  %less = fcmp olt double %y, 1.5e+30
  br i1 %less, label %yes, label %no
  yes:
  ret double %y
  no:
  unreachable
}
define i32 @main() {
  entry:
  %cells = alloca i64, i32 4
  br label %loop
  loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %cell = getelementptr i64, ptr %cells, i64 %i
  store i64 %i, ptr %cell
  %next = add i64 %i, 1
  switch i64 %next, label %loop [i64 4, label %done i64 5, label %done]
  done:
  %last = load i64, ptr %cell
  %pair = insertvalue {i64, ptr} poison, i64 %last, 0
  %first = extractvalue {i64, ptr} %pair, 0
  %real = sitofp i64 %first to double
  %picked = call double @pick(i1 true, double %real)
  %whole = fptosi double %picked to i32
  call i32 (ptr, ...) @printf(ptr @"odd name\22", i32 %whole)
  %none = icmp eq ptr @count, null
  %code = zext i1 %none to i32
  ret i32 %code
}
