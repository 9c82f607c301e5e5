// Writes docs/reference/operators.md from the registries, or checks that it is current:
//   operator_table (--write | --check) docs/reference/operators.md
#include <iostream>
#include <reflir/eval/kernel.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

This page lists the tensor IR's operators, and is generated from their registries. They have the names, inputs and
attributes of ONNX's opset 27, apart from `Dense` and `Opaque`.

```python
conv = reflir.ir.get_op("Conv")
assert "Conv" in reflir.ir.list_ops()
```

A type rule gives a call's dtype and shape, and a kernel computes it for the listed dtypes of the first input. An ONNX
operator that is not listed [imports](../guides/onnx.md) as `Opaque`, except `Constant`, `Scatter` and `Upsample`, which
are translated.

)";

std::string InputsOf(const OpNode& op) {
  if (op.max_inputs == OpNode::kAnyNumber) return StrCat(op.min_inputs, " or more");
  return op.min_inputs == op.max_inputs ? StrCat(op.min_inputs) : StrCat(op.min_inputs, " to ", op.max_inputs);
}

std::string KernelOf(std::string_view name) {
  const std::optional<Kernel> kernel = FindKernel(name);
  if (!kernel) return "none";
  return kernel->dtypes.empty() ? "any dtype" : StrJoin(kernel->dtypes, [](DataType dtype) { return dtype.name(); });
}

std::string Page() {
  std::string rows;
  std::size_t rules = 0;
  std::size_t kernels = 0;
  for (const std::string& name : ListOps()) {
    const Op op = GetOp(name);
    rules += op->type_rule ? 1 : 0;
    kernels += FindKernel(name) ? 1 : 0;
    rows += StrCat("| ", name, " | ", InputsOf(*op), " | ",
                   op->attrs_type != nullptr ? StrCat('`', op->attrs_type->key, '`') : "", " | ",
                   op->type_rule ? "yes" : "none", " | ", KernelOf(name), " |\n");
  }
  return StrCat(kIntroduction, "Of ", ListOps().size(), " operators, ", rules, " have a type rule and ", kernels,
                " have a kernel.\n\n| Operator | Inputs | Attributes | Type rule | Kernel |\n|---|---|---|---|---|\n",
                rows);
}

}  // namespace
}  // namespace reflir

int main(int argc, char** argv) {
  const std::string_view mode = argc == 3 ? argv[1] : "";
  if (mode == "--write") {
    reflir::WriteFile(argv[2], reflir::Page());
  } else if (mode != "--check") {
    std::cerr << "usage: operator_table (--write | --check) FILE\n";
    return 2;
  } else if (reflir::ReadFile(argv[2]).bytes != reflir::Page()) {
    std::cerr << argv[2] << " is out of date; run " << argv[0] << " --write " << argv[2] << '\n';
    return 1;
  }
  return 0;
}
