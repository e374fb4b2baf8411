// Runs cargo with two scripts from this folder: `rustc-wrapper` instruments, and `runner` records.
#include "cmds/cli/command.h"
#include "cmds/cargo/cargo_line.h"
#include "recorder/system/installation.h"
#include "utils/file.h"
#include "utils/process.h"

#include <algorithm>
#include <filesystem>

namespace tracer::cmds {
namespace {

using Words = std::vector<std::string>;

void set_variable(const std::string& name, const std::string& value) {
  setenv(name.c_str(), value.c_str(), 1);
}

std::string script(std::string_view name) {
  std::string path = fmt::format("{}/cargo/{}", recorder::own_library_folder(), name);
  if (!is_regular_file(path)) fail("{} is missing. Run 'make' or 'make install' again", path);
  return path;
}

void use_our_wrapper(const CargoLine& line) {
  const char* theirs = std::getenv("RUSTC_WRAPPER");
  set_variable("TRACER_CARGO_USER_WRAPPER", theirs ? theirs : line.configured_wrapper());
  set_variable("RUSTC_WRAPPER", script("rustc-wrapper"));
}

/// Cargo takes a runner for each target by name, and its configuration may choose any target.
void use_our_runner(Words targets) {
  for (const char* libc : {"gnu", "musl"}) {
    for (const char* processor : {"x86_64", "aarch64"})
      targets.push_back(fmt::format("{}-unknown-linux-{}", processor, libc));
    for (const char* processor : {"arm", "armv7", "thumbv7neon"})
      targets.push_back(fmt::format("{}-unknown-linux-{}eabihf", processor, libc));
  }
  std::string runner = script("runner");
  if (runner.find_first_of(" \t\n") != std::string::npos) { // cargo would split it there.
    set_variable("TRACER_CARGO_RUNNER", runner);
    runner = R"(sh -c exec$IFS"$TRACER_CARGO_RUNNER"$IFS"$@" sh)";
  }
  for (auto& target : targets) {
    std::transform(target.begin(), target.end(), target.begin(),
                   [](unsigned char c) { return std::isalnum(c) ? std::toupper(c) : '_'; });
    set_variable("CARGO_TARGET_" + target + "_RUNNER", runner);
  }
}

class Cargo : public cli::Command {
public:
  explicit Cargo(std::unique_ptr<cli::Command> record) : record_(std::move(record)) {}

  void declare(cli::Options& options) override {
    cli::Options of_record;
    record_->declare(of_record);
    among_cargos_.pass_on(of_record, record_options_);
    options.pass_on(of_record, record_options_);
    options.program(words_, "run|test|bench|build");
  }

  int run(const Display&) override {
    const CargoLine line(words_, among_cargos_);
    const CargoLine::Folders folders = line.own_folders();
    const std::filesystem::path folder = folders.target;
    std::error_code ignored; // The error is reported when the file is written.
    std::filesystem::create_directories(folder, ignored);
    write_file(folder / "runs", "");

    set_variable("TRACER_CARGO_RUNS", folder / "runs");
    // Absolute, since tests run in other folders.
    set_variable("TRACER_CARGO_TRACE", std::filesystem::absolute(trace_path()));
    set_variable("TRACER_CARGO_RECORD",
                 shell_quoted({recorder::own_executable(), "record"}) + ' ' + shell_quoted(record_options_));
    use_our_wrapper(line);
    use_our_runner(line.values("--target"));
    exec_command(line.command(folders));
  }

private:
  std::string trace_path() const {
    const auto option = std::find(record_options_.rbegin(), record_options_.rend(), "--data");
    return option == record_options_.rend() ? "tracer.data" : *option.base();
  }

  std::unique_ptr<cli::Command> record_;
  cli::Options among_cargos_;
  Words record_options_;
  Words words_;
};

} // namespace

cli::CommandInfo cargo_command(const cli::CommandInfo& record) {
  return {.name = "cargo",
          .summary = "Build a Rust project with instrumentation, and record it",
          .create = [create_record = record.create] { return std::make_unique<Cargo>(create_record()); },
          .examples = "tracer cargo run --release -- input.txt\n"
                      "tracer cargo test --lib parses_empty_input\n"
                      "tracer cargo run --target armv7-unknown-linux-gnueabihf",
          .statuses = cli::launcher_statuses};
}

} // namespace tracer::cmds
