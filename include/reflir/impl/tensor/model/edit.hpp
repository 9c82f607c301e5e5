// The edits of a Reflector. Each makes a new module and leaves the old one alone.
#pragma once

#include <algorithm>
#include <memory>
#include <reflir/impl/tensor/ir/type_of.hpp>
#include <reflir/impl/tensor/model/describe.hpp>
#include <reflir/impl/tensor/model/parts.hpp>
#include <reflir/ir/infer_type.hpp>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

namespace reflir::detail {

/// A copy of a call, a constant or a variable, with `name_of(output)` for each of its names.
template <class NameOf>
ObjectRef Renamed(const ObjectRef& node, NameOf name_of) {
  const CallNode* call = node.as<CallNode>();
  if (call == nullptr || call->num_outputs < 2) return WithAttrs(node, {{"name", name_of(0)}});
  const String first = name_of(0);
  Array<String> others;
  for (std::int32_t i = 1; i < call->num_outputs; ++i) others.push_back(name_of(i));
  return WithAttrs(node, {{"name", first}, {"other_names", others}});
}

/// Returns `stem`, followed by "@" and a number if a value or an output already has that name.
inline String FreeName(const GraphIndex& index, const String& stem) {
  String name = stem;
  for (int n = 1; index.FindValue(name) != kNoValue || index.FindResult(name) != kNoValue; ++n)
    name = StrCat(stem, '@', n);
  return name;
}

/// Connects an expression that was built elsewhere to a graph, matching values by name. If the graph has `a = Relu(x)`,
/// then grafting `Neg(a)`, where `a` is a free variable, gives a Neg that reads that Relu.
class Grafter {
 public:
  explicit Grafter(const GraphIndex& index) : index_(&index) {}

  /// A free variable becomes the graph's value of that name, or else a new input. A call or a constant that the
  /// graph already has under the same name is reused, and any other name that is taken gets a suffix.
  Expr Graft(const Expr& expr) {
    const Array<Var> free = FreeVars(expr);
    free_.insert(free.begin(), free.end());
    const auto known = [&](const ObjectRef& node) { return index_->Find(node.get()).count != 0 ? node : nullptr; };
    return Downcast<Expr>(Rewrite(expr, known, [&](const ObjectRef& node) { return Join(node); }));
  }

  [[nodiscard]] const Array<Var>& new_params() const { return new_params_; }

 private:
  ObjectRef Join(const ObjectRef& node) {
    const ExprNode* expr = node.as<ExprNode>();
    if (const TupleGetItemNode* item = node.as<TupleGetItemNode>()) {
      const auto [first, count] = index_->Find(item->tuple.get());
      return count > 1 && static_cast<ValueId>(item->index) < count ? index_->ExprOf(first + item->index) : node;
    }
    if (expr == nullptr || !HoldsName(expr)) return node;
    const ValueId namesake = index_->FindValue(OwnName(expr, 0));
    if (const VarNode* var = node.as<VarNode>()) return free_.contains(node) ? JoinInput(*var, namesake) : node;
    if (namesake != kNoValue && Same(expr, index_->StepOf(namesake).expr)) return GetRef(index_->StepOf(namesake).expr);
    bool clash = false;
    ObjectRef renamed = Renamed(node, [&](std::size_t output) {
      const String own = OwnName(expr, output);
      String name = FreeName(*index_, own);
      clash = clash || name != own;
      return name;
    });
    return clash ? renamed : node;
  }

  ObjectRef JoinInput(const VarNode& var, ValueId namesake) {
    if (namesake == kNoValue) {
      new_params_.push_back(GetRef(&var));
      return new_params_.back();
    }
    if (var.type_annotation.defined()) {
      CheckFits(InferType(index_->ExprOf(namesake)), var.type_annotation, "the input " + Quoted(var.name));
    }
    return index_->ExprOf(namesake);
  }

  /// Whether two expressions compute the same value. The operands of `a` must already have been joined to the graph.
  [[nodiscard]] bool Same(const ExprNode* a, const ExprNode* b) const {
    const auto* left = ExprAs<CallNode>(a);
    const auto* right = ExprAs<CallNode>(b);
    if (left == nullptr || right == nullptr) return left == right && StructuralEqual(GetRef(a), GetRef(b));
    const auto same_operand = [&](const Expr& x, const Expr& y) {
      const GraphIndex::Range values = index_->Find(y.get());
      return values.count != 0 ? values == index_->Find(x.get()) : StructuralEqual(Detached(x), Detached(y));
    };
    return left->num_outputs == right->num_outputs && same_operand(left->op, right->op) &&
           StructuralEqual(left->attrs, right->attrs) &&
           std::equal(left->args.begin(), left->args.end(), right->args.begin(), right->args.end(), same_operand);
  }

  /// Returns `expr` with a placeholder for each value of the graph that it reads, so that a structural comparison does
  /// not descend into the graph.
  [[nodiscard]] ObjectRef Detached(const Expr& expr) const {
    const auto name = [&](const ObjectRef& node) -> ObjectRef {
      const auto [first, count] = index_->Find(node.get());
      return count != 0 ? MakeGlobalVar(StrCat('#', first, '+', count)) : nullptr;
    };
    return RewriteGraph(expr, name, {});
  }

  const GraphIndex* index_;
  std::unordered_set<ObjectRef> free_;
  Array<Var> new_params_;
};

/// Makes edited copies of a module. The constructor first stores the names that the index generated, such as "%3", in
/// the expressions, so that values keep their names after the edit. Value ids do not change.
class Editor {
 public:
  /// `*carried` may share nodes with the graph, and is updated to go on sharing them.
  Editor(Module module, std::shared_ptr<const GraphIndex> index, Expr* carried = nullptr)
      : module_(std::move(module)), index_(std::move(index)) {
    if (!index_->renames()) return;
    std::vector<const Object*> originals;
    const auto enter = [&](const ObjectRef& node) -> ObjectRef {
      originals.push_back(node.get());
      return nullptr;
    };
    const auto leave = [&](const ObjectRef& node) {
      const GraphIndex::Range values = index_->Find(originals.back());
      originals.pop_back();
      if (values.count == 0 || !HoldsName(node.as<ExprNode>())) return node;
      const auto name_of = [&](std::size_t output) { return index_->values()[values.first + output].name; };
      for (ValueId i = 0; i < values.count; ++i) {
        if (name_of(i) != OwnName(node.as<ExprNode>(), i)) return Renamed(node, name_of);
      }
      return node;
    };
    const Array<Expr> roots{index_->function(), carried != nullptr ? *carried : nullptr};
    const auto named = Downcast<Array<Expr>>(Rewrite(roots, enter, leave));
    if (carried != nullptr) *carried = named[1];
    index_ = std::make_shared<const GraphIndex>(Downcast<Function>(named[0]));
    module_ = With(index_->function());
  }

  /// The module, with the generated names stored in its expressions.
  [[nodiscard]] const Module& module() const { return module_; }

  [[nodiscard]] Module SetAttrs(ValueId id, const Map<String, Any>& changes) const {
    const ExprNode* expr = index_->StepOf(id).expr;
    std::vector<NamedValue> fields;
    for (const MapNode::Entry& entry : changes.entries())
      fields.push_back({entry.key.cast<std::string_view>(), entry.value});
    const auto* call = ExprAs<CallNode>(expr);
    const ObjectRef attrs = call != nullptr ? AttrsOrDefault(*call) : nullptr;
    Map<String, Any> all = AttrsOf(expr, WhichAttrs::kAll);
    ObjectRef changed = GetRef(expr);
    if (const ObjectRef opaque = OpaqueAttrsOf(expr); opaque.defined() || attrs.as<MapNode>() != nullptr) {
      for (const auto& [name, value] : changes) all.Set(name, value);
      // What was declared for an opaque call's outputs may have depended on its attributes.
      const bool differs = !StructuralEqual(all, AttrsOf(expr, WhichAttrs::kAll));
      ObjectRef now = opaque.defined() ? WithAttrs(opaque, {{"attrs", all}}) : ObjectRef(all);
      if (opaque.defined() && differs) now = WithAttrs(now, {{"input_types", Array<Type>()}, {"inputs_changed", true}});
      changed = WithAttrs(changed, {{"attrs", now}});
    } else if (attrs.defined()) {
      changed = WithAttrs(changed, {{"attrs", WithAttrs(attrs, fields)}});
    } else {
      for (const NamedValue& field : fields) {
        if (all.contains(field.name)) continue;
        const std::string names = StrJoin(all, [](const auto& entry) { return entry.first; });
        throw AttributeError(Printable(OperatorOf(expr)), " has no attribute ", Quoted(field.name),
                             names.empty() ? "" : "; it has ", names);
      }
      changed = WithAttrs(changed, fields);
    }
    const auto main = Downcast<Function>(Substitute(index_->function(), {{GetRef(expr), changed}}));
    return With(AfterReplacing(GetRef(expr), Downcast<Expr>(changed), main));
  }

  [[nodiscard]] Module Bind(const Map<String, NDArray>& values) const {
    Map<ObjectRef, ObjectRef> sizes;
    Map<ObjectRef, ObjectRef> replacements;
    for (const auto& [name, data] : values) {
      const ValueId id = index_->Lookup(name);
      if (id >= index_->num_params()) throw ValueError(Quoted(name), " is not an input of the graph");
      const auto param = Downcast<Var>(index_->ExprOf(id));
      const Constant constant = MakeConstant(data, {.name = param->name, .span = param->span});
      if (param->type_annotation.defined() && !Fits(constant->tensor_type(), param->type_annotation, sizes)) {
        throw TypeError("the input ", Quoted(name), " is declared as ", Repr(param->type_annotation), " but was given ",
                        Repr(constant->tensor_type()), sizes.empty() ? "" : ", where " + Repr(sizes));
      }
      replacements.Set(param, constant);
    }
    Function main = index_->function();
    FunctionNode& draft = *main.CopyOnWrite();
    draft.params.clear();
    for (const Var& param : index_->function()->params) {
      if (!replacements.contains(param)) draft.params.push_back(param);
    }
    for (const auto& [name, size] : sizes) replacements.Set(name, size);
    return With(Downcast<Function>(Substitute(main, replacements)));
  }

  /// See Reflector::ReplaceAllUses.
  [[nodiscard]] Module ReplaceUses(ValueId old, const Expr& given) const {
    Grafter grafter(*index_);
    Expr replacement = grafter.Graft(given);
    const GraphIndex::Range existing = index_->Find(replacement.get());
    if (existing == GraphIndex::Range{old, 1}) return module_;
    const ExprNode* kept = existing.count != 0 ? index_->StepOf(existing.first).expr : nullptr;
    const bool reads_old = CheckNoCycle(old, replacement, kept);
    const GraphIndex::Step& step = index_->StepOf(old);
    const auto replace = [&](const ObjectRef& node) -> ObjectRef {
      const GraphIndex::Range values = index_->Find(node.get());
      if (values == GraphIndex::Range{old, 1}) return replacement;
      if (node.get() != step.expr) {
        const bool sibling = values.count == 1 && &index_->StepOf(values.first) == &step;
        return sibling || node.get() == kept ? node : nullptr;
      }
      Array<Expr> outputs;  // The call is read whole, as a tuple.
      for (ValueId id = values.first; id - values.first < values.count; ++id) {
        outputs.push_back(id == old ? replacement : index_->ExprOf(id));
      }
      return MakeTuple(outputs);
    };

    std::vector<bool> operands(index_->values().size());
    for (const std::uint32_t user : index_->UsersOf(old)) {
      if (index_->steps()[user].expr != kept) MarkOperands(*index_, index_->steps()[user], operands);
    }
    const bool used = operands[old] || index_->values()[old].is_result;
    Function main = index_->function();
    FunctionNode& draft = *main.CopyOnWrite();
    Array<Expr> roots{draft.body};
    for (const Expr& unused : draft.unused) {
      if (unused.get() != step.expr && (unused.get() != kept || !used)) roots.push_back(unused);
    }
    draft.unused = Downcast<Array<Expr>>(RewriteGraph(roots, replace, {}));
    draft.body = draft.unused.front();
    draft.unused.erase(0);
    if (!reads_old && !step.expr->IsInstance<VarNode>()) draft.unused.push_back(GetRef(step.expr));
    if (!used && kept == nullptr) draft.unused.push_back(replacement);
    for (const Var& param : grafter.new_params()) draft.params.push_back(param);
    if (!index_->values()[old].is_result) return With(AfterReplacing(index_->ExprOf(old), replacement, main));
    Array<String> names;
    for (const auto& result : index_->results()) names.push_back(result.first);
    draft.attrs.Set("output_names", names);
    return With(AfterReplacing(index_->ExprOf(old), replacement, WithNameFreed(main, old)));
  }

  /// A module whose main gives this value from the inputs that it needs.
  [[nodiscard]] Module Extract(ValueId id) const {
    const Expr body = index_->ExprOf(id);
    const Array<String> names{index_->values()[id].name};
    const Array<Expr> captured = OnlyCaptured(*index_, WithAncestors(*index_, Only(id)));
    return WithCallees(MakeFunction(FreeVars(body), body, {.unused = captured, .attrs = {{"output_names", names}}}),
                       module_);
  }

  /// Adds the body of `other`'s main as a value that nothing reads, and gives its id in the new module.
  [[nodiscard]] std::pair<Module, ValueId> Merge(const Module& other) const {
    Map<String, Function> functions = module_->functions;
    for (const auto& [name, function] : other->functions) {
      if (name != "main" && functions.contains(name) && !StructuralEqual(functions[name], function)) {
        throw ValueError("the graph already has another function called ", Quoted(name));
      }
      if (!functions.contains(name)) functions.Set(name, function);
    }
    Grafter grafter(*index_);
    Array<Expr> roots = other->Lookup("main")->unused;
    roots.push_back(other->Lookup("main")->body);
    roots = Downcast<Tuple>(grafter.Graft(MakeTuple(roots)))->fields;
    const Expr added = roots.back();
    Function main = index_->function();
    FunctionNode& draft = *main.CopyOnWrite();
    for (const Var& param : grafter.new_params()) draft.params.push_back(param);
    for (const Expr& root : roots) {
      if (index_->Find(root.get()).count == 0) draft.unused.push_back(root);
    }
    const GraphIndex merged(main);
    functions.Set("main", main);
    const bool grew = merged.values().size() != index_->values().size();
    return {grew ? MakeModule(functions, module_->attrs) : module_, merged.Find(added.get()).first};
  }

 private:
  [[nodiscard]] Module With(const Function& main) const { return WithFunction(module_, "main", main); }

  /// Updates the declared types of the opaque calls in `main`, in which `now` has replaced `old`.
  [[nodiscard]] Function AfterReplacing(const Expr& old, const Expr& now, const Function& main) const {
    if (module_->functions.size() > 1) return main;  // Only the whole module could be typed.
    Retyping change;
    change.Add(InferType(old), InferType(now));
    return WithOpaqueCallsUpdated(index_->function(), main, change);
  }

  [[nodiscard]] std::vector<bool> Only(ValueId id) const {
    std::vector<bool> marks(index_->values().size());
    marks[id] = true;
    return marks;
  }

  /// Renames a value that was an output and has been replaced, because the output keeps the name.
  [[nodiscard]] Function WithNameFreed(const Function& main, ValueId id) const {
    const GraphIndex::Step& step = index_->StepOf(id);
    if (id < index_->num_params() || !HoldsName(step.expr) || index_->FindResult(index_->values()[id].name) != id)
      return main;
    const ObjectRef renamed = Renamed(GetRef(step.expr), [&](std::size_t output) {
      const String own = OwnName(step.expr, output);
      return step.values.first + output == id ? FreeName(*index_, own) : own;
    });
    return Downcast<Function>(Substitute(main, {{GetRef(step.expr), renamed}}));
  }

  /// Throws if the replacement depends on a user of `old`, which would make a cycle. It may read `old` itself, and the
  /// result says whether it does. `kept` is the step that computes the replacement if that is already in the graph, and
  /// otherwise null.
  [[nodiscard]] bool CheckNoCycle(ValueId old, const Expr& replacement, const ExprNode* kept) const {
    const std::vector<bool> after = WithDescendants(*index_, Only(old));
    bool reads_old = false;
    Walk(kept != nullptr ? GetRef(kept) : replacement, [&](const ObjectRef& node) {
      const auto [first, count] = index_->Find(node.get());
      reads_old = reads_old || (count != 0 && &index_->StepOf(first) == &index_->StepOf(old));
      if (count == 0 || node.get() == kept) return WalkAction::kContinue;
      if (!after[first] || first == old) return WalkAction::kSkip;
      throw ValueError("the replacement depends on ", Quoted(index_->values()[first].name), ", which depends on ",
                       Quoted(index_->values()[old].name), ", so the graph would have a cycle");
    });
    return reads_old;
  }

  Module module_;
  std::shared_ptr<const GraphIndex> index_;
};

}  // namespace reflir::detail
