// Values that are made of several of a library call's own. Their types live for ever.
#pragma once

#include "binary/values/value.h"

namespace tracer::values {

/// The bytes at `address`.
Value buffer(const Value& address, const Value& length, CountedString::Third third = CountedString::none,
             const Value& third_word = {});

/// The same at the exit, with the call's result for their length. It has the entry keep the other two.
Value filled_buffer(CallValues& call, const Value& address, CountedString::Third third,
                    const Value& third_word);

/// The last argument of `open`, which only some flags call for.
Value mode_for_open(const Value& flags, const Value& mode);

/// `failure` is the result that errno explains.
Value outcome(const Value& result, std::optional<uint64_t> failure, bool has_errno,
              const std::optional<Value>& bytes_read);

} // namespace tracer::values
