#pragma once

#include <string>
#include <vector>

namespace braid::cli {

// Columns for people to read. Cells may hold users' text: they are made printable here.
class Table {
 public:
  enum class Align : bool { kLeft, kRight };
  struct Column {
    std::string title;  // If all are empty, there is no line of titles.
    Align align = Align::kLeft;
  };

  explicit Table(std::vector<Column> columns);

  // One cell for each column.
  void Add(std::vector<std::string> cells);
  std::string Render() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace braid::cli
