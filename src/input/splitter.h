// Splits a stream into objects, each as JSON text. Splitting is the only serial stage of reading: any thread can then
// parse and decode a batch independently.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "input/input_stream.h"

namespace zonal::input {

// The apiVersion and kind that a typed List, such as a PodList, implies for items that omit them.
struct ItemType {
  std::string api_version;
  std::string kind;

  [[nodiscard]] static ItemType from_list(Json list);
};

struct DocumentSpan {
  std::size_t offset = 0;
  std::size_t size = 0;
  std::uint32_t line = 0;
  std::uint32_t item = 0;  // Same meaning as Origin::item.
};

struct DocumentBatch {
  std::string text;  // Has parser padding after the last span.
  std::vector<DocumentSpan> spans;
  std::vector<std::shared_ptr<const ItemType>> types;  // One per span; null outside a List.
};

class DocumentSplitter {
 public:
  static constexpr std::size_t kBatchBytes = std::size_t{256} << 10;  // Fits in the per-core cache.

  explicit DocumentSplitter(InputStream& source) : source_(source) {}
  DocumentSplitter(const DocumentSplitter&) = delete;
  DocumentSplitter& operator=(const DocumentSplitter&) = delete;
  virtual ~DocumentSplitter() = default;

  // Refills `batch`, and returns true if more batches may follow. If it throws, `batch` contains the objects before the
  // error.
  bool read_next_batch(DocumentBatch& batch);

  [[nodiscard]] InputStream& source() const { return source_; }
  [[nodiscard]] bool has_found_document() const { return found_document_; }

 protected:
  void add_document(DocumentBatch& batch, DocumentSpan span);
  // `head` is a JSON object with the List's members that precede its items. Returns false if its kind is not a List.
  bool begin_list(std::string_view head, std::uint32_t line);
  void add_item(DocumentBatch& batch, DocumentSpan span);
  // `list` is the whole List without its items. If has_spooled_items() is true afterwards, the caller must end the
  // batch.
  void end_list(std::string_view list);

  [[nodiscard]] bool has_spooled_items() const { return spool_file_ != nullptr; }
  [[nodiscard]] std::uint32_t get_item_count() const { return item_count_; }
  [[nodiscard]] std::uint32_t list_line() const { return list_line_; }

 private:
  virtual bool split_batch(DocumentBatch& batch) = 0;
  Json parse_list(std::string_view text);
  void spool_item(std::string_view text, const DocumentSpan& span);
  void read_spooled_items(DocumentBatch& batch);

  struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  InputStream& source_;
  std::unique_ptr<JsonParser> parser_;
  std::shared_ptr<const ItemType> type_;
  // With sorted keys, the kind of a typed List follows its items, so the items are spooled to this temporary file.
  std::unique_ptr<std::FILE, FileCloser> spool_file_;
  bool kind_is_known_ = false;
  bool is_reading_spool_ = false;
  bool has_more_ = true;
  bool found_document_ = false;
  std::uint32_t item_count_ = 0;
  std::uint32_t list_line_ = 0;
};

// The JSON splitter stops where YAML begins, at a "---" or a comment, and sets `line` to that line number.
[[nodiscard]] std::unique_ptr<DocumentSplitter> create_json_splitter(InputStream& source, std::uint32_t& line);
[[nodiscard]] std::unique_ptr<DocumentSplitter> create_yaml_splitter(InputStream& source, std::uint32_t first_line);

[[nodiscard]] std::string format_size_limit_error();

}  // namespace zonal::input
