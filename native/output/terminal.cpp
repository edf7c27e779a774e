// A table for people: one line for each hit, cut to the window.
#include "output/cells.h"
#include "output/format.h"

namespace hive::output {
namespace {

constexpr int kShownDomains = 3;
constexpr size_t kNamedQueries = 3;  // of those without hits

bool starts_character(char byte) { return uint8_t(byte) >> 6 != 2; }
size_t characters(std::string_view text) {
  return size_t(std::count_if(text.begin(), text.end(), starts_character));
}

std::string one_line(std::string_view raw) {
  std::string text;
  put_line(text, raw);
  return text;
}

std::string heading(const Found& found) {
  std::string text = one_line(found.query_name());
  put_grouped(text += " (", found.length);
  text += found.is_sequence ? " residues): " : " nodes): ";
  found.hits() ? put_grouped(text, found.hits()) : void(text += "no");
  text += found.hits() == 1 ? " hit" : " hits";
  return text + (found.capped ? ", capped\n" : "\n");
}

class HitTable : public Sheet {
 public:
  HitTable(const Found& found, size_t width) : Sheet(found), width_(width) {}

  void survey(size_t index) override {
    for_each_hit(index, [&](const HitRecord& hit) {
      const size_t name = characters(name_of(hit)), places = places_of(hit).size();
      const std::lock_guard lock(mutex_);
      name_width_ = std::max(name_width_, name), places_width_ = std::max(places_width_, places);
      if (!hit.included() && (!first_excluded_ || hit.start < first_excluded_))
        first_excluded_ = hit.start;
    });
  }

  void write(size_t page, std::string& out) const override {
    if (!page) {
      put_row(out += heading(found), "target", {"E-value", "score", "bias", "domains"}, "from-to",
              "description");
    }
    for_each_hit(page, [&](const HitRecord& hit) {
      if (hit.start == first_excluded_) out += "  -- inclusion threshold --\n";
      Numbers numbers;
      put_rounded(numbers[0], evalue(hit.lnP, found.spaces(hit.seqidx).first));
      put_fixed(numbers[1], hit.score, 1);
      put_fixed(numbers[2], hit.bias(), 1), put_whole(numbers[3], hit.nreported);
      put_row(out, name_of(hit), numbers, places_of(hit), one_line(hit.desc), width_);
    });
    if (page + 1 == slices) out += '\n';
  }

 private:
  using Numbers = std::array<std::string, 4>;

  std::string name_of(const HitRecord& hit) const {
    return one_line(found.target_name(hit.name, hit.seqidx));
  }

  // Where a scan's domains lie on the query.
  std::string places_of(const HitRecord& hit) const {
    std::string text;
    int shown = 0;
    for (const DomainRecord& d : hit.domains) {
      if (!found.scan() || !d.is_reported) continue;
      if (shown++ == kShownDomains) return text + ",...";
      put_whole(text.append(shown > 1, ','), d.sqfrom), put_whole(text += '-', d.sqto);
    }
    return text;
  }

  void put_row(std::string& out, const std::string& name, const Numbers& numbers,
               const std::string& places, std::string_view description,
               size_t width = SIZE_MAX) const {
    constexpr size_t kWidths[] = {9, 7, 6, 7};
    const size_t start = out.size();
    ((out += "  ") += name).append(name_width_ - characters(name), ' ');
    for (size_t i = 0; i < numbers.size(); ++i)
      out.append(1 + kWidths[i] - std::min(kWidths[i], numbers[i].size()), ' ') += numbers[i];
    if (found.scan()) ((out += "  ") += places).append(places_width_ - places.size(), ' ');
    size_t used = characters(std::string_view(out += "  ").substr(start));
    for (const char byte : description)
      if ((used += starts_character(byte)) <= width) out += byte;
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
  }

  const size_t width_;
  std::mutex mutex_;
  size_t name_width_ = 6, places_width_ = 7;
  const char* first_excluded_ = nullptr;
};

class Terminal : public Format {
 public:
  explicit Terminal(size_t width) : width_(width) {}

  std::unique_ptr<Sheet> sheet(const Found& found) override {
    ++queries_;
    if (found.hits()) return std::make_unique<HitTable>(found, width_);
    if (!without_) first_without_ = heading(found);
    if (without_++ < kNamedQueries) put_line(names_ += without_ > 1 ? ", " : "", found.query_name());
    return nullptr;
  }

  std::string closing() const override {
    if (without_ < 2) return first_without_;
    std::string text;
    put_grouped(text, without_), put_grouped(text += " of ", queries_);
    text += " queries have no hits: " + names_;
    if (without_ > kNamedQueries)
      put_grouped(text += " and ", without_ - kNamedQueries), text += " more";
    return text + "\n";
  }

 private:
  const size_t width_;
  size_t queries_ = 0, without_ = 0;
  std::string first_without_, names_;
};

const Known kTable("table", [](auto& how) { return new Terminal(how.width); });

}  // namespace
}  // namespace hive::output
