#include "output/by_source.h"

#include "output/hits.h"

namespace hive::output {
namespace {

struct Part {
  size_t result;
  const FileSpaces* file;  // none for a result that stays whole
  char* records;
  uint64_t* offsets;
  size_t bytes, hits, included;
};

class BySource : public Findings {
 public:
  BySource(const Findings& whole, size_t most_parts)
      : whole_(whole),
        held_{take(whole.scratch.get(), most_parts * sizeof(Part))},
        parts_(reinterpret_cast<Part*>(held_[0].get())) {
    for (size_t index = 0; index < whole.size(); ++index) {
      const std::optional<Found> found = whole.at(index);
      if (!found) continue;
      if (found->hits() && !found->file_spaces.empty()) {
        split(*found, index);
      } else {
        parts_[count_++] = {index, nullptr, nullptr, nullptr, 0, 0, 0};
      }
    }
  }

  size_t size() const override { return count_; }

  std::optional<Found> at(size_t index) const override {
    const Part& part = parts_[index];
    if (part.result != last_) found_ = whole_.at(last_ = part.result).value();
    if (!part.file) return found_;
    // The names of the organisms are left out: they are many, and HMMER prints none.
    found_.organisms.clear(), found_.file_spaces = {};
    found_.Z = part.file->Z, found_.domZ = part.file->domZ, found_.included = part.included;
    found_.first_part = !index || parts_[index - 1].result != part.result;
    found_.last_part = index + 1 == count_ || parts_[index + 1].result != part.result;
    found_.records = {part.records, part.bytes};
    found_.offsets = {reinterpret_cast<const char*>(part.offsets), part.hits * sizeof(uint64_t)};
    return found_;
  }

 private:
  void split(const Found& found, size_t result) {
    const Array<FileSpaces> files(found.file_spaces);
    Part* const own = parts_ + count_;
    for (size_t i = 0; i < files.size(); ++i)
      own[i] = {result, files.begin() + i, nullptr, nullptr, 0, 0, 0};
    const auto for_each_hit = [&](auto visit) {
      HitRecord hit;
      for (std::string_view rest = found.records; hit.read(rest);) {
        Part* after = std::partition_point(own, own + files.size(),
                                           [&](auto& p) { return p.file->start <= hit.seqidx; });
        require_sound(after != own);
        visit(hit, after[-1]);
      }
    };

    size_t hits = 0;
    for_each_hit([&](const HitRecord& hit, Part& part) {
      part.bytes += size_t(hit.end - hit.start), ++part.hits, ++hits;
    });
    held_.push_back(take(whole_.scratch.get(), hits * sizeof(uint64_t) + found.records.size()));
    auto* offsets = reinterpret_cast<uint64_t*>(held_.back().get());
    char* records = reinterpret_cast<char*>(offsets + hits);
    for (Part* part = own; part < own + files.size(); ++part) {
      part->offsets = offsets, offsets += std::exchange(part->hits, 0);
      part->records = records, records += std::exchange(part->bytes, 0);
    }
    for_each_hit([&](const HitRecord& hit, Part& part) {
      part.offsets[part.hits++] = part.bytes, part.included += hit.included();
      part.bytes += hit.copy_to(part.records + part.bytes);
    });
    // A hit filter may have left a file none.
    count_ +=
        size_t(std::remove_if(own, own + files.size(), [](auto& p) { return !p.hits; }) - own);
  }

  const Findings& whole_;
  std::vector<Bytes> held_;
  Part* const parts_;
  size_t count_ = 0;
  mutable size_t last_ = SIZE_MAX;  // the result that `found_` is of
  mutable Found found_ = {};
};

}  // namespace

std::unique_ptr<Findings> by_source(const Findings& findings) {
  size_t files = 0;
  for (size_t index = 0; index < findings.size(); ++index) {
    const std::optional<Found> found = findings.at(index);
    files += found ? found->file_spaces.size() / sizeof(FileSpaces) : 0;
  }
  return files ? std::make_unique<BySource>(findings, findings.size() + files) : nullptr;
}

}  // namespace hive::output
