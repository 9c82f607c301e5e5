// Defines what <reflir/impl/node/registry.hpp> declares.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <mutex>
#include <new>
#include <reflir/core/error.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/closure.hpp>
#include <reflir/impl/node/error_identity.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/node/registry.hpp>
#include <reflir/impl/node/registry_discovery.hpp>
#include <string>
#include <string_view>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace reflir::detail {

REFLIR_ENGINE void UndoLog::Add(Closure<void()> undo) { last_ = new Step{std::move(undo), last_}; }

REFLIR_ENGINE void UndoLog::UndoTo(const Step* kept) {
  while (last_ != kept) {
    last_->undo();
    delete Exchange(last_, last_->earlier);
  }
}

REFLIR_ENGINE void Registry::Enqueue(const void* module, Registration registration) {
  const Lock held = lock();
  const Loader* loader = loaders_;
  while (loader != nullptr && loader->thread != ThisThread()) loader = loader->next;
  *queue_end_ = new Queued{module, loader != nullptr ? ThisThread() : nullptr, std::move(registration), nullptr};
  queue_end_ = &(*queue_end_)->next;
  has_queue_.store(true, std::memory_order_release);
}

REFLIR_ENGINE void Registry::MergeInto(Registry& other) {
  const Lock held = lock();
  for (const Member* member = members_.load(); member != nullptr; member = member->next) member->slot->store(&other);
  MeetingPlace().store(&other);
  other.ShareErrors();
  for (; queue_ != nullptr; Unqueue(&queue_)) other.Enqueue(queue_->module, std::move(queue_->apply));
}

REFLIR_ENGINE std::string Registry::RefusalOf(const void* module) {
  const Lock held = lock();
  return StrCat(ModuleAt(module).refusal);
}

REFLIR_ENGINE std::string Registry::RefusalHint() {
  const Lock held = lock();
  return last_refused_ == nullptr ? StrCat() : StrCat(". Note that earlier ", last_refused_->refusal);
}

REFLIR_ENGINE void* Registry::State(std::string_view name, std::uint64_t fingerprint, void* (*make)()) {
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

REFLIR_ENGINE void* Registry::Join() {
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

REFLIR_ENGINE void Registry::ShareErrors() {
#ifdef REFLIR_HAS_ERRORS_BY_ADDRESS
  const Lock held = lock();
  errors_.Adopt();
#endif
}

REFLIR_ENGINE void Registry::LockAroundFork() {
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
    ::new (&self->mutex_) std::recursive_mutex();  // Unlocking would fail: the owner's thread id is the parent's.
    self->ForgetOtherThreads();
  };
  pthread_atfork(before, in_parent, in_child);
#endif
}

REFLIR_ENGINE void Registry::ForgetOtherThreads() {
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

REFLIR_ENGINE void Registry::Unqueue(Queued** link) {
  const Queued* entry = Exchange(*link, (*link)->next);
  if (*link == nullptr) queue_end_ = link;
  delete entry;
}

REFLIR_ENGINE Registry::Module& Registry::ModuleAt(const void* id) {
  Module* module = modules_;
  while (module != nullptr && module->id != id) module = module->next;
  return module != nullptr ? *module : *(modules_ = new Module{id, modules_});
}

REFLIR_ENGINE void Registry::CommitOrThrow() {
  const std::string refusals = Commit();
  if (!refusals.empty()) throw ValueError(refusals);
}

REFLIR_ENGINE std::string Registry::Commit() {
  const Lock held = lock();
  if (Exchange(committing_, true)) return {};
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

REFLIR_ENGINE bool Registry::Apply(const Queued& entry) {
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

}  // namespace reflir::detail
