// Parses and decodes a splitter's batches, in parallel if there are many, and preserves the input order.
#pragma once

#include "input/read.h"
#include "input/splitter.h"

namespace zonal::input {

// How to handle a document that has no Kubernetes object fields, such as a values.yaml found in a directory.
enum class NonManifestPolicy : std::uint8_t { kReject, kSkip };

void decode_batches(DocumentSplitter& splitter, NonManifestPolicy non_manifest_policy, const ReadOptions& options,
                    api::Pool& pool, api::Objects& into);

}  // namespace zonal::input
