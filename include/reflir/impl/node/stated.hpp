// Which fields a rule has stated, so that `carry_over` leaves them alone.
//
// A node does not remember whether a field was left out or was given its default. So while a rule builds its result,
// the code that sets fields by name or copies nodes reports them here.
#pragma once

#include <cstddef>
#include <reflir/core/process_wide.hpp>
#include <reflir/reflect/declare.hpp>
#include <string_view>

namespace reflir::detail {

struct StatedField {
  ObjectRef node;
  std::ptrdiff_t offset;
};

/// One for each thread.
struct StatedLog {
  int readers = 0;                            ///< The rules that are running. They may nest.
  LeanVector<StatedField>* fields = nullptr;  ///< Null without a reader.
};

/// All modules use the log of the first, since a plugin's rule may run in its host's rewriter.
struct StatedLogs {
  static constexpr std::string_view kStateName = "reflir.stated_fields";
  StatedLog& (*of_this_thread)() = []() -> StatedLog& {
    static thread_local constinit StatedLog log;
    return log;
  };
};

/// For a field with the option `carry_over`.
REFLIR_NOINLINE inline void NoteStated(const Object* node, const FieldInfo& field) {
  const StatedLog& log = ProcessWide<StatedLogs>().of_this_thread();
  if (log.readers != 0) log.fields->push_back({Share(node), field.offset});
}

/// A copy states all that its original had.
REFLIR_NOINLINE inline ObjectRef NoteCopied(ObjectRef copy) {
  for (const FieldInfo& field : FieldsOf(copy->GetTypeInfo()).carried()) {
    if (field.options.carry_over) NoteStated(copy.get(), field);
  }
  return copy;
}

}  // namespace reflir::detail
