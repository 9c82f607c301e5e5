// The second stage of a parse, which resolves each name to a numbered variable. form_reader.hpp describes the stages.
//
// NameWalk visits the names in the order of their scopes, with this class as its policy. A resolved name becomes a
// Term::kBound, whose `first` is an index in `variables`. The Builder then makes one node for each of those.
#pragma once

#include <bit>
#include <cstdint>
#include <reflir/impl/text/name_walk.hpp>
#include <reflir/impl/text/parse_job.hpp>

namespace reflir::detail::text {

class NameResolver final : NamePolicy {
 public:
  struct Variable {
    Term first;                 ///< The kName that defines the variable, or the first use of a free one.
    ObjectRef node{};           ///< Null until it has been made.
    std::uint32_t columns = 0;  ///< The width of its name with the sigil, unless that is in backquotes.
    bool is_begun = false;      ///< Set once its fields are being made, to detect a cycle.
  };

  explicit NameResolver(ParseJob& job) : job_(&job) {}

  void Run(Term& root) {
    free_.resize(job_->symbols.size());
    variables.MakeRoom(job_->symbols.size());
    NameWalk<>(job_->terms, job_->grammar, *this).Run(root);
  }

  /// Returns the columns of a variable's name, with its sigil, as it is written at `at`.
  [[nodiscard]] REFLIR_INLINE std::uint32_t WidthOf(const Variable& variable, Position at) const {
    if (job_->backquoted_widths.size() == 0) [[likely]]
      return variable.columns;
    const std::uint32_t sigil = job_->grammar[variable.first.detail].sigil_size;
    const auto key = std::bit_cast<std::uint64_t>(PositionOf(at.line, at.column + sigil));
    const std::uint32_t* quoted = job_->backquoted_widths.Find(key);
    return quoted != nullptr ? sigil + *quoted : variable.columns;
  }

  Stack<Variable> variables;
  /// The uses that give fields of their variable again. The Builder checks that those agree.
  LeanVector<Term> repeats;

 private:
  /// Resolves a use. A definition is left to Define, unless the innermost scope binds the name already, which makes it
  /// a use. A free variable takes its fields from the first use that gives any. Other uses with fields go to
  /// `repeats`.
  Term* Enter(Term& name, bool defines, NameScopes& scopes) override {
    Term* const fields = name.count != 0 ? &job_->terms.all[name.count - 1] : nullptr;
    if (defines && !scopes.BindsHere({KeyFor(name.first)})) return fields;
    const bool is_bound = Use(name, scopes);
    if (fields == nullptr) return nullptr;
    Variable& variable = variables[name.first];
    if (!is_bound && variable.first.count == 0 && !variable.node.defined()) {
      variable.first.count = name.count;
      return fields;
    }
    repeats.push_back(name);
    return nullptr;
  }

  void Define(Term& name, NameScopes& scopes) override { Bind(name, scopes, /*hands_up=*/false); }

  /// If all names are bare, resolves the operands and then binds the result, which so needs no temporary scope.
  bool TakeInstruction(const TypeText& type, const Term& node, NameScopes& scopes) override {
    const LeanVector<ScopeStep>& plan = *type.plans[static_cast<std::size_t>(ScopeOp::kJoin)];
    Term* const fields = &job_->terms.all[node.first];
    PrefetchAfter(fields);
    const auto is_bare = [](const Term& name) { return name.kind == Term::kName && name.count == 0; };
    Term& result = fields[plan[1].index];
    const LeanSpan<const ScopeStep> uses(plan.begin() + 3, plan.end() - 2);
    const auto is_simple = [&](const ScopeStep& use) {
      return is_bare(fields[use.index]) || !fields[use.index].is_open;
    };
    if (node.count > type.fields.size() || !is_bare(result) || !AllOf(uses, is_simple)) return false;
    for (const ScopeStep& use : uses) {
      if (fields[use.index].is_open) Use(fields[use.index], scopes);
    }
    Bind(result, scopes, /*hands_up=*/true);
    return true;
  }

  /// Resolves a name to the variable that it means here. Returns false if that is a free one.
  REFLIR_INLINE bool Use(Term& name, NameScopes& scopes) {
    const auto* definition = scopes.Peek(KeyFor(name.first));
    const std::uint32_t id = definition != nullptr ? definition->meaning : FreeVariable(name);
    if (job_->listener != nullptr) job_->listener->Variable(name, id, false, scopes);
    name.kind = Term::kBound;
    name.first = id;
    return definition != nullptr;
  }

  /// Creates a new variable, and binds the name to it in the current scope.
  REFLIR_INLINE void Bind(Term& name, NameScopes& scopes, bool hands_up) {
    if (name.kind == Term::kBound) return;
    const auto id = static_cast<std::uint32_t>(variables.size());
    job_->CountNode(name.at);
    Variable& variable = variables.Emplace();
    variable.first = name;
    variable.columns = ColumnsOf(name);
    if (job_->listener != nullptr) job_->listener->Variable(name, id, true, scopes);
    scopes.Bind({{KeyFor(name.first)}, id, false, hands_up});
    name.kind = Term::kBound;
    name.first = id;
  }

  /// Returns the one variable for a free name. It is the node that ParseOptions::variables gives, or else a new one.
  REFLIR_NOINLINE std::uint32_t FreeVariable(const Term& name) {
    std::uint32_t& known = free_[name.first];
    if (known != 0) return known - 1;
    job_->CountNode(name.at);
    Variable& variable = variables.push_back(Variable{.first = name, .columns = ColumnsOf(name)});
    variable.first.count = 0;
    const Map<String, ObjectRef>& given = job_->options.variables;
    if (const String text = given.empty() ? "" : job_->symbols.TextOf(name.first); given.contains(text))
      variable.node = given.at(text);
    return (known = static_cast<std::uint32_t>(variables.size())) - 1;
  }

  [[nodiscard]] std::uint32_t ColumnsOf(const Term& name) const {
    return job_->grammar[name.detail].sigil_size + ParseJob::ColumnsOf(job_->symbols.TextOf(name.first));
  }

  ParseJob* job_;
  LeanVector<std::uint32_t> free_;  ///< By symbol: the index of its free variable in `variables`, plus one, or 0.
};

}  // namespace reflir::detail::text
