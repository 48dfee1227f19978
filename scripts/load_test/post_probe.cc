#include "braid/admin.h"
#include "braid/feed.h"
#include "protocol/error.h"
#include "scripts/load_test/feed_probe.h"

namespace braid::probe {
namespace {

constexpr std::size_t kTimedPostBytes = 200;

struct PostSamples {
  std::vector<double> seconds;
  std::vector<double> syncs;
  std::uint64_t rows = 0;
};

absl::StatusOr<double> JournalSyncs(const Admin& admin) {
  BRAID_ASSIGN_OR_RETURN(const std::string text, admin.Call("node.show"));
  BRAID_ASSIGN_OR_RETURN(const json::object node, ParseJsonObject(text));
  return JsonFields(node).Number("journal_syncs");
}

}  // namespace

absl::StatusOr<json::object> MeasurePosts(const ProbedHub& feed, std::span<const std::string> authors,
                                          std::size_t posts) {
  BRAID_ASSIGN_OR_RETURN(const Admin admin, Admin::Connect(feed.connection));
  BRAID_ASSIGN_OR_RETURN(const FeedClient client, FeedClient::Open(feed.name, {.connection = feed.connection}));
  std::vector<PostSamples> samples(authors.size());
  for (std::size_t i = 0; i < posts * authors.size(); ++i) {
    PostSamples& author = samples[i % authors.size()];
    std::string body;
    AppendFiller(body, kTimedPostBytes, i);
    const auto post = [&]() -> absl::Status {
      BRAID_ASSIGN_OR_RETURN(const auto posted, client.Post(authors[i % authors.size()], body));
      author.rows = std::max<std::uint64_t>(author.rows, posted.rows_written);
      return absl::OkStatus();
    };
    BRAID_RETURN_IF_ERROR(AwaitIndex(feed));  // So that no post pays for the one before.
    BRAID_ASSIGN_OR_RETURN(const double before, JournalSyncs(admin));
    BRAID_ASSIGN_OR_RETURN(author.seconds.emplace_back(), SecondsFor(post));
    BRAID_ASSIGN_OR_RETURN(const double after, JournalSyncs(admin));
    author.syncs.push_back(after - before);
  }
  json::object figures;
  for (std::size_t i = 0; i < authors.size(); ++i) {
    figures[authors[i]] = json::object{
        {"seconds", MedianOf(samples[i].seconds)}, {"syncs", MedianOf(samples[i].syncs)}, {"rows", samples[i].rows}};
  }
  return figures;
}

}  // namespace braid::probe
