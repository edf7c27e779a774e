#include "profile_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

namespace hive::input {
namespace {

constexpr int kAminoAcids = 20, kTransitions = 7, kMaxNodes = 100000;
constexpr float kUnset = -99999.0f;

// The flags of HMMER's binary format.
enum : std::uint32_t {
  kDescription = 1 << 1,
  kReference = 1 << 2,
  kStructure = 1 << 3,
  kStatistics = 1 << 7,
  kMap = 1 << 8,
  kAccession = 1 << 9,
  kGathering = 1 << 10,
  kTrusted = 1 << 11,
  kNoise = 1 << 12,
  kComposition = 1 << 14,
  kChecksum = 1 << 15,
  kConsensus = 1 << 16,
  kMask = 1 << 17,
};

struct Irregular {};

void require(bool regular) {
  if (!regular) throw Irregular{};
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  // Only printable ASCII without comments, so that it splits as it would in Easel.
  std::string_view word() {
    skip_spaces();
    std::size_t length = 0;
    for (; length < text_.size() && text_[length] != ' ' && text_[length] != '\n'; ++length)
      require(text_[length] > ' ' && text_[length] <= '~' && text_[length] != '#');
    require(length > 0);
    return take(length);
  }

  std::string_view rest_of_line() {
    skip_spaces();
    const std::string_view rest = take(std::min(text_.find('\n'), text_.size()));
    require(rest.empty() || static_cast<unsigned char>(rest[0]) > ' ');
    return rest;
  }

  void end_line() {
    skip_spaces();
    require(!text_.empty() && take(1) == "\n");
  }

  bool accept(std::string_view expected) {
    skip_spaces();
    const bool found = text_.substr(0, expected.size()) == expected;
    if (found) take(expected.size());
    return found;
  }

  std::int64_t integer() {
    const std::string digits(word());
    require(digits.size() <= 10 && digits.find_first_not_of("0123456789") == digits.npos);
    return std::atoll(digits.c_str());
  }

  int positive() {
    const std::int64_t value = integer();
    require(value > 0 && value <= INT32_MAX);
    return static_cast<int>(value);
  }

  float real() { return static_cast<float>(std::atof(std::string(word()).c_str())); }

  // Each is "*" or minus its logarithm, with five decimals. Dividing the digits by 1e5
  // rounds once, as atof does, so the argument of expf is libhmmer's.
  void probabilities(int count, std::vector<float>& out) {
    while (count--) {
      skip_spaces();
      require(text_.size() >= 2);
      const bool is_zero = text_[0] == '*';
      const std::size_t whole = text_[1] == '.' ? 1 : 2, length = is_zero ? 1 : whole + 6;
      require(text_.size() > length && (text_[length] == ' ' || text_[length] == '\n'));
      const char* number = take(length).data();
      if (is_zero) {
        out.push_back(0.0f);
        continue;
      }
      unsigned digits = 0;
      bool regular = number[whole] == '.';
      const auto add = [&](char letter) {
        const unsigned digit = static_cast<unsigned>(letter - '0');
        regular &= digit < 10;
        digits = digits * 10 + digit;
      };
      for (std::size_t i = 0; i < whole; ++i) add(number[i]);
      for (std::size_t i = 1; i <= 5; ++i) add(number[whole + i]);
      require(regular);
      out.push_back(expf(static_cast<float>(-(digits / 1e5))));
    }
  }

 private:
  void skip_spaces() {
    while (!text_.empty() && text_[0] == ' ') text_.remove_prefix(1);
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken(text_.data(), length);
    text_.remove_prefix(length);
    return taken;
  }

  std::string_view text_;
};

struct Profile {
  char version = 0;
  std::uint32_t flags = 0, checksum = 0;
  int nodes = 0, sequences = -1, longest_match = -1;
  float effective_sequences = -1;
  std::optional<std::string> name, accession, description, commands, date;
  std::array<float, 6> statistics{kUnset, kUnset, kUnset, kUnset, kUnset, kUnset};
  std::array<float, 6> cutoffs = statistics;
  std::vector<float> matches, inserts, transitions, composition;
  std::vector<int> map{0};
  std::string reference = " ", mask = " ", consensus = " ", structure = " ";
};

// The place of `word` among `words`, or -1.
int place_of(std::string_view word, std::initializer_list<std::string_view> words) {
  const auto found = std::find(words.begin(), words.end(), word);
  return found == words.end() ? -1 : static_cast<int>(found - words.begin());
}

std::string text_of(Scanner& in) {
  const std::string text(in.rest_of_line());
  require(!text.empty());
  return text;
}

void read_header(Scanner& in, Profile& p) {
  constexpr std::uint32_t kSwitches[] = {kReference, kMask, kConsensus, kStructure, kMap};
  constexpr std::uint32_t kCutoffs[] = {kGathering, kTrusted, kNoise};
  bool is_protein = false;
  unsigned distributions = 0;
  for (std::string_view tag; (tag = in.word()) != "HMM"; in.rest_of_line(), in.end_line()) {
    require(tag.substr(0, 5) != "HMMER");  // the start of another profile
    if (const int i = place_of(tag, {"RF", "MM", "CONS", "CS", "MAP"}); i >= 0) {
      const int on = place_of(in.word(), {"no", "yes"});
      require(on >= 0);
      if (on) p.flags |= kSwitches[i];
    } else if (const int j = place_of(tag, {"GA", "TC", "NC"}); j >= 0) {
      require(is_protein);
      for (int k : {2 * j, 2 * j + 1}) p.cutoffs[k] = in.real();
      p.flags |= kCutoffs[j];
    } else if (tag == "STATS") {
      require(in.word() == "LOCAL");
      const int which = place_of(in.word(), {"MSV", "VITERBI", "FORWARD"});
      require(which >= 0);
      for (int k : {2 * which, 2 * which + 1}) p.statistics[k] = in.real();
      distributions |= 1u << which;
    } else if (tag == "NAME") {
      require(!p.name);
      p.name = in.word();
    } else if (tag == "ACC") {
      p.accession = in.word();
      p.flags |= kAccession;
    } else if (tag == "DESC") {
      p.description = text_of(in);
      p.description->erase(p.description->find_last_not_of(" \t\v\f") + 1);
      p.flags |= kDescription;
    } else if (tag == "COM") {
      in.word();
      p.commands = (p.commands ? *p.commands + '\n' : "") + text_of(in);
    } else if (tag == "DATE") {
      p.date = text_of(in);
    } else if (tag == "ALPH") {
      require(is_protein = in.word() == "amino");
    } else if (tag == "LENG") {
      p.nodes = in.positive();
    } else if (tag == "MAXL" && p.version >= 'c') {
      p.longest_match = in.positive();
    } else if (tag == "NSEQ") {
      p.sequences = in.positive();
    } else if (tag == "EFFN") {
      require((p.effective_sequences = in.real()) > 0);
    } else if (tag == "CKSUM") {
      p.checksum = static_cast<std::uint32_t>(in.integer());
      p.flags |= kChecksum;
    }
  }
  require(p.name && is_protein && distributions == 7 && p.nodes > 0 && p.nodes <= kMaxNodes);
  require(p.version >= 'e' || !(p.flags & kConsensus));
  require(p.version >= 'f' || !(p.flags & kMask));
  p.flags |= kStatistics;
}

void read_nodes(Scanner& in, Profile& p) {
  in.rest_of_line();
  in.end_line();
  require(in.word() == "m->m");
  in.rest_of_line();
  in.end_line();
  if (in.accept("COMPO ")) {
    in.probabilities(kAminoAcids, p.composition);
    in.end_line();
    p.flags |= kComposition;
  }
  for (int node = 0; node <= p.nodes; ++node) {
    if (node) {
      require(in.positive() == node);
      in.probabilities(kAminoAcids, p.matches);
      p.map.push_back(p.flags & kMap ? in.positive() : (in.word(), 0));
      if (p.version >= 'e') p.consensus += in.word()[0];
      p.reference += in.word()[0];
      if (p.version >= 'f') p.mask += in.word()[0];
      p.structure += in.word()[0];
      in.end_line();
    }
    in.probabilities(kAminoAcids, p.inserts);
    in.end_line();
    in.probabilities(kTransitions, p.transitions);
    in.end_line();
  }
  require(in.word() == "//");
}

std::string to_binary(const Profile& p) {
  std::string out;
  const auto number = [&](auto value) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto numbers = [&](const auto& values) {
    out.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]);
  };
  const auto text = [&](const std::optional<std::string>& value) {
    number(static_cast<std::int32_t>(value ? value->size() + 1 : 0));
    if (value) out.append(*value).push_back('\0');
  };
  const auto line = [&](std::uint32_t flag, const std::string& letters) {
    if (p.flags & flag) out.append(letters).push_back('\0');
  };
  out.reserve(static_cast<std::size_t>(p.nodes) * 200 + 1000);
  out += "\xB7\xB8\xB9\xB0\xBA"[p.version - 'b'];
  out += "\xED\xED\xE8";
  number(p.flags);
  number(p.nodes);
  number(3);  // the amino alphabet
  numbers(p.matches);
  numbers(p.inserts);
  numbers(p.transitions);
  text(p.name);
  if (p.accession) text(p.accession);
  if (p.description) text(p.description);
  line(kReference, p.reference);
  line(kMask, p.mask);
  line(kConsensus, p.consensus);
  line(kStructure, p.structure);
  text(p.commands);
  number(p.sequences);
  number(p.effective_sequences);
  if (p.version >= 'c') number(p.longest_match);
  text(p.date);
  if (p.flags & kMap) numbers(p.map);
  number(p.checksum);
  numbers(p.statistics);
  numbers(p.cutoffs);
  if (p.flags & kComposition) numbers(p.composition);
  return out;
}

Profile read_profile(std::string_view text) {
  require(text.find('\0') == text.npos && text.find('\r') == text.npos);
  Scanner in(text);
  Profile profile;
  const int version =
      place_of(in.word(), {"HMMER3/b", "HMMER3/c", "HMMER3/d", "HMMER3/e", "HMMER3/f"});
  require(version >= 0);
  profile.version = static_cast<char>('b' + version);
  in.rest_of_line();
  in.end_line();
  read_header(in, profile);
  read_nodes(in, profile);
  return profile;
}

PackedProfile packed(const Profile& p) {
  require(p.version == 'f' && p.flags & kConsensus);
  require(!std::count(p.statistics.begin(), p.statistics.end(), kUnset));
  PackedProfile result{p.nodes, {}, to_binary(p), p.flags / kGathering & 7};
  for (const auto* text : {&p.name, &p.accession, &p.description})
    (result.label += text->value_or("")) += '\0';
  return result;
}

}  // namespace

std::string profile_to_binary(std::string_view text) try {
  return to_binary(read_profile(text));
} catch (const Irregular&) {
  return {};
}

std::optional<std::vector<PackedProfile>> pack_profiles(std::string_view text) try {
  std::vector<PackedProfile> profiles;
  for (std::size_t start; (start = text.find_first_not_of('\n')) != text.npos;) {
    std::size_t end = start;  // few of a profile's bytes are slashes
    do require((end = text.find('/', end + 1)) != text.npos);
    while (text.substr(end - 1, 3) != "\n//");
    require(text.substr(end, 3) == "//\n");
    profiles.push_back(packed(read_profile(text.substr(start, end + 3 - start))));
    text.remove_prefix(end + 3);
  }
  return profiles;
} catch (const Irregular&) {
  return std::nullopt;
}

}  // namespace hive::input
