#include "cmds/doctor/machine_checks.h"

#include "recorder/system/host.h"
#include "recorder/system/schedule.h"
#include "utils/text.h"

namespace tracer::cmds::doctor {
namespace {

using binary::all_machines;
using binary::Machine;

void check_clock(const recorder::Abilities& abilities, Findings& findings) {
  constexpr uint64_t slow_ps = 150'000; // Only a system call takes this long.
  const uint64_t cost_ps =
      abilities.counter_cost_ps ? abilities.counter_cost_ps : abilities.monotonic_cost_ps;
  const std::string text = fmt::format(
      "{}, {} ns a reading; a call takes two",
      abilities.counter_cost_ps ? "the processor's counter" : "CLOCK_MONOTONIC", (cost_ps + 500) / 1000);
  if (cost_ps < slow_ps) return findings.add(Verdict::ok, "clock", text);
  findings.add(Verdict::limited, "clock", text,
               "trace fewer calls with --cull, or do without times with --clock none");
}

void check_abilities(const recorder::Abilities& abilities, Findings& findings) {
  if (abilities.why_no_slots.empty())
    findings.add(Verdict::ok, "shared memory", "up to 1 MB for each thread");
  else
    findings.add(Verdict::limited, "shared memory",
                 fmt::format("only {} threads and processes at a time, since {}", abi::slots_per_slab,
                             abilities.why_no_slots));
  if (!abilities.has_procfs)
    findings.add(Verdict::broken, "/proc", "it can't be read, so no module can be found",
                 "mount -t proc proc /proc");
  check_clock(abilities, findings);
  if (abilities.why_no_schedule.empty())
    findings.add(Verdict::ok, "schedule events", "time off the CPU is recorded");
  else
    findings.add(Verdict::limited, "schedule events", abilities.why_no_schedule,
                 recorder::ScheduleWatch::cure_for(abilities.why_no_schedule));
}

void check_pages(const recorder::HostFacts& facts, Findings& findings) {
  constexpr uint32_t usual_size = 4096;
  const std::string size = fmt::format("{} KB", facts.page_size / 1024);
  if (facts.page_size == usual_size) return findings.add(Verdict::ok, "pages", size);
  findings.add(
      Verdict::limited, "pages",
      size + ": 32-bit programs and libraries that are aligned to 4 KB, as Debian 12's are, can't run",
      "build for AArch64, or boot a kernel with 4 KB pages (on a Raspberry Pi 5, kernel=kernel8.img)");
}

/// What is missing for another architecture only limits us.
void check_own_files(std::string_view topic, std::string_view name, Verdict without_own, Findings& findings) {
  std::vector<std::string> present;
  for (const Machine machine : all_machines) {
    if (is_regular_file(recorder::own_file(machine, name)))
      present.emplace_back(machine_name(machine));
    else
      findings.add(
          machine == recorder::host_machine() ? without_own : Verdict::limited, topic,
          fmt::format("none for {}", machine_name(machine)),
          fmt::format("install the package {}, and build tracer again", recorder::compiler_package(machine)));
  }
  if (!present.empty()) findings.add(Verdict::ok, topic, "for " + join(present, ", "));
}

void check_emulators(Findings& findings) {
  for (const Machine machine : all_machines) {
    if (recorder::runs_natively(machine)) continue;
    if (const auto emulator = recorder::find_emulator(machine))
      findings.add(Verdict::ok, "emulator", *emulator);
    else
      findings.add(Verdict::limited, "emulator",
                   fmt::format("none for {}: such programs need --remote", machine_name(machine)),
                   "install the package qemu-user");
  }
}

} // namespace

void check_this_machine(Findings& findings) {
  findings.begin_section(fmt::format("This machine ({})", machine_name(recorder::host_machine())));
  check_own_files("runtime", "libmcount.so", Verdict::broken, findings);
  check_own_files("relay", "tracer-relay", Verdict::limited, findings);
  check_emulators(findings);
  try {
    recorder::LocalHost host;
    check_pages(host.facts(), findings);
    check_abilities(recorder::probe_abilities(host), findings);
  } catch (const Error& error) {
    findings.add(Verdict::broken, "shared memory", error.what());
  }
}

void check_board(recorder::remote::Board& board, Findings& findings) {
  const recorder::remote::BoardFacts& facts = board.facts();
  findings.add(Verdict::ok, "login", fmt::format("{}, Linux {}", facts.processor, board.host_facts().kernel));
  findings.add(Verdict::ok, "folder", facts.folder);
  check_pages(board.host_facts(), findings);
  if (facts.linkers.empty())
    findings.add(Verdict::limited, "C library",
                 "no dynamic linker in /lib, so only static programs run there");
  else
    findings.add(Verdict::ok, "C library", join(facts.linkers, ", "));

  std::vector<std::string> runtimes;
  for (const Machine machine : all_machines)
    if (!board.runtime_path(machine).empty()) runtimes.emplace_back(machine_name(machine));
  if (runtimes.empty())
    findings.add(Verdict::broken, "runtime", "none for this board", "build tracer again, without RUNTIMES");
  else
    findings.add(Verdict::ok, "runtime", "for " + join(runtimes, ", "));

  const auto abilities = board.ask<recorder::Abilities>(recorder::remote::FrameKind::probe);
  check_abilities(abilities, findings);
  if (abilities.has_gdbserver)
    findings.add(Verdict::ok, "debugger", "gdbserver");
  else
    findings.add(Verdict::limited, "debugger", "no gdbserver, so no --gdb",
                 "install the package gdbserver there");
}

} // namespace tracer::cmds::doctor
