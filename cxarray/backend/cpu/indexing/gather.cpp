#include "cxarray/backend/cpu/indexing/gather.h"

#include "cxarray/backend/cpu/chunked_task.h"

namespace cx::cpu {
namespace {

class Gather final : public Executable {
 public:
  Gather(const Kernel& kernel, const Lowerer& lower)
      : route(kernel, lower, true),
        streams(count(kernel.domain) >= kStreamingBytes / size_of(route.type)),
        chunk_tiles(
            divide_up(tuning.chunk_work, count(route.tiling.tile) * route.work)) {}

  std::unique_ptr<Task> start(const Arguments& arguments) const override;

  Route route;
  bool streams;
  int64_t chunk_tiles;
};

class GatherTask final : public ChunkedTask {
 public:
  GatherTask(const Gather& gather, const Arguments& arguments)
      : ChunkedTask(divide_up(gather.route.tiling.kept_tiles, gather.chunk_tiles)),
        gather_(gather),
        operands_(arguments.inputs),
        streams_(gather.streams) {
    // Streaming would evict the lines that the next indices are in.
    for (const Binding& input : arguments.inputs)
      streams_ &= !input.buffer->overlaps(*arguments.outputs[0].buffer);
    runs_.reserve(workers());
    for (int i = 0; i < workers(); ++i)
      runs_.emplace_back(gather.route, operands_, arguments);
  }

 private:
  void run_chunk(int64_t chunk, int worker) noexcept override {
    const int64_t tiles = gather_.chunk_tiles;
    runs_[worker].for_each(chunk * tiles, tiles,
                           take_loop(gather_.route.type, streams_));
    if (streams_) gather_.route.code->transfers.fence();
  }

  const Gather& gather_;
  Operands operands_;
  bool streams_;
  std::vector<Runs> runs_;
};

std::unique_ptr<Task> Gather::start(const Arguments& arguments) const {
  return std::make_unique<GatherTask>(*this, arguments);
}

}  // namespace

bool only_gathers(const Kernel& kernel) {
  const auto& [instructions, outputs] = kernel.program;
  if (outputs.size() != 1 || outputs[0].reduces) return false;
  const Instruction& result = instructions[outputs[0].value];
  return result.code == Code::gather &&
         Layout{kernel.domain, kernel.outputs[0].strides}.is_c_contiguous(
             size_of(result.type));
}

std::shared_ptr<const Executable> compile_gather(const Kernel& kernel,
                                                 const Lowerer& lower) {
  return std::make_shared<Gather>(kernel, lower);
}

}  // namespace cx::cpu
