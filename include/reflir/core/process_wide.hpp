// State and named tables that every module of the process shares.
#pragma once

#include <atomic>
#include <optional>
#include <reflir/impl/node/callback.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/node/lean_map.hpp>
#include <reflir/impl/node/registry.hpp>
#include <reflir/impl/node/spelling.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reflir {

/// Returns the process's one instance of `State`, which is made on first use and never destroyed. Use it in place of a
/// static variable, of which each plugin may get its own copy. Instances are found by `State::kStateName`, and this
/// throws a ValueError if a type of another name or size has the same `kStateName`.
///
///     struct Counter {
///       static constexpr std::string_view kStateName = "app.counter";
///       std::atomic<int> next{0};
///     };
///     const int id = ProcessWide<Counter>().next++;
template <class State>
[[nodiscard]] REFLIR_LOCAL State& ProcessWide() {
  // Each module remembers the address, and asks again if it has since moved to another registry (Registry::MergeInto).
  static constinit std::atomic<detail::Registry*> owner{nullptr};
  static constinit std::atomic<void*> state{nullptr};
  detail::Registry& registry = detail::Registry::Get();
  if (owner.load(std::memory_order_acquire) != &registry) {
    constexpr std::uint64_t kFingerprint = detail::HashMix(detail::kNameHash<State>, sizeof(State));
    state.store(registry.State(State::kStateName, kFingerprint, []() -> void* { return new State(); }),
                std::memory_order_relaxed);
    owner.store(&registry, std::memory_order_release);
  }
  return *static_cast<State*>(state.load(std::memory_order_relaxed));
}

/// For the functions that add to a process-wide table, such as RegisterGlobalFunc.
struct RegisterOptions {
  /// Replace an entry of the same name instead of failing.
  bool replace = false;
};

namespace detail {

/// The file and line of a static registration; REFLIR_SITE makes one. A registration in a header runs once for each
/// source file and module that includes it. All those runs have the same site, and count as one registration.
struct Site {
  std::string_view file;
  int line = 0;
  bool in_header = false;

  /// Returns "file:line". The folder is left out, since it differs between builds.
  [[nodiscard]] std::string Text() const { return StrCat(file.substr(file.find_last_of("/\\") + 1), ':', line); }
};

}  // namespace detail

/// The file and line of a registration. They distinguish a header's registration that runs again, which is harmless,
/// from a second registration of the same name, which is an error.
#define REFLIR_SITE (::reflir::detail::Site{__FILE__, __LINE__, REFLIR_IN_HEADER})

/// A table of values by name, safe to use from any thread. Derive from it, add `kStateName`, and reach it through
/// ProcessWide.
///
///     struct Limits : NamedTable<int> {
///       static constexpr std::string_view kStateName = "app.limits";
///       Limits() : NamedTable("limit", "add one in limits.cpp") {}
///     };
///     ProcessWide<Limits>().Add("depth", 8);
template <class Value>
class NamedTable {
 public:
  using value_type = Value;  // NOLINT(readability-identifier-naming): as in the standard containers.

  /// `noun` says what the table holds, and `hint` how to add one, in messages.
  NamedTable(std::string noun, std::string hint) : noun_(std::move(noun)), hint_(std::move(hint)) {}

  /// Returns the value with this name, or std::nullopt if there is none.
  [[nodiscard]] std::optional<Value> Find(std::string_view name) const {
    const auto held = detail::Registry::Get().Open();
    const Entry* entry = EntryOf(name);
    return entry == nullptr ? std::nullopt : std::optional<Value>(entry->value);
  }

  /// Returns the value with this name. If there is none, it throws a KeyError that suggests the nearest name.
  [[nodiscard]] Value Get(std::string_view name) const {
    if (std::optional<Value> value = Find(name)) return std::move(*value);
    const auto names = Names();
    throw KeyError("unknown ", noun_, ' ', detail::Quoted(name), detail::Suggestion(name, names), "; ", hint_,
                   detail::Registry::Get().RefusalHint());
  }

  /// Returns all names, in alphabetical order.
  [[nodiscard]] std::vector<std::string> Names() const {
    const auto held = detail::Registry::Get().Open();
    detail::LateVector<std::string, Value> names;
    names.reserve(entries_.size());
    entries_.ForEach([&](void* entry) { names.push_back(static_cast<Entry*>(entry)->name); });
    return names;
  }

  /// Adds an entry now. Throws a ValueError if the name is taken.
  void Add(std::string_view name, Value value, RegisterOptions options = {}) {
    Value given = std::move(value);  // A replaced value dies after the lock is released.
    const auto held = detail::Registry::Get().Open();
    Entry* taken = EntryOf(name);
    if (taken == nullptr) {
      Seed(name, std::move(given));
    } else if (options.replace) {
      std::swap(taken->value, given);
      taken->site = {};
    } else {
      throw ValueError("the ", noun_, ' ', detail::Quoted(name), " is already registered");
    }
  }

  /// Adds an entry as part of a module's static registrations. `make` runs only if the entry is new.
  void AddStatic(const std::string& name, detail::Site site, detail::UndoLog& undo, detail::Callback<Value()> make) {
    if (const Entry* taken = EntryOf(name)) {
      const detail::Site& first = taken->site;
      if (site.in_header && first.Text() == site.Text()) return;
      throw ValueError("the ", noun_, ' ', detail::Quoted(name), " at ", site.Text(), " is already registered",
                       first.line == 0 ? "" : " at " + first.Text());
    }
    undo.Add([this, name] {
      const std::string_view key = name;
      entries_.Erase(&key);
    });
    Insert(new Entry{name, make(), site});
  }

 protected:
  /// Adds an entry without locking or checking, for a constructor that fills the table.
  void Seed(std::string_view name, Value value) { Insert(new Entry{std::string(name), std::move(value)}); }

 private:
  struct Entry {
    std::string name;
    Value value;
    detail::Site site{};
    std::string_view key = name;
  };

  [[nodiscard]] Entry* EntryOf(std::string_view name) const { return static_cast<Entry*>(entries_.Find(&name)); }
  void Insert(Entry* entry) { entries_.Add(&entry->key, detail::Owned(entry)); }

  std::string noun_;
  std::string hint_;
  detail::ErasedMap<detail::Lazily<void, Value>> entries_{&detail::IsLessAt<std::string_view>};
};

namespace detail {

/// A static registration in a NamedTable, for REFLIR_REGISTRATION.
template <class Table>
struct TableEntry {
  Site site;
  std::string name;
  typename Table::value_type value;

  Registration Finish() { return std::move(*this); }
  void operator()(UndoLog& undo) const {
    ProcessWide<Table>().AddStatic(name, site, undo, [&] { return value; });
  }
};

}  // namespace detail
}  // namespace reflir
