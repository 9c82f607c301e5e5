// Reflector, its nodes and its subgraphs. A bound graph never changes, so threads may use it without the GIL: an
// edit returns a new one, which reflir.Reflector then holds.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <reflir/graph.hpp>
#include <reflir/impl/io/open_file.hpp>
#include <reflir/impl/tensor/formats/own_files.hpp>
#include <sstream>

#include "bindings.hpp"

namespace reflir::python {
namespace {

using Path = std::filesystem::path;

std::optional<ReflectorNode> OrNone(const ReflectorNode& node) { return node ? std::optional(node) : std::nullopt; }

/// Returns the tensor type, or null if the rank is unknown. Throws if the cause is an untyped input, since the caller
/// can fix that.
const TensorTypeNode* RankedType(const Type& type, const ReflectorNode& node) {
  if (const ReflectorNode input = node.untyped_input()) {
    throw TypeError("the shape of ", detail::Quoted(node.name()), " is unknown: the input ",
                    detail::Quoted(input.name()), " has no type; give it in 'inputs'");
  }
  const TensorTypeNode* tensor = type.as<TensorTypeNode>();
  return tensor != nullptr && tensor->ranked ? tensor : nullptr;
}

template <class Convert>
nb::object ShapeOf(const ReflectorNode& node, Convert convert) {
  const Type type = node.type();
  const TensorTypeNode* tensor = RankedType(type, node);
  if (tensor == nullptr) return nb::none();
  nb::list sizes;
  for (const Dim& dim : tensor->shape) sizes.append(ToPython(convert(dim)));
  return nb::tuple(sizes);
}

void BindNode(nb::module_& m) {
  using Self = const ReflectorNode&;
  nb::class_<ReflectorNode>(m, "ReflectorNode", "One value of a Reflector's graph, as the graph was when it was found.")
      .def_prop_ro("name", &ReflectorNode::name,
                   "Unique in the graph. A value that has none is called `%` and its position.")
      .def_prop_ro("op", &ReflectorNode::op, "`Input`, `Constant`, or the name of the operator or function.")
      .def_prop_ro("expr", &ReflectorNode::expr, "For one output among several, a TupleGetItem of the call.")
      .def_prop_ro("call", &ReflectorNode::call, "The call that makes the value, or None.")
      .def_prop_ro("type", &ReflectorNode::type, "The inferred type.")
      .def_prop_ro("storage", &ReflectorNode::storage, "The blob that the source file writes the value to, or empty.")
      .def_prop_ro("inputs", &ReflectorNode::inputs, nb::rv_policy::move, "The operands, in order.")
      .def_prop_ro("users", &ReflectorNode::users, nb::rv_policy::move, "Each node that reads it.")
      .def_prop_ro("attrs", &ReflectorNode::attrs, "Every attribute of its call, defaults included.")
      .def_prop_ro("position", &ReflectorNode::position, "Its place in the graph's topological order.")
      .def_prop_ro("output_index", &ReflectorNode::output_index, "Which of its call's outputs it is.")
      .def_prop_ro("is_input", &ReflectorNode::is_input, "Whether it is an input of the graph.")
      .def_prop_ro("is_output", &ReflectorNode::is_output, "Whether it is a result of the graph.")
      .def_prop_ro("is_opaque", &ReflectorNode::is_opaque, "Whether the importer did not know its operator.")
      .def_prop_ro(
          "unknown_reason",
          [](Self node) {
            const Type type = node.type();
            return type->IsInstance<UnknownTypeNode>() ? Any(type.as<UnknownTypeNode>()->reason) : Any();
          },
          "Why the type is unknown, or None.")
      .def_prop_ro(
          "dtype",
          [](Self node) {
            const Type type = node.type();
            const TensorTypeNode* tensor = type.as<TensorTypeNode>();
            return tensor != nullptr && !tensor->dtype.is_void() ? Any(tensor->dtype.name()) : Any();
          },
          "None where it is unknown, or the value is no tensor.")
      .def_prop_ro(
          "shape",
          [](Self node) {
            return ShapeOf(
                node, [](const Dim& dim) { return as_const_int(dim) != nullptr ? Any(*as_const_int(dim)) : Any(dim); });
          },
          "Ints and symbolic sizes, or None. A TypeError names an input whose missing type it needs.")
      .def(
          "shape_at",
          [](Self node, const DimBindings& sizes) {
            for (const auto& [name, size] : sizes) {
              if (size < 0) throw ValueError("the size ", detail::Quoted(name), " cannot be ", size);
            }
            return ShapeOf(node, [&](const Dim& dim) { return Any::From(EvaluateDim(dim, sizes)); });
          },
          nb::arg("sizes"), "The shape as ints, with None for a size that stays unknown.")
      .def(
          "__eq__", [](Self node, Self other) { return node == other; }, nb::is_operator())
      .def("__hash__", &ReflectorNode::position)
      .def("__repr__", [](Self node) {
        return StrCat('<', Printable(node.name()), ": ", Repr(node.type()), " = ", Printable(node.op()), '>');
      });
}

void BindSubgraph(nb::module_& m) {
  nb::class_<Subgraph>(m, "Subgraph", "Some nodes of a graph, and all on paths between them.")
      .def_prop_ro("nodes", &Subgraph::nodes, nb::rv_policy::copy, "In the order of the graph.")
      .def_prop_ro("inputs", &Subgraph::inputs, nb::rv_policy::copy,
                   "What the nodes read from outside, other than constants, and the graph's inputs among them.")
      .def_prop_ro("outputs", &Subgraph::outputs, nb::rv_policy::copy,
                   "The nodes that are read outside, are outputs of the graph, or are read by nothing inside.")
      .def_prop_ro(
          "edges",
          [](const Subgraph& part) {
            nb::list edges;
            for (const Subgraph::Edge& edge : part.edges())
              edges.append(nb::make_tuple<nb::rv_policy::copy>(edge.from, edge.to));
            return edges;
          },
          "Pairs of a value and one that reads it, both among the nodes.")
      .def("to_function", &Subgraph::ToFunction,
           "Return a function from `inputs` to `outputs`, which holds the constants that it reads.", ReleaseGil())
      .def("to_module", &Subgraph::ToModule, "Return a module with that function as `main`.", ReleaseGil());
}

/// Turns a method that edits a graph into a function that returns an edited copy.
template <class... Args>
auto OnCopy(void (Reflector::*edit)(Args...)) {
  return [edit](const Reflector& graph, Args... args) {
    Reflector copy = graph;
    (copy.*edit)(std::move(args)...);
    return copy;
  };
}

Reflector Load(const ModelSource& source, const std::optional<Path>& init, const InputTypes& inputs, bool map_file) {
  Reflector graph;
  graph.LoadGraph(source, {.init = init.value_or(Path()), .inputs = inputs, .map_file = map_file});
  return graph;
}

void BindGraph(nb::module_& m) {
  using Self = const Reflector&;
  nb::class_<NodeName>(m, "NodeName").def(nb::init<const ReflectorNode&>()).def_static("of", [](const String& name) {
    return NodeName(name);
  });
  nb::class_<Reflector>(m, "Graph")
      .def(nb::init<>())
      .def_static(
          "from_module", [](const Module& module) { return Reflector(module); }, ReleaseGil())
      .def_static(
          "from_file",
          [](const Path& path, const std::optional<Path>& init, const InputTypes& inputs, bool map_file) {
            return Load(OpenModel(path, {map_file}), init, inputs, map_file);
          },
          nb::arg("path"), nb::arg("init").none(), nb::arg("inputs"), nb::arg("map_file"), ReleaseGil())
      .def_static(
          "from_bytes",
          [](const nb::bytes& bytes, const std::optional<Path>& init, const InputTypes& inputs) {
            const std::string_view content(bytes.c_str(), bytes.size());
            const WithoutGil released;
            return Load({{content, nullptr}}, init, inputs, false);
          },
          nb::arg("bytes"), nb::arg("init").none(), nb::arg("inputs"))
      .def(
          "save",
          [](Self graph, const Path& path, std::int64_t opset, std::optional<bool> external_data) {
            graph.Save(path, {opset, external_data});
          },
          nb::arg("path"), nb::arg("opset"), nb::arg("external_data").none(), ReleaseGil())
      .def("module", &Reflector::module)
      .def("size", &Reflector::size)
      .def("find_node", [](Self graph, const String& name) { return OrNone(graph.FindNode(name)); })
      .def("find_input", [](Self graph, const String& name) { return OrNone(graph.FindInput(name)); })
      .def("find_output", [](Self graph, const String& name) { return OrNone(graph.FindOutput(name)); })
      .def("get_node", &Reflector::GetNode)
      .def(
          "next_node",
          [](Self graph, const NodeName* node) {
            return OrNone(node != nullptr ? graph.FindNextNode(*node) : graph.FindNextNode());
          },
          nb::arg("node").none())
      .def(
          "nodes", [](Self graph) { return graph.FindAllNodes(); }, ReleaseGil())
      .def("inputs", &Reflector::Inputs)
      .def("output_names", [](Self graph) { return Array<std::string>(graph.OutputNames()); })
      .def("weights", &Reflector::Weights, ReleaseGil())
      .def(
          "unsupported_ops",
          [](Self graph) {
            const auto counts = graph.UnsupportedOps();
            return Map<String, std::size_t>(counts.begin(), counts.end());
          },
          ReleaseGil())
      .def("subgraph", &Reflector::FindSubgraph, ReleaseGil())
      .def("with_attrs", OnCopy(&Reflector::SetAttrs), ReleaseGil())
      .def("with_input_types", OnCopy(&Reflector::SetInputTypes), ReleaseGil())
      .def("with_bound", OnCopy(&Reflector::BindInputs), ReleaseGil())
      .def("with_replaced", OnCopy<const NodeName&, Expr>(&Reflector::ReplaceAllUses), ReleaseGil())
      .def(
          "with_imported",
          [](Self graph, const String& text) {
            Reflector copy = graph;
            ReflectorNode node = copy.Import(text);
            return std::pair(copy, std::move(node));
          },
          ReleaseGil())
      .def("fix_sizes", &Reflector::FixSizes, ReleaseGil())
      .def("cut", &Reflector::Cut, ReleaseGil())
      .def("to_float16", &Reflector::ToFloat16, ReleaseGil())
      .def("freeze_defaults", &Reflector::FreezeDefaults, ReleaseGil())
      .def("drop_unused_inputs", &Reflector::DropUnusedInputs, ReleaseGil())
      .def("export_node", &Reflector::Export, ReleaseGil())
      .def(
          "text",
          [](Self graph) {
            std::ostringstream text;
            text.exceptions(std::ios::badbit);
            graph.DumpGraph(text);
            return text.str();
          },
          ReleaseGil())
      .def("dot", &Reflector::ToDot, ReleaseGil())
      .def(
          "run",
          [](Self graph, const Map<String, NDArray>& feeds, const Array<std::string>& outputs,
             const std::string& target) {
            return graph.Run(feeds, {.outputs = {outputs.begin(), outputs.end()}, .target = target});
          },
          ReleaseGil());
}

const Binder kGraphBinder([](nb::module_& m) {
  BindNode(m);
  BindSubgraph(m);
  BindGraph(m);
  m.def(
      "load_own_file",
      [](const Path& path) {
        return detail::InFile(path,
                              [&] { return detail::LoadOwnFormat(OpenModel(path).content, path).value_or(nullptr); });
      },
      ReleaseGil());
  m.def(
      "load_own_bytes",
      [](const String& bytes) {
        return detail::LoadOwnFormat({bytes.view(), nullptr}, {}).value_or(nullptr);
      },
      ReleaseGil());
  m.def("load_input_types", &LoadInputTypes);
  m.def("write_file", [](const Path& path, const nb::bytes& bytes) {
    const std::string_view content(bytes.c_str(), bytes.size());
    const WithoutGil released;
    WriteFile(path, content);
  });
});

}  // namespace
}  // namespace reflir::python
