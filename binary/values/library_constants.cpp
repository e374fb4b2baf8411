// The numbers are written out, since the traced program may be for another machine than tracer.
#include "binary/values/library_constants.h"

#include <map>

namespace tracer::values {
namespace {

Type constants(Type::Kind fallback, std::vector<Enumerator> names) {
  return {.kind = Type::enumeration,
          .size = 4,
          .alignment = 4,
          .enumerators = std::move(names),
          .element = &scalar_type(fallback, 4)};
}

Type numbers(std::vector<Enumerator> names) { return constants(Type::signed_integer, std::move(names)); }
Type flags(std::vector<Enumerator> names) { return constants(Type::hexadecimal, std::move(names)); }

Type open_flags(uint64_t directory, uint64_t no_follow, uint64_t direct, uint64_t large_file) {
  return flags({{"O_RDONLY", 0},
                {"O_WRONLY", 01},
                {"O_RDWR", 02},
                {"O_CREAT", 0100},
                {"O_EXCL", 0200},
                {"O_NOCTTY", 0400},
                {"O_TRUNC", 01000},
                {"O_APPEND", 02000},
                {"O_NONBLOCK", 04000},
                {"O_DSYNC", 010000},
                {"O_ASYNC", 020000},
                {"O_DIRECT", direct},
                {"O_LARGEFILE", large_file},
                {"O_DIRECTORY", directory},
                {"O_NOFOLLOW", no_follow},
                {"O_NOATIME", 01000000},
                {"O_CLOEXEC", 02000000},
                {"O_SYNC", 04000000},
                {"O_PATH", 010000000},
                {"O_TMPFILE", 020000000}});
}

} // namespace

const Type* library_constants(char letter, binary::Machine machine) {
  static const Type open_on_x86_64 = open_flags(0200000, 0400000, 040000, 0100000);
  static const Type open_on_arm = open_flags(040000, 0100000, 0200000, 0400000);
  if (letter == 'O') return machine == binary::Machine::x86_64 ? &open_on_x86_64 : &open_on_arm;

  static const std::map<char, Type> sets = {
      {'A', flags({{"F_OK", 0}, {"R_OK", 4}, {"W_OK", 2}, {"X_OK", 1}})},
      {'C', numbers({{"CLOCK_REALTIME", 0},
                     {"CLOCK_MONOTONIC", 1},
                     {"CLOCK_PROCESS_CPUTIME_ID", 2},
                     {"CLOCK_THREAD_CPUTIME_ID", 3},
                     {"CLOCK_MONOTONIC_RAW", 4},
                     {"CLOCK_REALTIME_COARSE", 5},
                     {"CLOCK_MONOTONIC_COARSE", 6},
                     {"CLOCK_BOOTTIME", 7}})},
      {'D', numbers({{"AF_UNSPEC", 0},
                     {"AF_UNIX", 1},
                     {"AF_INET", 2},
                     {"AF_INET6", 10},
                     {"AF_NETLINK", 16},
                     {"AF_PACKET", 17}})},
      {'G', numbers({{"SIGHUP", 1},     {"SIGINT", 2},   {"SIGQUIT", 3},   {"SIGILL", 4},   {"SIGTRAP", 5},
                     {"SIGABRT", 6},    {"SIGBUS", 7},   {"SIGFPE", 8},    {"SIGKILL", 9},  {"SIGUSR1", 10},
                     {"SIGSEGV", 11},   {"SIGUSR2", 12}, {"SIGPIPE", 13},  {"SIGALRM", 14}, {"SIGTERM", 15},
                     {"SIGSTKFLT", 16}, {"SIGCHLD", 17}, {"SIGCONT", 18},  {"SIGSTOP", 19}, {"SIGTSTP", 20},
                     {"SIGTTIN", 21},   {"SIGTTOU", 22}, {"SIGURG", 23},   {"SIGXCPU", 24}, {"SIGXFSZ", 25},
                     {"SIGVTALRM", 26}, {"SIGPROF", 27}, {"SIGWINCH", 28}, {"SIGIO", 29},   {"SIGPWR", 30},
                     {"SIGSYS", 31}})},
      {'M', flags({{"MAP_SHARED", 0x1},
                   {"MAP_PRIVATE", 0x2},
                   {"MAP_FIXED", 0x10},
                   {"MAP_ANONYMOUS", 0x20},
                   {"MAP_GROWSDOWN", 0x100},
                   {"MAP_LOCKED", 0x2000},
                   {"MAP_NORESERVE", 0x4000},
                   {"MAP_POPULATE", 0x8000},
                   {"MAP_STACK", 0x20000},
                   {"MAP_HUGETLB", 0x40000},
                   {"MAP_FIXED_NOREPLACE", 0x100000}})},
      {'P', flags({{"PROT_NONE", 0}, {"PROT_READ", 1}, {"PROT_WRITE", 2}, {"PROT_EXEC", 4}})},
      {'R', flags({{"RTLD_LAZY", 0x1},
                   {"RTLD_NOW", 0x2},
                   {"RTLD_NOLOAD", 0x4},
                   {"RTLD_DEEPBIND", 0x8},
                   {"RTLD_GLOBAL", 0x100},
                   {"RTLD_NODELETE", 0x1000}})},
      {'T', numbers({{"SOCK_STREAM", 1},
                     {"SOCK_DGRAM", 2},
                     {"SOCK_RAW", 3},
                     {"SOCK_SEQPACKET", 5},
                     {"SOCK_STREAM|SOCK_CLOEXEC", 0x80001},
                     {"SOCK_DGRAM|SOCK_CLOEXEC", 0x80002},
                     {"SOCK_STREAM|SOCK_NONBLOCK", 0x801},
                     {"SOCK_STREAM|SOCK_NONBLOCK|SOCK_CLOEXEC", 0x80801}})},
      {'W', numbers({{"SEEK_SET", 0}, {"SEEK_CUR", 1}, {"SEEK_END", 2}, {"SEEK_DATA", 3}, {"SEEK_HOLE", 4}})},
  };
  const auto found = sets.find(letter);
  return found == sets.end() ? nullptr : &found->second;
}

} // namespace tracer::values
