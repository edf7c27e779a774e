#include "run/run.h"

#include <numeric>
#include <utility>

namespace hive {
namespace {

// The next pass or segment fills the threads while this one ends and is written. Where each is
// little work, more are under way: enough for each thread to have these seconds.
constexpr size_t kFewestInFlight = 2;
constexpr double kSecondsInFlight = 0.05;
constexpr double kCellsPerPass = 5e11;  // some seconds of one core
constexpr size_t kTasksPerThread = 16;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void require_success(const Job& job) {
  if (job.failure() == "out of memory") throw std::bad_alloc();
  if (!job.failure().empty()) throw std::invalid_argument(job.failure());
}

PassSize::PassSize(bool scan, uint64_t database_letters)
    : most_queries(scan ? 5000 : 200),
      fewest_letters(scan ? 50000 : 2000),
      letters(std::clamp(kCellsPerPass / double(std::max<uint64_t>(database_letters, 1)),
                         fewest_letters, scan ? 1e6 : 2e4)) {}

struct Run::Pass {
  Queries make_queries;
  Settings settings;
  std::mutex making = {};
  bool made = false;
  std::shared_ptr<std::vector<Leaders>> leaders = {};
  std::vector<Query> queries = {};
  std::vector<std::unique_ptr<Ranker>> rankers = {};
  std::vector<Answer> answers = {};
  size_t segments = 0;
  double entries_done = 0;
  bool all_started = false;
  std::string failure = {};
};

// The thread that calls `next` only moves it from state to state. The pool does the work.
struct Run::Step {
  Step(Pass& pass, std::shared_ptr<Pool> pool, int priority)
      : pass(pass), priority(priority), job(std::move(pool), priority) {}

  Pass& pass;
  const int priority;
  std::shared_ptr<const Segment> segment;  // none for the step that ranks
  Settings settings;
  std::unique_ptr<Comparison> comparison, compared;  // while it runs, and afterwards
  bool followed = false;
  Job job;  // what begins the comparison, then what follows it
};

Run::Run(std::shared_ptr<Pool> pool, Plan plan)
    : pool_(std::move(pool)), plan_(std::move(plan)), in_flight_(kFewestInFlight) {}

Run::~Run() { stop(); }

void Run::stop() {
  for (const auto& step : steps_) {
    step->job.finish();
    if (step->comparison) step->comparison->job().finish();
  }
  sweeper_.finish();
}

bool Run::start_step() {
  const auto compares = [](const auto& step) { return bool(step->segment); };
  if (size_t(std::count_if(steps_.begin(), steps_.end(), compares)) >= in_flight_) return false;
  if (passes_.empty() || passes_.back()->all_started) {
    if (ended_ || passes_.size() >= in_flight_) return false;
    Queries queries = plan_.queries();
    if ((ended_ = !queries)) return false;
    passes_.emplace_back(new Pass{std::move(queries), plan_.settings});
    passes_.back()->settings.scratch = for_hits_;
  }
  Pass& pass = *passes_.back();
  std::shared_ptr<const Segment> segment = plan_.segment(pass.segments++);
  if (!segment && !files_) files_ = plan_.settings.per_source ? plan_.files() : FileBounds();
  Step& step = *steps_.emplace_back(std::make_unique<Step>(pass, pool_, ++priority_));
  pass.all_started = !segment;
  if (segment && plan_.Z_grows)
    pass.settings.Z = double(segment->first_position + segment->labels.size());
  step.settings = pass.settings;
  if ((step.segment = std::move(segment))) step.job.fork(1, [this, &step](size_t) { begin(step); });
  return true;
}

void Run::begin(Step& step) {
  Pass& pass = step.pass;
  if (const std::lock_guard lock(pass.making); !pass.made) {
    pass.queries = pass.make_queries();
    pass.rankers.resize(pass.queries.size()), pass.answers.resize(pass.queries.size());
    step.settings.start_pass(pass.queries.size());
    pass.leaders = step.settings.leaders, pass.made = true;
  }
  step.settings.leaders = pass.leaders;
  step.comparison = compare(pool_, pass.queries, plan_.scores, *step.segment, step.settings, {0, 1},
                            step.priority);
}

// Names a segment's hits or, at the end of the pass, ranks them.
void Run::follow(Step& step) {
  Pass& pass = step.pass;
  const size_t count = pass.queries.size();
  const double seconds = seconds_since(clock_) / double(count);
  if ((step.compared = std::move(step.comparison))) {
    const StageTimes& times = step.compared->times();
    const double work = double(std::accumulate(times.begin(), times.end(), int64_t{1})) / 1e9;
    const double most = std::max<double>(pool_->threads, kFewestInFlight);
    in_flight_ = size_t(
        std::clamp<double>(kSecondsInFlight * pool_->threads / work, kFewestInFlight, most));
  }
  const size_t tasks = std::min(count, kTasksPerThread * size_t(pool_->threads));
  const auto follow_some = [=, &step, &pass](size_t task) {
    for (size_t q = count * task / tasks; q < count * (task + 1) / tasks; ++q) {
      if (!pass.rankers[q]) pass.rankers[q] = std::make_unique<Ranker>();
      if (step.segment) {
        const Partial partial = step.compared->take(q);
        pass.rankers[q]->add(partial.head, partial.hits, *step.segment, step.settings);
      } else {
        rank(step, q, seconds);
      }
    }
  };
  step.job.fork(tasks, follow_some, [&step, &pass] {
    step.compared.reset();
    if (!step.segment) pass.queries.clear();
  });
  step.followed = true;
}

void Run::rank(Step& step, size_t q, double seconds) {
  Answer& answer = step.pass.answers[q];
  answer.number = answered_ + q, answer.seconds = seconds;
  Query &query = answer.query = std::move(step.pass.queries[q]);
  query.compiling.reset(), std::string().swap(query.compiled);
  if (!step.settings.keeps_profiles) std::string().swap(query.hmm);
  std::unique_ptr<Ranker>& ranker = step.pass.rankers[q];
  const size_t parts = ranker->rank(answer.ranking, step.settings, *files_, Label(query.label),
                                    query.is_sequence, false, for_answers_.get());
  const auto write = [&](size_t part) { ranker->write(part, answer.ranking); };
  const auto sweep = [this, &ranker] {
    if (pool_->threads == 1) return ranker.reset();
    sweeper_.fork(1, [garbage = std::shared_ptr(std::move(ranker))](size_t) {});
  };
  if (parts > 1) return step.job.fork(parts, write, sweep);
  if (parts) write(0);
  ranker.reset();
}

std::optional<std::vector<Answer>> Run::next(double seconds) {
  const auto start = std::chrono::steady_clock::now();
  const auto ended = [&](Job& job) { return job.wait(seconds - seconds_since(start)); };
  while (true) {
    while (start_step()) {
    }
    if (steps_.empty()) return std::vector<Answer>();
    Step& step = *steps_.front();
    if (!step.followed) {
      if (!ended(step.job)) return std::nullopt;
      require_success(step.job);
      if (step.comparison && !ended(step.comparison->job())) return std::nullopt;
      follow(step);
    }
    if (!ended(step.job)) return std::nullopt;
    Pass& pass = step.pass;
    if (!step.job.failure().empty()) pass.failure = step.job.failure();
    if (step.segment) pass.entries_done += double(step.segment->labels.size());
    const bool ranked = !step.segment;
    steps_.pop_front();
    if (!ranked) continue;
    std::vector<Answer> answers = std::move(pass.answers);
    for (size_t q = 0; q < answers.size() && !pass.failure.empty(); ++q) {
      if (answers[q].query.label.empty()) answers[q].query = std::move(pass.queries[q]);
      answers[q].number = answered_ + q, answers[q].ranking = {};
      answers[q].ranking.error = pass.failure;
    }
    answered_ += answers.size();
    passes_.pop_front();
    clock_ = std::chrono::steady_clock::now();
    return answers;
  }
}

double Run::progress() {
  if (passes_.empty()) return 0;
  double entries = passes_.front()->entries_done;
  for (const auto& step : steps_) {
    if (!step->segment || &step->pass != passes_.front().get()) continue;
    const bool running = !step->followed && step->job.wait(0) && step->comparison;
    const double done = running ? step->comparison->progress() : step->followed;
    entries += done * double(step->segment->labels.size());
  }
  return entries;
}

}  // namespace hive
