#pragma once

#include "cmds/cli/options.h"

#include <string>
#include <vector>

namespace tracer::cli {

/// A command line that was split according to `Options`, but has not taken effect yet.
struct ParsedLine {
  struct Setting {
    const Option* option;
    std::string value;
  };

  bool has(const Option& option) const;

  std::vector<Setting> settings; ///< In the order typed.
  std::vector<std::string> unknown;
  std::vector<std::string> program;
};

/// `words` are those after the command's name. Throws `UsageError`.
ParsedLine parse(const Options& options, const std::vector<std::string>& words);

/// Stores the values in the options' targets. Throws `UsageError` for anything unknown, invalid or missing.
void apply(const Options& options, const ParsedLine& line);

} // namespace tracer::cli
