#include "cli/small_call.h"

#include "kernels/dispatch.h"
#include "run/files.h"
#include "run/machine.h"

namespace hive::cli {
namespace {

constexpr double kMostCellsUnseen = 1e10;  // more work deserves Python's progress bar

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

int complain(const std::string& message) {
  write_all(STDERR_FILENO, "hmmhive: " + message + "\n");
  return 1;
}

SmallCall::SmallCall(const CommandLine& line, const std::string& program_file)
    : outputs_(line), targets_(read_targets(line, program_file)), queries_(read_queries(line)) {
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
    search_->sources = {{0}, {file_name(line.invocation.target_file)}, false, {}};
    const auto origin =
        std::make_shared<Origin>(Origin{file_name(line.invocation.query_file), false});
    double cells = 0;
    for (Query& query : queries_)
      query.origin = origin, cells += double(query.length) * double(targets_.letters);
    require(cells * std::max(1.0, 50 * plan.settings.F1) <= kMostCellsUnseen);
  }

  const int threads = line.cpu > 1 ? std::min(line.cpu, available_cores()) : 1;
  pool_ =
      std::make_shared<Pool>(threads > 1 ? threads : 0, default_matrix_bytes(), chosen_kernels());
  run_.emplace(pool_, std::move(plan));
}

int SmallCall::answer() {
  outputs_.open();
  int status = 0;
  while (true) {
    auto answers = run_->next(HUGE_VAL);
    if (!answers) continue;
    if (answers->empty()) break;
    for (const Answer& a : *answers) {
      if (!a.ranking.error.empty())
        status = complain("query " + std::string(a.query.label.c_str()) + ": " + a.ranking.error);
    }
    outputs_.write(output::AnsweredPass(std::move(*answers), search_), pool_);
  }
  outputs_.close(!status);
  return status;
}

Run::Queries SmallCall::next_pass(const PassSize& size) {
  std::vector<Query> pass;
  for (double letters = 0;
       started_ < queries_.size() && letters < size.letters && pass.size() < size.most_queries;)
    letters += double(pass.emplace_back(std::move(queries_[started_++])).length);
  if (pass.empty()) return nullptr;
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
                                 const std::string& program_file) {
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
    return call->answer();
  } catch (const std::bad_alloc&) {
    return complain("out of memory.");
  } catch (const std::exception& error) {
    return complain(error.what());
  }
}

}  // namespace hive::cli
