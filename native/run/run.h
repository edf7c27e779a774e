// Takes a stream of queries over a database, in passes, and answers them in order.
#pragma once

#include <deque>

#include "run/query.h"
#include "search/rank.h"

namespace hive {

// Throws what made a job that has ended stop short, if anything did.
void require_success(const Job& job);

// How many queries share a pass: enough to fill the lanes, and bounded.
struct PassSize {
  PassSize(bool scan, uint64_t database_letters);
  size_t most_queries;
  double fewest_letters, letters;  // of the queries: what any pass should have, and this one
};

struct Answer {
  size_t number;  // of the query, from 0
  Query query;
  Ranking ranking;
  double seconds;  // its share of the elapsed time
  bool capped = false;  // by a hit filter
};

class Run {
 public:
  // Makes the queries of one pass. It is called once, on one of the pool's threads.
  using Queries = std::function<std::vector<Query>()>;

  // Its functions are called only within `next`.
  struct Plan {
    // For the next pass, or null at the end.
    std::function<Queries()> queries;
    // Each pass asks for segment 0, 1 and so on, until there is none. It gets at least one.
    std::function<std::shared_ptr<const Segment>(size_t index)> segment;
    Settings settings;
    bool Z_grows = false;  // to the number of entries, which is not known beforehand
    std::optional<ScoreSystem> scores = {};
    std::function<FileBounds()> files = {};  // for `per_source`, after a pass's last segment
    std::string scratch_folder = {};         // where hits wait, if not on the heap
  };

  Run(std::shared_ptr<Pool> pool, Plan plan);
  Run(const Run&) = delete;
  ~Run();

  // The answers of the next pass; none at the end; nothing if `seconds` go by first.
  std::optional<std::vector<Answer>> next(double seconds);
  // The targets that the oldest pass has been over, as a count of entries.
  double progress();
  // Cancels the work and waits for the threads to leave it.
  void stop();

 private:
  struct Pass;
  struct Step;
  bool start_step();
  void begin(Step& step);
  void follow(Step& step);
  void rank(Step& step, size_t query, double seconds);

  const std::shared_ptr<Pool> pool_;
  const Plan plan_;
  // Apart, since answers may be kept long after the hits that they were ranked from.
  const std::shared_ptr<Scratch> for_hits_ = scratch_in(plan_.scratch_folder);
  const std::shared_ptr<Scratch> for_answers_ = scratch_in(plan_.scratch_folder);
  std::optional<FileBounds> files_;
  std::deque<std::unique_ptr<Pass>> passes_;
  std::deque<std::unique_ptr<Step>> steps_;  // a pass has one for each segment, then one to rank
  size_t answered_ = 0, in_flight_;
  int priority_ = 0;
  bool ended_ = false;
  std::chrono::steady_clock::time_point clock_ = std::chrono::steady_clock::now();
  Job sweeper_{pool_, 0};  // frees what many hits were ranked with, while they are written
};

}  // namespace hive
