// The one registry of the process: its lock, its queue of static registrations, and the state it owns.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <mutex>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/error_identity.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/node/registry_discovery.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace reflir::detail {

/// The steps that take a module's registrations back.
class UndoLog {
 public:
  struct Step {
    std::function<void()> undo;
    Step* earlier;
  };

  REFLIR_API REFLIR_COLD void Add(std::function<void()> undo);
  [[nodiscard]] const Step* last() const { return last_; }

  /// Runs the steps that were added after `kept`, newest first.
  REFLIR_API REFLIR_COLD void UndoTo(const Step* kept);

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

  REFLIR_API REFLIR_COLD void Enqueue(const void* module, Registration registration);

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
      loader.next = Exchange(loaders_, &loader);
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
  REFLIR_API REFLIR_LOCAL void MergeInto(Registry& other);

  /// Why the module's registrations were refused, or "".
  REFLIR_API [[nodiscard]] std::string RefusalOf(const void* module);

  /// The end of a message about an unknown name, which a refused module may have been meant to supply.
  REFLIR_API [[nodiscard]] std::string RefusalHint();

  /// The state stored under `name`, made on first use and never destroyed. `fingerprint` stands for its type.
  REFLIR_API REFLIR_COLD void* State(std::string_view name, std::uint64_t fingerprint, void* (*make)());

 private:
  // These are linked by hand, since in header-only mode each source file that registers anything compiles this class.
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

  REFLIR_API REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static void* Join();

  REFLIR_API REFLIR_LOCAL void ShareErrors();

  /// So that a child does not inherit a lock, or half a change, from a thread that it lacks.
  REFLIR_API REFLIR_LOCAL void LockAroundFork();

  REFLIR_API REFLIR_COLD void ForgetOtherThreads();

  static bool IsHidden(const Queued& entry) { return entry.loader != nullptr && entry.loader != ThisThread(); }

  REFLIR_API REFLIR_COLD void Unqueue(Queued** link);

  REFLIR_API REFLIR_COLD Module& ModuleAt(const void* id);

  REFLIR_API REFLIR_COLD void CommitOrThrow();

  /// An entry leaves the queue only once it has been applied or refused.
  REFLIR_API REFLIR_COLD std::string Commit();

  /// False when this entry is the one that gets its module refused. Running out of memory is no fault of the
  /// module, so it takes back only this entry, for the next look-up to try again.
  REFLIR_API bool Apply(const Queued& entry);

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

#define REFLIR_REGISTRATION \
  REFLIR_REGISTRATION_ORDER [[maybe_unused]] static const ::reflir::detail::Registered REFLIR_NEW_NAME

#ifndef REFLIR_COMPILED
#include <reflir/impl/node/registry.ipp>
#endif
