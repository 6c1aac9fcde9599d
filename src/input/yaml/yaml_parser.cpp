#include "input/yaml/yaml_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/json.h"
#include "base/json_writer.h"
#include "input/helm.h"
#include "input/limits.h"
#include "input/splitter.h"
#include "input/yaml/yaml.h"
#include "input/yaml/yaml_scalar.h"

namespace zonal::input {
namespace {

const char* to_c_string(const yaml_char_t* text) { return reinterpret_cast<const char*>(text); }

std::uint32_t count_newlines(std::string_view text) {
  std::uint32_t count = 0;
  for (std::size_t offset = text.find('\n'); offset != std::string_view::npos; offset = text.find('\n', offset + 1))
    ++count;
  return count;
}

}  // namespace

YamlParser::YamlParser(InputStream& source, std::uint32_t first_line) : source_(source), first_line_(first_line) {
  if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
  yaml_parser_set_input(&parser_, handle_read, this);
}

YamlParser::~YamlParser() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

int YamlParser::handle_read(void* self, unsigned char* buffer, std::size_t size, std::size_t* size_read) {
  YamlParser& parser = *static_cast<YamlParser*>(self);
  try {
    if (parser.bytes_read_ - parser.bytes_read_at_last_event_ > kMaxObjectBytes) {
      parser.source_.throw_error(parser.first_line_ + parser.parser_.mark.line, format_size_limit_error());
    }
    const std::string_view text = parser.consume_input(size);
    *size_read = text.copy(reinterpret_cast<char*>(buffer), size);
    if (!text.empty()) parser.last_chunk_ = text;
    parser.bytes_read_ += text.size();
    parser.newlines_read_ += count_newlines(text);
    return 1;
  } catch (...) {
    parser.read_error_ = std::current_exception();
    return 0;
  }
}

// Files concatenated with `cat` retain their byte order marks, which libyaml would count as indentation.
std::string_view YamlParser::consume_input(std::size_t max_size) {
  while (last_chunk_.ends_with('\n') && source_.peek(kByteOrderMark.size()) == kByteOrderMark) {
    source_.skip(kByteOrderMark.size());
  }
  std::string_view text = source_.peek(max_size + kByteOrderMark.size());
  text = text.substr(0, std::min(max_size, text.find(kByteOrderMark, 1)));
  source_.skip(text.size());
  return text;
}

yaml_event_type_t YamlParser::advance() {
  yaml_event_delete(&event_);
  if (yaml_parser_parse(&parser_, &event_) == 0) throw_parse_error();
  bytes_read_at_last_event_ = bytes_read_;
  return event_.type;
}

bool YamlParser::advance_to_next_document() {
  while (advance() != YAML_DOCUMENT_START_EVENT) {
    if (get_event_type() == YAML_STREAM_END_EVENT || get_event_type() == YAML_NO_EVENT) return false;
  }
  if (!anchors_.empty()) anchors_ = {};
  anchored_bytes_ = 0;
  advance();
  return true;
}

void YamlParser::throw_parse_error() const {
  if (read_error_) std::rethrow_exception(read_error_);
  if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
  if (parser_.error == YAML_READER_ERROR) {
    // libyaml's reader is ahead of its scanner, and reports only a byte offset.
    const std::size_t unread = std::min<std::uint64_t>(bytes_read_ - parser_.problem_offset, last_chunk_.size());
    const std::uint32_t later_newlines =
        count_newlines(std::string_view(last_chunk_).substr(last_chunk_.size() - unread));
    source_.throw_error(first_line_ + newlines_read_ - later_newlines,
                        fmt::format("this is not UTF-8 text: {}", parser_.problem));
  }
  const std::uint32_t problem_line = first_line_ + parser_.problem_mark.line;
  if (has_template_actions(last_chunk_)) source_.throw_error(problem_line, kUnrenderedTemplate);
  std::string problem = fmt::format("invalid YAML: {}", parser_.problem);
  if (parser_.context != nullptr) {
    problem += fmt::format(", {} that starts on line {}", parser_.context, first_line_ + parser_.context_mark.line);
  }
  const int next = parser_.buffer.pointer < parser_.buffer.last ? *parser_.buffer.pointer : 0;
  if (next == '\t') problem = "invalid YAML: indent with spaces, not tabs";
  if (next == '`') problem = "invalid YAML: remove the ``` lines of Markdown, or quote the value";
  if (last_chunk_.contains(kNoBreakSpace)) problem += " (the text has non-breaking spaces)";
  source_.throw_error(problem_line, problem);
}

void YamlParser::throw_error(std::string_view problem) const {
  source_.throw_error(get_line(), has_template_actions(last_chunk_) ? kUnrenderedTemplate : problem);
}

std::string_view YamlParser::get_scalar() const {
  if (get_event_type() != YAML_SCALAR_EVENT) return {};
  return {to_c_string(event_.data.scalar.value), event_.data.scalar.length};
}

const char* YamlParser::get_anchor() const {
  switch (get_event_type()) {
    case YAML_SCALAR_EVENT: return to_c_string(event_.data.scalar.anchor);
    case YAML_SEQUENCE_START_EVENT: return to_c_string(event_.data.sequence_start.anchor);
    case YAML_MAPPING_START_EVENT: return to_c_string(event_.data.mapping_start.anchor);
    default: return nullptr;
  }
}

bool YamlParser::is_merge_key() const {
  return get_scalar() == "<<" && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

void YamlParser::append_node(std::string& out) {
  if (!is_anchored()) {
    append_unanchored_node(out);
  } else {
    const std::string name = get_anchor();
    const std::size_t start = out.size();
    anchors_[name].clear();  // Empty until the node is complete, so that a recursive alias is detected.
    append_unanchored_node(out);
    constexpr std::size_t kEntryBytes = 100;
    anchored_bytes_ += out.size() - start + name.size() + kEntryBytes;
    if (anchored_bytes_ > kMaxAnchoredBytes) {
      source_.throw_error(get_line(),
                          fmt::format("anchors hold more than the limit of {} MiB", kMaxAnchoredBytes / kMiB));
    }
    anchors_[name] = out.substr(start);
  }
  if (out.size() > object_start_ + kMaxObjectBytes) source_.throw_error(get_line(), format_size_limit_error());
}

void YamlParser::append_unanchored_node(std::string& out) {
  if (get_event_type() == YAML_SCALAR_EVENT) return append_scalar(out);
  if (get_event_type() == YAML_ALIAS_EVENT) return append_alias(out);
  if (++depth_ > JsonParser::kMaxDepth) {
    source_.throw_error(get_line(), fmt::format("nested more than {} levels deep", JsonParser::kMaxDepth));
  }
  if (get_event_type() == YAML_MAPPING_START_EVENT) {
    out += '{';
    while (advance() != YAML_MAPPING_END_EVENT) append_member(out);
    close_container(out, '}');
  } else {
    out += '[';
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      append_node(out);
      out += ',';
    }
    close_container(out, ']');
  }
  --depth_;
}

void YamlParser::append_scalar(std::string& out) const {
  bool resolves = event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
  if (event_.data.scalar.tag != nullptr) {
    const std::string_view tag = to_c_string(event_.data.scalar.tag);
    resolves = tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
  }
  if (!resolves || !append_if_not_string(out, get_scalar())) append_json_string(out, get_scalar());
}

void YamlParser::append_alias(std::string& out) {
  const char* name = to_c_string(event_.data.alias.anchor);
  const auto found = anchors_.find(name);
  // Neither message quotes the name, which may be an unquoted password.
  if (found == anchors_.end())
    throw_error("an alias has no anchor earlier in its document; quote a value that starts with *");
  if (found->second.empty()) throw_error("an anchor contains an alias to itself");
  aliased_bytes_ += found->second.size();
  if (aliased_bytes_ > kMaxObjectBytes + kMaxAliasGrowth * bytes_read_) {
    source_.throw_error(get_line(), fmt::format("aliases expand past the limit of {} MiB plus {} times the input",
                                                kMaxObjectBytes / kMiB, kMaxAliasGrowth));
  }
  out += found->second;
}

void YamlParser::append_member(std::string& out) {
  if (is_merge_key()) {
    advance();
    append_merged_members(out);
    return;
  }
  append_key(out);
  out += ':';
  advance();
  append_node(out);
  out += ',';
}

void YamlParser::append_key(std::string& out) {
  // `name: {{ x }}` is well-formed YAML: a mapping whose key is a mapping.
  if (get_event_type() == YAML_MAPPING_START_EVENT && event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE) {
    source_.throw_error(get_line(), kUnrenderedTemplate);
  }
  if (get_scalar().starts_with(kNoBreakSpace)) throw_error(kNoBreakSpaceError);
  const std::size_t start = out.size();
  append_node(out);
  if (out[start] == '{' || out[start] == '[') throw_error("a key must be a string, a number or a boolean");
  if (out[start] != '"') out.insert(start, 1, '"').push_back('"');
}

// The JSON reader uses the last of two duplicate keys, so a merge only needs to append members. As in kubectl, merged
// members override the keys that precede the merge key.
void YamlParser::append_merged_members(std::string& out) {
  const std::size_t start = out.size();
  append_node(out);
  std::vector<std::string> mappings{out.substr(start)};
  out.resize(start);
  if (mappings[0].starts_with('[')) {
    try {
      JsonParser parser;
      mappings = parser.parse(mappings[0]).decode_list([](Json each) { return each.dump(); });
    } catch (const api::InputError& error) {
      throw_error(error.what());
    }
    std::ranges::reverse(mappings);  // In a list, the first mapping takes precedence.
  }
  for (const std::string& mapping : mappings) {
    if (!mapping.starts_with('{')) throw_error("<< takes a mapping or a list of mappings");
    if (mapping.size() > 2) out.append(mapping, 1, mapping.size() - 2).push_back(',');
  }
}

std::string convert_yaml_to_json(std::string_view yaml, std::string_view name) {
  const std::unique_ptr<InputStream> source = convert_to_utf8(open_text(yaml, name));
  YamlParser parser(*source, 1);
  std::string found = "null";
  while (parser.advance_to_next_document()) {
    const std::uint32_t line = parser.get_line();
    std::string json;
    parser.append_node(json);
    if (json == "null") continue;
    if (found != "null") source->throw_error(line, "expected one YAML document, found a second");
    found = std::move(json);
  }
  return found;
}

}  // namespace zonal::input
