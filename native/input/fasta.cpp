#include "fasta.h"

#include <algorithm>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <tmmintrin.h>
#else
#include <arm_neon.h>
#endif

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "databases are little-endian");

namespace hive::input {
namespace {

constexpr unsigned char kOther = 0x80;  // the code of a byte that is not a residue
constexpr std::size_t kVector = 16;

constexpr unsigned char code_of(char symbol) {
  if (symbol == '.' || symbol == '_') symbol = '-';
  for (unsigned char code = 0; kSymbols[code]; ++code)
    if (kSymbols[code] == symbol) return code;
  return kOther;
}

// Translates kVector bytes as if all were letters, and returns how many of the first are.
#if defined(__x86_64__)
#define HIVE_SHUFFLES __attribute__((target("ssse3")))

HIVE_SHUFFLES inline std::size_t translate_letters(const unsigned char* text, unsigned char* codes,
                                                   const unsigned char* letter_codes,
                                                   unsigned char case_bit) {
  const auto load = [](const unsigned char* at) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
  };
  // From 0x40 to 0x7F a byte's low five bits pick its code. A shuffle gives 0 for 0x80 and up.
  const __m128i bytes = load(text), place = bytes & _mm_set1_epi8(0x1F);
  const __m128i code =
      _mm_shuffle_epi8(load(letter_codes), _mm_add_epi8(place, _mm_set1_epi8(0x70))) |
      _mm_shuffle_epi8(load(letter_codes + 16), _mm_sub_epi8(place, _mm_set1_epi8(0x10)));
  const __m128i lower_case = bytes & _mm_set1_epi8(static_cast<char>(case_bit));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(codes), code | lower_case);
  const int others = _mm_movemask_epi8(code | _mm_cmplt_epi8(bytes, _mm_set1_epi8(0x40)));
  return static_cast<std::size_t>(__builtin_ctz(static_cast<unsigned>(others) | 1u << kVector));
}
#else
#define HIVE_SHUFFLES

inline std::size_t translate_letters(const unsigned char* text, unsigned char* codes,
                                     const unsigned char* letter_codes, unsigned char) {
  const uint8x16x4_t table = {{vld1q_u8(letter_codes), vld1q_u8(letter_codes + 16),
                               vld1q_u8(letter_codes + 32), vld1q_u8(letter_codes + 48)}};
  const uint8x16_t place = vsubq_u8(vld1q_u8(text), vdupq_n_u8(0x40));
  const uint8x16_t code = vqtbx4q_u8(vdupq_n_u8(kOther), table, place);
  vst1q_u8(codes, code);
  // Narrowing leaves four bits for each byte.
  const uint16x8_t flags = vreinterpretq_u16_u8(vtstq_u8(code, vdupq_n_u8(kOther)));
  const std::uint64_t others = vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(flags, 4)), 0);
  return others ? static_cast<std::size_t>(__builtin_ctzll(others)) / 4 : kVector;
}
#endif

// Translates up to the first byte that is not a residue, and returns how many it did.
// It may write up to `size` codes.
HIVE_SHUFFLES std::size_t translate(const unsigned char* text, std::size_t size,
                                    unsigned char* codes, const unsigned char* all_codes,
                                    const unsigned char* letter_codes, unsigned char case_bit) {
  std::size_t done = 0;
  for (; done + kVector <= size; done += kVector) {
    const std::size_t letters =
        translate_letters(text + done, codes + done, letter_codes, case_bit);
    if (letters < kVector) {
      done += letters;
      break;
    }
  }
  while (done < size && (codes[done] = all_codes[text[done]]) != kOther) ++done;
  return done;
}

constexpr std::uint32_t code_set(std::string_view letters) {
  std::uint32_t set = 0;
  for (char letter : letters) set |= 1u << code_of(letter);
  return set;
}

// At least 40 letters, 95% of them nucleotides, with all four bases present.
// Six of the first eight must be nucleotides too, which rules out most proteins at once.
bool looks_like_nucleotides(const unsigned char* codes, std::size_t length) {
  constexpr std::uint32_t bases = code_set("ACGTUN"), acg = code_set("ACG"), tu = code_set("TU");
  if (length < 40) return false;
  unsigned leading = 0;
  for (std::size_t i = 0; i < 8; ++i) leading += bases >> codes[i] % kLowerCase & 1;
  if (leading < 6) return false;
  std::uint32_t seen = 0;
  std::size_t others = 0;
  for (std::size_t i = 0; i < length; ++i) {
    const unsigned code = codes[i] % kLowerCase;
    seen |= 1u << code;
    others += ~bases >> code & 1;
    if (others > length / 20) return false;
  }
  return (seen & acg) == acg && (seen & tu);
}

const unsigned char* find(const unsigned char* at, const unsigned char* end, int byte) {
  const void* found = std::memchr(at, byte, static_cast<std::size_t>(end - at));
  return found ? static_cast<const unsigned char*>(found) : end;
}

// The first CR or LF. It looks ahead in steps, so that a file without LF takes linear time.
const unsigned char* find_line_end(const unsigned char* at, const unsigned char* end) {
  while (at < end) {
    const unsigned char* step = at + std::min<std::ptrdiff_t>(end - at, 512);
    at = find(at, find(at, step, '\n'), '\r');
    if (at < step) break;
  }
  return at;
}

std::string_view without_leading(std::string_view text, std::string_view blanks) {
  while (!text.empty() && std::count(blanks.begin(), blanks.end(), text.front()))
    text.remove_prefix(1);
  return text;
}

std::size_t utf8_length(unsigned char lead) {
  return lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC2 ? 2 : 1;
}

// A byte-order mark, a zero-width space, or a no-break space in UTF-8 or Latin-1.
bool is_invisible(std::string_view wide) {
  return wide == "\xEF\xBB\xBF" || wide == "\xE2\x80\x8B" || wide == "\xC2\xA0" || wide == "\xA0";
}

bool is_gap(unsigned char code) {
  constexpr std::uint32_t gaps = code_set("-~");
  return gaps >> code % kLowerCase & 1;
}

// HH-suite's rows of secondary structure, solvent accessibility and predicted residues.
bool is_annotation(std::string_view name) {
  const std::string_view prefix = name.substr(0, 3);
  return prefix == "ss_" || prefix == "sa_" || prefix == "aa_";
}

bool is_known_annotation(std::string_view name) {
  const std::string_view kind = name.substr(3, 4);
  return kind == "pred" || kind == "conf" || kind == "dssp" || kind == "cons";
}

void note_first(std::string& first, std::string_view name) {
  if (first.empty()) first = name;
}

}  // namespace

FastaParser::FastaParser(const FastaRules& rules)
    : case_bit_(rules.keep_case ? kLowerCase : 0),
      max_residues_(rules.max_residues),
      dialect_(rules.dialect) {
  codes_.fill(kOther);
  letter_codes_.fill(kOther);
  for (const char symbol : rules.alphabet) {
    const auto byte = static_cast<unsigned char>(symbol);
    codes_[byte] = code_of(symbol);
    if (symbol == '.' && dialect_ == Dialect::kAligned) codes_[byte] |= case_bit_;
    if (byte < 'A' || byte > 'Z') continue;
    letter_codes_[byte - 0x40] = codes_[byte];
    letter_codes_[byte - 0x20] = codes_[byte + 0x20] = codes_[byte] | case_bit_;
  }
}

Records FastaParser::feed(std::string_view text) {
  if (complete_) std::memmove(residues_.data(), residues_.data() + complete_, size_ - complete_);
  size_ -= std::exchange(complete_, 0);
  residues_.resize(std::max(residues_.size(), size_ + text.size()));
  lengths_.clear();
  labels_.clear();

  auto at = reinterpret_cast<Cursor>(text.data());
  for (const Cursor end = at + text.size(); at < end;)
    at = state_ == State::kResidues ? read_residues(at, end) : read_line(at, end);
  if (text.empty()) {
    if (state_ == State::kHeader) end_header();
    state_ = State::kResidues;
    end_wide_character();
    // More than a separator's worth of NULs is what a copy that was cut short ends in.
    if (end_mark_.count > 1 && !end_mark_.byte) reject("character", end_mark_.line, {"", 1});
    end_record();
  }
  return {{reinterpret_cast<const char*>(residues_.data()), complete_},
          {reinterpret_cast<const char*>(lengths_.data()), lengths_.size() * sizeof(lengths_[0])},
          labels_,
          std::exchange(problems_, {})};
}

void FastaParser::absorb(const FastaParser& next) {
  line_ += next.lines();
  problem_count += next.problem_count;
  gaps += next.gaps;
  nucleotide_records += next.nucleotide_records;
  note_first(first_nucleotide_name, next.first_nucleotide_name);
  note_first(first_spaced_name, next.first_spaced_name);
  note_first(first_damaged_name, next.first_damaged_name);
  note_first(first_unknown_annotation, next.first_unknown_annotation);
}

FastaParser::Cursor FastaParser::read_residues(Cursor at, Cursor end) {
  while (at < end && state_ == State::kResidues) {
    if (!wide_.empty()) {
      const bool continues = (*at & 0xC0) == 0x80;
      if (continues) wide_ += static_cast<char>(*at++);
      if (!continues || wide_.size() == utf8_length(static_cast<unsigned char>(wide_[0])))
        end_wide_character();
      continue;
    }
    const std::size_t count =
        translate(at, static_cast<std::size_t>(end - at), residues_.data() + size_, codes_.data(),
                  letter_codes_.data(), case_bit_);
    if (count) {
      at += count;
      size_ += count;
      after_cr_ = false;
      read_word(Word::kResidues);
      if (!started_) reject("start", line_);
      if (size_ - complete_ > max_residues_) reject("length", header_line_);
      if (rejected_) size_ = complete_;
    }
    if (at < end) read_other(*at++);
  }
  return at;
}

void FastaParser::read_other(unsigned char byte) {
  const bool after_cr = std::exchange(after_cr_, byte == '\r');
  const auto character = static_cast<char>(byte);
  if (byte == '\n' || byte == '\r') {
    line_ += byte == '\r' || !after_cr;
    line_is_blank_ = true;
    word_ = Word::kNone;
  } else if (byte == '>') {  // anywhere, as in Easel: files get joined without a final newline
    end_record();
    started_ = true;
    header_line_ = line_;
    state_ = State::kHeader;
  } else if (byte == ' ' || byte == '\t' || byte == '\v' || byte == '\f') {
    word_ = Word::kNone;
  } else if (byte >= 0x80) {
    wide_.assign(1, character);
    if (utf8_length(byte) == 1) end_wide_character();
  } else if (line_is_blank_ && (byte == ';' || (byte == '#' && (dialect_ == Dialect::kBlast ||
                                                                !started_ || end_mark_.count)))) {
    state_ = State::kCommentStart;  // within a record, '#' could be a stop codon
  } else if (byte == 0x1A || (byte == 0 && line_is_blank_)) {
    // DOS ends a file with ^Z, and MMseqs2 an entry with NUL. No residue may follow them.
    if (started_) end_mark_ = {end_mark_.count + 1, line_, character};
  } else if (byte >= '0' && byte <= '9') {
    if (word_ != Word::kNumber) digit_ = {digit_.count + 1, line_, character};
    read_word(Word::kNumber);
  } else if (byte == '-' || byte == '.' || byte == '_' || byte == '~') {
    ++record_gaps_;
    read_word(Word::kResidues);
  } else {
    line_is_blank_ = false;
    reject_character({&character, 1});
  }
}

// A number is a position only where it stands apart from the residues.
void FastaParser::read_word(Word word) {
  if (end_mark_.count) reject("character", end_mark_.line, {&end_mark_.byte, 1});
  if (word_ != Word::kNone && word_ != word) reject_character({&digit_.byte, 1});
  word_ = word;
  line_is_blank_ = false;
}

void FastaParser::end_wide_character() {
  if (wide_.empty()) return;
  if (!is_invisible(wide_)) {
    line_is_blank_ = false;
    reject_character(wide_);
  }
  word_ = Word::kNone;
  wide_.clear();
}

// Stops before the line break, which read_other counts.
FastaParser::Cursor FastaParser::read_line(Cursor at, Cursor end) {
  const Cursor line_end = find_line_end(at, end);
  if (state_ == State::kCommentStart) {
    if (*at == '>') end_record();  // residues under a header that is commented out are nobody's
    state_ = State::kComment;
  }
  if (state_ == State::kHeader) {
    const auto length = static_cast<std::size_t>(line_end - at);
    header_.append(reinterpret_cast<const char*>(at),
                   std::min(length, kMaxHeaderBytes + 1 - header_.size()));
  }
  if (line_end < end) {
    if (state_ == State::kHeader) end_header();
    state_ = State::kResidues;
  }
  return line_end;
}

void FastaParser::end_header() {
  const bool aligned = dialect_ == Dialect::kAligned;
  // Easel's readers of alignments take a NUL for a blank, and its FASTA reader \v and \f.
  const std::string_view blanks(" \t\0", aligned ? 3 : 2);
  const auto ends_name = [aligned](char c) {
    return c == ' ' || c == '\t' || (aligned ? c == '\0' : c == '\v' || c == '\f');
  };
  const std::string_view text = without_leading(header_, blanks);
  const auto length =
      static_cast<std::size_t>(std::find_if(text.begin(), text.end(), ends_name) - text.begin());
  name_ = text.substr(0, length);
  description_ = without_leading(text.substr(length), blanks);
  const std::size_t joint = dialect_ == Dialect::kPlain ? description_.find('\1') : text.npos;
  description_ = description_.substr(0, joint);
  // In Easel's strings a NUL ends the field. Several in a row are a hole in the file.
  damaged_ = header_.find('\0') != text.npos;
  if (damaged_) {
    name_ = name_.substr(0, name_.find('\0'));
    description_ = description_.substr(0, description_.find('\0'));
  }
  if (damaged_ && (name_.empty() || header_.find("\0", 0, 2) != text.npos)) {
    reject("character", header_line_, {"", 1});
  } else if (header_.size() > kMaxHeaderBytes && joint == text.npos) {
    reject("header", header_line_);
  } else if (name_.empty()) {
    reject("name", header_line_);
  } else if (aligned && is_annotation(name_)) {
    rejected_ = true;
    if (!is_known_annotation(name_)) note_first(first_unknown_annotation, name_);
  }
}

void FastaParser::end_record() {
  // Numbers alone, such as quality scores, are no positions.
  if (started_ && digit_.count > 1 && size_ == complete_ && !record_gaps_)
    reject("character", digit_.line, {&digit_.byte, 1});
  if (started_ && !rejected_) keep_record();
  size_ = complete_;
  started_ = rejected_ = false;
  record_gaps_ = 0;
  digit_ = end_mark_ = {};
  word_ = Word::kNone;
  header_.clear();
  name_ = description_ = {};
}

void FastaParser::keep_record() {
  unsigned char* const residues = residues_.data() + complete_;
  std::size_t length = size_ - complete_;
  if (record_gaps_) {
    const auto kept =
        static_cast<std::size_t>(std::remove_if(residues, residues + length, is_gap) - residues);
    gaps += record_gaps_ + (std::exchange(length, kept) - kept);
  }
  if (looks_like_nucleotides(residues, length) && !nucleotide_records++)
    first_nucleotide_name = name_;
  if (name_.find("\xC2\xA0") != name_.npos) note_first(first_spaced_name, name_);
  if (damaged_) note_first(first_damaged_name, name_);
  lengths_.push_back(static_cast<std::uint32_t>(length));
  labels_.append(name_).push_back('\0'), labels_.push_back('\0');
  labels_.append(description_).push_back('\0');
  complete_ += length;
}

// Only a record's first problem is told.
void FastaParser::reject(const char* kind, std::uint64_t line, std::string_view found) {
  if (std::exchange(rejected_, true)) return;
  ++problem_count;
  problems_.push_back({line, std::string(name_.substr(0, 200)), kind, std::string(found)});
}

void FastaParser::reject_character(std::string_view found) {
  reject(started_ ? "character" : "start", line_, found);
}

}  // namespace hive::input
