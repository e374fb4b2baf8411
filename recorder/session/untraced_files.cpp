#include "binary/libraries.h"
#include "recorder/session/untraced_programs.h"
#include "utils/process.h"

#include <fmt/format.h>
#include <sys/stat.h>

namespace tracer::recorder {

std::optional<Diagnosis> diagnose_untraced_file(const std::string& name) {
  const std::string path = name.find('/') == std::string::npos ? find_in_path(name).value_or("") : name;
  const auto file = binary::ElfFile::try_open(path);
  if (!file) return std::nullopt;
  if (file->is_static() && !file->has_symbol_table())
    return Diagnosis{"they are statically linked and stripped", "run an unstripped copy"};
  if (file->is_static())
    return Diagnosis{"they are statically linked, and couldn't be followed by ptrace",
                     "record them by themselves"};
  if (struct stat status = {}; stat(path.c_str(), &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
    return Diagnosis{"they are setuid or setgid", "run a copy without that bit"};
  const char* library_path = getenv("LD_LIBRARY_PATH");
  const auto missing = find_needed_libraries(*file, {"", library_path ? library_path : ""}).missing;
  if (missing.empty()) return std::nullopt;
  return Diagnosis{fmt::format("they need {}, which wasn't found", missing.front()),
                   "install it, or set LD_LIBRARY_PATH"};
}

} // namespace tracer::recorder
