#include "kube/snapshot/snapshot.h"

#include "base/abseil.h"
#include "base/json_writer.h"
#include "input/read.h"
#include "input/yaml/yaml.h"
#include "kube/snapshot/allow_list.h"

namespace zonal::kube {
namespace {

std::string format_provenance(const api::Provenance& provenance) {
  JsonWriter out;
  out.begin_object()
      .write_key("apiVersion")
      .write_value("v1")
      .write_key("kind")
      .write_value("ConfigMap")
      .write_key("metadata")
      .begin_object();
  out.write_field("name", api::Provenance::kConfigMapName).write_key("namespace").write_value("default").end_object();
  out.write_key("data").begin_object().write_field("serverVersion", provenance.server_version);
  out.write_field("forbidden", absl::StrJoin(provenance.forbidden_kinds, ",")).write_key("trimmed").write_value("true");
  return out.end_object().end_object().take_text();
}

}  // namespace

void Snapshot::ObjectBuffer::add(const api::Kind& kind, std::string_view api_version, Json item) {
  objects.push_back(filter_allowed_fields(item, api_version, kind.name));
}

void Snapshot::add_cluster(Client& client) {
  provenance_ = collect_cluster(client, [this]() -> ListCollector& { return buffers_.emplace_back(); });
}

void Snapshot::add_path(const std::string& path) {
  api::Pool pool;
  api::Objects texts;
  const auto trim = [](Json object, const api::DecodeContext& list) {
    const api::TypeMeta type = api::get_type_meta(object, list);
    return filter_allowed_fields(object, type.api_version, type.kind);
  };
  input::read_path(path, {.as_text = trim}, pool, texts);
  ObjectBuffer& buffer = buffers_.emplace_back();
  for (auto& each : texts.all<api::Custom>()) buffer.objects.push_back(std::exchange(each, nullptr)->text);
}

std::size_t Snapshot::size() const {
  std::size_t count = 0;
  for (const ObjectBuffer& buffer : buffers_) count += buffer.objects.size();
  return count;
}

void Snapshot::for_each_object(const std::function<void(std::string_view)>& callback) const {
  callback(format_provenance(provenance_));
  for (const ObjectBuffer& buffer : buffers_) {
    for (const std::string& object : buffer.objects) callback(object);
  }
}

void Snapshot::write(Format format, input::AtomicFileWriter& file) const {
  const bool as_yaml = format == Format::kYaml;
  constexpr std::size_t kChunkBytes = 1 << 20;
  JsonParser parser;
  std::string text = as_yaml ? "apiVersion: v1\nkind: List\nitems:\n" : R"({"apiVersion":"v1","kind":"List","items":[)";
  std::string_view separator = "\n";
  for_each_object([&](std::string_view object) {
    if (as_yaml) {
      text += input::convert_json_to_yaml(parser.parse("[" + std::string(object) + "]"));
    } else {
      text.append(std::exchange(separator, ",\n")).append(object);
    }
    if (text.size() > kChunkBytes) file.write(std::exchange(text, {}));
  });
  file.write(as_yaml ? text : text + "\n]}\n");
  file.commit();
}

}  // namespace zonal::kube
