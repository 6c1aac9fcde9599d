// Splits JSON in place: a batch is a contiguous range of the input, and an incomplete object at its end starts the next
// batch.
#include <fmt/core.h>

#include <algorithm>

#include "input/json/json_scan.h"
#include "input/limits.h"
#include "input/splitter.h"

namespace zonal::input {
namespace {

class JsonSplitter final : public DocumentSplitter {
 public:
  JsonSplitter(InputStream& source, std::uint32_t& line) : DocumentSplitter(source), line_(line) {}

 private:
  enum class ExpectedToken : std::uint8_t { kDocument, kFirstItem, kItem, kComma, kListTail, kYaml };

  bool split_batch(DocumentBatch& batch) override {
    // The buffer starts small for small files, and grows to fit a large object.
    const std::size_t read_size = std::max(std::min(last_size_ * 4, kBatchBytes), incomplete_bytes_ * 2);
    batch.text.resize(read_size + JsonParser::kPadding);
    text_ = {batch.text.data(), source().read(batch.text.data(), read_size)};
    last_size_ = read_size;
    offset_ = 0;
    const bool is_last_batch = text_.size() < read_size;

    paused_ = false;
    while (!paused_ && skip_whitespace() && parse_next(batch)) {
    }
    source().unread(get_remaining_text());
    incomplete_bytes_ = paused_ ? 0 : get_remaining_text().size();
    if (expected_ == ExpectedToken::kYaml) return false;
    if (incomplete_bytes_ > kMaxObjectBytes)
      throw_error(format_size_limit_error() + ", or has an unclosed quote or bracket");
    if (is_last_batch && !paused_ && (incomplete_bytes_ > 0 || expected_ != ExpectedToken::kDocument)) {
      throw_error("the JSON is truncated, or has an unclosed quote or bracket");
    }
    return !is_last_batch || paused_;
  }

  // Each parse function returns false, and consumes nothing, if the text ends before the element is complete.
  bool parse_next(DocumentBatch& batch) {
    switch (expected_) {
      case ExpectedToken::kDocument: return parse_document(batch);
      case ExpectedToken::kFirstItem: return text_[offset_] == ']' ? end_items() : parse_item(batch);
      case ExpectedToken::kItem: return parse_item(batch);
      case ExpectedToken::kComma: return text_[offset_] == ']' ? end_items() : parse_comma();
      case ExpectedToken::kListTail: return parse_list_tail();
      case ExpectedToken::kYaml: break;
    }
    return false;
  }

  bool parse_document(DocumentBatch& batch) {
    const char first = text_[offset_];
    if (first == '-' || first == '#') {
      expected_ = ExpectedToken::kYaml;
      return false;
    }
    if (first == kByteOrderMark[0] &&
        kByteOrderMark.starts_with(get_remaining_text().substr(0, kByteOrderMark.size()))) {
      if (!get_remaining_text().starts_with(kByteOrderMark)) return false;
      offset_ += kByteOrderMark.size();
      return true;
    }
    if (first == '[') return begin_items(0, "");
    if (first != '{') throw_error("invalid JSON: text follows the end of an object");
    const std::size_t items = find_member(get_remaining_text(), "items");
    if (items != std::string_view::npos && get_remaining_text()[items] == '[' &&
        begin_items(items, get_remaining_text().substr(0, items))) {
      return true;
    }
    const std::optional<DocumentSpan> span = consume_container();
    if (span) add_document(batch, *span);
    return span.has_value();
  }

  // A top-level array, as `jq .items` prints, is treated as a List with an empty `head`.
  bool begin_items(std::size_t bracket, std::string_view head) {
    head_ = head;
    if (!begin_list(head.empty() ? R"({"kind":"List"})" : head_ + "[]}", line_)) return false;
    line_ += std::ranges::count(head, '\n');
    offset_ += bracket + 1;
    expected_ = ExpectedToken::kFirstItem;
    return true;
  }

  bool parse_item(DocumentBatch& batch) {
    constexpr std::string_view kNull = "null";
    std::optional<DocumentSpan> span;
    if (text_[offset_] == '{' || text_[offset_] == '[') {
      span = consume_container();
    } else if (get_remaining_text().starts_with(kNull)) {
      span = DocumentSpan{offset_, kNull.size(), line_};
      offset_ += kNull.size();
    } else if (!kNull.starts_with(get_remaining_text())) {
      throw_error(text_[offset_] == ']' ? "invalid JSON: a comma follows the last item" : "expected an object");
    }
    if (!span) return false;
    add_item(batch, *span);
    expected_ = ExpectedToken::kComma;
    return true;
  }

  bool parse_comma() {
    if (text_[offset_] != ',') throw_error("invalid JSON: expected a comma before this item");
    ++offset_;
    expected_ = ExpectedToken::kItem;
    return true;
  }

  bool end_items() {
    ++offset_;
    expected_ = head_.empty() ? ExpectedToken::kDocument : ExpectedToken::kListTail;
    return true;
  }

  bool parse_list_tail() {
    const std::optional<TextExtent> tail = find_container_end(get_remaining_text());
    if (!tail) return false;
    end_list(head_.append("[]").append(get_remaining_text().substr(0, tail->size)));
    offset_ += tail->size;
    line_ += tail->newlines;
    expected_ = ExpectedToken::kDocument;
    paused_ = has_spooled_items();
    return true;
  }

  std::optional<DocumentSpan> consume_container() {
    const std::optional<TextExtent> extent = find_container_end(get_remaining_text().substr(1));
    if (!extent) return std::nullopt;
    const DocumentSpan span{offset_, extent->size + 1, line_};
    if (span.size > kMaxObjectBytes) throw_error(format_size_limit_error());
    offset_ += span.size;
    line_ += extent->newlines;
    return span;
  }

  bool skip_whitespace() {
    for (; offset_ < text_.size(); ++offset_) {
      const char byte = text_[offset_];
      if (byte != ' ' && byte != '\n' && byte != '\r' && byte != '\t') return true;
      line_ += byte == '\n' ? 1 : 0;
    }
    return false;
  }

  [[nodiscard]] std::string_view get_remaining_text() const { return text_.substr(offset_); }

  [[noreturn]] void throw_error(std::string_view problem) const {
    const bool in_items = expected_ != ExpectedToken::kDocument && expected_ != ExpectedToken::kListTail;
    source().throw_error(line_,
                         in_items ? fmt::format("item {}: {}", get_item_count() + 1, problem) : std::string(problem));
  }

  std::uint32_t& line_;
  ExpectedToken expected_ = ExpectedToken::kDocument;
  std::string head_;
  std::string_view text_;
  std::size_t offset_ = 0;
  std::size_t last_size_ = 4096;
  std::size_t incomplete_bytes_ = 0;
  bool paused_ = false;
};

}  // namespace

std::unique_ptr<DocumentSplitter> create_json_splitter(InputStream& source, std::uint32_t& line) {
  return std::make_unique<JsonSplitter>(source, line);
}

}  // namespace zonal::input
