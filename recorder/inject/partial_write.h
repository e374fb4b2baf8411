// Stopping a thread makes a blocking `write`, `writev` or `send` return what it has done so far. Such a
// thread goes on in a piece of the runtime, which writes the rest and returns the sum: see `abi::WriteFrame`.
//
// While it is stopped, its `registers` are always those of the short return, so nothing else need know.
#pragma once

#include "recorder/inject/first_argument.h"

namespace tracer::recorder {

/// As soon as the thread has stopped. Sets its `partial_write`, if it has one.
void notice_partial_write(StoppedThread& thread, const std::optional<SleepingCall>& before);

/// Just before it goes on. The write stays short if a signal has come that would have caused that.
void finish_partial_write(const StoppedThread& thread);

} // namespace tracer::recorder
