#include "live/lab/manifests.h"

#include <algorithm>

#include "api/decode/internal.h"
#include "input/read.h"
#include "kube/merge_patch.h"

namespace zonal::live::lab {

void Manifests::add(std::string text, const Origin& origin) {
  api::Pool pool;
  JsonParser parser;
  const Json json = parser.parse(text);
  Manifest manifest{.kind = json["kind"].get_string(),
                    .text = std::move(text),
                    .origin = origin,
                    .decoded = api::decode_object(json, {pool, default_namespace_, origin})};
  if (manifest.decoded.index() == 0) return;
  std::visit(
      [&]<typename Alternative>(const Alternative& alternative) {
        if constexpr (!std::is_same_v<Alternative, std::monostate>) {
          manifest.ns = alternative->meta.ns;
          manifest.name = alternative->meta.name;
        }
      },
      manifest.decoded);

  const auto* custom = std::get_if<api::Shared<api::Custom>>(&manifest.decoded);
  const std::string qualified_kind = manifest.kind + (custom != nullptr ? "." + (*custom)->group : "");
  const auto [entry, is_new] = indexes_.try_emplace({qualified_kind, manifest.ns, manifest.name}, manifests_.size());
  if (is_new) return manifests_.push_back(std::move(manifest));
  Manifest& earlier = manifests_[entry->second];
  if (JsonParser earlier_parser; !json["spec"]["replicas"]) {
    if (const Json replicas = earlier_parser.parse(earlier.text)["spec"]["replicas"]) {
      return add(kube::apply_merge_patch(manifest.text, R"({"spec":{"replicas":)" + replicas.dump() + "}}"), origin);
    }
  }
  earlier = std::move(manifest);
}

void Manifests::add_path(const std::string& path) {
  api::Pool pool;
  api::Objects texts;
  input::read_path(path, {.default_namespace = default_namespace_, .as_text = api::get_object_text}, pool, texts);
  for (const auto& each : texts.all<api::Custom>()) add(each->text, each->meta.origin);
}

bool Manifests::has_kind(std::string_view kind) const {
  return std::ranges::find(manifests_, kind, &Manifest::kind) != manifests_.end();
}

api::Objects Manifests::to_objects() const {
  api::Objects objects;
  for (const Manifest& manifest : manifests_) objects.add(manifest.decoded);
  objects.finish();
  return objects;
}

}  // namespace zonal::live::lab
