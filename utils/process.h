// Runs other programs. A command is a program, which is looked up in PATH, and its arguments.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracer {

// As a shell exits when it fails to start a program.
inline constexpr int cannot_run_status = 126;
inline constexpr int not_found_status = 127;

/// The words as a POSIX shell must be given them, to read back exactly these.
std::string shell_quoted(const std::vector<std::string>& words);

/// Pointers into `words` and then a null one, as exec takes its arguments and environment.
std::vector<char*> argument_vector(const std::vector<std::string>& words);

/// The command's standard output, or nothing if it failed. Its standard error is ours.
std::optional<std::string> output_of(const std::vector<std::string>& command);

/// Replaces this process. Throws an `Error` with one of the two statuses above if it can't.
[[noreturn]] void exec_command(const std::vector<std::string>& command);

/// The executable file that a shell would run for `name`. A name with a slash is not searched for.
std::optional<std::string> find_in_path(std::string_view name);

} // namespace tracer
