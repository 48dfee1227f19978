braid_library(feeds
  SOURCES edge_writer.cc feed_lane.cc feed_layout.cc feed_rows.cc feed_store.cc feed_writer.cc feeds.cc home_pages.cc
          outbox.cc stored_once_set.cc
  LINKS braid::hub)
