#include "output/hits.h"

namespace hive::output {
namespace {

class RecordReader {
 public:
  explicit RecordReader(std::string_view& records) : rest_(records) {
    const uint32_t size = number<uint32_t>();
    require_sound(size >= sizeof size && size <= records.size());
    rest_ = records.substr(sizeof size, size - sizeof size);
    records.remove_prefix(size);
  }
  template <class T> T number() {
    require_sound(rest_.size() >= sizeof(T));
    T value;
    swap_bytes(rest_.data(), &value, sizeof value);
    rest_.remove_prefix(sizeof value);
    return value;
  }
  template <class... T> void numbers(T&... values) { ((values = number<T>()), ...); }
  std::string_view text(bool present = true) {
    return present ? take(rest_.find('\0')) : std::string_view();
  }
  std::string_view line(bool present, int length) {
    return present ? take(size_t(length)) : std::string_view();
  }

 private:
  std::string_view take(size_t size) {
    require_sound(size < rest_.size() && !rest_[size]);
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return taken;
  }

  std::string_view rest_;
};

void read_alignment(RecordReader in, DomainRecord& d) {
  in.numbers(d.N, d.hmmfrom, d.hmmto, d.M, d.sqfrom, d.sqto, d.L);
  const uint8_t has = in.number<uint8_t>();
  require_sound(d.N >= 0 && has & kHasResidues);
  d.rfline = in.line(has & kHasReference, d.N);
  d.mmline = in.line(has & kHasMask, d.N);
  d.csline = in.line(has & kHasStructure, d.N);
  for (auto* line : {&d.model, &d.mline, &d.aseq}) *line = in.line(true, d.N);
  d.ppline = in.line(has & kHasPosteriors, d.N);
  for (auto* text : {&d.hmmname, &d.hmmacc, &d.hmmdesc, &d.sqname, &d.sqacc, &d.sqdesc})
    *text = in.text();
}

}  // namespace

bool HitRecord::read(std::string_view& records) {
  if (records.empty()) return false;
  start = records.data();
  RecordReader in(records);
  int32_t count, reported = 0;
  in.numbers(window_length, sortkey, score, pre_score, sum_score, lnP, pre_lnP, sum_lnP, nexpected,
             nregions, nclustered, noverlaps, nenvelopes, count, flags, nreported, nincluded,
             best_domain, seqidx, subseq_start);
  const uint8_t has = in.number<uint8_t>();
  name = in.text(), acc = in.text(has & 1), desc = in.text(has & 2);
  require_sound(best_domain >= 0 && best_domain < count &&
                size_t(count) <= records.size() / kDomainBytes);
  domains.resize(size_t(count));
  for (DomainRecord& d : domains) {
    d.start = records.data();
    RecordReader(records).numbers(d.ienv, d.jenv, d.iali, d.jali, d.iorf, d.jorf, d.envsc,
                                  d.domcorrection, d.dombias, d.oasc, d.bitscore, d.lnP,
                                  d.is_reported, d.is_included);
    read_alignment(RecordReader(records), d);
    reported += d.is_reported != 0;
  }
  require_sound(reported == nreported);
  end = records.data();
  return true;
}

size_t HitRecord::copy_to(char* place) const {
  constexpr size_t kFlagsAt = 76, kDomainFlagsAt = 80;
  std::memmove(place, start, size_t(end - start));
  const auto put = [&](size_t at, std::initializer_list<int32_t> values) {
    for (const int32_t value : values) swap_bytes(&value, place + at, sizeof value), at += 4;
  };
  put(kFlagsAt, {flags, nreported, nincluded, best_domain});
  for (const DomainRecord& d : domains)
    put(size_t(d.start - start) + kDomainFlagsAt, {d.is_reported, d.is_included});
  return size_t(end - start);
}

}  // namespace hive::output
