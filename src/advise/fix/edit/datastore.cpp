#include "advise/fix/edit/datastore.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

namespace zonal::advise {
namespace {

struct DatastoreImage {
  std::string_view token;  // A word of the image's name.
  std::string_view product;
};

constexpr DatastoreImage kDatastoreImages[] = {
    {"alertmanager", "Alertmanager"},
    {"cassandra", "Cassandra"},
    {"ceph", "Ceph"},
    {"clickhouse", "ClickHouse"},
    {"cockroach", "CockroachDB"},
    {"cockroachdb", "CockroachDB"},
    {"consul", "Consul"},
    {"couchdb", "CouchDB"},
    {"dragonfly", "Dragonfly"},
    {"elasticsearch", "Elasticsearch"},
    {"etcd", "etcd"},
    {"influxdb", "InfluxDB"},
    {"kafka", "Kafka"},
    {"keydb", "KeyDB"},
    {"mariadb", "MariaDB"},
    {"memcached", "Memcached"},
    {"minio", "MinIO"},
    {"mongo", "MongoDB"},
    {"mongodb", "MongoDB"},
    {"mssql", "SQL Server"},
    {"mysql", "MySQL"},
    {"nats", "NATS"},
    {"neo4j", "Neo4j"},
    {"openbao", "OpenBao"},
    {"opensearch", "OpenSearch"},
    {"percona", "Percona"},
    {"pgvector", "PostgreSQL"},
    {"postgis", "PostgreSQL"},
    {"postgres", "PostgreSQL"},
    {"postgresql", "PostgreSQL"},
    {"prometheus", "Prometheus"},
    {"rabbitmq", "RabbitMQ"},
    {"redis", "Redis"},
    {"redpanda", "Redpanda"},
    {"scylla", "ScyllaDB"},
    {"spilo", "PostgreSQL"},
    {"timescaledb", "PostgreSQL"},
    {"valkey", "Valkey"},
    {"vault", "Vault"},
    {"zookeeper", "ZooKeeper"},
};

// Words that mark a stateless companion of a datastore, as in redis-exporter or vault-k8s.
constexpr std::string_view kCompanionTokens[] = {
    "adapter",   "admin",   "agent",     "api",     "backup",   "box",        "bridge",   "cli",        "client",
    "commander", "connect", "connector", "console", "consumer", "controller", "csi",      "dashboards", "dataplane",
    "exporter",  "express", "injector",  "insight", "k8s",      "operator",   "producer", "proxy",      "reloader",
    "rest",      "router",  "template",  "ui",      "webhook",  "worker",
};

// The words of the last path component, without the tag or the digest: "rhel9/postgresql-15:1" gives "postgresql" and
// "15".
std::vector<std::string> split_image_name(std::string_view image) {
  image = image.substr(0, image.find('@'));
  const std::size_t slash = image.rfind('/');
  std::string name(image.substr(0, image.find(':', slash + 1)));
  // In "mssql/server" the product is the parent component.
  name.erase(0, name.ends_with("/server") ? name.rfind('/', slash - 1) + 1 : slash + 1);
  std::ranges::replace_if(name, [](char c) { return c == '_' || c == '.' || c == '/'; }, '-');
  return name | std::views::split('-') | std::ranges::to<std::vector<std::string>>();
}

}  // namespace

std::optional<std::string_view> find_datastore(const api::PodSpec& spec) {
  for (const api::Container& container : spec.containers) {
    const std::vector<std::string> tokens = split_image_name(container.image);
    if (std::ranges::find_first_of(tokens, kCompanionTokens) != tokens.end()) continue;
    for (const std::string_view token : tokens) {
      const std::string_view unversioned = token.substr(0, token.find_last_not_of("0123456789") + 1);
      const auto* found = std::ranges::find(kDatastoreImages, unversioned, &DatastoreImage::token);
      if (found != std::end(kDatastoreImages)) return found->product;
    }
  }
  return std::nullopt;
}

}  // namespace zonal::advise
