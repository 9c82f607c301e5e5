// The one registry of the process: its lock, its queue of static registrations, and the state it owns.
#pragma once

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <reflir/core/detail/door.hpp>
#include <reflir/core/error.hpp>
#include <string>
#include <utility>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace reflir::detail {

/// The steps that take a module's registrations back, oldest first.
using UndoLog = std::vector<std::function<void()>>;

/// Runs under the registry's lock. It throws on a clash, and logs how to undo each change before it makes it.
using Registration = std::function<void(UndoLog&)>;

/// Static registrations cannot throw, since that would abort the process. They wait in a queue until the next
/// look-up, which commits each module's all or nothing and reports a refusal once.
class Registry {
 public:
  using Lock = std::unique_lock<std::recursive_mutex>;

  REFLIR_LOCAL static Registry& Get() {
    void* registry = reflir_module_slot.load(std::memory_order_acquire);
    return *static_cast<Registry*>(registry != nullptr ? registry : Join());
  }

  /// reflir has no locks but these two, and a fork waits for both. The inner one is for short work that takes no other.
  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  [[nodiscard]] std::mutex& inner_mutex() { return inner_mutex_; }

  /// Commits what is queued, then takes the lock. Every look-up starts here.
  [[nodiscard]] Lock Open() {
    Sync();
    return lock();
  }

  void Sync() {
    if (has_queue_.load(std::memory_order_acquire)) CommitOrThrow();
  }

  [[gnu::cold]] void Enqueue(const void* module, Registration registration) {
    const Lock held = lock();
    const bool loading = std::find(loaders_.begin(), loaders_.end(), ThisThread()) != loaders_.end();
    queue_.push_back({module, loading ? ThisThread() : nullptr, std::move(registration)});
    has_queue_.store(true, std::memory_order_release);
  }

  /// Runs `load`, hiding what it queues from other threads until it is complete. Returns any refusals.
  std::string Load(const std::function<void()>& load) {
    Sync();
    const auto finish = [&] {
      const Lock held = lock();
      loaders_.erase(std::find(loaders_.begin(), loaders_.end(), ThisThread()));
      for (Queued& entry : queue_) {  // If memory runs out in the commit, any thread's look-up completes it.
        if (entry.loader == ThisThread()) entry.loader = nullptr;
      }
      return Commit();
    };
    {
      const Lock held = lock();
      loaders_.push_back(ThisThread());
    }
    try {
      load();  // Without the lock: the dynamic loader has its own, and takes ours while it holds it.
    } catch (...) {
      finish();
      throw;
    }
    return finish();
  }

  /// Hands the queue to another registry. A plugin that could not find the host's does this once it can.
  void MoveQueueTo(Registry& other) {
    const Lock held = lock();
    for (Queued& entry : std::exchange(queue_, {})) other.Enqueue(entry.module, std::move(entry.apply));
  }

  /// Why the module's registrations were refused, or "".
  [[nodiscard]] std::string RefusalOf(const void* module) {
    const Lock held = lock();
    return modules_[module].refusal;
  }

  /// The end of a message about an unknown name, which a refused module may have been meant to supply.
  [[nodiscard]] std::string RefusalHint() {
    const Lock held = lock();
    return last_refusal_.empty() ? "" : StrCat(". Note that earlier ", last_refusal_);
  }

  /// The state stored under `name`, made on first use and never destroyed. `fingerprint` stands for its type.
  [[gnu::cold]] void* State(std::string_view name, std::uint64_t fingerprint, void* (*make)()) {
    const Lock held = lock();
    auto& [state, known] = states_.try_emplace(std::string(name), nullptr, fingerprint).first->second;
    if (known != fingerprint) {
      throw ValueError("two different types use the kStateName ", Quoted(name), "; give each a name of its own");
    }
    if (state == nullptr) state = make();
    return state;
  }

 private:
  struct Queued {
    const void* module;
    const void* loader;
    Registration apply;
  };
  struct ModuleState {
    UndoLog undo;
    std::string refusal;
  };

  /// Unlike a thread_local of ours, errno has the same address in every module.
  static const void* ThisThread() { return &errno; }

  [[gnu::cold]] REFLIR_LOCAL static void* Join() {
    auto candidate = std::make_unique<Registry>();
    void* registry = AgreeOnRegistry(candidate.get());
    reflir_module_slot.store(registry, std::memory_order_release);
    if (registry == candidate.get()) candidate.release()->LockAroundFork();
    return registry;
  }

  /// So that a child does not inherit a lock, or half a change, from a thread that it lacks.
  REFLIR_LOCAL void LockAroundFork() {
#ifndef _WIN32
    static constinit Registry* self = nullptr;
    self = this;
    const auto before = [] {
      self->mutex_.lock();
      self->inner_mutex_.lock();
    };
    const auto in_parent = [] {
      self->inner_mutex_.unlock();
      self->mutex_.unlock();
    };
    const auto in_child = [] {
      self->inner_mutex_.unlock();
      ::new (&self->mutex_) std::recursive_mutex();  // It knows its owner by an id that the child does not have.
      const auto is_gone = [](const void* thread) { return thread != nullptr && thread != ThisThread(); };
      std::erase_if(self->loaders_, is_gone);
      self->queue_.remove_if([&](const Queued& entry) { return is_gone(entry.loader); });
    };
    pthread_atfork(before, in_parent, in_child);
#endif
  }

  [[gnu::cold]] void CommitOrThrow() {
    const std::string refusals = Commit();
    if (!refusals.empty()) throw ValueError(refusals);
  }

  /// An entry leaves the queue only once it has been applied or refused.
  [[gnu::cold]] std::string Commit() {
    const Lock held = lock();
    if (std::exchange(committing_, true)) return {};
    const struct Committing {
      bool* flag;
      ~Committing() { *flag = false; }
    } committing{&committing_};
    std::string refusals;
    for (auto entry = queue_.begin(); entry != queue_.end();) {
      if (entry->loader != nullptr && entry->loader != ThisThread()) {
        ++entry;
        continue;
      }
      if (!Apply(*entry)) refusals += StrCat(refusals.empty() ? "" : "; ", last_refusal_);
      entry = queue_.erase(entry);
    }
    has_queue_.store(!queue_.empty(), std::memory_order_release);
    return refusals;
  }

  /// False when this entry is the one that gets its module refused. Running out of memory is no fault of the
  /// module, so it takes back only this entry, for the next look-up to try again.
  bool Apply(const Queued& entry) {
    ModuleState& module = modules_[entry.module];
    if (!module.refusal.empty()) return true;
    const auto undo_to = [&](std::size_t kept) {
      for (; module.undo.size() > kept; module.undo.pop_back()) module.undo.back()();
    };
    const std::size_t before = module.undo.size();
    try {
      try {
        entry.apply(module.undo);
        return true;
      } catch (const std::bad_alloc&) {
        throw;
      } catch (const std::exception& error) {
        last_refusal_ = StrCat("a module's registrations were all refused: ", error.what());
        module.refusal = last_refusal_;
      }
    } catch (...) {
      undo_to(before);
      throw;
    }
    undo_to(0);
    return false;
  }

  std::recursive_mutex mutex_;
  std::mutex inner_mutex_;
  std::atomic<bool> has_queue_{false};
  bool committing_ = false;
  std::list<Queued> queue_;
  std::vector<const void*> loaders_;
  std::map<const void*, ModuleState> modules_;
  std::map<std::string, std::pair<void*, std::uint64_t>> states_;
  std::string last_refusal_;
};

/// The variable that a registration macro defines. It is initialised from a builder, so the entry is queued
/// only when the whole chain of calls has run.
struct REFLIR_LOCAL Registered {
  template <class Builder>
    requires requires(Builder builder) { builder.Finish(); }
  Registered(Builder&& builder) {  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
    Registry::Get().Enqueue(&reflir_module_slot, builder.Finish());
  }
};

}  // namespace reflir::detail

#define REFLIR_REGISTRATION \
  [[maybe_unused]] static const ::reflir::detail::Registered REFLIR_JOIN(reflir_registered_, __COUNTER__)
