// Tests every connection method against a real API server. zonal must authenticate as the same user as kubectl.
#include <fmt/core.h>

#include "base/json.h"
#include "input/atomic_file.h"
#include "kube/config.h"
#include "support/harness.h"

namespace zonal::test {
namespace {

using live::lab::ControlPlane;

class ConnectionTest : public testing::Test {
 protected:
  void SetUp() override {
    ZONAL_NEEDS_KUBE();
    if (plane) return;
    key_directory = create_temp_directory();
    run_shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=authority -keyout ca.key -out "
        "ca.crt && "
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ada/O=system:masters -CA ca.crt -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext extendedKeyUsage=clientAuth -keyout ada.key -out ada.crt");
    plane.emplace(
        live::lab::ControlPlaneOptions{.api_server_flags = {"--client-ca-file=" + key_directory + "/ca.crt"}});
    run_shell(fmt::format("cp {0}/apiserver.crt . && cp {0}/kubeconfig.token token", plane->get_directory()));
    run_shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=proxy -CA ca.crt -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 -keyout proxy.key -out proxy.crt && "
        "cat apiserver.crt ca.crt > roots.crt");
    create_from_yaml(plane->client(),
                     "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: default}}");
  }
  static void TearDownTestSuite() { plane.reset(); }

  static std::string run_shell(const std::string& command) {
    const SubprocessResult output =
        run_subprocess({.command = {"/bin/sh", "-c", command}, .working_directory = key_directory});
    EXPECT_EQ(output.status, 0) << command;
    return output.text;
  }

  // Writes the file in `key_directory`, so that its paths can be relative.
  static std::string write_kubeconfig(const std::string& user, const std::string& cluster = "") {
    std::string path = fmt::format("{}/config-{}", key_directory, ++file_count);
    input::write_file(path, fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", certificate-authority: roots.crt, {}}}}}]
users: [{{name: u, user: {{{}}}}}])",
                                        plane->url(), cluster, user));
    return path;
  }

  static std::string parse_username(const std::string& review) {
    return JsonParser().parse(review)["status"]["userInfo"]["username"].get_string();
  }
  static std::string get_authenticated_user(const kube::ClientConfig& config) {
    return parse_username(kube::Client(config).send_or_throw(
        kube::Request::make_create("/apis/authentication.k8s.io/v1/selfsubjectreviews",
                                   R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})")));
  }
  static void expect_user(const std::string& path, const std::string& name) {
    SCOPED_TRACE(input::read_file(path));
    EXPECT_EQ(get_authenticated_user(kube::load_config({.kubeconfig = path})), name);
    const SubprocessResult kubectl_output =
        run_subprocess({.command = {live::lab::find_binary("kubectl").value_or("kubectl"), "--kubeconfig", path,
                                    "--cache-dir", key_directory + "/cache", "auth", "whoami", "-o", "json"}});
    EXPECT_EQ(parse_username(kubectl_output.text), name);
  }

  static std::string make_exec_plugin(const std::string& status) {
    const std::string name = fmt::format("plugin-{}", ++file_count);
    input::write_file(
        key_directory + "/" + name + ".json",
        R"({"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1","status":)" + status + "}");
    return fmt::format(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: "
        "[{}/{}.json]}}",
        key_directory, name);
  }

  static inline std::optional<ControlPlane> plane;
  static inline std::string key_directory;
  static inline int file_count = 0;
};

TEST_F(ConnectionTest, EachCredentialAuthenticatesSameUserAsKubectl) {
  const std::string token = input::read_file(key_directory + "/token");
  const std::string pair = fmt::format(R"({{"clientCertificateData":"{}","clientKeyData":"{}"}})",
                                       run_shell(R"(awk '{printf "%s\\n", $0}' ada.crt)"),
                                       run_shell(R"(awk '{printf "%s\\n", $0}' ada.key)"));
  const std::string robot = plane->create_account_kubeconfig("default", "robot") + ".token";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"client-certificate: ada.crt, client-key: ada.key", "ada"},
      {fmt::format("client-certificate-data: {}, client-key-data: {}", run_shell("base64 -w0 ada.crt"),
                   run_shell("base64 -w0 ada.key")),
       "ada"},
      {"tokenFile: token", "admin"},
      {fmt::format("token: {}, tokenFile: {}", token, robot), "system:serviceaccount:default:robot"},
      {"tokenFile: token, as: grace, as-groups: [system:masters]", "grace"},
      {make_exec_plugin(pair), "ada"},
      {make_exec_plugin(fmt::format(R"({{"token":"{}"}})", token)), "admin"},
      {"tokenFile: token, " + make_exec_plugin(pair), "admin"},
  };
  for (const auto& [user, name] : cases) expect_user(write_kubeconfig(user), name);
}

TEST_F(ConnectionTest, AuthenticatesWithInClusterServiceAccount) {
  run_shell(fmt::format("mkdir account && cp apiserver.crt account/ca.crt && cp {}.token account/token",
                        plane->create_account_kubeconfig("default", "robot")));
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment while no request is open.
  ::setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", 1);
  ::setenv("KUBERNETES_SERVICE_PORT", plane->url().substr(plane->url().rfind(':') + 1).c_str(), 1);
  const kube::ClientConfig config =
      kube::load_in_cluster_config(key_directory + "/account").value_or(kube::ClientConfig{});
  ::unsetenv("KUBERNETES_SERVICE_HOST");
  // NOLINTEND(concurrency-mt-unsafe)
  ASSERT_EQ(config.server.url, plane->url());
  EXPECT_EQ(get_authenticated_user(config), "system:serviceaccount:default:robot");
}

TEST_F(ConnectionTest, UsesProxyAndNeverBypassesIt) {
  for (const std::string scheme : {"http", "https", "socks5"}) {
    const std::string port = std::to_string(live::lab::find_free_port());
    const std::string plain_port = scheme == "https" ? std::to_string(live::lab::find_free_port()) : port;
    const std::string command =
        scheme == "socks5"
            ? "exec microsocks -i 127.0.0.1 -u name -P secret -p " + port
            : "exec tinyproxy -d -c " +
                  create_temp_file(
                      fmt::format("Listen 127.0.0.1\nPort {}\nLogLevel Critical\nBasicAuth name secret\n", plain_port));
    const std::string path =
        write_kubeconfig("tokenFile: token", fmt::format("proxy-url: '{}://name:secret@127.0.0.1:{}'", scheme, port));
    const auto is_reachable = [&path] {
      return kube::Client(kube::load_config({.kubeconfig = path}))
          .send_and_wait(kube::Request::make_get("/version"))
          .is_ok();
    };
    EXPECT_FALSE(is_reachable());
    const Subprocess proxy({.command = {"/bin/sh", "-c", command}});
    std::optional<Subprocess> tls;
    if (scheme == "https") {
      tls.emplace(SubprocessOptions{
          .command = {"/usr/bin/env", "socat",
                      "OPENSSL-LISTEN:" + port + ",bind=127.0.0.1,fork,verify=0,cert=proxy.crt,key=proxy.key",
                      "TCP:127.0.0.1:" + plain_port},
          .working_directory = key_directory});
    }
    plane->wait_until("the proxy", is_reachable, std::chrono::seconds(20));
    expect_user(path, "admin");
    EXPECT_EQ(run_zonal({"snapshot", "--kubeconfig", path}).status, 0);
  }
}

}  // namespace
}  // namespace zonal::test
