#include "input/pipeline.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>

#include "api/decode/internal.h"
#include "input/helm.h"

namespace zonal::input {
namespace {

// Splitting is serial and about ten times as fast as decoding, so additional threads would be idle.
constexpr int kMaxThreads = 12;

int count_usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bool is_non_manifest(Json json) {
  return !json.is_object() || !(json["kind"] || json["apiVersion"] || json["metadata"] || json["spec"]);
}

// A quoted action, as in `name: "{{ .Release.Name }}"`, is well-formed YAML.
bool has_templated_name(const api::Object& object) {
  return std::visit(
      []<typename Alternative>(const Alternative& alternative) {
        if constexpr (std::is_same_v<Alternative, std::monostate>) {
          return false;
        } else {
          return alternative->meta.name.contains("{{");
        }
      },
      object);
}

struct BatchResult {
  std::vector<api::Object> objects;
  std::vector<ObjectRef> skipped_objects;
  std::vector<Origin> non_manifests;
  std::exception_ptr error;
};

// Per-thread state for decoding the spans of a batch into objects.
class BatchDecoder {
 public:
  BatchDecoder(const std::string& file, NonManifestPolicy non_manifest_policy, const ReadOptions& options,
               api::Pool& pool)
      : non_manifest_policy_(non_manifest_policy),
        as_text_(options.as_text),
        context_{.pool = pool,
                 .default_namespace = options.default_namespace,
                 .origin = {.file = std::make_shared<const std::string>(file)}} {}

  void decode_batch(const DocumentBatch& batch, BatchResult& out) {
    out.objects.reserve(batch.spans.size());
    for (std::size_t i = 0; i < batch.spans.size(); ++i) {
      const DocumentSpan& span = batch.spans[i];
      const std::string_view text = std::string_view(batch.text).substr(span.offset, span.size);
      context_.origin.line = span.line;
      context_.origin.item = span.item;
      decode_value(parse_json(text), text, batch.types[i].get(), out);
    }
  }

 private:
  Json parse_json(std::string_view text) {
    try {
      return parser_.parse_padded(text);
    } catch (const api::InputError& error) {
      throw_error(error.what());
    }
  }

  void decode_value(Json json, std::string_view text, const ItemType* type, BatchResult& out) {
    if (!json) return;
    if (non_manifest_policy_ == NonManifestPolicy::kSkip && is_non_manifest(json))
      return out.non_manifests.push_back(context_.origin);
    if (!json.is_object()) throw_error("expected a Kubernetes object in YAML or JSON, as `kubectl get -o json` prints");
    context_.text = text;
    context_.api_version = type != nullptr ? std::string_view(type->api_version) : std::string_view();
    context_.kind = type != nullptr ? std::string_view(type->kind) : std::string_view();
    api::Object object = api::decode_object(json, context_);
    if (has_templated_name(object)) throw_error(kUnrenderedTemplate);
    if (as_text_ && object.index() != 0) {
      out.objects.push_back(
          api::make_object(api::Custom{.meta = {.origin = context_.origin}, .text = as_text_(json, context_)}));
    } else if (object.index() != 0) {
      out.objects.push_back(std::move(object));
    } else if (json["kind"].get_view().ends_with("List") && json["items"]) {
      // A nested List, which the splitter emits as a single item.
      if (!json["items"].is_array()) throw_error("items: expected a list");
      const ItemType inner = ItemType::from_list(json);
      for (const Json item : json["items"].get_items()) decode_value(item, {}, &inner, out);
    } else {
      out.skipped_objects.push_back(api::identify_object(json, context_));
    }
  }

  [[noreturn]] void throw_error(std::string_view problem) const {
    throw api::InputError(fmt::format("{}: {}", to_string(context_.origin), problem));
  }

  NonManifestPolicy non_manifest_policy_;
  decltype(ReadOptions::as_text) as_text_;
  api::DecodeContext context_;
  JsonParser parser_;
};

// Each thread locks the splitter to read one batch, then decodes that batch while its bytes are still in the core's
// cache.
class DecodePipeline {
 public:
  DecodePipeline(DocumentSplitter& splitter, NonManifestPolicy non_manifest_policy, const ReadOptions& options,
                 api::Pool& pool, api::Objects& into)
      : splitter_(splitter), non_manifest_policy_(non_manifest_policy), options_(options), pool_(pool), into_(into) {}

  void run() {
    std::vector<std::jthread> workers;
    int batches = 0;
    run_worker([&] {
      if (options_.on_progress) options_.on_progress(position_);
      if (++batches == kSingleThreadedBatches && !finished_) start_workers(workers);
    });
    workers.clear();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr int kSingleThreadedBatches = 2;  // A small input is decoded before a thread could start.

  void start_workers(std::vector<std::jthread>& workers) {
    try {
      for (int remaining = std::min(count_usable_cores(), kMaxThreads) - 1; remaining > 0; --remaining) {
        workers.emplace_back([this] { run_worker([] {}); });
      }
    } catch (const std::system_error&) {
      return;  // If the process limit is reached, continues with the threads that started.
    }
  }

  void run_worker(const std::function<void()>& after_batch) {
    DocumentBatch batch;
    std::optional<BatchDecoder> decoder;
    for (;;) {
      BatchResult result;
      const std::optional<std::uint64_t> batch_index = split_next_batch(batch, result);
      if (!batch_index) return;
      try {
        if (!decoder) decoder.emplace(splitter_.source().name(), non_manifest_policy_, options_, pool_);
        decoder->decode_batch(batch, result);
        after_batch();
      } catch (...) {
        result.error = std::current_exception();  // This error precedes any splitter error in the input.
        finished_ = true;
      }
      merge_result(*batch_index, std::move(result));
    }
  }

  std::optional<std::uint64_t> split_next_batch(DocumentBatch& batch, BatchResult& result) {
    const std::scoped_lock lock(splitter_mutex_);
    if (finished_) return std::nullopt;
    try {
      if (!splitter_.read_next_batch(batch)) finished_ = true;
      if (options_.on_progress) position_ = splitter_.source().get_position();
    } catch (...) {
      result.error = std::current_exception();
      finished_ = true;
    }
    return next_batch_index_++;
  }

  void merge_result(std::uint64_t batch_index, BatchResult result) {
    const std::scoped_lock lock(results_mutex_);
    pending_results_.emplace(batch_index, std::move(result));
    while (!error_) {
      auto next = pending_results_.extract(merged_count_);
      if (!next) break;
      ++merged_count_;
      BatchResult& ready = next.mapped();
      error_ = ready.error;
      for (api::Object& object : ready.objects) into_.add(std::move(object));
      InputCoverage& coverage = into_.get_coverage();
      coverage.decoded_count += ready.objects.size();
      for (ObjectRef& object : ready.skipped_objects) coverage.add_skipped_object(std::move(object));
      for (const Origin& origin : ready.non_manifests)
        coverage.skipped_files.add({origin, SkippedFile::Reason::kNotManifest});
    }
  }

  DocumentSplitter& splitter_;
  NonManifestPolicy non_manifest_policy_;
  const ReadOptions& options_;
  api::Pool& pool_;
  api::Objects& into_;

  std::mutex splitter_mutex_;
  std::uint64_t next_batch_index_ = 0;
  std::atomic<bool> finished_ = false;
  std::atomic<std::uint64_t> position_ = 0;

  std::mutex results_mutex_;
  std::map<std::uint64_t, BatchResult> pending_results_;  // Results that are waiting for an earlier batch.
  std::uint64_t merged_count_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void decode_batches(DocumentSplitter& splitter, NonManifestPolicy non_manifest_policy, const ReadOptions& options,
                    api::Pool& pool, api::Objects& into) {
  DecodePipeline(splitter, non_manifest_policy, options, pool, into).run();
}

}  // namespace zonal::input
