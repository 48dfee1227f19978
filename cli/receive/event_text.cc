#include "cli/receive/event_text.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include <utility>

#include "cli/input/json_string.h"
#include "cli/shell/output.h"
#include "protocol/error.h"
#include "protocol/text.h"
#include "protocol/units.h"

namespace braid::cli {
namespace {

constexpr std::size_t kPieceBytes = 256 * kKiB;

std::string Base64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

void AppendPrintable(std::string& out, std::string_view text) {
  bool plain = true;
  for (const char byte : text) plain &= byte >= ' ' && byte <= '~';
  if (plain) {
    out += text;
  } else {
    out += Printable(text);
  }
}

// ,"name":"text" or ,"name_base64":"…"
void AppendBytesField(std::string& out, std::string_view name, std::string_view bytes) {
  out.append(",\"").append(name);
  if (IsUtf8(bytes)) {
    out += "\":";
    AppendJsonString(out, bytes);
  } else {
    absl::StrAppend(&out, "_base64\":\"", Base64(bytes), "\"");
  }
}

void AppendOptionalField(std::string& out, std::string_view name, std::optional<std::string_view> bytes) {
  if (bytes) {
    AppendBytesField(out, name, *bytes);
  } else {
    out.append(",\"").append(name).append("\":null");
  }
}

// Values that are not UTF-8 go in an object of their own.
void AppendPropertyFields(std::string& out, const ReceivedEvent& event) {
  std::string text;
  std::string binary;
  for (const Property& property : event.properties()) {
    const bool is_text = IsUtf8(property.value);
    std::string& members = is_text ? text : binary;
    if (!members.empty()) members += ',';
    AppendJsonString(members, IsUtf8(property.name) ? property.name : Printable(property.name));
    members += ':';
    AppendJsonString(members, is_text ? property.value : Base64(property.value));
  }
  absl::StrAppend(&out, ",\"properties\":{", text, "}");
  if (!binary.empty()) absl::StrAppend(&out, ",\"properties_base64\":{", binary, "}");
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
    Say("--raw shows a delete only as an empty line, so deleted rows look alive; use --json to see deletes, or 'read "
        "--rows' for only the live rows");
  }
  switch (style_) {
    case EventStyle::kReadable:
      AppendReadable(event);
      break;
    case EventStyle::kJson:
      AppendJson(event);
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
  absl::StrAppend(&text_, event.partition, ":", event.sequence, "  ", TimeText(event.enqueued), "  ");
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
    absl::StrAppend(&text_, "[", Printable(property.name), "=", Printable(property.value), "]  ");
  }
  AppendPrintable(text_, event.deleted ? "(deleted)" : event.body);
}

void EventText::AppendJson(const ReceivedEvent& event) {
  absl::StrAppend(&text_, R"({"partition":)", event.partition, R"(,"sequence":)", event.sequence, R"(,"enqueued":")",
                  TimeText(event.enqueued), "\"");
  AppendOptionalField(text_, "key", event.key);
  if (event.from_table) AppendOptionalField(text_, "sort_key", event.sort_key);
  AppendPropertyFields(text_, event);
  if (event.deleted) {
    text_ += R"(,"deleted":true,"body":null)";
  } else {
    AppendBytesField(text_, "body", event.body);
  }
  text_ += '}';
}

const std::string& EventText::TimeText(Timestamp time) {
  if (last_time_text_.empty() || time != last_time_) {
    last_time_ = time;
    last_time_text_ = FormatTime(time);
  }
  return last_time_text_;
}

}  // namespace braid::cli
