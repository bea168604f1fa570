#include "server/http/json_api.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <google/protobuf/util/json_util.h>
#include <nlohmann/json.hpp>

#include "core/support/strings.h"
#include "report/json.h"
#include "server/api/service.h"
#include "server/api/status.h"
#include "server/common/refusal.h"
#include "server/http/compression.h"

namespace paddock::server {
namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view kApi = "/api/v1/";
constexpr std::string_view kBlobs = "/api/v1/blobs";
constexpr std::string_view kOneBlob = "/api/v1/blobs/";
constexpr std::size_t kMaxJsonBytes = std::size_t{1} << 20;
constexpr std::size_t kWorthCompressingBytes = 1400;  // One packet.

struct WrongMethod : Refusal {
  explicit WrongMethod(const char* method)
      : Refusal(Reason::Invalid, fmt::format("this path takes only {}", method)), allowed(method) {}
  const char* allowed;
};

std::string decode_query_value(std::string_view text) {
  std::string value;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      value += text[at] == '+' ? ' ' : text[at];
      continue;
    }
    const std::string_view digits = text.substr(at + 1, 2);
    const auto byte = parse_integer<unsigned char>(digits, 16);
    if (digits.size() != 2 || !byte) {
      throw Refusal(Refusal::Reason::Invalid, "the query has a % without two hexadecimal digits");
    }
    value += static_cast<char>(*byte);
    at += 2;
  }
  return value;
}

// A misspelt `project` would otherwise send a model to the wrong one.
void read_query(std::string_view query, const std::map<std::string_view, std::string*>& values) {
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    const std::string_view name = pair.substr(0, pair.find('='));
    const auto value = values.find(name);
    if (value == values.end()) {
      throw Refusal(Refusal::Reason::Invalid, fmt::format("this path has no parameter '{}'", name));
    }
    *value->second = decode_query_value(pair.substr(std::min(name.size() + 1, pair.size())));
  }
}

void read_json(std::string_view json, protobuf::Message& message) {
  if (json.starts_with("\xEF\xBB\xBF")) json.remove_prefix(3);
  if (json.empty()) return;
  const auto status = protobuf::util::JsonStringToMessage({json.data(), json.size()}, &message);
  if (status.ok()) return;
  throw Refusal(Refusal::Reason::Invalid,
                fmt::format("the body is no {} in JSON: {}", message.GetDescriptor()->name(),
                            status.message().as_string()));
}

HttpResponse json_response(const protobuf::Message& message, bool may_compress = false) {
  HttpResponse response{.headers = {{"Content-Type", "application/json"}},
                        .body = reports::to_json(message, reports::JsonLayout::OneLine)};
  if (may_compress && response.body.size() >= kWorthCompressingBytes) {
    response.headers["Content-Encoding"] = "gzip";
    response.body = gzip(response.body);
  }
  return response;
}

const protobuf::MethodDescriptor* find_unary_rpc(std::string_view path) {
  if (!path.starts_with(kApi)) return nullptr;
  const auto* rpc =
      v1::Server::descriptor()->file()->FindServiceByName("Paddock")->FindMethodByName(
          std::string(path.substr(kApi.size())));
  return rpc != nullptr && !rpc->client_streaming() && !rpc->server_streaming() ? rpc : nullptr;
}

std::unique_ptr<protobuf::Message> new_message(const protobuf::Descriptor* type) {
  return std::unique_ptr<protobuf::Message>(
      protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

HttpExchange begin_unary(const Service& service, const Caller& caller, const HttpRequest& http) {
  const protobuf::MethodDescriptor* rpc = find_unary_rpc(http.path);
  if (rpc == nullptr) {
    throw Refusal(Refusal::Reason::NotFound,
                  "there is no such route; each unary RPC is POST /api/v1/NAME, such as ListJobs");
  }
  require_method(http, "POST");
  read_query(http.query, {});
  const auto body = std::make_shared<std::string>();
  const auto take = [body](std::string_view piece) {
    if (body->append(piece).size() <= kMaxJsonBytes) return;
    throw Refusal(Refusal::Reason::Invalid,
                  fmt::format("a request is at most {} MiB of JSON; files go to {}",
                              kMaxJsonBytes >> 20, kBlobs));
  };
  const auto respond = [&service, caller, rpc, body, may_compress = accepts_gzip(http)] {
    const auto request = new_message(rpc->input_type());
    const auto response = new_message(rpc->output_type());
    read_json(*body, *request);
    service.answer(caller, *request, *response, [] { return false; });
    return json_response(*response, may_compress);
  };
  return {take, respond};
}

HttpExchange begin_upload(const Service& service, const Caller& caller, const HttpRequest& http) {
  require_method(http, "POST");
  if (http.header("content-type").starts_with("multipart/") ||
      !http.header("content-encoding").empty()) {
    throw Refusal(Refusal::Reason::Invalid,
                  "send the file's own bytes as the body, as curl's --data-binary does");
  }
  v1::UploadRequest request;
  read_query(http.query,
             {{"project", request.mutable_project()}, {"sha256", request.mutable_sha256()}});
  request.set_size_bytes(http.body_bytes.value_or(0));
  const std::shared_ptr<BlobUpload> upload = service.upload(caller, request);
  return {.take = [upload](std::string_view piece) { upload->append(piece); },
          .respond = [upload] { return json_response(upload->finish()); }};
}

HttpExchange begin_download(const Service& service, const Caller& caller, const HttpRequest& http) {
  require_method(http, "GET");
  v1::DownloadRequest request;
  request.set_sha256(http.path.substr(kOneBlob.size()));
  read_query(http.query, {{"project", request.mutable_project()}});
  const std::shared_ptr<BlobDownload> download = service.download(caller, request);
  // A blob is a user's bytes, which a browser must never show as a page of this site.
  const HttpResponse response{.headers = {{"Content-Disposition", "attachment"},
                                          {"Content-Type", "application/octet-stream"}},
                              .streamed_bytes = download->size(),
                              .next_piece = [download] { return download->next_piece(); }};
  return {.respond = [response] { return HttpResponse(response); }};
}

}  // namespace

HttpExchange begin_api_call(const Service& service, const HttpRequest& request) {
  const Caller caller = service.authenticate(request.header("authorization"));
  if (request.path == kBlobs) return begin_upload(service, caller, request);
  if (request.path.starts_with(kOneBlob)) return begin_download(service, caller, request);
  return begin_unary(service, caller, request);
}

void require_method(const HttpRequest& request, const char* method) {
  if (request.method != method) throw WrongMethod(method);
}

HttpResponse error_response(const std::exception& error) {
  const CallStatus status = status_of(error);
  const nlohmann::json body = {{"code", status.name}, {"message", status.message}};
  HttpResponse response{
      .status = status.http_status,
      .headers = {{"Content-Type", "application/json"}},
      .body = body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"};
  if (response.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (const auto* wrong = dynamic_cast<const WrongMethod*>(&error)) {
    response.status = 405;
    response.headers["Allow"] = wrong->allowed;
  }
  return response;
}

}  // namespace paddock::server
