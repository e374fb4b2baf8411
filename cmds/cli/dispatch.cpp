#include "cmds/cli/dispatch.h"

#include "cmds/cli/complete.h"
#include "cmds/cli/help.h"
#include "cmds/cli/parse.h"
#include "utils/output.h"
#include "utils/process.h"
#include "utils/text.h"

#include <unistd.h>

namespace tracer::cli {
namespace {

using Commands = std::vector<CommandInfo>;
using Words = std::vector<std::string>;

constexpr std::string_view default_command = "live";

/// A command with all its options declared.
struct Invocation {
  explicit Invocation(const CommandInfo& info) : command(info.create()) {
    command->declare(options);
    options.section("General");
    options.choice("--color", "WHEN", display.color,
                   {{"auto", ColorMode::automatic},
                    {"yes|on|always|true|y|1", ColorMode::always},
                    {"no|off|never|false|n|0", ColorMode::never}},
                   "Use colour");
    options.off_flag("--no-pager", display.pager, "Don't send the output through a pager");
    options.flag(
        "-h,--help", [] {}, "Show this help");
  }

  std::unique_ptr<Command> command;
  Display display;
  Options options;
};

int print(std::string_view text) {
  Output out(STDOUT_FILENO, "standard output");
  out.write(text);
  out.flush();
  return 0;
}

const CommandInfo* find_command(const Commands& commands, std::string_view name) {
  for (const auto& command : commands)
    if (command.name == name) return &command;
  return nullptr;
}

/// Turns whatever `work` throws into a message and an exit status.
int report_errors(ExitStatuses statuses, std::string_view invoked_as, const std::function<int()>& work) {
  try {
    return work();
  } catch (const OutputClosed&) {
    return 0;
  } catch (const UsageError& error) {
    note("{}\nSee '{} --help'.", error.what(), invoked_as);
    return statuses.wrong_usage;
  } catch (const Error& error) {
    print_message(error.what());
    return error.exit_status() ? error.exit_status() : statuses.failure;
  } catch (const std::bad_alloc&) {
    print_message("out of memory");
  } catch (const std::exception& error) {
    note("internal error: {}", error.what());
  }
  return statuses.failure;
}

int run_command(const CommandInfo& info, const Words& words) {
  return report_errors(info.statuses, fmt::format("tracer {}", info.name), [&] {
    Invocation invocation(info);
    const ParsedLine line = parse(invocation.options, words);
    if (line.has(*invocation.options.find("--help"))) return print(command_help(info, invocation.options));
    apply(invocation.options, line);
    return invocation.command->run(invocation.display);
  });
}

void refuse_mistyped_command(const Commands& commands, const std::string& word) {
  Words names;
  for (const auto& command : commands) names.emplace_back(command.name);
  const Words nearest = nearest_words(word, names);
  if (!nearest.empty())
    throw UsageError(fmt::format("'{}' is not a command. Did you mean '{}'?", word, nearest.front()));
}

/// Where the first word that is no option of `command` stands, or `words.size()`.
size_t first_operand(const CommandInfo& command, const Words& words) {
  try {
    return words.size() - parse(Invocation(command).options, words).program.size();
  } catch (const UsageError&) { // Running the command will report it.
    return words.size();
  }
}

bool could_be_program(const std::string& word) {
  return word.find('/') != std::string::npos || access(word.c_str(), F_OK) == 0 || find_in_path(word);
}

/// `words` end with the one that is being typed.
std::string completions(const Commands& commands, Words words) {
  const CommandInfo* command = words.size() > 1 ? find_command(commands, words.front()) : nullptr;
  if (command) {
    words.erase(words.begin());
    return complete_options(Invocation(*command).options, words);
  }
  if (words.empty()) return "";
  if (words.front() == "help" || (words.size() == 1 && !words.front().starts_with('-')))
    return complete_command(commands, words.back());
  command = find_command(commands, default_command);
  return command ? complete_options(Invocation(*command).options, words) : "";
}

int choose_and_run(const Commands& commands, std::string_view version, Words& words) {
  const std::string first = words.front();
  if (first == "-V" || first == "--version") return print(fmt::format("tracer {}\n", version));
  if (first == "--complete") return print(completions(commands, {words.begin() + 1, words.end()}));
  if (first == "-h" || first == "--help" || first == "help") {
    if (words.size() == 1) return print(overview(commands));
    const CommandInfo* topic = find_command(commands, words[1]);
    if (!topic) throw UsageError(fmt::format("'{}' is not a command", words[1]));
    return run_command(*topic, {"--help"});
  }

  // As in uftrace, options may come before the command's name.
  const CommandInfo* fallback = find_command(commands, default_command);
  const size_t operand = fallback && first.starts_with('-') ? first_operand(*fallback, words) : 0;
  if (operand < words.size()) {
    if (const CommandInfo* command = find_command(commands, words[operand])) {
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(operand));
      return run_command(*command, words);
    }
    if (!could_be_program(words[operand])) refuse_mistyped_command(commands, words[operand]);
  }
  if (!fallback) throw UsageError(fmt::format("'{}' is not a command", first));
  return run_command(*fallback, words);
}

} // namespace

int dispatch(const Commands& commands, std::string_view version, Words words) {
  const ExitStatuses statuses;
  if (words.empty()) {
    write_fully(STDERR_FILENO, overview(commands));
    return statuses.wrong_usage;
  }
  return report_errors(statuses, "tracer", [&] { return choose_and_run(commands, version, words); });
}

} // namespace tracer::cli
