#include "binary/values/library_functions.h"

#include "binary/demangle.h"
#include "binary/values/library_constants.h"
#include "utils/text.h"

#include <unordered_map>

namespace tracer::values {
namespace {

// A signature is the result, a colon and the parameters, with a letter for each:
//
//    i int       l long      q int64_t   c character   s string     p pointer    d double
//    u unsigned  z size_t    Q uint64_t  x flags       F function   . and more   f float
//    m mode      O O_RDONLY  P PROT_READ M MAP_SHARED  G SIGHUP     A R_OK       W SEEK_SET
//    D AF_INET   T SOCK_RAW  R RTLD_NOW  C CLOCK_REALTIME
//
// A buffer that the function fills, or that need not end with a zero, is a pointer.
constexpr std::pair<std::string_view, std::string_view> table[] = {
    // Memory
    {"p:z", "malloc valloc pvalloc _Znwm _Znam _Znwj _Znaj __cxa_allocate_exception"},
    {"p:zz", "calloc aligned_alloc memalign"},
    {"p:pz", "realloc"},
    {"p:pzz", "reallocarray"},
    {"i:pzz", "posix_memalign"},
    {":p", "free _ZdlPv _ZdaPv freeaddrinfo rewind clearerr pthread_exit"},
    {":pz", "bzero explicit_bzero _ZdlPvm _ZdaPvm _ZdlPvj _ZdaPvj"},
    {"p:pzPMil", "mmap"},
    {"p:pzPMiq", "mmap64"},
    {"i:pz", "munmap mlock munlock gethostname"},
    {"i:pzP", "mprotect"},
    {"i:pzx", "msync"},
    {"i:pzi", "madvise poll"},
    {"p:l", "sbrk"},
    {"p:ppz", "memcpy memmove mempcpy"},
    {"p:ppzz", "__memcpy_chk __memmove_chk"},
    {"p:piz", "memset"},
    {"p:pizz", "__memset_chk"},
    {"p:pcz", "memchr memrchr"},
    {"i:ppz", "memcmp bcmp"},
    // Strings
    {"z:s", "strlen"},
    {"z:sz", "strnlen"},
    {"i:ss", "strcmp strcasecmp strcoll strverscmp rename link symlink"},
    {"i:ssz", "strncmp strncasecmp"},
    {"s:ps", "strcpy"},
    {"p:ps", "stpcpy dlsym"},
    {"s:psz", "__strcpy_chk"},
    {"p:psz", "strncpy stpncpy"},
    {"s:ss", "strcat strstr strcasestr strpbrk strtok bindtextdomain"},
    {"s:ssz", "strncat __strcat_chk"},
    {"s:ssp", "strtok_r"},
    {"s:s", "strdup getenv secure_getenv basename __xpg_basename dirname gettext textdomain mkdtemp"},
    {"s:sz", "strndup"},
    {"s:sc", "strchr strrchr strchrnul index rindex"},
    {"z:ss", "strspn strcspn"},
    {"s:i", "strerror strsignal gai_strerror ttyname"},
    {"s:is", "setlocale"},
    {"l:s", "atol"},
    {"q:s", "atoll"},
    {"d:s", "atof"},
    {"l:spi", "strtol __isoc23_strtol"},
    {"z:spi", "strtoul __isoc23_strtoul"},
    {"q:spi", "strtoll strtoimax __isoc23_strtoll"},
    {"Q:spi", "strtoull strtoumax __isoc23_strtoull"},
    {"d:sp", "strtod"},
    {"f:sp", "strtof"},
    {"c:c", "toupper tolower"},
    {"i:c", "putchar isalpha isalnum isdigit isxdigit isspace isupper islower isprint ispunct"},
    // Streams
    {"i:s", "puts atoi system unlink remove rmdir chdir chroot unsetenv putenv mkstemp mkstemp64"},
    {":s", "perror"},
    {"i:s.", "printf scanf __isoc99_scanf __isoc23_scanf"},
    {"i:is.", "dprintf __printf_chk"},
    {"i:ps.", "fprintf sprintf asprintf fscanf __isoc99_fscanf __isoc23_fscanf"},
    {"i:pis.", "__fprintf_chk"},
    {"i:ss.", "sscanf __isoc99_sscanf __isoc23_sscanf execl execlp"},
    {"i:pzs.", "snprintf"},
    {"i:pizs.", "__sprintf_chk"},
    {"i:pzizs.", "__snprintf_chk"},
    {"i:psp", "vfprintf vsprintf vasprintf"},
    {"i:pzsp", "vsnprintf"},
    {"p:ss", "fopen fopen64 popen"},
    {"p:ssp", "freopen freopen64"},
    {"p:is", "fdopen"},
    {"i:p",
     "fclose pclose fflush fileno feof ferror fgetc getc closedir dirfd dlclose pipe wait uname "
     "sigemptyset sigfillset sem_wait sem_trywait sem_post sem_destroy pthread_mutex_lock "
     "pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy pthread_cond_signal "
     "pthread_cond_broadcast pthread_cond_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock "
     "pthread_rwlock_unlock pthread_attr_init pthread_attr_destroy pthread_barrier_wait pthread_detach "
     "pthread_cancel"},
    {"i:sp", "fputs vprintf stat stat64 lstat lstat64 statfs statvfs execv execvp"},
    {"i:cp", "fputc putc ungetc"},
    {"s:pip", "fgets"},
    {"l:ppp", "getline"},
    {"z:pzzp", "fread fwrite"},
    {"i:plW", "fseek fseeko"},
    {"i:pqW", "fseeko64"},
    {"l:p", "ftell ftello time mktime"},
    {"q:p", "__time64 __mktime64"},
    {"i:ppiz", "setvbuf"},
    // Files and sockets
    {"i:sO.", "open open64"},
    {"i:isO.", "openat openat64"},
    {"i:sm", "creat mkdir chmod mkfifo"},
    {"i:im", "fchmod"},
    {"m:m", "umask"},
    {"i:sA", "access"},
    {"i:i", "close dup fsync fdatasync isatty fchdir abs epoll_create1"},
    {"i:ii", "dup2 listen shutdown flock"},
    {"l:ipz", "read write"},
    {"l:ipzl", "pread pwrite"},
    {"l:ipzq", "pread64 pwrite64"},
    {"l:ipi", "readv writev"},
    {"l:ilW", "lseek"},
    {"q:iqW", "lseek64"},
    {"i:il", "ftruncate"},
    {"i:ip", "fstat fstat64 getrusage getrlimit setrlimit getrlimit64"},
    {"i:ii.", "fcntl fcntl64"},
    {"i:ix.", "ioctl"},
    {"l:spz", "readlink"},
    {"s:sp", "realpath"},
    {"s:pz", "getcwd"},
    {"p:s", "opendir getpwnam getgrnam gethostbyname"},
    {"p:p", "readdir readdir64 localtime gmtime"},
    {"i:DTi", "socket"},
    {"i:ipu", "bind connect"},
    {"i:ipp", "accept getsockname getpeername sigprocmask pthread_sigmask setitimer"},
    {"l:ipzx", "send recv"},
    {"l:ipx", "sendmsg recvmsg"},
    {"i:iiipu", "setsockopt"},
    {"i:iiipp", "getsockopt"},
    {"i:sspp", "getaddrinfo"},
    {"i:ipppp", "select"},
    {"i:iiip", "epoll_ctl"},
    {"i:ipii", "epoll_wait"},
    // Processes, threads and time
    {"i:", "fork vfork getpid getppid gettid getchar rand pause sched_yield getpagesize"},
    {"u:", "getuid geteuid getgid getegid"},
    {"l:", "random clock"},
    {"p:", "pthread_self __errno_location"},
    {"s:", "dlerror"},
    {":i", "exit _exit _Exit quick_exit"},
    {":u", "srand srandom"},
    {"u:u", "sleep alarm"},
    {"i:u", "usleep"},
    {"i:ssi", "setenv"},
    {"i:spp", "execve"},
    {"i:ipx", "waitpid"},
    {"i:ips", "getopt"},
    {"i:ipspp", "getopt_long"},
    {"F:GF", "signal"},
    {"i:G", "raise"},
    {"i:iG", "kill"},
    {"i:Gpp", "sigaction"},
    {"i:Cp", "clock_gettime clock_getres"},
    {"i:F", "atexit"},
    {"i:Fpp", "__cxa_atexit"},
    {":ppF", "__cxa_throw"},
    {":", "__stack_chk_fail"},
    {":ssus", "__assert_fail"},
    {":pi", "longjmp _longjmp siglongjmp __longjmp_chk"},
    {"p:sR", "dlopen"},
    {"l:i", "sysconf"},
    {"l:l.", "syscall"},
    {"i:ppFp", "pthread_create"},
    {"i:pF", "pthread_once pthread_key_create"},
    {"i:pp", "pthread_join pthread_mutex_init pthread_cond_init pthread_cond_wait nanosleep gettimeofday"},
    {"i:ppp", "pthread_cond_timedwait"},
    {"i:pG", "sigaddset sigdelset pthread_kill"},
    {"p:pp", "localtime_r gmtime_r"},
    {"z:pzsp", "strftime"},
    {":pzzF", "qsort"},
    {"p:ppzzF", "bsearch"},
    // Mathematics
    {"l:l", "labs"},
    {"d:d",
     "sqrt cbrt exp exp2 log log2 log10 sin cos tan asin acos atan sinh cosh tanh floor ceil round trunc "
     "fabs"},
    {"f:f", "sqrtf cbrtf expf exp2f logf log2f log10f sinf cosf tanf asinf acosf atanf tanhf floorf ceilf "
            "roundf truncf fabsf"},
    {"d:dd", "pow atan2 fmod hypot fmin fmax"},
    {"f:ff", "powf atan2f fmodf hypotf fminf fmaxf"},
    {"d:di", "ldexp"},
    {"d:dp", "frexp modf"},
};

const Type& type_for(char letter, binary::Machine machine) {
  if (const Type* constants = library_constants(letter, machine)) return *constants;
  const uint32_t word_size = word_size_of(machine);
  switch (letter) {
  case 'i': return scalar_type(Type::signed_integer, 4);
  case 'u': return scalar_type(Type::unsigned_integer, 4);
  case 'x': return scalar_type(Type::hexadecimal, 4);
  case 'm': return scalar_type(Type::octal, 4);
  case 'l': return scalar_type(Type::signed_integer, word_size);
  case 'z': return scalar_type(Type::unsigned_integer, word_size);
  case 'q': return scalar_type(Type::signed_integer, 8);
  case 'Q': return scalar_type(Type::unsigned_integer, 8);
  case 'c': return scalar_type(Type::character, 1);
  case 's': return scalar_type(Type::c_string, word_size);
  case 'F': return scalar_type(Type::function_pointer, word_size);
  case 'd': return scalar_type(Type::real, 8);
  case 'f': return scalar_type(Type::real, 4);
  default: return scalar_type(Type::pointer, word_size);
  }
}

} // namespace

std::optional<Signature> library_signature(std::string_view symbol, binary::Machine machine) {
  static const auto letters_by_symbol = [] {
    std::unordered_map<std::string_view, std::string_view> all;
    for (const auto& [letters, symbols] : table)
      for (const std::string_view each : split(symbols, ' ')) all.emplace(each, letters);
    return all;
  }();
  auto found = letters_by_symbol.find(symbol);
  if (found == letters_by_symbol.end()) found = letters_by_symbol.find(binary::without_time64(symbol));
  if (found == letters_by_symbol.end()) return std::nullopt;

  const std::string_view letters = found->second;
  Signature signature;
  if (letters.front() != ':') signature.result = &type_for(letters.front(), machine);
  signature.is_variadic = letters.ends_with('.');
  for (const char letter : letters.substr(letters.find(':') + 1))
    if (letter != '.') signature.parameters.push_back({&type_for(letter, machine)});
  return signature;
}

} // namespace tracer::values
