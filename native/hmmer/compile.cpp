#include "hmmer/compile.h"

#include <cstring>

#include "hmmer/library.h"
#include "kernels/dispatch.h"
#include "profile.h"

extern "C" int read_bin30hmm(P7_HMMFILE*, ESL_ALPHABET**, P7_HMM**);

namespace hive {
namespace {

constexpr char kNotAProfile[] = "not a calibrated protein profile in HMMER's binary format";

OwnedHmm read_binary(std::string_view bytes) {
  struct {
    uint32_t magic;
    int32_t flags, nodes;
  } head = {};
  if (bytes.size() >= sizeof head) std::memcpy(&head, bytes.data(), sizeof head);
  // libhmmer allocates by the stated length before it reads anything.
  constexpr uint32_t kMagics[] = {0xe8ededb7, 0xe8ededb8, 0xe8ededb9, 0xe8ededb0, 0xe8ededba};
  const auto* magic = std::find(std::begin(kMagics), std::end(kMagics), head.magic);  // 3/b to 3/f
  if (magic == std::end(kMagics) || head.nodes < 1 || size_t(head.nodes) > bytes.size() / 188) {
    throw std::invalid_argument(kNotAProfile);
  }
  const Owned<FILE, std::fclose> file(
      allocated(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "r")));
  P7_HMMFILE reader = {};
  reader.f = file.get();
  reader.format = p7_HMMFILE_3b + int(magic - kMagics);
  auto* alphabet = const_cast<ESL_ALPHABET*>(background()->abc);
  P7_HMM* hmm = nullptr;
  check(read_bin30hmm(&reader, &alphabet, &hmm), kNotAProfile);
  return OwnedHmm(hmm);
}

// Element r of HMMER's vector q is node r * vectors + q. Vectors lie `stride` vectors apart.
template <class T> void unstripe(const void* vectors, int stride, int nodes, char* out) {
  constexpr int width = 16 / sizeof(T);
  const int count = std::max(2, divide_up(nodes, width));
  for (int r = 0, node = 0; r < width; ++r) {
    for (int q = 0; q < count && node < nodes; ++q, ++node) {
      std::memcpy(out + node * sizeof(T), static_cast<const T*>(vectors) + q * stride * width + r,
                  sizeof(T));
    }
  }
}

ProfileHeader header_of(const P7_OPROFILE& om) {
  ProfileHeader header;
  std::memset(&header, 0, sizeof header);  // the padding is stored too
  header.nodes = om.M;
  header.msv_bias = om.bias_b, header.msv_entry_cost = om.tbm_b;
  header.has_reference = om.rf[0] != 0, header.has_structure = om.cs[0] != 0;
  header.msv = {om.evparam[p7_MMU], om.evparam[p7_MLAMBDA]};
  header.viterbi = {om.evparam[p7_VMU], om.evparam[p7_VLAMBDA]};
  header.forward = {om.evparam[p7_FTAU], om.evparam[p7_FLAMBDA]};
  std::memcpy(header.cutoffs, om.cutoff, sizeof header.cutoffs);
  const Owned<P7_BG, p7_bg_Destroy> filter(allocated(p7_bg_Clone(background())));
  check(p7_bg_SetFilter(filter.get(), om.M, om.compo), kNotAProfile);
  for (int code = 0; code < kCodes; ++code)
    header.composition_odds[code] = filter->fhmm->eo[code][1];
  return header;
}

void copy_floats(const P7_OPROFILE& om, const Profile::Layout& layout, char* out) {
  constexpr size_t kQuad = 4 * sizeof(float);
  const size_t Q = layout.quads;
  for (int code = 0; code < kCodes; ++code) {
    std::memcpy(out + layout.odds + code * Q * kQuad, om.rfv[code], Q * kQuad);
  }
  char* transitions = out + layout.transitions;
  for (size_t q = 0; q < Q; ++q) {
    std::memcpy(transitions + q * kTransitions * kQuad, om.tfv + 7 * q, 7 * kQuad);
    std::memcpy(transitions + (q * kTransitions + kDD) * kQuad, om.tfv + 7 * Q + q, kQuad);
  }
  for (size_t t = 0; t < kTransitions; ++t) {
    std::memcpy(transitions + (Q * kTransitions + t) * kQuad,
                transitions + t * kQuad + sizeof(float), 3 * sizeof(float));
  }
}

void copy_integers(const P7_OPROFILE& om, const Profile::Layout& layout, char* out) {
  const size_t words = om.M * sizeof(int16_t);
  for (int code = 0; code < kCodes; ++code) {
    unstripe<uint8_t>(om.rbv[code], 1, om.M, out + layout.msv_costs + size_t(code) * om.M);
    unstripe<int16_t>(om.rwv[code], 1, om.M, out + layout.viterbi_emissions + code * words);
  }
  for (int t = kVBM; t <= kVDD; ++t) {
    char* row = out + layout.viterbi_transitions + t * words;
    unstripe<int16_t>(t == kVDD ? om.twv + 7 * p7O_NQW(om.M) : om.twv + t, t == kVDD ? 1 : 7, om.M,
                      row);
    if (t == kVMM || t == kVIM || t == kVDM) {  // HMMER files these under the node they enter
      const int16_t impossible = -32768;
      std::memmove(row, row + sizeof impossible, words - sizeof impossible);
      std::memcpy(row + words - sizeof impossible, &impossible, sizeof impossible);
    }
  }
}

}  // namespace

std::string compile_profile(const P7_HMM& hmm) {
  if (hmm.M > Profile::kMaxNodes)
    throw std::invalid_argument("the profile has over 1,000,000 nodes");
  if (!(hmm.flags & p7H_CONS) || !hmm.name)
    throw std::invalid_argument("the profile has no consensus or no name");
  const FlushDenormals flush;
  const Owned<P7_PROFILE, p7_profile_Destroy> gm(allocated(p7_profile_Create(hmm.M, hmm.abc)));
  const Owned<P7_OPROFILE, p7_oprofile_Destroy> om(allocated(p7_oprofile_Create(hmm.M, hmm.abc)));
  check(p7_ProfileConfig(&hmm, background(), gm.get(), 100, p7_LOCAL), kNotAProfile);
  check(p7_oprofile_Convert(gm.get(), om.get()), kNotAProfile);

  const Profile::Layout layout(hmm.M);
  std::string bytes(layout.size, '\0');
  const ProfileHeader header = header_of(*om);
  std::memcpy(bytes.data(), &header, sizeof header);
  copy_floats(*om, layout, bytes.data());
  copy_integers(*om, layout, bytes.data());
  char* text = &bytes[layout.text];
  for (const char* line : {om->consensus, om->rf, om->cs}) {
    if (line[0]) std::memcpy(text, line + 1, hmm.M);
    text += hmm.M;
  }
  static_cast<void>(Profile(bytes));  // refuses scores that no probabilities could give
  return bytes;
}

std::string compile_profile(std::string_view binary_hmm, std::string* label) {
  const OwnedHmm hmm = read_binary(binary_hmm);
  for (char* line : {hmm->consensus, hmm->rf, hmm->cs, hmm->mm}) {
    if (line) line[hmm->M + 1] = '\0';
  }
  for (char* text : {hmm->name, hmm->acc, hmm->desc}) {
    if (label) (*label += text ? text : "") += '\0';
    if (text) text[0] = '\0';  // unused from here on, and maybe unterminated
  }
  return compile_profile(*hmm);
}

std::string profile_as_text(std::string_view binary_hmm) {
  const OwnedHmm hmm = read_binary(binary_hmm);
  return printed([&](FILE* file) { return p7_hmmfile_WriteASCII(file, -1, hmm.get()); });
}

}  // namespace hive
