#include "trace/value_costs.h"

#include "trace/format.h"
#include "trace/value_layouts.h"
#include "utils/error.h"

namespace tracer::trace {

ValueCosts::Cost ValueCosts::of(StoredValues values) const {
  const bool is_result = values.kind == format::result_bytes;
  if (!layouts_ || (!is_result && values.kind != format::argument_bytes)) return {};
  ByteReader in(as_bytes(values.bytes));
  const values::Layout* layout = nullptr;
  try {
    layout = layouts_->find(in.varint());
  } catch (const Error&) { // They were cut short.
  }
  if (!layout) return {};
  const auto is_in_registers = [](const abi::Step& step) {
    return step.source == abi::Source::general_registers;
  };
  // The copying comes before the clock is read: so outside the call for its arguments, and inside for its
  // result.
  const uint64_t copying = (std::ranges::all_of(layout->steps, is_in_registers) ? 0 : cost_.memory_ps) +
                           uint64_t{cost_.byte_ps} * in.remaining();
  return is_result ? Cost{cost_.result_inside_ps + copying, cost_.result_outside_ps}
                   : Cost{cost_.arguments_inside_ps, cost_.arguments_outside_ps + copying};
}

} // namespace tracer::trace
