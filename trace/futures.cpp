#include "trace/futures.h"

#include "trace/decoding.h"
#include "trace/encoding.h"
#include "trace/value_layouts.h"
#include "utils/error.h"
#include "utils/units.h"

#include <cstring>

namespace tracer::trace {

bool has_futures(const Catalog& catalog) {
  return catalog.value_layouts && catalog.value_layouts->has_polls();
}

std::optional<FutureSnapshot> read_future(const Catalog& catalog, StoredValues values, bool has_state,
                                          bool has_resume_function) try {
  if (!catalog.value_layouts ||
      (values.kind != format::argument_bytes && values.kind != format::result_bytes))
    return std::nullopt;
  ByteReader in(as_bytes(values.bytes));
  const values::Layout* layout = catalog.value_layouts->find(in.varint());
  if (!layout || !layout->has_future() || layout->steps.size() < 1U + has_state + has_resume_function)
    return std::nullopt;

  FutureSnapshot future;
  const auto read = [&](const abi::Step& step) {
    const std::string_view bytes = in.text(step.has_count() ? in.read<uint8_t>() : step.size);
    future.is_readable &= bytes.size() == step.size;
    uint64_t number = 0;
    if (!bytes.empty()) std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
    return number;
  };
  future.address = read(layout->steps[0]);
  if (has_state) future.state = static_cast<uint8_t>(read(layout->steps[1]));
  if (has_state && layout->steps[1].size > 0) future.state_offset = layout->steps[1].offset;
  if (has_resume_function) future.resume_function = read(layout->steps[2]);
  return future;
} catch (const Error&) { // They were cut short.
  return std::nullopt;
}

std::string FutureSummary::encode() const {
  std::string bytes;
  put_varint(bytes, polls);
  put_varint(bytes, busy_time);
  return bytes.append(remark);
}

std::optional<FutureSummary> FutureSummary::decode(StoredValues values) try {
  if (values.kind != format::future_summary) return std::nullopt;
  ByteReader in(as_bytes(values.bytes));
  return FutureSummary{in.varint(), in.varint(), as_text(in.rest())};
} catch (const Error&) {
  return std::nullopt;
}

std::optional<uint32_t> decode_future_origin(StoredValues values) try {
  if (values.kind != format::future_origin) return std::nullopt;
  return static_cast<uint32_t>(ByteReader(as_bytes(values.bytes)).varint());
} catch (const Error&) {
  return std::nullopt;
}

std::string describe_future(StoredValues values, bool has_times) {
  if (const auto track = decode_future_origin(values)) return fmt::format("of track {}", *track);
  const auto summary = FutureSummary::decode(values);
  if (!summary) return "";
  std::string text = format_count(summary->polls, "poll");
  if (has_times) text += ", busy " + format_duration(summary->busy_time);
  if (!summary->remark.empty()) text.append(", ").append(summary->remark);
  return text;
}

} // namespace tracer::trace
