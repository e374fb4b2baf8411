#include "cmds/cli/dispatch.h"

#include "cmds/cli/complete.h"
#include "cmds/cli/help.h"
#include "cmds/cli/option_file.h"
#include "cmds/cli/parse.h"
#include "cmds/cli/uftrace_options.h"
#include "utils/message_log.h"
#include "utils/output.h"
#include "utils/process.h"
#include "utils/text.h"

#include <unistd.h>

#include <algorithm>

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
    // These three take effect before the others.
    const cli::Parser done_already = [](const std::string&) {};
    options.value("--opt-file", "FILE", done_already, "Read more of the command line from this file");
    options.value("--logfile", "FILE", done_already,
                  "Append tracer's messages to this file, and not to standard error");
    options.flag(
        "-h,--help,--usage", [] {}, "Show this help");
    declare_uftrace_options(options, info.name, display);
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

/// Where --opt-file stands among the options, or `words.size()`.
size_t find_option_file(const Options& options, const Words& words) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; i++) {
    if (words[i] == "--opt-file" ? i + 1 < words.size() : words[i].starts_with("--opt-file=")) return i;
    if (options.program() && !words[i].starts_with('-')) break;
    if (const Option* option = options.find(words[i]); option && option->kind == Option::Kind::value) i++;
  }
  return words.size();
}

/// Puts the options of each --opt-file in its place. A file may also start with a command's name, which is
/// returned, and end with a program.
const CommandInfo* expand_option_files(const Commands& commands, const CommandInfo& given, Words& words) {
  constexpr int most_files = 16;
  const CommandInfo* named = nullptr;
  const auto mentions_one = [](const std::string& word) { return word.starts_with("--opt-file"); };
  for (int count = 0; std::ranges::any_of(words, mentions_one); count++) {
    const auto at =
        static_cast<std::ptrdiff_t>(find_option_file(Invocation(named ? *named : given).options, words));
    if (at == std::ssize(words)) break;
    const auto option = words.begin() + at;
    const bool is_one_word = *option != "--opt-file";
    const std::string path = is_one_word ? option->substr(option->find('=') + 1) : option[1];
    if (count == most_files)
      throw UsageError(fmt::format("--opt-file: {} makes over {} files", path, most_files));
    Words more = parse_option("--opt-file", [&] { return read_option_file(path); });
    words.erase(option, option + (is_one_word ? 1 : 2));
    if (const CommandInfo* command = more.empty() ? nullptr : find_command(commands, more.front())) {
      named = command;
      more.erase(more.begin());
    }
    const Invocation invocation(named ? *named : given);
    const Words program = parse(invocation.options, more).program;
    more.resize(more.size() - program.size());
    if (!more.empty() && more.back() == "--") more.pop_back();
    words.insert(words.begin() + at, more.begin(), more.end());
    if (!program.empty() && parse(invocation.options, words).program.empty()) {
      words.emplace_back("--");
      words.insert(words.end(), program.begin(), program.end());
    }
  }
  return named;
}

int run_command(const Commands& commands, const CommandInfo& info, Words words) {
  return report_errors(info.statuses, fmt::format("tracer {}", info.name), [&] {
    if (const CommandInfo* named = expand_option_files(commands, info, words); named && named != &info) {
      if (info.name != default_command)
        throw UsageError(fmt::format("--opt-file: the file is for '{}'", named->name));
      return run_command(commands, *named, words);
    }
    if (const auto line = info.hand_over ? info.hand_over(words) : std::nullopt)
      return run_command(commands, *find_command(commands, line->front()), {line->begin() + 1, line->end()});
    Invocation invocation(info);
    const ParsedLine line = parse(invocation.options, words);
    if (line.has(*invocation.options.find("--help"))) return print(command_help(info, invocation.options));
    for (const ParsedLine::Setting& setting : line.settings)
      if (setting.option == invocation.options.find("--logfile"))
        parse_option("--logfile", [&] { log_messages_to(setting.value); });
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
  if (first == "-h" || first == "--help" || first == "--usage" || first == "help") {
    if (words.size() == 1) return print(overview(commands));
    const CommandInfo* topic = find_command(commands, words[1]);
    if (!topic) throw UsageError(fmt::format("'{}' is not a command", words[1]));
    return run_command(commands, *topic, {"--help"});
  }

  // As in uftrace, options may come before the command's name.
  const CommandInfo* fallback = find_command(commands, default_command);
  const size_t operand = fallback && first.starts_with('-') ? first_operand(*fallback, words) : 0;
  if (operand < words.size()) {
    if (const CommandInfo* command = find_command(commands, words[operand])) {
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(operand));
      return run_command(commands, *command, words);
    }
    if (operand == 0 || words[operand - 1] != "--") refuse_uftrace_command(words[operand]);
    if (!could_be_program(words[operand])) refuse_mistyped_command(commands, words[operand]);
  }
  if (!fallback) throw UsageError(fmt::format("'{}' is not a command", first));
  return run_command(commands, *fallback, words);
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
