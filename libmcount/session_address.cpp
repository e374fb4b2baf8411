#include "libmcount/session_address.h"

#include "libmcount/patience.h"
#include "libmcount/session.h"
#include "libmcount/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

namespace tracer::runtime {
namespace {

uint64_t number_in(const char* text) {
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; text++) number = number * 10 + (*text - '0');
  return number;
}

/// Terminates the field at `text`, and returns the next.
char* end_field(char* text) {
  while (*text && *text != ':') text++;
  if (*text) *text++ = 0;
  return text;
}

bool connect_to(long socket, const char* name, bool drops) {
  struct {
    sa_family_t family = AF_UNIX;
    char abstract = 0;
    char name[abi::max_address_size];
  } address;
  const uintptr_t size = address_of(copy_text(address.name, name)) - address_of(&address);
  constexpr int receive_timeout = 20; // SO_RCVTIMEO with two longs, whatever time_t is.
  const long limit[2] = {!drops, drops ? Patience::step / 1000 : 0};
  const auto connect = [&] { return syscall(SYS_connect, socket, &address, size) == 0; };
  // Binding to no name gets one from the kernel, for the reply.
  return syscall(SYS_bind, socket, &address, sizeof address.family) == 0 &&
         syscall(SYS_setsockopt, socket, SOL_SOCKET, receive_timeout, limit, sizeof limit) == 0 &&
         (connect() || (ask_for_socket() && connect()));
}

/// While it would wait for ever, it keeps asking: only sending shows that the recorder has gone.
long exchange(long socket, const abi::SocketRequest& request, abi::TaskIds& ids, bool drops) {
  struct {
    size_t size;
    int level;
    int type;
    int descriptor;
  } control = {}; // A cmsghdr and its data.
  iovec reply{&ids, sizeof ids};
  msghdr message = {};
  message.msg_iov = &reply;
  message.msg_iovlen = 1;
  message.msg_control = &control;
  message.msg_controllen = sizeof control;
  long result = -EAGAIN;
  long sent = -EAGAIN;
  for (Patience patience; (result == -EAGAIN || result == -EINTR) && (!drops || patience.lasts());) {
    if (!drops || load(has_endless_patience) || failed(sent))
      sent = syscall(SYS_sendto, socket, &request, sizeof request, MSG_NOSIGNAL | (drops ? MSG_DONTWAIT : 0));
    if (session) ring_doorbell();
    result =
        failed(sent) && sent != -EAGAIN ? sent : syscall(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
  }
  return control.type == SCM_RIGHTS ? control.descriptor : -1;
}

} // namespace

bool SessionAddress::parse(const char* text) {
  if (length_of(text) >= sizeof fields_) return false;
  copy_text(fields_, text);
  char* place = end_field(fields_);
  char* secret = end_field(place);
  place_ = place;
  key_ = number_in(end_field(secret));
  secret_ = number_in(secret);
  while (*secret >= '0' && *secret <= '9') secret++;
  drops_ = is_same_text(secret, abi::drop_mark);
  return secret_ != 0;
}

long SessionAddress::segment_id() const { return static_cast<long>(number_in(place_)); }

long SessionAddress::open_by_path() const {
  // The pid may be another process's by now, or here, and merely to open some files has effects.
  char target[abi::max_address_size] = {};
  syscall(SYS_readlinkat, AT_FDCWD, place_, target, sizeof target - 1);
  const char* name = after_prefix(target, "/memfd:");
  if (!name || !after_prefix(name, fields_)) return -1;
  const long file = syscall(SYS_openat, AT_FDCWD, place_, O_RDWR | O_CLOEXEC | O_LARGEFILE);
  return failed(file) ? -1 : file;
}

long SessionAddress::open_by_socket(abi::TaskIds& ids) const {
  const long socket = key_ ? syscall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
  if (failed(socket)) return -1;
  const long file =
      connect_to(socket, fields_, drops_) ? exchange(socket, {key_, current_tid()}, ids, drops_) : -1;
  syscall(SYS_close, socket);
  return file;
}

} // namespace tracer::runtime
