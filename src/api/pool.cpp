#include "api/pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <mutex>
#include <ranges>

#include "base/abseil.h"

namespace zonal::api {
namespace {

constexpr std::size_t kShardCount = 64;  // Large enough that lock contention is rare.

// Hashes only the fields in which specs commonly differ; operator== resolves collisions.
class Hasher {
 public:
  template <typename... T>
  Hasher& add(const T&... values) {
    (add_value(values), ...);
    return *this;
  }
  [[nodiscard]] std::size_t get_hash() const { return state_; }

 private:
  template <typename T>
  void add_value(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      add_text(value);
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      mix_bits(static_cast<std::size_t>(value));
    } else if constexpr (std::ranges::range<T>) {
      for (const auto& each : value) add_value(each);
    } else if constexpr (requires { value.has_value(); }) {
      if (value) add_value(*value);
    } else if constexpr (requires { value.second; }) {
      add(value.first, value.second);
    } else {
      add_fields(value);
    }
  }
  void add_text(std::string_view text) {
    std::uint64_t word = 0;
    for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      mix_bits(word);
    }
    for (const char byte : text) word = word << 8 | static_cast<unsigned char>(byte);
    mix_bits(word);
  }
  void mix_bits(std::size_t bits) { state_ = std::rotl((state_ ^ bits) * 0x9e3779b97f4a7c15, 29); }
  void add_fields(const Quantity& v) { add(v.milli); }
  void add_fields(const HostPort& v) { add(v.port); }
  void add_fields(const InlineDisk& v) { add(v.handle); }
  void add_fields(const Container& v) { add(v.name, v.image, v.requests, v.limits, v.host_ports, v.resized_to); }
  void add_fields(const Requirement& v) { add(v.key, v.op, v.values); }
  void add_fields(const Selector& v) { add(v.requirements); }
  void add_fields(const NodeTerm& v) { add(v.labels, v.fields); }
  void add_fields(const WeightedNodeTerm& v) { add(v.weight, v.term); }
  void add_fields(const AffinityTerm& v) { add(v.selector, v.namespaces, v.weight); }
  void add_fields(const PodAffinity& v) { add(v.required, v.preferred); }
  void add_fields(const SpreadConstraint& v) { add(v.selector, v.max_skew); }
  void add_fields(const Toleration& v) { add(v.key, v.value, v.seconds); }
  void add_fields(const PodSpec& v) {
    add(v.containers, v.init_containers, v.pod_requests, v.node_selector, v.node_affinity.required,
        v.node_affinity.preferred, v.affinity, v.anti_affinity, v.spread, v.tolerations, v.disks, v.service_account,
        v.priority, v.grace_seconds);
  }

  std::size_t state_ = 0;
};

template <typename T>
class InternTable {
 public:
  template <typename Equals, typename Make>
  std::shared_ptr<const T> find_or_add(std::size_t digest, const Equals& equals, const Make& make) {
    Shard& shard = shards_[digest % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    auto& candidates = shard.by_digest[digest];
    for (const auto& candidate : candidates) {
      if (equals(*candidate)) return candidate;
    }
    return candidates.emplace_back(std::make_shared<const T>(make()));
  }

  void prune() {
    for (Shard& shard : shards_) {
      const std::scoped_lock lock(shard.mutex);
      for (auto& entry : shard.by_digest)
        std::erase_if(entry.second, [](auto& interned) { return interned.use_count() == 1; });
      absl::erase_if(shard.by_digest, [](const auto& entry) { return entry.second.empty(); });
    }
  }

 private:
  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::size_t, std::vector<std::shared_ptr<const T>>> by_digest;
  };
  std::array<Shard, kShardCount> shards_;
};

class SpecCache {
 public:
  SharedSpec find(std::string_view signature) {
    const std::size_t digest = Hasher().add(signature).get_hash();
    Shard& shard = shards_[digest % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    const auto found = shard.by_digest.find(digest);
    return found != shard.by_digest.end() && found->second.first == signature ? found->second.second : nullptr;
  }

  void add(std::string_view signature, SharedSpec spec) {
    const std::size_t digest = Hasher().add(signature).get_hash();
    Shard& shard = shards_[digest % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    if (shard.bytes > kBytesPerShard) shard.clear();
    shard.bytes += signature.size();
    shard.by_digest[digest] = {std::string(signature), std::move(spec)};
  }

  void clear() {
    for (Shard& shard : shards_) {
      const std::scoped_lock lock(shard.mutex);
      shard.clear();
    }
  }

 private:
  // All shards together hold about 5,000 workloads.
  static constexpr std::size_t kBytesPerShard = std::size_t{128} << 10;

  struct Shard {
    std::mutex mutex;
    absl::flat_hash_map<std::size_t, std::pair<std::string, SharedSpec>> by_digest;
    std::size_t bytes = 0;

    void clear() {
      by_digest.clear();
      bytes = 0;
    }
  };
  std::array<Shard, kShardCount> shards_;
};

}  // namespace

struct Pool::Tables {
  SpecCache spec_cache;
  InternTable<PodSpec> specs;
  InternTable<Labels> labels;
  InternTable<Owner> owners;
};

Pool::Pool() : tables_(std::make_unique<Tables>()) {}
Pool::~Pool() = default;

SharedSpec Pool::intern_spec(PodSpec spec) {
  return tables_->specs.find_or_add(
      Hasher().add(spec).get_hash(), [&](const PodSpec& interned) { return interned == spec; },
      [&] { return std::move(spec); });
}

SharedLabels Pool::intern_labels(std::span<const LabelView> entries) {
  if (entries.empty()) return get_empty_labels();
  const auto is_same_entry = [](const Labels::Entry& interned, const LabelView& view) {
    return LabelView(interned) == view;
  };
  return tables_->labels.find_or_add(
      Hasher().add(entries).get_hash(),
      [&](const Labels& interned) { return std::ranges::equal(interned, entries, is_same_entry); },
      [&] {
        Labels labels;
        labels.reserve(entries.size());
        for (const auto& [key, value] : entries) labels.set(key, value);
        return labels;
      });
}

std::shared_ptr<const Owner> Pool::intern_owner(std::string_view group, std::string_view kind, std::string_view name) {
  return tables_->owners.find_or_add(
      Hasher().add(name).get_hash(),
      [&](const Owner& interned) { return interned.name == name && interned.kind == kind && interned.group == group; },
      [&] { return Owner{std::string(group), std::string(kind), std::string(name)}; });
}

SharedSpec Pool::find_cached_spec(std::string_view signature) const { return tables_->spec_cache.find(signature); }

void Pool::cache_spec(std::string_view signature, SharedSpec spec) {
  tables_->spec_cache.add(signature, std::move(spec));
}

void Pool::prune() {
  tables_->spec_cache.clear();
  tables_->specs.prune();
  tables_->labels.prune();
  tables_->owners.prune();
}

}  // namespace zonal::api
