#include "run/run.h"

#include <utility>

namespace hive {
namespace {

// The next one fills the threads while this one ends and is written.
constexpr size_t kPassesInFlight = 2, kSegmentsInFlight = 2;
constexpr double kCellsPerPass = 5e11;  // some seconds of one core
constexpr size_t kTasksPerThread = 16;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

PassSize::PassSize(bool scan, uint64_t database_letters)
    : most_queries(scan ? 5000 : 200),
      fewest_letters(scan ? 50000 : 2000),
      letters(std::clamp(kCellsPerPass / double(std::max<uint64_t>(database_letters, 1)),
                         fewest_letters, scan ? 1e6 : 2e4)) {}

struct Run::Pass {
  size_t first_query;
  std::vector<Query> queries;
  Settings settings;
  std::vector<Ranker> rankers = std::vector<Ranker>(queries.size());
  std::vector<Answer> answers = std::vector<Answer>(queries.size());
  size_t segments = 0;
  double entries_done = 0;
  bool all_started = false;
  std::string failure = {};
};

struct Run::Step {
  Step(Pass& pass, std::shared_ptr<Pool> pool, int priority)
      : pass(pass), job(std::move(pool), priority) {}

  Pass& pass;
  std::shared_ptr<const Segment> segment;  // none for the step that ranks
  Settings settings;
  std::unique_ptr<Comparison> comparison;
  bool followed = false;
  Job job;  // what follows the comparison
};

Run::Run(std::shared_ptr<Pool> pool, Plan plan) : pool_(std::move(pool)), plan_(std::move(plan)) {}

Run::~Run() { stop(); }

void Run::stop() {
  for (const auto& step : steps_) {
    step->job.finish();
    if (step->comparison) step->comparison->job().finish();
  }
}

bool Run::start_step() {
  const auto compares = [](const auto& step) { return bool(step->segment); };
  if (size_t(std::count_if(steps_.begin(), steps_.end(), compares)) >= kSegmentsInFlight)
    return false;
  if (passes_.empty() || passes_.back()->all_started) {
    if (ended_ || passes_.size() == kPassesInFlight) return false;
    std::vector<Query> queries = plan_.queries();
    if ((ended_ = queries.empty())) return false;
    passes_.emplace_back(new Pass{queries_, std::move(queries), plan_.settings});
    queries_ += passes_.back()->queries.size();
    passes_.back()->settings.start_pass(passes_.back()->queries.size());
  }
  Pass& pass = *passes_.back();
  auto step = std::make_unique<Step>(pass, pool_, ++priority_);
  step->segment = plan_.segment(pass.segments++);
  pass.all_started = !step->segment;
  if (const Segment* segment = step->segment.get()) {
    if (plan_.Z_grows) pass.settings.Z = double(segment->first_position + segment->labels.size());
    step->comparison =
        compare(pool_, pass.queries, plan_.scores, *segment, pass.settings, {0, 1}, priority_);
  }
  step->settings = pass.settings;
  steps_.push_back(std::move(step));
  return true;
}

// Names a segment's hits or, at the end of the pass, ranks them.
void Run::follow(Step& step) {
  Pass& pass = step.pass;
  const size_t count = pass.queries.size();
  const double seconds = seconds_since(clock_) / double(count);
  const auto follow_one = [this, &step, &pass, seconds](size_t q) {
    if (step.segment)
      return pass.rankers[q].add(step.comparison->take(q), *step.segment, step.settings);
    Answer& answer = pass.answers[q];
    answer.number = pass.first_query + q, answer.seconds = seconds;
    answer.query = std::move(pass.queries[q]);
    answer.ranking =
        std::exchange(pass.rankers[q], {})
            .finish(step.settings, Label(answer.query.label), answer.query.is_sequence, false);
    if (!pass.failure.empty()) answer.ranking.error = pass.failure;
    if (plan_.finish && answer.ranking.error.empty()) plan_.finish(answer);
  };
  const size_t tasks = std::min(count, kTasksPerThread * size_t(pool_->threads));
  step.job.fork(tasks, [=](size_t task) {
    for (size_t q = count * task / tasks; q < count * (task + 1) / tasks; ++q) follow_one(q);
  });
  step.followed = true;
}

std::optional<std::vector<Answer>> Run::next(double seconds) {
  const auto start = std::chrono::steady_clock::now();
  const auto ended = [&](Job& job) { return job.wait(seconds - seconds_since(start)); };
  while (true) {
    while (start_step()) {
    }
    if (steps_.empty()) return std::vector<Answer>();
    Step& step = *steps_.front();
    if (step.comparison && !ended(step.comparison->job())) return std::nullopt;
    if (!step.followed) follow(step);
    if (!ended(step.job)) return std::nullopt;
    Pass& pass = step.pass;
    if (!step.job.failure().empty()) pass.failure = step.job.failure();
    if (step.segment) pass.entries_done += double(step.segment->labels.size());
    const bool ranked = !step.segment;
    steps_.pop_front();
    if (!ranked) continue;
    std::vector<Answer> answers = std::move(pass.answers);
    for (Answer& answer : answers)
      if (!pass.failure.empty()) answer.ranking.error = pass.failure;
    passes_.pop_front();
    clock_ = std::chrono::steady_clock::now();
    return answers;
  }
}

double Run::progress() {
  if (passes_.empty()) return 0;
  double entries = passes_.front()->entries_done;
  for (const auto& step : steps_) {
    if (step->segment && &step->pass == passes_.front().get())
      entries += step->comparison->progress() * double(step->segment->labels.size());
  }
  return entries;
}

}  // namespace hive
