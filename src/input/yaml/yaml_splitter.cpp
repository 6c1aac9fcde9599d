// Splits YAML into documents and List items, and converts each to JSON as its events are parsed.
#include "input/splitter.h"
#include "input/yaml/yaml_parser.h"

namespace zonal::input {
namespace {

class YamlSplitter final : public DocumentSplitter {
 public:
  YamlSplitter(InputStream& source, std::uint32_t first_line) : DocumentSplitter(source), parser_(source, first_line) {}

 private:
  enum class ParserState : std::uint8_t { kStream, kDocument, kItems };

  bool split_batch(DocumentBatch& batch) override {
    // The padding must be appended even if an exception ends the batch.
    struct PaddingGuard {
      std::string& text;
      ~PaddingGuard() { text.append(JsonParser::kPadding, ' '); }
    } const padding_guard{batch.text};

    batch.text.clear();
    while (batch.text.size() < kBatchBytes) {
      if (state_ == ParserState::kItems) {
        parse_item(batch);
      } else if (state_ == ParserState::kDocument) {
        parse_member(batch);
        if (state_ == ParserState::kStream && has_spooled_items()) break;
      } else if (parser_.advance_to_next_document()) {
        begin_document(batch);
      } else {
        return false;
      }
    }
    return true;
  }

  void begin_document(DocumentBatch& batch) {
    document_ = {.line = parser_.get_line()};
    if (parser_.get_event_type() == YAML_MAPPING_START_EVENT) {
      text_ = "{";
      state_ = ParserState::kDocument;
    } else if (parser_.get_event_type() == YAML_SEQUENCE_START_EVENT) {
      begin_list(R"({"kind":"List"})", document_.line);
      state_ = ParserState::kItems;
    } else if (parser_.get_scalar().contains(kNoBreakSpace)) {
      parser_.throw_error(kNoBreakSpaceError);
    } else if (const DocumentSpan span = convert_node(batch); !batch.text.ends_with("null")) {
      add_document(batch, span);
    }
  }

  void parse_member(DocumentBatch& batch) {
    if (parser_.advance() == YAML_MAPPING_END_EVENT) return end_document(batch);
    const std::string_view key = parser_.get_scalar();
    if (key == "kind") ++document_.kind_count;
    if (key == "Pulled") document_.has_pulled_key = true;
    if (key == "metadata") ++document_.metadata_count;
    // kubectl would silently keep only the last of the objects.
    if (document_.kind_count > 1 && document_.metadata_count > 1) {
      parser_.throw_error("kind and metadata are given twice; is a \"---\" missing between two objects?");
    }
    parser_.start_object({});
    if (key != "items" || document_.is_list) return parser_.append_member(text_);

    text_ += R"("items":)";
    if (parser_.advance() == YAML_SEQUENCE_START_EVENT && !parser_.is_anchored() &&
        begin_list(text_ + "[]}", document_.line)) {
      text_ += "[]";
      document_.is_list = true;
      state_ = ParserState::kItems;
    } else {
      parser_.append_node(text_);
    }
    text_ += ',';
  }

  void parse_item(DocumentBatch& batch) {
    if (parser_.advance() == YAML_SEQUENCE_END_EVENT) {
      state_ = document_.is_list ? ParserState::kDocument : ParserState::kStream;
    } else {
      add_item(batch, convert_node(batch));
    }
  }

  void end_document(DocumentBatch& batch) {
    state_ = ParserState::kStream;
    close_container(text_, '}');
    if (document_.is_list) {
      // YAML has no closing bracket that would reveal truncation, but kubectl prints the kind last.
      if (document_.kind_count == 0) parser_.throw_error("the List has no kind, so the file may be truncated");
      end_list(text_);
    } else if (document_.kind_count > 0 || !document_.has_pulled_key) {  // Helm prints "Pulled:" for each OCI chart.
      add_document(batch, {batch.text.size(), text_.size(), document_.line});
      batch.text += text_;
    }
  }

  DocumentSpan convert_node(DocumentBatch& batch) {
    DocumentSpan span{.offset = batch.text.size(), .line = parser_.get_line()};
    parser_.start_object(batch.text);
    parser_.append_node(batch.text);
    span.size = batch.text.size() - span.offset;
    return span;
  }

  struct DocumentState {
    std::uint32_t line = 0;
    int kind_count = 0;
    int metadata_count = 0;
    bool has_pulled_key = false;
    bool is_list = false;
  };

  YamlParser parser_;
  ParserState state_ = ParserState::kStream;
  DocumentState document_;
  std::string text_;  // The JSON of the current document, without a List's items.
};

}  // namespace

std::unique_ptr<DocumentSplitter> create_yaml_splitter(InputStream& source, std::uint32_t first_line) {
  return std::make_unique<YamlSplitter>(source, first_line);
}

}  // namespace zonal::input
