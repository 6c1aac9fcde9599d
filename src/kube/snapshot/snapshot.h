// A cluster's objects with only their allowed fields, as one Kubernetes List.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "input/atomic_file.h"
#include "kube/read_cluster.h"

namespace zonal::kube {

class Snapshot {
 public:
  enum class Format : std::uint8_t { kJson, kYaml };

  // Both functions throw an Error on failure, after which the snapshot must not be used.
  void add_cluster(Client& client);
  void add_path(const std::string& path);

  [[nodiscard]] const api::Provenance& provenance() const { return provenance_; }
  [[nodiscard]] std::size_t size() const;
  // Calls `callback` with the JSON of the provenance ConfigMap, then of each object.
  void for_each_object(const std::function<void(std::string_view)>& callback) const;
  void write(Format format, input::AtomicFileWriter& file) const;  // Also commits `file`.

 private:
  struct ObjectBuffer final : ListCollector {
    void add(const api::Kind& kind, std::string_view api_version, Json item) override;
    void clear() override { objects.clear(); }
    std::vector<std::string> objects;
  };

  api::Provenance provenance_;
  std::deque<ObjectBuffer> buffers_;
};

}  // namespace zonal::kube
