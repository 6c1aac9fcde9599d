// The expected failures. The CLI prints their text and exits with status 2; any other exception indicates a bug.
#pragma once

#include <stdexcept>

namespace zonal {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file or standard output cannot be written.
class WriteError : public Error {
 public:
  using Error::Error;
};

// An API server cannot be reached, or a request to it failed.
class ConnectionError : public Error {
 public:
  using Error::Error;
};

namespace api {

// Invalid input or usage.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace api
}  // namespace zonal
