// Turns what the runtime has copied into the attachments that the trace holds:
//
//    | the layout's id | the steps' output | the address and the name of each function that it points to |
#pragma once

#include "binary/values/snapshot.h"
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

private:
  /// A layout that has been written to the trace.
  struct Written {
    uint32_t id;            ///< Or `UsualLayout::unwanted`.
    values::Layout to_name; ///< With only the values that hold function pointers.
  };
  struct Capture {
    values::CallValues values;
    values::CaptureProgram program;
    std::optional<Written> arguments = {};
    std::map<uint32_t, Written> results = {}; ///< By the program that copied them.
  };

  Capture* find(uint32_t program);
  Written write(values::Layout layout);
  const Written* layout_for(const CapturedValues& captured, uint32_t own_program);

  trace::ValueLayoutWriter layout_writer_;
  uint32_t word_size_;
  std::deque<Capture> captures_; ///< By their programs' ids, from 1 on.
  values::Snapshot snapshot_;
  std::string attachment_;
  bool needs_names_ = false;
};

} // namespace tracer::recorder
