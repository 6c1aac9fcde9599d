// The allocatable and free resources of each node, as one column per resource.
//
// Amounts are integer millicores, bytes or counts. They are stored as doubles, which are exact below 2^53, because the
// scores use floating-point division. A CSI driver's attachment limit is also modeled as a resource.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "api/quantity.h"
#include "cluster/column.h"
#include "cluster/name_index.h"
#include "cluster/node_set.h"

namespace zonal::cluster {

struct ResourceAmount {
  ResourceId resource = ResourceId::kNone;
  double amount = 0;
};

// Index 0 is cpu, index 1 is memory.
using CpuAndMemory = std::array<double, 2>;

class CapacityTable {
 public:
  CapacityTable();

  ResourceId intern_resource(std::string_view name);
  ResourceId intern_attachment_resource(std::string_view driver);
  [[nodiscard]] std::string_view get_name(ResourceId resource) const { return columns_[resource].name; }

  [[nodiscard]] const double* get_allocatable(ResourceId resource) const {
    return columns_[resource].allocatable.data();
  }
  [[nodiscard]] const double* get_free(ResourceId resource) const { return columns_[resource].free.data(); }
  // For cpu and memory only. get_non_zero_free() is the free amount when containers without a request use the default
  // request (upstream's NonZeroRequested); get_percent_factors() is 100 / allocatable.
  [[nodiscard]] const double* get_non_zero_free(ResourceId resource) const {
    return non_zero_free_[to_index(resource)].data();
  }
  [[nodiscard]] const double* get_percent_factors(ResourceId resource) const {
    return percent_factors_[to_index(resource)].data();
  }

  // Nodes that have reached their pod limit.
  [[nodiscard]] const NodeSet& full_nodes() const { return full_nodes_; }
  // Nodes whose cpu or memory is zero, or so large that multiplying by the percent factor rounds differently from a
  // division.
  [[nodiscard]] const NodeSet& irregular_nodes() const { return irregular_nodes_; }
  // True if any node has an attachment limit for `driver`.
  [[nodiscard]] bool is_limited(ResourceId driver) const { return columns_[driver].limited; }

  void grow(std::uint32_t word_count);
  void set_allocatable(NodeId node, const api::Resources& allocatable);
  void set_attachment_limits(NodeId node, const std::vector<ResourceAmount>& limits);

  void allocate_resource(NodeId node, ResourceId resource, double amount) {
    columns_[resource].free[to_index(node)] -= amount;
  }
  // `sign` is 1 to add a pod and -1 to remove it.
  void allocate_pod(NodeId node, const CpuAndMemory& non_zero_requests, int sign) {
    allocate_resource(node, ResourceId::kPods, sign);
    full_nodes_.set(node, get_free(ResourceId::kPods)[to_index(node)] < 1);
    non_zero_free_[0][to_index(node)] -= sign * non_zero_requests[0];
    non_zero_free_[1][to_index(node)] -= sign * non_zero_requests[1];
  }

 private:
  struct ResourceColumn {
    std::string name;
    bool is_attachments = false;
    bool limited = false;
    Column<double> allocatable;
    Column<double> free;
  };

  void set_allocatable_amount(NodeId node, ResourceId resource, double amount);
  void resize_column(ResourceColumn& column) const;

  NameIndex<ResourceId> resources_;
  NameIndex<ResourceId> drivers_;
  IdTable<ResourceId, ResourceColumn> columns_;
  std::array<Column<double>, 2> non_zero_free_;
  std::array<Column<double>, 2> percent_factors_;
  NodeSet full_nodes_;
  NodeSet irregular_nodes_;
};

}  // namespace zonal::cluster
