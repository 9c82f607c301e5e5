// The untyped engine behind patterns: a backtracking search that recurses on the pattern, never on the graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <reflir/algo/equal.hpp>
#include <reflir/analysis/detail/use_counts.hpp>
#include <string>
#include <utility>
#include <vector>

namespace reflir::detail {

/// What each capture holds, by the capture's identity.
using CaptureList = std::vector<std::pair<const void*, Any>>;

inline const Any* FindCapture(const CaptureList& captures, const void* id) {
  const auto found = std::find_if(captures.begin(), captures.end(), [&](const auto& one) { return one.first == id; });
  return found != captures.end() ? &found->second : nullptr;
}

struct MatchState {
  CaptureList captures;
  UseCounts uses;
  /// A match failed because a node had other users, which a later rewrite may remove.
  bool blocked = false;

  void Clear() {
    captures = {};
    uses.Clear();
    blocked = false;
  }
};

/// The rest of a search. It borrows its callable.
class Continuation {
 public:
  template <class Body>
  Continuation(const Body& body)
      : body_(&body), call_([](const void* erased) -> bool { return (*static_cast<const Body*>(erased))(); }) {}
  bool operator()() const { return call_(body_); }

 private:
  const void* body_;
  bool (*call_)(const void*);
};

/// Nodes of this type, and with this operator if one is named.
struct MatchRoot {
  const TypeInfo* type;
  std::string op{};
};

class Search {
 public:
  /// Calls the continuation for each way to match until it returns true. Otherwise it leaves the captures as they were.
  using Step = std::function<bool(const Any&, MatchState&, Continuation)>;

  explicit Search(Step step, std::vector<MatchRoot> roots = {}, bool counts_uses = false)
      : data_(std::make_shared<const Data>(Data{std::move(step), std::move(roots), counts_uses})) {}

  bool operator()(const Any& value, MatchState& state, Continuation next) const {
    return data_->step(value, state, next);
  }
  /// All that it can match. Empty if that is not known.
  [[nodiscard]] const std::vector<MatchRoot>& roots() const { return data_->roots; }
  [[nodiscard]] bool counts_uses() const { return data_->counts_uses; }

 private:
  struct Data {
    Step step;
    std::vector<MatchRoot> roots;
    bool counts_uses;
  };

  std::shared_ptr<const Data> data_;
};

inline Search MatchIf(std::function<bool(const Any&)> test, std::vector<MatchRoot> roots = {}) {
  return Search([test = std::move(test)](const Any& value, MatchState& /*state*/,
                                         Continuation next) { return test(value) && next(); },
                std::move(roots));
}

inline Search MatchAnything() {
  return MatchIf([](const Any& /*value*/) { return true; });
}

inline Search MatchNull() {
  return MatchIf([](const Any& value) { return !value.defined(); });
}

inline Search MatchType(const TypeInfo& type) {
  return MatchIf(
      [&type](const Any& value) {
        return value.object() != nullptr && value.object()->GetTypeInfo().IsSubtypeOf(type);
      },
      {{&type}});
}

inline Search MatchBoth(const Search& a, const Search& b) {
  const auto precision = [](const Search& search) {
    return search.roots().empty() ? 0 : (search.roots()[0].op.empty() ? 1 : 2);
  };
  return Search([a, b](const Any& value, MatchState& state,
                       Continuation next) { return a(value, state, [&] { return b(value, state, next); }); },
                (precision(b) > precision(a) ? b : a).roots(), a.counts_uses() || b.counts_uses());
}

inline Search MatchEither(const Search& a, const Search& b) {
  std::vector<MatchRoot> roots;
  if (!a.roots().empty() && !b.roots().empty()) {
    roots = a.roots();
    roots.insert(roots.end(), b.roots().begin(), b.roots().end());
  }
  return Search([a, b](const Any& value, MatchState& state,
                       Continuation next) { return a(value, state, next) || b(value, state, next); },
                std::move(roots), a.counts_uses() || b.counts_uses());
}

/// Matches what `read` gives for the value. Put a test of the value's type before it.
inline Search MatchPart(std::function<Any(const Any&)> read, const Search& part) {
  return Search([read = std::move(read), part](const Any& value, MatchState& state,
                                               Continuation next) { return part(read(value), state, next); },
                {}, part.counts_uses());
}

/// Items past the end of the array count as null.
inline Search MatchItems(const std::vector<Search>& items) {
  Search all = MatchIf([count = items.size()](const Any& value) {
    const ArrayNode* array = value.as<ArrayNode>();
    if (array == nullptr) return false;
    const auto rest = array->items.begin() + static_cast<std::ptrdiff_t>(std::min(count, array->items.size()));
    return std::none_of(rest, array->items.end(), std::mem_fn(&Any::defined));
  });
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto read = [i](const Any& array) {
      return i < ItemsOf(array.object()).size() ? ItemsOf(array.object())[i] : Any();
    };
    all = MatchBoth(all, MatchPart(read, items[i]));
  }
  return all;
}

inline Search MatchCapture(std::shared_ptr<const void> id) {
  return Search([id = std::move(id)](const Any& value, MatchState& state, Continuation next) {
    if (const Any* held = FindCapture(state.captures, id.get())) {
      const bool by_content = value.object() != nullptr && IsContainer(value.object());
      return (by_content ? StructuralEqual(*held, value) : *held == value) && next();
    }
    if (!value.defined()) return false;
    state.captures.emplace_back(id.get(), value);
    if (next()) return true;
    state.captures.pop_back();
    return false;
  });
}

inline Search MatchSingleUse() {
  const auto step = [](const Any& value, MatchState& state, Continuation next) {
    if (value.object() != nullptr && state.uses.IsSingle(value.object())) return next();
    state.blocked = true;
    return false;
  };
  return Search(step, {}, true);
}

/// StructuralEqual, except that a literal need not be written in a number's own type: 1 for 1.0, or 0.1 for 0.1F.
inline bool EqualsLiteral(const Any& value, const Any& literal) {
  const auto same = [](const Any& a, const Any& b) {
    if (a.kind() == Any::Kind::kBool && b.kind() == Any::Kind::kInt) return a.bits() == b.bits();
    if (a.kind() != Any::Kind::kFloat || (b.kind() != Any::Kind::kFloat && b.kind() != Any::Kind::kInt)) {
      return a.kind() == Any::Kind::kDataType && b.is<String>() ? a.cast<DataType>().name() == b.cast<std::string>()
                                                                : StructuralEqual(a, b);
    }
    const double number = b.cast<double>();
    return a == Any(number) || (a == Any(Narrow(number)) && (Narrow(number) != 0) && IsFinite(a.cast<double>()));
  };
  if (value.as<ArrayNode>() == nullptr || literal.as<ArrayNode>() == nullptr) return same(value, literal);
  const std::vector<Any>& items = ItemsOf(value.object());
  return std::equal(items.begin(), items.end(), ItemsOf(literal.object()).begin(), ItemsOf(literal.object()).end(),
                    same);
}

inline Search MatchLiteral(Any literal) {
  return MatchIf([literal = std::move(literal)](const Any& value) { return EqualsLiteral(value, literal); });
}

/// Throws an AttributeError now if the type has no such field.
inline Search MatchField(const TypeInfo& type, std::string_view name, const Search& part) {
  const FieldInfo* field = &FieldsOf(type).Get(name);
  return MatchBoth(MatchType(type),
                   MatchPart([field](const Any& node) { return field->type->get(field->In(node.object())); }, part));
}

}  // namespace reflir::detail
