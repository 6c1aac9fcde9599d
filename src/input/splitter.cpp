#include "input/splitter.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include "input/json/json_scan.h"
#include "input/limits.h"

namespace zonal::input {
namespace {

[[noreturn]] void throw_spool_error(const InputStream& source) {
  source.throw_error(0, fmt::format("the List's kind follows its items, which could not be buffered in /tmp: {}",
                                    std::strerror(errno)));
}

std::string_view get_string_or_empty(Json value) { return value.is_string() ? value.get_view() : std::string_view(); }

bool has_kind_field(std::string_view item) {
  const std::string padded = std::string(item).append(JsonParser::kPadding, ' ');
  return !item.starts_with('{') || find_member({padded.data(), item.size()}, "kind") != std::string_view::npos;
}

}  // namespace

ItemType ItemType::from_list(Json list) {
  constexpr std::string_view kSuffix = "List";
  const std::string_view kind = get_string_or_empty(list["kind"]);
  if (!kind.ends_with(kSuffix) || kind == kSuffix) return {};
  return {std::string(get_string_or_empty(list["apiVersion"])),
          std::string(kind.substr(0, kind.size() - kSuffix.size()))};
}

bool DocumentSplitter::read_next_batch(DocumentBatch& batch) {
  batch.spans.clear();
  batch.types.clear();
  if (is_reading_spool_) {
    read_spooled_items(batch);
  } else {
    has_more_ = split_batch(batch);
  }
  return has_more_ || is_reading_spool_;
}

void DocumentSplitter::add_document(DocumentBatch& batch, DocumentSpan span) {
  found_document_ = true;
  batch.spans.push_back(span);
  batch.types.emplace_back();
}

Json DocumentSplitter::parse_list(std::string_view text) {
  if (!parser_) parser_ = std::make_unique<JsonParser>();
  try {
    return parser_->parse(text);
  } catch (const api::InputError& error) {
    source_.throw_error(list_line_, fmt::format("around the List's items: {}", error.what()));
  }
}

bool DocumentSplitter::begin_list(std::string_view head, std::uint32_t line) {
  list_line_ = line;
  const Json list = parse_list(head);
  const std::string_view kind = get_string_or_empty(list["kind"]);
  if (!kind.empty() && !kind.ends_with("List")) return false;
  found_document_ = true;
  kind_is_known_ = !kind.empty();
  type_ = std::make_shared<const ItemType>(ItemType::from_list(list));
  item_count_ = 0;
  return true;
}

void DocumentSplitter::add_item(DocumentBatch& batch, DocumentSpan span) {
  span.item = ++item_count_;
  const std::string_view text = std::string_view(batch.text).substr(span.offset, span.size);
  if (spool_file_ || (item_count_ == 1 && !kind_is_known_ && !has_kind_field(text))) {
    spool_item(text, span);
  } else {
    batch.spans.push_back(span);
    batch.types.push_back(type_);
  }
}

void DocumentSplitter::end_list(std::string_view list) {
  const Json parsed = parse_list(list);
  if (parsed["items"].is_array() && !parsed["items"].get_items().empty()) {
    source_.throw_error(list_line_, "items is given twice; is a \"---\" missing between two Lists?");
  }
  if (!spool_file_) return;
  type_ = std::make_shared<const ItemType>(ItemType::from_list(parsed));
  if (std::fseek(spool_file_.get(), 0, SEEK_SET) != 0) throw_spool_error(source_);
  is_reading_spool_ = true;
}

void DocumentSplitter::spool_item(std::string_view text, const DocumentSpan& span) {
  if (!spool_file_) spool_file_.reset(std::tmpfile());
  if (!spool_file_ || std::fwrite(&span, sizeof span, 1, spool_file_.get()) != 1 ||
      std::fwrite(text.data(), text.size(), 1, spool_file_.get()) != 1) {
    throw_spool_error(source_);
  }
}

void DocumentSplitter::read_spooled_items(DocumentBatch& batch) {
  std::size_t used = 0;
  DocumentSpan span;
  while (used < kBatchBytes && std::fread(&span, sizeof span, 1, spool_file_.get()) == 1) {
    span.offset = used;
    used += span.size;
    batch.text.resize(used + JsonParser::kPadding);
    if (std::fread(batch.text.data() + span.offset, span.size, 1, spool_file_.get()) != 1) throw_spool_error(source_);
    batch.spans.push_back(span);
    batch.types.push_back(type_);
  }
  if (std::ferror(spool_file_.get()) != 0) throw_spool_error(source_);
  if (used >= kBatchBytes) return;
  spool_file_.reset();
  is_reading_spool_ = false;
}

std::string format_size_limit_error() {
  return fmt::format("one object is larger than the limit of {} MiB", kMaxObjectBytes / kMiB);
}

}  // namespace zonal::input
