// Kubernetes quantities such as 100m and 1.5Gi, and lists of them by resource name.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zonal::api {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";
inline constexpr std::string_view kEphemeralStorage = "ephemeral-storage";

// Stored in thousandths, rounded up, as in the API server. Saturates at about 8 PiB.
struct Quantity {
  std::int64_t milli = 0;

  [[nodiscard]] static std::optional<Quantity> parse(std::string_view text);
  [[nodiscard]] static constexpr Quantity from_units(std::int64_t units) { return {units * 1000}; }
  [[nodiscard]] constexpr std::int64_t to_units() const { return milli / 1000 + (milli % 1000 > 0 ? 1 : 0); }
  Quantity& operator+=(Quantity other);
  auto operator<=>(const Quantity&) const = default;
};

// Converts `quantity` to the scheduler's unit: millicores for cpu, whole units for all other resources.
[[nodiscard]] constexpr std::int64_t to_scheduler_amount(std::string_view resource, Quantity quantity) {
  return resource == kCpu ? quantity.milli : quantity.to_units();
}

// Formats a scheduler amount in manifest syntax: "250m", "1.5", "512Mi".
[[nodiscard]] std::string format_amount(std::string_view resource, std::int64_t amount);

// A map from resource name to quantity, sorted by name.
class Resources {
 public:
  using Entry = std::pair<std::string, Quantity>;

  [[nodiscard]] const Quantity* find(std::string_view name) const;
  [[nodiscard]] Quantity get(std::string_view name) const { return find(name) != nullptr ? *find(name) : Quantity{}; }
  Quantity& operator[](std::string_view name);

  void add(const Resources& other);
  void merge_max(const Resources& other);
  void apply_defaults(const Resources& defaults);  // Copies only the resources that are missing.

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Resources&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace zonal::api
