// An index of which selectors match which pod labels. Each pair is evaluated once, never during a scheduling decision.
//
// A label set is a namespace with labels; a matcher is a condition on both. Both are interned, and a new entry is
// compared only with the entries of the other type that share a label or a namespace with it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/abseil.h"
#include "cluster/ids.h"
#include "cluster/name_index.h"

namespace zonal::cluster {

// A pod matches if its namespace is in `namespaces` or matches `namespace_selector`, and its labels match `selector`.
struct MatchClause {
  absl::InlinedVector<NamespaceId, 2> namespaces;
  std::optional<api::Selector> namespace_selector;
  api::Selector selector;
};

// A counter, Service or budget that depends on the pods that a matcher selects.
struct MatcherSubscriber {
  enum class Kind : std::uint8_t {
    kCounter,               // `id` is a CounterId that counts the matching pods.
    kActiveCounter,         // Like kCounter, but excludes terminating pods.
    kRequiredAntiAffinity,  // `id` is a CounterId that counts the pods that have this term.
    kRequiredAffinity,      // `id` is as for kRequiredAntiAffinity.
    kPreferredAffinity,     // `id` is as for kRequiredAntiAffinity; `weight` is negative for anti-affinity.
    kService,
    kBudget,
  };
  Kind kind = Kind::kCounter;
  std::int16_t weight = 0;
  std::uint32_t id = 0;
  DomainSetId domain_set = DomainSetId::kNone;
  bool operator==(const MatcherSubscriber&) const = default;
};

struct LabelSet {
  absl::InlinedVector<MatcherSubscriber, 4> subscribers;  // The subscribers of all matchers that match this label set.
  NamespaceId ns = NamespaceId::kNone;
  api::SharedLabels labels;
  absl::InlinedVector<MatcherId, 4> matchers;

  [[nodiscard]] bool is_matched_by(MatcherId matcher) const {
    return std::ranges::find(matchers, matcher) != matchers.end();
  }
};

struct Matcher {
  std::vector<MatchClause> clauses;  // All clauses must match.
  absl::InlinedVector<LabelSetId, 4> sets;
  absl::InlinedVector<MatcherSubscriber, 2> subscribers;
};

class LabelIndex {
 public:
  // A namespace's labels are fixed by the first call for `name`. If `labels` is null, it has only its name label.
  NamespaceId intern_namespace(std::string_view name, const api::SharedLabels& labels = nullptr);
  [[nodiscard]] NamespaceId find_namespace(std::string_view name) const { return namespace_ids_.find(name); }
  [[nodiscard]] const std::string& get_name(NamespaceId ns) const { return namespaces_[ns].name; }
  [[nodiscard]] const api::Labels& get_labels(NamespaceId ns) const { return *namespaces_[ns].labels; }

  LabelSetId intern(NamespaceId ns, const api::SharedLabels& labels);
  MatcherId intern(std::vector<MatchClause> clauses);
  MatcherId intern(NamespaceId ns, api::Selector selector);
  [[nodiscard]] const LabelSet& operator[](LabelSetId id) const { return sets_[id]; }
  [[nodiscard]] const Matcher& operator[](MatcherId id) const { return matchers_[id]; }
  [[nodiscard]] std::uint32_t get_label_set_count() const { return sets_.size(); }

  void subscribe(MatcherId matcher, const MatcherSubscriber& subscriber);
  void unsubscribe(MatcherId matcher, const MatcherSubscriber& subscriber);

 private:
  struct Namespace {
    std::string name;
    api::SharedLabels labels;
  };
  // For one label, one namespace or the wildcard: the label sets that have it, and the matchers that require it.
  struct PostingList {
    absl::InlinedVector<LabelSetId, 4> sets;
    absl::InlinedVector<MatcherId, 4> matchers;
  };
  using Digest = std::size_t;  // Collisions only add candidates, and each candidate is checked.
  using Digests = absl::InlinedVector<Digest, 8>;

  [[nodiscard]] Digests find_smallest_posting_lists(const Matcher& matcher) const;
  void link_if_matching(LabelSetId set, MatcherId matcher);

  IdTable<NamespaceId, Namespace> namespaces_;
  NameIndex<NamespaceId> namespace_ids_;
  IdTable<LabelSetId, LabelSet> sets_;
  absl::flat_hash_map<Digest, absl::InlinedVector<LabelSetId, 4>> sets_by_digest_;
  IdTable<MatcherId, Matcher> matchers_;
  NameIndex<MatcherId> matcher_ids_;
  absl::flat_hash_map<Digest, PostingList> postings_;
};

}  // namespace zonal::cluster
