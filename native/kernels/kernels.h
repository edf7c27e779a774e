// The hot loops, compiled once for each instruction set. All give the same scores.
//
// Kernels allocate nothing and use no library templates, so that no code built for a wide
// instruction set can be linked into a narrower caller. Buffers are aligned to 64 bytes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace hive {

constexpr int kAminoAcids = 20;
constexpr int kCodes = 29;    // Easel's digital alphabet: amino acids, gap, degenerates, '*', '~'
constexpr int kGapCode = 20;  // no state emits it
constexpr int kMaxResidues = 100000;

// Set to abandon a long call, whose results are then meaningless.
using StopFlag = std::atomic<bool>;

struct Sequence {
  const uint8_t* residues;
  int length;
};

// Scores for single diagonals, in a ring: the profile, and at least two cells of -128, which take
// any diagonal back to the floor. A tile holds, for each code, a window of two vectors of the ring,
// so that a load which slides along it stays in one cache line. Each tile starts one vector after
// the last, and they go on round the ring for as far as a band of diagonals reaches.
struct DiagonalModel {
  const int8_t* scores;  // [tile][code][2 * sliding_width]
  int vectors;           // of `sliding_width` bytes, in the ring
};
constexpr int kMostDepth = 12;  // vectors in a band: with the maxima, they fill 16 registers
constexpr int kNearDiagonals = 64;
constexpr int kCeilingVectors = 60;

// A piece of a ribbon: profiles end to end, striped, so that element e of vector q is cell
// e * depth + q. A cell's threshold is its floor plus the targets' move cost, and at least
// kLeastThreshold. It must exceed the cell's scores by an eighth, and by 2.
constexpr int kLeastThreshold = 16, kLowestScore = -64;
struct RibbonPiece {
  const int8_t* scores;   // [code][depth][width], from kLowestScore to 60
  const int16_t* floors;  // [depth][width]
  int depth;
};
// Within these rows, cells of these elements may have reached their threshold. No others have.
// An element that slides stands for the diagonals that reach its cells in the row after the last,
// and they may have come round from the piece's end.
struct Crossing {
  uint64_t elements;
  int first_row;
  int16_t rows;
  bool slides;
};
constexpr int kCrossingRows = 32;  // at most; and at least 8
// The scaled scores of one code. At 20 cache lines apart, they spread evenly over the cache's sets.
constexpr int kCodeBytes = 20 * 64;
struct RibbonPass {
  // Targets end to end, then kCrossingRows more of any codes: each times kCodeBytes.
  const uint16_t* residues;
  int rows;
  int move_cost;
  // Null, or what passes from piece to piece: rows + 2 * kCrossingRows bytes each. Pieces that
  // carry have at least half the greatest depth.
  const int8_t* carry_in;
  int8_t* carry_out;
  Crossing* crossings;  // room for rows / 8 + 1
};

// HMMER's 8-bit MSV arithmetic, in thirds of a bit.
constexpr int kMsvBase = 190;
constexpr int kMsvExitCost = 3;
struct MsvModel {
  const uint8_t* costs;  // [code][depth][width], striped
  int depth;
  int bias;
  int entry_cost;  // from N or J to a match state
};

// The bias filter's two states: 0 emits the background, and 1 the profile's composition.
struct BiasModel {
  float odds[32];  // of state 1
  float stay0, leave0, leave1, stay1;
};
constexpr int kLeastStretch = 4;
struct BiasSums {
  alignas(64) float from[2][2][16];  // [state before][state after][stretch]
  int exponent;                      // of the power of two that all their product lacks
};

// HMMER's 16-bit Viterbi arithmetic, in 500ths of a bit.
constexpr int kViterbiBase = 12000;
constexpr int kViterbiExit = -500;
// BM enters a node; the others leave it. See ViterbiTable for the slack.
enum ViterbiRow { kVBM, kVMM, kVIM, kVDM, kVMD, kVMI, kVII, kVDD, kVSlack, kViterbiRows };
struct ViterbiModel {
  const int16_t* emissions;    // [code][depth][width / 2], striped
  const int16_t* transitions;  // [depth][kViterbiRows][width / 2]
  int depth;
  int move;  // from N or J to B
};

// An upper bound on the Viterbi score, in bytes; see ViterbiBound. A cell holds its height above
// a new begin, minus 128, and already includes the transition to the next match state.
enum BoundRow { kOpenI, kExtendI, kOpenD, kExtendD, kBoundRows };
struct BoundModel {
  const int8_t* emissions;    // [code][depth][16], striped
  const int8_t* transitions;  // [depth][kBoundRows][16]
  const int8_t* exit_bonus;   // [16]: the most that a cell of each element has paid in advance
  int depth;
};
constexpr int kBoundVectors = 2 + kBoundRows;
struct BoundLane {
  Sequence sequence;
  int restart;  // the height from which ending and beginning again through J gains
  int enough;   // a height above the first begin
  int rows;     // out: no cell after these is so high
};

// An upper bound on Forward's sum; see ForwardBound. After the transitions come four vectors with
// the factors by which a deletion crosses 1, 2, 4 and 8 elements, and the weights of the exits.
enum SumRow { kSumFromI, kSumII, kSumFromD, kSumDD, kSumCarry, kSumRows };
constexpr int kSumExit = 4;
struct SumModel {
  const float* odds;         // [code][depth][width / 4], striped
  const float* transitions;  // [depth][kSumRows][width / 4]
  int depth;
};
struct ForwardLane {
  Sequence sequence;  // not empty
  float move;
  float limit;  // it is given up once C is over this, decayed by the loop at each row
  float C;      // out: at the last row, or infinity
};

// As in HMMER, BM, MM, IM and DM enter a node, and the others leave it.
enum Transition { kBM, kMM, kIM, kDM, kMD, kMI, kII, kDD, kTransitions };
// Probabilities in HMMER's 4-way striping: element r of quad q is node r * quads + q, from 0.
struct FloatModel {
  const float* odds;         // [code][quads][4]
  const float* transitions;  // [quads + 1][kTransitions][4]; the last is the first, shifted down
  int quads;
  int nodes;
};

// One row of the states outside the profile's core. `scale` was divided out of the row.
struct Specials {
  float E, N, J, B, C, scale;
};

// Per row of an envelope, for optimal accuracy.
struct AccuracyRow {
  float weight;  // in: turns forward * backward into a posterior probability
  float begin;   // in: the accuracy with which an alignment can begin at this row
  float end;     // out: the best accuracy of an alignment that ends here
};

// One target of a pass. Arrays of rows run from 0 to the length. An unused lane has length 0.
struct Lane {
  Sequence sequence;
  float move;  // N->B, J->B and C->T; the loops have 1 - move
  Specials* forward;
  Specials* backward;
  bool own_scales;  // out: Backward had to leave Forward's scale factors
  AccuracyRow* accuracy;
  float null2[kAminoAcids];  // out: mean emission odds of the match and insert states
};

// What a pass keeps of its cells. A row of the matrix is [quads][M, I][lanes][4] floats,
// followed for kAllStates by D as [quads][lanes][4]. Rows run from 0 to the longest length.
enum class Keep { kNothing, kEmitting, kAllStates };

constexpr int kMaxLanes = 4;
constexpr int kWorkRows = 13;
struct Pass {
  FloatModel model;
  bool multihit;
  Keep keep;
  int lanes;  // 1, 2 or 4
  int rows;   // the longest length
  Lane lane[kMaxLanes];
  float* work;      // [kWorkRows][quads][lanes][4]
  float* matrix;    // Forward fills it, and Backward multiplies its own cells into it
  float* accuracy;  // or null; laid out like the matrix: the best accuracy before each cell's own
  const StopFlag* stop;
};

// Easel's fast generator. A coarse draw is its top 14 bits.
constexpr uint32_t kRandomMultiplier = 69069;
constexpr int kDraws = 1024, kCoarseShift = 18;
constexpr int kNodeOdds = 24;  // floats for a node: the amino acids' odds, and padding

struct Kernels {
  const char* name;
  int width;          // bytes in a vector
  int sliding_width;  // in the vectors of the ungapped kernel
  int ribbon_depth;   // the greatest
  int most_lanes;

  // Does what unpack() does for all but the last few groups, and returns how many.
  size_t (*unpack_groups)(const char* packed, size_t groups, uint8_t* codes);
  // The top score of a single ungapped diagonal, up to 255.
  int (*ungapped)(const DiagonalModel&, Sequence);
  // The same, of at least `count` neighbouring diagonals, up to kNearDiagonals, from the one that
  // begins at this cell of the ring.
  int (*ungapped_near)(const DiagonalModel&, Sequence, int cell, int count);
  // Returns how many it found.
  size_t (*crossings)(const RibbonPiece&, const RibbonPass&);
  // The ungapped kernel's two operations alone, `rounds` times on kCeilingVectors vectors.
  int (*ceiling)(long rounds);
  // The top score of the E state; 255 - bias or more is an overflow. `row` holds `depth` vectors.
  int (*msv)(const MsvModel&, Sequence, void* row, const StopFlag&);
  // Over width / 4 stretches of this length, end to end.
  void (*bias_sums)(const BiasModel&, const uint8_t* residues, int stretch, BiasSums&);
  // The top score of the E state; 32767 is an overflow. `row` holds 2 * `depth` vectors.
  int (*viterbi)(const ViterbiModel&, Sequence, void* row, const StopFlag&);
  // `row` holds kBoundVectors * `depth` vectors. This and the next want the longest target first.
  void (*viterbi_bound)(const BoundModel&, BoundLane*, size_t count, void* row, const StopFlag&);
  // `rows` holds 4 * `depth` vectors.
  void (*forward_bound)(const SumModel&, ForwardLane*, size_t count, void* rows, const StopFlag&);
  void (*forward)(Pass&);
  void (*backward)(Pass&);
  // Fills each lane's null2, and if the pass has room for it, the optimal accuracy matrix.
  void (*decode)(Pass&);

  // The kDraws draws that follow `state`.
  void (*draw)(uint32_t state, uint32_t* draws, int16_t* coarse);
  // How many coarse draws in a row lie strictly between their bounds. It reads a vector further.
  int (*count_inside)(const int16_t* coarse, const int16_t* lows, const int16_t* highs);
  // Sums the nodes' odds in order, each times its visits * share. `sums` has kNodeOdds floats.
  void (*weigh_odds)(const float* odds, const float* visits, int nodes, float share, float* sums);
  // Adds to each residue's sum the odds of its code. `odds` has 32 floats.
  void (*add_odds)(const float* odds, Sequence, float* sums);
};

}  // namespace hive
