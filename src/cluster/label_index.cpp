#include "cluster/label_index.h"

namespace zonal::cluster {
namespace {

constexpr std::size_t kWildcardDigest = 0;

std::size_t compute_digest(NamespaceId ns) { return absl::HashOf(to_index(ns)); }
std::size_t compute_digest(const std::string& key, const std::string& value) { return absl::HashOf(key, value); }

}  // namespace

NamespaceId LabelIndex::intern_namespace(std::string_view name, const api::SharedLabels& labels) {
  return namespace_ids_.intern(name, [&] {
    return namespaces_.add(
        {std::string(name), labels ? labels : api::share_labels({{api::kNamespaceNameLabel, name}})});
  });
}

LabelSetId LabelIndex::intern(NamespaceId ns, const api::SharedLabels& labels) {
  Digests digests{kWildcardDigest, compute_digest(ns)};
  for (const auto& [key, value] : *labels) digests.push_back(compute_digest(key, value));
  auto& same_digest = sets_by_digest_[absl::HashOf(digests)];
  for (const LabelSetId id : same_digest) {
    if (sets_[id].ns == ns && (sets_[id].labels == labels || *sets_[id].labels == *labels)) return id;
  }

  const LabelSetId id = same_digest.emplace_back(sets_.add({.ns = ns, .labels = labels}));
  for (const Digest digest : digests) {
    PostingList& posting = postings_[digest];
    posting.sets.push_back(id);
    for (const MatcherId matcher : posting.matchers) link_if_matching(id, matcher);
  }
  return id;
}

MatcherId LabelIndex::intern(NamespaceId ns, api::Selector selector) {
  std::vector<MatchClause> clauses;
  clauses.push_back({.namespaces = {ns}, .selector = std::move(selector)});
  return intern(std::move(clauses));
}

MatcherId LabelIndex::intern(std::vector<MatchClause> clauses) {
  std::string key;
  const auto add_to_key = [&key](const api::Selector& selector) {
    for (const auto& [label, op, values] : selector.requirements) {
      key.append(label).append(1, '\0').append(1, static_cast<char>(op));
      for (const std::string& value : values) key.append(value).append(1, '\0');
      key += '\n';
    }
  };
  for (MatchClause& clause : clauses) {
    std::ranges::sort(clause.selector.requirements);
    for (const NamespaceId ns : clause.namespaces) key.append(get_name(ns)).append(",");
    if (clause.namespace_selector) add_to_key(*clause.namespace_selector);
    key += clause.namespace_selector ? '?' : '/';
    add_to_key(clause.selector);
    key += ';';
  }
  return matcher_ids_.intern(key, [&] {
    const MatcherId id = matchers_.add({std::move(clauses)});
    for (const Digest digest : find_smallest_posting_lists(matchers_[id])) {
      PostingList& posting = postings_[digest];
      posting.matchers.push_back(id);
      for (const LabelSetId set : posting.sets) link_if_matching(set, id);
    }
    return id;
  });
}

// Returns the smallest group of posting lists found that together contain every label set that `matcher` can match.
LabelIndex::Digests LabelIndex::find_smallest_posting_lists(const Matcher& matcher) const {
  Digests best{kWildcardDigest};
  std::size_t best_size = SIZE_MAX;
  const auto update_best = [&](const Digests& digests) {
    std::size_t size = 0;
    for (const Digest digest : digests) {
      const auto found = postings_.find(digest);
      if (found != postings_.end()) size += found->second.sets.size() + found->second.matchers.size();
    }
    if (size >= best_size) return;
    best = digests;
    best_size = size;
  };
  for (const MatchClause& clause : matcher.clauses) {
    for (const api::Requirement& requirement : clause.selector.requirements) {
      if (requirement.op != api::Operator::kIn) continue;
      Digests digests;
      for (const std::string& value : requirement.values) digests.push_back(compute_digest(requirement.key, value));
      update_best(digests);
    }
    if (clause.namespace_selector) continue;
    Digests digests;
    for (const NamespaceId ns : clause.namespaces) digests.push_back(compute_digest(ns));
    update_best(digests);
  }
  return best;
}

void LabelIndex::link_if_matching(LabelSetId set_id, MatcherId matcher_id) {
  LabelSet& set = sets_[set_id];
  Matcher& matcher = matchers_[matcher_id];
  const auto matches_clause = [&](const MatchClause& clause) {
    return (std::ranges::find(clause.namespaces, set.ns) != clause.namespaces.end() ||
            (clause.namespace_selector && clause.namespace_selector->matches(get_labels(set.ns)))) &&
           clause.selector.matches(*set.labels);
  };
  if (!std::ranges::all_of(matcher.clauses, matches_clause) || set.is_matched_by(matcher_id)) return;
  set.matchers.push_back(matcher_id);
  set.subscribers.insert(set.subscribers.end(), matcher.subscribers.begin(), matcher.subscribers.end());
  matcher.sets.push_back(set_id);
}

void LabelIndex::subscribe(MatcherId matcher, const MatcherSubscriber& subscriber) {
  matchers_[matcher].subscribers.push_back(subscriber);
  for (const LabelSetId set : matchers_[matcher].sets) sets_[set].subscribers.push_back(subscriber);
}

void LabelIndex::unsubscribe(MatcherId matcher, const MatcherSubscriber& subscriber) {
  const auto erase_from = [&subscriber](auto& watchers) { watchers.erase(std::ranges::find(watchers, subscriber)); };
  erase_from(matchers_[matcher].subscribers);
  for (const LabelSetId set : matchers_[matcher].sets) erase_from(sets_[set].subscribers);
}

}  // namespace zonal::cluster
