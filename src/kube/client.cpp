#include "kube/client.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "kube/http/http_transfer.h"

namespace zonal::kube {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kMaxRetries = 10;
constexpr std::size_t kBatchingThreshold = 16;
constexpr Clock::duration kMaxBatchingDelay = 200ms;

class TokenBucket {
 public:
  explicit TokenBucket(const RequestLimits& limits)
      : interval_(std::chrono::duration_cast<Clock::duration>(
            std::chrono::duration<double>(limits.qps > 0 ? 1 / limits.qps : 0))),
        burst_allowance_(interval_ * (std::max(limits.burst, 1) - 1)) {}

  [[nodiscard]] Clock::time_point get_next_token_time() const { return refill_time_ - burst_allowance_; }
  void consume_token(Clock::time_point now) { refill_time_ = std::max(refill_time_, now) + interval_; }

 private:
  Clock::duration interval_;
  Clock::duration burst_allowance_;
  Clock::time_point refill_time_;
};

// An adaptive limit on concurrent requests. Requests rejected with 429 are retried at the same time, so without a lower
// limit the server would reject nearly all of them again.
class ConcurrencyLimiter {
 public:
  explicit ConcurrencyLimiter(const RequestLimits& limits)
      : max_limit_(std::max(limits.max_in_flight, 1)), limit_(max_limit_) {}

  [[nodiscard]] std::size_t get_limit() const { return static_cast<std::size_t>(limit_); }
  void decrease_limit() { limit_ = std::max(1.0, limit_ / 2); }
  void increase_limit() { limit_ = std::min(max_limit_, limit_ + 1.0 / 16); }

 private:
  double max_limit_;
  double limit_;
};

struct PendingRequest {
  Request request;
  std::function<void(Response)> on_response;
  int retries = 0;
  bool renewed_credential = false;
  Clock::time_point started;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  std::optional<HttpTransfer> transfer;
};
using PendingRequestPtr = std::unique_ptr<PendingRequest>;

MultiHandle create_multi_handle(int connections) {
  MultiHandle multi(get_curl().multi_init());
  if (!multi) throw std::bad_alloc();
  // By default, libcurl closes most connections whenever few requests are in flight.
  get_curl().multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, long{connections});
  return multi;
}

void complete_request(PendingRequestPtr pending, Response response) {
  pending->transfer.reset();
  pending->on_response(std::move(response));
}

Response make_cancelled_response() { return {.failure = "the request was cancelled"}; }

}  // namespace

class Client::Impl {
 public:
  Impl(ClientConfig config, const RequestLimits& limits)
      : settings(std::move(config)),
        credentials(settings.config.user),
        multi_(create_multi_handle(limits.max_in_flight + 1)),
        can_send_(limits.can_send),
        bucket_(limits),
        limiter_(limits),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  void submit_request(PendingRequestPtr pending) {
    pending->on_stop.emplace(pending->request.stop, [this] {
      has_cancellations_ = true;
      interrupt_poll();
    });
    {
      const std::scoped_lock lock(mutex_);
      submitted_.push_back(std::move(pending));
    }
    interrupt_poll();
  }

  const ConnectionSettings settings;
  CredentialProvider credentials;

 private:
  void interrupt_poll() { get_curl().multi_wakeup(multi_.get()); }

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { interrupt_poll(); });
    while (!stop.stop_requested()) {
      enqueue_submitted();
      if (has_cancellations_.exchange(false))
        cancel_if([](const PendingRequest& pending) { return pending.request.stop.stop_requested(); });
      const std::size_t before = in_flight_.size();
      const Clock::time_point next = start_due_requests();
      const bool has_started = in_flight_.size() > before;
      int running = 0;
      get_curl().multi_perform(multi_.get(), &running);
      const bool has_responses = process_finished_transfers();
      // libcurl iterates over every transfer on each wakeup, so with many in flight, sleep to batch the responses.
      if (in_flight_.size() >= kBatchingThreshold && (has_started || !has_responses)) {
        std::this_thread::sleep_for(std::min(latency_ / 3, kMaxBatchingDelay));
      }
      if (has_responses) continue;
      const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next - Clock::now());
      get_curl().multi_poll(multi_.get(), nullptr, 0, static_cast<int>(std::max(wait, 0ms).count()), nullptr);
    }
    // A callback may react to the cancellation by sending another request.
    do {
      cancel_if([](const PendingRequest&) { return true; });
    } while (enqueue_submitted());
  }

  bool enqueue_submitted() {
    std::vector<PendingRequestPtr> submitted;
    {
      const std::scoped_lock lock(mutex_);
      submitted.swap(submitted_);
    }
    for (PendingRequestPtr& pending : submitted) enqueue(std::move(pending));
    return !submitted.empty();
  }

  void enqueue(PendingRequestPtr pending) {
    if (pending->request.stop.stop_requested()) {
      complete_request(std::move(pending), make_cancelled_response());
    } else {
      (pending->request.throttled ? queue_ : priority_queue_).push_back(std::move(pending));
    }
  }

  template <typename Predicate>
  void cancel_if(const Predicate& should_cancel) {
    const auto cancel_request = [&](PendingRequestPtr& pending) {
      if (should_cancel(*pending)) complete_request(std::move(pending), make_cancelled_response());
    };
    for (std::deque<PendingRequestPtr>* queue : {&priority_queue_, &queue_}) {
      std::ranges::for_each(*queue, cancel_request);
      std::erase(*queue, nullptr);
    }
    for (auto& entry : delayed_) cancel_request(entry.second);
    for (auto& entry : in_flight_) cancel_request(entry.second);
    std::erase_if(delayed_, [](const auto& entry) { return !entry.second; });
    std::erase_if(in_flight_, [](const auto& entry) { return !entry.second; });
  }

  // Returns the time at which the next request is due.
  Clock::time_point start_due_requests() {
    const Clock::time_point now = Clock::now();
    while (!delayed_.empty() && delayed_.begin()->first <= now) {
      PendingRequestPtr pending = std::move(delayed_.extract(delayed_.begin()).mapped());
      (pending->request.throttled ? queue_ : priority_queue_).push_front(std::move(pending));
    }
    while (!priority_queue_.empty()) start_next_request(priority_queue_);
    const auto can_start_request = [this] { return !queue_.empty() && in_flight_.size() < limiter_.get_limit(); };
    while (can_start_request() && bucket_.get_next_token_time() <= now) {
      bucket_.consume_token(now);
      start_next_request(queue_);
    }
    Clock::time_point next = now + 10s;
    if (!delayed_.empty()) next = std::min(next, delayed_.begin()->first);
    return can_start_request() ? std::min(next, bucket_.get_next_token_time()) : next;
  }

  void start_next_request(std::deque<PendingRequestPtr>& queue) {
    PendingRequestPtr pending = std::move(queue.front());
    queue.pop_front();
    if (can_send_ && !can_send_()) return complete_request(std::move(pending), make_cancelled_response());
    try {
      pending->transfer.emplace(multi_.get(), settings, pending->request, credentials.get_credential(),
                                HttpTransfer::Kind::kCall);
    } catch (const std::exception& error) {
      complete_request(std::move(pending), {.failure = error.what()});
      return;
    }
    pending->started = Clock::now();
    CURL* handle = pending->transfer->get_handle();
    in_flight_.emplace(handle, std::move(pending));
  }

  bool process_finished_transfers() {
    bool any = false;
    int remaining = 0;
    while (const CURLMsg* message = get_curl().multi_info_read(multi_.get(), &remaining)) {
      any = true;
      retry_or_complete(std::move(in_flight_.extract(message->easy_handle).mapped()), message->data.result);
    }
    return any;
  }

  void retry_or_complete(PendingRequestPtr pending, CURLcode result) {
    latency_ = Clock::now() - pending->started;
    HttpTransfer& transfer = *pending->transfer;
    transfer.get_status() == kTooManyRequests ? limiter_.decrease_limit() : limiter_.increase_limit();
    std::optional<std::chrono::milliseconds> delay = transfer.get_retry_delay(result);
    if (transfer.get_status() == kUnauthorized && !std::exchange(pending->renewed_credential, true) &&
        credentials.invalidate_credential(transfer.credential())) {
      delay = 0ms;
    }
    if (delay && pending->retries++ < kMaxRetries) {
      pending->transfer.reset();
      delayed_.emplace(Clock::now() + *delay, std::move(pending));
      return;
    }
    Response response = transfer.take_response(result);
    complete_request(std::move(pending), std::move(response));
  }

  const MultiHandle multi_;
  const std::function<bool()> can_send_;

  std::mutex mutex_;
  std::vector<PendingRequestPtr> submitted_;
  std::atomic<bool> has_cancellations_ = false;

  // Accessed only by `thread_`.
  TokenBucket bucket_;
  ConcurrencyLimiter limiter_;
  Clock::duration latency_{};  // The latency of the last response.
  std::deque<PendingRequestPtr> priority_queue_;
  std::deque<PendingRequestPtr> queue_;
  std::multimap<Clock::time_point, PendingRequestPtr> delayed_;
  std::map<CURL*, PendingRequestPtr> in_flight_;

  std::jthread thread_;  // Declared last, so that it starts after, and stops before, the other members.
};

Client::Client(ClientConfig config, const RequestLimits& limits)
    : impl_(std::make_unique<Impl>(std::move(config), limits)) {}
Client::~Client() = default;

const ClientConfig& Client::get_config() const { return impl_->settings.config; }

void Client::send(Request request, std::function<void(Response)> on_response) {
  auto pending = std::make_unique<PendingRequest>();
  pending->request = std::move(request);
  pending->on_response = std::move(on_response);
  impl_->submit_request(std::move(pending));
}

std::future<Response> Client::send(Request request) {
  const auto promise = std::make_shared<std::promise<Response>>();
  std::future<Response> future = promise->get_future();
  send(std::move(request), [promise](Response response) { promise->set_value(std::move(response)); });
  return future;
}

std::vector<Response> Client::send_all_and_wait(std::vector<Request> requests) {
  std::vector<std::future<Response>> futures(requests.size());
  std::ranges::transform(requests, futures.begin(), [this](Request& each) { return send(std::move(each)); });
  std::vector<Response> responses(futures.size());
  std::ranges::transform(futures, responses.begin(), [](std::future<Response>& each) { return each.get(); });
  return responses;
}

std::string Client::send_or_throw(Request request) {
  const std::string operation = (request.method == "GET" ? "read" : request.method) + " " + request.path;
  Response response = send_and_wait(std::move(request));
  if (!response.is_ok()) throw ApiError(operation, response);
  return std::move(response.body);
}

Response Client::stream_lines(const Request& request, const std::function<bool(std::string_view)>& on_line,
                              std::function<void()> on_open) {
  const MultiHandle multi = create_multi_handle(1);
  std::optional<HttpTransfer> transfer;
  try {
    transfer.emplace(multi.get(), impl_->settings, request, impl_->credentials.get_credential(),
                     HttpTransfer::Kind::kStream);
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
  const std::stop_callback on_stop(request.stop, [&] { get_curl().multi_wakeup(multi.get()); });
  std::string& received = transfer->received();
  while (!request.stop.stop_requested()) {
    int count = 0;
    get_curl().multi_perform(multi.get(), &count);
    if (const Response partial{.status = transfer->get_status()}; partial.is_ok()) {
      if (on_open) std::exchange(on_open, nullptr)();
      std::size_t start = 0;
      for (std::size_t end = 0; (end = received.find('\n', start)) != std::string::npos; start = end + 1) {
        if (!on_line(std::string_view(received).substr(start, end - start))) return partial;
      }
      received.erase(0, start);
    }
    if (const CURLMsg* message = get_curl().multi_info_read(multi.get(), &count)) {
      if (transfer->get_status() == kUnauthorized) impl_->credentials.invalidate_credential(transfer->credential());
      return transfer->take_response(message->data.result);
    }
    get_curl().multi_poll(multi.get(), nullptr, 0, /*timeout_ms=*/10'000, nullptr);
  }
  return make_cancelled_response();
}

}  // namespace zonal::kube
