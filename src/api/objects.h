// All input objects, grouped by kind. Objects are shared and immutable once added, so copying the collection is cheap.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "api/node.h"
#include "api/pod.h"
#include "api/scheduler_config.h"
#include "api/service.h"
#include "api/storage.h"
#include "api/workload.h"
#include "base/error.h"
#include "model/input_coverage.h"

namespace zonal::api {

struct Namespace {
  Meta meta;
};

struct PriorityClass {
  Meta meta;
  std::int32_t value = 0;
  bool is_default = false;
  bool never_preempts = false;
};

struct RuntimeClass {
  Meta meta;
  Resources overhead;
  Labels node_selector;
  std::vector<Toleration> tolerations;
};

// The Container rules of a LimitRange.
struct LimitRange {
  Meta meta;
  Resources default_requests;
  Resources default_limits;
  Resources min;
  Resources max;
};

// Metadata about a snapshot or a live read. It is serialized as a ConfigMap, so that a snapshot remains an ordinary
// List.
struct Provenance {
  static constexpr std::string_view kConfigMapName = "zonal-snapshot";
  Meta meta;
  std::string server_version;
  std::vector<std::string> forbidden_kinds;
  bool trimmed = false;
};

// An object that is decoded by the single feature that uses it: Istio's kinds, webhooks, quotas, node pools, and any
// custom resource that specifies replicas.
struct Custom {
  Meta meta;
  std::string group;
  std::string kind;
  std::optional<std::int32_t> replicas;
  std::string text;  // The whole object as JSON, if its kind is in get_kinds().
};

template <typename T>
using Shared = std::shared_ptr<const T>;

template <typename... T>
struct KindList {
  using Variant = std::variant<std::monostate, Shared<T>...>;
  using Vectors = std::tuple<std::vector<Shared<T>>...>;
};
using AllKinds = KindList<Namespace, Node, Pod, Workload, Service, EndpointSlice, Budget, PodAutoscaler, Volume, Claim,
                          StorageClass, CsiNode, CsiDriver, StorageCapacity, PriorityClass, RuntimeClass, LimitRange,
                          SchedulerConfig, Provenance, Custom>;

// std::monostate represents an object of a kind that zonal skips.
using Object = AllKinds::Variant;

class Objects {
 public:
  void add(Object object);
  template <typename T>
  void add(T object)
    requires requires { object.meta; }
  {
    all<T>().push_back(std::make_shared<const T>(std::move(object)));
  }

  // Call after the last add(). Replaces each object by any later object of the same group, kind, namespace and
  // name, then applies admission to the pods and claims that no API server has stored.
  void finish();

  // Throws an InputError for the first pod or template that the API server would reject.
  void require_valid() const;

  // Returns the objects of kind T, ordered by the first occurrence of each name.
  template <typename T>
  [[nodiscard]] const std::vector<Shared<T>>& all() const {
    return std::get<std::vector<Shared<T>>>(vectors_);
  }
  template <typename T>
  [[nodiscard]] std::vector<Shared<T>>& all() {
    return std::get<std::vector<Shared<T>>>(vectors_);
  }

  [[nodiscard]] bool empty() const;

  // Readers record what they read and skip. finish() adds the duplicates and the forbidden kinds.
  [[nodiscard]] const InputCoverage& get_coverage() const { return coverage_; }
  [[nodiscard]] InputCoverage& get_coverage() { return coverage_; }

 private:
  AllKinds::Vectors vectors_;
  InputCoverage coverage_;
};

}  // namespace zonal::api
