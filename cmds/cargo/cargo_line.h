#pragma once

#include "cmds/cli/options.h"

#include <string>
#include <string_view>
#include <vector>

namespace tracer::cmds {

/// What the user typed for cargo: `[+TOOLCHAIN] run|test|bench|build [OPTIONS] [-- ARGUMENTS]`.
class CargoLine {
public:
  /// Applies and removes the options among `words` that are in `ours`, and not cargo's too.
  /// Throws `cli::UsageError`.
  CargoLine(const std::vector<std::string>& words, const cli::Options& ours);

  /// The values given to one of cargo's options.
  std::vector<std::string> values(std::string_view name) const;

  struct Folders {
    std::string target;
    std::string build; ///< For what isn't final. Empty before cargo 1.91, which keeps that in `target`.
  };

  /// Subfolders of those that cargo would build in. Throws a `cli::UsageError` if -F names no feature.
  Folders own_folders() const;
  /// `build.rustc-wrapper`, or nothing.
  std::string configured_wrapper() const;

  std::vector<std::string> command(const Folders& folders) const;

private:
  bool chooses_targets() const;

  std::vector<std::string> cargo_ = {"cargo"}; ///< With the toolchain.
  std::string action_;
  std::vector<std::string> options_;
  std::vector<std::string> arguments_; ///< From `--` on.
};

} // namespace tracer::cmds
