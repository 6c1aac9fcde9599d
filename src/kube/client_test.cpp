// Tests responses that a real API server cannot produce on demand. tests/client_test.cpp covers the others.
#include "kube/client.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/subprocess.h"
#include "kube/list.h"
#include "kube/watch.h"

namespace zonal::kube {
namespace {

using namespace std::chrono_literals;

std::string make_response(int status, const std::string& body, const std::string& headers = "") {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(),
                     headers, body);
}

std::string make_list_page(const std::string& metadata) {
  return make_response(200, R"({"kind":"PodList","metadata":{)" + metadata + R"(},"items":[{}]})");
}

// Sends one scripted response per connection, then stops responding. After a keep-alive response, it reads one more
// request before closing the connection.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<std::string> responses) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    EXPECT_EQ(::bind(socket_.get(), generic, size), 0);
    ::getsockname(socket_.get(), generic, &size);
    ::listen(socket_.get(), 16);
    config.server.url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this, responses = std::move(responses)] {
      for (const std::string& text : responses) {
        const FileDescriptor peer(::accept(socket_.get(), nullptr, nullptr));
        std::string request(4096, '\0');
        if (::read(peer.get(), request.data(), request.size()) <= 0) return;
        requests_.push_back(request.substr(0, request.find('\r')));
        ::send(peer.get(), text.data(), text.size(), MSG_NOSIGNAL);
        if (text.contains("keep-alive") && ::read(peer.get(), request.data(), request.size()) <= 0) return;
      }
    });
  }
  ~ScriptedServer() { ::shutdown(socket_.get(), SHUT_RDWR); }

  std::vector<std::string> stop_and_get_requests() {
    ::shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
    return requests_;
  }

  ClientConfig config;

 private:
  FileDescriptor socket_{::socket(AF_INET, SOCK_STREAM, 0)};
  std::vector<std::string> requests_;
  std::jthread thread_;
};

TEST(Client, HonorsRetryAfter) {
  ScriptedServer server({make_response(429, "", "Retry-After: 1\r\n"), make_response(200, "done")});
  const auto start_time = std::chrono::steady_clock::now();
  EXPECT_EQ(Client(server.config).send_or_throw(Request::make_get("/")), "done");
  EXPECT_GE(std::chrono::steady_clock::now() - start_time, 1s);
}

TEST(Client, RetriesInterruptedReadButNotWrite) {
  const std::string truncated = make_response(200, "whole").substr(0, make_response(200, "whole").size() - 2);
  ScriptedServer server({truncated, make_response(200, "whole"), truncated, make_response(200, "twice")});
  Client client(server.config);
  EXPECT_EQ(client.send_or_throw(Request::make_get("/")), "whole");
  EXPECT_EQ(client.send_and_wait(Request::make_create("/", "{}")).status, 0);
}

TEST(Client, ResendsWriteOnClosedConnectionAndTreatsRejectionAsAmbiguous) {
  for (const auto& [second, expected_status] : {std::pair(201, 201), std::pair(kConflict, 0)}) {
    ScriptedServer server(
        {"HTTP/1.1 200 X\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n", make_response(second, "")});
    Client client(server.config);
    EXPECT_TRUE(client.send_and_wait(Request::make_get("/")).is_ok());
    EXPECT_EQ(client.send_and_wait(Request::make_create("/", "{}")).status, expected_status);
  }
}

TEST(Client, TimesOutOnUnresponsiveServer) {
  ScriptedServer server({});
  server.config.request_timeout = 50ms;
  EXPECT_NE(Client(server.config).send_and_wait(Request::make_get("/")).failure.find("timed out"), std::string::npos);
}

TEST(Client, OmitsPasswordOfMalformedProxyUrlFromError) {
  ScriptedServer server({});
  for (const char* proxy : {"http://admin:hunter2/x@127.0.0.1", "other://admin:hunter2@127.0.0.1"}) {
    server.config.server.proxy_url = proxy;
    const std::string failure = Client(server.config).send_and_wait(Request::make_get("/")).failure;
    EXPECT_TRUE(failure.contains("proxy") && !failure.contains("hunter2")) << failure;
  }
}

TEST(List, ForbiddenLaterPageIsNotReportedAsForbiddenKind) {
  ScriptedServer server({make_list_page(R"("continue":"next")"), make_response(403, "{}")});
  Client client(server.config);
  try {
    list_collection(client, {.path = "/pods", .on_item = [](Json) {}});
    FAIL() << "a partial list was accepted";
  } catch (const ApiError& error) {
    EXPECT_EQ(error.status(), 0);
  }
}

TEST(List, RejectsNonListResponse) {
  ScriptedServer server({make_response(200, "<html>Sign in</html>")});
  Client client(server.config);
  EXPECT_THROW(list_collection(client, {.path = "/pods", .on_item = [](Json) {}}), ApiError);
}

TEST(Watch, ResumesFromABookmarkAndListsAgainAfterGone) {
  ScriptedServer server({make_list_page(R"("resourceVersion":"1")"),
                         make_response(200, R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"7"}}})"
                                            "\n"),
                         make_response(200, R"({"type":"ERROR","object":{"code":410}})"
                                            "\n"),
                         make_list_page(R"("resourceVersion":"9")")});
  Client client(server.config);
  std::stop_source stop;
  int lists = 0;
  watch_collection(client,
                   {.path = "/pods",
                    .on_change = [](WatchEventType change, Json) { EXPECT_EQ(change, WatchEventType::kListed); },
                    .on_list_end =
                        [&] {
                          if (++lists == 2) stop.request_stop();
                        }},
                   stop.get_token());
  const std::vector<std::string> requests = server.stop_and_get_requests();
  ASSERT_EQ(requests.size(), 4);
  EXPECT_NE(requests[1].find("resourceVersion=1&"), std::string::npos);
  EXPECT_NE(requests[2].find("resourceVersion=7&"), std::string::npos);
}

}  // namespace
}  // namespace zonal::kube
