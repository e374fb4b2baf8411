// Turns what the runtime has copied into the attachments that the trace holds:
//
//    | the layout's id | the steps' output | the address and the name of each function that it points to |
#pragma once

#include "binary/values/snapshot.h"
#include "binary/variables.h"
#include "recorder/modules/address_space.h"
#include "recorder/stacks/call_sink.h"
#include "trace/value_layout_writer.h"

namespace tracer::recorder {

class ValueAttachments {
public:
  ValueAttachments(trace::Writer& writer, uint32_t word_size)
      : layout_writer_(writer), word_size_(word_size) {}

  /// Returns the program's id.
  uint32_t add_program(values::CallValues values, values::CaptureProgram program);
  bool has_program(uint32_t id) const { return id < captures_.size(); }

  /// Valid until the next call, and empty if the values aren't wanted. `function` may have made a tail call
  /// to the one whose result this is. `captured.program` must be one that it has.
  std::string_view attachment_of(const CapturedValues& captured, trace::FunctionId function,
                                 const AddressSpace& space);

private:
  /// A layout that has been written to the trace.
  struct Written {
    std::string id;         ///< As an attachment starts. Empty if it has no values.
    values::Layout to_name; ///< With only the values that hold function pointers.
  };
  struct Capture {
    values::CallValues values;
    values::CaptureProgram program;
    std::optional<Written> arguments = {};
    std::map<uint32_t, Written> results = {}; ///< By the program that copied them.
  };

  Written write(values::Layout layout);
  const Written* layout_for(const CapturedValues& captured, trace::FunctionId function);
  std::string_view symbol_at(const Module& module, uint64_t address);
  std::string_view name_at(const AddressSpace& space, uint64_t address);

  trace::ValueLayoutWriter layout_writer_;
  uint32_t word_size_;
  std::deque<Capture> captures_; ///< By their programs' ids.
  std::vector<Capture*> by_function_;
  std::unordered_map<std::string_view, std::string> names_by_symbol_;
  std::unordered_map<const Module*, binary::VariableNames> variables_;
  values::Snapshot snapshot_;
  std::string attachment_;
};

} // namespace tracer::recorder
