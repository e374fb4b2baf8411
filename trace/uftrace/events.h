// The events in a thread's file: from `read=`, -W and SDT probes.
#pragma once

#include "trace/uftrace/tasks.h"
#include "utils/byte_reader.h"

namespace tracer::trace::uftrace {

struct DecodedEvent {
  PseudoKind kind;
  std::string_view label;
  std::string arguments;
};

class EventDecoder {
public:
  explicit EventDecoder(const Folder& folder);

  /// Nothing if the number is unknown, or the data doesn't fit it.
  std::optional<DecodedEvent> decode(uint64_t number, Bytes data, const Image& image, uint64_t time) const;

private:
  std::optional<DecodedEvent> decode_variable(Bytes data, const Image& image, uint64_t time) const;

  size_t word_size_;
  std::map<uint64_t, std::string> probes_; ///< By their numbers.
};

} // namespace tracer::trace::uftrace
