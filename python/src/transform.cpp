// Patterns, rules and passes. reflir/pattern.py and reflir/transform.py give them their Python form.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/transform.hpp>

#include "bindings.hpp"

namespace reflir::python {
namespace {

using AnyPattern = pattern::Pattern<Any>;
using AnyCapture = pattern::Capture<Any>;

AnyPattern CallWith(const std::vector<std::string>& names, const std::optional<AnyPattern>& args,
                    const std::map<std::string, AnyPattern>& attrs) {
  std::vector<Op> ops;
  ops.reserve(names.size());
  for (const std::string& name : names) ops.push_back(GetOp(name));
  pattern::CallPattern call{pattern::Ops(ops)};
  if (args) call = call.Args(*args);
  for (const auto& [name, value] : attrs) call = call.Attr(name, value);
  return call;
}

void BindPatterns(nb::module_& m) {
  nb::class_<Matched>(m, "Matched")
      .def("root", [](const Matched& self) { return self.root(); })
      .def("get", [](const Matched& self, const AnyCapture& capture) { return self[capture]; });
  nb::class_<AnyPattern>(m, "Pattern")
      .def("both", [](const AnyPattern& self, const AnyPattern& other) { return self & other; })
      .def("either", [](const AnyPattern& self, const AnyPattern& other) { return self | other; })
      .def("optional", &pattern::Optional<Any>)
      .def("single_use", &pattern::SingleUse<Any>)
      .def("where",
           [](const AnyPattern& self, nb::handle test) {
             return self.Where([test = Callback(test)](const Any& value) { return test(value).cast<bool>(); });
           })
      .def("output_of", [](const AnyPattern& self, std::int32_t i) -> AnyPattern { return pattern::OutputOf(self, i); })
      .def("as_type", [](const AnyPattern& self) -> AnyPattern { return pattern::HasType(self); })
      .def("as_field",
           [](const AnyPattern& self, const String& key, const String& name) -> AnyPattern {
             return pattern::Field(key.view(), name.view(), self);
           })
      .def("match", &AnyPattern::Match, nb::arg("node").none(), nb::arg("graph").none())
      .def_static("anything", &pattern::Anything)
      .def_static(
          "literal", [](const Any& value) { return AnyPattern(detail::MatchLiteral(value)); }, nb::arg("value").none())
      .def_static("of_type", [](const String& key) { return AnyPattern(detail::MatchType(GetTypeInfo(key))); })
      .def_static("filled", [](double value) -> AnyPattern { return pattern::Filled(value); })
      .def_static("call", &CallWith, nb::arg("ops"), nb::arg("args").none(), nb::arg("attrs"))
      .def_static("items", [](const std::vector<AnyPattern>& items) {
        std::vector<detail::Search> searches;
        searches.reserve(items.size());
        for (const AnyPattern& item : items) searches.push_back(item.search());
        return AnyPattern(detail::MatchItems(searches));
      });
  nb::class_<AnyCapture, AnyPattern>(m, "Capture").def(nb::init<>());
}

void BindRules(nb::module_& m) {
  nb::class_<Rule>(m, "Rule").def("__init__", [](Rule* self, std::string name, const AnyPattern& pattern,
                                                 nb::handle replace) {
    const auto call = [replace = Callback(replace)](const Matched& match) { return replace(match).cast<ObjectRef>(); };
    new (self) Rule{std::move(name), pattern, call};
  });
  nb::class_<RewriteReport>(m, "RewriteReport")
      .def_ro("fired", &RewriteReport::fired)
      .def_ro("converged", &RewriteReport::converged)
      .def_ro("unsettled", &RewriteReport::unsettled);
  m.def(
      "apply_rules",
      [](const ObjectRef& root, const std::vector<Rule>& rules, std::size_t max_rewrites) {
        const bool tensors = root->IsInstance<ExprNode>() || root->IsInstance<ModuleNode>();
        const Rewritten<ObjectRef> result =
            tensors ? ExprRewriter(rules, {max_rewrites})(root) : Rewriter(rules, {max_rewrites})(root);
        return std::pair<ObjectRef, RewriteReport>(result.root, result);
      },
      ReleaseGil());
}

void BindPasses(nb::module_& m) {
  nb::class_<PassReport, RewriteReport>(m, "PassReport")
      .def_ro("name", &PassReport::name)
      .def_ro("seconds", &PassReport::seconds)
      .def_ro("changed", &PassReport::changed)
      .def_ro("folded_inputs", &PassReport::folded_inputs);
  nb::class_<Pass>(m, "Pass")
      .def("name", &Pass::name)
      .def("register", [](const Pass& self, bool replace) { RegisterPass(self, {replace}); })
      .def_static("from_rules",
                  [](std::string name, std::vector<Rule> rules, std::size_t max_rewrites) {
                    return Pass(std::move(name), std::move(rules), {max_rewrites});
                  })
      .def_static("from_function", [](std::string name, nb::handle run) {
        return Pass(std::move(name),
                    [run = Callback(run)](const Module& module) { return run(module).cast<Module>(); });
      });
  m.def("get_pass", [](const String& name) { return GetPass(name); });
  m.def("list_passes", &ListPasses);
  m.def(
      "standard_passes",
      [](std::optional<std::size_t> bytes) { return bytes ? StandardPasses({*bytes}) : StandardPasses(); },
      nb::arg("max_bytes").none());
  m.def("verify", &Verify, ReleaseGil());
  m.def("run_passes", [](const Module& module, const std::vector<Pass>& passes, bool verify, nb::handle on_pass) {
    const PassOptions options{.verify = verify, .on_pass = Callback(on_pass)};
    const WithoutGil release;
    return RunPasses(module, passes, options).module;
  });
}

const Binder kTransformBinder([](nb::module_& m) {
  BindPatterns(m);
  BindRules(m);
  BindPasses(m);
});

}  // namespace
}  // namespace reflir::python
