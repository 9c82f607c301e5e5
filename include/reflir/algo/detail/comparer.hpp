// The comparison of two graphs, driven by a stack of tasks.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <reflir/algo/detail/scopes.hpp>
#include <reflir/algo/detail/value_text.hpp>
#include <reflir/algo/hash.hpp>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace reflir::detail {

/// With `kTrace` it also keeps the path to each pair, and finds differences in field order.
template <bool kTrace>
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
    while (!tasks_.empty()) {
      const bool plain = !kTrace && tasks_.back().kind == Kind::kUse;
      if (!(plain ? PlainUses() : Do(tasks_.Pop())) && !TryAnotherKey()) return false;
    }
    return true;
  }

  [[nodiscard]] const Mismatch& mismatch() const { return mismatches_[last_mismatch_]; }

  [[nodiscard]] std::string PathText(std::size_t path) const {
    std::vector<std::size_t> steps;
    for (; path != 0; path = steps_[path - 1].first) steps.push_back(path - 1);
    std::string text;
    for (; !steps.empty(); steps.pop_back()) text += steps_[steps.back()].second;
    return text.starts_with('.') ? text.substr(1) : text;
  }

 private:
  enum class Kind : std::uint8_t { kUse, kDefine, kEndUse, kEndDefine, kCloseScope, kMismatch, kMatchKey, kKeyMatched };
  struct Task {
    Kind kind;
    const Object* left = nullptr;
    const Object* right = nullptr;
    std::size_t detail = 0;  ///< A path, or what the kind needs.
  };
  struct Proven {
    Scopes<>::Proof proof;
    std::uint32_t unmet = 0;  ///< The owners that have not led to the pair yet.
  };
  struct Place {
    std::size_t path = 0;
    Kind kind = Kind::kUse;
  };

  /// The entries of two maps whose keys are nodes, and so cannot be looked up. Keys with the same hash are tried
  /// in turn, and the first that matches is kept.
  struct KeySearch {
    const Object* left;
    const Object* right;
    Place place;
    std::vector<const MapNode::Entry*> unmatched{};
    std::unordered_map<std::uint64_t, std::vector<const MapNode::Entry*>> candidates{};
    std::size_t attempt = 0;
  };
  struct Choice {
    std::size_t search;
    std::size_t task_count;
    Scopes<>::Mark mark;
  };

  /// Does the tasks on top while they are uses. Most nodes need none of the care that Vertices takes over variables
  /// and definitions.
  bool PlainUses() {
    do {
      const Object* left = tasks_.back().left;
      const Object* right = tasks_.back().right;
      tasks_.Drop(1);
      while (left != nullptr) {
        const TypeInfo& type = left->GetTypeInfo();
        const FieldTable* table = type.fields.load(std::memory_order_acquire);
        if (&type != &right->GetTypeInfo() || table == nullptr || !table->compares_plainly()) {
          return Do({Kind::kUse, left, right});
        }
        if (left == right && scopes_.identity_suffices()) break;
        if ((IsShared(left) || IsShared(right)) && IsProven(left, right, false)) break;
        if (!Descend(*table, left, right)) return false;
      }
    } while (!tasks_.empty() && tasks_.back().kind == Kind::kUse);
    return true;
  }

  /// Compares two nodes' own values, and moves on to their first children, or to null. The others become tasks.
  [[gnu::always_inline]] bool Descend(const FieldTable& table, const Object*& left, const Object*& right) {
    PrefetchAfter(left);
    PrefetchAfter(right);
    const Object* const a = std::exchange(left, nullptr);
    const Object* const b = right;
    const std::span<const FieldInfo> fields = table.compared();
    for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
      if (field->shortcut == Shortcut::kInt64) {
        if (ReadAs<std::int64_t>(field->In(a)) != ReadAs<std::int64_t>(field->In(b))) return false;
        continue;
      }
      if (left != nullptr) tasks_.Push({Kind::kUse, std::exchange(left, nullptr), right});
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

  [[gnu::noinline]] bool ValuesBackward(const FieldInfo& field, const Object* left, const Object* right) {
    const std::size_t first = tasks_.size();
    if (!Values(*field.type, field.In(left), field.In(right), {})) return false;
    std::reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  /// If the pair is not known to be equal, this arranges to remember it once it is.
  ///
  /// Between graphs with the same sharing, a pair comes up once for each owner, and can then be forgotten. That stops
  /// as soon as a node has to be opened again, so no pair is compared more than twice for it.
  [[gnu::noinline]] bool IsProven(const Object* left, const Object* right, bool defining) {
    Proven* proven = Proofs(defining).Find({left, right});
    if (proven != nullptr && (!defining || proven->proof.level == scopes_.depth()) && scopes_.Reuse(proven->proof)) {
      if (forgetting_ && --proven->unmet == 0) Proofs(defining).Take(proven);
      return true;
    }
    forgetting_ = forgetting_ && opened_.Add(left);
    tasks_.Push({defining ? Kind::kEndDefine : Kind::kEndUse, left, right, scopes_.BeginProof()});
    return false;
  }

  [[gnu::noinline]] bool Do(Task task) {
    switch (task.kind) {
      case Kind::kUse:
      case Kind::kDefine: return Vertices(task.left, task.right, {task.detail, task.kind});
      case Kind::kEndDefine: scopes_.Rely(scopes_.depth()); [[fallthrough]];
      case Kind::kEndUse:
        Proofs(task.kind == Kind::kEndDefine)[{task.left, task.right}] = {
            scopes_.EndProof(task.detail), std::max(Lifetime::Count(*task.left), Lifetime::Count(*task.right)) - 1};
        return true;
      case Kind::kCloseScope: scopes_.Close(); return true;
      case Kind::kMismatch: last_mismatch_ = task.detail; return false;
      case Kind::kKeyMatched: AcceptKey(task.detail); [[fallthrough]];
      case Kind::kMatchKey: return MatchKey(task.detail);
    }
    return false;
  }

  auto& Proofs(bool defining) { return proofs_[defining ? 1 : 0]; }

  bool Vertices(const Object* left, const Object* right, Place place) {
    if (left == right && scopes_.identity_suffices()) return true;
    const TypeInfo& type = left->GetTypeInfo();
    const auto differ = [&] { return Differ(left, right, place); };
    if (&type != &right->GetTypeInfo() && type.hash() != right->GetTypeInfo().hash()) return differ();
    if (type.kind == NodeKind::kSingleton) return left == right || differ();
    const bool defining = place.kind == Kind::kDefine;
    if (type.kind == NodeKind::kVariable) {
      if (!defining || !scopes_.Bind(left, right)) {
        const Scopes<>::Use use = scopes_.Compare(left, right);
        if (use != Scopes<>::Use::kNewlyPaired) return use == Scopes<>::Use::kSame || differ();
      }
      place.kind = Kind::kUse;
    } else if ((IsShared(left) || IsShared(right)) && IsProven(left, right, defining)) {
      return true;
    }
    const std::size_t first = tasks_.size();
    if (type.builtin == Builtin::kString) return Values(Share(left), Share(right), place);
    if (type.builtin == Builtin::kNDArray) {
      return SameContent(*static_cast<const NDArrayNode*>(left), *static_cast<const NDArrayNode*>(right)) || differ();
    }
    if (!(type.builtin == Builtin::kNone ? Nodes(left, right, place) : Containers(left, right, place))) return false;
    std::reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  // The functions below append tasks in field order. They return false for a difference that they see at once.

  bool Nodes(const Object* left, const Object* right, Place place) {
    const TypeInfo& type = left->GetTypeInfo();
    if (type.structural_key != nullptr) {
      return Values(Keep(type.structural_key(*left)), Keep(type.structural_key(*right)), place);
    }
    const std::size_t first = tasks_.size();
    if (!Fields(FieldsOf(type), left, right, {place.path, Kind::kUse})) return false;
    const auto defines = [](const Task& task) { return task.kind == Kind::kDefine; };
    if (std::exchange(saw_definition_, false)) {
      if (!std::is_partitioned(tasks_.begin() + first, tasks_.end(), defines)) {
        std::stable_partition(tasks_.begin() + first, tasks_.end(), defines);
      }
      tasks_.Push({Kind::kCloseScope});
      scopes_.Open();
    } else if (place.kind == Kind::kDefine) {  // A pattern: its variables belong to the node that holds it.
      for (auto task = tasks_.begin() + first; task != tasks_.end(); ++task) {
        if (task->kind == Kind::kUse) task->kind = Kind::kDefine;
      }
    }
    return true;
  }

  bool Fields(const FieldTable& table, const void* left, const void* right, Place place) {
    for (const FieldInfo& field : table.compared()) {
      Place inner = Step(place, [&] { return StrCat('.', field.name); });
      if (field.options.definition) {
        inner.kind = Kind::kDefine;
        saw_definition_ = true;
      }
      const bool same = field.shortcut == Shortcut::kRef ? Edges(*field.type, field.In(left), field.In(right), inner)
                                                         : Values(*field.type, field.In(left), field.In(right), inner);
      if (!same) return false;
    }
    return true;
  }

  bool Edges(const FieldType& type, const void* left, const void* right, Place place) {
    const Object* a = ChildAt(type, left);
    const Object* b = ChildAt(type, right);
    if (a == nullptr || b == nullptr) return a == b || Differ(type, left, right, place);
    tasks_.Push({place.kind, a, b, place.path});
    return true;
  }

  bool Values(const FieldType& type, const void* left, const void* right, Place place) {
    switch (type.kind) {
      case FieldKind::kStdString:
      case FieldKind::kString: return TextAt(type, left) == TextAt(type, right) || Differ(type, left, right, place);
      case FieldKind::kRef:
      case FieldKind::kArray:
      case FieldKind::kMap: return Edges(type, left, right, place);
      case FieldKind::kAny: return Values(*static_cast<const Any*>(left), *static_cast<const Any*>(right), place);
      case FieldKind::kSequence:
      case FieldKind::kOptional:
      case FieldKind::kVariant: return Contents(type, left, right, place);
      case FieldKind::kDictionary: return Dictionaries(type, left, right, place);
      case FieldKind::kStruct: return Fields(type.fields(), left, right, place);
      case FieldKind::kCustom: {
        const void* encoded = temporaries_.emplace_back(type.encode(left)).get();
        return Values(*type.parts[0], encoded, temporaries_.emplace_back(type.encode(right)).get(), place);
      }
      default: return ScalarAt(type, left) == ScalarAt(type, right) || Differ(type, left, right, place);
    }
  }

  bool Contents(const FieldType& type, const void* left, const void* right, Place place) {
    const FieldType::Contents a = type.open(left);
    const FieldType::Contents b = type.open(right);
    if (a.count != b.count) return Differ(type, left, right, place);
    if (type.kind == FieldKind::kVariant) return Values(*type.parts[a.count], a.data, b.data, place);
    for (std::size_t i = 0; i < a.count; ++i) {
      const Place item = type.kind == FieldKind::kSequence ? Step(place, [&] { return StrCat('[', i, ']'); }) : place;
      if (!Values(*type.parts[0], ItemAt(type, a, i), ItemAt(type, b, i), item)) return false;
    }
    return true;
  }

  bool Dictionaries(const FieldType& type, const void* left, const void* right, Place place) {
    const FieldType::Entries a = type.entries(left);
    const FieldType::Entries b = type.entries(right);
    if (a.size() != b.size()) return Differ(type, left, right, place);
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!Values(*type.parts[0], a[i].first, b[i].first, place)) return false;
      const Place item = Step(place, [&] { return KeyStep(type.parts[0]->get(a[i].first)); });
      if (!Values(*type.parts[1], a[i].second, b[i].second, item)) return false;
    }
    return true;
  }

  bool Values(const Any& left, const Any& right, Place place) {
    if (ChildOf(left) == nullptr || ChildOf(right) == nullptr) {
      return left == right || Differ(place, [&] { return std::pair(left, right); });
    }
    tasks_.Push({place.kind, left.object(), right.object(), place.path});
    return true;
  }

  bool Containers(const Object* left, const Object* right, Place place) {
    if (BuiltinOf(left) == Builtin::kMap) return Maps(left, right, place);
    const std::vector<Any>& a = ItemsOf(left);
    const std::vector<Any>& b = ItemsOf(right);
    if (a.size() != b.size()) return Differ(left, right, place);
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!Values(a[i], b[i], Step(place, [&] { return StrCat('[', i, ']'); }))) return false;
    }
    return true;
  }

  bool Maps(const Object* left, const Object* right, Place place) {
    const std::span<const MapNode::Entry> others = EntriesOf(right);
    if (EntriesOf(left).size() != others.size()) return Differ(left, right, place);
    KeySearch search{left, right, place};
    std::vector<bool> taken(others.size());
    for (const MapNode::Entry& entry : EntriesOf(left)) {
      const Object* key = ChildOf(entry.key);
      const bool is_use = key != nullptr && key->GetTypeInfo().kind == NodeKind::kVariable && place.kind == Kind::kUse;
      const Object* partner = is_use ? scopes_.PartnerOf(key) : nullptr;
      if (key != nullptr && partner == nullptr) {
        search.unmatched.push_back(&entry);
        continue;
      }
      const MapNode::Entry* other = static_cast<const MapNode*>(right)->Find(is_use ? Any(Share(partner)) : entry.key);
      if (other == nullptr) return Differ(left, right, place);
      taken[other - others.data()] = true;
      if (!Entries(entry, *other, place)) return false;
    }
    if (search.unmatched.empty()) return true;
    std::reverse(search.unmatched.begin(), search.unmatched.end());  // Both are consumed from the back.
    for (std::size_t i = others.size(); i-- > 0;) {
      const Object* key = ChildOf(others[i].key);
      if (!taken[i] && key != nullptr) search.candidates[hasher_(key)].push_back(&others[i]);
    }
    tasks_.Push({.kind = Kind::kMatchKey, .detail = searches_.size()});
    searches_.push_back(std::move(search));
    return true;
  }

  bool Entries(const MapNode::Entry& left, const MapNode::Entry& right, Place place) {
    const Place inner = Step(place, [&] { return KeyStep(left.key); });
    return Values(left.key, right.key, inner) && Values(left.value, right.value, inner);
  }

  auto& CandidatesOf(KeySearch& search) { return search.candidates[hasher_(search.unmatched.back()->key.object())]; }

  bool MatchKey(std::size_t index) {
    KeySearch& search = searches_[index];
    if (search.unmatched.empty()) return true;
    const auto& candidates = CandidatesOf(search);
    if (search.attempt == candidates.size()) return Differ(search.left, search.right, search.place);
    if (candidates.size() > 1) choices_.push_back({index, tasks_.size(), scopes_.mark()});
    tasks_.Push({.kind = Kind::kKeyMatched, .detail = index});
    const std::size_t first = tasks_.size();
    if (!Entries(*search.unmatched.back(), *candidates.rbegin()[search.attempt], search.place)) return false;
    std::reverse(tasks_.begin() + first, tasks_.end());
    return true;
  }

  void AcceptKey(std::size_t index) {
    KeySearch& search = searches_[index];
    auto& candidates = CandidatesOf(search);
    if (candidates.size() > 1) choices_.pop_back();
    candidates.erase(candidates.end() - 1 - std::exchange(search.attempt, 0));
    search.unmatched.pop_back();
  }

  bool TryAnotherKey() {
    if (choices_.empty()) return false;
    const Choice choice = choices_.back();
    choices_.pop_back();
    saw_definition_ = false;
    scopes_.Restore(choice.mark);
    tasks_.PopTo(choice.task_count);
    ++searches_[choice.search].attempt;
    tasks_.Push({.kind = Kind::kMatchKey, .detail = choice.search});
    return true;
  }

  /// When tracing, a difference waits its turn, since an earlier field's children may differ too.
  template <class GetBoth>
  bool Differ([[maybe_unused]] Place place, [[maybe_unused]] GetBoth get_both) {
    if constexpr (kTrace) {
      auto [left, right] = get_both();
      tasks_.Push({.kind = Kind::kMismatch, .detail = mismatches_.size()});
      mismatches_.push_back({place.path, std::move(left), std::move(right)});
    }
    return kTrace;
  }
  bool Differ(const FieldType& type, const void* left, const void* right, Place place) {
    return Differ(place, [&] { return std::pair(type.get(left), type.get(right)); });
  }
  bool Differ(const Object* left, const Object* right, Place place) {
    return Differ(place, [&] { return std::pair<Any, Any>(Share(left), Share(right)); });
  }

  template <class GetText>
  Place Step(Place place, [[maybe_unused]] GetText get_text) {
    if constexpr (kTrace) {
      steps_.emplace_back(place.path, get_text());
      place.path = steps_.size();
    }
    return place;
  }

  static std::string KeyStep(const Any& key) {
    return StrCat('[', key.is<String>() ? DoubleQuoted(key.cast<std::string_view>()) : Brief(key), ']');
  }

  const Any& Keep(Any value) {
    return *static_cast<Any*>(temporaries_.emplace_back(std::make_shared<Any>(std::move(value))).get());
  }

  Stack<Task> tasks_;
  Scopes<> scopes_;
  std::array<PointerMap<Proven, PointerPair>, 2> proofs_;
  bool forgetting_ = true;
  AddressSet<> opened_;  ///< The left nodes of the pairs that have been in proofs_, while forgetting_.
  bool saw_definition_ = false;
  Temporaries temporaries_;

  std::vector<KeySearch> searches_;
  std::vector<Choice> choices_;
  RememberingHasher<> hasher_;

  std::vector<std::pair<std::size_t, std::string>> steps_;  ///< A path is a position here, plus one.
  std::vector<Mismatch> mismatches_;
  std::size_t last_mismatch_ = 0;
};

}  // namespace reflir::detail
