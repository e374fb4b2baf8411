// Turns what the runtime has copied into the attachments that the trace holds:
//
//    | the layout's id | the steps' output | the address and the name of each symbol that it points to |
#pragma once

#include "binary/values/pointers.h"
#include "recorder/modules/address_names.h"
#include "recorder/stacks/call_sink.h"
#include "trace/value_layout_writer.h"

#include <map>

namespace tracer::recorder {

class ValueAttachments {
public:
  ValueAttachments(trace::Writer& writer, uint32_t word_size)
      : layout_writer_(writer), word_size_(word_size) {}

  struct Attachment {
    std::string_view bytes; ///< Valid until the next call, and empty if the values aren't wanted.
    UsualLayout layout;
  };

  /// Returns the program's id, which is never zero.
  uint32_t add_program(values::CallValues values, values::CaptureProgram program);

  uint32_t program_count() const { return static_cast<uint32_t>(captures_.size()); }
  const values::CallValues& values_of(uint32_t program) const { return captures_[program - 1].values; }
  const values::CaptureProgram& steps_of(uint32_t program) const { return captures_[program - 1].program; }
  /// Whether any of those has a value for which `AddressNames` will be asked.
  bool needs_names() const { return needs_names_; }

  /// See `CallSink::attach`. The ids come from the traced process, and may be anything.
  Attachment attachment_of(const CapturedValues& captured, uint32_t own_program, const AddressNames& names);
  /// Adds the names to attachments that were made with a `UsualLayout`. Valid until the next call.
  trace::ValueRun with_names(const trace::ValueRun& run, const AddressNames& names);

  /// Null if there is no such layout.
  const values::Layout* find_layout(uint64_t id) const {
    return id < layouts_.size() && layouts_[id].layout.word_size ? &layouts_[id].layout : nullptr;
  }

private:
  /// A layout that has been written to the trace.
  struct Written {
    values::Layout layout;
    values::Pointers pointers;
  };
  struct Capture {
    values::CallValues values;
    values::CaptureProgram program;
    std::optional<UsualLayout> arguments = {};
    std::map<uint32_t, UsualLayout> results = {}; ///< By the program that copied them.
  };

  Capture* find(uint32_t program);
  UsualLayout write(values::Layout layout);
  UsualLayout layout_for(const CapturedValues& captured, uint32_t own_program);
  /// Valid until the next call.
  std::string_view names_for(const Written& written, std::string_view output, const AddressNames& names);

  trace::ValueLayoutWriter layout_writer_;
  uint32_t word_size_;
  std::deque<Capture> captures_;                 ///< By their programs' ids, from 1 on.
  std::deque<Written> layouts_;                  ///< By their ids. Those of an earlier run may be empty.
  std::array<bool, 256> may_have_pointers_ = {}; ///< By an attachment's first byte.
  std::string found_names_;
  std::string attachment_;
  bool needs_names_ = false;
  std::vector<trace::ValueRun::Values> named_run_;
  std::deque<std::string> named_attachments_; ///< For that. Kept for their memory.
};

} // namespace tracer::recorder
