#pragma once

#include "cmds/cli/options.h"

#include <string>
#include <string_view>
#include <vector>

namespace tracer::cmds {

/// What the user typed for cargo: `[+TOOLCHAIN] run|test|bench|build [OPTIONS] [-- ARGUMENTS]`.
class CargoLine {
public:
  /// Applies and removes the long options among `words` that are in `ours`. Throws `cli::UsageError`.
  CargoLine(const std::vector<std::string>& words, const cli::Options& ours);

  /// The values given to one of cargo's options.
  std::vector<std::string> values(std::string_view name) const;

  /// Asks cargo where it would build. A subfolder of that is ours.
  std::string target_folder() const;

  std::vector<std::string> command(const std::string& target_folder) const;

private:
  bool chooses_targets() const;

  std::vector<std::string> cargo_ = {"cargo"}; ///< With the toolchain.
  std::string action_;
  std::vector<std::string> options_;
  std::vector<std::string> arguments_; ///< From `--` on.
};

} // namespace tracer::cmds
