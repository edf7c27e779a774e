// Checked views of a database's arrays, which must outlive them.
#pragma once

#include <string_view>

#include "packing.h"
#include "settings.h"

namespace hive {

template <class T> class Array {
 public:
  explicit Array(std::string_view bytes)
      : data_(reinterpret_cast<const T*>(bytes.data())), size_(bytes.size() / sizeof(T)) {
    if (bytes.size() % sizeof(T) || (size_ && reinterpret_cast<uintptr_t>(data_) % alignof(T))) {
      throw std::invalid_argument("an array of the database is misaligned");
    }
  }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  T operator[](size_t index) const { return data_[index]; }

 private:
  const T* data_;
  size_t size_;
};

template <class T> std::string_view bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void require_codes(std::string_view residues);

// When offsets are checked. Until then nothing may use them.
enum class Checking { kNow, kLater };

// Distinct sequences and their copies; database/shards.py describes the arrays.
class Sequences {
 public:
  Sequences(std::string_view residues, std::string_view starts, std::string_view copy_starts,
            std::string_view positions, std::string_view members, uint32_t first_id,
            Checking checking = Checking::kNow);
  void check() const;  // quick if that was done

  size_t size() const { return starts_.size() - 1; }
  uint32_t first_id() const { return first_id_; }
  // The packed residues of sequences [begin, end).
  std::string_view packed(size_t begin, size_t end) const {
    return residues_.substr(offset(begin), offset(end) - offset(begin));
  }
  uint64_t offset(size_t index) const { return starts_[index] - starts_[0]; }
  // Where part `index` of `count` starts, among parts of [begin, end) with nearly equal residues.
  size_t cut(size_t begin, size_t end, size_t index, size_t count) const;

  uint32_t copy_count(size_t index) const { return copy_starts_[index + 1] - copy_starts_[index]; }
  // Visits the position of each copy that the settings select, in ascending order.
  template <class Visit> void selected(size_t index, const Settings& settings, Visit visit) const {
    const auto& ranges = settings.ranges;
    for (size_t c = copy_starts_[index] - copy_starts_[0];
         c < copy_starts_[index + 1] - copy_starts_[0]; ++c) {
      if (settings.member_mask && !(members_[c] & settings.member_mask)) continue;
      const uint32_t position = settings.first_position + positions_[c];
      if (settings.subset && !settings.subset->has(position)) continue;
      const auto range = std::partition_point(ranges.begin(), ranges.end(),
                                              [&](const auto& r) { return r.second <= position; });
      if (range != ranges.end() && range->first <= position) visit(position);
    }
  }

 private:
  std::string_view residues_;
  Array<uint64_t> starts_;
  Array<uint32_t> copy_starts_, positions_, members_;
  uint32_t first_id_;
  mutable bool checked_ = false;
};

struct Profiles {
  Profiles(std::string_view data, std::string_view starts);
  std::vector<Profile> all;
};

struct Label {
  explicit Label(std::string_view text);  // three strings, each ending in NUL
  std::string_view name, accession, description;
};

class Labels {
 public:
  Labels(std::string_view text, std::string_view starts) : text_(text), starts_(starts) {}
  size_t size() const { return std::max<size_t>(starts_.size(), 1) - 1; }
  std::string_view text(size_t position) const;  // which Label reads

 private:
  std::string_view text_;
  Array<uint64_t> starts_;
};

}  // namespace hive
