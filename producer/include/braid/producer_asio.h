// Sending from Boost.Asio code:
//
//   const braid::SendResult result = co_await braid::AsyncSend(producer, event, {.partition_key = key});
#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <type_traits>

#include "braid/producer.h"

namespace braid {

// GCC 12 destroys a `Struct{...}` written inside a co_await expression twice. That is harmless for these.
static_assert(std::is_trivially_destructible_v<Event> && std::is_trivially_destructible_v<SendOptions>);

// Completes with a SendResult on the handler's own executor, and never blocks a thread. The event's bytes must live
// until then.
template <typename Token = boost::asio::use_awaitable_t<>>
auto AsyncSend(Producer& producer, const Event& event, const SendOptions& options = {}, Token token = {}) {
  const auto start = [](auto handler, Producer* sender, const RoutedEvent& routed) {
    auto work = boost::asio::make_work_guard(boost::asio::get_associated_executor(handler));
    sender->StartSend(routed.event, routed.options,
                      [handler = std::move(handler), work = std::move(work)](const SendResult& result) mutable {
                        boost::asio::post(work.get_executor(), [handler = std::move(handler), own = result]() mutable {
                          std::move(handler)(std::move(own));
                        });
                      });
  };
  return boost::asio::async_initiate<Token, void(SendResult)>(start, token, &producer, RoutedEvent{event, options});
}

}  // namespace braid
