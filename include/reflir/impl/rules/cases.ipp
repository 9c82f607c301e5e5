// Defines what <reflir/impl/rules/recursion.hpp> declares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/impl/node/borrowed.hpp>
#include <reflir/impl/node/late.hpp>
#include <reflir/impl/rules/recursion_engine.hpp>

namespace reflir::detail {

REFLIR_ENGINE ObjectRef Recursion::Mutate(const ObjectRef& root, VisitOptions options, Choose choose) {
  const ObjectRef held = root;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
  if (!held.defined()) return nullptr;
  RecursionEngine<Late> engine(held.get(), options, choose, true);
  ObjectRef result = engine.Visit(held.get(), false).Or(held.get());
  return engine.has_split_binder() && result.defined() ? SeparateBinders<Late>(result, held.get()) : result;
}

REFLIR_ENGINE ObjectRef Recursion::MapChildren(const ObjectRef& node, Callback<ObjectRef(const ObjectRef&)> change) {
  const ObjectRef held = node;  // NOLINT(performance-unnecessary-copy-initialization): the callback may reset it.
  const auto choose = [&](Recursion& self, const Object* child) {
    RecursionEngine<Late>::Of(self).CountCase();
    Outcome outcome;
    outcome.Set(child, change(Borrowed<>(child).handle));
    return outcome;
  };
  return RecursionEngine<Late>(&*held, {}, choose, true).VisitChildren(held.get()).Or(held.get());
}

REFLIR_ENGINE void Recursion::Traverse(const ObjectRef& root, VisitOptions options, Choose choose) {
  const ObjectRef held = root;  // NOLINT(performance-unnecessary-copy-initialization): a case may reset it.
  if (held.defined()) RecursionEngine<Late>(held.get(), options, choose, false).Visit(held.get(), false);
}

REFLIR_ENGINE void Recursion::Run(Choose choose, Callback<void(Recursion&)> start) {
  RecursionEngine<Late> engine(nullptr, {}, choose, false);
  start(engine);
}

REFLIR_ENGINE Outcome Recursion::Visit(const Object* node, bool is_shared) {
  return RecursionEngine<Late>::Of(*this).Visit(node, is_shared);
}

REFLIR_ENGINE Outcome Recursion::Children(const Object* node) {
  return RecursionEngine<Late>::Of(*this).VisitChildren(node);
}

REFLIR_ENGINE Outcome Recursion::WithoutCase(const Object* node) {
  RecursionEngine<Late>::Of(*this).NoteCaseless(node);
  return Children(node);
}

REFLIR_ENGINE void Recursion::VisitValue(const FieldType& type, void* copy, const void* source) {
  RecursionEngine<Late>::Of(*this).VisitValue(type, copy, source);
}

REFLIR_ENGINE void Recursion::NameField(Error& error, const void* source) const {
  if (running_ == nullptr) return;
  const auto within = [&](const void* start, std::size_t size) {
    return reinterpret_cast<std::uintptr_t>(source) - reinterpret_cast<std::uintptr_t>(start) < size;
  };
  for (const FieldInfo& field : FieldsOf(running_->GetTypeInfo()).links()) {
    const FieldType& type = *field.type;
    const void* address = field.In(running_);
    const auto items = type.kind == FieldKind::kSequence ? type.open(address) : FieldType::Contents{};
    if (within(address, type.size) || (items.count != 0 && within(items.data, items.count * type.parts[0]->size))) {
      return error.AddContext("rewriting ", running_->GetTypeKey(), '.', field.name);
    }
  }
  error.AddContext("in the case for ", running_->GetTypeKey());
}

REFLIR_ENGINE void Recursion::ThrowEndless(const Object* node) {
  throw ValueError("the case for ", node->GetTypeKey(), " keeps visiting its own node; visit its children instead");
}

}  // namespace reflir::detail
