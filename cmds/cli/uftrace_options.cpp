#include "cmds/cli/uftrace_options.h"

#include "cmds/cli/command.h"
#include "utils/text.h"

#include <algorithm>

namespace tracer::cli {
namespace {

constexpr std::string_view uftrace_commands[] = {"record", "live", "replay", "report", "graph",
                                                 "tui",    "dump", "info",   "script"};

constexpr std::string_view no_receiver =
    "tracer has no receiver. Record from the desk, with `tracer record --remote HOST`";

// In these lists, a final = marks an option that takes a value.

constexpr std::string_view unneeded_options =
    "-a,--auto-args -b,--buffer= -e,--estimate-return -g,--agent -k,--kernel -v,--verbose --debug "
    "--debug-domain= "
    "--event-full --kernel-skip-out "
    "--libmcount-path= --libmcount-single --no-pltbind --num-thread= --rt-prio= --srcline";

constexpr std::string_view options_of_some_commands =
    "-A,--argument= -R,--retval= -P,--patch= -U,--unpatch= -l,--nest-libcall --clock= --force --keep-pid "
    "--max-stack= -p,--pid= -E,--event,--Event= --list-event -W,--watch= -K,--kernel-depth= --kernel-buffer= "
    "--kernel-full --kernel-only --nop "
    "-S,--script= --no-randomize-addr --record --signal= --time "
    "-F,--filter= -N,--notrace= -C,--caller-filter= -H,--hide= -D,--depth= -t,--time-filter= "
    "-L,--loc-filter= "
    "-Z,--size-filter= -T,--trigger= -r,--time-range= --tid= --match= --disable --trace= --no-args --libname "
    "-f,--output-fields= --flat --column-view --column-offset= --task-newline --no-merge --no-comment "
    "-s,--sort= --avg-total --avg-self --diff= --diff-policy= --sort-column= --report --task --symbols "
    "--chrome --flame-graph --graphviz --mermaid --sample-time=";

constexpr std::pair<std::string_view, std::string_view> missing_features[] = {
    {"--host= --port= --run-cmd=", no_receiver},
};

/// `take` gets the option's long name.
void declare_list(Options& options, std::string_view list,
                  const std::function<void(std::string_view)>& take) {
  for (std::string_view names : split(list, ' ')) {
    const bool has_value = names.ends_with('=');
    if (has_value) names.remove_suffix(1);
    const auto each = split(names, ',');
    if (std::ranges::any_of(each, [&](std::string_view name) { return options.find(name) != nullptr; }))
      continue;
    if (has_value)
      options.value(
          names, "VALUE", [take, name = each.back()](const std::string&) { take(name); }, "");
    else
      options.flag(
          names, [take, name = each.back()] { take(name); }, "");
  }
}

} // namespace

void declare_uftrace_options(Options& options, std::string_view command, Display& display) {
  if (std::ranges::count(uftrace_commands, command) == 0) return;
  options.hidden_section();
  declare_list(options, unneeded_options, [](std::string_view) {});
  declare_list(options, options_of_some_commands,
               [command](std::string_view name) { warn("`tracer {}` ignores {}", command, name); });
  for (const auto& feature : missing_features)
    declare_list(options, feature.first, [&feature](std::string_view) { fail("{}", feature.second); });
  if (!options.find("--format"))
    options.choice("--format", "FORMAT", display.is_html, {{"normal", false}, {"html", true}}, "");
}

void refuse_uftrace_command(std::string_view word) {
  if (word == "recv")
    throw UsageError(fmt::format(
        "'recv' is not a command: {}.\nTo trace a program of that name, give its path", no_receiver));
}

} // namespace tracer::cli
