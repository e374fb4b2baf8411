#include "cmds/cli/options.h"

#include "utils/text.h"

#include <algorithm>

namespace tracer::cli {

Option& Options::add(Option::Kind kind, std::string_view names, std::string_view value_name, Parser parse,
                     std::string_view help) {
  Option& option = options_.emplace_back();
  option.kind = kind;
  if (!names.empty())
    for (const auto name : split(names, ',')) option.names.emplace_back(trim(name));
  option.value_name = value_name;
  option.help = help;
  option.section = section_;
  option.parse = std::move(parse);
  return option;
}

void Options::flag(std::string_view names, std::function<void()> action, std::string_view help) {
  add(
      Option::Kind::flag, names, "", [action = std::move(action)](const std::string&) { action(); }, help);
}

void Options::flag(std::string_view names, bool& target, std::string_view help) {
  flag(
      names, [&target] { target = true; }, help);
}

void Options::off_flag(std::string_view names, bool& target, std::string_view help) {
  flag(
      names, [&target] { target = false; }, help);
}

void Options::value(std::string_view names, std::string_view value_name, Parser parse,
                    std::string_view help) {
  add(Option::Kind::value, names, value_name, std::move(parse), help);
}

void Options::value(std::string_view names, std::string_view value_name, std::string& target,
                    std::string_view help) {
  value(
      names, value_name, [&target](const std::string& text) { target = text; }, help);
}

void Options::value(std::string_view names, std::string_view value_name, std::optional<std::string>& target,
                    std::string_view help) {
  value(
      names, value_name, [&target](const std::string& text) { target = text; }, help);
}

void Options::value(std::string_view names, std::string_view value_name, std::vector<std::string>& target,
                    std::string_view help) {
  value(
      names, value_name, [&target](const std::string& text) { target.push_back(text); }, help);
}

void Options::duration(std::string_view names, uint64_t& nanoseconds, std::string_view help) {
  value(
      names, "TIME", [&nanoseconds](const std::string& text) { nanoseconds = parse_duration(text); }, help);
}

void Options::add_choice(std::string_view names, std::string_view value_name,
                         const std::vector<std::string>& words, std::function<void(size_t)> choose,
                         std::string_view help) {
  std::vector<std::string> offered;
  offered.reserve(words.size());
  for (const auto& synonyms : words) offered.emplace_back(split(synonyms, '|').front());
  const auto parse = [words, offered, choose = std::move(choose)](const std::string& text) {
    for (size_t i = 0; i < words.size(); i++)
      for (const auto synonym : split(words[i], '|'))
        if (synonym == lowercase(text)) return choose(i);
    fail("'{}' is not one of {}", text, list_alternatives(offered));
  };
  add(Option::Kind::value, names, value_name, parse, help).choices = offered;
}

void Options::positional(std::string_view value_name, Parser parse, bool required, std::string_view help) {
  add(Option::Kind::positional, "", value_name, std::move(parse), help).required = required;
}

void Options::positional(std::string_view value_name, std::string& target, bool required,
                         std::string_view help) {
  positional(
      value_name, [&target](const std::string& text) { target = text; }, required, help);
}

void Options::pass_on(const Options& other, std::vector<std::string>& words) {
  for (const Option& option : other.all()) {
    options_.emplace_back(option).parse = [option, &words](const std::string& text) {
      option.parse(text);
      words.push_back(option.names.back());
      if (option.kind == Option::Kind::value) words.push_back(text);
    };
  }
}

const Option* Options::find(std::string_view name) const {
  for (const auto& option : options_)
    if (std::find(option.names.begin(), option.names.end(), name) != option.names.end()) return &option;
  return nullptr;
}

} // namespace tracer::cli
