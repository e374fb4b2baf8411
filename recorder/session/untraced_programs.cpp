#include "recorder/session/untraced_programs.h"

#include <cstring>

namespace tracer::recorder {
namespace {

template <size_t Size>
std::string text_in(const char (&field)[Size]) {
  return {field, strnlen(field, Size)};
}

} // namespace

void report_untraced_programs(const Program& program, const abi::Session& session,
                              trace::Omissions& omissions) {
  const Diagnosis unknown =
      !program.emulator.empty()
          ? Diagnosis{"an emulated program started them, and they are static or for another machine",
                      "record on a board, with --remote"}
          : Diagnosis{"they are setuid, failed to load, or can't read tracer's runtime or reach "
                      "the recorder",
                      "install tracer where every user can read it"};
  const bool has_same_files = program.emulator.empty();
  for (const abi::Launch& launch : session.launches) {
    if (launch.state != abi::Launch::State::pending) continue;
    const Diagnosis why =
        has_same_files ? diagnose_untraced_file(text_in(launch.path)).value_or(unknown) : unknown;
    omissions.add({"programs", 1, text_in(launch.name), why.cause, why.cure});
  }
}

} // namespace tracer::recorder
