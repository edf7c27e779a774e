#include "cli/outputs.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <set>

#include "output/printer.h"
#include "run/files.h"

namespace hive::cli {
namespace {

bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

std::string identity(const struct stat& status) {
  return std::to_string(status.st_dev) + " " + std::to_string(status.st_ino);
}

[[noreturn]] void fail(const std::string& path) {
  if (errno == EPIPE) std::signal(SIGPIPE, SIG_DFL), std::raise(SIGPIPE);
  throw std::runtime_error((path == "-" ? "standard output" : path) + ": cannot write it (" +
                           std::strerror(errno) + ").");
}

// What `search` writes to standard output.
std::unique_ptr<output::Format> table_format(const CommandLine& line) {
  const auto given = line.texts.find("--format");
  const std::string name =
      given == line.texts.end() ? output::usual_format(isatty(STDOUT_FILENO)) : given->second;
  require(name == "tsv" || (name == "table" && !getenv("COLUMNS")));
  struct winsize size = {};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  return output::make_format(name, {line.invocation, {}, size.ws_col ? size.ws_col : 80u});
}

}  // namespace

Outputs::Outputs(const CommandLine& line) : line_(line) {
  struct stat status, null = {};
  stat("/dev/null", &null);
  std::set<std::string> taken;
  for (const std::string& path : {line.invocation.query_file, line.invocation.target_file})
    if (!stat(path.c_str(), &status)) taken.insert(identity(status));
  for (const std::string flag : {"-o", "-A", "--tblout", "--domtblout", "--pfamtblout"}) {
    if (flag != "-o" && !line.texts.count(flag)) continue;
    const std::string path = line.texts.count(flag) ? line.texts.at(flag) : "-";
    require(!line.is_search || path != "/dev/stdout");
    if (path == "-") {
      require(!fstat(STDOUT_FILENO, &status));
    } else if (!stat(path.c_str(), &status)) {
      require(!S_ISDIR(status.st_mode) && !access(path.c_str(), W_OK));
      require(!S_ISREG(status.st_mode) || taken.insert(identity(status)).second);
    } else {
      const size_t name = path.rfind('/') + 1;
      const std::string folder = path.substr(0, name) + ".";
      require(lstat(path.c_str(), &status) && errno == ENOENT);
      require(!stat(folder.c_str(), &status) && !access(folder.c_str(), W_OK));
      require(taken.insert(identity(status) + "/" + path.substr(name)).second);
    }
    if (flag == "-A")
      require(line.is_search && line.invocation.program != "hmmscan" && path.size() > 4 &&
              path.substr(path.size() - 4) == ".sto");
    const std::string kind = flag == "-o" ? "hmmer" : flag == "-A" ? "stockholm" : flag.substr(2);
    const bool is_table = line.is_search && flag == "-o";
    auto format = is_table ? table_format(line) : output::make_format(kind, {line.invocation});
    if (identity(status) != identity(null)) files_.push_back({kind, path, std::move(format)});
  }
}

bool Outputs::show_alignments() const {
  return std::any_of(files_.begin(), files_.end(), [](auto& f) { return f.kind != "tblout"; });
}

bool Outputs::on_terminal() const {
  return std::any_of(files_.begin(), files_.end(), [](auto& f) { return isatty(f.fd); });
}

void Outputs::open() {
  for (File& file : files_) {
    file.fd = is_standard_output(file.path)
                  ? STDOUT_FILENO
                  : ::open(file.path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (file.fd < 0) fail(file.path);
    file.waiting = file.format->opening();
  }
}

void Outputs::write(const output::Findings& findings, const std::shared_ptr<Pool>& pool) {
  for (File& file : files_) {
    output::Printer printer(pool, *file.format, findings, file.waiting.empty() ? file.fd : -1);
    for (std::optional<std::string_view> text; !(text = printer.next(HUGE_VAL)) || text->size();)
      if (text) put(file, *text);
  }
}

// HMMER's closing lines mean success.
void Outputs::close(bool complete) {
  for (auto file = files_.rbegin(); file != files_.rend(); ++file) {
    put(*file, complete ? file->format->closing() : "");
    if (file->fd != STDOUT_FILENO && ::close(file->fd)) fail(file->path);
  }
}

void Outputs::put(File& file, std::string_view text) {
  if (!file.waiting.empty()) text = file.waiting += text;
  if (!write_all(file.fd, text)) fail(file.path);
  file.waiting.clear();
}

}  // namespace hive::cli
