// The one registry of the process: its lock, its queue of static registrations, and the state it owns.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <mutex>
#include <new>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/door.hpp>
#include <reflir/impl/node/error_identity.hpp>
#include <reflir/impl/node/owned.hpp>
#include <string>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace reflir::detail {

/// The steps that take a module's registrations back.
class UndoLog {
 public:
  struct Step {
    std::function<void()> undo;
    Step* earlier;
  };

  REFLIR_COLD void Add(std::function<void()> undo) { last_ = new Step{std::move(undo), last_}; }
  [[nodiscard]] const Step* last() const { return last_; }

  /// Runs the steps that were added after `kept`, newest first.
  REFLIR_COLD void UndoTo(const Step* kept) {
    while (last_ != kept) {
      last_->undo();
      delete std::exchange(last_, last_->earlier);
    }
  }

 private:
  Step* last_ = nullptr;
};

/// Runs under the registry's lock. It throws on a clash, and logs how to undo each change before it makes it.
using Registration = std::function<void(UndoLog&)>;

/// Static registrations cannot throw, since that would abort the process. They wait in a queue until the next
/// look-up, which commits each module's all or nothing and reports a refusal once.
class Registry {
 public:
  using Lock = std::unique_lock<std::recursive_mutex>;

  REFLIR_LOCAL Registry() = default;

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

  REFLIR_COLD void Enqueue(const void* module, Registration registration) {
    const Lock held = lock();
    const Loader* loader = loaders_;
    while (loader != nullptr && loader->thread != ThisThread()) loader = loader->next;
    *queue_end_ = new Queued{module, loader != nullptr ? ThisThread() : nullptr, std::move(registration), nullptr};
    queue_end_ = &(*queue_end_)->next;
    has_queue_.store(true, std::memory_order_release);
  }

  /// Runs `load`, hiding what it queues from other threads until it is complete. Returns any refusals.
  template <class Function>
  std::string Load(const Function& load) {
    Sync();
    Loader loader{ThisThread(), nullptr};
    const auto finish = [&] {
      const Lock held = lock();
      Loader** link = &loaders_;
      while (*link != &loader) link = &(*link)->next;
      *link = loader.next;
      // If memory runs out in the commit, any thread's look-up completes it.
      for (Queued* entry = queue_; entry != nullptr; entry = entry->next) {
        if (entry->loader == ThisThread()) entry->loader = nullptr;
      }
      return Commit();
    };
    {
      const Lock held = lock();
      loader.next = std::exchange(loaders_, &loader);
    }
    try {
      load();  // Without the lock: the dynamic loader has its own, and takes ours while it holds it.
    } catch (...) {
      finish();
      throw;
    }
    return finish();
  }

  /// Hands the modules and their queue to another registry. A plugin that could not find the host's does this once it
  /// can.
  REFLIR_LOCAL void GiveWayTo(Registry& other) {
    const Lock held = lock();
    for (const Member* member = members_.load(); member != nullptr; member = member->next) member->slot->store(&other);
    MeetingPlace().store(&other);
    other.ShareErrors();
    for (; queue_ != nullptr; Unqueue(&queue_)) other.Enqueue(queue_->module, std::move(queue_->apply));
  }

  /// Why the module's registrations were refused, or "".
  [[nodiscard]] std::string RefusalOf(const void* module) {
    const Lock held = lock();
    return StrCat(ModuleAt(module).refusal);
  }

  /// The end of a message about an unknown name, which a refused module may have been meant to supply.
  [[nodiscard]] std::string RefusalHint() {
    const Lock held = lock();
    return last_refused_ == nullptr ? StrCat() : StrCat(". Note that earlier ", last_refused_->refusal);
  }

  /// The state stored under `name`, made on first use and never destroyed. `fingerprint` stands for its type.
  REFLIR_COLD void* State(std::string_view name, std::uint64_t fingerprint, void* (*make)()) {
    const Lock held = lock();
    NamedState* state = states_;
    while (state != nullptr && state->name != name) state = state->next;
    if (state == nullptr) state = states_ = new NamedState{name, fingerprint, nullptr, states_};
    if (state->fingerprint != fingerprint) {
      throw ValueError("two different types use the kStateName ", Quoted(name), "; give each a name of its own");
    }
    if (state->value == nullptr) state->value = make();
    return state->value;
  }

 private:
  // These are linked by hand, since each source file that registers anything compiles this class.
  struct Queued {
    const void* module;
    const void* loader;
    Registration apply;
    Queued* next;
  };
  struct Loader {
    const void* thread;
    Loader* next;
  };
  struct Module {
    const void* id;
    Module* next;
    UndoLog undo{};
    std::string refusal{};
  };
  struct Member {
    std::atomic<void*>* slot;
    Member* next;
  };
  struct NamedState {
    std::string_view name;
    std::uint64_t fingerprint;
    void* value;
    NamedState* next;
  };

  /// Unlike a thread_local of ours, errno has the same address in every module.
  static const void* ThisThread() { return &errno; }

  REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static void* Join() {
    Owned candidate(new Registry());
    auto* registry = static_cast<Registry*>(AgreeOnRegistry(candidate.get()));
    reflir_module_slot.store(registry, std::memory_order_release);
    if (registry == candidate.get()) static_cast<Registry*>(candidate.Release())->LockAroundFork();
    static constinit Member self{&reflir_module_slot, nullptr};
    static constinit std::atomic<bool> is_member{false};
    if (!is_member.exchange(true)) self.next = registry->members_.exchange(&self);
    registry->ShareErrors();
    return registry;
  }

  REFLIR_LOCAL void ShareErrors() {
#ifdef REFLIR_HAS_ERRORS_BY_ADDRESS
    const Lock held = lock();
    errors_.Adopt();
#endif
  }

  /// So that a child does not inherit a lock, or half a change, from a thread that it lacks.
  REFLIR_LOCAL void LockAroundFork() {
#if !defined(_WIN32) && !defined(__wasm__)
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
      self->ForgetOtherThreads();
    };
    pthread_atfork(before, in_parent, in_child);
#endif
  }

  REFLIR_COLD void ForgetOtherThreads() {
    for (Loader** link = &loaders_; *link != nullptr;) {
      if ((*link)->thread == ThisThread()) {
        link = &(*link)->next;
      } else {
        *link = (*link)->next;
      }
    }
    for (Queued** link = &queue_; *link != nullptr;) {
      if (IsHidden(**link)) {
        Unqueue(link);
      } else {
        link = &(*link)->next;
      }
    }
  }

  static bool IsHidden(const Queued& entry) { return entry.loader != nullptr && entry.loader != ThisThread(); }

  REFLIR_COLD void Unqueue(Queued** link) {
    const Queued* entry = std::exchange(*link, (*link)->next);
    if (*link == nullptr) queue_end_ = link;
    delete entry;
  }

  REFLIR_COLD Module& ModuleAt(const void* id) {
    Module* module = modules_;
    while (module != nullptr && module->id != id) module = module->next;
    return module != nullptr ? *module : *(modules_ = new Module{id, modules_});
  }

  REFLIR_COLD void CommitOrThrow() {
    const std::string refusals = Commit();
    if (!refusals.empty()) throw ValueError(refusals);
  }

  /// An entry leaves the queue only once it has been applied or refused.
  REFLIR_COLD std::string Commit() {
    const Lock held = lock();
    if (std::exchange(committing_, true)) return {};
    const struct Committing {
      bool* flag;
      ~Committing() { *flag = false; }
    } committing{&committing_};
    std::string refusals;
    for (Queued** link = &queue_; *link != nullptr;) {
      if (IsHidden(**link)) {
        link = &(*link)->next;
        continue;
      }
      if (!Apply(**link)) AppendPieces(refusals, {refusals.empty() ? "" : "; ", last_refused_->refusal});
      Unqueue(link);
    }
    has_queue_.store(queue_ != nullptr, std::memory_order_release);
    return refusals;
  }

  /// False when this entry is the one that gets its module refused. Running out of memory is no fault of the
  /// module, so it takes back only this entry, for the next look-up to try again.
  bool Apply(const Queued& entry) {
    Module& owner = ModuleAt(entry.module);
    if (!owner.refusal.empty()) return true;
    const UndoLog::Step* before = owner.undo.last();
    try {
      try {
        entry.apply(owner.undo);
        return true;
      } catch (const std::bad_alloc&) {
        throw;
      } catch (const std::exception& error) {
        owner.refusal = StrCat("a module's registrations were all refused: ", error.what());
        last_refused_ = &owner;
      }
    } catch (...) {
      owner.undo.UndoTo(before);
      throw;
    }
    owner.undo.UndoTo(nullptr);
    return false;
  }

  std::recursive_mutex mutex_;
  std::mutex inner_mutex_;
  std::atomic<bool> has_queue_{false};
  bool committing_ = false;
  Queued* queue_ = nullptr;
  Queued** queue_end_ = &queue_;
  Loader* loaders_ = nullptr;
  Module* modules_ = nullptr;
  const Module* last_refused_ = nullptr;
  std::atomic<Member*> members_{nullptr};
  NamedState* states_ = nullptr;
#ifdef REFLIR_HAS_ERRORS_BY_ADDRESS
  FirstErrors errors_;
#endif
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

#define REFLIR_REGISTRATION [[maybe_unused]] static const ::reflir::detail::Registered REFLIR_NEW_NAME
