// Defines what <reflir/rewrite/mismatch.hpp> declares.
#pragma once

#include <cstdint>
#include <optional>
#include <reflir/impl/rules/matcher.hpp>
#include <reflir/rewrite/mismatch.hpp>
#include <string>

namespace reflir::detail {

/// Returns a few words for a value, such as "2", "a list of 3" or "a calc.Add".
REFLIR_LAZY std::string DescribeBriefly(const Any& value) {
  const Object* node = ChildOf(value);
  if (node == nullptr) return Brief(value);
  if (BuiltinOf(node) == Builtin::kArray) return StrCat("a list of ", ItemsOf(node).size());
  const bool is_named = node->GetTypeInfo().kind != NodeKind::kValue;
  const FieldInfo* name = is_named ? FieldsOf(node->GetTypeInfo()).Find("name") : nullptr;
  return name != nullptr ? StrCat("the ", node->GetTypeKey(), ' ', Brief(name->Read(node)))
                         : StrCat("a ", node->GetTypeKey());
}

/// Returns the words for what a part of a pattern asks for.
REFLIR_LAZY std::string Expectation(const PatternNode& node, const PatternMatcher& matcher) {
  switch (node.kind) {
    case PatternNode::kType:
    case PatternNode::kField: return StrCat("a ", node.type->key, node.is_exact ? " itself" : "");
    case PatternNode::kLiteral: {
      const Object* object = ChildOf(node.literal);
      const bool by_fields = object != nullptr && object->GetTypeInfo().kind == NodeKind::kValue;
      return DescribeBriefly(node.literal) + (by_fields ? " equal to the pattern's" : "");
    }
    case PatternNode::kCapture: {
      const Any held = matcher.Held(node);
      if (!held.defined()) return "a value for " + CaptureLabel(node);
      const char* how = node.equal_terms || ChildOf(held) == nullptr ? "the equal of" : "the very same node as";
      return StrCat(how, " what ", CaptureLabel(node), " holds (", DescribeBriefly(held), ')');
    }
    case PatternNode::kItems: return StrCat("a list of at most ", node.parts.size());
    case PatternNode::kSingleUse: return "a node with no other user";
    case PatternNode::kHolds: return "a value of the pattern's type";
    case PatternNode::kGuard: return "what passes the guard";
    default: return node.text.empty() ? "what passes the test" : node.text;
  }
}

REFLIR_ENGINE std::optional<Mismatch> FindMismatch(const PatternNode& pattern, const ObjectRef& node,
                                                   const ObjectRef& graph) {
  const Program& program = Program::Of(pattern);
  StandaloneMatcher matcher(pattern, node, graph);
  std::optional<Mismatch> furthest;
  std::uint32_t most = 0;
  const auto on_failure = [&](const Instruction& step, const Any& found, std::uint32_t steps) {
    steps += step.op == Instruction::kGuard ? 1 : 0;
    if (furthest && steps <= most) return;
    most = steps;
    const std::string& path = program.paths[step.to];
    const std::string expected = Expectation(*step.node, matcher);
    const std::string place = path.empty() ? "" : StrCat("at ", path, ": ");
    furthest = {path, expected, found, StrCat(place, "expected ", expected, " but found ", DescribeBriefly(found))};
  };
  const auto accept = [] { return true; };
  return matcher.Run(program, node, accept, on_failure) ? std::nullopt : furthest;
}

REFLIR_ENGINE std::optional<Matched> FindMatch(const PatternNode& pattern, const ObjectRef& node,
                                               const ObjectRef& graph) {
  StandaloneMatcher matcher(pattern, node, graph);
  if (!matcher.Run(Program::Of(pattern), node, [] { return true; })) return std::nullopt;
  return matcher.matched();
}

}  // namespace reflir::detail
