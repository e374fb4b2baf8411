#include "utils/process.h"

#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace tracer {
namespace {

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return (c < 0x80 && isalnum(c)) || std::strchr("+,-./:@_", c);
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

[[noreturn]] void fail_to_run(const std::string& program, int error) {
  throw Error(fmt::format("cannot run {}: {}", program, errno_text(error)),
              error == ENOENT ? not_found_status : cannot_run_status);
}

std::optional<std::string> if_executable(std::string path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || access(path.c_str(), X_OK) != 0)
    return std::nullopt;
  return path;
}

} // namespace

std::string shell_quoted(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const auto& word : words) quoted.push_back(shell_quoted(word));
  return join(quoted, " ");
}

std::vector<char*> argument_vector(const std::vector<std::string>& words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const auto& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

std::optional<std::string> output_of(const std::vector<std::string>& command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_to_run(command.front(), errno);
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
  pid_t child = 0;
  const auto arguments = argument_vector(command);
  const int error = posix_spawnp(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error) fail_to_run(command.front(), error);
  writing.reset();

  std::string output = read_to_end(reading.get(), command.front());
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) return std::nullopt;
  return output;
}

void exec_command(const std::vector<std::string>& command) {
  const auto arguments = argument_vector(command);
  execvp(arguments.front(), arguments.data());
  fail_to_run(command.front(), errno);
}

std::optional<std::string> find_in_path(std::string_view name) {
  if (name.find('/') != std::string_view::npos) return if_executable(std::string(name));
  const char* folders = std::getenv("PATH");
  for (const auto folder : split(folders ? folders : "/usr/local/bin:/usr/bin:/bin", ':')) {
    if (auto path = if_executable(std::string(folder.empty() ? "." : folder).append("/").append(name)))
      return path;
  }
  return std::nullopt;
}

} // namespace tracer
