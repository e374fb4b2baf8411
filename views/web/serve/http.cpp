#include "views/web/serve/http.h"

#include "utils/error.h"
#include "utils/text.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>

namespace tracer::views::web {
namespace {

constexpr int http_forbidden = 403;
constexpr const char* plain_text = "text/plain; charset=utf-8";

/// `/` and 128 random bits.
std::string random_path() {
  std::array<uint8_t, 16> bytes = {};
  if (read_fully(open_file("/dev/urandom", O_RDONLY).get(), bytes, "/dev/urandom") != bytes.size())
    fail("--serve: cannot make a secret, since /dev/urandom has ended");
  std::string path = "/";
  for (const uint8_t byte : bytes) path += fmt::format("{:02x}", byte);
  return path;
}

/// Takes as long wherever they differ.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference |= static_cast<uint8_t>(text[i] ^ secret[i]);
  return difference == 0;
}

/// A site can make its own name lead here, but its requests then bear that name. ssh may change the port.
bool names_loopback(std::string_view host) {
  const std::string name = lowercase(host.substr(0, host.ends_with(']') ? host.size() : host.rfind(':')));
  return name == "127.0.0.1" || name == "localhost" || name == "[::1]";
}

std::map<std::string, std::string> parse_fields(const char* query) {
  std::map<std::string, std::string> fields;
  evkeyvalq parsed = {};
  if (!query || evhttp_parse_query_str(query, &parsed) != 0) return fields;
  for (const evkeyval* field = parsed.tqh_first; field; field = field->next.tqe_next)
    fields[field->key] = field->value;
  evhttp_clear_headers(&parsed);
  return fields;
}

void reply(evhttp_request* request, int status, const Response& response) {
  evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", response.type);
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evhttp_add_header(headers, "Content-Security-Policy", "frame-ancestors 'none'");
  evhttp_add_header(headers, "Cross-Origin-Resource-Policy", "same-origin");
  evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(), response.body.size());
  evhttp_send_reply(request, status, nullptr, nullptr);
}

} // namespace

const std::string& Request::field(const std::string& name) const {
  const auto found = fields.find(name);
  if (found == fields.end()) fail("the request lacks '{}'", name);
  return found->second;
}

HttpServer::HttpServer(uint16_t port)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), secret_(random_path() + "/"),
      ticket_(random_path()) {
  sockaddr_in place = {};
  place.sin_family = AF_INET;
  place.sin_port = htons(port);
  place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* address = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  if (!socket_ || evutil_make_listen_socket_reuseable(socket_.get()) != 0 ||
      bind(socket_.get(), address, size) != 0 || listen(socket_.get(), SOMAXCONN) != 0 ||
      getsockname(socket_.get(), address, &size) != 0)
    fail("--serve: cannot listen on 127.0.0.1:{}: {}; choose another port with --port, or leave out --serve",
         port, errno_text(errno));
  port_ = ntohs(place.sin_port);
}

std::string HttpServer::address() const { return fmt::format("http://127.0.0.1:{}{}", port_, secret_); }

std::string HttpServer::ticket_address() const {
  return fmt::format("http://127.0.0.1:{}{}", port_, ticket_);
}

void HttpServer::run(const Handler& handler) {
  constexpr int most_header_bytes = 64 << 10;
  constexpr int patience_s = 60;
  handler_ = handler;
  std::signal(SIGPIPE, SIG_IGN);
  const std::unique_ptr<event_base, void (*)(event_base*)> loop(event_base_new(), event_base_free);
  const std::unique_ptr<evhttp, void (*)(evhttp*)> http(loop ? evhttp_new(loop.get()) : nullptr, evhttp_free);
  if (http && evhttp_accept_socket(http.get(), socket_.release()) == 0) {
    evhttp_set_allowed_methods(http.get(), EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http.get(), most_header_bytes);
    evhttp_set_max_body_size(http.get(), 0);
    evhttp_set_timeout(http.get(), patience_s);
    const auto take = [](evhttp_request* request, void* self) {
      static_cast<HttpServer*>(self)->answer(request);
    };
    evhttp_set_gencb(http.get(), take, this);
    event_base_dispatch(loop.get());
  }
  fail("--serve: cannot wait for requests: {}", errno_text(errno));
}

void HttpServer::answer(evhttp_request* request) {
  const char* host = evhttp_find_header(evhttp_request_get_input_headers(request), "Host");
  if (!host || !names_loopback(host))
    return reply(request, http_forbidden,
                 {plain_text, "This server answers only as 127.0.0.1 or localhost.\n"});
  const evhttp_uri* uri = evhttp_request_get_evhttp_uri(request);
  const std::string_view path = evhttp_uri_get_path(uri) ? evhttp_uri_get_path(uri) : "";
  if (starts_with_secret(path, ticket_) && !std::exchange(is_ticket_used_, true)) {
    evhttp_add_header(evhttp_request_get_output_headers(request), "Location", secret_.c_str());
    return reply(request, HTTP_MOVETEMP, {plain_text, ""});
  }
  if (!starts_with_secret(path, secret_))
    return reply(request, http_forbidden,
                 {plain_text, "Open the address that `tracer view --serve` printed.\n"});
  try {
    const auto response =
        handler_({std::string(path.substr(secret_.size())), parse_fields(evhttp_uri_get_query(uri))});
    if (response) return reply(request, HTTP_OK, *response);
    reply(request, HTTP_NOTFOUND, {plain_text, "There is no such page.\n"});
  } catch (const std::exception& error) {
    reply(request, HTTP_BADREQUEST, {plain_text, error.what()});
  }
}

} // namespace tracer::views::web
