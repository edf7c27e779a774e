// --best and --resolve-overlaps where the proteins are the targets, so that all profiles compete.
#pragma once

#include "refine/filter.h"

namespace hive::refine {

// Results are told apart by their queries' positions, which must rise.
class Contest : public Thinner {
 public:
  Contest(Filter& filter, std::shared_ptr<Scratch> scratch)
      : filter_(filter), scratch_(std::move(scratch)) {}

  void add(const output::Found& found);
  // Once all are added.
  Kept thin(const output::Found& found, char* place) override;

 private:
  void decide();

  Filter& filter_;
  const std::shared_ptr<Scratch> scratch_;
  Pile candidates_;
  Bytes winners_;
  const Rival *begin_ = nullptr, *end_ = nullptr;
};

}  // namespace hive::refine
