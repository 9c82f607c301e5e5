// Structural equality of two graphs, up to the renaming of bound variables (alpha-equivalence).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/algo/hash.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/structure/hasher.hpp>
#include <reflir/impl/structure/pointer_map.hpp>
#include <reflir/impl/structure/value_text.hpp>
#include <reflir/impl/structure/variable_pairs.hpp>
#include <reflir/impl/structure/word_comparer.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

/// Walks two graphs in step, with an explicit stack of tasks. Most tasks compare one pair of vertices: they compare the
/// pair's own values, and push a task for each pair of children. The other tasks open and close scopes, in the order
/// that ScopePlanner gives (see scope_plan.hpp, which also defines roles). For `let x = 1 in x` and `let y = 1 in y`:
///
///     Task                 What happens
///     Use (let, let)       The types agree. The plan of the node is pushed as the tasks below.
///     Open, Define (x, y)  `x` and `y` are bound together, as one binding with two sides.
///     Save, Use (1, 1)     The binding is set aside, since it does not cover the value. The numbers agree.
///     Open, Restore        The binding is visible again.
///     Use (x, y)           Both variables resolve to the same binding, so they are equal.
///     Close, Drop          The stack is empty, and the graphs are equal.
///
/// A pair takes the fastest of three paths that can handle it:
///
/// - WordComparer recurses over unshared nodes that hold only Refs and integers.
/// - PlainUses loops over nodes that are not variables and define none.
/// - Vertices handles everything, and is the only path with `kTrace`.
///
/// A shared pair is memoised, so that a DAG takes linear time; see IsKnownEqual. The only backtracking is for maps
/// whose keys are nodes; see KeySearch.
///
/// With `kTrace` the Comparer also records the path to each pair, and finds the first difference in field order.
template <bool kTrace, class Late = void>
class Comparer {
 public:
  struct Mismatch {
    std::size_t path;
    Any left;
    Any right;
  };

  explicit Comparer(bool map_free_vars) : scopes_(map_free_vars) {}

  bool Run(const Any& left, const Any& right) {
    if (!Values(left, right, {})) return false;
    if (!tasks_.empty() && tasks_.back().left != nullptr && HasOuterDefinitions(left.object())) {
      // The roots hand up definitions. Give those a scope, and check them last. Tasks run in reverse order.
      tasks_.back() = {.kind = Kind::kOuterDefinitions};
      Schedule(ScopeOp::kJoin, left.object(), right.object());
      Schedule(ScopeOp::kHoist, left.object(), right.object());
      scopes_.Apply(ScopeOp::kOpen);
    }
    while (!tasks_.empty()) {
      const bool plain = !kTrace && tasks_.back().is_use();
      if (!(plain ? PlainUses() : Do(tasks_.Pop())) && !TryAnotherKey()) return false;
    }
    return true;
  }

  /// With `kTrace`, the difference that made Run return false.
  [[nodiscard]] const Mismatch& mismatch() const { return mismatches_[last_mismatch_]; }

  [[nodiscard]] std::string PathText(std::size_t path) const {
    Lazily<LeanVector<std::size_t>, Late> steps;
    for (; path != 0; path = steps_[path - 1].first) steps.push_back(path - 1);
    std::string text;
    for (; !steps.empty(); steps.pop_back()) text += steps_[steps.back()].second;
    return text.starts_with('.') ? text.substr(1) : text;
  }

 private:
  using Pairs = Lazily<VariablePairs<>, Late>;
  using EntryList = Lazily<LeanVector<const MapNode::Entry*>, Late>;
  using Verdict = typename Pairs::Verdict;
  /// The kinds of task, and what each keeps in Task::detail:
  ///
  ///     kStep              One step of a scope plan. `detail` is the path for a role, and the index for another op.
  ///     kRememberEqual     Memoises a pair whose children have all agreed. `detail` is the time when its visit began.
  ///     kOuterDefinitions  Checks the variables that the roots hand up.
  ///     kMismatch          Fails. `detail` is an index into `mismatches_`.
  ///     kMatchKey          Tries a candidate for the next key of a map. `detail` is an index into `searches_`.
  ///     kKeyMatched        Accepts that candidate, and goes on as kMatchKey.
  enum class Kind : std::uint8_t { kStep, kRememberEqual, kOuterDefinitions, kMismatch, kMatchKey, kKeyMatched };
  struct Task {
    Kind kind = Kind::kStep;
    ScopeOp op = ScopeOp::kUse;
    std::uint32_t level = 0;  ///< For kRememberEqual: with `detail`, the result of Scopes::BeginTracking.
    const Object* left = nullptr;
    const Object* right = nullptr;
    std::uint64_t detail = 0;  ///< See Kind.

    [[nodiscard]] bool is_use() const { return kind == Kind::kStep && op == ScopeOp::kUse; }
  };
  /// The memo entry of a pair that has been found equal.
  struct EqualPair {
    Validity validity;
    std::uint32_t owners_left = 0;  ///< How many owners have not led to the pair yet.
    /// The pair was compared outside all scopes, where identical nodes are skipped. So `validity` does not know all the
    /// variables in the pair, and the entry must not be used inside a scope.
    bool outside_only = false;
  };
  struct PathAndRole {
    std::size_t path = 0;
    ScopeOp role = ScopeOp::kUse;
  };

  /// The state of pairing up the entries of two maps whose keys are nodes, and so cannot be looked up. For each left
  /// key, the right keys with the same hash are tried in turn, and the first whose whole entry matches is kept.
  struct KeySearch {
    const Object* left;
    const Object* right;
    PathAndRole where;
    EntryList unmatched{};  ///< The left entries that have no partner yet. The last is the current one.
    LeanMap<std::uint64_t, EntryList> candidates{};  ///< The right entries that have none, by the hash of the key.
    std::size_t attempt = 0;                         ///< How many candidates have failed for the current left entry.
  };
  /// A choice point: the state to go back to if the current candidate of a KeySearch fails.
  struct Choice {
    std::size_t search;
    std::size_t task_count;
    typename Pairs::Mark mark;
  };

  REFLIR_INLINE void Schedule(ScopeOp role, const Object* left, const Object* right, std::size_t path = 0) {
    tasks_.push_back({Kind::kStep, role, 0, left, right, path});
  }

  /// Runs tasks for as long as the top one has the role kUse. This is the fast path for the many nodes that need none
  /// of the care that Vertices takes over variables and definitions.
  bool PlainUses() {
    do {
      const Object* left = tasks_.back().left;
      const Object* right = tasks_.back().right;
      tasks_.Drop(1);
      while (left != nullptr) {
        const TypeInfo& type = left->GetTypeInfo();
        const FieldTable* table = type.fields.load(std::memory_order_acquire);
        if (&type != &right->GetTypeInfo() || table == nullptr || !table->compares_plainly()) {
          return Do({.left = left, .right = right});
        }
        if (left == right && scopes_.identity_suffices()) break;
        if (IsShared(left) || IsShared(right)) {
          if (IsKnownEqual(left, right, ScopeOp::kUse)) break;
        } else if (left != right && PlanOf(type) != 0 && !scopes_.maps_free_variables()) {
          const auto defer = [this](const Object* a, const Object* b) { Schedule(ScopeOp::kUse, a, b); };
          if (!WordComparer(defer).Run(left, right)) return false;
          break;
        }
        CheckListed(*table, left, right);
        if (!Descend(*table, left, right)) return false;
      }
    } while (!tasks_.empty() && tasks_.back().is_use());
    return true;
  }

  /// Throws if the VisitAttrs of either node reaches a member that the field table does not list.
  REFLIR_INLINE static void CheckListed(const FieldTable& table, const Object* left, const Object* right) {
    if (!table.may_hide_fields()) return;
    CheckVisitAttrs(*left);
    CheckVisitAttrs(*right);
  }

  /// Compares two nodes' own values, and sets `left` and `right` to their first children, or to null if there is none
  /// to follow directly. The other children become tasks.
  REFLIR_INLINE bool Descend(const FieldTable& table, const Object*& left, const Object*& right) {
    PrefetchAfter(left);
    PrefetchAfter(right);
    const Object* const a = Exchange(left, nullptr);
    const Object* const b = right;
    const std::span<const FieldInfo> fields = table.compared();
    for (const FieldInfo* field = fields.data() + fields.size(); field != fields.data();) {
      --field;
      if (field->shortcut == Shortcut::kInt64) {
        if (ReadAs<std::int64_t>(field->In(a)) != ReadAs<std::int64_t>(field->In(b))) return false;
        continue;
      }
      if (left != nullptr) Schedule(ScopeOp::kUse, Exchange(left, nullptr), right);
      if (field->shortcut != Shortcut::kRef) {
        if (!ValuesBackward(*field, a, b)) return false;
        continue;
      }
      left = RefAt(*field, a);
      right = RefAt(*field, b);
      if ((left == nullptr) != (right == nullptr)) return false;
    }
    return true;
  }

  /// Compares a field that Descend has no shortcut for. Its tasks are reversed, so that they run in field order.
  REFLIR_NOINLINE bool ValuesBackward(const FieldInfo& field, const Object* left, const Object* right) {
    const std::size_t first = BeginVertex();
    if (!InPlannerPart(nullptr, &field, [&] { return Values(*field.type, field.In(left), field.In(right), {}); }))
      return false;
    if (AnyHandsUp()) Arrange(ScopeOp::kUse);
    Reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  /// Looks the pair up in the memo. If the pair is not known to be equal, this pushes a kRememberEqual task. That task
  /// lies under the tasks of the pair's children, and so is reached only if they all agree.
  ///
  /// If both graphs have the same sharing, a pair comes up once for each owner, and its entry can then be erased.
  /// Erasing stops as soon as a node has to be opened a second time, so it never makes a pair be compared more than
  /// twice. With `s`, `t` and `u` equal:
  ///
  ///     f(s, s, s) against f(t, t, t)   (s, t) is compared, and stored with two owners left. The next two meetings
  ///                                     count that down, and the last one erases it. The memo ends empty.
  ///     f(s, s, s) against f(t, u, t)   (s, t) is compared and stored. (s, u) opens `s` again, which ends
  ///                                     `forgetting_`. Then (s, t) is found, and both entries stay to the end.
  ///
  /// Under a binder, an entry also has to be valid for the current bindings. Scopes::Reuse decides that.
  REFLIR_NOINLINE bool IsKnownEqual(const Object* left, const Object* right, ScopeOp role) {
    EqualPair* known = MemoFor(role).Find({left, right});
    if (known != nullptr && (!known->outside_only || scopes_.depth() == 0) && scopes_.Reuse(known->validity, role)) {
      if (forgetting_ && --known->owners_left == 0) MemoFor(role).Take(known);
      return true;
    }
    forgetting_ = forgetting_ && opened_.Add(left);
    const Validity begun = scopes_.BeginTracking();
    tasks_.push_back({Kind::kRememberEqual, role, begun.level, left, right, begun.time});
    return false;
  }

  REFLIR_NOINLINE bool Do(Task task) {
    switch (task.kind) {
      case Kind::kStep:
        if (IsRole(task.op)) return Vertices(task.left, task.right, {static_cast<std::size_t>(task.detail), task.op});
        scopes_.Apply(task.op, task.detail);
        return true;
      case Kind::kRememberEqual:
        MemoFor(task.op)[{task.left, task.right}] = {scopes_.EndTracking({task.detail, task.level}, task.op),
                                                     Max(Lifetime::Count(*task.left), Lifetime::Count(*task.right)) - 1,
                                                     scopes_.identity_suffices()};
        return true;
      case Kind::kOuterDefinitions: return OuterDefinitions();
      case Kind::kMismatch: last_mismatch_ = task.detail; return false;
      case Kind::kKeyMatched: AcceptKey(task.detail); [[fallthrough]];
      case Kind::kMatchKey: return MatchKey(task.detail);
    }
    return false;
  }

  auto& MemoFor(ScopeOp role) { return memos_[static_cast<std::size_t>(role)]; }

  /// The variables that the roots hand up can be used outside the roots, so they have to agree as free variables do.
  bool OuterDefinitions() {
    for (const auto& definition : scopes_.Take()) {
      const auto [left, right] = definition.variables.items;
      if (scopes_.Compare(left, right) == Verdict::kDifferent) return Differ(left, right, {});
    }
    return true;
  }

  /// Compares any pair of vertices in any role, and pushes the tasks for their children.
  bool Vertices(const Object* left, const Object* right, PathAndRole where) {
    if (left == right && scopes_.identity_suffices()) return true;
    const TypeInfo& type = left->GetTypeInfo();
    const auto differ = [&] { return Differ(left, right, where); };
    if (&type != &right->GetTypeInfo() && type.hash() != right->GetTypeInfo().hash()) return differ();
    if (type.kind == NodeKind::kSingleton) return left == right || differ();
    if (type.kind == NodeKind::kVariable) {
      // A variable's own fields are compared only when it is paired: at its definition, or when first mapped.
      if (where.role != ScopeOp::kUse && !scopes_.BindsHere({left, right})) {
        scopes_.Bind({{left, right}});
      } else if (const Verdict verdict = scopes_.Compare(left, right); verdict != Verdict::kNewlyPaired) {
        return verdict == Verdict::kSame || differ();
      }
      where.role = ScopeOp::kUse;
    } else if ((IsShared(left) || IsShared(right)) && IsKnownEqual(left, right, where.role)) {
      return true;
    }
    const std::size_t first = BeginVertex();
    if (type.builtin == Builtin::kString) return Values(Share(left), Share(right), where);
    if (type.builtin == Builtin::kNDArray) {
      return SameContent(*static_cast<const NDArrayNode*>(left), *static_cast<const NDArrayNode*>(right)) || differ();
    }
    if (!(type.builtin == Builtin::kNone ? Nodes(left, right, where) : Containers(left, right, where))) return false;
    Reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  /// Starts the task list of a new vertex, and returns its position in `tasks_`.
  std::size_t BeginVertex() {
    planner_.Clear();
    return first_task_ = tasks_.size();
  }

  /// Runs `compare`, and tells the planner that the tasks which it adds form one record, field or list.
  template <class Compare>
  bool InPlannerPart(const FieldTable* record, const FieldInfo* field, Compare compare) {
    const std::size_t part = planner_.Begin(tasks_.size() - first_task_, record, field);
    const bool same = compare();
    planner_.End(part, tasks_.size() - first_task_);
    return same;
  }

  [[nodiscard]] bool AnyHandsUp() const {
    return AnyOf(LeanSpan<Task>(tasks_).From(first_task_),
                 [](const Task& task) { return task.left != nullptr && HandsUp(task.left); });
  }

  /// Replaces the current vertex's tasks, which are in field order, by the steps of its scope plan.
  void Arrange(ScopeOp role) {
    unplanned_.clear();
    unplanned_.Append(tasks_.begin() + first_task_, tasks_.end());
    tasks_.PopTo(first_task_);
    for (const Task& task : unplanned_) planner_.edges.nodes.push_back(task.left);
    for (const ScopeStep& step : planner_.Plan(role)) {
      if (step.op == ScopeOp::kDefined) continue;
      tasks_.push_back(IsRole(step.op) ? unplanned_[step.index] : Task{.detail = step.index}).op = step.op;
    }
  }

  // The functions below append tasks in field order. They return false for a difference that they see at once.

  bool Nodes(const Object* left, const Object* right, PathAndRole where) {
    const TypeInfo& type = left->GetTypeInfo();
    if (type.structural_key != nullptr) {
      return Values(KeepIn(temporaries_, type.structural_key(*left)), KeepIn(temporaries_, type.structural_key(*right)),
                    where);
    }
    CheckListed(FieldsOf(type), left, right);
    if (!Fields(FieldsOf(type), left, right, {where.path})) return false;
    Arrange(where.role);
    return true;
  }

  bool Fields(const FieldTable& table, const void* left, const void* right, PathAndRole where) {
    const auto same = [&](const FieldInfo& field) {
      const PathAndRole inner = Step(where, [&] { return StrCat('.', field.name); });
      return InPlannerPart(nullptr, &field,
                           [&] { return Values(*field.type, field.In(left), field.In(right), inner); });
    };
    return InPlannerPart(&table, nullptr, [&] { return AllOf(table.compared(), same); });
  }

  bool Edges(const FieldType& type, const void* left, const void* right, PathAndRole where) {
    const Object* a = ChildAt(type, left);
    const Object* b = ChildAt(type, right);
    if (a == nullptr || b == nullptr) return a == b || Differ(type, left, right, where);
    Schedule(where.role, a, b, where.path);
    return true;
  }

  bool Values(const FieldType& type, const void* left, const void* right, PathAndRole where) {
    switch (type.kind) {
      case FieldKind::kStdString:
      case FieldKind::kString: return TextAt(type, left) == TextAt(type, right) || Differ(type, left, right, where);
      case FieldKind::kRef:
      case FieldKind::kArray:
      case FieldKind::kMap: return Edges(type, left, right, where);
      case FieldKind::kAny: return Values(*static_cast<const Any*>(left), *static_cast<const Any*>(right), where);
      case FieldKind::kSequence:
      case FieldKind::kOptional:
      case FieldKind::kVariant: return Contents(type, left, right, where);
      case FieldKind::kDictionary: return Dictionaries(type, left, right, where);
      case FieldKind::kStruct: return Fields(type.fields(), left, right, where);
      case FieldKind::kCustom: {
        const void* encoded = temporaries_.push_back(type.encode(left)).get();
        return Values(*type.parts[0], encoded, temporaries_.push_back(type.encode(right)).get(), where);
      }
      default: return ScalarAt(type, left) == ScalarAt(type, right) || Differ(type, left, right, where);
    }
  }

  bool Contents(const FieldType& type, const void* left, const void* right, PathAndRole where) {
    const FieldType::Contents a = type.open(left);
    const FieldType::Contents b = type.open(right);
    if (a.count != b.count && (!kTrace || type.kind != FieldKind::kSequence)) return Differ(type, left, right, where);
    if (type.kind == FieldKind::kVariant) return Values(*type.parts[a.count], a.data, b.data, where);
    if (type.kind == FieldKind::kOptional) return a.count == 0 || Values(*type.parts[0], a.data, b.data, where);
    return Items(a.count, b.count, where, [&](std::size_t i, PathAndRole item) {
      const auto at = [&](FieldType::Contents list) {
        return i < list.count ? type.parts[0]->get(ItemAt(type, list, i)) : Any();
      };
      if (kTrace && i == Min(a.count, b.count)) return Differ(item, [&] { return Pair<Any, Any>{at(a), at(b)}; });
      return Values(*type.parts[0], ItemAt(type, a, i), ItemAt(type, b, i), item);
    });
  }

  /// Calls `compare` for each index of two lists. Lists of different lengths get here only with `kTrace`, and `compare`
  /// is then also called for the index at which the shorter list ends.
  template <class Compare>
  bool Items(std::size_t left_count, std::size_t right_count, PathAndRole where, Compare compare) {
    const std::size_t count = Min(left_count, right_count) + (left_count != right_count ? 1 : 0);
    return InPlannerPart(nullptr, nullptr, [&] {
      std::size_t i = 0;
      while (i < count && compare(i, Step(where, [&] { return StrCat('[', i, ']'); }))) ++i;
      return i == count;
    });
  }

  bool Dictionaries(const FieldType& type, const void* left, const void* right, PathAndRole where) {
    const FieldType::Entries a = type.entries(left);
    const FieldType::Entries b = type.entries(right);
    if (a.size() != b.size()) return Differ(type, left, right, where);
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!Values(*type.parts[0], a[i].first, b[i].first, where)) return false;
      const PathAndRole item = Step(where, [&] { return KeyStep(type.parts[0]->get(a[i].first)); });
      if (!Values(*type.parts[1], a[i].second, b[i].second, item)) return false;
    }
    return true;
  }

  bool Values(const Any& left, const Any& right, PathAndRole where) {
    if (ChildOf(left) == nullptr || ChildOf(right) == nullptr) {
      return left == right || Differ(where, [&] { return Pair<Any, Any>{left, right}; });
    }
    Schedule(where.role, left.object(), right.object(), where.path);
    return true;
  }

  bool Containers(const Object* left, const Object* right, PathAndRole where) {
    if (BuiltinOf(left) == Builtin::kMap) return Maps(left, right, where);
    const ArrayItems& a = ItemsOf(left);
    const ArrayItems& b = ItemsOf(right);
    if (!kTrace && a.size() != b.size()) return false;
    const auto compare = [&](std::size_t i, PathAndRole item) {
      const auto at = [&](const ArrayItems& list) { return i < list.size() ? list[i] : Any(); };
      if (kTrace && i == Min(a.size(), b.size())) return Differ(item, [&] { return Pair<Any, Any>{at(a), at(b)}; });
      return Values(a[i], b[i], item);
    };
    if (!Items(a.size(), b.size(), where, compare)) return false;
    if (where.role != ScopeOp::kUse || AnyHandsUp()) Arrange(where.role);
    return true;
  }

  /// Pairs up the entries whose keys can be looked up: plain values, and variables whose partner is known. The
  /// remaining entries are left to a KeySearch.
  bool Maps(const Object* left, const Object* right, PathAndRole where) {
    const std::span<const MapNode::Entry> others = EntriesOf(right);
    if (EntriesOf(left).size() != others.size()) return Differ(left, right, where);
    KeySearch search{left, right, where};
    const LeanVector<bool> taken(others.size());
    for (const MapNode::Entry& entry : EntriesOf(left)) {
      const Object* key = ChildOf(entry.key);
      const bool is_use =
          key != nullptr && key->GetTypeInfo().kind == NodeKind::kVariable && where.role == ScopeOp::kUse;
      const Object* partner = is_use ? scopes_.PartnerOf(key) : nullptr;
      if (key != nullptr && partner == nullptr) {
        search.unmatched.push_back(&entry);
        continue;
      }
      const MapNode::Entry* other = static_cast<const MapNode*>(right)->Find(is_use ? Any(Share(partner)) : entry.key);
      if (other == nullptr) return Differ(left, right, where);
      taken[other - others.data()] = true;
      if (!Entries(entry, *other, where)) return false;
    }
    if (search.unmatched.empty()) return true;
    Reverse(search.unmatched.begin(), search.unmatched.end());  // Lists are consumed from the back.
    for (std::size_t i = others.size(); i-- > 0;) {
      const Object* key = ChildOf(others[i].key);
      if (!taken[i] && key != nullptr) search.candidates[hasher_(key)].push_back(&others[i]);
    }
    tasks_.push_back({.kind = Kind::kMatchKey, .detail = searches_.size()});
    searches_.push_back(std::move(search));
    return true;
  }

  bool Entries(const MapNode::Entry& left, const MapNode::Entry& right, PathAndRole where) {
    const PathAndRole inner = Step(where, [&] { return KeyStep(left.key); });
    return Values(left.key, right.key, inner) && Values(left.value, right.value, inner);
  }

  auto& CandidatesOf(KeySearch& search) { return search.candidates[hasher_(search.unmatched.back()->key.object())]; }

  /// Pushes the tasks that compare the current left entry with its next candidate.
  bool MatchKey(std::size_t index) {
    KeySearch& search = searches_[index];
    if (search.unmatched.empty()) return true;
    const auto& candidates = CandidatesOf(search);
    if (search.attempt == candidates.size()) return Differ(search.left, search.right, search.where);
    if (candidates.size() > 1) choices_.push_back({index, tasks_.size(), scopes_.mark()});
    tasks_.push_back({.kind = Kind::kKeyMatched, .detail = index});
    const std::size_t first = tasks_.size();
    if (!Entries(*search.unmatched.back(), *candidates.rbegin()[search.attempt], search.where)) return false;
    Reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  void AcceptKey(std::size_t index) {
    KeySearch& search = searches_[index];
    auto& candidates = CandidatesOf(search);
    if (candidates.size() > 1) choices_.pop_back();
    const auto* const taken = candidates.end() - 1 - Exchange(search.attempt, 0);
    candidates.erase(taken, taken + 1);
    search.unmatched.pop_back();
  }

  /// Backtracks to the latest choice point after a difference. Returns false if there is none.
  bool TryAnotherKey() {
    if (choices_.empty()) return false;
    const Choice choice = choices_.back();
    choices_.pop_back();
    scopes_.ReturnTo(choice.mark);
    tasks_.PopTo(choice.task_count);
    ++searches_[choice.search].attempt;
    tasks_.push_back({.kind = Kind::kMatchKey, .detail = choice.search});
    return true;
  }

  /// Reports a difference. Without `kTrace` this returns false at once. With it, the difference becomes a task and this
  /// returns true, since the children of an earlier field may differ too and must be reported first.
  template <class GetBoth>
  bool Differ([[maybe_unused]] PathAndRole where, [[maybe_unused]] GetBoth get_both) {
    if constexpr (kTrace) {
      auto [left, right] = get_both();
      tasks_.push_back({.kind = Kind::kMismatch, .detail = mismatches_.size()});
      mismatches_.push_back({where.path, std::move(left), std::move(right)});
    }
    return kTrace;
  }
  bool Differ(const FieldType& type, const void* left, const void* right, PathAndRole where) {
    return Differ(where, [&] { return Pair<Any, Any>{type.get(left), type.get(right)}; });
  }
  bool Differ(const Object* left, const Object* right, PathAndRole where) {
    return Differ(where, [&] { return Pair<Any, Any>{Share(left), Share(right)}; });
  }

  /// With `kTrace`, extends the path by one field name, index or key.
  template <class GetText>
  PathAndRole Step(PathAndRole where, [[maybe_unused]] GetText get_text) {
    if constexpr (kTrace) {
      steps_.push_back({where.path, get_text()});
      where.path = steps_.size();
    }
    return where;
  }

  static std::string KeyStep(const Any& key) {
    return StrCat('[', key.is<String>() ? Enquoted(key.cast<std::string_view>(), '"') : Brief(key), ']');
  }

  Stack<Task> tasks_;
  Pairs scopes_;
  ScopePlanner<Late> planner_;
  std::size_t first_task_ = 0;  ///< Where the tasks of the current vertex begin in `tasks_`.
  LeanVector<Task> unplanned_;  ///< Scratch space for Arrange.
  /// The memo, with one table for each role.
  LeanArray<PointerMap<EqualPair, PointerPair>, static_cast<std::size_t>(ScopeOp::kOpen)> memos_;
  bool forgetting_ = true;   ///< Whether memo entries are still erased after their last owner.
  AddressSet<Late> opened_;  ///< The left nodes of the shared pairs that were compared while `forgetting_`.
  Temporaries temporaries_;

  LeanVector<KeySearch> searches_;
  LeanVector<Choice> choices_;
  RememberingHasher<Late> hasher_;

  /// The steps of all paths, each with the path that it extends. A path is the index of its last step plus one, and 0
  /// is the root.
  Lazily<LeanVector<Pair<std::size_t, std::string>>, Late> steps_;
  LeanVector<Mismatch> mismatches_;
  std::size_t last_mismatch_ = 0;
};

}  // namespace reflir::detail
