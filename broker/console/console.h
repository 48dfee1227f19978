// The web console: the files under www/, and Chart.js.
#pragma once

#include "protocol/embedded_file.h"

namespace braid {

EmbeddedFiles ConsoleFiles();

}  // namespace braid
