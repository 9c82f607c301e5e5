"""The pages of the API reference. Each is a task, and lists what a reader needs for it, most useful first."""

from typing import NamedTuple


class Task(NamedTuple):
    page: str
    title: str
    summary: str
    contents: str
    """Glob patterns: for C++ of headers under reflir/, and for Python of names in the package.

    A header or a name goes to the first pattern that spells it out, or else to the first that matches it.
    """


# fmt: off
CPP = [
    Task("nodes", "Declare and make nodes", "Node types, their field options, handles and casts.",
         "reflect/declare.hpp reflect/register.hpp core/ref.hpp core/object.hpp impl/node/node_traits.hpp fwd.hpp "
         "core/effects.hpp"),
    Task("values", "Store values in fields", "Arrays, maps, strings, tensors, enums, caches and `Any`.",
         "core/array.hpp core/map.hpp core/string.hpp core/any.hpp impl/node/conversions.hpp core/enum.hpp "
         "core/cache.hpp core/data_type.hpp core/ndarray.hpp"),
    Task("reflection", "Reflect on types and fields", "Fields by name, field options, and the registry of types.",
         "reflect/attrs.hpp reflect/for_each_field.hpp reflect/field.hpp core/type_index.hpp core/type_info.hpp "
         "reflect/*"),
    Task("visiting", "Dispatch and visit", "A case for each type, and walks over a graph.",
         "algo/match.hpp algo/node_functor.hpp algo/walk.hpp rewrite/traverse.hpp rewrite/fold.hpp "
         "impl/rules/recursion.hpp analysis/children.hpp"),
    Task("equality", "Compare and hash", "Structural equality, hashing and hash-consing.",
         "algo/equal.hpp algo/hash.hpp algo/*"),
    Task("analysis", "Analyse and verify", "Free variables, definitions, users, dominators and the verifier.",
         "analysis/diagnose.hpp analysis/free_variables.hpp analysis/*"),
    Task("errors", "Report errors", "Source spans, diagnostics and exceptions.",
         "source/diagnostics.hpp source/span.hpp source/* core/error.hpp core/text.hpp"),
    Task("rewriting", "Rewrite and lower", "Changing a graph, substitution, and translating one IR into another.",
         "algo/rewrite.hpp rewrite/mutate.hpp rewrite/substitute.hpp rewrite/splice.hpp rewrite/lower.hpp "
         "rewrite/language.hpp"),
    Task("rules", "Match patterns and apply rules", "Patterns, rewrite rules and the rewriter.",
         "rewrite/rewriter.hpp rewrite/rule.hpp text/rules.hpp rewrite/pattern.hpp rewrite/*"),
    Task("egraph", "Saturate an e-graph", "Equality saturation, e-class analyses and extraction.",
         "egraph/* pass/saturation_pass.hpp flow/saturation.hpp"),
    Task("text", "Print and parse", "A syntax for your IR, the formatter, and the queries of an editor.",
         "source/syntax.hpp text/print.hpp text/parse.hpp text/options.hpp text/lexicon.hpp text/custom.hpp text/*"),
    Task("saving", "Save, load and debug", "JSON and binary files, and output for debugging.",
         "serial/json.hpp serial/binary.hpp serial/load_options.hpp serial/* dump.hpp algo/repr.hpp algo/dot.hpp"),
    Task("passes", "Run and test passes", "Pipelines, an `opt` tool, random terms and test-case reduction.",
         "pass/basic_pass.hpp pass/runner.hpp pass/any_pass.hpp pass/opt_main.hpp pass/*"),
    Task("ssa", "Optimise SSA form", "Control flow, editing a function, dataflow analyses and stock passes.",
         "flow/region.hpp flow/control_flow.hpp flow/editor.hpp flow/stock_passes.hpp flow/instruction_set.hpp flow/*"),
    Task("llvm", "Read and write LLVM IR", "LLVM IR as a declared language.",
         "llvm/module.hpp llvm/*"),
    Task("plugins", "Call across languages", "Plugins, global functions and the C API.",
         "abi/plugin.hpp reflect/global_func.hpp reflect/packed_func.hpp core/process_wide.hpp c_api.h abi/* "
         "version.hpp"),
    Task("tvm", "Port code from TVM", "TVM's names for the same things.",
         "compat/*"),
]
TENSOR_CPP = [
    Task("models", "Load and query a model", "Model files, and the values of a model by name.",
         "graph/reflector.hpp graph/* formats/format.hpp formats/onnx/import.hpp formats/onnx/* formats/*"),
    Task("tensor-ir", "Build tensor expressions", "Expressions, types, dimensions, operators and type inference.",
         "ir/expr.hpp ir/type.hpp ir/module.hpp ir/infer_type.hpp ir/op.hpp ir/type_rule.hpp ir/dim_node.hpp ir/*"),
    Task("attributes", "Set an operator's attributes", "A struct for the attributes of each operator.",
         "ops/*"),
    Task("model-passes", "Optimise a model", "The standard passes, and patterns and passes of your own.",
         "transform/optimize.hpp transform/pass.hpp transform/passes/* transform/*"),
    Task("evaluator", "Run a model", "The evaluator, its kernels and its targets.",
         "eval/*"),
    Task("backend", "Write a back end", "Partitioning, layouts, memory planning and costs.",
         "backend/partition.hpp backend/*"),
]

PYTHON = [
    Task("nodes", "Declare and make nodes", "Node classes, their fields, and the values that fields hold.",
         "node field Object with_attrs make_node get_class list_type_keys register_object Effects effects_of Array Map "
         "NDArray DataType"),
    Task("visiting", "Visit and compare", "Walks, folds, structural equality and hashing.",
         "walk WalkAction post_order_visit children traverse Traverser fold Folder structural_equal first_difference "
         "Difference structural_hash variable_aware_hash Interner"),
    Task("analysis", "Analyse and verify", "The verifier, diagnostics, free variables, users and dominators.",
         "diagnose Diagnostics Diagnostic DiagnosticError ir.Span free_variables FreeVariableSets Definitions Users "
         "DominatorTree"),
    Task("rewriting", "Rewrite and lower", "Changing a graph, substitution, and translating one IR into another.",
         "rewrite mutate Mutator map_children splice substitute substitute_free renew_binders lower Lowerer Language"),
    Task("rules", "Match patterns and apply rules", "Patterns, rewrite rules and the rewriter.",
         "transform.apply_rules transform.parse_rules transform.rule transform.Rule transform.RuleLike "
         "transform.Rewritten transform.ConvergenceWarning pattern.node pattern.Capture pattern.*"),
    Task("egraph", "Saturate an e-graph", "Equality saturation, e-class analyses and extraction.",
         "egraph.EGraph egraph.*"),
    Task("text", "Print and parse", "Text for any IR, the formatter, and the queries of an editor.",
         "to_text parse_text ParseError parse_with_recovery format_text Lexicon editor.Document editor.*"),
    Task("saving", "Save and load", "Files, drawings, and the limits on what a file may demand.",
         "save_json load_json save_json_file load_json_file save_binary load_binary save_binary_file load_binary_file "
         "save_text_file load_text_file to_dot limits.*"),
    Task("passes", "Run and test passes", "Pipelines, an `opt` tool, random terms and test-case reduction.",
         "transform.run_passes transform.Pass transform.* opt_main testing.check_rules testing.generate testing.reduce "
         "testing.*"),
    Task("ssa", "Optimise SSA form", "Control flow, editing a function, dataflow analyses and stock passes.",
         "flow.ControlFlow flow.Editor flow.StockPasses flow.*"),
    Task("plugins", "Call across languages", "Plugins, and the functions that C++ and Python share.",
         "load_plugin include_dir cmake_dir register_func get_global_func list_global_funcs PackedFunc library_path"),
]
TENSOR_PYTHON = [
    Task("models", "Load and run a model", "Model files, and the values of a model by name.",
         "load Reflector ReflectorNode Subgraph transform.standard_passes transform.verify ModelWarning "
         "UnsupportedOperatorWarning"),
    Task("tensor-ir", "Build tensor expressions", "Expressions, types, dimensions, operators and type inference.",
         "ir.get_op ir.infer_type ir.Expr ir.Var ir.Constant ir.Op ir.Call ir.*"),
    Task("backend", "Write a back end", "Operators and targets of your own, layouts, memory planning and costs.",
         "backend.register_op backend.register_target backend.*"),
]
# fmt: on
