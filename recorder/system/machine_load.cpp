#include "recorder/system/machine_load.h"

#include "trace/usage_properties.h"
#include "utils/error.h"
#include "utils/file.h"
#include "utils/text.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include <csignal>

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

rusage own_usage; ///< Of the processes that have worked for us.

void add_usage(rusage& sum, const rusage& part, int factor) {
  const auto add_time = [factor](timeval& total, timeval time) {
    constexpr int64_t second = 1'000'000;
    const auto microseconds = [](timeval value) { return value.tv_sec * second + value.tv_usec; };
    const int64_t result = std::max<int64_t>(microseconds(total) + factor * microseconds(time), 0);
    total = {static_cast<time_t>(result / second), static_cast<suseconds_t>(result % second)};
  };
  add_time(sum.ru_utime, part.ru_utime);
  add_time(sum.ru_stime, part.ru_stime);
  sum.ru_nvcsw += factor * part.ru_nvcsw;
  sum.ru_nivcsw += factor * part.ru_nivcsw;
  sum.ru_majflt += factor * part.ru_majflt;
  sum.ru_minflt += factor * part.ru_minflt;
  sum.ru_inblock += factor * part.ru_inblock;
  sum.ru_oublock += factor * part.ru_oublock;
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
  add_usage(used, own_usage, -1);
  const auto seconds = [](timeval time) { return fmt::format("{}.{:03}", time.tv_sec, time.tv_usec / 1000); };
  const auto& [time, switches, memory, faults, disk] = trace::usage_properties;
  // The kernel keeps only the highest of the children's peaks.
  const bool is_peak_ours = used.ru_maxrss <= own_usage.ru_maxrss;
  return {{time, fmt::format("{} / {} sec (sys / user)", seconds(used.ru_stime), seconds(used.ru_utime))},
          {switches, fmt::format("{} / {} (voluntary / involuntary)", used.ru_nvcsw, used.ru_nivcsw)},
          {memory, fmt::format("{} KB{}", used.ru_maxrss, is_peak_ours ? " at most" : "")},
          {faults, fmt::format("{} / {} (major / minor)", used.ru_majflt, used.ru_minflt)},
          {disk, fmt::format("{} / {} (read / write)", used.ru_inblock, used.ru_oublock)}};
}

int reap_own_process(int pid) {
  int status = 0;
  rusage used = {};
  for (;; kill(pid, SIGCONT)) { // The group may have got SIGSTOP, and we alone been continued.
    if (wait4(pid, &status, __WALL | WUNTRACED, &used) != pid) return -1;
    if (!WIFSTOPPED(status)) break;
  }
  add_usage(own_usage, used, 1);
  own_usage.ru_maxrss = std::max(own_usage.ru_maxrss, used.ru_maxrss);
  return status;
}

} // namespace tracer::recorder
