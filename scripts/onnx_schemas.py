"""Prints include/reflir/impl/tensor/onnx/schema_table.hpp from the installed onnx package."""

import string

from onnx import TensorProto
from onnx.defs import OpSchema, get_all_schemas_with_history

OLDEST = 7
CONTAINERS = {"seq": 28, "optional": 29, "map": 30}


def mask_of(types: list[str]) -> int:
    """A bit for each tensor's dtype, by ONNX's number, and one for each other kind of value."""
    mask = 0
    for name in types:
        kind, _, inner = name.rstrip(")").partition("(")
        mask |= 1 << (TensorProto.DataType.Value(inner.upper()) if kind == "tensor" else CONTAINERS[kind])
    return mask


def row_of(schema: OpSchema, masks: list[int]) -> str:
    variables: dict[str, int] = {}

    def spell(parameter: OpSchema.FormalParameter) -> str:
        variables.setdefault(parameter.type_str, mask_of(list(parameter.types)))
        suffix = {"Single": "", "Optional": "?", "Variadic": "*" if parameter.is_homogeneous else "+"}
        option = str(parameter.option).rpartition(".")[2]
        return string.ascii_lowercase[list(variables).index(parameter.type_str)] + suffix[option]

    if schema.deprecated:
        return f'{{"{schema.name}", {schema.since_version}}}'
    inputs, outputs = ("".join(map(spell, side)) for side in (schema.inputs, schema.outputs))
    masks += [mask for mask in dict.fromkeys(variables.values()) if mask not in masks]
    types = ", ".join(str(masks.index(mask)) for mask in variables.values())
    attributes = sorted(schema.attributes.items())
    required, optional = (" ".join(name for name, a in attributes if a.required == need) for need in (True, False))
    return (
        f'{{"{schema.name}", {schema.since_version}, "{inputs}", "{outputs}", {{{types}}}, "{required}", "{optional}"}}'
    )


def table() -> str:
    schemas = [schema for schema in get_all_schemas_with_history() if not schema.domain]
    schemas.sort(key=lambda schema: (schema.name, schema.since_version))
    at_oldest = {schema.name: schema.since_version for schema in schemas if schema.since_version <= OLDEST}
    masks: list[int] = []
    rows = [row_of(schema, masks) for schema in schemas if schema.since_version >= at_oldest.get(schema.name, 0)]
    if not any(row.startswith('{"Attention", 25,') for row in rows):  # Later releases of onnx added it to that opset.
        at = next(i for i, row in enumerate(rows) if row.startswith('{"Attention", 24,'))
        windowed = rows[at].replace(" q_num", " left_window_size q_num").replace(" scale", " right_window_size scale")
        rows.insert(at + 1, windowed.replace(", 24,", ", 25,", 1))
    words = [f"{mask:#010x}," for mask in masks]
    lines = [
        "// The versions of ONNX's operators from opset 7 on. scripts/onnx_schemas.py writes this file.",
        "#pragma once",
        "",
        "#include <array>",
        "#include <cstdint>",
        "",
        "namespace reflir::detail::onnx {",
        "",
        "struct Schema {",
        "  const char* op;",
        "  std::int64_t since;",
        "  /// A letter for each, which is its type variable. After it, ? is optional, * repeats, and +",
        "  /// repeats with any of the variable's types. Null if this version withdraws the operator.",
        "  const char* inputs = nullptr;",
        "  const char* outputs = nullptr;",
        "  /// For each variable, a place in kTypeSets.",
        "  std::array<std::uint8_t, 6> types{};",
        "  const char* required_attributes = nullptr;",
        "  const char* optional_attributes = nullptr;",
        "};",
        "",
        f"inline constexpr std::int64_t kOldestOpset = {OLDEST};",
        f"inline constexpr std::int64_t kNewestOpset = {max(schema.since_version for schema in schemas)};",
        "",
        "/// A set of types has a bit for each tensor's dtype, by ONNX's number, and these.",
        *(f"inline constexpr int k{kind.capitalize()}Bit = {bit};" for kind, bit in CONTAINERS.items()),
        "",
        "// clang-format off",
        "inline constexpr std::uint32_t kTypeSets[] = {",
        *("    " + " ".join(words[i : i + 9]) for i in range(0, len(words), 9)),
        "};",
        "",
        "/// By name, and then by version.",
        "inline constexpr Schema kSchemas[] = {",
        *(f"    {row}," for row in rows),
        "};",
        "// clang-format on",
        "",
        "}  // namespace reflir::detail::onnx",
    ]
    return "".join(f"{line}\n" for line in lines)


if __name__ == "__main__":
    print(table(), end="")
