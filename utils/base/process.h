// Runs other programs. A command is a program, which is looked up in PATH, and its arguments.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tracer {

/// The words as a POSIX shell must be given them, to read back exactly these.
std::string shell_quoted(const std::vector<std::string>& words);

/// The command's standard output, or nothing if it failed. Its standard error is ours.
std::optional<std::string> output_of(const std::vector<std::string>& command);

/// Replaces this process. Throws an `Error` with status 126 or 127 if it can't.
[[noreturn]] void become(const std::vector<std::string>& command);

} // namespace tracer
