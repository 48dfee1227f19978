// Working out how a CSV file is laid out from its first rows. What they leave open is an error that names the option
// that settles it, never a guess.
#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "cli/input/csv_row.h"
#include "cli/input/event_reader.h"
#include "cli/input/text_input.h"

namespace braid::cli {

// Consumes what lies above the header, or above the first row if there is no header. Waits for two rows, and looks at
// more if they are there.
absl::StatusOr<CsvDialect> FindCsvDialect(TextInput& input, const CsvOptions& options, std::size_t row_bytes_max);

// Trimmed, and different from each other unless they are empty.
absl::StatusOr<std::vector<std::string>> NameColumns(const CsvRow& header, const CsvOptions& options);

// Whether the first cell is a label such as "Total", with more cells beside it.
bool IsLabelledTotal(const CsvRow& row);

// For the column at `index`, from 0, when nothing else names it.
std::string NumberedColumn(std::size_t index);

}  // namespace braid::cli
