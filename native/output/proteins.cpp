#include "output/proteins.h"

#include <set>

#include "alphabet.h"
#include "output/cells.h"

namespace hive::output {
namespace {

constexpr size_t kLineResidues = 60;

struct Piece {
  const DomainRecord* domain;  // none for the whole protein
  int64_t from, to;
};

struct Proteins : Format {
  std::unique_ptr<Sheet> sheet(const Found& found) override;

  template <class Visit> void for_each_piece(const HitRecord& hit, Visit visit) const {
    if (!hit.included()) return;
    if (region == "whole") return visit(Piece{nullptr, 0, 0});
    for (const DomainRecord& d : hit.domains) {
      if (!d.is_included) continue;
      visit(region == "domain" ? Piece{&d, d.ienv, d.jenv} : Piece{&d, d.sqfrom, d.sqto});
    }
  }

  std::string region;
  Segments segments;
  std::set<std::array<uint32_t, 3>> given;  // position, from, to
};

class ProteinSheet : public Sheet {
 public:
  ProteinSheet(const Found& found, Proteins& format) : Sheet(found), format_(format) {
    if (found.scan()) format.given.clear();
    is_new_.resize(slices);
    for (size_t index = 0; index < slices; ++index) {
      for_each_hit(index, [&](const HitRecord& hit) {
        format.for_each_piece(hit, [&](const Piece& p) {
          const auto position = uint32_t(found.scan() ? 0 : hit.seqidx);
          is_new_[index].push_back(
              format.given.insert({position, uint32_t(p.from), uint32_t(p.to)}).second);
        });
      });
    }
  }

  void write(size_t page, std::string& out) const override {
    auto is_new = is_new_[page].begin();
    for_each_hit(page, [&](const HitRecord& hit) {
      format_.for_each_piece(hit, [&](const Piece& piece) {
        if (!*is_new++) return;
        put_header(out, hit, piece);
        const std::string letters = letters_of(hit, piece);
        for (size_t at = 0; at < letters.size(); at += kLineResidues)
          out.append(letters, at, kLineResidues) += '\n';
      });
    });
  }

 private:
  void put_header(std::string& out, const HitRecord& hit, const Piece& piece) const {
    std::string header = found.scan() ? found.query_name() : found.target_name(hit.name, hit.seqidx);
    if (piece.domain) put_whole(header += '/', piece.from), put_whole(header += '-', piece.to);
    (header += ' ') += !found.scan()  ? hit.desc
                       : piece.domain ? hit.name
                                      : Label(found.label).description;
    header.erase(header.find_last_not_of(" \t\n\v\f\r") + 1);
    std::string room;
    ((out += '>') += as_text(header, room)) += '\n';
  }

  std::string letters_of(const HitRecord& hit, const Piece& piece) const {
    const auto& segments = format_.segments;
    std::string letters;
    if (!found.scan() && segments.all.empty()) {
      for (const char c : piece.domain ? piece.domain->aseq : std::string_view())
        if (c != '-') letters += c >= 'a' && c <= 'z' ? char(c - 'a' + 'A') : c;
      return letters;
    }
    letters = found.scan() ? std::string(found.residues) : segments.residues_at(size_t(hit.seqidx));
    require_sound(!piece.domain || (0 < piece.from && size_t(piece.from) <= letters.size()));
    if (piece.domain) letters = letters.substr(piece.from - 1, piece.to - piece.from + 1);
    require_codes(letters);
    // Of the ways to write a gap, '.' is one that FASTA may hold.
    for (char& c : letters) c = kLetters[size_t(c)] == '-' ? '.' : kLetters[size_t(c)];
    return letters;
  }

  const Proteins& format_;
  std::vector<std::vector<bool>> is_new_;  // for each piece of each slice
};

std::unique_ptr<Sheet> Proteins::sheet(const Found& found) {
  return found.hits() ? std::make_unique<ProteinSheet>(found, *this) : nullptr;
}

}  // namespace

std::unique_ptr<Format> proteins_format(std::string region,
                                        std::vector<std::shared_ptr<const Segment>> segments) {
  auto format = std::make_unique<Proteins>();
  format->region = std::move(region), format->segments.all = std::move(segments);
  return format;
}

}  // namespace hive::output
