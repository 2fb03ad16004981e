#include "cxarray/backend/metal/custom.h"

#include <algorithm>
#include <cstring>

#include "cxarray/backend/metal/kernels/user/words.h"
#include "cxarray/backend/metal/prelude.h"
#include "cxarray/backend/metal/sizing.h"
#include "cxarray/backend/metal/task.h"

namespace cx::metal {
namespace {

/// What a thread of a body is taken to cost, in fused additions.
constexpr int64_t kThreadWork = 64;
constexpr int64_t kPieceWork = 4;
constexpr int64_t kFillGroup = 256;

/// Initialises the outputs, and then covers the grid with boxes of threadgroups.
///
/// The groups at the grid's far edges are smaller and get dispatches of their own. So
/// no thread lies outside the grid, and none has to return before a barrier.
class CustomTask final : public GpuTask {
 public:
  CustomTask(const CustomProgram& program, const Arguments& arguments)
      : GpuTask(*program.gpu), pipeline_(program.pipeline) {
    Buffer& words = *arguments.inputs[0].buffer;
    words_.resize(words.size() / sizeof(int64_t));
    std::memcpy(words_.data(), words.host(), words.size());
    std::memcpy(&grid_, words_.data(), sizeof grid_);
    for (const Binding& input : std::span(arguments.inputs).subspan(1)) {
      slots_.push_back(bind(input, extent_of(input), Use::read).slot);
    }
    const Binding& outputs = arguments.outputs[0];
    slots_.push_back(bind(outputs, extent_of(outputs), Use::write).slot);

    int64_t room = affordable_groups(tuning.gpu_batch_work,
                                     grid_.group[0] * grid_.group[1] * grid_.group[2],
                                     kThreadWork);
    for (int axis = 0; axis < 3; ++axis) {
      widest_box_[axis] = std::clamp<int64_t>(whole_groups(axis), 1, room);
      room /= widest_box_[axis];
    }
    find_output_to_fill();
  }

 private:
  [[nodiscard]] int64_t whole_groups(int axis) const {
    return grid_.threads[axis] / grid_.group[axis];
  }

  [[nodiscard]] int64_t pieces_of(int64_t index) const {
    msl::UserArray array;
    std::memcpy(&array, &words_[msl::kUserGridWords + index * msl::kUserArrayWords],
                sizeof array);
    return array.pieces;
  }

  void find_output_to_fill() {
    while (grid_.filled >= pieces_of(grid_.filling)) {
      grid_.filled = 0;
      if (++grid_.filling < grid_.arrays) continue;
      grid_.filling = -1;
      return;
    }
  }

  void dispatch(int64_t groups, int64_t threads, int64_t thread_work) {
    std::memcpy(words_.data(), &grid_, sizeof grid_);
    enqueue({.pipeline = pipeline_,
             .constants = std::as_bytes(std::span(words_)),
             .buffers = slots_,
             .groups = groups,
             .threads = threads,
             .work = groups * threads * thread_work,
             .after = {}});
  }

  void queue_fill() {
    const int64_t threads = std::min(kFillGroup, pipeline_->max_threads());
    const int64_t groups =
        std::min(divide_up(pieces_of(grid_.filling) - grid_.filled, threads),
                 affordable_groups(tuning.gpu_batch_work, threads, kPieceWork));
    dispatch(groups, threads, kPieceWork);
    grid_.filled += groups * threads;
    find_output_to_fill();
  }

  /// Returns whether it was the last.
  bool queue_box() {
    int64_t groups = 1;
    int64_t threads = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t whole = whole_groups(axis) - grid_.corner[axis];
      grid_.box[axis] = std::clamp<int64_t>(whole, 1, widest_box_[axis]);
      grid_.extent[axis] =
          whole > 0 ? grid_.group[axis] : grid_.threads[axis] % grid_.group[axis];
      groups *= grid_.box[axis];
      threads *= grid_.extent[axis];
    }
    dispatch(groups, threads, kThreadWork);
    for (int axis = 0; axis < 3; ++axis) {
      grid_.corner[axis] += grid_.box[axis];
      if (grid_.corner[axis] * grid_.group[axis] < grid_.threads[axis]) return false;
      grid_.corner[axis] = 0;
    }
    return true;
  }

  bool queue_next() override {
    if (grid_.filling < 0) return queue_box();
    queue_fill();
    return grid_.filling < 0 && std::ranges::count(grid_.threads, 0) != 0;
  }

  std::shared_ptr<const Pipeline> pipeline_;
  std::vector<int64_t> words_;
  msl::UserGrid grid_;
  std::array<int64_t, 3> widest_box_;
  std::vector<Slot> slots_;
};

class Custom final : public Executable {
 public:
  explicit Custom(const Kernel& kernel)
      : program_(std::static_pointer_cast<const CustomProgram>(kernel.attachment)) {}

  std::string source() const override { return program_->source; }

  std::unique_ptr<Task> start(const Arguments& arguments) const override {
    return std::make_unique<CustomTask>(*program_, arguments);
  }

 private:
  std::shared_ptr<const CustomProgram> program_;
};

}  // namespace

int64_t CustomCall::work() const {
  // The cap keeps each product within 64 bits.
  int64_t total = kThreadWork;
  for (const int64_t extent : threads) {
    total = std::min(total, kMostThreads) * extent;
  }
  return total;
}

std::vector<int64_t> CustomCall::words() const {
  msl::UserGrid grid{};
  std::ranges::copy(threads, grid.threads);
  std::ranges::copy(group, grid.group);
  grid.arrays = std::ssize(inputs) + std::ssize(outputs);
  std::vector<int64_t> words(msl::kUserGridWords + grid.arrays * msl::kUserArrayWords);
  std::memcpy(words.data(), &grid, sizeof grid);

  size_t next = msl::kUserGridWords;
  const auto add = [&](msl::UserArray array, const Shape& shape) {
    array.size = count(shape);
    array.ndim = static_cast<int64_t>(shape.size());
    array.shape = std::ssize(words);
    std::memcpy(&words[next], &array, sizeof array);
    next += msl::kUserArrayWords;
    words.insert(words.end(), shape.begin(), shape.end());
  };
  for (const Shape& shape : inputs) add({}, shape);
  for (const auto& [shape, itemsize, offset, fill] : outputs) {
    msl::UserArray array{};
    array.offset = offset;
    if (!fill.empty() && count(shape) != 0) {
      // The last piece may run into the padding that every buffer has.
      array.pieces = divide_up(count(shape) * itemsize, msl::kPieceBytes);
      char* pattern = reinterpret_cast<char*>(array.pattern);
      for (size_t i = 0; i < msl::kPieceBytes; ++i) pattern[i] = fill[i % fill.size()];
    }
    add(array, shape);
  }
  return words;
}

std::string custom_prelude() {
  constexpr std::string_view files[] = {"cxarray/backend/metal/kernels/user.h"};
  return prelude(files);
}

std::shared_ptr<const Executable> compile_custom(const Kernel& kernel) {
  return std::make_shared<Custom>(kernel);
}

}  // namespace cx::metal
