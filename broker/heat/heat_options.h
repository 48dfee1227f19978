#pragma once

namespace braid {

struct HeatOptions {
  bool track = true;
};

}  // namespace braid
