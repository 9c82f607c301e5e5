// Writes docs/reference/operators.md from the registries, or checks that it is current:
//   operator_table (--write | --check) docs/reference/operators.md
#include <iostream>
#include <reflir/eval/kernel.hpp>
#include <reflir/serial/file.hpp>

namespace reflir {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

The tensor IR's operators have the names, inputs and attributes of ONNX's opset 27. `Dense` and `Opaque` are reflir's
own. An ONNX operator that is not listed is [imported](../guides/onnx.md) as a call to `Opaque`, except `Constant`,
`Scatter` and `Upsample`, which are translated.

```python
from reflir import ir

x = ir.Var("x", ir.TensorType([2, 3], "float32"))
print(ir.infer_type(ir.get_op("Transpose")(x, perm=[1, 0])))
print("Conv" in ir.list_ops())
```

It prints:

```text title="Output"
float32[3, 2]
True
```

The table is generated from the registries of operators and kernels.

- **Type rule** says whether type inference can give the dtype and the shape of a call.
- **Evaluated for** lists the dtypes of the first input for which [the evaluator](../guides/evaluator.md) has a kernel.
  `If`, `Loop` and `Scan` need no kernel: the evaluator runs their subgraphs itself.

)";

std::string InputsOf(const OpNode& op) {
  if (op.max_inputs == OpNode::kAnyNumber) return StrCat(op.min_inputs, " or more");
  return op.min_inputs == op.max_inputs ? StrCat(op.min_inputs) : StrCat(op.min_inputs, " to ", op.max_inputs);
}

/// Evaluate runs these itself, so the registry of kernels does not have them.
bool IsControlFlow(std::string_view name) { return name == "If" || name == "Loop" || name == "Scan"; }

std::string EvaluatedFor(std::string_view name) {
  if (IsControlFlow(name)) return "whatever its subgraphs support";
  const std::optional<Kernel> kernel = FindKernel(name);
  if (!kernel) return "none";
  return kernel->dtypes.empty() ? "any dtype" : StrJoin(kernel->dtypes, [](DataType dtype) { return dtype.name(); });
}

std::string Page() {
  std::string rows;
  std::size_t rules = 0;
  std::size_t kernels = 0;
  std::size_t evaluated = 0;
  for (const std::string& name : ListOps()) {
    const Op op = GetOp(name);
    rules += op->type_rule ? 1 : 0;
    kernels += FindKernel(name) ? 1 : 0;
    evaluated += FindKernel(name) || IsControlFlow(name) ? 1 : 0;
    rows += StrCat("| ", name, " | ", InputsOf(*op), " | ",
                   op->attrs_type != nullptr ? StrCat('`', op->attrs_type->key, '`') : "", " | ",
                   op->type_rule ? "yes" : "none", " | ", EvaluatedFor(name), " |\n");
  }
  return StrCat(kIntroduction, "Of ", ListOps().size(), " operators, ", rules, " have a type rule. The evaluator runs ",
                evaluated, ", of which ", kernels, " have a kernel.\n\n",
                "| Operator | Inputs | Attributes | Type rule | Evaluated for |\n|---|---|---|---|---|\n", rows);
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
