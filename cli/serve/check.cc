// `braid check`.
#include <cstdlib>

#include "broker/node/data_check.h"
#include "broker/node/node_config.h"
#include "cli/commands.h"
#include "cli/shell/output.h"
#include "cli/shell/progress_bar.h"
#include "protocol/limits.h"
#include "protocol/text.h"

namespace braid::cli {
namespace {

constexpr std::array<const char*, 3> kFindingWords{"harmless", "damaged", "lost"};

const char* WordFor(Finding::Kind kind) { return kFindingWords.at(static_cast<std::size_t>(kind)); }

json::value NameOrNull(const std::string& name) { return name.empty() ? json::value() : json::value(name); }

std::string PlaceInWords(const std::string& hub, std::optional<PartitionId> partition) {
  if (hub.empty()) return "";
  return partition ? fmt::format("hub '{}' partition {}: ", hub, *partition) : fmt::format("hub '{}': ", hub);
}

std::string GoneInWords(const std::optional<Finding::Sequences>& gone) {
  if (!gone) return "";
  if (gone->first == gone->last) return fmt::format("sequence {} is gone: ", gone->first);
  return fmt::format("sequences {} to {} are gone: ", gone->first, gone->last);
}

// Prints each finding as it comes, and keeps only counts.
class CheckReport {
 public:
  explicit CheckReport(bool json) : json_(json) {}

  DataCheckListener Listener() {
    return {{[this](const Finding& finding) { Found(finding); },
             [this](std::uint64_t bytes, std::uint64_t events) { Read(bytes, events); }},
            [this](std::uint64_t bytes) { bytes_expected_ = bytes; },
            [this](const Salvaged& salvaged) { Note(salvaged); }};
  }

  // What the command returns.
  absl::Status Finish(const absl::Status& checked, bool salvage) {
    bar_.Finish();
    BRAID_RETURN_IF_ERROR(checked);
    const auto [harmless, damaged, lost] = counts_;
    const bool sound = damaged + lost == 0;
    Show({{"kind", "summary"},
          {"sound", sound},
          {"events", events_},
          {"bytes", bytes_},
          {"harmless", harmless},
          {"damaged", damaged},
          {"lost", lost},
          {"sequences_gone", sequences_gone_},
          {"salvaged", salvaged_}},
         fmt::format("Checked {} in {}. {}", Counted(events_, "event"), FormatMeasuredSize(bytes_),
                     sound ? "Nothing is lost or unreadable."
                           : fmt::format("Lost: {}, with {}. Damaged: {}.", Counted(lost, "place"),
                                         uncounted_loss_ ? "an unknown number of sequences"
                                                         : Counted(sequences_gone_, "sequence"),
                                         Counted(damaged, "place"))));
    if (sound) return AsReport(printed_);
    if (!printed_.ok()) Say(MessageOf(printed_));
    return Error(ErrorCode::kDamaged, "{}",
                 salvage ? "the directory had damage; check again to see whether any is left"
                         : "the directory has damage; --salvage makes what is left readable");
  }

 private:
  // A reader that has gone stops neither a salvage nor the verdict.
  void Show(const json::object& object, const std::string& text) {
    if (drawn_) ShowStatusLine("");
    if (printed_.ok()) printed_ = json_ ? PrintJson(object) : Print(Printable(text) + '\n');
  }

  void Found(const Finding& finding) {
    ++counts_.at(static_cast<std::size_t>(finding.kind));
    json::value gone;
    uncounted_loss_ = uncounted_loss_ || (finding.kind == Finding::Kind::kLost && !finding.gone);
    if (finding.gone) {
      sequences_gone_ += finding.gone->last - finding.gone->first + 1;
      gone = json::object{{"first", finding.gone->first}, {"last", finding.gone->last}};
    }
    Show({{"kind", WordFor(finding.kind)},
          {"hub", NameOrNull(finding.hub)},
          {"partition", OrNull(finding.partition)},
          {"file", Printable(finding.file)},
          {"position", OrNull(finding.position)},
          {"gone", gone},
          {"message", Printable(finding.message)}},
         fmt::format("{}: {}{}{}{}: {}", WordFor(finding.kind), PlaceInWords(finding.hub, finding.partition),
                     GoneInWords(finding.gone), finding.file,
                     finding.position ? fmt::format(" at byte {}", *finding.position) : "", finding.message));
  }

  void Note(const Salvaged& salvaged) {
    ++salvaged_;
    std::string text = fmt::format("salvaged: {}{}", PlaceInWords(salvaged.hub, salvaged.partition), salvaged.message);
    json::array kept;
    for (const std::string& path : salvaged.kept) {
      text += (kept.empty() ? "; the damaged bytes are kept in " : ", ") + path;
      kept.emplace_back(Printable(path));
    }
    Show({{"kind", "salvaged"},
          {"hub", NameOrNull(salvaged.hub)},
          {"partition", OrNull(salvaged.partition)},
          {"kept", kept},
          {"message", salvaged.message}},
         text);
  }

  void Read(std::uint64_t bytes, std::uint64_t events) {
    bytes_ += bytes;
    events_ += events;
    if (!bar_.due()) return;
    drawn_ = true;
    bar_.Update(events_, static_cast<double>(bytes_) / static_cast<double>(std::max(bytes_expected_, bytes_)));
  }

  const bool json_;
  ProgressBar bar_{"Checking"};
  bool drawn_ = false;
  bool uncounted_loss_ = false;
  absl::Status printed_;
  std::array<std::uint64_t, kFindingWords.size()> counts_{};
  std::uint64_t sequences_gone_ = 0;
  std::uint64_t salvaged_ = 0;
  std::uint64_t events_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t bytes_expected_ = 0;
};

absl::Status RunCheck(Arguments& arguments) {
  DataCheckOptions options{.data = NodeConfig().data, .salvage = arguments.Has("--salvage")};
  if (const char* variable = std::getenv("BRAID_DATA"); variable != nullptr && *variable != '\0')
    options.data = variable;
  if (arguments.Has("DIR") && arguments.Has("--data")) return UsageError("give DIR or --data, but not both");
  for (const char* name : {"DIR", "--data"}) {
    if (arguments.Has(name)) options.data = arguments.Text(name);
    if (options.data.empty()) arguments.Fail(name, "the path is empty");
  }
  if (arguments.Has("--hub")) options.hub = arguments.Text("--hub");
  if (const auto partition = arguments.Integer("--partition", 0, kPartitionsCeiling - 1))
    options.partition = *partition;
  BRAID_RETURN_IF_ERROR(arguments.status());
  CheckReport report(arguments.json());
  return report.Finish(CheckData(options, report.Listener()), options.salvage);
}

}  // namespace

Command CheckCommand() {
  return {
      .name = "check",
      .summary = "Verify a stopped broker's data, and salvage what is damaged",
      .details =
          "Reads every batch, the catalog, the journal, the indexes and the key store, and names the sequences "
          "that are gone. It writes nothing without --salvage. It exits 0 if nothing is lost or unreadable, and "
          "otherwise 1, even after a salvage.",
      .options = {{.name = "DIR", .help = "The data directory (BRAID_DATA, or data)"},
                  {"--data", "DIR", "The same, as serve takes it"},
                  {"--hub", "HUB", "Only this hub's log, and not the key store"},
                  {.name = "--partition", .value = "N", .help = "Only this partition of it", .needs = {"--hub"}},
                  {"--salvage", "", "Turn lost sequences into gaps, and keep the damaged files aside"}},
      .examples = {{"Verify ./data", "braid check"},
                   {"Make one partition readable again",
                    "braid check /srv/braid --hub orders --partition 2 --salvage"}},
      .client = false,
      .run = RunCheck,
  };
}

}  // namespace braid::cli
