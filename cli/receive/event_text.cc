#include "cli/receive/event_text.h"

#include <absl/strings/str_cat.h>

#include <utility>

#include "cli/shell/output.h"
#include "consumer/received_event.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"
#include "protocol/wire/row_properties.h"

namespace braid::cli {
namespace {

constexpr std::size_t kPieceBytes = 256 * kKiB;

void AppendPrintable(std::string& out, std::string_view text) {
  bool plain = true;
  for (const char byte : text) plain &= byte >= ' ' && byte <= '~';
  if (plain) {
    out += text;
  } else {
    out += Printable(text);
  }
}

}  // namespace

absl::Status EventText::Write(std::span<const ReceivedEvent> events,
                              absl::FunctionRef<absl::Status(std::string_view)> write) {
  while (!events.empty()) {
    text_.clear();
    for (; !events.empty() && text_.size() < kPieceBytes; events = events.subspan(1)) Append(events.front());
    BRAID_RETURN_IF_ERROR(write(text_));
  }
  return absl::OkStatus();
}

void EventText::Append(const ReceivedEvent& event) {
  const bool bodies_only = style_ == EventStyle::kBody || style_ == EventStyle::kPrintableBody;
  if (event.deleted && bodies_only && !std::exchange(warned_of_deletes_, true)) {
    Say(event.from_table ? "--raw shows a delete only as an empty line, so deleted rows look alive; use --json to see "
                           "deletes, or 'read --rows' for only the live rows"
                         : "--raw shows a tombstone only as an empty line; use --json to tell it from an empty body");
  }
  switch (style_) {
    case EventStyle::kReadable:
      AppendReadable(event);
      break;
    case EventStyle::kJson:
      json_.Append(text_, {event.partition, event.sequence, event.enqueued, event.key,
                           event.deleted ? std::nullopt : std::optional(event.body),
                           EventAccess::encoded_properties(event), event.from_table});
      break;
    case EventStyle::kBody:
      text_ += event.body;
      break;
    case EventStyle::kPrintableBody:
      AppendPrintable(text_, event.body);
      break;
  }
  text_ += '\n';
}

void EventText::AppendReadable(const ReceivedEvent& event) {
  absl::StrAppend(&text_, event.partition, ":", event.sequence, "  ", json_.TimeText(event.enqueued), "  ");
  if (event.key) {
    text_ += "key=";
    AppendPrintable(text_, *event.key);
    text_ += "  ";
  }
  if (event.sort_key) {
    text_ += "sort_key=";
    AppendPrintable(text_, *event.sort_key);
    text_ += "  ";
  }
  for (const Property& property : event.properties()) {
    if (property.name == kAmqpProperty) continue;
    absl::StrAppend(&text_, "[", Printable(property.name), "=", Printable(property.value), "]  ");
  }
  AppendPrintable(text_, event.deleted ? "(deleted)" : event.body);
}

}  // namespace braid::cli
