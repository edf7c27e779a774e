#include "refine/contest.h"

namespace hive::refine {

void Contest::add(const output::Found& found) {
  if (found.protein_is_target())
    candidates_.add(bytes_of(filter_.candidates(found)), scratch_.get());
}

void Contest::decide() {
  winners_ = take(scratch_.get(), candidates_.size());
  candidates_.copy_to(winners_.get());
  Rival* const begin = reinterpret_cast<Rival*>(winners_.get());
  Rival* const end = begin + std::exchange(candidates_, {}).size() / sizeof(Rival);
  const auto order = [](const Rival& c) { return std::tuple(c.result, c.hit, c.domain); };
  std::sort(begin, end, [&](const Rival& a, const Rival& b) {
    return a.position != b.position ? a.position < b.position : order(a) < order(b);
  });
  Rival* next = begin;
  for (Rival *first = begin, *last; first < end; first = last) {
    last = std::find_if(first, end, [&](auto& c) { return c.position != first->position; });
    for (Rival *own = first, *stop = filter_.choose(first, last); own < stop;) *next++ = *own++;
  }
  std::sort(begin, next, [&](auto& a, auto& b) { return order(a) < order(b); });
  begin_ = begin, end_ = next;
}

Kept Contest::thin(const output::Found& found, char* place) {
  if (!found.protein_is_target()) return filter_.thin(found, place);
  if (candidates_.size()) decide();
  const auto after = [&](uint64_t result) {
    return std::partition_point(begin_, end_, [&](auto& c) { return c.result <= result; });
  };
  return filter_.finish(found, after(found.position - 1), after(found.position), place);
}

}  // namespace hive::refine
