// Writes several files into a directory as one transaction.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "input/atomic_file.h"

namespace zonal::input {

using RelativeFile = std::pair<std::string, std::string>;  // The path within the directory, and the contents.

// Creates `directory` if necessary, and does not modify its other files. On any failure, throws a WriteError and
// restores the previous state. Signals are blocked during the call, so an interrupt cannot leave a partial result.
void write_directory(const std::filesystem::path& directory, std::span<const RelativeFile> files,
                     AtomicFileWriter::IfExists if_exists);

}  // namespace zonal::input
