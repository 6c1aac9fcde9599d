#include "kube/config.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "input/atomic_file.h"
#include "kube/credentials.h"
#include "kube/http/http_transfer.h"

namespace zonal::kube {
namespace {

class KubeconfigTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(directory_.data()), nullptr);
    ::setenv("HOME", directory_.c_str(), 1);
    for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY", "https_proxy"}) ::unsetenv(name);
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string write_test_file(const std::string& name, const std::string& text) {
    const std::filesystem::path path = directory_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    input::write_file(path, text);
    return path;
  }

  static std::string make_kubeconfig(const std::string& cluster, const std::string& user) {
    return "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
           "clusters: [{name: c, cluster: {" +
           cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n";
  }

  static std::string get_load_error(const ConnectOptions& options) {
    try {
      return "no error, with " + load_config(options).server.url;
    } catch (const api::InputError& error) {
      return error.what();
    }
  }

  std::string directory_ = testing::TempDir() + "kubeconfig-XXXXXX";
};

TEST_F(KubeconfigTest, FirstDefinitionTakesPrecedenceAndPathsAreRelativeToTheirFile) {
  const std::string first = write_test_file("one/config", R"(
current-context: work
contexts: [{name: work, context: {cluster: main, user: me, namespace: shop}}]
users: [{name: me, user: {tokenFile: token}}])");
  const std::string second = write_test_file("two/config", R"(
current-context: home
contexts: [{name: home, context: {cluster: main, user: other}}]
clusters: [{name: main, cluster: {server: "https://main.test/", certificate-authority: ca.pem}}]
users: [{name: me, user: {token: loses}}, {name: other, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}}])");
  write_test_file("one/token", "from-file\n");
  write_test_file("two/ca.pem", "authority");
  ::setenv("KUBECONFIG", (first + "::/missing:" + second).c_str(), 1);

  const ClientConfig config = load_config({});
  EXPECT_EQ(config.server.url, "https://main.test");
  EXPECT_EQ(config.server.certificate_authority, "authority");
  EXPECT_EQ(config.ns, "shop");
  EXPECT_EQ(CredentialProvider(config.user).get_credential()->authorization, "Bearer from-file");
  EXPECT_EQ(load_config({.context = "home"}).user.key, "key");
}

TEST_F(KubeconfigTest, CredentialsAreNotSentOverPlainHttp) {
  write_test_file(".kube/config", make_kubeconfig("server: 'http://plain.test'", "token: secret"));
  EXPECT_EQ(load_config({}).user.token, "");
}

TEST_F(KubeconfigTest, ErrorsAreActionableAndOmitCredentials) {
  EXPECT_NE(get_load_error({}).find("-f PATH"), std::string::npos);
  struct TestCase {
    std::string text;
    std::string context;
    std::string expected;
  };
  const std::string server = "server: 'https://a.test'";
  for (const TestCase& each : std::vector<TestCase>{
           {make_kubeconfig(server, ""), "typo", "no context \"typo\"; it has c"},
           {make_kubeconfig("", ""), "", "server is missing"},
           {make_kubeconfig(server, "client-certificate-data: 'hunter2!'"), "", "not base64"},
           {make_kubeconfig(server, "client-certificate-data: Y2VydA=="), "", "needs its client-key"},
           {make_kubeconfig(server + ", insecure-skip-tls-verify: true, certificate-authority-data: Y2E=", ""), "",
            "combined"},
           {make_kubeconfig(server, "auth-provider: {name: gcp, config: {access-token: hunter2}}"), "",
            "exec credential plugin"},
           {"users: [{name: u, user: {token: \"hunter2}}]", "", "config:"},
           {make_kubeconfig("server: 'https://admin:hunter2/x@a.test'", ""), "", "percent-encode"},
           {make_kubeconfig("server: 'https://admin:123/hunter2@a.test'", ""), "", "percent-encode"},
           {make_kubeconfig("server: 'https://admin:123#hunter2@a.test'", ""), "", "percent-encode"},
           {make_kubeconfig("server: 'https://admin:x@hunter2@a.test'", ""), "", "percent-encode"},
           {make_kubeconfig("server: 'https://admin:hunter2'", ""), "", "not a valid URL"},
           {"users: [{name: u, user: {token: *hunter2}}]", "", "quote a value that starts with *"},
           {"kind: Pod", "", "not a kubeconfig"}}) {
    const std::string error =
        get_load_error({.kubeconfig = write_test_file("config", each.text), .context = each.context});
    EXPECT_NE(error.find(each.expected), std::string::npos) << error;
    EXPECT_EQ(error.find("hunter2"), std::string::npos) << error;
  }
}

TEST_F(KubeconfigTest, UserinfoIsSentButIsNotPartOfThePrintedUrl) {
  write_test_file(".kube/config",
                  make_kubeconfig("server: 'https://admin:hunter2@a.test:6443/', tls-server-name: b.test", ""));
  const ClientConfig config = load_config({});
  EXPECT_EQ(config.server.url, "https://a.test:6443");
  EXPECT_EQ(ConnectionSettings(config).base_url, "https://admin:hunter2@b.test:6443");
}

TEST_F(KubeconfigTest, InClusterConfigUsesServiceAccount) {
  write_test_file("account/token", "t");
  write_test_file("account/ca.crt", "authority");
  write_test_file("account/namespace", "ops\n");
  EXPECT_FALSE(load_in_cluster_config(directory_ + "/account"));
  ::setenv("KUBERNETES_SERVICE_HOST", "fd00::1", 1);
  ::setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  const std::optional<ClientConfig> config = load_in_cluster_config(directory_ + "/account");
  ASSERT_TRUE(config);
  EXPECT_EQ(config->server.url, "https://[fd00::1]:443");
  EXPECT_EQ(config->ns, "ops");
}

TEST_F(KubeconfigTest, ProxiesFollowKubectlsRules) {
  ::setenv("HTTPS_PROXY", "http://proxy.test:3128", 1);
  EXPECT_EQ(ConnectionSettings({.server = {.url = "https://a.test:6443"}}).proxy, "http://proxy.test:3128");
  EXPECT_EQ(ConnectionSettings({.server = {.url = "https://127.0.0.1:6443"}}).proxy, "");
  EXPECT_EQ(ConnectionSettings({.server = {.url = "https://127.0.0.1", .proxy_url = "socks5://p.test"}}).proxy,
            "socks5h://p.test");
}

}  // namespace
}  // namespace zonal::kube
