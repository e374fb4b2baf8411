// Run it as steady ROUNDS SEED ENDINGS TRACER OPTION...
//
// Threads that check their own results, while a child of this process attaches a recorder to it again and
// again, and ends that at a random moment. ENDINGS has a letter for each way to do so: see `end_recorder`.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <pthread.h>

#define CHECK(condition)                                                                                     \
  if (!(condition)) fail(#condition, __LINE__)
#define APART __attribute__((noinline))

enum { most_workers = 16 };

struct Shared {
  std::atomic<unsigned> turns[most_workers];
  std::atomic<int> workers;
  std::atomic<int> wants_measure;
  /// The kernel has given the failure before a guardian that is killed can take it back.
  std::atomic<int> allows_interruptions;
  /// Until then, a write is cut short if a child of vfork keeps the first stop waiting for a second.
  std::atomic<int> has_runtime;
  unsigned long code_sum;
  long mapped_pages;
};

static Shared* shared;
static pid_t program;

[[noreturn]] static void fail(const char* what, int line) {
  dprintf(1, "line %d: %s fails, with errno %d\n", line, what, errno);
  kill(program, SIGKILL);
  _exit(1);
}

static double now() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

static bool is_excused() { return errno == EINTR && shared->allows_interruptions; }

// The work.

APART unsigned mix(unsigned value, unsigned more) { return (value ^ more) * 2654435761U + (value >> 7); }
APART double blend(double value, unsigned more) { return value * 0.5 + more % 1000; }

APART unsigned long compute() {
  unsigned a = 1;
  unsigned b = 2;
  double sum = 0;
  for (unsigned i = 0; i < 2000; i++) {
    a = mix(a, b + i);
    b += a < b ? a : i;
    sum = blend(sum, b);
  }
  return a + b + static_cast<unsigned long>(sum * 1024);
}

static unsigned long expected;

void spin() { CHECK(compute() == expected); }

void wait_for_nothing() {
  static const int events = epoll_create1(EPOLL_CLOEXEC);
  epoll_event event = {};
  const double start = now();
  CHECK((epoll_wait(events, &event, 1, 3) == 0 && now() - start >= 0.003) || is_excused());
}

void wait_for_no_message() {
  static int ends[2];
  const timeval patience{0, 4000};
  if (!ends[0]) {
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
  }
  char byte = 0;
  CHECK(recv(ends[0], &byte, 1, 0) == -1 && (errno == EAGAIN || is_excused()));
  const double start = now();
  CHECK(usleep(2000) == 0 && now() - start >= 0.002);
}

/// The pipe takes a quarter at a time.
static int slow_pipe[2];
static char message[1 << 18];

void write_much() {
  const bool must_be_whole = shared->has_runtime;
  for (size_t done = 0; done < sizeof message;) {
    const ssize_t count = write(slow_pipe[1], message + done, sizeof message - done);
    CHECK(count == sizeof message || (count > 0 && (!must_be_whole || shared->allows_interruptions)));
    done += count;
  }
}

void read_slowly() {
  static char piece[sizeof message / 4];
  static size_t place;
  const ssize_t count = read(slow_pipe[0], piece, std::min(sizeof piece, sizeof message - place));
  CHECK(count > 0 && memcmp(piece, message + place, count) == 0);
  place = (place + count) % sizeof message;
  usleep(2000);
}

static std::atomic<unsigned> handled;
void handle(int /*signal*/) { handled += mix(0, 0) + 1; }

/// The first worker takes them, in the middle of its sums.
void send_signal() {
  const unsigned before = handled;
  CHECK(sigqueue(getpid(), SIGRTMIN, {}) == 0);
  while (handled == before) usleep(500);
  CHECK(handled == before + 1);
}

struct Counted {
  int& count;
  ~Counted() { count++; }
};

APART void throw_from(int depth, int& cleanups) {
  const Counted counted{cleanups};
  if (depth == 3) usleep(1000); // So that these calls are open when the recording begins or ends.
  if (depth == 0) throw 7;
  throw_from(depth - 1, cleanups);
}

void throw_and_catch() {
  int cleanups = 0;
  try {
    throw_from(6, cleanups);
  } catch (int thrown) {
    CHECK(thrown == 7 && cleanups == 7);
  }
}

void start_children() {
  pid_t child = fork();
  if (child == 0) _exit(compute() == expected ? 3 : 1);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 3 << 8);
  char name[] = "true";
  char* words[] = {name, nullptr};
  CHECK(posix_spawnp(&child, name, nullptr, nullptr, words, environ) == 0);
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  usleep(5000);
}

void start_thread() {
  pthread_t thread = {};
  const auto run = [](void*) -> void* { return spin(), nullptr; };
  CHECK(pthread_create(&thread, nullptr, run, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
  usleep(2000);
}

void hold_locks() {
  // The callback runs under the loader's lock.
  dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return usleep(1000) + 1; }, nullptr);
  for (size_t size = 1; size < 100000; size *= 2) {
    void* volatile memory = malloc(size);
    free(memory);
  }
#ifndef STATIC
  void* library = dlopen("libresolv.so.2", RTLD_NOW);
  CHECK(library && dlclose(library) == 0);
#endif
  usleep(1000);
}

void* keep_doing(void* work) {
  std::atomic<unsigned>& turns = shared->turns[shared->workers++];
  sigset_t signals = {};
  sigaddset(&signals, SIGRTMIN);
  if (work == reinterpret_cast<void*>(spin)) pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  for (;; turns++) reinterpret_cast<void (*)()>(work)();
}

static int add_code(dl_phdr_info* module, size_t /*size*/, void* /*unused*/) {
  if (strstr(module->dlpi_name, "resolv") || strstr(module->dlpi_name, "tracer")) return 0;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const auto& segment = module->dlpi_phdr[i];
    const auto* code = reinterpret_cast<const unsigned char*>(module->dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; segment.p_type == PT_LOAD && segment.p_flags & PF_X && at < segment.p_memsz; at++)
      shared->code_sum = shared->code_sum * 31 + code[at];
  }
  return 0;
}

// The child.

/// Every worker gets on with its work.
static void await_progress() {
  for (int i = 0; i < shared->workers; i++) {
    const unsigned before = shared->turns[i];
    for (const double start = now(); shared->turns[i] - before < 2; usleep(500)) CHECK(now() - start < 60);
  }
}

static void measure() {
  for (shared->wants_measure = 1; shared->wants_measure;) usleep(1000);
}

static pid_t guardian_of(pid_t recorder) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/children", recorder, recorder);
  FILE* children = fopen(path, "r");
  pid_t guardian = 0;
  for (pid_t child = 0; children && fscanf(children, "%d", &child) == 1;)
    if (getsid(child) == child) guardian = child;
  if (children) fclose(children);
  return guardian;
}

static void end_recorder(pid_t recorder, char ending) {
  const pid_t guardian = guardian_of(recorder);
  if (ending == 'S' || ending == 's') { // Stopped, with its guardian or without.
    if (ending == 'S' && guardian) kill(guardian, SIGSTOP);
    kill(recorder, SIGSTOP);
    await_progress();
    kill(recorder, SIGCONT);
  }
  if (ending == 'K' && guardian) { // Killed, with its guardian.
    shared->allows_interruptions = 1;
    kill(guardian, SIGKILL);
  }
  kill(recorder, ending == 'k' || ending == 'K' ? SIGKILL : ending == 't' ? SIGTERM : SIGINT);
}

/// Ends it after `delay` seconds, or else a moment after it has attached. Returns how long that took.
static double record(char** command, double delay, char ending) {
  int messages[2];
  CHECK(pipe2(messages, O_CLOEXEC) == 0);
  const double start = now();
  const pid_t recorder = fork();
  if (recorder == 0) {
    dup2(messages[1], 2);
    execv(command[0], command);
    _exit(127);
  }
  close(messages[1]);
  static char text[65536];
  size_t size = 0;
  text[0] = 0;
  const auto read_more = [&] {
    const ssize_t count = read(messages[0], text + size, sizeof text - 1 - size);
    size += count > 0 ? count : 0;
    text[size] = 0;
    return count > 0;
  };
  while (delay < 0 && !strstr(text, "attached to process") && read_more()) continue;
  const double taken = now() - start;
  delay < 0 ? await_progress() : static_cast<void>(usleep(static_cast<useconds_t>(delay * 1e6)));
  end_recorder(recorder, ending);
  while (read_more()) continue;
  close(messages[0]);
  int status = 0;
  CHECK(waitpid(recorder, &status, 0) == recorder);
  const bool was_too_early =
      delay >= 0 && WIFSIGNALED(status) && WTERMSIG(status) != SIGSEGV && WTERMSIG(status) != SIGABRT;
  if (status != 0 && !was_too_early) dprintf(1, "%s", text);
  CHECK(status == 0 || was_too_early);
  return taken;
}

static void drive(int rounds, const char* endings, char** command) {
  await_progress();
  measure();
  const unsigned long code_sum = shared->code_sum;
  record(command, -1, 'i');
  const double time_to_attach = record(command, -1, 'i');
  shared->has_runtime = 1;
  measure();
  const long mapped_pages = shared->mapped_pages;
  for (int round = 0; round < rounds; round++) {
    record(command, drand48() * 1.5 * time_to_attach, endings[lrand48() % strlen(endings)]);
    await_progress();
  }
  record(command, -1, 'i');
  measure();
  dprintf(1, "code is %s; grown by %ld pages\n", shared->code_sum == code_sum ? "the same" : "changed",
          shared->mapped_pages - mapped_pages);
}

/// Of code that is in no file.
static long count_pages() {
  FILE* maps = fopen("/proc/self/maps", "r");
  long pages = 0;
  char line[512];
  while (fgets(line, sizeof line, maps)) {
    char* rest = nullptr;
    const unsigned long begin = strtoul(line, &rest, 16);
    const unsigned long end = strtoul(rest + 1, &rest, 16);
    if (rest[3] == 'x' && !strchr(rest, '/')) pages += static_cast<long>((end - begin) / 4096);
    if (strstr(rest, "memfd:")) pages += 1; // One that was never unmapped would show.
  }
  fclose(maps);
  return pages;
}

int main(int count, char** words) {
  program = getpid();
  CHECK(count > 4 && count < 24);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  shared = static_cast<Shared*>(
      mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  void (*const works[])() = {
#ifdef __x86_64__ // An emulated board has no time to spare.
      write_much,     read_slowly,
#endif
      spin,           wait_for_nothing, wait_for_no_message, send_signal, throw_and_catch,
      start_children, start_thread,     hold_locks};
  const pid_t driver = fork();
  if (driver == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char record[] = "record";
    char option[32];
    snprintf(option, sizeof option, "--pid=%d", program);
    char* command[32] = {words[4], record, option};
    memcpy(command + 3, words + 5, (count - 5) * sizeof *words);
    srand48(strtol(words[2], nullptr, 10));
    while (shared->workers < static_cast<int>(sizeof works / sizeof *works)) usleep(1000);
    drive(static_cast<int>(strtol(words[1], nullptr, 10)), words[3], command);
    _exit(0);
  }

  expected = compute();
  for (size_t at = 0; at < sizeof message; at++) message[at] = static_cast<char>(at % 251);
  CHECK(pipe2(slow_pipe, O_CLOEXEC) == 0);
  signal(SIGRTMIN, handle);
  sigset_t signals = {};
  sigaddset(&signals, SIGRTMIN);
  sigaddset(&signals, SIGPROF); // From -pg.
  sigaddset(&signals, SIGCHLD); // While posix_spawn blocks it, it would interrupt another thread.
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  for (void (*work)() : works) {
    pthread_t thread = {};
    CHECK(pthread_create(&thread, nullptr, keep_doing, reinterpret_cast<void*>(work)) == 0);
  }
  int status = 0;
  for (; waitpid(driver, &status, WNOHANG) != driver; usleep(5000)) {
    if (!shared->wants_measure) continue;
    shared->code_sum = 0;
    dl_iterate_phdr(add_code, nullptr);
    shared->mapped_pages = count_pages();
    shared->wants_measure = 0;
  }
  _exit(status != 0);
}
