// Tests that every accepted format yields the same objects, and that every error message includes the location.
#include "input/read.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <zlib.h>
#include "base/rapidcheck_test.h"

#include <cstdlib>
#include <filesystem>

#include "base/json_writer.h"
#include "input/atomic_file.h"
#include "input/json/json_scan.h"
#include "input/limits.h"
#include "input/yaml/yaml.h"

namespace zonal::input {
namespace {

namespace fs = std::filesystem;

std::string make_json_pod(std::string_view name, std::string_view extra_fields = "") {
  return fmt::format(R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"{}"}}{}}})", name, extra_fields);
}
std::string make_yaml_pod(std::string_view name) {
  return fmt::format("apiVersion: v1\nkind: Pod\nmetadata:\n  name: {}\n", name);
}
std::string make_json_list(const std::string& items) {
  return R"({"apiVersion":"v1","items":[)" + items + R"(],"kind":"List"})";
}

std::string repeat_text(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string encode_utf16(std::string_view ascii, bool little_endian) {
  std::string out = little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char each : ascii) out += little_endian ? std::string{each, '\0'} : std::string{'\0', each};
  return out;
}

// Returns the pod names that `read` produces, or its error message.
template <typename Read>
std::string get_pod_names_or_error(const Read& read) {
  api::Pool pool;
  api::Objects objects;
  try {
    read(pool, objects);
  } catch (const api::InputError& error) {
    return error.what();
  }
  std::string names;
  for (const auto& pod : objects.all<api::Pod>()) names += (names.empty() ? "" : " ") + pod->meta.name;
  return names;
}

std::string read_pod_names(std::string_view text) {
  return get_pod_names_or_error([&](api::Pool& pool, api::Objects& into) { read_text(text, "in", {}, pool, into); });
}

testing::AssertionResult contains_text(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.contains(part)) << text.substr(0, 300) << "\nlacks " << part;
}

TEST(Read, AcceptsEveryFormat) {
  const std::string a = make_json_pod("a");
  const std::string b = make_json_pod("b");
  const std::string bare = R"({"metadata":{"name":"a"}},{"metadata":{"name":"b"}})";
  const std::string yaml = make_yaml_pod("a") + "---\n" + make_yaml_pod("b");
  const std::string bom = "\xEF\xBB\xBF";
  const std::vector<std::pair<std::string_view, std::string>> cases = {
      {"List", make_json_list(a + ",\n" + b)},
      {"null and unknown items", make_json_list(a + R"(,null,{"apiVersion":"x/v1","kind":"Widget"},)" + b)},
      {"List in a List", make_json_list(a + "," + make_json_list(b))},
      {"two Lists and an empty one", make_json_list(a) + make_json_list("") + make_json_list(b)},
      {"typed List", R"({"kind":"PodList","apiVersion":"v1","items":[)" + bare + "]}"},
      {"typed List with its kind last", R"({"apiVersion":"v1","items":[)" + bare + R"(],"kind":"PodList"})"},
      {"List with null items", R"({"kind":"List","items":null})" + a + b},
      {"bare array", "[" + a + "," + b + "]"},
      {"concatenated JSON", a + b},
      {"JSON lines", a + "\r\n" + b + "\r\n"},
      {"JSON, then YAML", a + "\n---\n" + make_yaml_pod("b")},
      {"YAML, then JSON", make_yaml_pod("a") + "---\n" + b},
      {"YAML documents", yaml},
      {"empty documents and comments", "# top\n---\n---\n# Source: x\n---\nnull\n---\n" + yaml + "...\n---\n"},
      {"null fields", yaml + "  labels:\nspec:\n  affinity: ~\n  containers:\n  -\nstatus: null\n"},
      {"YAML List", "apiVersion: v1\nitems:\n- " + a + "\n- " + b + "\nkind: List\n"},
      {"typed YAML List", "apiVersion: v1\nitems: [" + bare + "]\nkind: PodList\n"},
      {"flow YAML", "{kind: List, items: [{kind: Pod, metadata: {name: a}}, " + b + "]}"},
      {"CRLF", "kind: Pod\r\nmetadata:\r\n  name: a\r\n---\r\nkind: Pod\r\nmetadata:\r\n  name: b\r\n"},
      {"BOM on YAML", bom + yaml},
      {"BOMs on joined JSON", bom + a + "\n" + bom + b},
      {"BOMs on joined YAML", bom + make_yaml_pod("a") + "---\n" + bom + make_yaml_pod("b")},
      {"UTF-16 YAML", encode_utf16(yaml, true)},
      {"UTF-16 JSON", encode_utf16(make_json_list(a + "," + b), true)},
      {"big-endian UTF-16", encode_utf16(yaml, false)},
      {"a chart from an OCI registry", "Pulled: example.com/c:1\nDigest: sha256:00\n---\n" + yaml},
      {"helm install --dry-run",
       "NAME: r\nLAST DEPLOYED: Mon\nMANIFEST:\n---\n# Source: a\n" + yaml + "NOTES:\n1. {\n"},
  };
  for (const auto& [name, text] : cases) EXPECT_EQ(read_pod_names(text), "a b") << name;
}

TEST(Read, ReportsLocationOfEachError) {
  const std::string a = make_json_pod("a");
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {"{\"items\":[\n" + a + ",\n" + a.substr(0, 30), "in:3: item 2: the JSON is truncated"},
      {"{\"items\":[\n" + a + "]", "in:2: the JSON is truncated"},
      {make_json_list(a + "\n" + a), "in:2: item 2: invalid JSON: expected a comma"},
      {make_json_list(a + ","), "in:1: item 2: invalid JSON: a comma follows the last item"},
      {make_json_list(a + ",\n" + make_json_pod("b", R"(,"spec":tru)")), "in:2 (item 2): invalid JSON"},
      {make_json_list(a + ",\n" + make_json_pod("b", R"(,"spec":[])")),
       "in:2 (item 2): Pod b: spec: expected an object"},
      {a + "\nerror: timeout", "in:2: invalid JSON: text follows"},
      {"apiVersion: v1\nitems:\n- " + a + "\n", "the List has no kind, so the file may be truncated"},
      {make_yaml_pod("\"a"), "invalid YAML: found unexpected end of stream"},
      {"kind: Deployment\nmetadata: {name: a}\nspec:\n  template:\n", "in:1: Deployment a: spec.template: missing"},
      {make_yaml_pod("a") + "\tlabels: {}\n", "in:5: invalid YAML: indent with spaces"},
      {"```yaml\n" + make_yaml_pod("a") + "```\n", "in:1: invalid YAML: remove the ``` lines"},
      {make_yaml_pod("a") + "spec:\n\u00A0\u00A0nodeName: n1\n", "in:6: this line has non-breaking spaces"},
      {"kind:\u00A0Pod\n", "in:1: this line has non-breaking spaces"},
      {make_yaml_pod("a") + make_yaml_pod("b"), "in:7: kind and metadata are given twice"},
      {make_yaml_pod("a") + "# caf\xE9\n\n\n", "in:5: this is not UTF-8 text"},
      {encode_utf16(a, true) + "x", "the UTF-16 text is corrupt or truncated"},
      {make_yaml_pod("*a"), "in:4: an alias has no anchor"},
      {"a: &a [*a]", "in:1: an anchor contains an alias to itself"},
      {"NAME  READY\nweb-1  1/1\n", "in:1: expected a Kubernetes object"},
      {make_yaml_pod("{{ .Release.Name }}"), "in:4: this is an unrendered template"},
      {make_yaml_pod("\"{{ .Release.Name }}\""), "in:1: this is an unrendered template"},
      {"{{- if .Values.enabled }}\n" + make_yaml_pod("a"), "in:1: this is an unrendered template"},
      {make_yaml_pod("a") + "  labels:\n    {{- include \"labels\" . | nindent 4 }}\n", "in:6: this is an unrendered"},
  };
  for (const auto& [text, message] : cases) EXPECT_TRUE(contains_text(read_pod_names(text), message));
}

TEST(Read, RejectsEveryTruncatedJsonList) {
  const std::string list = make_json_list(make_json_pod("a") + "," + make_json_pod("b"));
  for (std::size_t size = 1; size < list.size(); ++size)
    EXPECT_TRUE(contains_text(read_pod_names(list.substr(0, size)), "in:"));
}

TEST(Limits, RejectsExcessiveNesting) {
  const auto make_nested_arrays = [](std::size_t depth) { return repeat_text("[", depth) + repeat_text("]", depth); };
  EXPECT_EQ(read_pod_names(make_json_pod("a", ",\"x\":" + make_nested_arrays(190))), "a");
  EXPECT_EQ(read_pod_names(make_yaml_pod("a") + "x: " + make_nested_arrays(190)), "a");
  EXPECT_TRUE(contains_text(read_pod_names(make_json_pod("a", ",\"x\":" + make_nested_arrays(100'000))),
                            "nested more than 200 levels"));
  EXPECT_TRUE(contains_text(read_pod_names(make_yaml_pod("a") + "x: " + make_nested_arrays(100'000)),
                            "nested more than 200 levels"));
}

TEST(Limits, RejectsOversizedObject) {
  const std::string large = ",\"x\":\"" + std::string(kMaxObjectBytes - 100, 'x') + "\"";
  EXPECT_EQ(read_pod_names(make_json_list(make_json_pod("a", large))), "a");
  EXPECT_TRUE(contains_text(read_pod_names(make_json_list(make_json_pod(std::string(100, 'a'), large))),
                            "larger than the limit of 16 MiB"));
  EXPECT_TRUE(contains_text(read_pod_names(make_yaml_pod("a") + "x: " + std::string(kMaxObjectBytes, 'x')),
                            "larger than the limit"));
}

TEST(Limits, RejectsExcessiveAliasExpansion) {
  std::string bomb = make_yaml_pod("a") + "l0: &l0 lol\n";
  for (int i = 1; i < 12; ++i)
    bomb += fmt::format("l{0}: &l{0} [{1}]\n", i, repeat_text(fmt::format("*l{},", i - 1), 9));
  EXPECT_TRUE(contains_text(read_pod_names(bomb), "the limit of 16 MiB"));
  const std::string item = "- {kind: Widget, x: [" + repeat_text("*big,", 100) + "]}\n";
  EXPECT_TRUE(
      contains_text(read_pod_names("big: &big " + std::string(10'000, 'x') + "\nitems:\n" + repeat_text(item, 1000)),
                    "aliases expand past the limit"));
}

// Uses enough batches to start several threads, with items that cross batch boundaries.
TEST(Read, LongListPreservesOrderAndReportsFirstError) {
  constexpr int kPods = 3000;
  std::string names;
  std::string items;
  std::string bare_items;
  std::string invalid_items;
  for (int i = 0; i < kPods; ++i) {
    const std::string name = fmt::format("p{}", i);
    const std::string filler = fmt::format(R"(,"x":"{}")", repeat_text(R"(}\"]\\)", i % 200));
    const char* comma = i == 0 ? "" : ",\n";
    names += (i == 0 ? "" : " ") + name;
    items += comma + make_json_pod(name, filler);
    bare_items += fmt::format(R"({}{{"metadata":{{"name":"{}"}}{}}})", comma, name, filler);
    invalid_items += comma + make_json_pod(name, filler + (i >= 2000 ? R"(,"spec":1)" : ""));
  }
  EXPECT_EQ(read_pod_names(make_json_list(items)), names);
  EXPECT_EQ(read_pod_names("kind: List\nitems: [" + items + "]"), names);
  EXPECT_EQ(read_pod_names(R"({"items":[)" + bare_items + R"(],"kind":"PodList"})"), names);
  EXPECT_TRUE(contains_text(read_pod_names(R"({"items":[)" + invalid_items), "in:2001 (item 2001): Pod p2000: spec:"));
}

TEST(JsonScan, VectorAndBytewiseScansAgree) {
  const auto token = rc::gen::element<std::string>("{", "}", "[", "]", "{}", "\n", " ", "1,", R"("a")", R"("\\")",
                                                   R"("\"}")", R"("\\\"[")", R"("\\\\\\\\\\")", R"("{{{{{{{{]")");
  EXPECT_TRUE(rc::check([&] {
    std::string text = "[[[";
    for (const std::string& each : *rc::gen::scale(3, rc::gen::container<std::vector<std::string>>(token)))
      text += each;
    text += "]]]]]]]]]]]]";
    const std::size_t size = text.size();
    text.append(JsonParser::kPadding, '}');
    for (const std::size_t end : {size, size / 2}) {
      RC_ASSERT(find_container_end({text.data(), end}) == find_container_end_bytewise({text.data(), end}));
    }
  }));
}

// The expected values are kubectl's; tests/program_test.py compares them with the real kubectl.
TEST(Yaml, ScalarsFollowYaml11) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {"[yes, No, on, OFF, y, ~, null, 'yes', !!str on]", R"([true,false,true,false,true,null,null,"yes","on"])"},
      {"[0644, 0x1F, 0b11, 1_000, +5, -0, 1.50, 1e3]", "[420,31,3,1000,5,0,1.5,1000]"},
      {"[1.2.3, 500m, 12:30, 2027-01-02, 1234e567, 0x]", R"(["1.2.3","500m","12:30","2027-01-02","1234e567","0x"])"},
      {"{1: a, on: b}", R"({"1":"a","true":"b"})"},
      {"a: |\n  x\n  \"y\"\n", R"({"a":"x\n\"y\"\n"})"},
      {"# nothing", "null"},
  };
  for (const auto& [yaml, json] : cases) EXPECT_EQ(convert_yaml_to_json(yaml, "in"), json);
}

TEST(Yaml, ExpandsAliasesAndMergeKeys) {
  JsonParser parser;
  const Json json = parser.parse(
      convert_yaml_to_json("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2, s: 2}\nc: {<<: [*a, *b], s: 3}\nd: *a", "in"));
  EXPECT_EQ(convert_json_to_yaml(json["c"]), "q: 1\nr: 2\ns: 3\np: 1\n");
  EXPECT_EQ(json["d"].dump(), R"({"p":1,"q":1})");
}

TEST(Yaml, OutputRoundTrips) {
  const auto part = rc::gen::element<std::string>("on", "0", "1e3", "~", " ", "\n", "\t", ": ", "#", "-", "<<", "'",
                                                  "\"", ".", "_", "x", "\xC3\xA9", "\x01", "*", "{", "null", "\r");
  EXPECT_TRUE(rc::check([&] {
    JsonWriter writer;
    writer.begin_array();
    for (int i = 0; i < 20; ++i) {
      std::string text;
      for (int remaining = *rc::gen::inRange(0, 5); remaining > 0; --remaining) text += *part;
      writer.begin_object().write_field(text, text).end_object();
    }
    const std::string json = writer.end_array().take_text();
    RC_ASSERT(convert_yaml_to_json(convert_json_to_yaml(JsonParser().parse(json)), "in") == json);
  }));
}

class FileInputTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { fs::remove_all(directory_); }

  [[nodiscard]] std::string get_path(const std::string& name) const { return directory_ + "/" + name; }
  void write_test_file(const std::string& name, std::string_view bytes) const {
    fs::create_directories(fs::path(get_path(name)).parent_path());
    write_file(get_path(name), bytes);
  }
  void append_gzip(const std::string& name, const std::string& text) const {
    gzFile file = gzopen(get_path(name).c_str(), "ab");
    gzputs(file, text.c_str());
    gzclose(file);
  }
  [[nodiscard]] std::string read_test_path(const std::string& name) const {
    return get_pod_names_or_error(
        [&](api::Pool& pool, api::Objects& into) { read_path(get_path(name), {}, pool, into); });
  }
  [[nodiscard]] std::ptrdiff_t count_entries() const { return std::distance(fs::directory_iterator(directory_), {}); }

 private:
  std::string directory_ = testing::TempDir() + "zonal-XXXXXX";
};

TEST_F(FileInputTest, ReadsDirectoryInOrderAndSkipsNonManifests) {
  write_test_file("b/deep.yml", make_yaml_pod("b"));
  write_test_file("a.json", make_json_pod("a"));
  append_gzip("c.yaml.gz", make_yaml_pod("c"));
  write_test_file("empty.yaml", "");
  write_test_file("values.yaml", "replicas: 3\n");
  write_test_file("README.md", "{{ not: yaml");
  write_test_file(".git/x.yaml", make_yaml_pod("hidden"));
  fs::create_directory_symlink(get_path(""), get_path("b/loop"));
  EXPECT_EQ(read_test_path(""), "a b c");
}

TEST_F(FileInputTest, CoverageRecordsReadAndSkippedFiles) {
  write_test_file("a.json", make_json_pod("a"));
  write_test_file("values.yaml", "replicas: 3\n");
  write_test_file("pod.txt", make_yaml_pod("b"));
  write_test_file(".git/x.yaml", make_yaml_pod("hidden"));
  api::Pool pool;
  api::Objects objects;
  read_path(get_path(""), {}, pool, objects);
  const InputCoverage& coverage = objects.get_coverage();
  EXPECT_EQ(coverage.sources.items, (std::vector<std::string>{get_path("a.json"), get_path("values.yaml")}));
  std::vector<std::pair<std::string, SkippedFile::Reason>> skipped;
  skipped.reserve(coverage.skipped_files.items.size());
  for (const auto& [origin, reason] : coverage.skipped_files.items) skipped.emplace_back(*origin.file, reason);
  using enum SkippedFile::Reason;
  EXPECT_EQ(skipped, (decltype(skipped){{get_path(".git"), kHidden},
                                        {get_path("pod.txt"), kFileName},
                                        {get_path("values.yaml"), kNotManifest}}));
}

TEST_F(FileInputTest, DetectsGzipByContentAndRejectsCorruptData) {
  append_gzip("joined", make_json_pod("a"));
  append_gzip("joined", make_json_pod("b"));
  EXPECT_EQ(read_test_path("joined"), "a b");
  std::string bytes = read_file(get_path("joined"));
  write_test_file("short", bytes.substr(0, bytes.size() - 4));
  EXPECT_TRUE(contains_text(read_test_path("short"), "short: the gzip data is truncated"));
  bytes[bytes.size() - 6] ^= 1;
  write_test_file("flipped", bytes);
  EXPECT_TRUE(contains_text(read_test_path("flipped"), "flipped: the gzip data is corrupt"));
}

TEST_F(FileInputTest, EmptyOrMissingInputIsAnError) {
  write_test_file("blank.yaml", "# nothing\n---\n");
  write_test_file("none/notes.txt", "");
  write_test_file("chart/Chart.yaml", "name: c");
  EXPECT_TRUE(contains_text(read_test_path("blank.yaml"), "blank.yaml: the input is empty"));
  EXPECT_TRUE(contains_text(read_test_path("missing.yaml"), "missing.yaml: cannot be read: No such file"));
  EXPECT_TRUE(contains_text(read_test_path("none"), "the directory has no manifests"));
  EXPECT_TRUE(contains_text(read_test_path("chart"), "unrendered Helm chart"));
}

TEST_F(FileInputTest, WritesFileAtomically) {
  write_test_file("out", "before");
  {
    AtomicFileWriter abandoned(get_path("out"));
    abandoned.write("half");
  }
  EXPECT_THROW(write_file(get_path("out"), "other", AtomicFileWriter::IfExists::kFail), WriteError);
  EXPECT_EQ(read_file(get_path("out")), "before");
  EXPECT_EQ(count_entries(), 1);
  EXPECT_THROW(write_file("/dev/full", "x"), WriteError);
}

TEST_F(FileInputTest, ReplacementPreservesModeAndFollowsSymlink) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  write_test_file("real", "before");
  fs::permissions(get_path("real"), kPrivate);
  fs::create_symlink(get_path("real"), get_path("link"));
  write_file(get_path("link"), "after");
  EXPECT_EQ(read_file(get_path("real")), "after");
  EXPECT_EQ(fs::status(get_path("real")).permissions(), kPrivate);
  EXPECT_EQ(count_entries(), 2);
}

}  // namespace
}  // namespace zonal::input
