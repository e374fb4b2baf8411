// Each thread is in the middle of one blocking write. It takes orders as recording/obedient.c does: `sip` lets
// each write get a little further, and `end` ends each in its own way, and checks the results.
#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <initializer_list>

#define CHECK(condition)                                                                                     \
  if (!(condition)) dprintf(1, "line_%d\n", __LINE__), _exit(1)

enum Kind { plain, in_pieces, sent, signalled, cancelled, broken, kind_count };
enum { total = 8 << 20, sip = 1 << 18 };

static unsigned numbers[total / sizeof(unsigned)];
static char* const bytes = reinterpret_cast<char*>(numbers);

static struct Stream {
  int ends[2];
  pthread_t writer;
  long taken, result;
  std::atomic<bool> is_left;
} streams[kind_count];

void* write_once(void* data) {
  Stream& stream = *static_cast<Stream*>(data);
  struct Leaving {
    std::atomic<bool>& is_left;
    ~Leaving() { is_left = true; }
  } leaving{stream.is_left};
  const iovec pieces[] = {
      {bytes, 5}, {bytes + 5, sip + sip / 2}, {}, {bytes + 5 + sip + sip / 2, total - 5 - sip - sip / 2}};
  const long result = &stream == streams + in_pieces ? writev(stream.ends[1], pieces, 4)
                      : &stream == streams + sent    ? send(stream.ends[1], bytes, total, 0)
                                                     : write(stream.ends[1], bytes, total);
  stream.result = result < 0 ? -errno : result;
  close(stream.ends[1]);
  return nullptr;
}

static void take(Stream& stream, long goal) {
  char piece[4096];
  for (long count; stream.taken < goal && (count = read(stream.ends[0], piece, sizeof piece)) > 0;) {
    CHECK(stream.taken + count <= total && memcmp(piece, bytes + stream.taken, count) == 0);
    stream.taken += count;
  }
}

static void end() {
  for (; !streams[signalled].is_left; usleep(1000)) pthread_kill(streams[signalled].writer, SIGUSR1);
  pthread_cancel(streams[cancelled].writer);
  close(streams[broken].ends[0]);
  for (Kind kind : {plain, in_pieces, sent}) take(streams[kind], total + 1);
  for (Stream& stream : streams) {
    CHECK(pthread_join(stream.writer, nullptr) == 0 && stream.is_left);
  }
  for (Kind kind : {plain, in_pieces, sent}) {
    CHECK(streams[kind].result == total && streams[kind].taken == total);
  }
  take(streams[signalled], total);
  CHECK(streams[signalled].result == streams[signalled].taken && streams[signalled].taken < total);
  CHECK(streams[broken].result == -EPIPE ||
        (streams[broken].result > 0 && streams[broken].result % 4096 == 0));
}

int main() {
  for (unsigned& number : numbers) number = &number - numbers;
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  sigaction(SIGUSR1, &action, nullptr);
  signal(SIGPIPE, SIG_IGN);
  for (Stream& stream : streams) {
    CHECK((&stream == streams + sent ? socketpair(AF_UNIX, SOCK_STREAM, 0, stream.ends)
                                     : pipe(stream.ends)) == 0);
    pthread_create(&stream.writer, nullptr, write_once, &stream);
    take(stream, 1);
  }
  for (char line[64]; fgets(line, sizeof line, stdin); dprintf(1, "%d\n", getpid())) {
    if (*line == 'e') end();
    for (Stream& stream : streams)
      if (*line == 's' && &stream < streams + broken) take(stream, stream.taken + sip);
  }
}
