// Unix datagram sockets with abstract names, which leave no file behind. None of this waits.
#pragma once

#include "utils/file.h"

#include <sys/socket.h>
#include <sys/un.h>

namespace tracer::recorder {

struct Datagram {
  std::string text;
  sockaddr_un sender{};
  socklen_t sender_size = 0;
  ucred credentials{0, ~uid_t{0}, 0}; ///< From the kernel, as our own namespaces have them.
};

// These give an empty `Fd` if they fail.
Fd listen_for_datagrams(const std::string& name);
Fd connect_for_datagrams(const std::string& name);

std::optional<Datagram> receive_datagram(const Fd& socket);
/// Also passes `file`, unless that is empty.
void reply_to(const Fd& socket, const Datagram& request, std::string_view text, const Fd& file = {});

} // namespace tracer::recorder
