// What each stage of the pipeline lets through, and how long it takes.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace hive {

// In the order of Ranking.counts.
enum Count { kTargets, kTargetLength, kPastMsv, kPastBias, kPastViterbi, kPastForward, kCounts };
using Counts = std::array<uint64_t, kCounts>;

enum Stage {
  kCalibration,
  kUngapped,
  kBias,
  kViterbi,
  kForward,
  kBackward,
  kSampling,
  kEnvelopes,
  kStages
};
constexpr const char* kStageNames[kStages] = {"calibration", "ungapped", "bias",     "viterbi",
                                              "forward",     "backward", "sampling", "envelopes"};
using StageTimes = std::array<std::atomic<int64_t>, kStages>;  // nanoseconds

// Charges the time until it ends, or moves on, to a stage.
class StageTimer {
 public:
  StageTimer(StageTimes& times, Stage stage) : times_(times), stage_(stage) {}
  ~StageTimer() { move_to(stage_); }

  void move_to(Stage stage) {
    const auto now = std::chrono::steady_clock::now();
    times_[stage_].fetch_add(std::chrono::nanoseconds(now - start_).count(),
                             std::memory_order_relaxed);
    stage_ = stage, start_ = now;
  }

 private:
  StageTimes& times_;
  Stage stage_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hive
