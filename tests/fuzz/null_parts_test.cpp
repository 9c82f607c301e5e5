// A module that is built field by field may lack any of its parts. Each use of one is then an error or works.
#include <reflir/algo/walk.hpp>

#include "fuzz/child.hpp"
#include "fuzz/modules.hpp"
#include "fuzz/targets.hpp"
#include "support/check.hpp"

namespace fuzz::null_parts_test {

using namespace reflir;

/// Makes one handle in a graph null, in place.
class Puncher {
 public:
  /// What was at `position` among the graph's handles, or nothing if there are fewer.
  static std::string Punch(const ObjectRef& root, int position) {
    std::vector<ObjectRef> nodes;
    Walk(root, [&](const ObjectRef& node) { nodes.push_back(node); });
    Puncher puncher(position);
    for (const ObjectRef& node : nodes) {
      puncher.Visit(node);
      if (puncher.left_ < 0) return StrCat("a part of a ", node->GetTypeKey());
    }
    return {};
  }

 private:
  explicit Puncher(int position) : left_(position) {}

  void Visit(const ObjectRef& node) {
    if (const auto* x = node.as<ModuleNode>()) Parts(x->functions);
    if (const auto* x = node.as<FunctionNode>()) Parts(x->params, x->body, x->ret_annotation, x->unused);
    if (const auto* x = node.as<CallNode>()) Parts(x->op, x->args, x->attrs);
    if (const auto* x = node.as<VarNode>()) Parts(x->type_annotation);
    if (const auto* x = node.as<ConstantNode>()) Parts(x->data);
    if (const auto* x = node.as<TupleNode>()) Parts(x->fields);
    if (const auto* x = node.as<TupleGetItemNode>()) Parts(x->tuple);
    if (const auto* x = node.as<LetNode>()) Parts(x->var, x->value, x->body);
    if (const auto* x = node.as<IfNode>()) Parts(x->cond, x->true_branch, x->false_branch);
    if (const auto* x = node.as<TensorTypeNode>()) Parts(x->shape);
    if (const auto* x = node.as<TupleTypeNode>()) Parts(x->fields);
    if (const auto* x = node.as<FuncTypeNode>()) Parts(x->arg_types, x->ret_type);
    if (const auto* x = node.as<DimExprNode>()) Parts(x->lhs, x->rhs);
  }

  template <class... Fields>
  void Parts(const Fields&... fields) {
    (Part(const_cast<Fields&>(fields)), ...);
  }
  template <class Handle>
  void Part(Handle& handle) {
    if (handle.defined() && left_-- == 0) handle = nullptr;
  }
  template <class Handle>
  void Part(Array<Handle>& items) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (left_-- == 0) items.Set(i, nullptr);
    }
  }
  void Part(Map<String, Function>& functions) {
    for (const auto& entry : Map<String, Function>(functions)) {
      if (left_-- == 0) functions.Set(entry.first, nullptr);
    }
  }

  int left_;
};

TEST_CASE("a module with a null part is an error or works, in every use") {
  const std::vector<Module> modules = SampleModules();
  const std::vector<Use>& uses = UsesOfModule();
  int refused = 0;
  for (std::size_t sample = 0; sample < modules.size(); ++sample) {
    for (int position = 0;; ++position) {
      const Module module = SampleModules()[sample];
      const std::string part = Puncher::Punch(module, position);
      if (part.empty()) break;
      for (const Use& use : uses) {
        const std::string outcome = InChild(256, [&] {
          SetLimits({.max_iterations = 20});  // A loop without its count never ends.
          use.run(module);
        });
        INFO(use.name << " of sample " << sample << " without " << part << " at " << position << ": " << outcome);
        CHECK((outcome == "done" || outcome.starts_with("error: ") || outcome.starts_with("limit: loops run")));
        refused += outcome != "done" ? 1 : 0;
      }
    }
  }
  CHECK(refused > 500);
}

TEST_CASE("the samples are sound, and a null module is an error") {
  for (const Use& use : UsesOfModule()) {
    INFO(use.name);
    CHECK(InChild(256, [&] { use.run(SampleModules()[0]); }) == "done");
    const bool spells_null = std::string_view(use.name) == "ToText";
    CHECK(InChild(256, [&] { use.run(nullptr); }).starts_with(spells_null ? "done" : "error: "));
  }
}

}  // namespace fuzz::null_parts_test
