#pragma once

#include "braid/types.h"
#include "protocol/steady_time.h"

namespace braid {

// Times how long a reader of one partition has been short of a goal, from looks at it now and then. It never says more
// than the truth: the time runs from the look that set the goal.
class Backlog {
 public:
  // `goal` is where the reader should get to next, and is taken once it has met the last one, or has gone back.
  // A goal that is not ahead of `position` means that it has nothing to do.
  SteadyClock::duration Look(Sequence position, Sequence goal, SteadyTime now) {
    if (goal <= position || position >= goal_ || position < position_) {
      goal_ = goal > position ? goal : 0;
      since_ = now;
    }
    position_ = position;
    return now - since_;
  }

 private:
  Sequence position_ = 0;
  Sequence goal_ = 0;
  SteadyTime since_;
};

}  // namespace braid
