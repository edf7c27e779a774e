#include "cli/small_call.h"

#include <csignal>
#include <utility>

#include "kernels/dispatch.h"
#include "run/files.h"
#include "run/machine.h"

namespace hive::cli {
namespace {

constexpr double kPollSeconds = 0.1;

// HMMER's commands take no more threads than there are cores.
std::shared_ptr<Pool> pool_for(const CommandLine& line) {
  const bool exact = line.cpu <= 1 || (line.is_search && line.texts.count("--cpu"));
  const int threads = exact ? line.cpu : std::min(line.cpu, available_cores());
  return std::make_shared<Pool>(threads > 1 ? threads : 0, default_matrix_bytes(), chosen_kernels());
}

volatile std::sig_atomic_t bar_is_drawn = false;

void hide_bar() {
  if (std::exchange(bar_is_drawn, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

void hide_bar_when_interrupted() {
  const auto end = [](int) { hide_bar(), std::signal(SIGINT, SIG_DFL), std::raise(SIGINT); };
  if (const auto before = std::signal(SIGINT, end); before != SIG_DFL) std::signal(SIGINT, before);
}

}  // namespace

int complain(const std::string& message) {
  hide_bar();
  write_all(STDERR_FILENO, "hmmhive: " + message + "\n");
  return 1;
}

SmallCall::SmallCall(const CommandLine& line, const std::string& program_file)
    : outputs_(line),
      pool_(pool_for(line)),
      targets_(read_targets(line, program_file, pool_)),
      queries_(read_queries(line, pool_)) {
  const bool scan = line.invocation.program == "hmmscan";
  Run::Plan plan{[this, size = PassSize(scan, targets_.letters)] { return next_pass(size); },
                 [this](size_t index) {
                   return index < targets_.segments.size() ? targets_.segments[index] : nullptr;
                 },
                 settings_of(line.options, targets_.entries)};
  plan.settings.alignments = outputs_.show_alignments() || targets_.repeats_names;
  search_ = std::make_shared<output::Search>(output::Search{scan, plan.settings});
  if (line.invocation.program == "phmmer")
    plan.scores = score_system_of(line.options, line.matrix, "");
  if (plan.settings.cutoff >= 0) require_cutoffs(plan.settings.cutoff, scan);
  require(!getenv("HMMHIVE_MAX_MEMORY"));
  if (line.is_search) {
    search_->sources = {{0}, {targets_.source}, false};
    const auto origin =
        std::make_shared<Origin>(Origin{file_name(line.invocation.query_file), false});
    for (Query& query : queries_) query.origin = origin;
  }
  run_.emplace(pool_, std::move(plan));
}

int SmallCall::answer(const Hooks& hooks) {
  outputs_.open();
  if (hooks.show) hide_bar_when_interrupted();
  int status = 0;
  for (double done = 0;;) {
    auto answers = run_->next(hooks.show ? kPollSeconds : HUGE_VAL);
    if (answers && answers->empty()) break;
    if (hooks.show) {
      const double part = answers ? 1 : run_->progress() / double(targets_.entries);
      bar_is_drawn = hooks.show(done + part * (double(pass_ends_.front()) - done), queries_.size());
    }
    if (!answers) continue;
    done = double(pass_ends_.front()), pass_ends_.pop_front();
    if (targets_.watch) targets_.watch->require_intact(hooks.verify);
    if (outputs_.on_terminal()) hide_bar();
    for (const Answer& a : *answers) {
      if (!a.ranking.error.empty())
        status = complain("query " + std::string(a.query.label.c_str()) + ": " + a.ranking.error);
    }
    outputs_.write(output::AnsweredPass(std::move(*answers), search_), pool_);
  }
  hide_bar();
  outputs_.close(!status);
  return status;
}

Run::Queries SmallCall::next_pass(const PassSize& size) {
  std::vector<Query> pass;
  for (double letters = 0;
       started_ < queries_.size() && letters < size.letters && pass.size() < size.most_queries;)
    letters += double(pass.emplace_back(std::move(queries_[started_++])).length);
  if (pass.empty()) return nullptr;
  pass_ends_.push_back(started_);
  return [pass = std::move(pass)]() mutable { return std::move(pass); };
}

void SmallCall::require_cutoffs(int kind, bool scan) const {
  for (size_t i = 0; !scan && i < queries_.size(); ++i)
    require(!queries_[i].is_sequence && Profile(queries_[i].compiled).cutoff(kind).has_value());
  for (size_t i = 0; scan && i < targets_.segments.size(); ++i) {
    for (const Profile& profile : targets_.segments[i]->profiles->all)
      require(profile.cutoff(kind).has_value());
  }
}

std::optional<int> answer_search(const std::vector<std::string>& words,
                                 const std::string& program_file, const Hooks& hooks) {
  std::optional<CommandLine> line;
  std::optional<SmallCall> call;
  try {
    Invocation& invocation = line.emplace("search", words).invocation;
    invocation.program = program_for(invocation.query_file, invocation.target_file);
    call.emplace(*line, program_file);
  } catch (...) {
    return std::nullopt;
  }
  try {
    return call->answer(hooks);
  } catch (const std::bad_alloc&) {
    return complain("out of memory.");
  } catch (const std::exception& error) {
    return complain(error.what());
  }
}

}  // namespace hive::cli
