// The generic algorithms, the file formats and plugins, and the C API that this library exports.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include <reflir/impl/tensor/formats/own_files.hpp>
#include <reflir/plugin.hpp>
#include <reflir/reflir.hpp>

#include "bindings.hpp"

REFLIR_DEFINE_C_API();

namespace reflir::python {
namespace {

using std::filesystem::path;

WalkAction CallWalker(nb::handle callback, const ObjectRef& node) {
  if (callback.is_none()) return WalkAction::kContinue;
  const nb::object answer = CallPython(callback, std::array{WrapNode(node).ptr()});
  if (answer.is_none()) return WalkAction::kContinue;
  return nb::isinstance<WalkAction>(answer) ? nb::cast<WalkAction>(answer) : WalkAction::kContinue;
}

ObjectRef CallRewriter(nb::handle callback, const ObjectRef& node) {
  return callback.is_none() ? nullptr : CallOnNode(callback, node.get());
}

void BindGraphAlgorithms(nb::module_& m) {
  const auto value = [](const char* name) { return nb::arg(name).none(); };
  m.def(
      "structural_equal",
      [](const Any& lhs, const Any& rhs, bool map_free_vars) { return StructuralEqual(lhs, rhs, {map_free_vars}); },
      value("lhs"), value("rhs"), nb::kw_only(), nb::arg("map_free_vars") = false, ReleaseGil(),
      "Return whether two values have the same types and fields, up to the renaming of bound variables.\n"
      "\n"
      "Sharing makes no difference. With `map_free_vars`, free variables may be renamed too.\n"
      "\n"
      ">>> reflir.structural_equal(Add(Num(1), Num(2)), reflir.parse_text(\"1 + 2\", Expr))\n"
      "True");
  m.def("structural_hash", &StructuralHash, value("value"), ReleaseGil(),
        "Return a hash that agrees with `structural_equal`, and is the same in every process.");
  m.def(
      "first_difference",
      [](const Any& lhs, const Any& rhs, bool map_free_vars) -> std::optional<std::tuple<String, Any, Any>> {
        const std::optional<Difference> found = FirstDifference(lhs, rhs, {map_free_vars});
        if (!found) return std::nullopt;
        return std::tuple<String, Any, Any>(found->path, found->lhs, found->rhs);
      },
      value("lhs"), value("rhs"), nb::arg("map_free_vars"), ReleaseGil());

  nb::enum_<WalkAction>(m, "WalkAction", "What a walk's callback may return.")
      .value("CONTINUE", WalkAction::kContinue)
      .value("SKIP", WalkAction::kSkip)
      .value("STOP", WalkAction::kStop);
  m.def(
      "walk",
      [](const ObjectRef& root, nb::handle before, nb::handle after) {
        return Walk(
            root, [&](const ObjectRef& node) { return CallWalker(before, node); },
            [&](const ObjectRef& node) { return CallWalker(after, node); });
      },
      value("root"), value("before") = nb::none(), value("after") = nb::none(),
      "Visit each distinct node once, calling `before` on the way down and `after` on the way up.\n"
      "\n"
      "A callback may return a `WalkAction`. The result is False if a callback stopped the walk.\n"
      "\n"
      ">>> seen = []\n"
      ">>> reflir.walk(Add(Num(1), Num(2)), after=seen.append)\n"
      "True\n"
      ">>> [reflir.to_text(node) for node in seen]\n"
      "['1', '2', '1 + 2']");
  m.def(
      "rewrite",
      [](const ObjectRef& root, nb::handle after, nb::handle before) {
        return Rewrite(
            root, [&](const ObjectRef& node) { return CallRewriter(before, node); },
            [&](const ObjectRef& node) {
              ObjectRef result = CallRewriter(after, node);
              return result.defined() ? result : node;
            });
      },
      value("root"), value("after") = nb::none(), nb::kw_only(), value("before") = nb::none(),
      "Rebuild bottom-up with what `after` returns for each distinct node; None keeps it. A node that `before` returns "
      "replaces a whole subgraph.");
  m.def("substitute", &Substitute, nb::arg("root"), nb::arg("replacements"), ReleaseGil(),
        "Return the graph in which each key node is replaced by its value, all at once.\n"
        "\n"
        ">>> one = Num(1)\n"
        ">>> reflir.to_text(reflir.substitute(Add(one, one), {one: Num(5)}))\n"
        "'5 + 5'");
  m.def("deep_copy", &DeepCopy<ObjectRef>, ReleaseGil());
  m.def(
      "to_dot", [](const ObjectRef& root) { return String(ToDot(root)); }, nb::arg("root"), ReleaseGil(),
      "Draw any graph, as text for Graphviz.");

  // It keeps the GIL, which is what stops two threads from using one at once.
  nb::class_<Interner>(m, "Interner", "Call it on a graph to get one in which equal nodes are the same node.")
      .def(nb::init<>())
      .def(
          "__call__", [](Interner& self, const ObjectRef& root) { return self(root); }, nb::arg("root"));
}

void BindFiles(nb::module_& m) {
  const auto root = nb::arg("root").none();
  m.def(
      "save_json", [](const ObjectRef& node) { return String(SaveJSON(node)); }, root, ReleaseGil(),
      "Return the graph as JSON text, with its sharing.\n"
      "\n"
      ">>> reflir.to_text(reflir.load_json(reflir.save_json(Add(Num(1), Num(2)))))\n"
      "'1 + 2'");
  m.def(
      "save_binary",
      [](const ObjectRef& node) {
        std::string bytes;
        {
          const WithoutGil release;
          bytes = SaveBinary(node);
        }
        return nb::bytes(bytes.data(), bytes.size());
      },
      root, "Return the graph in the binary format.");
  m.def("save_json_file", &SaveJSONFile, root, nb::arg("path"), ReleaseGil(),
        "Write the graph to a file as JSON. An existing file is replaced atomically.");
  m.def("save_binary_file", &SaveBinaryFile, root, nb::arg("path"), ReleaseGil(),
        "Write the graph to a file in the binary format. An existing file is replaced atomically.");

  const auto skip = nb::arg("skip_unknown_fields") = false;
  const auto verify = nb::arg("verify_tensors") = true;
  const auto ancestors = nb::arg("ancestor_versions") = nb::dict();
  using AncestorVersions = Map<String, std::uint32_t>;
  // Calls `load` with these options, and with the limits of reflir.limits.
  static constexpr auto kLoad = [](auto load, const auto& input, const LoadOptions& given) {
    return detail::LoadWithinLimits([&](const LoadOptions& limits) {
      LoadOptions options = given;
      options.max_nodes = limits.max_nodes;
      options.max_nesting = limits.max_nesting;
      options.max_expanded_values = limits.max_expanded_values;
      return load(input, options);
    });
  };
  m.def(
      "load_json",
      [](const String& text, bool skip_unknown, const AncestorVersions& versions) {
        return kLoad(&LoadJSON, text, {.skip_unknown_fields = skip_unknown, .ancestor_versions = &versions});
      },
      nb::arg("text"), nb::kw_only(), skip, ancestors, ReleaseGil(),
      "Return the graph in a text that `save_json` gave.");
  m.def(
      "load_json_file",
      [](const path& file, bool skip_unknown, const AncestorVersions& versions) {
        return kLoad(&LoadJSONFile, file, {.skip_unknown_fields = skip_unknown, .ancestor_versions = &versions});
      },
      nb::arg("path"), nb::kw_only(), skip, ancestors, ReleaseGil(),
      "Return the graph in a file that `save_json_file` wrote.");
  m.def(
      "load_binary",
      [](const String& bytes, bool skip_unknown, bool check, const AncestorVersions& versions) {
        const auto load = [](std::string_view data, const LoadOptions& options) { return LoadBinary(data, options); };
        return kLoad(load, bytes,
                     {.skip_unknown_fields = skip_unknown, .verify_tensors = check, .ancestor_versions = &versions});
      },
      nb::arg("data"), nb::kw_only(), skip, verify, ancestors, ReleaseGil(),
      "Return the graph in bytes that `save_binary` gave.");
  m.def(
      "load_binary_file",
      [](const path& file, bool skip_unknown, bool check, bool map_file, const AncestorVersions& versions) {
        return kLoad(&LoadBinaryFile, file,
                     {.skip_unknown_fields = skip_unknown,
                      .verify_tensors = check,
                      .map_file = map_file,
                      .ancestor_versions = &versions});
      },
      nb::arg("path"), nb::kw_only(), skip, verify, nb::arg("map_file") = false, ancestors, ReleaseGil(),
      "Read what save_binary_file wrote. With map_file its tensors point into the file, which must then not be written "
      "in place.");

  m.def("load_plugin", &LoadPlugin, nb::arg("path"), ReleaseGil(),
        "Load a shared library's types, functions, printers and operators, all or nothing.");
}

const Binder kAlgorithmsBinder([](nb::module_& m) {
  BindGraphAlgorithms(m);
  BindFiles(m);
});

}  // namespace
}  // namespace reflir::python
