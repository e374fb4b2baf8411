#include "cmds/shared/scripting.h"

#include "cmds/cli/option_file.h"
#include "cmds/cli/parse.h"
#include "utils/file.h"
#include "utils/text.h"
#include "views/script/script.h"

namespace tracer::cmds {
namespace {

void apply_script_options(const cli::Options& options, const std::string& path) {
  constexpr std::string_view label = "uftrace-option:";
  const std::string text = read_file(path);
  for (const std::string_view line : split(text, '\n')) {
    const size_t start = line.find(label);
    if (start == std::string_view::npos || !trim(line).starts_with('#')) continue;
    const cli::ParsedLine parsed =
        parse(options, cli::split_option_words(line.substr(start + label.size()), path));
    for (const auto* words : {&parsed.unknown, &parsed.program})
      if (!words->empty()) fail("{} has '{}' after {} which is no option", path, words->front(), label);
    if (parsed.has(*options.find("--script"))) fail("{} names another script after {}", path, label);
    for (const auto& [option, value] : parsed.settings) option->parse(value);
  }
}

} // namespace

void declare_script_option(cli::Options& options, std::string& path) {
  const auto set_script = [&options, &path](const std::string& text) {
    views::check_script(path = text);
    apply_script_options(options, path);
  };
  options.value("-S,--script", "FILE", set_script, "Afterwards, run this Python script on the calls");
}

} // namespace tracer::cmds
