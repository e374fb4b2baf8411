// What a command is. To add one, define it in cmds/NAME.cpp, and list it in cmds/commands.cpp:
//
//     namespace tracer::cmds {
//     namespace {
//     class Greet : public cli::Command {
//       void declare(cli::Options& options) override { options.value("-n,--name", "NAME", name_, "Whom"); }
//       int run(const Display& display) override { ...; return 0; }
//       std::string name_;
//     };
//     } // namespace
//
//     cli::CommandInfo greet_command() {
//       return {.name = "greet", .summary = "Say hello", .create = cli::create<Greet>};
//     }
//     } // namespace tracer::cmds
#pragma once

#include "cmds/cli/options.h"
#include "utils/terminal.h"

#include <memory>
#include <string_view>

namespace tracer::cli {

class Command {
public:
  virtual ~Command() = default;

  /// Binds the options to members. `--help`, `--color` and `--no-pager` are added to every command.
  virtual void declare(Options& options) = 0;

  /// Returns the exit status, or throws an `Error`.
  virtual int run(const Display& display) = 0;
};

/// For options that are each fine but make no sense together. `run` may throw it.
class UsageError : public Error {
public:
  using Error::Error;
};

/// For an option that can only be understood once all are known: an `Error` from `parse` is wrong usage.
template <typename Parse>
auto parse_option(std::string_view option, Parse parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw UsageError(fmt::format("{}: {}", option, error.what()));
  }
}

/// The same for a check whose errors name the option themselves.
template <typename Check>
void check_usage(Check check) {
  try {
    check();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

struct ExitStatuses {
  int failure = 1;
  int wrong_usage = 2;
};

/// For commands that exit with a program's status: theirs must be told apart from it, as with env(1).
inline constexpr ExitStatuses launcher_statuses{.failure = 125, .wrong_usage = 125};

struct CommandInfo {
  std::string_view name;
  std::string_view summary; ///< One line, with no full stop.
  std::function<std::unique_ptr<Command>()> create;
  std::string_view examples = {}; ///< Command lines for `--help`, separated by newlines.
  ExitStatuses statuses = {};
  /// For some of its command lines, it returns another command's name and words, to run instead.
  std::function<std::optional<std::vector<std::string>>(const std::vector<std::string>&)> hand_over = {};
};

template <typename Concrete>
std::unique_ptr<Command> create() {
  return std::make_unique<Concrete>();
}

} // namespace tracer::cli
