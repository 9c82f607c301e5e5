// The one registry of the process: its lock, its queue of static registrations, and the state it owns.
//
// A module is the executable or one shared library. All modules share one Registry, which they find as
// registry_discovery.hpp describes. It owns every ProcessWide state, such as the tables of types and of functions.
//
// A registration macro runs during static initialisation, where an exception would abort the process. So it only queues
// a function. Every look-up first commits the queue, by running those functions in order. Each logs how to undo its
// changes in its module's UndoLog, which makes a module's registrations a transaction. For a plugin that registers the
// type A, then a function whose name is taken, and then the type B:
//
//     Step                 What happens
//     Static initialisers  All three registrations are queued.
//     Commit A             A enters the type table, and the log gets a step that removes it.
//     Commit the function  It throws. The module is marked as refused, and its log is run, which removes A.
//     Commit B             It is skipped, since its module is refused.
//
// The call that ran the commit reports the refusal as a ValueError, once. Later errors about unknown names mention it.
//
// While a thread is in Load, the entries that it queues are hidden from other threads' commits. Otherwise another
// thread could commit half of a plugin, and get the error that belongs to LoadPlugin.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/closure.hpp>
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
    Closure<void()> undo;
    Step* earlier;
  };

  REFLIR_API REFLIR_COLD void Add(Closure<void()> undo);
  [[nodiscard]] const Step* last() const { return last_; }

  /// Runs the steps that were added after `kept`, newest first.
  REFLIR_API REFLIR_COLD void UndoTo(const Step* kept);

 private:
  Step* last_ = nullptr;
};

/// One queued registration. It runs under the registry's lock, and throws on a clash. It must log how to undo each
/// change before it makes that change.
using Registration = Closure<void(UndoLog&)>;

/// The process-wide registry. Get returns it, and it is never destroyed.
class Registry {
 public:
  using Lock = std::unique_lock<std::recursive_mutex>;

  REFLIR_LOCAL Registry() = default;

  REFLIR_LOCAL static Registry& Get() {
    void* registry = reflir_module_slot.load(std::memory_order_acquire);
    return *static_cast<Registry*>(registry != nullptr ? registry : Join());
  }

  /// These are reflir's only two locks, and `fork` waits for both. `lock` takes the main one, which is recursive. The
  /// inner mutex is for short work, during which no other lock may be taken.
  [[nodiscard]] Lock lock() { return Lock(mutex_); }
  [[nodiscard]] std::mutex& inner_mutex() { return inner_mutex_; }

  /// Commits what is queued, then takes the lock. Every look-up starts here.
  [[nodiscard]] Lock Open() {
    Sync();
    return lock();
  }

  /// Commits what is queued. Throws a ValueError if that gets a module refused.
  void Sync() {
    if (has_queue_.load(std::memory_order_acquire)) CommitOrThrow();
  }

  REFLIR_API REFLIR_COLD void Enqueue(const void* module, Registration registration);

  /// Runs `load`, which loads a library, and then commits. What `load` queues is hidden from other threads until then.
  /// Returns the messages of any refusals, or "".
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
      load();  // Without our lock: the dynamic loader takes its own lock first, and then initialisers take ours.
    } catch (...) {
      finish();
      throw;
    }
    return finish();
  }

  /// Points this registry's modules at `other`, and moves the queue there. A plugin that could not find the host's
  /// registry has made its own, and calls this when LoadPlugin gives it the host's.
  REFLIR_API REFLIR_LOCAL void MergeInto(Registry& other);

  /// Why the module's registrations were refused, or "".
  REFLIR_API [[nodiscard]] std::string RefusalOf(const void* module);

  /// Text to append to an error about an unknown name, or "". It mentions the last refusal, since the refused module
  /// may have been meant to supply the name.
  REFLIR_API [[nodiscard]] std::string RefusalHint();

  /// The state stored under `name`, made on first use and never destroyed. `fingerprint` stands for its type.
  REFLIR_API REFLIR_COLD void* State(std::string_view name, std::uint64_t fingerprint, void* (*make)());

 private:
  // These lists are linked by hand, and not standard containers, because in the header-only mode every source file that
  // registers anything compiles this class.
  struct Queued {
    const void* module;
    const void* loader;  ///< The thread whose Load queued the entry, or null if any thread may commit it.
    Registration apply;
    Queued* next;
  };
  /// A thread that is inside Load.
  struct Loader {
    const void* thread;
    Loader* next;
  };
  struct Module {
    const void* id;  ///< The address of the module's reflir_module_slot.
    Module* next;
    UndoLog undo{};
    std::string refusal{};  ///< Why the module was refused, or "".
  };
  /// The slot of a module that uses this registry, which MergeInto must redirect.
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

  /// Identifies the calling thread. Unlike a thread_local of ours, errno has the same address in every module.
  static const void* ThisThread() { return &errno; }

  /// Finds or makes the registry on this module's first use, and stores it in the module's slot.
  REFLIR_API REFLIR_COLD REFLIR_NOINLINE REFLIR_LOCAL static void* Join();

  /// Lets modules catch each other's errors under libc++. See error_identity.hpp.
  REFLIR_API REFLIR_LOCAL void ShareErrors();

  /// Makes `fork` take both locks, so that the child inherits no held lock or half-made change from a thread that does
  /// not exist in the child.
  REFLIR_API REFLIR_COLD REFLIR_LOCAL void LockAroundFork();

  /// In a child process, drops the loads that other threads had begun, with the entries that they had queued.
  REFLIR_API REFLIR_COLD void ForgetOtherThreads();

  static bool IsHidden(const Queued& entry) { return entry.loader != nullptr && entry.loader != ThisThread(); }

  REFLIR_API REFLIR_COLD void Unqueue(Queued** link);

  REFLIR_API REFLIR_COLD Module& ModuleAt(const void* id);

  REFLIR_API REFLIR_COLD void CommitOrThrow();

  /// Applies every entry that is not hidden, and returns the messages of new refusals. An entry leaves the queue only
  /// once it has been applied or refused. A nested call, from a registration that looks something up, does nothing.
  REFLIR_API REFLIR_COLD std::string Commit();

  /// Runs one entry, and returns false if this entry gets its module refused. Running out of memory is no fault of the
  /// module, so then only this entry is undone, and the next look-up tries it again.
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
