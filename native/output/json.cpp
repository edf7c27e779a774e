// One line for each query, with or without hits: JSON Lines, or the items of one list.
#include <cstdio>

#include "output/cells.h"
#include "output/format.h"

namespace hive::output {
namespace {

// Appends members to an object whose brace is open.
class Members {
 public:
  explicit Members(std::string& out) : out_(out) {}

  std::string& key(const char* name) {
    out_ += out_.back() == '{' ? "\"" : ", \"";
    return (out_ += name) += "\": ";
  }
  void whole(const char* name, int64_t value) { put_whole(key(name), value); }
  void real(const char* name, double value) { put_exact(key(name), value); }
  void flag(const char* name, bool value) { key(name) += value ? "true" : "false"; }
  void text(const char* name, std::string_view raw) {
    key(name), quoted(as_text(raw, room_), false);
  }
  // A byte is a column, so this is Latin-1.
  void line(const char* name, std::string_view bytes) {
    key(name), bytes.data() ? quoted(bytes, true) : void(out_ += "null");
  }
  void organism(const Organism& of) {
    text("species", of.species);
    of.taxon ? whole("taxon", of.taxon) : void(key("taxon") += "null");
  }

 private:
  void quoted(std::string_view text, bool latin) {
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t", kEscapes = "\"\\bfnrt";
    out_ += '"';
    uint8_t odd = 0;
    for (const char c : text) odd |= (int8_t(c) < 0x20) | (c == '"') | (c == '\\');
    if (!odd) out_ += std::exchange(text, {});
    for (const char c : text) {
      if (const size_t index = kEscaped.find(c); index != text.npos) {
        (out_ += '\\') += kEscapes[index];
      } else if (uint8_t(c) < 0x20) {
        char escape[7];
        out_.append(escape, size_t(std::snprintf(escape, sizeof escape, "\\u%04x", uint8_t(c))));
      } else if (latin && uint8_t(c) > 0x7F) {
        (out_ += char(0xC0 | uint8_t(c) >> 6)) += char(c & 0xBF);
      } else {
        out_ += c;
      }
    }
    out_ += '"';
  }

  std::string &out_, room_;
};

class JsonSheet : public Sheet {
 public:
  JsonSheet(const Found& found, bool after_another) : Sheet(found), after_another_(after_another) {}

  void write(size_t page, std::string& out) const override {
    if (!page) put_query(out += after_another_ ? ",{" : "{");
    for_each_hit(page, [&](const HitRecord& hit) {
      put_hit(out += hit.start == found.records.data() ? "{" : ", {", hit);
    });
    if (page + 1 < slices) return;
    Members m(out += ']');
    m.text("source", found.source);
    if (found.scan()) m.organism(found.organism(-1, {}));
    out += "}\n";
  }

 private:
  void put_query(std::string& out) const {
    const Label query(found.label);
    Members m(out);
    m.text("query", query.name), m.text("accession", query.accession);
    m.text("description", query.description), m.whole("length", int64_t(found.length));
    m.text("program", found.program()), m.flag("capped", found.capped);
    m.key("statistics") += '{';
    m.real("Z", found.Z), m.real("domZ", found.domZ);
    for (int count = 0; count < kCounts; ++count)
      m.whole(kCountNames[count], int64_t(found.counts[count]));
    m.whole("included", int64_t(found.included)), m.real("elapsed", found.seconds);
    out += '}', m.key("hits") += '[';
  }

  void put_hit(std::string& out, const HitRecord& hit) const {
    Members m(out);
    m.text("name", hit.name), m.text("accession", hit.acc), m.text("description", hit.desc);
    m.whole("position", int64_t(uint64_t(hit.seqidx) + 1));
    const auto [Z, domZ] = found.spaces(hit.seqidx);
    m.real("evalue", evalue(hit.lnP, Z)), m.real("score", hit.score);
    m.real("bias", hit.bias()), m.flag("included", hit.included());
    m.key("domains") += '[';
    for (const DomainRecord& domain : hit.domains)
      if (domain.is_reported) put_domain(out += out.back() == '[' ? "{" : ", {", domain, Z, domZ);
    out += ']';
    if (!found.scan()) {
      m.text("source", found.search->sources.of(hit.seqidx));
      m.organism(found.organism(hit.seqidx, hit.desc));
    }
    out += '}';
  }

  static void put_domain(std::string& out, const DomainRecord& d, double Z, double domZ) {
    Members m(out);
    m.real("score", d.bitscore), m.real("bias", d.bias());
    m.real("c_evalue", evalue(d.lnP, domZ)), m.real("i_evalue", evalue(d.lnP, Z));
    m.real("log_pvalue", d.lnP), m.whole("envelope_from", d.ienv), m.whole("envelope_to", d.jenv);
    m.real("accuracy", d.accuracy()), m.flag("reported", true), m.flag("included", d.is_included);
    m.key("alignment") += '{';
    m.whole("profile_from", d.hmmfrom), m.whole("profile_to", d.hmmto);
    m.whole("profile_length", d.M), m.whole("sequence_from", d.sqfrom);
    m.whole("sequence_to", d.sqto), m.whole("sequence_length", d.L);
    m.line("profile_line", d.model), m.line("match_line", d.mline);
    m.line("sequence_line", d.aseq), m.line("posterior_line", d.ppline);
    m.line("reference_line", d.rfline), m.line("structure_line", d.csline);
    out += '}';
    m.real("profile_coverage", d.profile_coverage());
    m.real("sequence_coverage", d.sequence_coverage()), m.real("identity", d.identity());
    out += '}';
  }

  const bool after_another_;
};

class Json : public Format {
 public:
  explicit Json(bool as_list) : as_list_(as_list) {}
  std::string opening() const override { return as_list_ ? "[" : ""; }
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return std::make_unique<JsonSheet>(found, std::exchange(begun_, as_list_));
  }
  std::string closing() const override { return as_list_ ? "]\n" : ""; }

 private:
  const bool as_list_;
  bool begun_ = false;
};

const Known kJson("json", [](auto&) { return new Json(true); });
const Known kJsonLines("jsonl", [](auto&) { return new Json(false); });

}  // namespace
}  // namespace hive::output
