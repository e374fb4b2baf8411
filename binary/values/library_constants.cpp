// The numbers are written out, since the traced program may be for another machine than tracer. Those of
// signals and errors are the same on all.
#include "binary/values/library_constants.h"

#include "utils/signal_names.h"
#include "utils/text.h"

#include <cerrno>
#include <cstring>
#include <map>

namespace tracer::values {
namespace {

Type constants(Type::Kind fallback, std::vector<Enumerator> names, uint32_t size = 4) {
  return {.kind = Type::enumeration,
          .size = size,
          .alignment = size,
          .enumerators = std::move(names),
          .element = &scalar_type(fallback, size)};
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

struct ListedSet {
  char letter;
  Type (*make)(std::vector<Enumerator>);
  std::string_view list; ///< NAME=NUMBER, with the number as in C.
};

constexpr ListedSet listed_sets[] = {
    {'A', flags, "F_OK=0 R_OK=4 W_OK=2 X_OK=1"},
    {'C', numbers,
     "CLOCK_REALTIME=0 CLOCK_MONOTONIC=1 CLOCK_PROCESS_CPUTIME_ID=2 "
     "CLOCK_THREAD_CPUTIME_ID=3 CLOCK_MONOTONIC_RAW=4 CLOCK_REALTIME_COARSE=5 "
     "CLOCK_MONOTONIC_COARSE=6 CLOCK_BOOTTIME=7"},
    {'D', numbers, "AF_UNSPEC=0 AF_UNIX=1 AF_INET=2 AF_INET6=10 AF_NETLINK=16 AF_PACKET=17"},
    {'H', numbers, "SIG_BLOCK=0 SIG_UNBLOCK=1 SIG_SETMASK=2"},
    {'K', numbers,
     "F_DUPFD=0 F_GETFD=1 F_SETFD=2 F_GETFL=3 F_SETFL=4 F_GETLK=5 F_SETLK=6 F_SETLKW=7 "
     "F_SETOWN=8 F_GETOWN=9 F_GETLK64=12 F_SETLK64=13 F_SETLKW64=14 F_DUPFD_CLOEXEC=1030 "
     "F_SETPIPE_SZ=1031 F_GETPIPE_SZ=1032"},
    {'L', flags, "LOCK_SH=1 LOCK_EX=2 LOCK_NB=4 LOCK_UN=8"},
    {'M', flags,
     "MAP_SHARED=0x1 MAP_PRIVATE=0x2 MAP_FIXED=0x10 MAP_ANONYMOUS=0x20 MAP_GROWSDOWN=0x100 "
     "MAP_LOCKED=0x2000 MAP_NORESERVE=0x4000 MAP_POPULATE=0x8000 MAP_STACK=0x20000 "
     "MAP_HUGETLB=0x40000 MAP_FIXED_NOREPLACE=0x100000"},
    {'N', flags, "WNOHANG=1 WUNTRACED=2 WCONTINUED=8"},
    {'P', flags, "PROT_NONE=0 PROT_READ=1 PROT_WRITE=2 PROT_EXEC=4"},
    {'R', flags,
     "RTLD_LAZY=0x1 RTLD_NOW=0x2 RTLD_NOLOAD=0x4 RTLD_DEEPBIND=0x8 RTLD_GLOBAL=0x100 "
     "RTLD_NODELETE=0x1000"},
    {'S', flags,
     "MSG_OOB=0x1 MSG_PEEK=0x2 MSG_DONTROUTE=0x4 MSG_TRUNC=0x20 MSG_DONTWAIT=0x40 "
     "MSG_EOR=0x80 MSG_WAITALL=0x100 MSG_ERRQUEUE=0x2000 MSG_NOSIGNAL=0x4000 "
     "MSG_MORE=0x8000 MSG_CMSG_CLOEXEC=0x40000000"},
    {'T', numbers,
     "SOCK_STREAM=1 SOCK_DGRAM=2 SOCK_RAW=3 SOCK_SEQPACKET=5 "
     "SOCK_STREAM|SOCK_CLOEXEC=0x80001 SOCK_DGRAM|SOCK_CLOEXEC=0x80002 "
     "SOCK_STREAM|SOCK_NONBLOCK=0x801 SOCK_STREAM|SOCK_NONBLOCK|SOCK_CLOEXEC=0x80801"},
    {'U', numbers, "SHUT_RD=0 SHUT_WR=1 SHUT_RDWR=2"},
    {'V', numbers,
     "MADV_NORMAL=0 MADV_RANDOM=1 MADV_SEQUENTIAL=2 MADV_WILLNEED=3 MADV_DONTNEED=4 "
     "MADV_FREE=8 MADV_DONTFORK=10 MADV_HUGEPAGE=14 MADV_NOHUGEPAGE=15 MADV_DONTDUMP=16"},
    {'W', numbers, "SEEK_SET=0 SEEK_CUR=1 SEEK_END=2 SEEK_DATA=3 SEEK_HOLE=4"},
    {'X', numbers, "EPOLL_CTL_ADD=1 EPOLL_CTL_DEL=2 EPOLL_CTL_MOD=3"},
    {'Y', numbers, "IPPROTO_IP=0 SOL_SOCKET=1 IPPROTO_TCP=6 IPPROTO_UDP=17 IPPROTO_IPV6=41"},
    {'Z', numbers,
     "RLIMIT_CPU=0 RLIMIT_FSIZE=1 RLIMIT_DATA=2 RLIMIT_STACK=3 RLIMIT_CORE=4 RLIMIT_RSS=5 "
     "RLIMIT_NPROC=6 RLIMIT_NOFILE=7 RLIMIT_MEMLOCK=8 RLIMIT_AS=9"},
    {'a', numbers, "AT_FDCWD=-100"},
    {'e', flags, "EPOLL_CLOEXEC=02000000"},
    {'h', flags, "SOCK_NONBLOCK=04000 SOCK_CLOEXEC=02000000"},
    {'n', numbers, "_IOFBF=0 _IOLBF=1 _IONBF=2"},
    {'o', flags, "O_NONBLOCK=04000 O_CLOEXEC=02000000"},
    {'t', flags,
     "AT_SYMLINK_NOFOLLOW=0x100 AT_REMOVEDIR=0x200 AT_NO_AUTOMOUNT=0x800 "
     "AT_EMPTY_PATH=0x1000"},
    {'w', numbers, "LC_CTYPE=0 LC_NUMERIC=1 LC_TIME=2 LC_COLLATE=3 LC_MONETARY=4 LC_MESSAGES=5 LC_ALL=6"},
    {'y', flags, "MS_ASYNC=1 MS_INVALIDATE=2 MS_SYNC=4"},
};

std::vector<Enumerator> read_list(std::string_view list) {
  std::vector<Enumerator> names;
  for (const std::string_view item : split(list, ' ')) {
    const size_t equals = item.find('=');
    names.push_back({item.substr(0, equals), std::stoull(std::string(item.substr(equals + 1)), nullptr, 0)});
  }
  return names;
}

Type signals() {
  std::vector<Enumerator> names;
  for (const std::string_view name : standard_signal_names()) names.push_back({name, names.size() + 1});
  return numbers(std::move(names));
}

Type errors(uint32_t size) {
  std::vector<Enumerator> names;
  for (int error = 1; error <= UINT8_MAX; error++)
    if (const char* name = strerrorname_np(error)) names.push_back({name, static_cast<uint64_t>(error)});
  names.insert(names.end(), {{"EWOULDBLOCK", EWOULDBLOCK}, {"ENOTSUP", ENOTSUP}});
  return constants(size == 1 ? Type::unsigned_integer : Type::signed_integer, std::move(names), size);
}

} // namespace

const Type& error_byte_type() {
  static const Type type = errors(1);
  return type;
}

const Type* library_constants(char letter, binary::Machine machine) {
  static const Type open_on_x86_64 = open_flags(0200000, 0400000, 040000, 0100000);
  static const Type open_on_arm = open_flags(040000, 0100000, 0200000, 0400000);
  if (letter == 'O') return machine == binary::Machine::x86_64 ? &open_on_x86_64 : &open_on_arm;

  static const std::map<char, Type> sets = [] {
    std::map<char, Type> all{{'E', errors(4)}, {'G', signals()}};
    for (const auto& [key, make, list] : listed_sets) all.emplace(key, make(read_list(list)));
    return all;
  }();
  const auto found = sets.find(letter);
  return found == sets.end() ? nullptr : &found->second;
}

} // namespace tracer::values
