#include "search/partial.h"

#include <cstring>
#include <stdexcept>

namespace hive {
namespace {

constexpr uint32_t kVersion = 0x68760002;

template <class T> void put(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T> void put(char*& out, const T& value) {
  std::memcpy(out, &value, sizeof value);
  out += sizeof value;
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
  std::string all;
  all.reserve(head.size() + hits.size()), all += head;
  for (const Pile::Block& block : hits.blocks()) all += block.view();
  return all;
}

void PartialWriter::add(uint32_t target, const Hit& hit, Scratch* scratch) {
  size_t size = sizeof target + sizeof(HitScores) + sizeof(uint32_t);
  for (const Domain& domain : hit.domains)
    size += sizeof(DomainScores) + sizeof(uint32_t) + domain.lines.size();
  char* out = hits_.add(size, scratch);
  put(out, target);
  put<HitScores>(out, hit);
  put(out, uint32_t(hit.domains.size()));
  for (const Domain& domain : hit.domains) {
    put<DomainScores>(out, domain);
    put(out, uint32_t(domain.lines.size()));
    out += domain.lines.copy(out, domain.lines.size());
  }
}

Partial PartialWriter::finish(uint32_t first_position) {
  std::string head;
  head.reserve(sizeof counts + 3 * sizeof(uint32_t));
  put(head, kVersion);
  put(head, first_position);
  put(head, counts);
  put(head, uint32_t(error.size()));
  return error.empty() ? Partial{std::move(head), std::move(hits_)} : Partial{head + error};
}

uint32_t first_position_of(std::string_view in) {
  require(take<uint32_t>(in) == kVersion);
  return take<uint32_t>(in);
}

std::string_view Merged::add(std::string_view in) {
  first_position_of(take(in, 2 * sizeof(uint32_t)));
  const Counts part = take<Counts>(in);
  for (int count = 0; count < kCounts; ++count) counts[count] += part[count];
  const std::string_view failure = take(in, take<uint32_t>(in));
  if (error.empty()) error = failure;
  return in;
}

bool PartialHit::read(std::string_view& in) {
  if (in.empty()) return false;
  bytes = in;
  target = take<uint32_t>(in);
  static_cast<HitScores&>(*this) = take<HitScores>(in);
  const size_t lines = 4 + bool(has_reference) + bool(has_structure);
  domains.clear();
  for (uint32_t left = take<uint32_t>(in); left > 0; --left) {
    const auto scores = take<DomainScores>(in);
    domains.push_back({scores, take(in, take<uint32_t>(in))});
    require(scores.columns >= 0 &&
            domains.back().lines.size() == (scores.columns ? lines * (scores.columns + 1L) : 0));
  }
  require(best_domain >= 0 && size_t(best_domain) < domains.size());
  bytes.remove_suffix(in.size());
  return true;
}

}  // namespace hive
