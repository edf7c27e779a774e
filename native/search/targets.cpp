#include "search/targets.h"

namespace hive {
namespace {

void require(bool sound, const char* what) {
  if (!sound) throw std::invalid_argument(std::string("damaged ") + what);
}

// Offsets ascend by multiples of `step`, up to `longest`, and span `total`.
template <class T>
bool are_offsets(const Array<T>& starts, uint64_t total, uint64_t longest, uint64_t step = 1) {
  bool sound = starts.size() > 0 && starts[starts.size() - 1] - starts[0] == total;
  for (size_t i = 1; i < starts.size(); ++i) {
    sound &= starts[i] >= starts[i - 1] && starts[i] - starts[i - 1] <= longest &&
             (starts[i] - starts[i - 1]) % step == 0;
  }
  return sound;
}

}  // namespace

void require_codes(std::string_view residues) {
  uint8_t top = 0;
  for (const char residue : residues) top = std::max(top, uint8_t(residue));
  require(top < kCodes, "residues");
}

Sequences::Sequences(std::string_view residues, std::string_view starts,
                     std::string_view copy_starts, std::string_view positions,
                     std::string_view members, uint32_t first_id, Checking checking)
    : residues_(residues),
      starts_(starts),
      copy_starts_(copy_starts),
      positions_(positions),
      members_(members),
      first_id_(first_id) {
  if (checking == Checking::kNow) check();
}

void Sequences::check() const {
  if (checked_) return;
  require(are_offsets(starts_, residues_.size(), packed_size(kMaxResidues), kGroupBytes),
          "sequence offsets");
  require(are_offsets(copy_starts_, positions_.size(), UINT32_MAX) &&
              copy_starts_.size() == starts_.size() && members_.size() == positions_.size(),
          "lists of copies");
  checked_ = true;
}

size_t Sequences::cut(size_t begin, size_t end, size_t index, size_t count) const {
  if (index == count) return end;
  const auto share = uint64_t(__uint128_t(starts_[end] - starts_[begin]) * index / count);
  return std::lower_bound(starts_.begin() + begin, starts_.begin() + end, starts_[begin] + share) -
         starts_.begin();
}

Profiles::Profiles(std::string_view data, std::string_view start_bytes) {
  const Array<uint64_t> starts(start_bytes);
  require(are_offsets(starts, data.size(), data.size()), "profile offsets");
  for (size_t i = 1; i < starts.size(); ++i) {
    all.emplace_back(data.substr(starts[i - 1] - starts[0], starts[i] - starts[i - 1]));
  }
}

Label::Label(std::string_view text) {
  for (std::string_view* field : {&name, &accession, &description}) {
    const size_t end = text.find('\0');
    require(end != text.npos, "names");
    *field = text.substr(0, end);
    text.remove_prefix(end + 1);
  }
}

std::string_view Labels::text(size_t position) const {
  require(position + 1 < starts_.size() && starts_[position] <= text_.size(), "names");
  return text_.substr(starts_[position], starts_[position + 1] - starts_[position]);
}

}  // namespace hive
