#include "binary/values/library_functions.h"

#include "binary/demangle.h"
#include "binary/values/library_constants.h"
#include "binary/values/related_values.h"
#include "utils/text.h"

#include <unordered_map>

namespace tracer::values {
namespace {

// A signature is the result, a colon and the parameters, with a letter for each:
//
//    i int       l long      q int64_t   c character   s string     p pointer    d double
//    u unsigned  z size_t    Q uint64_t  x flags       F function   m mode       f float
//
// Other letters are the sets of library_constants.cpp, such as O for O_RDONLY and E for ENOENT, and these:
//
//    !  after the result: errno says why it is -1, or a null pointer      #  the same for a pointer of -1
//    b  bytes to write, and their number follows                          j  the same, by size and count
//    B  room for the bytes to read, and its size follows                  J  the same, for fread and its kin
//    %  printf's format     v  its va_list     k  the mode for O_CREAT    .  and more
//
// Any other buffer that the function fills, or that need not end with a zero, is a pointer.
constexpr std::pair<std::string_view, std::string_view> table[] = {
    // Memory
    {"p!:z", "malloc valloc pvalloc"},
    {"p:z", "_Znwm _Znam _Znwj _Znaj __cxa_allocate_exception"},
    {"p!:zz", "calloc aligned_alloc memalign"},
    {"p:pz", "realloc"},
    {"p:pzz", "reallocarray"},
    {"E:pzz", "posix_memalign"},
    {":p", "free _ZdlPv _ZdaPv freeaddrinfo rewind clearerr pthread_exit"},
    {":pz", "bzero explicit_bzero _ZdlPvm _ZdaPvm _ZdlPvj _ZdaPvj"},
    {"p#:pzPMil", "mmap"},
    {"p#:pzPMiq", "mmap64"},
    {"i!:pz", "munmap mlock munlock gethostname"},
    {"i!:pzP", "mprotect"},
    {"i!:pzy", "msync"},
    {"i!:pzV", "madvise"},
    {"p#:l", "sbrk"},
    {"p:ppz", "memcpy memmove mempcpy"},
    {"p:ppzz", "__memcpy_chk __memmove_chk"},
    {"p:piz", "memset"},
    {"p:pizz", "__memset_chk"},
    {"p:pcz", "memchr memrchr"},
    {"i:ppz", "memcmp bcmp"},
    // Strings
    {"z:s", "strlen"},
    {"z:sz", "strnlen"},
    {"i:ss", "strcmp strcasecmp strcoll strverscmp"},
    {"i:ssz", "strncmp strncasecmp"},
    {"s:ps", "strcpy"},
    {"p:ps", "stpcpy dlsym"},
    {"s:psz", "__strcpy_chk"},
    {"p:psz", "strncpy stpncpy"},
    {"s:ss", "strcat strstr strcasestr strpbrk strtok bindtextdomain"},
    {"s:ssz", "strncat __strcat_chk"},
    {"s:ssp", "strtok_r"},
    {"s:s", "getenv secure_getenv basename __xpg_basename dirname gettext textdomain"},
    {"s!:s", "strdup mkdtemp"},
    {"s!:sz", "strndup"},
    {"s:sc", "strchr strrchr strchrnul index rindex"},
    {"z:ss", "strspn strcspn"},
    {"s:E", "strerror"},
    {"E:Epz", "__xpg_strerror_r"},
    {"s:G", "strsignal"},
    {"s:i", "gai_strerror"},
    {"s:ws", "setlocale"},
    {"i:s", "atoi"},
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
    {"i:c", "isalpha isalnum isdigit isxdigit isspace isupper islower isprint ispunct"},
    // Formats
    {"i!:%.", "printf"},
    {"i!:i%.", "dprintf __printf_chk"},
    {"i!:ii%.", "__dprintf_chk"},
    {"i!:p%.", "fprintf sprintf asprintf"},
    {"i!:pi%.", "__fprintf_chk __asprintf_chk"},
    {"i!:pz%.", "snprintf"},
    {"i!:piz%.", "__sprintf_chk"},
    {"i!:pziz%.", "__snprintf_chk"},
    {"i!:%v", "vprintf"},
    {"i!:i%v", "vdprintf __vprintf_chk"},
    {"i!:p%v", "vfprintf vsprintf vasprintf"},
    {"i!:pi%v", "__vfprintf_chk __vasprintf_chk"},
    {"i!:pz%v", "vsnprintf"},
    {"i!:piz%v", "__vsprintf_chk"},
    {"i!:pziz%v", "__vsnprintf_chk"},
    {":%.", "warn warnx"},
    {":i%.", "syslog err errx"},
    {":ii%.", "__syslog_chk"},
    {":iE%.", "error"},
    {":i%v", "vsyslog"},
    {"i:s.", "scanf __isoc99_scanf __isoc23_scanf"},
    {"i:ps.", "fscanf __isoc99_fscanf __isoc23_fscanf"},
    {"i:ss.", "sscanf __isoc99_sscanf __isoc23_sscanf"},
    // Streams
    {"i!:c", "putchar"},
    {"i!:s", "puts system unlink remove rmdir chdir chroot unsetenv putenv mkstemp mkstemp64 shm_unlink"},
    {":s", "perror"},
    {"p!:ss", "fopen fopen64 popen"},
    {"p!:ssp", "freopen freopen64"},
    {"p!:is", "fdopen"},
    {"i!:p", "fclose pclose fflush fileno closedir dirfd pipe wait uname sigemptyset sigfillset sem_wait "
             "sem_trywait sem_post sem_destroy"},
    {"i:p", "feof ferror fgetc getc dlclose pthread_barrier_wait"},
    {"i!:sp", "fputs stat stat64 lstat lstat64 statfs statvfs execv execvp"},
    {"i!:cp", "fputc putc"},
    {"i:cp", "ungetc"},
    {"s:pip", "fgets"},
    {"s:pzip", "__fgets_chk"},
    {"l:ppp", "getline"},
    {"z:Jzzp", "fread fread_unlocked"},
    {"z:Jzzzp", "__fread_chk __fread_unlocked_chk"},
    {"z:jzzp", "fwrite fwrite_unlocked"},
    {"i!:plW", "fseek fseeko"},
    {"i!:pqW", "fseeko64"},
    {"l!:p", "ftell ftello"},
    {"i:ppnz", "setvbuf"},
    // Files and sockets
    {"i!:sOk", "open open64 shm_open"},
    {"i!:sO", "__open_2 __open64_2"},
    {"i!:asOk", "openat openat64"},
    {"i!:asO", "__openat_2 __openat64_2"},
    {"i!:sm", "creat creat64 mkdir chmod mkfifo"},
    {"i!:asm", "mkdirat"},
    {"i!:ast", "unlinkat"},
    {"i!:aspt", "fstatat fstatat64"},
    {"i!:astxp", "statx"},
    {"i!:ss", "rename link symlink"},
    {"i!:im", "fchmod"},
    {"i!:sii", "chown lchown"},
    {"m:m", "umask"},
    {"i!:sA", "access"},
    {"i!:asAx", "faccessat"},
    {"i!:i", "close dup fsync fdatasync fchdir"},
    {"i:i", "isatty abs"},
    {"s!:i", "ttyname"},
    {"i!:ii", "dup2 listen setpgid"},
    {"i!:iio", "dup3"},
    {"i!:po", "pipe2"},
    {"i!:iL", "flock"},
    {"l!:iBz", "read"},
    {"l!:iBzz", "__read_chk"},
    {"l!:iBzl", "pread"},
    {"l!:iBzq", "pread64"},
    {"l!:iBzlz", "__pread_chk"},
    {"l!:iBzqz", "__pread64_chk"},
    {"l!:ibz", "write"},
    {"l!:ibzl", "pwrite"},
    {"l!:ibzq", "pwrite64"},
    {"l!:ipi", "readv writev"},
    {"l!:ilW", "lseek"},
    {"q!:iqW", "lseek64"},
    {"i!:il", "ftruncate"},
    {"i!:iq", "ftruncate64"},
    {"i!:ip", "fstat fstat64 getrusage"},
    {"i!:Zp", "getrlimit setrlimit getrlimit64 setrlimit64"},
    {"i!:iK.", "fcntl fcntl64"},
    {"i!:ix.", "ioctl"},
    {"l!:sBz", "readlink"},
    {"l!:sBzz", "__readlink_chk"},
    {"s!:sp", "realpath"},
    {"s!:spz", "__realpath_chk"},
    {"s!:pz", "getcwd"},
    {"s!:pzz", "__getcwd_chk"},
    {"p!:s", "opendir"},
    {"p:s", "getpwnam getgrnam gethostbyname"},
    {"p:p", "readdir readdir64 localtime gmtime __tls_get_addr"},
    {"i!:DTi", "socket"},
    {"i!:DTip", "socketpair"},
    {"i!:ipu", "bind connect"},
    {"i!:ipp", "accept getsockname getpeername setitimer"},
    {"i!:ipph", "accept4"},
    {"i!:iU", "shutdown"},
    {"l!:ibzS", "send"},
    {"l!:ibzSpu", "sendto"},
    {"l!:iBzS", "recv"},
    {"l!:iBzSpp", "recvfrom"},
    {"l!:iBzzS", "__recv_chk"},
    {"l!:iBzzSpp", "__recvfrom_chk"},
    {"l!:ipS", "sendmsg recvmsg"},
    {"i!:iYipu", "setsockopt"},
    {"i!:iYipp", "getsockopt"},
    {"i:sspp", "getaddrinfo"},
    {"i!:ipppp", "select"},
    {"i!:pzi", "poll"},
    {"i!:e", "epoll_create1"},
    {"i!:iXip", "epoll_ctl"},
    {"i!:ipii", "epoll_wait"},
    // Processes, threads and time
    {"i!:", "fork pause setsid"},
    {"i:", "vfork getpid getppid gettid getchar rand sched_yield getpagesize"},
    {"u:", "getuid geteuid getgid getegid"},
    {"l:", "random clock"},
    {"p:", "pthread_self __errno_location localeconv __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc"},
    {"s:", "dlerror"},
    {":i", "exit _exit _Exit quick_exit"},
    {":u", "srand srandom"},
    {"u:u", "sleep alarm"},
    {"i!:u", "usleep setuid setgid"},
    {"i!:ssi", "setenv"},
    {"i!:spp", "execve"},
    {"i!:ss.", "execl execlp"},
    {"i!:ipN", "waitpid"},
    {"i:ips", "getopt"},
    {"i:ipspp", "getopt_long"},
    {"F#:GF", "signal"},
    {"i!:G", "raise"},
    {"i!:iG", "kill killpg"},
    {"i!:Gpp", "sigaction"},
    {"i!:pG", "sigaddset sigdelset"},
    {"i!:Hpp", "sigprocmask"},
    {"E:Hpp", "pthread_sigmask"},
    {"l:p", "time mktime"},
    {"q:p", "__time64 __mktime64"},
    {"i!:Cp", "clock_gettime clock_getres"},
    {"E:Cxpp", "clock_nanosleep"},
    {"i!:pp", "nanosleep gettimeofday sem_timedwait"},
    {"i:F", "atexit"},
    {"i:Fpp", "__cxa_atexit __cxa_thread_atexit_impl"},
    {":ppF", "__cxa_throw"},
    {":", "abort __stack_chk_fail"},
    {"i:Fp", "dl_iterate_phdr"},
    {"i!:pp", "sigaltstack swapcontext"},
    {"i!:p", "getcontext setcontext"},
    {":pFi.", "makecontext"},
    {"z:z", "getauxval"},
    {"l!:pzx", "getrandom"},
    {"i!:izp", "sched_getaffinity sched_setaffinity"},
    {":ssus", "__assert_fail"},
    {":pi", "longjmp _longjmp siglongjmp __longjmp_chk"},
    {"p:sR", "dlopen"},
    {"l:i", "sysconf"},
    {"l!:l.", "syscall"},
    {"E:ppFp", "pthread_create"},
    {"E:pF", "pthread_once pthread_key_create"},
    {"E:p", "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy "
            "pthread_cond_signal pthread_cond_broadcast pthread_cond_destroy pthread_rwlock_rdlock "
            "pthread_rwlock_wrlock pthread_rwlock_unlock pthread_attr_init pthread_attr_destroy "
            "pthread_detach pthread_cancel"},
    {"E:pp", "pthread_join pthread_mutex_init pthread_mutex_timedlock pthread_cond_init pthread_cond_wait"},
    {"E:pp", "pthread_getattr_np pthread_attr_getguardsize"},
    {"E:ppp", "pthread_cond_timedwait pthread_attr_getstack"},
    {"E:pz", "pthread_attr_setstacksize"},
    {"E:ps", "pthread_setname_np"},
    {"E:u", "pthread_key_delete"},
    {"E:up", "pthread_setspecific"},
    {"p:u", "pthread_getspecific"},
    {"E:pG", "pthread_kill"},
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
  case 'k':
  case 'm': return scalar_type(Type::octal, 4);
  case 'l': return scalar_type(Type::signed_integer, word_size);
  case 'z': return scalar_type(Type::unsigned_integer, word_size);
  case 'q': return scalar_type(Type::signed_integer, 8);
  case 'Q': return scalar_type(Type::unsigned_integer, 8);
  case 'c': return scalar_type(Type::character, 1);
  case '%':
  case 's': return scalar_type(Type::c_string, word_size);
  case 'F': return scalar_type(Type::function_pointer, word_size);
  case 'd': return scalar_type(Type::real, 8);
  case 'f': return scalar_type(Type::real, 4);
  default: return scalar_type(Type::pointer, word_size);
  }
}

struct Letters {
  std::string_view result; ///< With its mark, if it has one.
  std::string_view parameters;
};

std::optional<Letters> letters_of(std::string_view symbol) {
  static const auto letters_by_symbol = [] {
    std::unordered_map<std::string_view, std::string_view> all;
    for (const auto& [letters, symbols] : table)
      for (const std::string_view each : split(symbols, ' ')) all.emplace(each, letters);
    return all;
  }();
  auto found = letters_by_symbol.find(symbol);
  if (found == letters_by_symbol.end()) found = letters_by_symbol.find(binary::without_time64(symbol));
  if (found == letters_by_symbol.end()) return std::nullopt;
  const size_t colon = found->second.find(':');
  return Letters{found->second.substr(0, colon), found->second.substr(colon + 1)};
}

} // namespace

std::optional<Signature> library_signature(std::string_view symbol, binary::Machine machine) {
  const auto letters = letters_of(symbol);
  if (!letters) return std::nullopt;
  Signature signature;
  if (!letters->result.empty()) signature.result = &type_for(letters->result.front(), machine);
  signature.is_variadic = letters->parameters.ends_with('.');
  for (const char letter : letters->parameters)
    if (letter != '.') signature.parameters.push_back({&type_for(letter, machine)});
  return signature;
}

void relate_library_values(std::string_view symbol, bool has_errno, CallValues& call) {
  const auto letters = letters_of(symbol);
  if (!letters) return;
  const std::vector<Value> plain = call.arguments;
  std::optional<Value> bytes_read;
  for (size_t i = 0; i < plain.size(); i++) {
    switch (letters->parameters[i]) {
    case 'b': call.arguments[i] = buffer(plain[i], plain[i + 1]); break;
    case 'j':
      call.arguments[i] = buffer(plain[i], plain[i + 2], CountedString::item_size, plain[i + 1]);
      break;
    case 'k': call.arguments[i] = mode_for_open(plain[i - 1], plain[i]); break;
    case 'B': bytes_read = filled_buffer(call, plain[i], CountedString::capacity, plain[i + 1]); break;
    case 'J': bytes_read = filled_buffer(call, plain[i], CountedString::item_size, plain.end()[-3]); break;
    case '%':
      call.ends_in_format = true;
      call.is_variadic = false;
      break;
    case 'v':
      call.format_list = plain[i];
      call.arguments.pop_back();
      break;
    default: break;
    }
  }
  std::optional<uint64_t> failure;
  if (letters->result.size() > 1)
    failure = letters->result == "p!" || letters->result == "s!" ? 0 : UINT64_MAX;
  if (call.result && (failure || bytes_read))
    call.result = outcome(*call.result, failure, has_errno, bytes_read);
}

} // namespace tracer::values
