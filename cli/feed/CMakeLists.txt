braid_library(feed_commands SOURCES feed.cc follow.cc home.cc post.cc LINKS braid::client_commands)
