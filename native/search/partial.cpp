#include "search/partial.h"

#include <cstring>
#include <stdexcept>

namespace hive {
namespace {

constexpr uint32_t kVersion = 0x68760002;
constexpr size_t kPieceBytes = 1 << 20;

template <class T> void put(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void require(bool sound) {
  if (!sound) throw std::invalid_argument("a partial result is damaged, or from another release");
}

std::string_view take(std::string_view& in, size_t size) {
  require(size <= in.size());
  const std::string_view taken = in.substr(0, size);
  in.remove_prefix(size);
  return taken;
}

template <class T> T take(std::string_view& in) {
  T value;
  std::memcpy(&value, take(in, sizeof value).data(), sizeof value);
  return value;
}

}  // namespace

std::string Partial::joined() const {
  size_t size = head.size();
  for (const std::string& piece : pieces) size += piece.size();
  std::string all;
  all.reserve(size), all += head;
  for (const std::string& piece : pieces) all += piece;
  return all;
}

void PartialWriter::add(uint32_t target, const Hit& hit) {
  if (pieces_.empty()) pieces_.emplace_back();
  if (pieces_.back().size() > kPieceBytes) pieces_.emplace_back().reserve(kPieceBytes * 9 / 8);
  std::string& out = pieces_.back();
  put(out, target);
  put<HitScores>(out, hit);
  put(out, uint32_t(hit.domains.size()));
  for (const Domain& domain : hit.domains) {
    put<DomainScores>(out, domain);
    put(out, uint32_t(domain.lines.size()));
    out += domain.lines;
  }
}

Partial PartialWriter::finish(uint32_t first_position) {
  if (!pieces_.empty()) pieces_.back().shrink_to_fit();  // it waits for the end of the pass
  std::string head;
  head.reserve(sizeof counts + 3 * sizeof(uint32_t));
  put(head, kVersion);
  put(head, first_position);
  put(head, counts);
  put(head, uint32_t(error.size()));
  return error.empty() ? Partial{std::move(head), std::move(pieces_)} : Partial{head + error};
}

uint32_t first_position_of(std::string_view in) {
  require(take<uint32_t>(in) == kVersion);
  return take<uint32_t>(in);
}

void Merged::add(const Partial& partial) {
  std::string_view in = partial.head;
  first_position_of(take(in, 2 * sizeof(uint32_t)));
  const Counts part = take<Counts>(in);
  for (int count = 0; count < kCounts; ++count) counts[count] += part[count];
  const std::string_view failure = take(in, take<uint32_t>(in));
  if (error.empty()) error = failure;
  add_hits(in);
  for (const std::string& piece : partial.pieces) add_hits(piece);
}

void Merged::add_hits(std::string_view in) {
  while (!in.empty()) {
    PartialHit& hit = hits.emplace_back();
    hit.target = take<uint32_t>(in);
    static_cast<HitScores&>(hit) = take<HitScores>(in);
    const size_t lines = 4 + bool(hit.has_reference) + bool(hit.has_structure);
    for (uint32_t left = take<uint32_t>(in); left > 0; --left) {
      const auto scores = take<DomainScores>(in);
      hit.domains.push_back({scores, take(in, take<uint32_t>(in))});
      require(scores.columns >= 0 && hit.domains.back().lines.size() ==
                                         (scores.columns ? lines * (scores.columns + 1L) : 0));
    }
    require(hit.best_domain >= 0 && size_t(hit.best_domain) < hit.domains.size());
  }
}

}  // namespace hive
