// The only file that includes CLI11, which is slow to compile.
#include "cmds/cli/parse.h"

#include "cmds/cli/command.h"
#include "utils/text.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <map>

namespace tracer::cli {
namespace {

CLI::Option* add_to(CLI::App& app, const Option& option) {
  const std::string names = join(option.names, ",");
  if (option.kind == Option::Kind::flag) return app.add_flag(names)->disable_flag_override();
  if (option.kind == Option::Kind::positional) return app.add_option(option.value_name);
  return app.add_option(names)->type_name(option.value_name)->take_all();
}

/// CLI11 compares each option that it is given with all the others, which takes a millisecond for `record`.
bool may_be_among(const std::vector<std::string>& words, const Option& option) {
  for (const std::string& word : words)
    for (const std::string& name : option.names)
      if (word.starts_with("--")
              ? word.starts_with(name)
              : word.starts_with('-') && name.size() == 2 && word.find(name[1]) != std::string::npos)
        return true;
  return option.kind == Option::Kind::positional;
}

const std::string& name_of(const Option& option) {
  return option.names.empty() ? option.value_name : option.names.back();
}

std::string describe_unknown(const Options& options, const std::string& word) {
  if (word.size() < 2 || word[0] != '-') return fmt::format("unexpected argument '{}'", word);
  const std::string name = word.substr(0, word.find('='));
  std::vector<std::string> long_names;
  for (const auto& option : options.all())
    for (const auto& known : option.names)
      if (!option.is_hidden() && known.starts_with("--")) long_names.push_back(known.substr(2));
  const auto nearest = nearest_words(name.substr(name.starts_with("--") ? 2 : 1), long_names);
  if (nearest.empty()) return fmt::format("unknown option '{}'", name);
  return fmt::format("unknown option '{}'. Did you mean '--{}'?", name, nearest.front());
}

/// CLI11 words these mistakes obscurely, and takes the next word as the value of `--name=`.
void check_values(const Options& options, const std::vector<std::string>& words, size_t option_words) {
  for (size_t i = 0; i < option_words; i++) {
    const std::string name = words[i].substr(0, words[i].find('='));
    const Option* option = options.find(name);
    if (!option) continue;
    const bool has_equals = name != words[i];
    if (option->kind == Option::Kind::flag) {
      if (has_equals) throw UsageError(name + " takes no value");
    } else if (has_equals ? words[i] == name + "=" : ++i == words.size()) {
      throw UsageError(fmt::format("{0} needs a value: {0} {1}", name, option->value_name));
    }
  }
}

} // namespace

bool ParsedLine::has(const Option& option) const {
  return std::ranges::count(settings, &option, &Setting::option) > 0;
}

ParsedLine parse(const Options& options, const std::vector<std::string>& words) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::map<const CLI::Option*, const Option*> declared;
  for (const auto& option : options.all())
    if (may_be_among(words, option)) declared[add_to(app, option)] = &option;
  if (options.program())
    app.positionals_at_end()->add_option("PROGRAM")->expected(1, -1)->allow_extra_args()->take_all();

  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    check_values(options, words, words.size());
    throw UsageError(error.what());
  }

  ParsedLine line;
  std::map<const CLI::Option*, size_t> taken;
  std::ptrdiff_t program_words = 0;
  for (const CLI::Option* seen : app.parse_order()) {
    if (declared.contains(seen)) {
      line.settings.push_back({declared[seen], seen->results().at(taken[seen]++)});
    } else {
      program_words++;
    }
  }
  // Not CLI11's copy of these words: it would split `[a,b]`.
  line.program.assign(words.end() - program_words, words.end());
  check_values(options, words, words.size() - line.program.size());
  line.unknown = app.remaining();
  std::erase(line.unknown, "--");
  return line;
}

void apply(const Options& options, const ParsedLine& line) {
  for (const std::string& word : line.unknown)
    if (word.starts_with('-') || !options.extra_words()) throw UsageError(describe_unknown(options, word));
  if (options.extra_words()) *options.extra_words() = line.unknown;
  for (const ParsedLine::Setting& setting : line.settings)
    parse_option(name_of(*setting.option), [&] { setting.option->parse(setting.value); });
  for (const auto& option : options.all())
    if (option.required && !line.has(option)) throw UsageError(option.value_name + " is missing");
  if (!options.program()) return;
  if (line.program.empty() && !(options.instead_of_program() && line.has(*options.instead_of_program())))
    throw UsageError(options.program_name() + " is missing. It comes after the options");
  *options.program() = line.program;
}

} // namespace tracer::cli
