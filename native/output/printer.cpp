#include "output/printer.h"

namespace hive::output {
namespace {

constexpr int kPriority = 0;  // the steps of a run start from 1
constexpr size_t kSheetBytes = 512;  // what a result weighs beside its hits

}  // namespace

std::string_view Sheet::slice(size_t index) const {
  const Array<uint64_t> offsets(found.offsets);
  const auto start = [&](size_t i) {
    const auto hit = std::lower_bound(offsets.begin(), offsets.end(), i * kSliceBytes);
    return !i ? 0 : i == slices || hit == offsets.end() ? found.records.size() : size_t(*hit);
  };
  const size_t begin = start(index), end = start(index + 1);
  require_sound(begin <= end && end <= found.records.size());
  return found.records.substr(begin, end - begin);
}

Printer::Task::Task(std::shared_ptr<Pool> pool, std::string text)
    : text(std::move(text)), job(std::move(pool), kPriority) {}

Printer::Printer(std::shared_ptr<Pool> pool, Format& format, const Findings& findings, int fd)
    : pool_(std::move(pool)), format_(format), findings_(findings), fd_(fd) {}

Printer::Task& Printer::add_task() {
  if (spare_.empty()) spare_.emplace_back();
  tasks_.push_back(std::make_unique<Task>(pool_, std::move(spare_.back())));
  spare_.pop_back();
  tasks_.back()->text.clear();
  return *tasks_.back();
}

bool Printer::start_task() {
  if (surveying_) return false;
  if (large_ && page_ < pages_) {
    Task& task = add_task();
    task.sheets = {large_}, task.is_page = true;
    task.job.fork(1, [&task, page = page_++](size_t) { task.sheets[0]->write(page, task.text); });
    return true;
  }
  large_.reset();
  std::vector<std::shared_ptr<Sheet>> small;
  for (size_t weight = 0; taken_ < findings_.size() && weight < kSliceBytes && !large_; ++taken_) {
    const std::optional<Found> found = findings_.at(taken_);
    std::shared_ptr<Sheet> sheet = found ? format_.sheet(*found) : nullptr;
    if (!sheet) continue;
    weight += kSheetBytes + found->records.size() + found->hmm.size();
    (sheet->slices > 1 ? large_ : small.emplace_back()) = sheet;
  }
  if (small.empty() && !large_) return false;
  if (!small.empty()) {
    Task& task = add_task();
    task.sheets = std::move(small);
    task.job.fork(1, [&task](size_t) {
      for (std::shared_ptr<Sheet>& sheet : task.sheets) {
        sheet->survey(0);
        for (size_t page = 0, pages = sheet->plan(); page < pages; ++page)
          sheet->write(page, task.text);
        sheet.reset();
      }
    });
  }
  if (large_) {
    if (fd_ >= 0) file_ = SharedOutput::of(std::exchange(fd_, -1), pool_->threads);
    surveying_ = true, page_ = 0;
    add_task().job.fork(
        large_->slices, [this](size_t slice) { large_->survey(slice); },
        [this] { pages_ = large_->plan(); });
  }
  return true;
}

void Printer::place(Task& task) {
  task.offset = file_->reserve(task.text.size()), ++placed_;
  if (task.offset < 0) return stop_placing();
  task.job.fork(1, [this, &task](size_t) { task.written = file_->write(task.offset, task.text); });
}

void Printer::stop_placing() {
  for (; placed_; --placed_) {
    Task& task = *tasks_[placed_ - 1];
    while (!task.job.wait(1)) {
    }
    if (task.offset >= 0) file_->give_back(task.offset);
  }
  file_.reset();
}

std::optional<std::string_view> Printer::next(double seconds) {
  const size_t most = (file_ ? 3 : 2) * size_t(pool_->threads) + 2;
  while (true) {
    while (tasks_.size() < most && start_task()) {
    }
    if (tasks_.empty()) return std::string_view();
    const bool places = file_ && placed_ < tasks_.size() && tasks_[placed_]->is_page &&
                        !(placed_ && tasks_.front()->job.wait(0));
    Task& task = *tasks_[places ? placed_ : 0];
    if (!task.job.wait(seconds)) return std::nullopt;
    require_success(task.job);
    if (places) {
      place(task);
      continue;
    }
    if (placed_ && !task.written) stop_placing();
    const bool is_written = placed_;
    placed_ -= is_written;
    spare_.push_back(std::exchange(given_, std::move(task.text)));
    tasks_.pop_front();
    surveying_ &= !tasks_.empty();  // a survey is the last task
    if (is_written) return std::nullopt;
    if (!given_.empty()) return given_;
  }
}

}  // namespace hive::output
