#include "cmds/cli/complete.h"

namespace tracer::cli {
namespace {

std::string complete_value(const Option* option, std::string_view typed, std::string_view prefix = "") {
  std::string lines;
  if (!option) return lines;
  for (const auto& choice : option->choices)
    if (choice.starts_with(typed)) lines += fmt::format("{}{}\n", prefix, choice);
  return lines;
}

std::string complete_name(const Options& options, std::string_view typed) {
  std::string lines;
  for (const auto& option : options.all())
    for (const auto& name : option.names)
      if (!option.is_hidden() && name.starts_with(typed)) lines += fmt::format("{}\t{}\n", name, option.help);
  return lines;
}

} // namespace

std::string complete_command(const std::vector<CommandInfo>& commands, std::string_view typed) {
  std::string lines;
  for (const auto& command : commands)
    if (command.name.starts_with(typed)) lines += fmt::format("{}\t{}\n", command.name, command.summary);
  return lines;
}

std::string complete_options(const Options& options, const std::vector<std::string>& words) {
  const std::string_view typed = words.back();
  for (size_t i = 0; i + 1 < words.size(); i++) {
    const Option* option = options.find(words[i]);
    const bool is_program = options.program() && !words[i].starts_with('-');
    if (is_program || words[i] == "--") return "";
    if (option && option->kind == Option::Kind::value && ++i + 1 == words.size())
      return complete_value(option, typed);
  }
  if (!typed.starts_with('-')) return "";
  const size_t equals = typed.find('=');
  if (equals == std::string_view::npos) return complete_name(options, typed);
  return complete_value(options.find(typed.substr(0, equals)), typed.substr(equals + 1),
                        typed.substr(0, equals + 1));
}

} // namespace tracer::cli
