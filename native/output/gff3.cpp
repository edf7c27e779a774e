// Domains as GFF3 features on their proteins.
#include "output/gff3.h"

#include "output/cells.h"
#include "output/columns.h"
#include "output/format.h"

namespace hive::output {
namespace {

void put_escaped(std::string& out, std::string_view bytes) {
  constexpr char kDigits[] = "0123456789ABCDEF";
  for (const char c : bytes) ((out += '%') += kDigits[uint8_t(c) >> 4]) += kDigits[c & 15];
}

class Features : public Sheet {
 public:
  // `count` is that of the features before, and gains these.
  Features(const Found& found, int64_t& count) : Sheet(found) {
    for (size_t index = 0; index < slices; ++index) {
      before_.push_back(count);
      for_each_hit(index, [&](const HitRecord& hit) { count += hit.nreported; });
    }
  }

  void write(size_t page, std::string& out) const override {
    const std::string query = found.query_name();
    int64_t number = before_[page];
    for_each_row(found, slice(page), [&](const Row& row) {
      const std::string target = found.target_name(row.hit.name, row.hit.seqidx);
      const bool on_target = found.protein_is_target();
      const std::string &protein = on_target ? target : query, &other = on_target ? query : target;
      if (row.domain) return put_feature(out, row, protein, other, ++number);
      put_gff3_value(out += "# ", other + " hits " + protein + " without a reportable domain");
      out += '\n';
    });
    if (!found.capped || page + 1 < slices) return;
    put_gff3_value(out += "# the hits of ", query);
    put_whole(out += " are capped at ", int64_t(found.hits())), out += '\n';
  }

 private:
  void put_feature(std::string& out, const Row& row, const std::string& protein,
                   const std::string& other, int64_t number) const {
    const DomainRecord& d = *row.domain;
    const bool on_target = found.protein_is_target(), pairwise = !on_target && !found.scan();
    std::pair<int64_t, int64_t> on_protein(d.sqfrom, d.sqto), on_other(d.hmmfrom, d.hmmto);
    if (pairwise) on_protein.swap(on_other);  // the query is the profile
    put_gff3_id(out, protein);
    out += pairwise ? "\thmmhive\tprotein_match\t" : "\thmmhive\tprotein_hmm_match\t";
    put_whole(out, on_protein.first), put_whole(out += '\t', on_protein.second);
    put_rounded(out += '\t', evalue(d.lnP, row.Z));
    put_whole(out += "\t.\t.\tID=match", number);
    for (const auto& [key, text] : {std::pair(";Name=", std::string_view(other)),
                                    {";Note=", on_target ? row.query.description : row.hit.desc},
                                    {";accession=", on_target ? row.query.accession : row.hit.acc}})
      if (!text.empty()) put_gff3_value(out += key, text);
    put_fixed(out += ";bit_score=", d.bitscore, 1);
    put_fixed(out += ";profile_coverage=", d.profile_coverage(), 3);
    put_fixed(out += ";sequence_coverage=", d.sequence_coverage(), 3);
    put_fixed(out += ";identity=", d.identity(), 3);
    if (!d.is_included) out += ";included=false";
    put_gff3_id(out += ";Target=", other);
    put_whole(out += ' ', on_other.first), put_whole(out += ' ', on_other.second), out += '\n';
  }

  std::vector<int64_t> before_;  // each slice
};

class Gff3 : public Format {
 public:
  std::string opening() const override { return "##gff-version 3\n"; }
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return found.hits() || found.capped ? std::make_unique<Features>(found, count_) : nullptr;
  }

 private:
  int64_t count_ = 0;
};

}  // namespace

void put_gff3_id(std::string& out, std::string_view raw) {
  std::string room;
  for (const char& c : as_text(raw, room)) {
    const bool plain = uint8_t((c | 0x20) - 'a') < 26 || uint8_t(c - '0') < 10 ||
                       std::string_view("._-:^*$@!+?|").find(c) != raw.npos;
    plain ? void(out += c) : put_escaped(out, {&c, 1});
  }
}

void put_gff3_value(std::string& out, std::string_view raw) {
  std::string room;
  for (std::string_view text = as_text(raw, room); !text.empty();) {
    const char c = text[0];
    const size_t size = c == '%' || c == ';' || c == '=' || c == '&' || c == ',' ? 1
                                                                                 : control_size(text);
    size ? put_escaped(out, text.substr(0, size)) : void(out += c);
    text.remove_prefix(size ? size : 1);
  }
}

static const Known kGff3("gff3", [](auto&) { return new Gff3; });

}  // namespace hive::output
