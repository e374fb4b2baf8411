#include "cmds/cli/help.h"

#include "utils/text.h"

#include <algorithm>

namespace tracer::cli {
namespace {

constexpr size_t page_width = 80;
constexpr size_t description_column = 28;

/// `term`, with `description` wrapped beside it.
std::string table_row(std::string_view term, std::string_view description) {
  std::vector<std::string> lines = {fmt::format("  {}", term)};
  if (lines.back().size() + 2 > description_column) lines.emplace_back();
  for (const auto word : split(description, ' ')) {
    if (lines.back().size() + 1 + word.size() > page_width) lines.emplace_back();
    lines.back().resize(std::max(lines.back().size() + 1, description_column), ' ');
    lines.back() += word;
  }
  return join(lines, "\n") + '\n';
}

std::string option_row(const Option& option) {
  std::string term = join(option.names, ", ");
  if (term.starts_with("--")) term.insert(0, 4, ' ');
  if (option.kind == Option::Kind::value) term += ' ';
  const std::string choices = option.choices.empty() ? "" : " (" + list_alternatives(option.choices) + ")";
  return table_row(term + option.value_name, option.help + choices);
}

std::string usage_line(const CommandInfo& command, const Options& options) {
  std::string line = fmt::format("Usage: tracer {} [OPTIONS]", command.name);
  for (const auto& option : options.all()) {
    if (option.kind != Option::Kind::positional) continue;
    line += option.required ? " " + option.value_name : " [" + option.value_name + "]";
  }
  return options.program() ? fmt::format("{} {} [ARGUMENTS...]", line, options.program_name()) : line;
}

std::vector<std::string> sections_of(const Options& options) {
  std::vector<std::string> sections;
  for (const auto& option : options.all())
    if (!option.is_hidden() && std::find(sections.begin(), sections.end(), option.section) == sections.end())
      sections.push_back(option.section);
  return sections;
}

} // namespace

std::string overview(const std::vector<CommandInfo>& commands) {
  std::string text = "Trace the function calls of a C, C++ or Rust program.\n\n"
                     "Usage: tracer COMMAND [OPTIONS]\n"
                     "       tracer [OPTIONS] PROGRAM [ARGUMENTS...]    (short for 'tracer live')\n\n"
                     "Commands:\n";
  for (const auto& command : commands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\nTo begin:\n"
         "  gcc -pg -o hello hello.c\n"
         "  tracer ./hello\n\n"
         "'tracer COMMAND --help' lists a command's options. 'tracer --version' prints the\nversion.\n";
}

std::string command_help(const CommandInfo& command, const Options& options) {
  std::string text = fmt::format("{}.\n\n{}\n", command.summary, usage_line(command, options));
  for (const auto& section : sections_of(options)) {
    text += fmt::format("\n{}:\n", section);
    for (const auto& option : options.all())
      if (option.section == section) text += option_row(option);
  }
  if (!command.examples.empty()) {
    text += "\nExamples:\n";
    for (const auto example : split(command.examples, '\n')) text += fmt::format("  {}\n", example);
  }
  return text + fmt::format("\nMore in 'man tracer-{}'.\n", command.name);
}

} // namespace tracer::cli
