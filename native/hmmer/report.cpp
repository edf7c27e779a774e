#include "hmmer/report.h"

#include <deque>
#include <vector>

#include "hmmer/library.h"
#include "kernels/dispatch.h"
#include "output/hits.h"

namespace hive {
namespace {

// libhmmer only reads these.
char* c_text(std::string_view text) { return const_cast<char*>(text.data()); }

void copy_alignment(const output::DomainRecord& d, P7_ALIDISPLAY& a) {
  a.N = d.N, a.hmmfrom = d.hmmfrom, a.hmmto = d.hmmto, a.M = d.M;
  a.sqfrom = d.sqfrom, a.sqto = d.sqto, a.L = d.L;
  a.rfline = c_text(d.rfline), a.mmline = c_text(d.mmline), a.csline = c_text(d.csline);
  a.model = c_text(d.model), a.mline = c_text(d.mline), a.aseq = c_text(d.aseq);
  a.ppline = c_text(d.ppline);
  a.hmmname = c_text(d.hmmname), a.hmmacc = c_text(d.hmmacc), a.hmmdesc = c_text(d.hmmdesc);
  a.sqname = c_text(d.sqname), a.sqacc = c_text(d.sqacc), a.sqdesc = c_text(d.sqdesc);
}

void describe_search(const output::Found& found, P7_PIPELINE& p) {
  const Settings& s = found.search->settings;
  const Counts& c = found.counts;
  const bool scan = found.scan();
  p.mode = scan ? p7_SCAN_MODELS : p7_SEARCH_SEQS;
  p.Z = found.Z, p.domZ = found.domZ;
  p.Z_setby = s.Z_is_given ? p7_ZSETBY_OPTION : p7_ZSETBY_NTARGETS;
  p.domZ_setby = s.domZ ? p7_ZSETBY_OPTION : p7_ZSETBY_NTARGETS;
  p.inc_by_E = !s.incT && s.cutoff < 0;
  p.F1 = s.F1, p.F2 = s.F2, p.F3 = s.F3;
  p.nseqs = scan ? 1 : c[kTargets], p.nres = scan ? found.length : c[kTargetLength];
  p.nmodels = scan ? c[kTargets] : 1, p.nnodes = scan ? c[kTargetLength] : found.length;
  p.n_past_msv = c[kPastMsv], p.n_past_bias = c[kPastBias];
  p.n_past_vit = c[kPastViterbi], p.n_past_fwd = c[kPastForward];
}

}  // namespace

void Widest::add(std::string_view name, std::string_view accession) {
  const auto widths = [](const auto& hit) {
    const size_t name = hit.first.size(), accession = hit.second.size();
    return std::array{name, accession, accession ? accession : name};
  };
  const std::pair hit(name, accession);
  for (size_t i = 0; i < hits.size(); ++i)
    if (widths(hit)[i] > widths(hits[i])[i]) hits[i] = hit;
}

struct Report::State {
  explicit State(const output::Found& found) : query(found.label) {}

  const Label query;
  std::vector<P7_HIT> hits;
  std::vector<P7_HIT*> order;
  std::deque<std::vector<P7_DOMAIN>> domains;
  std::deque<P7_ALIDISPLAY> alignments;
  P7_TOPHITS top = {};
  P7_PIPELINE pipeline = {};

  void add(const output::HitRecord& hit) {
    P7_HIT& h = hits.emplace_back();
    h.name = c_text(hit.name), h.acc = c_text(hit.acc), h.desc = c_text(hit.desc);
    h.score = hit.score, h.pre_score = hit.pre_score, h.lnP = hit.lnP, h.nexpected = hit.nexpected;
    h.nregions = hit.nregions, h.nclustered = hit.nclustered, h.noverlaps = hit.noverlaps;
    h.nenvelopes = hit.nenvelopes, h.ndom = int(hit.domains.size()), h.flags = hit.flags;
    h.nreported = hit.nreported, h.nincluded = hit.nincluded, h.best_domain = hit.best_domain;
    P7_DOMAIN* next = h.dcl = domains.emplace_back(h.ndom).data();
    for (const output::DomainRecord& domain : hit.domains) {
      P7_DOMAIN& d = *next++;
      d.ienv = domain.ienv, d.jenv = domain.jenv, d.iali = domain.iali, d.jali = domain.jali;
      d.dombias = domain.dombias, d.oasc = domain.oasc, d.bitscore = domain.bitscore;
      d.lnP = domain.lnP, d.is_reported = domain.is_reported, d.is_included = domain.is_included;
      copy_alignment(domain, *(d.ad = &alignments.emplace_back()));
    }
    top.nreported += bool(h.flags & p7_IS_REPORTED);
  }
};

Report::Report(const output::Found& found, std::string_view records, const Widest& widest)
    : state_(std::make_shared<State>(found)) {
  State& state = *state_;
  for (output::HitRecord hit; hit.read(records);) state.add(hit);
  for (const auto& [name, accession] : widest.hits) {  // as hits that are not reported
    P7_HIT& hit = state.hits.emplace_back();
    hit.name = c_text(name), hit.acc = c_text(accession);
  }
  for (P7_HIT& hit : state.hits) state.order.push_back(&hit);
  state.top.hit = state.order.data(), state.top.unsrt = state.hits.data();
  state.top.N = state.top.Nalloc = state.hits.size();
  state.top.nreported = std::max<uint64_t>(state.top.nreported, found.hits());
  state.top.is_sorted_by_sortkey = true;
  describe_search(found, state.pipeline);
}

void Report::show(bool accessions, bool alignments) {
  state_->pipeline.show_accessions = accessions, state_->pipeline.show_alignments = alignments;
}

std::string Report::table(const std::string& kind, bool header) const {
  if (kind != "tblout" && kind != "domtblout" && kind != "pfamtblout")
    throw std::invalid_argument("no such table");
  const FlushDenormals flush;
  char *name = c_text(state_->query.name), *accession = c_text(state_->query.accession);
  return printed([&, top = &state_->top, pipeline = &state_->pipeline](FILE* file) {
    if (kind == "pfamtblout") return p7_tophits_TabularXfam(file, name, accession, top, pipeline);
    const auto write = kind == "tblout" ? p7_tophits_TabularTargets : p7_tophits_TabularDomains;
    return write(file, name, accession, top, pipeline, header);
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
