#include "recorder/system/machine_load.h"

#include "trace/usage_properties.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tracer::recorder {
namespace {

/// Not from /proc/cpuinfo, which may wait for every CPU.
std::string processor_name() {
#ifdef __x86_64__
  constexpr unsigned first_leaf = 0x80000002;
  unsigned words[13] = {};
  for (size_t i = 0; i < 3; i++)
    __cpuid(first_leaf + i, words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]);
  return std::string(trim(reinterpret_cast<const char*>(words)));
#else
  const std::string board = try_read_file("/proc/device-tree/model").value_or("");
  return board.substr(0, board.find('\0'));
#endif
}

std::string distribution_name() {
  constexpr std::string_view key = "PRETTY_NAME=";
  const std::string text = try_read_file("/etc/os-release").value_or("");
  for (const std::string_view line : split(text, '\n'))
    if (line.starts_with(key)) return std::string(line.substr(key.size()));
  return "";
}

} // namespace

std::vector<trace::Property> describe_machine() {
  struct sysinfo system = {};
  sysinfo(&system);
  const auto gigabytes = [&](unsigned long units) {
    return static_cast<double>(units) * system.mem_unit / (1 << 30);
  };
  const auto load = [&](size_t i) { return static_cast<double>(system.loads[i]) / (1 << SI_LOAD_SHIFT); };
  return {
      {"cpu info", processor_name()},
      {"number of cpus", fmt::format("{} / {} (online / possible)", get_nprocs(), get_nprocs_conf())},
      {"memory info", fmt::format("{:.1f} / {:.1f} GB (free / total)", gigabytes(system.freeram),
                                  gigabytes(system.totalram))},
      {"system load", fmt::format("{:.2f} / {:.2f} / {:.2f} (1 / 5 / 15 min)", load(0), load(1), load(2))},
      {"distro", distribution_name()}};
}

std::vector<trace::Property> describe_usage() {
  rusage used = {};
  getrusage(RUSAGE_CHILDREN, &used);
  const auto seconds = [](timeval time) { return fmt::format("{}.{:03}", time.tv_sec, time.tv_usec / 1000); };
  const auto& [time, switches, memory, faults, disk] = trace::usage_properties;
  return {{time, fmt::format("{} / {} sec (sys / user)", seconds(used.ru_stime), seconds(used.ru_utime))},
          {switches, fmt::format("{} / {} (voluntary / involuntary)", used.ru_nvcsw, used.ru_nivcsw)},
          {memory, fmt::format("{} KB", used.ru_maxrss)},
          {faults, fmt::format("{} / {} (major / minor)", used.ru_majflt, used.ru_minflt)},
          {disk, fmt::format("{} / {} (read / write)", used.ru_inblock, used.ru_oublock)}};
}

} // namespace tracer::recorder
