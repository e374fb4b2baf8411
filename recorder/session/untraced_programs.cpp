#include "recorder/session/untraced_programs.h"

#include "binary/libraries.h"
#include "utils/process.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>

namespace tracer::recorder {
namespace {

struct Diagnosis {
  std::string cause;
  std::string cure;
};

/// Nothing if the file doesn't show why. The process may have had another folder and other variables.
std::optional<Diagnosis> diagnose_file(const std::string& name) {
  const std::string path = name.find('/') == std::string::npos ? find_in_path(name).value_or("") : name;
  const auto file = binary::ElfFile::try_open(path);
  if (!file) return std::nullopt;
  if (file->is_static()) return Diagnosis{"they are statically linked", "link them without -static"};
  if (struct stat status = {}; stat(path.c_str(), &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
    return Diagnosis{"they are setuid or setgid", "run a copy without that bit"};
  const char* library_path = getenv("LD_LIBRARY_PATH");
  const auto missing = find_needed_libraries(*file, {"", library_path ? library_path : ""}).missing;
  if (missing.empty()) return std::nullopt;
  return Diagnosis{fmt::format("they need {}, which wasn't found", missing.front()),
                   "install it, or set LD_LIBRARY_PATH"};
}

template <size_t Size>
std::string text_in(const char (&field)[Size]) {
  return {field, strnlen(field, Size)};
}

} // namespace

void report_untraced_programs(const Program& program, const abi::Session& session,
                              trace::Omissions& omissions) {
  const Diagnosis unknown =
      !program.emulator.empty()
          ? Diagnosis{"an emulated program started them", "record on a board, with --remote"}
          : Diagnosis{"they are static or setuid, failed to load, or can't read tracer's runtime or reach "
                      "the recorder",
                      "link them dynamically, and install tracer where every user can read it"};
  const bool has_same_files = !program.remote && program.emulator.empty();
  for (const abi::Launch& launch : session.launches) {
    if (launch.state != abi::Launch::State::pending) continue;
    const Diagnosis why = has_same_files ? diagnose_file(text_in(launch.path)).value_or(unknown) : unknown;
    omissions.add({"programs", 1, text_in(launch.name), why.cause, why.cure});
  }
}

} // namespace tracer::recorder
