#include "hmmer/report.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "hmmer/library.h"
#include "kernels/dispatch.h"
#include "search/records.h"

namespace hive {
namespace {

void require(bool sound) {
  if (!sound) throw std::invalid_argument("serialized hits are damaged");
}

// Reads one record in place, within its bounds. libhmmer's own reader trusts its input.
class RecordReader {
 public:
  explicit RecordReader(std::string_view& records) : rest_(records) {
    const uint32_t size = number<uint32_t>();
    require(size >= sizeof size && size <= records.size());
    rest_ = records.substr(sizeof size, size - sizeof size);
    records.remove_prefix(size);
  }
  template <class T> T number() {
    require(rest_.size() >= sizeof(T));
    T value;
    std::reverse_copy(rest_.begin(), rest_.begin() + sizeof value, reinterpret_cast<char*>(&value));
    rest_.remove_prefix(sizeof value);
    return value;
  }
  template <class... T> void numbers(T&... values) { ((values = number<T>()), ...); }
  char* text(bool present = true, int length = -1) {
    if (!present) return nullptr;
    const size_t end = rest_.find('\0');
    require(end != rest_.npos && (length < 0 || end == size_t(length)));
    const char* start = rest_.data();
    rest_.remove_prefix(end + 1);
    return const_cast<char*>(start);
  }

 private:
  std::string_view rest_;
};

void read_alignment(RecordReader in, P7_ALIDISPLAY& a) {
  in.numbers(a.N, a.hmmfrom, a.hmmto, a.M, a.sqfrom, a.sqto, a.L);
  const uint8_t has = in.number<uint8_t>();
  require(a.N >= 0 && has & kHasResidues);
  a.rfline = in.text(has & kHasReference, a.N);
  a.mmline = in.text(has & kHasMask, a.N);
  a.csline = in.text(has & kHasStructure, a.N);
  for (char** line : {&a.model, &a.mline, &a.aseq}) *line = in.text(true, a.N);
  a.ppline = in.text(has & kHasPosteriors, a.N);
  for (char** field : {&a.hmmname, &a.hmmacc, &a.hmmdesc, &a.sqname, &a.sqacc, &a.sqdesc})
    *field = in.text();
}

}  // namespace

struct Report::State {
  std::string records;  // the hits point into these
  std::vector<P7_HIT> hits;
  std::vector<P7_HIT*> order;
  std::deque<std::vector<P7_DOMAIN>> domains;
  std::deque<P7_ALIDISPLAY> alignments;
  P7_TOPHITS top = {};
  P7_PIPELINE pipeline = {};

  void read_hit(std::string_view& rest) {
    RecordReader in(rest);
    P7_HIT& h = hits.emplace_back();
    in.numbers(h.window_length, h.sortkey, h.score, h.pre_score, h.sum_score, h.lnP, h.pre_lnP,
               h.sum_lnP, h.nexpected, h.nregions, h.nclustered, h.noverlaps, h.nenvelopes, h.ndom,
               h.flags, h.nreported, h.nincluded, h.best_domain, h.seqidx, h.subseq_start);
    const uint8_t has = in.number<uint8_t>();
    h.name = in.text(), h.acc = in.text(has & 1), h.desc = in.text(has & 2);
    require(h.best_domain >= 0 && h.best_domain < h.ndom && size_t(h.ndom) <= rest.size() / 92);
    int reported = 0;
    for (P7_DOMAIN& d : domains.emplace_back(h.ndom)) {
      RecordReader(rest).numbers(d.ienv, d.jenv, d.iali, d.jali, d.iorf, d.jorf, d.envsc,
                                 d.domcorrection, d.dombias, d.oasc, d.bitscore, d.lnP,
                                 d.is_reported, d.is_included);
      read_alignment(RecordReader(rest), *(d.ad = &alignments.emplace_back()));
      reported += d.is_reported != 0;
    }
    require(reported == h.nreported);
    h.dcl = domains.back().data();
    top.nreported += bool(h.flags & p7_IS_REPORTED),
        top.nincluded += bool(h.flags & p7_IS_INCLUDED);
  }
};

Report::Report(std::string_view records, std::string_view unreported,
               const std::map<std::string, double>& fields)
    : state_(std::make_shared<State>()) {
  State& state = *state_;
  (state.records = records) += unreported;
  for (std::string_view rest = state.records; !rest.empty();) state.read_hit(rest);
  for (P7_HIT& hit : state.hits) state.order.push_back(&hit);
  state.top.hit = state.order.data(), state.top.unsrt = state.hits.data();
  state.top.N = state.top.Nalloc = state.hits.size();
  state.top.is_sorted_by_sortkey = true;

  const auto real = [&](const char* name) { return fields.count(name) ? fields.at(name) : 0.0; };
  const auto count = [&](const char* name) {
    return real(name) > 0 ? uint64_t(std::min(real(name), 1e19)) : 0;
  };
  P7_PIPELINE& p = state.pipeline;
  p.mode = count("mode") ? p7_SCAN_MODELS : p7_SEARCH_SEQS;
  p.Z = real("Z"), p.domZ = real("domZ");
  p.Z_setby = count("Z_setby") ? p7_ZSETBY_OPTION : p7_ZSETBY_NTARGETS;
  p.domZ_setby = count("domZ_setby") ? p7_ZSETBY_OPTION : p7_ZSETBY_NTARGETS;
  p.inc_by_E = count("inc_by_E") != 0;
  p.F1 = real("F1"), p.F2 = real("F2"), p.F3 = real("F3");
  p.nmodels = count("nmodels"), p.nnodes = count("nnodes"), p.nseqs = count("nseqs"),
  p.nres = count("nres");
  p.n_past_msv = count("n_past_msv"), p.n_past_bias = count("n_past_bias");
  p.n_past_vit = count("n_past_vit"), p.n_past_fwd = count("n_past_fwd");
  p.show_accessions = count("show_accessions") != 0,
  p.show_alignments = count("show_alignments") != 0;
}

std::string Report::table(const std::string& kind, std::string name, std::string accession,
                          bool header) const {
  if (kind != "tblout" && kind != "domtblout" && kind != "pfamtblout")
    throw std::invalid_argument("no such table");
  const FlushDenormals flush;
  return printed([&, top = &state_->top, pipeline = &state_->pipeline](FILE* file) {
    if (kind == "pfamtblout")
      return p7_tophits_TabularXfam(file, name.data(), accession.data(), top, pipeline);
    const auto write = kind == "tblout" ? p7_tophits_TabularTargets : p7_tophits_TabularDomains;
    return write(file, name.data(), accession.data(), top, pipeline, header);
  });
}

std::string Report::targets(int width) const {
  const FlushDenormals flush;
  return printed(
      [&](FILE* file) { return p7_tophits_Targets(file, &state_->top, &state_->pipeline, width); });
}

std::string Report::domains(int width) const {
  const FlushDenormals flush;
  return printed(
      [&](FILE* file) { return p7_tophits_Domains(file, &state_->top, &state_->pipeline, width); });
}

std::string Report::statistics() const {
  return printed([&](FILE* file) { return p7_pli_Statistics(file, &state_->pipeline, nullptr); });
}

}  // namespace hive
