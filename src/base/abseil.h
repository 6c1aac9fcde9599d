// The parts of Abseil that zonal uses. Include this header instead of Abseil's own: Debian's release uses the
// fixed-width integer types without <cstdint>, and includes the deprecated <ciso646>.
#pragma once

#include <cstdint>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcpp"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // InlinedVector copies its unused inline storage.
#endif
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/container/node_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/substitute.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>
#pragma GCC diagnostic pop
