#include "filters/ribbon.h"

#include <numeric>
#include <utility>

#include "filters/striping.h"

namespace hive {
namespace {

// Subjects go in stretches. Each needs its own scaled scores, made for its least move cost.
constexpr int kFewestRows = 6000, kMostRows = 48000;
constexpr size_t kMostSubjects = 1024;
constexpr int kIndexRows = 128;

// Sorting has left the subjects scattered.
void fetch(Sequence sequence) {
  for (int i = 0; i < 512; i += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(sequence.residues) + i));
}

}  // namespace

// First fit, longest first. Only a profile too long for one piece makes a ribbon of several.
Ribbons::Ribbons(std::vector<Member> members, const Kernels& kernels)
    : members_(std::move(members)), kernels_(kernels) {
  const auto cells_of = [&](int member) { return members_[member].filter->profile().nodes() + 1; };
  const int piece_cells = kernels.ribbon_depth * kernels.width;
  std::vector<int> left(members_.size());
  std::iota(left.begin(), left.end(), 0);
  std::sort(left.begin(), left.end(), [&](int a, int b) { return cells_of(a) > cells_of(b); });
  while (!left.empty()) {
    const int room = divide_up(cells_of(left[0]), piece_cells) * piece_cells;
    std::vector<Place> places;
    std::vector<int> others;
    int cells = 0;
    for (int member : left) {
      if (cells + cells_of(member) > room + 1) {
        others.push_back(member);
        continue;
      }
      places.push_back({member, cells});
      cells += cells_of(member);
    }
    add_ribbon(std::move(places), cells - 1);
    left = std::move(others);
  }
}

// A cell of the lowest score parts the profiles. What leaks through it only costs time.
void Ribbons::add_ribbon(std::vector<Place> places, int cells) {
  const int width = kernels_.width, vectors = divide_up(cells, width), size = vectors * width;
  std::vector<int8_t> scores(size_t(kCodes) * size, kLowestScore);
  std::vector<int16_t> floors(size, 64);
  for (const Place& place : places) {
    const Member& member = members_[place.member];
    const Profile& profile = member.filter->profile();
    const int nodes = profile.nodes();
    for (int code = 0; code < kCodes; ++code) {
      const uint8_t* costs = profile.msv_costs(code);
      int8_t* row = &scores[size_t(code) * size + place.first_cell];
      convert(costs, nodes, row, ScoreOfCost(profile, kLowestScore));
    }
    std::fill_n(&floors[place.first_cell], nodes, int16_t(member.floor));
  }
  Ribbon& ribbon = ribbons_.emplace_back(Ribbon{std::move(places), {}});
  for (int done = 0, count = divide_up(vectors, kernels_.ribbon_depth); count > 0; --count) {
    const int depth = (vectors - done) / count, first = done * width, length = depth * width;
    Piece piece = {Buffer<int8_t>(size_t(kCodes) * length), Buffer<int16_t>(length), depth, first};
    for (int code = 0; code < kCodes; ++code) {
      stripe(&scores[size_t(code) * size + first], length, int8_t{0}, depth, width, width,
             &piece.scores[size_t(code) * length]);
    }
    stripe(&floors[first], length, int16_t{0}, depth, width, width, piece.floors.data());
    ribbon.pieces.push_back(std::move(piece));
    done += depth;
  }
}

// One stretch of subjects at a time.
class Ribbons::Search {
 public:
  Search(const Ribbons& ribbons, std::vector<std::vector<Peak>>& peaks)
      : members_(ribbons.members_), kernels_(ribbons.kernels_), peaks_(peaks) {}

  void start(const Subject* subjects, size_t count, int rows) {
    subjects_ = subjects, count_ = count, rows_ = rows;
    uint16_t* residues = residues_.reserve(rows + kCrossingRows);
    starts_.assign(1, 0), subject_at_.clear();
    for (size_t s = 0; s < count; ++s) {
      const auto [from, length] = subjects[s].sequence;
      if (s + 1 < count) fetch(subjects[s + 1].sequence);
      convert(from, length, residues + starts_.back(),
              [](uint8_t code) { return uint16_t(code * kCodeBytes); });
      starts_.push_back(starts_.back() + length);
      subject_at_.resize(divide_up(starts_.back(), kIndexRows), uint16_t(s));
    }
    std::fill_n(residues + rows, kCrossingRows, uint16_t(kGapCode * kCodeBytes));
    crossings_.reserve(rows / 8 + 1);
  }

  void run(const Ribbon& ribbon, const StopFlag& stop) {
    const int move_cost = subjects_[0].move_cost;
    pairs_.resize(std::max(pairs_.size(), ribbon.places.size() * count_));
    bool needed = false;
    for (size_t p = 0; p < ribbon.places.size(); ++p) {
      const Member& member = members_[ribbon.places[p].member];
      const int top_score = member.filter->profile().header().msv_bias;
      const int least = std::max(top_score + top_score / 8 + 2, kLeastThreshold);
      needed |= member.floor + move_cost >= least;
      for (size_t s = 0; s < count_ && member.floor + move_cost < least && !stop; ++s) {
        settle(member, subjects_[s], touch(p, s));
      }
    }
    RibbonPass pass = {residues_.data(), rows_, move_cost, nullptr, nullptr, crossings_.data()};
    const size_t carried = rows_ + 2 * kCrossingRows;
    if (ribbon.pieces.size() > 1) std::fill_n(carries_.reserve(2 * carried), 2 * carried, -128);
    for (size_t index = 0; index < ribbon.pieces.size() && needed && !stop; ++index) {
      const Piece& piece = ribbon.pieces[index];
      if (ribbon.pieces.size() > 1) {
        pass.carry_in = &carries_[index % 2 * carried];
        pass.carry_out = &carries_[(index + 1) % 2 * carried];
      }
      const size_t found =
          kernels_.crossings({piece.scores.data(), piece.floors.data(), piece.depth}, pass);
      for (size_t c = 0; c < found && !stop; ++c) follow(ribbon, piece, crossings_[c]);
    }
    for (const auto& [p, s] : touched_) {
      const int member = ribbon.places[p].member;
      Pair pair = std::exchange(pairs_[p * count_ + s], {});
      if (pair.waiting.rows && !stop) rescore(members_[member], subjects_[s], pair);
      if (pair.best >= members_[member].floor + subjects_[s].move_cost)
        peaks_[member].push_back({subjects_ + s, pair.best, pair.rows});
    }
    touched_.clear();
  }

 private:
  static constexpr int kSettled = 1 << 30;
  struct Pair {
    int best = 0;
    int rows_spent = 0;
    Band waiting = {};  // has crossed, and may yet grow
    Range rows = {kMaxResidues, 0};
  };

  static void settle(const Member& member, const Subject& subject, Pair& pair) {
    const Sequence sequence = subject.sequence;
    pair = {member.filter->best_diagonal(sequence), kSettled, {}, {0, sequence.length}};
  }

  // The caller must leave it settled or waiting.
  Pair& touch(size_t place, size_t subject) {
    Pair& pair = pairs_[place * count_ + subject];
    if (!pair.rows_spent && !pair.waiting.rows) touched_.push_back({place, subject});
    return pair;
  }

  // Finds the profiles and subjects that a crossing touches.
  void follow(const Ribbon& ribbon, const Piece& piece, const Crossing& crossing) {
    const int first_row = crossing.first_row, end_row = std::min(first_row + crossing.rows, rows_);
    if (first_row >= end_row) return;
    size_t first_subject = subject_at_[first_row / kIndexRows];
    while (starts_[first_subject + 1] <= first_row) ++first_subject;
    const std::vector<Place>& places = ribbon.places;
    const int slid = crossing.slides ? crossing.rows : 0;
    const auto note_from = [&](int cell) {
      size_t p = 0;
      for (const Place& place : places) p += place.first_cell <= std::max(cell - slid, 0);
      for (--p; p < places.size() && places[p].first_cell < cell + piece.depth; ++p) {
        const int node = cell - places[p].first_cell - slid;
        for (size_t s = first_subject; starts_[s] < end_row; ++s) {
          const Range rows = {first_row - starts_[s], end_row - starts_[s]};
          const Range diagonals = {node - rows.begin - (slid ? 0 : crossing.rows),
                                   node - rows.begin + piece.depth};
          note(members_[places[p].member], p, s, rows, {node, node + slid + piece.depth},
               diagonals);
        }
      }
    };
    for (uint64_t elements = crossing.elements; elements; elements &= elements - 1) {
      const int cell = piece.first_cell + __builtin_ctzll(elements) * piece.depth;
      note_from(cell);
      if (cell < slid) note_from(cell + piece.depth * kernels_.width);
    }
  }

  // A cell has crossed within all three ranges. They may jut out of the pair.
  void note(const Member& member, size_t p, size_t s, Range rows, Range nodes, Range diagonals) {
    const Subject& subject = subjects_[s];
    rows = {std::max(rows.begin, 0), std::min(rows.end, subject.sequence.length)};
    nodes = {std::max(nodes.begin, 0), std::min(nodes.end, member.filter->profile().nodes())};
    if (nodes.begin >= nodes.end || rows.begin >= rows.end) return;
    const Band band = {std::max(nodes.begin - (rows.end - 1), diagonals.begin),
                       std::min(nodes.end - rows.begin, diagonals.end) - 1, rows.end};
    if (band.lowest > band.highest) return;
    Pair& pair = touch(p, s);
    pair.rows = {std::min(pair.rows.begin, std::max(-band.highest, 0)),
                 std::max(pair.rows.end, rows.end)};
    Band& waiting = pair.waiting;
    const Band both = {std::min(waiting.lowest, band.lowest),
                       std::max(waiting.highest, band.highest), std::max(waiting.rows, band.rows)};
    if (waiting.rows && both.highest - both.lowest < kNearDiagonals) {
      waiting = both;
    } else {
      if (waiting.rows) rescore(member, subject, pair);
      waiting = band;
    }
  }

  // Where bands are many, one pass over the whole pair is cheaper.
  static void rescore(const Member& member, const Subject& subject, Pair& pair) {
    if (pair.rows_spent == kSettled) return;
    const MsvFilter& filter = *member.filter;
    pair.rows_spent += pair.waiting.rows + std::min(pair.waiting.highest, 0) + 64;
    if (pair.rows_spent > 384 + int64_t{subject.sequence.length} * filter.profile().nodes() / 128)
      return settle(member, subject, pair);
    pair.best = std::max(pair.best, filter.best_in(subject.sequence, pair.waiting));
    if (filter.overflows(pair.best, subject.move_cost)) pair.rows_spent = kSettled;
  }

  const std::vector<Member>& members_;
  const Kernels& kernels_;
  std::vector<std::vector<Peak>>& peaks_;
  const Subject* subjects_ = nullptr;
  size_t count_ = 0;
  int rows_ = 0;
  Buffer<uint16_t> residues_;
  std::vector<int> starts_;           // of each subject, and the end
  std::vector<uint16_t> subject_at_;  // every kIndexRows
  Buffer<int8_t> carries_;
  Buffer<Crossing> crossings_;
  std::vector<Pair> pairs_;  // [place][subject]
  std::vector<std::pair<size_t, size_t>> touched_;
};

std::vector<std::vector<Peak>> Ribbons::find(const std::vector<Subject>& subjects,
                                             const StopFlag& stop) const {
  std::vector<std::vector<Peak>> peaks(members_.size());
  Search search(*this, peaks);
  for (size_t first = 0, end = 0; first < subjects.size() && !stop; first = end) {
    int rows = 0;
    for (; end < subjects.size() && end - first < kMostSubjects; ++end) {
      const bool dearer = end > first && subjects[end].move_cost > subjects[end - 1].move_cost;
      if (rows >= (dearer ? kFewestRows : kMostRows)) break;
      rows += subjects[end].sequence.length;
    }
    search.start(&subjects[first], end - first, rows);
    for (const Ribbon& ribbon : ribbons_) search.run(ribbon, stop);
  }
  return peaks;
}

}  // namespace hive
