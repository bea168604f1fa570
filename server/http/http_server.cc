#include "server/http/http_server.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "server/common/log.h"
#include "server/common/refusal.h"

namespace paddock::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using RequestParser = http::request_parser<http::buffer_body>;

constexpr std::size_t kHttpThreads = 16;
constexpr std::size_t kMaxHttpConnections = 512;
// Browsers bring the cookies of every other program on the host.
constexpr std::uint32_t kMaxHeadBytes = 64 << 10;
constexpr std::size_t kPieceBytes = std::size_t{64} << 10;
constexpr auto kLingerTime = std::chrono::seconds(5);
constexpr auto kPauseWhenOutOfFiles = std::chrono::milliseconds(100);

HttpRequest to_request(const RequestParser& parser) {
  const auto& head = parser.get();
  const std::string_view target = head.target();
  const std::size_t mark = std::min(target.find('?'), target.size());
  HttpRequest request{
      .method = head.method() == http::verb::head ? "GET" : std::string(head.method_string()),
      .path = std::string(target.substr(0, mark)),
      .query = std::string(target.substr(std::min(mark + 1, target.size())))};
  for (const auto& field : head) {
    std::string& value = request.headers[lower_case(field.name_string())];
    value.append(value.empty() ? "" : ", ").append(std::string_view(field.value()));
  }
  if (const auto length = parser.content_length()) request.body_bytes = *length;
  return request;
}

std::string head_of(const HttpResponse& response, bool keep_alive) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", response.status, reason,
                                 keep_alive ? "keep-alive" : "close");
  if (http::int_to_status(response.status) != http::status::not_modified) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size() + response.streamed_bytes);
  }
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

std::shared_ptr<asio::ssl::context> tls_context(const TlsIdentity& identity) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->use_certificate_chain(asio::buffer(identity.chain()));
  context->use_private_key(asio::buffer(identity.key()), asio::ssl::context::pem);
  return context;
}

// The context for a certificate that may be renewed. One thread at a time calls it.
class TlsContexts {
 public:
  explicit TlsContexts(std::shared_ptr<Certificate> certificate)
      : certificate_(std::move(certificate)),
        identity_(certificate_ ? certificate_->current() : nullptr),
        context_(identity_ ? tls_context(*identity_) : nullptr) {}

  // Null without TLS.
  std::shared_ptr<asio::ssl::context> latest() {
    if (!certificate_) return nullptr;
    const std::shared_ptr<const TlsIdentity> identity = certificate_->refresh();
    try {
      if (std::exchange(identity_, identity) != identity) context_ = tls_context(*identity);
    } catch (const boost::system::system_error& error) {
      log::warning("HTTP kept the old certificate: {}", error.what());
    }
    return context_;
  }

 private:
  std::shared_ptr<Certificate> certificate_;
  std::shared_ptr<const TlsIdentity> identity_;
  std::shared_ptr<asio::ssl::context> context_;
};

}  // namespace

// Runs on a strand of its own. Whatever goes wrong with the socket is thrown, and ends it.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(tcp::socket socket, std::shared_ptr<asio::ssl::context> tls,
                 const HttpHandler& handler, Duration time_limit)
      : tcp_(std::move(socket)),
        tls_context_(std::move(tls)),
        handler_(handler),
        time_limit_(time_limit) {
    if (tls_context_) tls_.emplace(tcp_, *tls_context_);
  }

  void start() {
    asio::co_spawn(tcp_.get_executor(), run(),
                   [self = shared_from_this()](const std::exception_ptr&) {});
  }

  // Any thread may call these two. Of all connections, that with the lowest priority is evicted.
  std::pair<bool, Time> priority() const { return {mid_request_, last_progress_}; }
  void evict() {
    asio::post(tcp_.get_executor(), [self = shared_from_this()] { self->tcp_.close(); });
  }

 private:
  awaitable<void> run() {
    tcp_.socket().set_option(tcp::no_delay(true));
    renew_deadline();
    if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, use_awaitable);
    for (bool more = true; more;) more = co_await serve_request();
    co_await linger();
  }

  // Returns whether another may follow.
  awaitable<bool> serve_request() {
    RequestParser parser;
    parser.header_limit(kMaxHeadBytes);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());  // Each route has its own.
    HttpResponse response;
    try {
      renew_deadline();
      while (!parser.is_header_done()) co_await feed(parser);
      mid_request_ = true;
      const HttpExchange exchange = handler_.begin(to_request(parser));
      if (exchange.take) co_await receive_body(parser, exchange);
      response = exchange.respond();
    } catch (const boost::system::system_error&) {
      throw;
    } catch (const std::exception& error) {
      response = handler_.refuse(error);
    }
    const bool keep_alive = parser.is_done() && parser.keep_alive();
    co_await send(response, keep_alive, parser.get().method() != http::verb::head);
    mid_request_ = false;
    co_return keep_alive;
  }

  awaitable<void> receive_body(RequestParser& parser, const HttpExchange& exchange) {
    if (beast::iequals(parser.get()[http::field::expect], "100-continue")) {
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    std::string piece(kPieceBytes, '\0');
    auto& room = parser.get().body();
    while (!parser.is_done()) {
      room.data = piece.data();
      room.size = piece.size();
      renew_deadline();
      co_await feed(parser);
      exchange.take(std::string_view(piece).substr(0, piece.size() - room.size));
    }
  }

  awaitable<void> send(const HttpResponse& response, bool keep_alive, bool with_body) {
    std::string piece = head_of(response, keep_alive);
    if (with_body) piece += response.body;
    co_await write(piece);
    for (auto left = response.streamed_bytes; with_body && left > 0; left -= piece.size()) {
      piece = response.next_piece();
      ensure(!piece.empty() && piece.size() <= left, "a body is not of the size that was promised");
      co_await write(piece);
    }
  }

  // To close with a body unread would reset the connection, and the client would lose the refusal.
  awaitable<void> linger() {
    tcp_.expires_after(kLingerTime);
    tcp_.socket().shutdown(tcp::socket::shutdown_send);
    for (buffer_.clear();;)
      co_await tcp_.async_read_some(buffer_.prepare(kPieceBytes), use_awaitable);
  }

  // Advances the parser by one step, and reads as much as that takes.
  awaitable<void> feed(RequestParser& parser) {
    for (;;) {
      beast::error_code error = http::error::need_more;
      if (buffer_.size() > 0) buffer_.consume(parser.put(buffer_.data(), error));
      if (!error || error == http::error::need_buffer) co_return;
      if (error != http::error::need_more || buffer_.size() > kMaxHeadBytes) {
        throw Refusal(Refusal::Reason::Invalid,
                      fmt::format("the request is not valid HTTP: {}", error.message()));
      }
      const asio::mutable_buffer room = buffer_.prepare(kPieceBytes);
      if (tls_) {
        buffer_.commit(co_await tls_->async_read_some(room, use_awaitable));
      } else {
        buffer_.commit(co_await tcp_.async_read_some(room, use_awaitable));
      }
    }
  }

  awaitable<void> write(std::string_view bytes) {
    for (asio::const_buffer rest = asio::buffer(bytes); rest.size() > 0;) {
      renew_deadline();
      if (tls_) {
        rest += co_await tls_->async_write_some(rest, use_awaitable);
      } else {
        rest += co_await tcp_.async_write_some(rest, use_awaitable);
      }
    }
  }

  void renew_deadline() {
    last_progress_ = std::chrono::steady_clock::now();
    tcp_.expires_after(time_limit_);
  }

  beast::tcp_stream tcp_;
  std::shared_ptr<asio::ssl::context> tls_context_;
  std::optional<asio::ssl::stream<beast::tcp_stream&>> tls_;
  beast::flat_buffer buffer_;
  const HttpHandler& handler_;
  Duration time_limit_;
  std::atomic<bool> mid_request_ = false;
  std::atomic<Time> last_progress_ = std::chrono::steady_clock::now();
};

class HttpServer::Listener {
 public:
  explicit Listener(const Settings& settings)
      : tls_(settings.tls),
        time_limit_(settings.client_time_limit),
        acceptor_(threads_, tcp::endpoint(asio::ip::make_address(settings.host), settings.port)),
        port_(acceptor_.local_endpoint().port()) {}

  ~Listener() {
    threads_.stop();
    threads_.join();
  }

  std::uint16_t port() const { return port_; }

  void serve(std::unique_ptr<const HttpHandler> handler) {
    handler_ = std::move(handler);
    asio::co_spawn(threads_, accept(), asio::detached);
  }

 private:
  awaitable<void> accept() {
    for (asio::steady_timer pause(threads_);;) {
      tcp::socket socket(asio::make_strand(threads_));
      beast::error_code error;
      co_await acceptor_.async_accept(socket, asio::redirect_error(use_awaitable, error));
      if (error) {
        pause.expires_after(kPauseWhenOutOfFiles);
        co_await pause.async_wait(use_awaitable);
      } else {
        admit(std::move(socket));
      }
    }
  }

  void admit(tcp::socket socket) {
    std::erase_if(connections_, [](const auto& connection) { return connection.expired(); });
    if (connections_.size() >= kMaxHttpConnections) {
      const auto weakest = std::ranges::min_element(connections_, {}, [](const auto& weak) {
        const auto connection = weak.lock();
        return connection ? connection->priority() : std::pair<bool, Time>();
      });
      if (const auto connection = weakest->lock()) connection->evict();
      connections_.erase(weakest);
    }
    const auto connection =
        std::make_shared<HttpConnection>(std::move(socket), tls_.latest(), *handler_, time_limit_);
    connections_.push_back(connection);
    connection->start();
  }

  // Connections use these, and last as long as the threads.
  std::unique_ptr<const HttpHandler> handler_;
  TlsContexts tls_;
  Duration time_limit_;

  asio::thread_pool threads_{kHttpThreads};
  tcp::acceptor acceptor_;
  std::uint16_t port_;
  std::vector<std::weak_ptr<HttpConnection>> connections_;
};

HttpServer::HttpServer(const Settings& settings) {
  try {
    listener_ = std::make_unique<Listener>(settings);
  } catch (const boost::system::system_error& error) {
    throw bad_input("cannot serve HTTP on port {} of {}: {}", settings.port, settings.host,
                    error.code().message())
        .remedy("Choose another address with --http, or give --http off.");
  }
}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return listener_->port(); }

void HttpServer::serve(std::unique_ptr<const HttpHandler> handler) {
  listener_->serve(std::move(handler));
}

}  // namespace paddock::server
