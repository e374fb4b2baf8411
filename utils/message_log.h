// Where `print_message` writes.
#pragma once

#include <string>

namespace tracer {

/// From now on, messages are appended to this file. Fails if it can't be opened.
void log_messages_to(const std::string& path);

/// That file, or else standard error.
int message_stream();

} // namespace tracer
