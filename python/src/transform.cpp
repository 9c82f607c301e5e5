// Patterns, rules and passes. pattern.py, transform.py and testing.py give them their Python form.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <reflir/pass/check_rules.hpp>
#include <reflir/text/rules.hpp>
#include <reflir/transform.hpp>

#include "diagnostics.hpp"
#include "rules.hpp"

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

detail::LeanVector<detail::Search> Searches(const std::vector<AnyPattern>& patterns) {
  detail::LeanVector<detail::Search> searches;
  searches.MakeRoom(patterns.size());
  for (const AnyPattern& pattern : patterns) searches.push_back(pattern.search());
  return searches;
}

/// Makes a step that runs the rules, in the ExprRewriter for a root of the tensor IR and otherwise in the Rewriter.
AnyPass::Step StepOfRules(const std::vector<Rule>& rules, std::size_t max_rewrites) {
  return [plain = Rewriter(rules, {max_rewrites}), typed = ExprRewriter(rules, {max_rewrites})](
             const ObjectRef& root, Diagnostics& /*diagnostics*/) {
    return IsTensorRoot(root) ? typed(root) : plain(root);
  };
}

/// A rule that gives every node to a function. That is the commonest rule in Python, so it goes without a Matched.
Rule RuleForEveryNode(const std::string& name, const KeptFunction& function) {
  const auto replace = [note = StrCat("in the rule ", detail::Quoted(name)),
                        callback = function.callback](const Matched& match) {
    return callback.With([&](nb::handle callable) {
      try {
        return CallOnNode(callable, match.root().get());
      } catch (nb::python_error& error) {
        if (error.matches(PyExc_Exception)) CallPython(error.value().attr("add_note"), nb::make_tuple(String(note)));
        throw;
      }
    });
  };
  return {name, AnyPattern(detail::MatchType(TypeInfoOf<Object>())), replace};
}

void BindPatterns(nb::module_& m) {
  nb::class_<Matched>(m, "Matched")
      .def("root", [](const Matched& self) { return self.root(); })
      .def("named", [](const Matched& self, const String& name) { return self.Get(name); })
      .def("get", [](const Matched& self, const AnyCapture& capture) { return self[capture]; });
  KeepingClass<AnyPattern>(m, "Pattern")
      .def(
          "both", [](const AnyPattern& self, const AnyPattern& other) { return self & other; }, Keeping())
      .def(
          "either", [](const AnyPattern& self, const AnyPattern& other) { return self | other; }, Keeping())
      .def("optional", &pattern::Optional<Any>, Keeping())
      .def("single_use", &pattern::SingleUse<Any>, Keeping())
      .def(
          "where",
          [](const AnyPattern& self, const KeptFunction& test) {
            return self.Where([test = test.callback](const Any& value) { return test(value).cast<bool>(); });
          },
          Keeping())
      .def(
          "when",
          [](const AnyPattern& self, const KeptFunction& guard) {
            return self.When([guard = guard.callback](const Matched& match) { return guard(match).cast<bool>(); });
          },
          Keeping())
      .def(
          "why_not",
          [](const AnyPattern& self, const ObjectRef& node, const ObjectRef& graph) -> Any {
            const std::optional<Mismatch> why = self.WhyNot(node, graph);
            return why ? Any(Array<Any>{why->path, why->expected, why->found, why->message}) : Any();
          },
          nb::arg("node").none(), nb::arg("graph").none())
      .def(
          "output_of", [](const AnyPattern& self, std::int32_t i) -> AnyPattern { return pattern::OutputOf(self, i); },
          Keeping())
      .def(
          "as_type", [](const AnyPattern& self) -> AnyPattern { return pattern::HasType(self); }, Keeping())
      .def(
          "as_field",
          [](const AnyPattern& self, const String& key, const String& name) -> AnyPattern {
            return pattern::Field(key.view(), name.view(), self);
          },
          Keeping())
      .def("match", &AnyPattern::Match, nb::arg("node").none(), nb::arg("graph").none())
      .def_static("anything", &pattern::Anything)
      .def_static(
          "literal", [](const Any& value) { return AnyPattern(detail::MatchLiteral(value)); }, nb::arg("value").none())
      .def_static(
          "of_type",
          [](const String& key, const std::vector<AnyPattern>& parts, bool commutes) {
            return AnyPattern(detail::MatchPositions(GetTypeInfo(key), Searches(parts), commutes));
          },
          Keeping())
      .def_static("filled", [](double value) -> AnyPattern { return pattern::Filled(value); })
      .def_static("call", &CallWith, nb::arg("ops"), nb::arg("args").none(), nb::arg("attrs"), Keeping())
      .def_static(
          "items", [](const std::vector<AnyPattern>& items) { return AnyPattern(detail::MatchItems(Searches(items))); },
          Keeping());
  KeepingClass<AnyCapture, AnyPattern>(m, "Capture")
      .def("__init__", [](AnyCapture* self, std::string name, bool equal_terms) {
        new (self) AnyCapture({std::move(name), equal_terms});
      });
}

void BindRules(nb::module_& m) {
  KeepingClass<Rule>(m, "Rule")
      .def(
          "__init__",
          [](Rule* self, std::string name, const AnyPattern& pattern, const KeptFunction& replace) {
            const auto call = [replace = replace.callback](const Matched& match) {
              return replace(match).cast<ObjectRef>();
            };
            new (self) Rule{std::move(name), pattern, call};
          },
          Keeping())
      .def_ro("name", &Rule::name)
      .def(
          "pattern", [](const Rule& self) { return self.pattern; }, Keeping())
      .def(
          "with_pattern",
          [](const Rule& self, const AnyPattern& pattern) {
            return Rule{self.name, pattern, self.replace, self.may_change_effects};
          },
          Keeping())
      .def(
          "changing_effects",
          [](const Rule& self) {
            return Rule{self.name, self.pattern, self.replace, true};
          },
          Keeping())
      .def_static("for_every_node", &RuleForEveryNode, Keeping())
      .def_static("from_patterns", &MakeRule, Keeping());
  m.def("parse_rules",
        [](const String& text, const String& key, const String& source, const Map<String, ObjectRef>& variables) {
          return ParseRules(text, GetTypeInfo(key), {source, variables});
        });
  nb::class_<RewriteReport>(m, "RewriteReport")
      .def_ro("fired", &RewriteReport::fired)
      .def_ro("converged", &RewriteReport::converged)
      .def_ro("refused", &RewriteReport::refused)
      .def_ro("unsettled", &RewriteReport::unsettled);
  // Where every rule is a Python function, releasing the GIL would only mean taking it again for each node.
  m.def("apply_rules", [](const ObjectRef& root, const AnyPass& rules, bool are_functions) {
    std::optional<WithoutGil> release;
    if (!are_functions || IsTensorRoot(root)) release.emplace();
    Diagnostics diagnostics;
    const Rewritten<ObjectRef> result = rules.step()(root, diagnostics);
    return std::pair<ObjectRef, RewriteReport>(result.root, result);
  });
}

std::pair<ObjectRef, std::vector<PassReport>> RunOnAny(const ObjectRef& root, const std::vector<AnyPass>& passes,
                                                       bool verify, bool allow_free_variables, nb::handle on_pass,
                                                       nb::handle on_invalid) {
  BasicPassOptions<Object> options{.verify = verify, .diagnose = {.allow_free_variables = allow_free_variables}};
  if (!on_pass.is_none()) options.on_pass = Callback(on_pass);
  if (!on_invalid.is_none()) options.on_invalid = Callback(on_invalid);
  const WithoutGil release;
  BasicPassResult<Object> result = root->IsInstance<ModuleNode>()
                                       ? PassTraits<ModuleNode>::Runner(TypeInfoOf<ModuleNode>(), options)(root, passes)
                                       : PassRunner(TypeInfoOf<Object>(), options)(root, passes);
  return {std::move(result.root), std::move(result.reports)};
}

void BindPasses(nb::module_& m) {
  nb::class_<PassReport, RewriteReport>(m, "PassReport")
      .def_ro("name", &PassReport::name)
      .def_ro("seconds", &PassReport::seconds)
      .def_ro("changed", &PassReport::changed)
      .def_ro("depth", &PassReport::depth)
      .def_ro("is_pipeline", &PassReport::is_pipeline);
  KeepingClass<AnyPass>(m, "Pass")
      .def(nb::init<std::string, std::vector<AnyPass>, std::size_t>(), Keeping())
      .def_static(
          "for_each",
          [](std::string name, const String& key, std::vector<AnyPass> parts, std::size_t threads) {
            return AnyPass(std::move(name), GetTypeInfo(key), std::move(parts), {threads});
          },
          Keeping())
      .def("name", &AnyPass::name)
      .def(
          "typed",
          [](const AnyPass& self, const String& takes, const String& gives) {
            return self.Typed(GetTypeInfo(takes), RootTypeOf(GetTypeInfo(gives)));
          },
          Keeping())
      .def("register",
           [](const AnyPass& self, bool replace) {
             BasicPass<ModuleNode> pass(self);
             static_cast<AnyPass&>(pass) = self;  // From Python it still takes the roots that it took.
             RegisterPass(pass, {replace});
           })
      .def_static(
          "from_rules",
          [](std::string name, const std::vector<Rule>& rules, std::size_t max_rewrites) {
            return AnyPass(std::move(name), StepOfRules(rules, max_rewrites));
          },
          Keeping())
      .def_static(
          "from_function",
          [](std::string name, const KeptFunction& run) -> AnyPass {
            return BasicPass<Object>(std::move(name),
                                     [run = run.callback](const ObjectRef& root) { return NodeOrErrors(run(root)); });
          },
          Keeping());
  m.def("get_pass", [](const String& name) -> AnyPass { return GetPass(name); });
  m.def("list_passes", &ListPasses);
  m.def(
      "standard_passes",
      [](std::optional<std::size_t> bytes, bool fuse, std::int64_t max_opset) {
        const std::vector<Pass> passes = StandardPasses(bytes ? FoldOptions{*bytes} : FoldOptions(),
                                                        fuse ? FusionPasses(max_opset) : std::vector<Pass>());
        return std::vector<AnyPass>(passes.begin(), passes.end());
      },
      nb::arg("max_bytes").none(), nb::arg("fuse"), nb::arg("max_opset"));
  m.def("verify", &Verify, ReleaseGil());
  m.def("run_passes", &RunOnAny, nb::arg("root"), nb::arg("passes"), nb::arg("verify"), nb::arg("allow_free_variables"),
        nb::arg("on_pass").none(), nb::arg("on_invalid").none());
}

/// `remember(term)` and `compare(term)` each give a string if the term has no value, to say why.
ValueOracle OracleOf(nb::handle remember, nb::handle compare) {
  const auto ask = [](const Callback& callback, const ObjectRef& term) {
    const Any answer = callback(term);
    if (answer.is<String>()) throw ValueError(answer.cast<std::string>());
    return answer.cast<bool>();
  };
  return [=, remember = Callback(remember), compare = Callback(compare)](const ObjectRef& term) {
    ask(remember, term);
    return [=](const ObjectRef& other) { return ask(compare, other); };
  };
}

void BindTesting(nb::module_& m) {
  nb::class_<GenerateOptions>(m, "GenerateOptions")
      .def(nb::init<std::size_t, std::vector<ObjectRef>, std::vector<std::string>, bool>());
  m.def("generate", [](const String& key, std::uint64_t seed, const GenerateOptions& options) {
    return Generate(GetTypeInfo(key), seed, options);
  });
  m.def("reduce", [](const ObjectRef& root, const String& key, nb::handle fails, std::vector<std::string> exclude) {
    const auto test = [fails = Callback(fails)](const ObjectRef& term) { return fails(term).cast<bool>(); };
    return Reduce(root, GetTypeInfo(key), test, {std::move(exclude)});
  });
  m.def("check_rules", [](const std::vector<Rule>& rules, const String& key, nb::handle remember, nb::handle compare,
                          std::size_t trials, std::uint64_t seed, const GenerateOptions& terms) {
    const RuleCheck check = CheckRules(rules, GetTypeInfo(key), OracleOf(remember, compare), {trials, seed, terms});
    Array<Any> wrong;
    for (const WrongRule& rule : check.wrong)
      wrong.push_back(Array<Any>{rule.name, rule.before, rule.after, rule.message});
    return std::pair(wrong, check.untested);
  });
}

const Binder kTransformBinder([](nb::module_& m) {
  BindFunction(m);
  BindPatterns(m);
  BindRules(m);
  BindPasses(m);
  BindTesting(m);
  BindSaturation(m);
});

}  // namespace
}  // namespace reflir::python
