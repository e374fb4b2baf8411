#include "cmds/cli/command.h"
#include "cmds/doctor/machine_checks.h"
#include "cmds/doctor/module_checks.h"
#include "cmds/shared/reading.h"
#include "cmds/shared/record_options.h"
#include "recorder/remote/remote_program.h"
#include "utils/pager.h"

namespace tracer::cmds {
namespace {

using doctor::Verdict;

class Doctor : public cli::Command {
  void declare(cli::Options& options) override {
    options.positional("PROGRAM", name_, false, "Also check this program and its libraries");
    declare_symbol_options(options, search_.paths, search_.sysroot);
    declare_remote_options(options, remote_);
  }

  int run(const Display& display) override {
    check_remote_options(remote_);
    binary::check_search(search_);
    if (remote_.host.empty())
      doctor::check_this_machine(findings_);
    else
      check_board();
    if (!name_.empty()) check_program();

    Pager pager(display);
    findings_.print(pager.out(), pager.color());
    pager.finish();
    return findings_.has_broken() ? 1 : 0;
  }

  /// The recorder's own errors say the cause and the cure.
  void attempt(std::string_view topic, const std::function<void()>& check) {
    try {
      check();
    } catch (const Error& error) {
      findings_.add(Verdict::broken, topic, error.what());
    }
  }

  void check_board() {
    findings_.begin_section(remote_.host);
    attempt("login", [&] {
      deployment_ = std::make_shared<recorder::remote::Deployment>(remote_, "", search_.sysroot);
      doctor::check_board(deployment_->board, findings_);
    });
  }

  void check_program() {
    const bool is_on_board = !remote_.host.empty() && name_.starts_with(':');
    if (is_on_board && !deployment_) return;
    findings_.begin_section(name_);
    attempt("start", [&] {
      // Its instrumentation gets a finding of its own.
      const recorder::ProgramOptions options{
          .words = {name_}, .sysroot = search_.sysroot, .is_patched = true, .remote = remote_};
      const recorder::Program program =
          is_on_board ? find_on_board(deployment_, options) : examine_program(options);
      binary::ElfFile file(program.desk_path);
      if (deployment_) check_board_runs(*deployment_, file, name_);
      findings_.add(Verdict::ok, "start",
                    fmt::format("{} code, run {}", machine_name(program.machine),
                                !remote_.host.empty()      ? "on " + remote_.host
                                : program.emulator.empty() ? "here"
                                                           : "under " + program.emulator));
      doctor::check_modules(std::move(file), program.sysroot, search_, findings_);
    });
  }

  std::string name_;
  binary::SymbolSearch search_;
  recorder::RemoteOptions remote_;
  std::shared_ptr<recorder::remote::Deployment> deployment_;
  doctor::Findings findings_;
};

} // namespace

cli::CommandInfo doctor_command() {
  return {.name = "doctor",
          .summary = "Say what will and won't work here, and how to cure it",
          .create = cli::create<Doctor>,
          .examples = "tracer doctor ./prog\ntracer doctor --remote pi@board ./prog"};
}

} // namespace tracer::cmds
