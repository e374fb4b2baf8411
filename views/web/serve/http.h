// An HTTP server for one user's browser. It listens on the loopback alone, and answers only beneath a secret.
#pragma once

#include "utils/file.h"

#include <functional>
#include <map>

struct evhttp_request;

namespace tracer::views::web {

struct Request {
  std::string path; ///< After the secret and its slash.
  std::map<std::string, std::string> fields;

  /// Fails if it is missing.
  const std::string& field(const std::string& name) const;
};

struct Response {
  const char* type;
  std::string body;
};

class HttpServer {
public:
  /// Returns nothing for an unknown path. The browser gets the text of what it throws.
  using Handler = std::function<std::optional<Response>(const Request&)>;

  /// With zero, the system chooses the port.
  explicit HttpServer(uint16_t port);

  std::string address() const;
  /// Leads to that address, once. It is for a browser's command line, which other users can read.
  std::string ticket_address() const;

  [[noreturn]] void run(const Handler& handler);

private:
  void answer(evhttp_request* request);

  Fd socket_;
  uint16_t port_ = 0;
  std::string secret_;
  std::string ticket_;
  bool is_ticket_used_ = false;
  Handler handler_;
};

} // namespace tracer::views::web
