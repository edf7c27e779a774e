// Takes a stream of queries over a database, in passes, and answers them in order.
#pragma once

#include <deque>

#include "run/query.h"
#include "search/rank.h"

namespace hive {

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
  double seconds;                  // its share of the elapsed time
  std::vector<std::string> texts;  // for `Run::Plan::finish` to fill
};

class Run {
 public:
  struct Plan {
    // The next pass's queries, or none at the end.
    std::function<std::vector<Query>()> queries;
    // Each pass asks for segment 0, 1 and so on, until there is none. It gets at least one.
    std::function<std::shared_ptr<const Segment>(size_t index)> segment;
    Settings settings;
    bool Z_grows = false;  // to the number of entries, which is not known beforehand
    std::optional<ScoreSystem> scores = {};
    // Called on the pool's threads. The two above are called only within `next`.
    std::function<void(Answer&)> finish = {};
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
  void follow(Step& step);

  const std::shared_ptr<Pool> pool_;
  const Plan plan_;
  std::deque<std::unique_ptr<Pass>> passes_;
  std::deque<std::unique_ptr<Step>> steps_;  // a pass has one for each segment, then one to rank
  size_t queries_ = 0;
  int priority_ = 0;
  bool ended_ = false;
  std::chrono::steady_clock::time_point clock_ = std::chrono::steady_clock::now();
};

}  // namespace hive
