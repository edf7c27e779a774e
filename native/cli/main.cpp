// The interpreter of the commands that `hmmhive link` writes: `_start COMMAND_FILE ARGUMENT...`.
//
// It answers an ordinary small call itself, since Python alone takes as long to start as HMMER
// takes for one. For anything else it becomes Python, before it has written a byte.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/inputs.h"
#include "cli/outputs.h"
#include "hmmer/start.h"
#include "kernels/dispatch.h"
#include "run/files.h"
#include "run/machine.h"

extern char** environ;

namespace hive::cli {
namespace {

int complain(const std::string& message) {
  write_all(STDERR_FILENO, "hmmhive: " + message + "\n");
  return 1;
}

// A command's file has lines "#: TEXT": its name, its Python, then variables for that Python.
std::vector<std::string> read_command(const char* path) {
  const auto text = map_file(path);
  std::vector<std::string> fields;
  for (size_t at = 0; text && (at = text->find("\n#: ", at)) != text->npos;) {
    at += 4;
    fields.emplace_back(text->substr(at, text->find('\n', at) - at));
  }
  if (fields.size() < 2) throw std::runtime_error("this program is for 'hmmhive link' to use.");
  return fields;
}

// A pipeline's PYTHONPATH, PYTHONHOME and their kin are meant for its own Python.
int become_python(const std::vector<std::string>& command, const std::vector<std::string>& words) {
  std::vector<const char*> variables, arguments = {command[1].c_str(), "-P", "-m", "hmmhive"};
  for (size_t i = 2; i < command.size(); ++i) variables.push_back(command[i].c_str());
  const std::string callers_path =
      std::string("HMMHIVE_CALLERS_PATH=") + (getenv("PYTHONPATH") ? getenv("PYTHONPATH") : "");
  variables.push_back(callers_path.c_str());
  const size_t own = variables.size();
  for (char** variable = environ; *variable; ++variable) {
    const auto same_name = [&](const char* other) {
      return !std::strncmp(*variable, other, std::strcspn(other, "=") + 1);
    };
    if (std::strncmp(*variable, "PYTHON", 6) &&
        std::none_of(variables.begin(), variables.begin() + long(own), same_name))
      variables.push_back(*variable);
  }
  arguments.push_back(command[0].c_str());
  for (const std::string& word : words) arguments.push_back(word.c_str());
  variables.push_back(nullptr), arguments.push_back(nullptr);
  put_back_standard_input();
  execve(arguments[0], const_cast<char**>(arguments.data()), const_cast<char**>(variables.data()));
  return complain(command[1] + ": " + std::strerror(errno) + ". Run 'hmmhive link' again.");
}

// The first touches of small pages would be a third of a call. So the heap keeps what is freed,
// and from here on lies in huge pages where the system has them.
void prepare_heap() {
#ifdef __GLIBC__
  constexpr size_t kHugePage = 2 << 20, kRoom = 128 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 << 20), mallopt(M_TRIM_THRESHOLD, 2 * kRoom);
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur != RLIM_INFINITY) return;
  mallopt(M_TOP_PAD, kRoom);
  const auto top = reinterpret_cast<uintptr_t>(malloc(kHugePage)) + kHugePage;
  mallopt(M_TOP_PAD, kHugePage);
  const uintptr_t boundary = (top / kHugePage + 2) * kHugePage;
  if (madvise(reinterpret_cast<void*>(boundary), kRoom - 4 * kHugePage, MADV_HUGEPAGE)) return;
  [[maybe_unused]] static void* volatile skipped = malloc(boundary - top);
#endif
}

class SmallCall {
 public:
  // Throws, having changed nothing that Python would see, if the call is not one for here.
  SmallCall(const CommandLine& line, const std::string& program_file)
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

    const int threads = line.cpu > 1 ? std::min(line.cpu, available_cores()) : 1;
    pool_ = std::make_shared<Pool>(threads > 1 ? threads : 0, default_matrix_bytes(), chosen_kernels());
    run_.emplace(pool_, std::move(plan));
  }

  int answer() {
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

 private:
  Run::Queries next_pass(const PassSize& size) {
    std::vector<Query> pass;
    for (double letters = 0;
         started_ < queries_.size() && letters < size.letters && pass.size() < size.most_queries;)
      letters += double(pass.emplace_back(std::move(queries_[started_++])).length);
    if (pass.empty()) return nullptr;
    return [pass = std::move(pass)]() mutable { return std::move(pass); };
  }

  void require_cutoffs(int kind, bool scan) const {
    for (size_t i = 0; !scan && i < queries_.size(); ++i)
      require(Profile(queries_[i].compiled).cutoff(kind).has_value());
    for (size_t i = 0; scan && i < targets_.segments.size(); ++i) {
      for (const Profile& profile : targets_.segments[i]->profiles->all)
        require(profile.cutoff(kind).has_value());
    }
  }

  Outputs outputs_;
  const Targets targets_;
  std::vector<Query> queries_;
  size_t started_ = 0;
  std::shared_ptr<const output::Search> search_;
  std::shared_ptr<Pool> pool_;
  std::optional<Run> run_;
};

int start(int count, char** arguments) {
  const std::vector<std::string> command = read_command(count > 1 ? arguments[1] : "");
  const std::vector<std::string> words(arguments + 2, arguments + count);
  SmallCall* call;  // never destroyed: the process ends sooner without
  try {
    const auto* line = new CommandLine(command[0], words);
    if (!line->help.empty()) return !write_all(STDOUT_FILENO, line->help);
    require(command[0] != "jackhmmer" && !getenv("HMMHIVE_MAX_MEMORY"));
    prepare_heap();
    start_library();
    call = new SmallCall(*line, arguments[0]);
  } catch (...) {
    return become_python(command, words);
  }
  return call->answer();
}

}  // namespace
}  // namespace hive::cli

// loader.cpp calls it.
extern "C" [[gnu::visibility("default")]] int hmmhive_main(int count, char** arguments) {
  try {
    _exit(hive::cli::start(count, arguments));
  } catch (const std::bad_alloc&) {
    _exit(hive::cli::complain("out of memory."));
  } catch (const std::exception& error) {
    _exit(hive::cli::complain(error.what()));
  }
}
