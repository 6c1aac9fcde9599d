// Caches and refreshes a user's credential, since token files are rotated and plugin credentials expire.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "kube/config.h"

namespace zonal::kube {

struct Credential {
  std::string authorization;  // The value of the Authorization header.
  std::string certificate;
  std::string key;
  std::chrono::system_clock::time_point expires = std::chrono::system_clock::time_point::max();
};

// Thread-safe.
class CredentialProvider {
 public:
  explicit CredentialProvider(UserConfig user) : user_(std::move(user)) {}

  // May run the exec plugin. Throws an InputError if the plugin fails.
  [[nodiscard]] std::shared_ptr<const Credential> get_credential();

  // Discards `credential` after the server rejected it. Returns true if get_credential() could return a different
  // credential.
  bool invalidate_credential(const std::shared_ptr<const Credential>& credential);

 private:
  UserConfig user_;
  std::mutex mutex_;
  std::shared_ptr<const Credential> current_;
};

}  // namespace zonal::kube
